//! A stream of each dialect, built from its SDK's types.

use serde_json::{Value, json};
use toolwright::wire::{Delta, ReadErrorKind, StreamReader};
use toolwright::{Dialect, Limits};

use crate::support::{Echo, MODEL_DIALECTS, lines, read, sse, summary, try_read};

/// A turn that reasons, says "Héllo" and calls `give` with `{"value":1}`. Only its last event ends it.
pub fn events(dialect: Dialect) -> Vec<Value> {
    let events = match dialect {
        Dialect::OpenAiChat => json!([
            {"choices": [{"delta": {"reasoning": "Hmm", "content": "Hé"}}]},
            {"choices": [{"delta": {"content": "llo"}}, {"index": 1, "delta": {"content": "another choice"}}]},
            {"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "give"}}]}}]},
            {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{\"value\":1}"}}]}}]},
            {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]},
        ]),
        Dialect::OpenAiResponses => json!([
            {"type": "response.output_item.added", "output_index": 0, "item": {"type": "reasoning", "encrypted_content": "s"}},
            {"type": "response.output_item.done", "output_index": 0, "item": {"type": "reasoning", "encrypted_content": "sig"}},
            {"type": "response.output_text.delta", "output_index": 1, "delta": "Héllo"},
            {"type": "response.output_item.added", "output_index": 2,
             "item": {"type": "function_call", "id": "fc", "call_id": "a", "name": "give", "arguments": ""}},
            {"type": "response.function_call_arguments.delta", "item_id": "fc", "delta": "{\"value\""},
            {"type": "response.function_call_arguments.delta", "output_index": 2, "delta": ":1}"},
            {"type": "response.completed", "response": {"status": "completed", "output": []}},
        ]),
        Dialect::Anthropic => json!([
            {"type": "message_start", "message": {"content": []}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hmm"}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "sig"}},
            {"type": "ping"},
            {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "Hé"}},
            {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "llo"}},
            {"type": "content_block_start", "index": 2, "content_block": {"type": "tool_use", "id": "a", "name": "give", "input": {}}},
            {"type": "content_block_delta", "index": 2, "delta": {"type": "input_json_delta", "partial_json": "{\"value\""}},
            {"type": "content_block_delta", "index": 2, "delta": {"type": "input_json_delta", "partial_json": ":1}"}},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        ]),
        Dialect::Gemini => json!([
            {"candidates": [{"content": {"parts": [{"text": "Hmm", "thought": true}, {"text": "Hé"}]}}]},
            {"candidates": [{"content": {"parts": [{"text": "llo"}]}}]},
            {"candidates": [{"content": {"parts": [
                {"functionCall": {"id": "a", "name": "give", "args": {"value": 1}}, "thoughtSignature": "sig"},
            ]}}]},
            {"candidates": [{"content": {"parts": [{"text": ""}]}, "finishReason": "STOP"}]},
        ]),
        Dialect::Bedrock => json!([
            {"messageStart": {"role": "assistant"}},
            {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"reasoningContent": {"text": "Hmm"}}}},
            {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"reasoningContent": {"signature": "sig"}}}},
            {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"reasoningContent": {"redactedContent": "AQ=="}}}},
            {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"reasoningContent": {"redactedContent": "AgM="}}}},
            {"contentBlockDelta": {"contentBlockIndex": 2, "delta": {"text": "Héllo"}}},
            {"contentBlockStart": {"contentBlockIndex": 3, "start": {"toolUse": {"toolUseId": "a", "name": "give"}}}},
            {"contentBlockDelta": {"contentBlockIndex": 3, "delta": {"toolUse": {"input": "{\"value\""}}}},
            {"contentBlockDelta": {"contentBlockIndex": 3, "delta": {"toolUse": {"input": ":1}"}}}},
            {"contentBlockStop": {"contentBlockIndex": 3}},
            {"messageStop": {"stopReason": "tool_use"}},
        ]),
        _ => json!([
            {"message": {"thinking": "Hmm", "content": "Hé"}, "done": false},
            {"message": {"content": "llo", "tool_calls": [{"id": "a", "function": {"name": "give", "arguments": {"value": 1}}}]}, "done": false},
            {"message": {"content": ""}, "done": true, "done_reason": "stop"},
        ]),
    };
    serde_json::from_value(events).unwrap()
}

