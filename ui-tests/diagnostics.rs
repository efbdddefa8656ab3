//! What the compiler says about each mistake in a `#[tool]`.
//!
//! The snapshots hold the wording of the workspace's `rust-version`. After changing a message,
//! run `TRYBUILD=overwrite cargo test --test diagnostics` and read the diff.

use std::fs;
use std::path::Path;

/// Each case here holds one mistake, and a `main` that uses the function and its tool.
const SINGLE_MISTAKES: [&str; 5] = ["keys", "parameters", "functions", "hooks", "blocks"];

#[test]
fn cases_compile_or_fail_as_recorded() {
    trybuild::TestCases::new().pass("cases/pass/*.rs");

    // Kept apart from the passing cases, these are checked in one run of cargo instead of one each.
    let cases = trybuild::TestCases::new();
    cases.compile_fail("cases/several/*.rs");
    for folder in SINGLE_MISTAKES {
        cases.compile_fail(format!("cases/{folder}/*.rs"));
    }
}

/// Keeps a follow-on error from being accepted along with a new snapshot.
#[test]
fn one_mistake_is_one_error_in_the_users_file() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases");
    let files = SINGLE_MISTAKES.iter().flat_map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let cases = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "rs"));
    for case in cases {
        let snapshot = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let headings = snapshot.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
        assert_eq!(headings.count(), 1, "{snapshot}");
        let place = snapshot.lines().find(|line| line.contains("-->")).unwrap();
        assert!(place.contains("--> cases/"), "{snapshot}");
    }
}
