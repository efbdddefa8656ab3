//! Compares the public API with the committed listing. `.ci/api` makes the JSON that it reads.

#[test]
fn the_public_api_is_the_listed_one() {
    let json = std::env::var_os("TOOLWRIGHT_RUSTDOC_JSON").expect("run this test through .ci/api");
    let api = public_api::Builder::from_rustdoc_json(json)
        .omit_blanket_impls(true)
        .omit_auto_trait_impls(true)
        .build()
        .unwrap();
    api.assert_eq_or_update(concat!(env!("CARGO_MANIFEST_DIR"), "/toolwright.txt"));
}
