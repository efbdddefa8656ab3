//! Responses that end well and have lost a call, and prose that only looks so.

use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright::Dialect;
use toolwright::wire::Turn;

use crate::support::{Echo, MODEL_DIALECTS, body, find_all, read, runtime, sse, summary, try_read};

fn says(message: Value) -> Turn {
    let body = json!({"choices": [{"message": message, "finish_reason": "stop"}]});
    runtime().read(Dialect::OpenAiChat, body.to_string()).unwrap()
}

fn has_fault(turn: &Turn, words: &str) -> bool {
    turn.fault().is_some_and(|fault| fault.contains(words)) && turn.calls().is_empty() && turn.is_cut_off()
}

#[test]
fn a_call_written_as_text_is_a_fault_and_no_call() {
    let call = r#"{"name": "give", "arguments": {"value": "`a`"}}"#;
    let texts = [
        format!("<tool_call>\n{call}\n</tool_call>"),
        format!("Let me see. <tool_call>{call}</tool_call>"),
        format!("One moment.\n<tool_call>{call}</tool_call>\nThere it is."),
        format!("<think>Hm.</think>\n```json\n{call}\n```"),
        format!("```xml\n<tool_call>{call}</tool_call>\n```"),
        format!("[TOOL_CALLS] [{call}]"),
        format!("<TOOLCALL>[{call}]</TOOLCALL>"),
        format!("<|python_tag|>{call}"),
        format!("<tools>\n{call}\n</tools>"),
        format!("{call}\n</tool_call>"),
        format!("{call}\n{call}"),
        format!("I will look it up.\n\n{call}"),
        format!("[{call}, {call}]"),
        format!(r#"{{"tool_calls": [{{"id": "a", "type": "function", "function": {call}}}]}}"#),
        r#"{"type": "function", "name": "functions.give", "parameters": {}}"#.into(),
        "<tool_call>no_such_tool\n<arg_key>a</arg_key><arg_value>1</arg_value></tool_call>".into(),
        "<function=give>\n<parameter=value>1</parameter>\n</function>".into(),
        "<minimax:tool_call>\n<invoke name=\"give\">\n</invoke>\n</minimax:tool_call>".into(),
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>give<｜tool▁sep｜>{}<｜tool▁call▁end｜>".into(),
        "[TOOL_CALLS]give[ARGS]{\"value\": 1}".into(),
        "<|start|>assistant<|channel|>commentary to=functions.give json<|message|>{}<|call|>".into(),
        "analysisI need it.assistantcommentary to=functions.give json{\"value\": 1}".into(),
        "[give(value=\"a)\"), fail()]".into(),
        "[fail()]".into(),
        "give(value=1)".into(),
        "```tool_code\nprint(default_api.give(value=1))\n```".into(),
    ];
    for text in texts {
        let turn = says(json!({"content": text}));
        assert!(has_fault(&turn, "tool parser"), "{text}");
        assert!(turn.reply(&[])[1]["content"].as_str().unwrap().contains("Make a proper tool call"));
    }
    let reasoning = format!("I will look. <tool_call>{call}</tool_call>\n");
    assert!(has_fault(&says(json!({"content": "Looking.", "reasoning": reasoning})), "did not parse"));
}

#[test]
fn prose_and_data_that_mention_a_tool_are_an_answer() {
    let call = r#"{"name": "give", "arguments": {"value": 1}}"#;
    let texts = [
        "I used give(value=1), and it gave 1.".to_owned(),
        "give(value=1) returned 1 (as expected)".into(),
        "give".into(),
        "give()".into(),
        "[give](https://example.com/give)".into(),
        "[print(value=1)]".into(),
        "Qwen wraps its calls in <tool_call> tags, and Mistral writes [TOOL_CALLS] first.".into(),
        "<tool_call> is the tag to look for.".into(),
        "The tags are <tool_call></tool_call>".into(),
        format!("It writes <tool_call>{call}</tool_call> and stops."),
        format!("It writes `<tool_call>{call}</tool_call>`"),
        format!("Like this:\n```\n<tool_call>{call}</tool_call>\n```"),
        format!("You could send:\n```json\n{call}\n```"),
        format!("{call} is what I sent."),
        format!("You could send:\n{call}"),
        format!("This is an example.\n```json\n{call}\n```"),
        r#"{"name": "Ada", "arguments": {"for": 1}}"#.into(),
        r#"{"name": "give"}"#.into(),
        r#"{"name": "give", "arguments": {"value": 1}, "result": 1}"#.into(),
        r#"{"name": "give", "parameters": ["value"]}"#.into(),
        r#"{"name": "give", "parameters": {"type": "object", "properties": {}}}"#.into(),
        r#"["give", "fail"]"#.into(),
        String::new(),
    ];
    for text in texts {
        assert!(!says(json!({"content": text})).is_cut_off(), "{text}");
    }
    let second_thoughts = format!("<tool_call>{call}</tool_call> No, I know this.");
    assert!(!says(json!({"content": "One.", "reasoning_content": second_thoughts})).is_cut_off());
}

#[test]
fn calls_that_were_announced_must_come() {
    for (dialect, reason) in
        [(Dialect::OpenAiChat, "tool_calls"), (Dialect::Anthropic, "tool_use"), (Dialect::Bedrock, "tool_use")]
    {
        assert!(has_fault(&read(dialect, body(dialect, None, &[], Some(reason))), "announced"), "{dialect}");
    }
}

#[test]
fn reasoning_alone_is_no_answer() {
    let bodies = [
        json!({"choices": [{"message": {"content": "\n", "reasoning_content": "Hm."}}]}),
        json!({"output": [{"type": "reasoning", "id": "rs_1", "summary": []}]}),
        json!({"type": "message", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}]}),
        json!({"candidates": [{"content": {"parts": [{"text": "Hm.", "thought": true}]}}]}),
        json!({"output": {"message": {"content": [{"reasoningContent": {"reasoningText": {"text": "Hm."}}}]}}}),
        json!({"message": {"content": "<think>Hm.</think>"}, "done": true}),
    ];
    for (dialect, body) in MODEL_DIALECTS.into_iter().zip(bodies) {
        assert!(has_fault(&read(dialect, body), "only reasoning"), "{dialect}");
    }
    let picture = json!([{"text": "Hm.", "thought": true}, {"inlineData": {"mimeType": "image/png", "data": "AQID"}}]);
    assert!(!read(Dialect::Gemini, json!({"candidates": [{"content": {"parts": picture}}]})).is_cut_off());
}

