//! Errors in place of turns, broken files, and input past the limits.

use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright::wire::{ReadErrorKind, StreamReader, Turn};
use toolwright::{Dialect, Limits, Status};

use crate::streams::events;
use crate::support::{Echo, MODEL_DIALECTS, body, dispatch, lines, read, read_in_pieces, runtime, sse, try_read};

#[test]
fn a_providers_error_is_quoted() {
    let errors = [
        json!({"error": {"message": "Slow down", "type": "rate_limit_error", "code": null}}),
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Slow down"}}),
        json!([{"error": {"code": 429, "message": "Slow down", "status": "RESOURCE_EXHAUSTED"}}]),
        json!({"type": "error", "code": "server_error", "message": "Slow down"}),
        json!({"object": "error", "message": "Slow down"}),
        json!({"throttlingException": {"message": "Slow down"}}),
        json!({"message": "Slow down"}),
        json!({"detail": "Slow down"}),
        json!({"error": "Slow down"}),
    ];
    for dialect in MODEL_DIALECTS {
        for error in &errors {
            for sent in [error.to_string(), format!("{}{error}\n", lines(&events(dialect)))] {
                let error = try_read(dialect, sent).unwrap_err();
                assert_eq!(error.kind(), ReadErrorKind::Provider, "{error}");
                assert!(error.to_string().ends_with("Slow down"), "{error}");
            }
        }
    }
}

#[test]
fn an_error_inside_a_turn_is_quoted_too() {
    let error = json!({"message": "Slow down"});
    let failed = json!({"type": "response.failed", "response": {"status": "failed", "error": error}});
    let cases = [
        (Dialect::OpenAiResponses, sse(&[failed])),
        (Dialect::OpenAiChat, json!({"choices": [{"error": error}]}).to_string()),
        (Dialect::Anthropic, "event: error\ndata: Slow down\n\n".to_owned()),
        (Dialect::Gemini, json!({"promptFeedback": {"blockReason": "Slow down"}}).to_string()),
        (Dialect::Gemini, json!({"prompt_feedback": {"block_reason": "Slow down"}, "candidates": null}).to_string()),
    ];
    for (dialect, sent) in cases {
        assert!(try_read(dialect, sent).unwrap_err().to_string().ends_with("Slow down"), "{dialect}");
    }
}

#[test]
fn an_error_between_events_is_quoted_though_it_is_no_event() {
    let error = json!({"error": {"message": "Slow down"}});
    let field = format!("error: {}\n\ndata: [DONE]\n\n", error["error"]);
    for dialect in MODEL_DIALECTS {
        for stray in [&error.to_string(), &format!("{error:#}\n"), &field, "error: Slow down\r\n"] {
            let sent = sse(&events(dialect)[..1]) + stray;
            let error = read_in_pieces(dialect, sent.as_bytes().chunks(3)).unwrap_err();
            assert_eq!(error.to_string(), "the provider reported an error: Slow down");
        }
    }
}

#[test]
fn a_quoted_error_is_short_and_cannot_drive_a_terminal() {
    let sent = json!({"error": format!("\u{1b}[2J{}", "é".repeat(100_000))}).to_string();
    let message = try_read(Dialect::Ollama, sent).unwrap_err().to_string();
    assert!(message.len() < 3000 && !message.contains('\u{1b}'));
}

#[test]
fn the_wrong_dialect_is_named() {
    for sent in MODEL_DIALECTS {
        for wanted in MODEL_DIALECTS.into_iter().filter(|wanted| *wanted != sent) {
            for response in [body(sent, None, &[("f", "{}")], None), sse(&events(sent))] {
                let error = try_read(wanted, response).unwrap_err();
                assert_eq!(error.to_string(), format!("the response is not {wanted}: it looks like {sent}"));
            }
        }
    }
}

