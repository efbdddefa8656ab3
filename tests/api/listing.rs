//! Compares the public API with the committed listing. `.ci/api` makes the JSON that it reads.

/// Lines that follow from others: the methods of standard traits, and auto traits that nobody relies on.
fn is_implied(line: &str) -> bool {
    let methods = ["clone", "cmp", "default", "deserialize", "eq", "fmt", "hash", "partial_cmp", "serialize", "source"];
    let traits = ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];
    let is_method = |name: &&str| line.contains(&format!("::{name}(")) || line.contains(&format!("::{name}<"));
    line.starts_with("pub fn") && methods.iter().any(is_method)
        || traits.iter().any(|name| line.contains(&format!("::{name} for ")))
}

#[test]
fn the_public_api_is_the_listed_one() {
    let json = std::env::var_os("TOOLWRIGHT_RUSTDOC_JSON").expect("run this test through .ci/api");
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build().unwrap();
    let lines = api.items().map(|item| format!("{item}\n")).filter(|line| !is_implied(line));
    // Relative, since checkouts may share one build of this test.
    snapshot_testing::assert_eq_or_update(lines.collect::<String>(), "toolwright.txt");
}