#[test]
fn calls_in_a_later_choice_are_noticed_and_not_run() {
    let calls = json!({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "give", "arguments": "{}"}}]});
    let text = json!({"content": "Let me look."});
    let whole = |first: &Value| json!({"choices": [{"message": first}, {"message": calls}]});
    let delta = |index, delta: &Value| json!({"choices": [{"index": index, "delta": delta, "finish_reason": "stop"}]});
    let parts = [json!({"text": "Hm"}), json!({"functionCall": {"name": "give"}})];
    let turns = [
        read(Dialect::OpenAiChat, whole(&text)),
        read(Dialect::OpenAiChat, sse(&[delta(0, &text), delta(1, &calls)])),
        read(Dialect::Gemini, json!({"candidates": parts.map(|part| json!({"content": {"parts": [part]}}))})),
    ];
    assert!(turns.iter().all(|turn| has_fault(turn, "only a later choice")));
    let both = read(Dialect::OpenAiChat, whole(&calls));
    assert!(both.has_unread_calls() && both.calls().len() == 1 && !both.is_cut_off());
}

#[test]
fn an_empty_chat_message_is_not_echoed() {
    for message in [json!({}), json!({"content": ""}), json!({"content": null, "tool_calls": [], "reasoning": "Hm."})] {
        assert_eq!(says(message).echo(), [Value::Null; 0]);
    }
}

