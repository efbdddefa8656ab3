//! What a response may cost to read, counted in bytes allocated.

use toolwright::wire::{ReadErrorKind, Turn};
use toolwright::{Dialect, Limits};

use crate::support::{MODEL_DIALECTS, body, dispatch, runtime};

/// For each dialect, a body with a place for a list in what is kept, and one whose own list has that place.
const PLACES: [[&str; 2]; 6] = [
    [r#"{"choices":[{"message":{"x":[@]}}]}"#, r#"{"choices":[@]}"#],
    [r#"{"output":[{"type":"x","x":[@]}]}"#, r#"{"output":[@]}"#],
    [r#"{"type":"message","content":[{"type":"x","x":[@]}]}"#, r#"{"type":"message","content":[@]}"#],
    [r#"{"candidates":[{"content":{"parts":[{"x":[@]}]}}]}"#, r#"{"candidates":[{"content":{"parts":[@]}}]}"#],
    [r#"{"output":{"message":{"content":[{"x":[@]}]}}}"#, r#"{"output":{"message":{"content":[@]}}}"#],
    [r#"{"message":{"x":[@]}}"#, r#"{"message":{"content":[@]}}"#],
];

fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.response_values = 1000;
    limits
}

#[test]
fn tiny_objects_cost_a_small_multiple_of_their_size_wherever_they_stand() {
    let tiny = vec![r#"{"a":1}"#; 40_000].join(",");
    let keys = (0..40_000).map(|key| format!(r#""{key}":1"#)).collect::<Vec<_>>().join(",");
    for (dialect, places) in MODEL_DIALECTS.into_iter().zip(PLACES) {
        let arguments = body(dialect, Some("a"), &[("give", &format!(r#"{{"value":[{tiny}]}}"#))], None);
        let anywhere = ["[@]", r#"{"error":{"x":[@]}}"#];
        let bodies = places.into_iter().chain(anywhere).map(|place| place.replace('@', &tiny));
        for sent in bodies.chain([arguments, format!("{{{keys}}}")]) {
            let peak = allocation_counter::measure(|| drop(Turn::read(dialect, sent.as_bytes(), &limits()))).bytes_max;
            assert!(peak < 6 * sent.len() as u64, "{peak} bytes for {sent:.60}");
        }
        let error = Turn::read(dialect, places[0].replace('@', &tiny).as_bytes(), &limits()).unwrap_err();
        assert!(error.kind() == ReadErrorKind::Limit && error.to_string().contains("`response_values`"), "{error}");
    }
}

#[tokio::test]
async fn a_call_with_too_many_objects_fails_alone_and_by_name() {
    let list = |item, count| format!(r#"{{"value":[{}]}}"#, vec![item; count].join(","));
    let calls = [list("{}", 499), list("{}", 498), list("1", 5000)];
    for dialect in MODEL_DIALECTS {
        for (position, arguments) in calls.iter().enumerate() {
            let turn =
                Turn::read(dialect, body(dialect, Some("a"), &[("give", arguments)], None).as_bytes(), &limits())
                    .unwrap();
            let record = dispatch(&runtime(), turn.calls()).await.remove(0);
            assert_eq!(
                record.error().map(|error| error.contains("`response_values`")),
                (position == 0).then_some(true)
            );
        }
    }
}

#[test]
fn pieces_that_are_joined_do_not_count_against_the_limit() {
    let reasoning = r#""reasoning_details":[{"type":"reasoning.text","index":0,"text":"a"}]"#;
    let streams = [
        (
            Dialect::OpenAiChat,
            "",
            format!(r#"{{"choices":[{{"delta":{{"role":"assistant","content":"a","refusal":null,{reasoning}}}}}]}}"#),
        ),
        (
            Dialect::OpenAiChat,
            "",
            r#"{"choices":[{"delta":{"tool_calls":[{"index":0,"type":"function","function":{"arguments":"a"}}]}}]}"#
                .into(),
        ),
        (Dialect::OpenAiResponses, "", r#"{"type":"response.output_text.delta","delta":"a"}"#.into()),
        (
            Dialect::Anthropic,
            r#"{"type":"content_block_start","content_block":{"type":"text","text":""}}"#,
            r#"{"type":"content_block_delta","delta":{"type":"text_delta","text":"a"}}"#.into(),
        ),
        (Dialect::Gemini, "", r#"{"candidates":[{"content":{"parts":[{"text":"a","thought":true}]}}]}"#.into()),
        (Dialect::Bedrock, "", r#"{"contentBlockDelta":{"delta":{"text":"a"}}}"#.into()),
        (Dialect::Ollama, "", r#"{"message":{"role":"assistant","content":"a"},"done":false}"#.into()),
    ];
    for (dialect, start, piece) in streams {
        let stream = format!("{start}\n{}", format!("{piece}\n").repeat(2000));
        Turn::read(dialect, stream.as_bytes(), &limits()).unwrap_or_else(|error| panic!("{piece}: {error}"));
    }
}
