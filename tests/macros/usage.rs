use serde_json::json;
use toolwright::tool;
use toolwright::usage::{Activity, Pattern, Scoring, UsageLog};

fn name(letter: char) -> &'static str {
    match letter {
        'R' => "read_file",
        'E' => "edit_file",
        'G' => "grep_search",
        'C' => "codebase_search",
        'T' => "run_terminal_cmd",
        'P' => "reapply",
        other => panic!("no tool for {other}"),
    }
}

fn log<'a>(names: impl IntoIterator<Item = &'a str>) -> UsageLog {
    let items: Vec<_> = names.into_iter().map(|name| json!({ "name": name })).collect();
    UsageLog::parse(&json!(items).to_string()).unwrap()
}

/// The expected values are those of chroma-mcp-server, which defines the format.
#[test]
fn summaries_match_the_reference_vectors() {
    use Pattern::*;
    for (tools, file_changes, response_length, sequence, patterns, confidence) in [
        ("", 0, 0, "", &[][..], 0.35),
        ("RRRE", 1, 100, "RE", &[], 0.75),
        ("CRE", 1, 99, "CRE", &[SearchThenEdit], 0.6),
        ("RGRCR", 0, 500, "RGRCR", &[MultipleReads, Exploration], 0.65),
        ("EPT", 2, 500, "EPT", &[IterativeRefinement, CodeExecution], 0.9000000000000001),
        ("RGRERPT", 2, 500, "RGRERPT", &[MultipleReads, SearchThenEdit, IterativeRefinement, CodeExecution], 1.0),
        ("EG", 0, 100, "EG", &[SearchThenEdit], 0.65),
        ("RGRT", 0, 50, "RGRT", &[CodeExecution], 0.5),
    ] {
        let scoring = Scoring::new().file_changes(file_changes).response_length(response_length);
        let summary = log(tools.chars().map(name)).summarize(&scoring);
        assert_eq!(summary.sequence(), sequence.chars().map(name).collect::<Vec<_>>().join("→"));
        assert_eq!(summary.patterns(), patterns, "{tools}");
        assert!((summary.confidence() - confidence).abs() < 1e-12, "{tools}: {}", summary.confidence());
    }
}

#[test]
fn a_saved_summary_reads_back_as_its_log() {
    let log =
        UsageLog::parse(r#"[{"name":"run_terminal_cmd","args":{"id":9007199254740993}},{"name":"x","args":null}]"#)
            .unwrap();
    let summary = json!(log.summarize(&Scoring::new().response_length(100)));
    let items = json!([{ "name": "run_terminal_cmd", "args": { "id": 9007199254740993_u64 } }, { "name": "x" }]);
    let expected = json!({ "tool_usage": items, "tool_sequence": "run_terminal_cmd→x", "patterns": ["code_execution"], "confidence": 0.55 });
    assert_eq!(summary, expected);
    assert_eq!(UsageLog::parse(&format!("\u{feff}{summary:#}\n").replace('\n', "\r\n")).unwrap(), log);
}

#[test]
fn deprecated_keys_are_read_with_a_warning() {
    let log = UsageLog::parse(r#"[{"name":"a","tool":"b"},{"tool":"c","params":{"n":1}}]"#).unwrap();
    assert_eq!(json!(log), json!([{ "name": "a" }, { "name": "c", "args": { "n": 1 } }]));
    let warning =
        "the tool_usage item at index 1 is in a deprecated form: write `name` for `tool` and `args` for `params`";
    assert_eq!(log.warnings(), [warning]);
}

#[test]
fn a_faulty_log_is_refused_with_cause_and_place() {
    for (text, index, message) in [
        (r#"[{"name":"a"},{"args":{}}]"#, Some(1), "index 1 has no `name`"),
        (r#"[{"name":" "}]"#, Some(0), "has an empty `name`"),
        (r#"[{"tool":7}]"#, Some(0), "has a number for `tool`"),
        (r#"[{"name":"a","args":[]}]"#, Some(0), "has an array for `args`"),
        (r#"["a"]"#, Some(0), "is a string, not an object"),
        (r#"{"name":"a"}"#, None, "must be an array"),
        ("[\n{", None, "line 2"),
        (&"[".repeat(100_000), None, "recursion limit"),
    ] {
        let error = UsageLog::parse(text).unwrap_err();
        assert_eq!(error.index(), index);
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn names_and_tags_give_meaning_to_other_tools() {
    /// Change a ticket.
    #[tool(tags("crm", "edit"))]
    async fn update() {}
    let scoring = Scoring::new().names(Activity::Search, ["lookup"]).tagged([&update_tool()]);
    assert_eq!(log(["lookup", "update"]).summarize(&scoring).patterns(), [Pattern::SearchThenEdit]);
    assert_eq!(log(["grep_search", "update"]).summarize(&scoring).patterns(), []);
    assert_eq!(log(["Lookup", "update"]).summarize(&scoring).patterns(), []);
}
