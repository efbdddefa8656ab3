use proptest::prelude::*;
use serde_json::json;
use toolwright::{Output, Part, Record, Resource, Runtime, Status, Tool, ToolBuilder, ToolError, ToolOutput};

use crate::scripted::Arguments;

fn returning<O: ToolOutput + Clone + Sync>(output: O) -> ToolBuilder<Arguments, O> {
    Tool::builder("tool", "Returns a fixed value.", move |_, _| std::future::ready(Ok(output.clone())))
}

fn record_of<O>(tool: ToolBuilder<Arguments, O>) -> Record {
    let runtime = Runtime::builder().tools([tool.build()]).build().unwrap();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(runtime.call("tool", "{}"))
}

#[test]
fn a_string_is_shown_unquoted_and_all_else_as_json() {
    assert_eq!(record_of(returning("say \"hi\"\n")).text(), "say \"hi\"\n");
    assert_eq!(record_of(returning("[1]")).shown(), [Part::Text("[1]".into())]);
    assert_eq!(record_of(returning(vec![1])).shown(), [Part::Json(json!([1]))]);
    assert_eq!(record_of(returning(u64::MAX)).text(), "18446744073709551615");
    assert_eq!(record_of(returning(true)).text(), "true");
}

#[test]
fn parts_reach_the_model_and_details_only_the_host() {
    let output = Output::new()
        .text("Exported.")
        .json(json!({ "rows": 2 }))
        .image("image/png", [1, 2, 3])
        .resource(Resource::new("file:///report.csv").with_media_type("text/csv"))
        .with_details(json!({ "queryPlan": "scan" }));
    let record = record_of(returning(output.clone()));
    assert_eq!(record.shown(), output.parts());
    assert_eq!(record.text(), "Exported.\n{\"rows\":2}\n[image: image/png]\n[resource: file:///report.csv]");
    assert_eq!(record.output_as::<Output>().unwrap(), output);
    assert!(matches!(&record.shown()[2], Part::Image(image) if image.base64() == "AQID"));
}

#[test]
fn an_output_schema_applies_to_the_json_part() {
    let status = |output| record_of(returning(output).output_schema(json!({ "type": "integer" }))).status();
    assert_eq!(status(Output::new().text("Seven.").json(7)), Status::Success);
    assert_eq!(status(Output::new().json("seven")), Status::Failed);
    assert_eq!(status(Output::new().text("7")), Status::Failed);
}

#[test]
fn a_huge_result_is_cut_in_the_middle_and_recorded_whole() {
    let log = format!("first{}last", "€".repeat(1_000_000));
    let record = record_of(returning(log.clone()));
    let text = record.text();
    assert!(text.starts_with("first€") && text.ends_with("€last") && text.chars().count() <= 50_000);
    let kept = text.chars().filter(|c| *c == '€').count();
    assert!(text.contains(&format!("[{} characters omitted]", 1_000_000 - kept)));
    assert_eq!(record.output().unwrap(), log);
}

#[test]
fn errors_and_parts_are_cut_too() {
    let failing =
        Tool::builder("tool", "Fails at length.", |_, _| async { Err::<(), _>(ToolError::permanent("e".repeat(900))) });
    let record = record_of(failing.max_output(100));
    assert_eq!((record.text().chars().count(), record.error().unwrap().len()), (100, 900));

    let output = Output::new().text("a".repeat(90)).image("image/png", [0; 500]).json("b".repeat(90));
    let shown = record_of(returning(output).max_output(100)).shown();
    assert!(matches!(&shown[..], [Part::Text(text), Part::Image(_)] if text.chars().count() == 100));
}

proptest! {
    #![proptest_config(toolwright_tests::seeded(200))]

    #[test]
    fn shown_text_keeps_to_any_limit(text in ".{0,120}", limit in 0..100usize) {
        let record = record_of(returning(text.clone()).max_output(limit));
        prop_assert!(record.text().chars().count() <= limit);
        prop_assert_eq!(record.text() == text, text.chars().count() <= limit);
    }
}
