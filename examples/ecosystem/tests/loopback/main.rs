//! The program as a user runs it, with the real clients and the real OTLP exporter.

mod server;

use serde_json::{Map, Value, json};
use server::{Session, VOUCHER, converse};

fn statuses(session: &Session) -> Vec<&str> {
    session.records.iter().map(|record| record["status"].as_str().unwrap()).collect()
}

fn assert_every_call_was_checked_and_answered(session: &Session) {
    assert_eq!(session.answer, "Two are on their way.");
    assert_eq!(statuses(session), ["success", "success", "invalid", "failed"]);

    let order = &session.requests[0]["tools"][1]["function"];
    assert_eq!(
        (&order["name"], &order["parameters"]["properties"]["copies"]["maximum"]),
        (&json!("order"), &json!(10))
    );

    let messages = session.requests[1]["messages"].as_array().unwrap();
    let results: Vec<_> = messages.iter().filter(|message| message["role"] == "tool").collect();
    let expected = ["4", "ordered 2 of Middlemarch at half price", "/copies", "no book is called Ulysses"];
    assert_eq!(results.len(), expected.len());
    for (index, (result, text)) in results.iter().zip(expected).enumerate() {
        assert_eq!(result["tool_call_id"], format!("call_{index}"));
        assert!(result["content"].to_string().contains(text), "{result}");
    }
}

/// The spans of the calls in the order they started, each with its attributes as an object.
fn call_spans(session: &Session) -> Vec<(&Value, Map<String, Value>)> {
    let mut spans: Vec<_> = session.spans.iter().filter(|span| span["name"] != "ask").collect();
    spans.sort_by_key(|span| span["startTimeUnixNano"].as_str());
    let attribute = |pair: &Value| {
        let value = pair["value"].as_object().unwrap().values().next().unwrap();
        (pair["key"].as_str().unwrap().to_owned(), value.clone())
    };
    spans
        .into_iter()
        .map(|span| (span, span["attributes"].as_array().unwrap().iter().map(attribute).collect()))
        .collect()
}

#[tokio::test]
async fn a_rig_agent_calls_our_tools() {
    let session = converse("rig", "tool_calls", &[]).await;
    assert_every_call_was_checked_and_answered(&session);

    // rig does not pass the provider's id on, and none may be made up.
    let spans = call_spans(&session);
    assert_eq!(spans.len(), 4);
    assert!(spans.iter().all(|(_, attributes)| !attributes.contains_key("gen_ai.tool.call.id")));
}

#[tokio::test]
async fn typed_calls_of_async_openai_reach_our_tools() {
    assert_every_call_was_checked_and_answered(&converse("async-openai", "tool_calls", &[]).await);
}

#[tokio::test]
async fn typed_calls_of_a_reply_that_was_cut_off_do_not_run() {
    assert_eq!(statuses(&converse("async-openai", "length", &[]).await), ["invalid"; 4]);
}

#[tokio::test]
async fn exported_spans_follow_the_execute_tool_convention() {
    const INTERNAL: u8 = 1;
    const ERROR: u8 = 2;
    let session = converse("async-openai", "tool_calls", &[]).await;
    let parent = session.spans.iter().find(|span| span["name"] == "ask").unwrap();
    let spans = call_spans(&session);
    let expected =
        [("count_copies", None), ("order", None), ("order", Some("invalid")), ("count_copies", Some("failed"))];
    assert_eq!(spans.len(), expected.len());

    for (index, ((span, attributes), (tool, error))) in spans.iter().zip(expected).enumerate() {
        let text = |key| attributes.get(key).and_then(Value::as_str);
        assert_eq!((&span["name"], &span["kind"]), (&json!(format!("execute_tool {tool}")), &json!(INTERNAL)));
        assert_eq!((&span["traceId"], &span["parentSpanId"]), (&parent["traceId"], &parent["spanId"]));
        assert_eq!(span["status"]["code"] == ERROR, error.is_some());
        assert_eq!(text("error.type"), error);
        assert_eq!(text("gen_ai.operation.name"), Some("execute_tool"));
        assert_eq!(text("gen_ai.tool.name"), Some(tool));
        assert_eq!(text("gen_ai.tool.type"), Some("function"));
        assert_eq!(text("gen_ai.tool.call.id"), Some(&*format!("call_{index}")));
        assert_eq!(text("gen_ai.agent.id"), Some("bookseller"));
        assert_eq!(text("gen_ai.conversation.id"), Some("counter"));
        assert!(text("gen_ai.tool.description").is_some_and(|description| description.contains("book")));
    }
    let exported = json!(session.spans).to_string();
    assert!(!exported.contains("Middlemarch") && !exported.contains("Ulysses"), "values are opt-in: {exported}");
}

#[tokio::test]
async fn spans_carry_values_on_request_but_no_secret() {
    let session = converse("async-openai", "tool_calls", &[("TRACE_VALUES", "1")]).await;
    let spans = call_spans(&session);
    let (counted, failed) = (&spans[0].1, &spans[3].1);
    assert_eq!(counted["gen_ai.tool.call.arguments"], r#"{"title":"Middlemarch"}"#);
    assert_eq!(counted["gen_ai.tool.call.result"], "4");
    assert!(!failed.contains_key("gen_ai.tool.call.result"));
    assert!(spans[1].1["gen_ai.tool.call.arguments"].as_str().unwrap().contains("voucher"));
    assert!(!json!(session.spans).to_string().contains(VOUCHER));
}