#[test]
fn what_a_model_did_before_it_declined_is_left_out() {
    let call = |kind, id| json!({"type": kind, "id": id, "name": "give", "input": {}});
    let thinking = |signature| json!({"type": "thinking", "thinking": "Hm.", "signature": signature});
    let fallback = |model| json!({"type": "fallback", "from": {"model": "a"}, "to": {"model": model}});
    let blocks = [
        thinking("first"),
        json!({"type": "text", "text": "Well"}),
        call("server_tool_use", "ran"),
        json!({"type": "web_search_tool_result", "tool_use_id": "ran", "content": []}),
        call("tool_use", "declined"),
        fallback("b"),
        call("server_tool_use", "unfinished"),
        call("tool_use", "declined too"),
        fallback("c"),
        thinking("last"),
        call("tool_use", "served"),
    ];
    let starts = blocks
        .iter()
        .zip(0..)
        .map(|(block, index)| json!({"type": "content_block_start", "index": index, "content_block": block}));
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}});
    let whole = json!({"type": "message", "model": "c", "content": blocks, "stop_reason": "tool_use"});
    for sent in [whole.to_string(), sse(&starts.chain([end]).collect::<Vec<_>>())] {
        let turn = read(Dialect::Anthropic, sent);
        assert_eq!((summary(&turn), turn.model()), (vec!["served give {}".to_owned()], Some("c")));
        assert_eq!(turn.echo()[0]["content"], json!([1, 2, 3, 5, 8, 9, 10].map(|kept| &blocks[kept])));
    }
}

#[test]
fn a_call_that_the_provider_rejected_is_an_invalid_call() {
    let turn = |generation: &str| {
        let error =
            json!({"error": {"code": "tool_use_failed", "message": "missing: value", "failed_generation": generation}});
        Turn::from_rejection(Dialect::OpenAiChat, &try_read(Dialect::OpenAiChat, error.to_string()).unwrap_err())
            .unwrap()
    };
    let calls = turn(r#"{"name": "give", "arguments": {"valeu": 1}}"#).calls();
    assert!(calls[0].name() == "give" && calls[0].refusal().unwrap().contains("missing: value"));
    assert!(has_fault(&turn("<function=give{"), "missing: value"));
}

#[test]
fn commentary_is_kept_apart_from_the_answer() {
    let message = |id, phase, text| json!({"type": "message", "id": id, "phase": phase, "content": [{"type": "output_text", "text": text}]});
    let output = [message("a", "commentary", "Looking."), message("b", "final_answer", "Four.")];
    let stream = |says_early: bool| {
        let events = output.iter().flat_map(|item| {
            let begun = json!({"type": "message", "id": item["id"], "phase": says_early.then_some(&item["phase"])});
            let delta = json!({"type": "response.output_text.delta", "item_id": item["id"], "delta": item["content"][0]["text"]});
            [json!({"type": "response.output_item.added", "item": begun}), delta, json!({"type": "response.output_item.done", "item": item})]
        });
        sse(&events.chain([json!({"type": "response.completed", "response": {}})]).collect::<Vec<_>>())
    };
    for sent in [json!({"output": output}).to_string(), stream(true), stream(false)] {
        let turn = read(Dialect::OpenAiResponses, sent);
        assert_eq!((turn.commentary(), turn.text()), ("Looking.", "Four."));
        assert_eq!(find_all(&turn.echo().into(), &["phase"]), ["commentary", "final_answer"]);
    }
    assert!(read(Dialect::OpenAiResponses, json!({"output": output[..1]})).is_paused());
}

proptest! {
    #![proptest_config(toolwright_tests::seeded(512))]

    #[test]
    fn no_text_is_ever_a_call(text in r#"(<tool_call>|<\|channel\|>|\[TOOL_CALLS\]|```|give|"name":|é{0,90}|[<>/\[\]{}()="`｜\n ]){0,12}"#) {
        let turn = says(json!({"content": text}));
        prop_assert!(turn.calls().is_empty() && turn.is_cut_off() == turn.fault().is_some());
    }
}
