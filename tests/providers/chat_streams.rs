//! The many ways in which Chat Completions servers cut a call into deltas.

use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright::wire::Turn;
use toolwright::{Dialect, Status};

use crate::support::{Echo, dispatch, read, runtime, sse, summary};

fn turn_of(deltas: impl IntoIterator<Item = Value>) -> Turn {
    let mut events: Vec<_> = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    events.push(json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}));
    read(Dialect::OpenAiChat, sse(&events) + "data: [DONE]\n\n")
}

/// Each fragment is an index, an id, a name and a piece of the arguments.
fn calls_of(fragments: &[(Option<u32>, &str, &str, &str)]) -> Turn {
    turn_of(fragments.iter().map(|(index, id, name, arguments)| {
        json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]})
    }))
}

#[test]
fn interleaved_calls_are_kept_apart_by_index() {
    let turn = calls_of(&[
        (Some(0), "a", "f", "{\"x\""),
        (Some(1), "b", "g", "{"),
        (Some(0), "", "", ":1}"),
        (Some(1), "", "", "}"),
    ]);
    assert_eq!(summary(&turn), ["a f {\"x\":1}", "b g {}"]);
}

#[test]
fn a_name_may_come_late_and_without_an_index() {
    let turn = calls_of(&[(None, "a", "", ""), (None, "", "f", "{"), (None, "", "", "}")]);
    assert_eq!(summary(&turn), ["a f {}"]);
}

#[test]
fn a_name_may_come_in_pieces_or_with_every_piece() {
    assert_eq!(summary(&calls_of(&[(Some(0), "a", "get_", ""), (Some(0), "", "time", "{}")])), ["a get_time {}"]);
    let repeated = calls_of(&[
        (Some(0), "", "f", ""),
        (Some(0), "", "f", "{\"x\":"),
        (Some(0), "", "f", "{}}"),
        (Some(0), "", "f", ""),
    ]);
    assert_eq!(summary(&repeated), ["- f {\"x\":{}}"]);
}

#[test]
fn an_absent_index_is_not_zero() {
    let turn = calls_of(&[(Some(0), "a", "f", "{}"), (Some(1), "b", "g", "{"), (None, "", "", "}")]);
    assert_eq!(summary(&turn), ["a f {}", "b g {}"]);
}

#[test]
fn a_new_id_opens_a_new_call_at_an_old_index() {
    let turn = calls_of(&[(Some(0), "a", "f", "{}"), (Some(0), "b", "f", "{"), (Some(0), "", "", "}")]);
    assert_eq!(summary(&turn), ["a f {}", "b f {}"]);
}

#[test]
fn one_call_survives_an_id_or_an_index_that_changes_with_each_piece() {
    assert_eq!(summary(&calls_of(&[(Some(0), "a", "f", "{"), (Some(0), "b", "", "}")])), ["a f {}"]);
    assert_eq!(summary(&calls_of(&[(Some(0), "a", "f", "{"), (Some(1), "a", "", "}")])), ["a f {}"]);
    for [second, third] in [["", ""], ["b", "c"]] {
        let first = [(Some(0), "a", "f", ""), (Some(1), second, "", "{\"x\":"), (Some(2), third, "", "1}")];
        let next = [(Some(3), "d", "g", ""), (Some(4), "", "", "{\"y\":2}")];
        assert_eq!(summary(&calls_of(&[&first[..], &next].concat())), ["a f {\"x\":1}", "d g {\"y\":2}"]);
    }
}

#[test]
fn calls_that_share_an_id_stay_two_calls() {
    for (first, second) in [(Some(0), Some(1)), (None, None)] {
        let turn = calls_of(&[(first, "c0", "f", "{\"x\":1}"), (second, "c0", "f", "{\"x\":2}")]);
        assert_eq!(summary(&turn), ["c0 f {\"x\":1}", "c0 f {\"x\":2}"]);
    }
}

