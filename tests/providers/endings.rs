//! Which turns run, and what the model is told about the others.

use serde_json::{Value, json};
use toolwright::{Dialect, Status};

use crate::support::{Echo, MODEL_DIALECTS, body, dispatch, find_all, read, reply_to, runtime};

const CALL: [(&str, &str); 1] = [("give", "{\"value\":1}")];

#[tokio::test]
async fn a_complete_looking_call_of_a_cut_off_turn_does_not_run() {
    let reasons = [
        (Dialect::OpenAiChat, "length content_filter model_length error"),
        (Dialect::OpenAiResponses, "incomplete failed in_progress"),
        (Dialect::Anthropic, "max_tokens model_context_window_exceeded refusal schema_enforcement_failed"),
        (Dialect::Gemini, "MAX_TOKENS CONTINUATION MALFORMED_FUNCTION_CALL UNEXPECTED_TOOL_CALL SAFETY"),
        (Dialect::Bedrock, "max_tokens malformed_tool_use guardrail_intervened content_filtered"),
        (Dialect::Ollama, "length"),
    ];
    for (dialect, reasons) in reasons {
        for reason in reasons.split(' ') {
            let turn = read(dialect, body(dialect, Some("a"), &CALL, Some(reason)));
            let records = dispatch(&runtime(), turn.calls()).await;
            assert_eq!((records[0].status(), records[0].attempts()), (Status::Invalid, 0), "{dialect} {reason}");
            let told = Value::from(turn.results(&records)).to_string();
            assert!(told.contains("cut off") && told.contains(reason), "{told}");
        }
    }
}

#[tokio::test]
async fn a_whole_body_without_a_finish_reason_runs() {
    for dialect in MODEL_DIALECTS {
        for finish in [None, Some("")] {
            let turn = read(dialect, body(dialect, Some("a"), &CALL, finish));
            assert!(dispatch(&runtime(), turn.calls()).await[0].is_success(), "{dialect}");
        }
    }
}

#[test]
fn a_gateway_cannot_hide_that_the_model_ran_out_of_tokens() {
    let choice = json!({"message": {}, "finish_reason": "tool_calls", "native_finish_reason": "MAX_TOKENS"});
    assert!(read(Dialect::OpenAiChat, json!({"choices": [choice]})).is_cut_off());
}

#[tokio::test]
async fn a_turn_cut_off_before_any_call_is_answered_with_the_reason() {
    let turn = read(Dialect::Gemini, json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}));
    assert_eq!(reply_to(&turn).await, [Dialect::Gemini.user_message(&turn.cut_off_reason().unwrap())]);
}

#[test]
fn half_made_reasoning_is_not_echoed() {
    let content = json!([{"type": "thinking", "thinking": "Hm", "signature": ""}, {"type": "text", "text": ""}]);
    let message = json!({"type": "message", "content": content, "stop_reason": "max_tokens"});
    assert!(read(Dialect::Anthropic, message).echo().is_empty());
    let response = json!({"status": "incomplete", "output": [{"type": "reasoning", "id": "rs_1"}]});
    assert!(read(Dialect::OpenAiResponses, response).echo().is_empty());
}

#[test]
fn a_paused_turn_is_only_sent_back() {
    let search = json!({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "tides"}});
    let turn = read(Dialect::Anthropic, json!({"type": "message", "content": [search], "stop_reason": "pause_turn"}));
    assert!(turn.is_paused() && !turn.is_cut_off() && turn.calls().is_empty());
    assert_eq!(find_all(&turn.reply(&[]).into(), &["content"]), [&json!([search])]);
}

#[test]
fn a_chat_turn_runs_only_if_its_finish_reason_reads_as_a_normal_end() {
    let is_cut_off =
        |reason| read(Dialect::OpenAiChat, body(Dialect::OpenAiChat, None, &CALL, Some(reason))).is_cut_off();
    for reason in ["content_filter: SPII", "guardrail_intervened", "RECITATION", "network_error", "TOO_MANY_TOOL_CALLS"]
    {
        assert!(is_cut_off(reason), "{reason}");
    }
    for reason in ["STOP", "tool-calls", "tool_use", "function_call", "eos_token", "end_turn", "COMPLETE"] {
        assert!(!is_cut_off(reason), "{reason}");
    }
}