#[test]
fn every_way_of_saving_a_stream_gives_the_same_turn() {
    for dialect in MODEL_DIALECTS {
        let events = events(dialect);
        let turn = read(dialect, sse(&events));
        assert_eq!((turn.text(), turn.is_cut_off()), ("Héllo", false), "{dialect}");
        assert_eq!(summary(&turn), ["a give {\"value\":1}"], "{dialect}");
        let array = Value::from(events.clone()).to_string();
        for saved in [sse(&events), format!(": keep-alive\n\n{}", sse(&events)), lines(&events), array] {
            for saved in [saved.trim_end().to_owned(), saved.replace('\n', "\r\n"), format!("\u{feff}\n {saved}")] {
                assert_eq!(read(dialect, &saved), turn, "{saved}");
            }
        }
        let pretty: String = events.iter().map(|event| format!("{event:#}\n")).collect();
        assert_eq!(read(dialect, pretty).echo(), turn.echo());
    }
}

#[test]
fn a_stream_that_breaks_off_anywhere_runs_nothing() {
    for dialect in MODEL_DIALECTS {
        for frame in [sse, lines] {
            let events = events(dialect);
            let (stream, first) = (frame(&events), frame(&events[..1]).len());
            for end in first + 1..stream.trim_end().len() {
                let turn = try_read(dialect, &stream.as_bytes()[..end])
                    .unwrap_or_else(|error| panic!("{dialect} at {end}: {error}"));
                assert!(turn.is_cut_off(), "{dialect} at {end}");
                assert!(turn.calls().iter().all(|call| call.refusal().is_some()));
            }
        }
    }
}

#[test]
fn streamed_reasoning_is_echoed_whole() {
    let echo = |dialect| Value::from(read(dialect, sse(&events(dialect))).echo());
    assert_eq!(echo(Dialect::OpenAiResponses)[0], json!({"type": "reasoning", "encrypted_content": "sig"}));
    assert_eq!(
        echo(Dialect::Anthropic)[0]["content"],
        json!([
            {"type": "thinking", "thinking": "Hmm", "signature": "sig"},
            {"type": "text", "text": "Héllo"},
            {"type": "tool_use", "id": "a", "name": "give", "input": {"value": 1}},
        ])
    );
    assert_eq!(
        echo(Dialect::Gemini)[0]["parts"],
        json!([
            {"text": "Hmm", "thought": true},
            {"text": "Héllo"},
            {"functionCall": {"id": "a", "name": "give", "args": {"value": 1}}, "thoughtSignature": "sig"},
        ])
    );
    assert_eq!(
        echo(Dialect::Bedrock)[0]["content"],
        json!([
            {"reasoningContent": {"reasoningText": {"text": "Hmm", "signature": "sig"}}},
            {"reasoningContent": {"redactedContent": "AQID"}},
            {"text": "Héllo"},
            {"toolUse": {"toolUseId": "a", "name": "give", "input": {"value": 1}}},
        ])
    );
    assert_eq!(echo(Dialect::Ollama)[0]["thinking"], "Hmm");
}

fn split_calls(calls: &[Value]) -> String {
    let event = |call| json!({"candidates": [{"content": {"parts": [{"functionCall": call}]}}]});
    let end = json!({"candidates": [{"finishReason": "STOP"}]});
    sse(&calls.iter().map(event).chain([end]).collect::<Vec<_>>())
}

#[test]
fn gemini_arguments_are_put_together_from_their_paths() {
    let more = |pieces: Value| json!({"partialArgs": pieces, "willContinue": true});
    let stream = split_calls(&[
        json!({"name": "book", "willContinue": true}),
        more(json!([{"jsonPath": "$.city", "stringValue": "Os", "willContinue": true}])),
        more(json!([{"jsonPath": "$.city", "stringValue": "lo"}, {"jsonPath": "$.rooms[0].beds", "numberValue": 2}])),
        more(
            json!([{"jsonPath": "$.rooms[1]['sea.view']", "boolValue": false}, {"jsonPath": "$.note", "nullValue": null}]),
        ),
        json!({}),
        json!({"name": "pay", "partialArgs": [{"jsonPath": "$[\"it's\"]", "numberValue": 1.5}]}),
    ]);
    let turn = read(Dialect::Gemini, stream);
    let arguments: Vec<Value> = turn.calls().iter().map(|call| call.arguments().parse().unwrap()).collect();
    let booking = json!({"city": "Oslo", "rooms": [{"beds": 2}, {"sea.view": false}], "note": null});
    assert_eq!(arguments, [booking.clone(), json!({"it's": 1.5})]);
    assert_eq!(turn.echo()[0]["parts"][0], json!({"functionCall": {"name": "book", "args": booking}}));
    assert!(!turn.is_cut_off());
}

