//! `usage`.

use serde_json::{Value, json};

use crate::desk::{CARD, Desk};

fn log(letters: &str) -> Value {
    let name = |letter| match letter {
        'R' => "read_file",
        'E' => "edit_file",
        'G' => "grep_search",
        'C' => "codebase_search",
        'T' => "run_terminal_cmd",
        'P' => "reapply",
        other => panic!("no tool is written {other}"),
    };
    letters.chars().map(|letter| json!({ "name": name(letter) })).collect()
}

#[test]
fn sequences_patterns_and_scores_match_the_format_s_own() {
    let all = ["multiple_reads", "search_then_edit", "iterative_refinement", "code_execution"];
    let vectors = [
        ("", 0, 0, "", [].as_slice(), 0.35),
        ("RRRE", 1, 100, "RE", &[], 0.75),
        ("CRE", 1, 99, "CRE", &["search_then_edit"], 0.6),
        ("RGRCR", 0, 500, "RGRCR", &["multiple_reads", "exploration"], 0.65),
        ("EPT", 2, 500, "EPT", &["iterative_refinement", "code_execution"], 0.9),
        ("RGRERPT", 2, 500, "RGRERPT", &all, 1.0),
        ("EG", 0, 100, "EG", &["search_then_edit"], 0.65),
        ("RGRT", 0, 50, "RGRT", &["code_execution"], 0.5),
    ];
    let desk = Desk::new();
    for (tools, changes, length, sequence, patterns, confidence) in vectors {
        let line = format!("usage --tool-usage {} --file-changes {changes} --response-length {length}", log(tools));
        let summary = desk.toolwright(&line).exits(0).json();
        let steps = log(sequence);
        let names: Vec<_> = steps.as_array().unwrap().iter().map(|step| step["name"].as_str().unwrap()).collect();
        assert_eq!(summary["tool_usage"], log(tools));
        assert_eq!(summary["tool_sequence"], names.join("→"));
        assert_eq!(summary["patterns"], json!(patterns));
        assert!((summary["confidence"].as_f64().unwrap() - confidence).abs() < 1e-9, "{tools}: {summary}");
    }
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