#[test]
fn a_broken_file_is_refused_with_the_cause_and_place() {
    let cases: [(&[u8], &str); 7] = [
        (b" \n", "the response is empty"),
        (b"<html>Bad Gateway</html>", "it has no `choices`, and begins <html>Bad Gateway"),
        (b"\n{\n  \"choices\": [,]\n}", "expected value at line 3 column 15"),
        (b"{\"choices\": [{\"message\":", "EOF while parsing a value at line 1 column 24"),
        (b"{\n\"choices\": [\n{\"message\": {\"tool_calls\": 7}}]}", "expected a sequence at line 3 column 28"),
        (b"data: {\"choices\": []}\n\ndata: {oops}\n\n", "in event 2, line 1 column 2"),
        (b"{\"choices\": [],\n\"id\": \"\xff\"}", "invalid UTF-8 at line 2"),
    ];
    for (sent, expected) in cases {
        let message = try_read(Dialect::OpenAiChat, sent).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_saved_body_reads_like_the_one_that_was_sent() {
    for dialect in MODEL_DIALECTS {
        let sent = body(dialect, None, &[("give", "{\"value\":1}")], None);
        let saved = format!("\u{feff}{:#}\n", sent.parse::<Value>().unwrap()).replace('\n', "\r\n");
        let (sent, saved) = (read(dialect, sent), read(dialect, saved));
        assert_eq!((saved.echo(), saved.is_cut_off()), (sent.echo(), false));
    }
}

#[tokio::test]
async fn arguments_reach_the_checker_as_they_were_written() {
    let deep = format!("{{\"value\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let calls = [("give", "{\"value\":1,\"value\":2}"), ("give", &deep), ("give", "{\"value\":18446744073709551615}")];
    for dialect in MODEL_DIALECTS {
        let turn = try_read(dialect, body(dialect, Some("a"), &calls, None)).unwrap();
        let records = dispatch(&runtime(), turn.calls()).await;
        assert_eq!([records[0].status(), records[1].status()], [Status::Invalid; 2], "{dialect}");
        assert_eq!(records[2].output(), Some(json!(u64::MAX)));
    }
}

#[test]
fn a_saved_stream_may_be_indented_or_have_lost_its_blank_lines() {
    for dialect in MODEL_DIALECTS {
        let sent = sse(&events(dialect));
        let indented: String = sent.lines().map(|line| format!(" \t{line}\n")).collect();
        for saved in [indented, sent.replace("\n\n", "\n"), sent.replace("\n\n", "\r\n") + "data: [DONE]"] {
            assert_eq!(read(dialect, saved), read(dialect, &sent), "{dialect}");
        }
    }
}

#[test]
fn a_turn_can_be_read_back_however_deep_its_arguments() {
    for depth in 95..130 {
        let arguments = format!("{{\"value\":{}{}}}", "[".repeat(depth), "]".repeat(depth));
        let turn = read(Dialect::Gemini, body(Dialect::Gemini, None, &[("give", &arguments)], None));
        assert_eq!(serde_json::from_str::<Turn>(&serde_json::to_string(&turn).unwrap()).unwrap(), turn);
    }
}

#[test]
fn too_many_calls_are_refused_by_the_limits_name() {
    let mut limits = Limits::default();
    for dialect in MODEL_DIALECTS {
        for (sent, calls) in [(body(dialect, Some("a"), &[("f", "{}"); 3], None), 3), (sse(&events(dialect)), 1)] {
            limits.calls_per_turn = calls;
            assert_eq!(Turn::read(dialect, sent.as_bytes(), &limits).unwrap().calls().len(), calls);
            limits.calls_per_turn = calls - 1;
            let error = Turn::read(dialect, sent.as_bytes(), &limits).unwrap_err();
            assert!(error.to_string().contains("`calls_per_turn`"), "{error}");
        }
    }
}

#[test]
fn a_reader_that_passed_the_size_limit_never_gives_a_turn() {
    let stream = sse(&events(Dialect::OpenAiChat));
    let mut limits = Limits::default();
    limits.response_bytes = stream.len();
    let mut reader = StreamReader::new(Dialect::OpenAiChat, &limits);
    reader.feed(stream.as_bytes()).unwrap();
    let error = reader.feed(b"\n").unwrap_err();
    assert!(error.kind() == ReadErrorKind::Limit && error.to_string().contains("`response_bytes`"));
    assert_eq!(reader.finish().unwrap_err(), error);
}

proptest! {
    #![proptest_config(toolwright_tests::seeded(1024))]

    #[test]
    fn damaged_streams_read_the_same_in_any_pieces(
        dialect in prop::sample::select(&MODEL_DIALECTS[..]),
        is_sse: bool,
        damage in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&b"{}[]\",:\n\r 0an\\\xc3\xff"[..])), 1..4),
        width in 1usize..40,
    ) {
        let mut stream = if is_sse { sse } else { lines }(&events(dialect)).into_bytes();
        for (place, byte) in damage {
            *place.get_mut(&mut stream) = byte;
        }
        prop_assert_eq!(read_in_pieces(dialect, stream.chunks(width)), try_read(dialect, &stream));
    }
}
