//! What the test binaries share.

pub mod vault;

use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};

/// Settings for a property test that tries the same `cases` inputs on every run. `TOOLWRIGHT_SEED` picks others.
pub fn seeded(cases: u32) -> Config {
    let seed = std::env::var("TOOLWRIGHT_SEED").map_or(0x7001, |seed| seed.parse().expect("a seed is a whole number"));
    Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() }
}

/// The folder of recorded model traffic: `TOOLWRIGHT_DATA`, or `shared/data` beside the checkout.
pub fn data_folder() -> PathBuf {
    let beside_checkout = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
    std::env::var_os("TOOLWRIGHT_DATA").map_or_else(beside_checkout, PathBuf::from)
}

/// The text of one file of recorded traffic. A test fails without it.
pub fn data(file: &str) -> String {
    let path = data_folder().join(file);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

/// The lines of one JSON Lines file of recorded traffic.
pub fn data_lines(file: &str) -> Vec<serde_json::Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{file}: {error}"));
    data(file).lines().map(parse).collect()
}

/// Whether serde_json was built with `arbitrary_precision`, so that a `Value` rounds no number.
pub fn values_keep_digits() -> bool {
    serde_json::from_str::<serde_json::Value>("1e999").is_ok()
}