#[test]
fn calls_with_no_id_and_the_same_index_are_not_glued() {
    let at = Some(0);
    let turn = calls_of(&[
        (at, "", "f", "{\"x\":\"}\"}"),
        (at, "", "f", "{\"x\":2}"),
        (at, "", "f", ""),
        (at, "", "", "{}"),
        (at, "", "g", "{}"),
    ]);
    assert_eq!(summary(&turn), ["- f {\"x\":\"}\"}", "- f {\"x\":2}", "- f {}", "- g {}"]);
}

#[tokio::test]
async fn two_different_objects_in_one_call_are_refused() {
    let turn = calls_of(&[(Some(0), "a", "give", "{\"value\":1}"), (Some(0), "a", "give", "{\"value\":2}")]);
    let records = dispatch(&runtime(), turn.calls()).await;
    assert_eq!(records.iter().map(|record| record.status()).collect::<Vec<_>>(), [Status::Invalid]);
}

#[test]
fn a_call_with_one_reading_is_read() {
    let (at, whole) = (Some(0), r#"{"x":{"y":1}}"#);
    let streams: [&[_]; 14] = [
        // A new id for each fragment.
        &[
            (at, "a", "get", ""),
            (at, "b", "", "{\"x\":"),
            (at, "c", "", ""),
            (at, "d", "", "{\"y\":1}}"),
            (at, "e", "", ""),
        ],
        &[(None, "a", "get", ""), (None, "b", "", "{\"x\":"), (None, "c", "", "{\"y\":1}}")],
        &[(at, "a", "get", ""), (at, "b", "get", "{\"x\":"), (at, "c", "get", "{\"y\":1}}")],
        &[(at, "a", "get", "{}"), (at, "b", "", whole)],
        // All so far with each fragment, or all again at the end.
        &[(at, "a", "get", "{"), (at, "", "", "{\"x"), (at, "", "", "{\"x\":{"), (at, "", "", whole)],
        &[(at, "a", "get", "{\"x"), (at, "b", "get", "{\"x\":{"), (at, "c", "get", whole)],
        &[(at, "a", "get", "{\"x\":"), (at, "", "", "{\"y\":1}}"), (at, "", "", whole)],
        &[(at, "a", "get", whole), (at, "a", "get", whole)],
        &[(at, "a", "get", whole), (at, "", "get", whole)],
        &[(at, "a", "get", "{ \"x\": {\"y\": 1} }"), (at, "", "", whole)],
        &[(at, "a", "get", "{}"), (at, "", "", whole)],
        // The name in pieces, all so far, or with a token of the template.
        &[(at, "a", "ge", ""), (at, "a", "t", whole)],
        &[(at, "a", "ge", ""), (at, "a", "get", whole)],
        &[(at, "a", "get<|channel|>commentary json", whole)],
    ];
    for fragments in streams {
        assert_eq!(summary(&calls_of(fragments)), [format!("a get {whole}")], "{fragments:?}");
    }
}

#[test]
fn one_call_never_gets_the_arguments_of_another() {
    let at = Some(0);
    assert_eq!(summary(&calls_of(&[(at, "a", "f", "{}"), (at, "a", "g", "{\"x\":1}")])), ["a f {}", "a g {\"x\":1}"]);
    let named_late = calls_of(&[(at, "a", "f", ""), (at, "b", "", "{\"x\":1}"), (at, "b", "g", "")]);
    assert_eq!(summary(&named_late), ["a f ", "b g {\"x\":1}"]);
    assert_eq!(summary(&calls_of(&[(at, "a", "f<|call|>g", "{}")])), ["a f<|call|>g {}"]);
}

#[test]
fn a_fragment_that_parses_is_not_taken_for_the_whole() {
    let turn = calls_of(&[(Some(0), "a", "f", "{\"code\":\"x = "), (Some(0), "", "", "{}"), (Some(0), "", "", ";\"}")]);
    assert_eq!(summary(&turn), ["a f {\"code\":\"x = {};\"}"]);
}

#[test]
fn reasoning_and_signatures_are_joined_for_the_echo() {
    let detail = |members: Value| json!({"role": "assistant", "channel": "analysis", "reasoning_details": [members]});
    let turn = turn_of([
        json!({"reasoning_content": "Let me "}),
        json!({"reasoning_content": "see.", "content": null}),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "One, "})),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "two."})),
        detail(json!({"type": "reasoning.text", "index": 0, "signature": "sig"})),
        detail(json!({"type": "reasoning.encrypted", "index": 0, "data": "AA"})),
        detail(json!({"type": "reasoning.encrypted", "index": 0, "data": "BB"})),
        json!({"tool_calls": [{"id": "a", "function": {"name": "f", "arguments": {"x": 1}}, "extra_content": {"google": 1}}]}),
    ]);
    let expected = json!({
        "role": "assistant",
        "reasoning_content": "Let me see.",
        "reasoning_details": [
            {"type": "reasoning.text", "index": 0, "text": "One, two.", "signature": "sig"},
            {"type": "reasoning.encrypted", "index": 0, "data": "AA"},
            {"type": "reasoning.encrypted", "index": 0, "data": "BB"},
        ],
        "tool_calls": [{
            "id": "a", "type": "function", "function": {"name": "f", "arguments": "{\"x\":1}"}, "extra_content": {"google": 1},
        }],
    });
    assert_eq!(turn.echo(), [expected]);
}