#[test]
fn a_gemini_stream_saved_by_the_sdk_reads_the_same() {
    let piece = json!({"jsonPath": "$.seat_row", "stringValue": "A"});
    let sent = split_calls(&[json!({"name": "book", "willContinue": true}), json!({"partialArgs": [piece]})]);
    let spellings = [
        ("\"functionCall", "\"text\":null,\"function_call"),
        ("\"jsonPath", "\"null_value\":null,\"json_path"),
        ("willContinue", "will_continue"),
        ("partialArgs", "partial_args"),
        ("stringValue", "string_value"),
        ("finishReason", "finish_reason"),
    ];
    let saved = spellings.iter().fold(sent.clone(), |saved, (camel, snake)| saved.replace(camel, snake));
    assert_eq!(read(Dialect::Gemini, saved), read(Dialect::Gemini, sent));
}

#[test]
fn a_gemini_call_that_never_closes_is_cut_off() {
    let open = json!({"name": "book", "willContinue": true});
    assert!(read(Dialect::Gemini, split_calls(std::slice::from_ref(&open))).is_cut_off());
    assert!(read(Dialect::Gemini, split_calls(&[open, json!({"name": "pay"})])).is_cut_off());
}

#[test]
fn a_gemini_path_cannot_make_a_huge_or_endless_value() {
    for path in ["$.a[4000000000]".to_owned(), format!("${}", ".a".repeat(100_000)), "$..a".to_owned(), "a".to_owned()]
    {
        let stream = split_calls(&[json!({"name": "f", "partialArgs": [{"jsonPath": path, "boolValue": true}]})]);
        assert_eq!(try_read(Dialect::Gemini, stream).unwrap_err().kind(), ReadErrorKind::Malformed);
    }
}

#[test]
fn the_last_event_of_a_responses_item_replaces_its_pieces() {
    let mut events = events(Dialect::OpenAiResponses);
    events.insert(
        6,
        json!({"type": "response.function_call_arguments.done", "output_index": 2, "arguments": "{\"value\":2}"}),
    );
    assert_eq!(summary(&read(Dialect::OpenAiResponses, sse(&events))), ["a give {\"value\":2}"]);
}

#[test]
fn a_keep_alive_need_not_be_json() {
    for dialect in MODEL_DIALECTS {
        let events = events(dialect);
        let with = |event: &str| format!("{}{event}\n\n{}", sse(&events[..1]), sse(&events[1..]));
        for event in ["event: keep-alive\ndata: 12", "data: [KEEP_ALIVE]", "event: heartbeat\ndata: still here"] {
            assert_eq!(read(dialect, with(event)), read(dialect, sse(&events)));
        }
        assert_eq!(try_read(dialect, with("data: lue\":1}")).unwrap_err().kind(), ReadErrorKind::Malformed);
    }
}

#[test]
fn deltas_come_in_order_wherever_the_pieces_end() {
    for dialect in MODEL_DIALECTS {
        let reasoning = if dialect == Dialect::OpenAiResponses { "" } else { "HMM" };
        let arguments = if matches!(dialect, Dialect::Gemini | Dialect::Ollama) { "" } else { r#"{"value":1}"# };
        for size in [1, 7, usize::MAX] {
            let (mut reader, mut shown) = (StreamReader::new(dialect, &Limits::default()), String::new());
            for piece in sse(&events(dialect)).as_bytes().chunks(size) {
                let show = |delta: Delta<'_>| match delta {
                    Delta::Text(text) | Delta::Arguments { position: 0, tool: "give", text } => shown += text,
                    Delta::Reasoning(text) => shown += &text.to_uppercase(),
                    other => panic!("{other:?}"),
                };
                reader.feed_with(piece, show).unwrap();
            }
            assert_eq!(shown, format!("{reasoning}Héllo{arguments}"), "{dialect}");
        }
    }
}
