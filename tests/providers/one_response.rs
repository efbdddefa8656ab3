//! Streams that restart or repeat themselves, and files with several responses: no call runs twice or gets lost.

use serde_json::{Value, json};
use toolwright::Dialect;
use toolwright::wire::ReadErrorKind;

use crate::streams::events;
use crate::support::{Echo, MODEL_DIALECTS, body, lines, read, sse, summary, try_read};

const GIVE: [&str; 1] = ["a give {\"value\":1}"];

/// A stream whose events say which attempt they belong to, as far as the dialect lets them.
fn attempt(dialect: Dialect, id: &str) -> Vec<Value> {
    let stream = Value::from(events(dialect)).to_string().replace("\"a\"", &format!("\"{id}\""));
    let mut events: Vec<Value> = serde_json::from_str(&stream).unwrap();
    match dialect {
        Dialect::OpenAiChat => events.iter_mut().for_each(|event| event["id"] = id.into()),
        Dialect::Gemini => events.iter_mut().for_each(|event| event["responseId"] = id.into()),
        Dialect::OpenAiResponses => events.insert(0, json!({"type": "response.created", "response": {"id": id}})),
        _ => {}
    }
    events
}

#[track_caller]
fn refusal(dialect: Dialect, sent: String) -> String {
    let error = try_read(dialect, sent).expect_err(&dialect.to_string());
    assert_eq!(error.kind(), ReadErrorKind::Malformed, "{dialect}: {error}");
    error.to_string()
}

#[test]
fn a_stream_that_starts_again_is_refused() {
    for dialect in MODEL_DIALECTS {
        let (first, second) = (attempt(dialect, "a"), attempt(dialect, "b"));
        assert!(refusal(dialect, sse(&first) + &sse(&second)).contains("there is a second in event"));
        // Nothing in Ollama's lines tells one unfinished attempt from the next.
        if dialect != Dialect::Ollama {
            assert!(refusal(dialect, sse(&first[..first.len() - 1]) + &sse(&second)).contains("a second"));
        }
    }
}

#[test]
fn an_opening_event_may_come_twice_in_a_row() {
    for dialect in [Dialect::Anthropic, Dialect::Bedrock, Dialect::OpenAiResponses] {
        let events = attempt(dialect, "a");
        assert_eq!(summary(&read(dialect, sse(&events[..1]) + &sse(&events))), GIVE);
    }
}

#[test]
fn an_id_that_changes_with_every_chunk_is_no_restart() {
    let chunk = |index: u32| {
        let call = json!({"index": index, "function": {"name": "f", "arguments": "{}"}});
        json!({"id": format!("chunk{index}"), "choices": [{"delta": {"tool_calls": [call]}}]})
    };
    assert_eq!(read(Dialect::OpenAiChat, sse(&[0, 1, 2].map(chunk))).calls().len(), 3);
}

#[test]
fn a_second_whole_body_is_refused_with_its_place() {
    for dialect in MODEL_DIALECTS {
        let bodies = ["a", "b"].map(|id| {
            let mut body: Value = body(dialect, Some(id), &[("give", "{}")], None).parse().unwrap();
            (body["responseId"], body["done"]) = (id.into(), true.into());
            body
        });
        assert!(refusal(dialect, lines(&bodies)).contains("there is a second at line 2"));
        assert!(refusal(dialect, json!(bodies).to_string()).contains("there is a second at line 1"));
    }
}

#[test]
fn a_call_that_is_sent_again_without_an_index_is_one_call() {
    let chunk = |id: &str| {
        let call = json!({"id": id, "function": {"name": "f", "arguments": "{}"}});
        json!({"choices": [{"delta": {"tool_calls": [call]}}]})
    };
    assert_eq!(summary(&read(Dialect::OpenAiChat, sse(&["a", "b", "a", "b"].map(chunk)))), ["a f {}", "b f {}"]);
    let listed_twice = body(Dialect::OpenAiChat, Some("a"), &[("f", "{}"); 2], None);
    assert_eq!(read(Dialect::OpenAiChat, listed_twice).calls().len(), 2);
}

#[test]
fn a_last_message_replaces_streamed_calls_but_does_not_erase_them() {
    let stream = sse(&events(Dialect::OpenAiChat));
    let blank = json!({"choices": [{"message": {"content": ""}, "finish_reason": "tool_calls"}]});
    let turn = read(Dialect::OpenAiChat, stream.clone() + &sse(&[blank]));
    assert_eq!(summary(&turn), GIVE);
    assert_eq!(turn.echo()[0]["content"], "Héllo");
    let whole = body(Dialect::OpenAiChat, Some("a"), &[("give", "{}")], None);
    assert_eq!(summary(&read(Dialect::OpenAiChat, format!("{stream}data: {whole}\n\n"))), ["a give {}"]);
}

#[test]
fn a_last_output_list_does_not_erase_a_finished_call() {
    let call = json!({"type": "function_call", "call_id": "a", "name": "give", "arguments": "{\"value\":1}"});
    let message = json!({"type": "message", "content": [{"type": "output_text", "text": "Here."}]});
    let stream = sse(&[
        json!({"type": "response.output_item.done", "output_index": 1, "item": call}),
        json!({"type": "response.completed", "response": {"output": [message]}}),
    ]);
    let turn = read(Dialect::OpenAiResponses, stream);
    assert_eq!(summary(&turn), GIVE);
    assert_eq!(turn.echo(), [message, call]);
}

#[test]
fn a_legacy_function_call_is_refused_by_name_unless_it_is_blank() {
    for holder in ["message", "delta"] {
        let sent = |name| json!({"choices": [{holder: {"function_call": {"name": name, "arguments": ""}}}]});
        assert!(refusal(Dialect::OpenAiChat, sent("give").to_string()).contains("`function_call`"));
        assert!(read(Dialect::OpenAiChat, sent("")).calls().is_empty());
    }
}
