//! `usage`.

use serde_json::json;

use crate::desk::{CARD, Desk};

#[test]
fn the_summary_has_the_log_its_patterns_and_a_score_that_the_options_count_towards() {
    let log = json!([{ "name": "edit_file" }, { "name": "reapply" }, { "name": "run_terminal_cmd" }]);
    let summary =
        |options: &str| Desk::new().toolwright(&format!("usage --tool-usage {log} {options}")).exits(0).json();
    let confidence = |options| summary(options)["confidence"].as_f64().unwrap();

    assert_eq!(summary("")["tool_usage"], log);
    assert_eq!(summary("")["tool_sequence"], "edit_file→reapply→run_terminal_cmd");
    assert_eq!(summary("")["patterns"], json!(["iterative_refinement", "code_execution"]));
    let both = confidence("--file-changes 2 --response-length 500");
    assert!((both - 0.9).abs() < 1e-9, "{both}");
    assert!(confidence("--file-changes 2 --response-length 50") < both && confidence("--response-length 500") < both);
}

#[test]
fn the_deprecated_form_warns_and_a_nameless_item_is_refused_by_index() {
    let desk = Desk::new();
    let old = desk.toolwright(r#"usage --tool-usage [{"tool":"cat","params":{"n":1}}]"#).exits(0).says("deprecated");
    assert_eq!(old.json()["tool_usage"], json!([{ "name": "cat", "args": { "n": 1 } }]));
    desk.toolwright(r#"usage --tool-usage [{"name":"cat"},{}]"#).refuses("index 1");
}

#[test]
fn there_is_exactly_one_source() {
    let desk = Desk::new();
    desk.toolwright("usage").refuses("--tool-usage-file");
    desk.toolwright("usage --tool-usage [] --run r").refuses("cannot be used with");
    desk.toolwright("usage --tool-usage [] --journal runs.db").refuses("cannot be used with");
}

#[test]
fn a_run_is_summarised_with_the_meanings_that_tags_or_options_give() {
    let desk = Desk::new();
    let calls =
        [("add", json!({ "a": 1, "b": 2 })), ("reserve", json!({ "sku": "tea" })), ("charge", json!({ "crad": CARD }))];
    desk.turn("r", &calls);
    let line = "usage --journal runs.db --run r";
    let plain = desk.toolwright(line).exits(0).hides(CARD).json();
    assert_eq!(json!([plain["tool_sequence"], plain["patterns"]]), json!(["add→reserve→charge", []]));
    assert_eq!(desk.shop(line).json()["patterns"], json!(["search_then_edit"]));
    let named = desk.toolwright(&format!("{line} --means search=add --means search=find --means edit=write,reserve"));
    assert_eq!(named.json()["patterns"], json!(["search_then_edit"]));
}