#[test]
fn content_may_change_between_text_and_parts() {
    let thought = |text| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let contents = [json!(""), json!([thought("Hm")]), json!([thought("m.")]), json!("Ye"), json!("s.")];
    let turn = turn_of(contents.map(|content| json!({"content": content})));
    assert_eq!(turn.text(), "Yes.");
    assert_eq!(turn.echo()[0]["content"], json!([thought("Hmm."), {"type": "text", "text": "Yes."}]));
}

proptest! {
    #![proptest_config(toolwright_tests::seeded(128))]

    #[test]
    fn calls_come_back_however_they_are_cut_and_labelled(
        texts in prop::collection::vec("[{}\\[\\]\"\\\\aé ]{0,12}", 1..4),
        width in 1usize..6,
        has_index: bool,
        has_id: bool,
        repeats_labels: bool,
    ) {
        let mut deltas = Vec::new();
        let mut expected = Vec::new();
        for (position, text) in texts.iter().enumerate() {
            let arguments: Vec<char> = json!({"text": text}).to_string().chars().collect();
            let id = has_id.then(|| format!("id{position}"));
            for (count, piece) in arguments.chunks(width).enumerate() {
                let is_labelled = count == 0 || repeats_labels;
                deltas.push(json!({"tool_calls": [{
                    "index": has_index.then_some(position),
                    "id": id.as_ref().filter(|_| is_labelled),
                    "function": {"name": is_labelled.then_some("f"), "arguments": String::from_iter(piece)},
                }]}));
            }
            expected.push(format!("{} f {}", id.as_deref().unwrap_or("-"), String::from_iter(arguments)));
        }
        prop_assert_eq!(summary(&turn_of(deltas)), expected);
    }

    #[test]
    fn calls_come_back_whatever_the_server_repeats(
        texts in prop::collection::vec("[{}\\[\\]\"\\\\aé ]{0,12}", 1..4),
        width in 1usize..9,
        is_cumulative: bool,
        ends_whole: bool,
        ids in prop::sample::select(&["first", "same", "new"][..]),
        repeats_name: bool,
    ) {
        let (mut deltas, mut expected) = (Vec::new(), Vec::new());
        for (index, text) in texts.iter().enumerate() {
            let whole = json!({"text": text}).to_string();
            let characters: Vec<char> = whole.chars().collect();
            let pieces = (0..characters.len()).step_by(width).map(|start| {
                String::from_iter(&characters[if is_cumulative { 0 } else { start }..characters.len().min(start + width)])
            });
            for (count, piece) in [String::new()].into_iter().chain(pieces).chain(ends_whole.then(|| whole.clone())).enumerate() {
                let id = (count == 0 || ids != "first").then(|| format!("{index}-{}", if ids == "new" { count } else { 0 }));
                let name = (count == 0 || repeats_name).then_some("f");
                deltas.push(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": piece}}]}));
            }
            expected.push(format!("{index}-0 f {whole}"));
        }
        prop_assert_eq!(summary(&turn_of(deltas)), expected);
    }
}
