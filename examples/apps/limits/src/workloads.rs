//! The inputs. Making one is not timed; the work that it returns is.

use serde_json::{Value, json};
use toolwright::wire::{StreamReader, Turn};
use toolwright::{Dialect, Export, Limits, Runtime, Tool, ToolSet};

/// Gives the library's message if the input is refused.
pub type Work = Box<dyn FnMut() -> Result<(), String>>;

/// A name, some words that the refusal must have, and the input.
type Refused = (&'static str, &'static str, fn() -> Work);
/// A name, the smaller size, and the input of a given size.
type Growing = (&'static str, usize, fn(usize) -> Work);

const MIB: usize = 1 << 20;

pub const REFUSED: &[Refused] = &[
    ("arguments of 64 MiB", "argument_bytes", || call(numbers("1", 32 * MIB))),
    ("arguments nested 4 million deep", "nesting", || call(format!(r#"{{"v":{}}}"#, nested(4_000_000)))),
    ("nesting that starts after 7 MiB", "nesting", || {
        call(format!(r#"{{"v":[{}{}]}}"#, "1,".repeat(7 * MIB / 2), nested(200)))
    }),
    ("nesting hidden in a string", "expected an array", || call(format!(r#"{{"v":"{}"}}"#, nested(4_000_000)))),
    ("a turn of 950,000 calls, just under 64 MiB", "calls_per_turn", || read(turn(950_000))),
    ("a response of 100 MiB", "response_bytes", || read(" ".repeat(100 * MIB))),
    ("a stream that never ends", "response_bytes", || stream(usize::MAX)),
    ("references that double 60 times", "would expand", || export(linked(60, &["a", "b"]))),
    ("references chained 10,000 times", "nest more than", || export(linked(10_000, &["a"]))),
];

pub const GROWING: &[Growing] = &[
    ("valid numbers, n = 100,000", 100_000, |n| call(numbers("1", n))),
    ("numbers sent as strings, n = 100,000", 100_000, |n| call(numbers("\"1\"", n))),
    ("wrong items, n = 100,000", 100_000, |n| invalid(call(numbers("true", n)))),
    ("keys of a map, n = 50,000", 50_000, |n| call(keys(n, ""))),
    ("keys and a trailing comma, n = 50,000", 50_000, |n| call(keys(n, ","))),
    ("items of a tagged union, n = 20,000", 20_000, |n| {
        call(format!(r#"{{"steps":[{}]}}"#, vec![r#"{"kind":"b","to":1}"#; n].join(",")))
    }),
    ("calls in a turn, n = 100", 100, |n| read(turn(n))),
    ("events of a stream, n = 500", 500, stream),
    ("properties built and exported, n = 1,000", 1000, |n| {
        export(
            json!({ "properties": (0..n).map(|n| (format!("p{n}"), json!({ "type": "string" }))).collect::<Value>() }),
        )
    }),
];

/// Where a response can hold a great many tiny objects.
pub const PLACES: [&str; 3] = ["arguments", "a member", "a list"];

/// For each dialect, a response with each of those places.
pub const RESPONSES: [(Dialect, [&str; 3]); 7] = [
    (
        Dialect::OpenAiChat,
        [
            r#"{"choices":[{"message":{"tool_calls":[{"function":{"name":"t","arguments":{"v":[@]}}}]}}]}"#,
            r#"{"choices":[{"message":{"x":[@]}}]}"#,
            r#"{"choices":[@]}"#,
        ],
    ),
    (
        Dialect::OpenAiResponses,
        [
            r#"{"output":[{"type":"function_call","name":"t","arguments":{"v":[@]}}]}"#,
            r#"{"output":[{"x":[@]}]}"#,
            r#"{"output":[@]}"#,
        ],
    ),
    (
        Dialect::Anthropic,
        [
            r#"{"type":"message","content":[{"type":"tool_use","name":"t","input":{"v":[@]}}]}"#,
            r#"{"type":"message","content":[{"x":[@]}]}"#,
            r#"{"type":"message","content":[@]}"#,
        ],
    ),
    (
        Dialect::Gemini,
        [
            r#"{"candidates":[{"content":{"parts":[{"functionCall":{"name":"t","args":{"v":[@]}}}]}}]}"#,
            r#"{"candidates":[{"content":{"parts":[{"x":[@]}]}}]}"#,
            r#"{"candidates":[{"content":{"parts":[@]}}]}"#,
        ],
    ),
    (
        Dialect::Bedrock,
        [
            r#"{"output":{"message":{"content":[{"toolUse":{"name":"t","input":{"v":[@]}}}]}}}"#,
            r#"{"output":{"message":{"content":[{"x":[@]}]}}}"#,
            r#"{"output":{"message":{"content":[@]}}}"#,
        ],
    ),
    (
        Dialect::Ollama,
        [
            r#"{"message":{"tool_calls":[{"function":{"name":"t","arguments":{"v":[@]}}}]}}"#,
            r#"{"message":{"x":[@]}}"#,
            r#"[{"message":{}},@]"#,
        ],
    ),
    (
        Dialect::Mcp,
        [
            r#"{"method":"tools/call","params":{"name":"t","arguments":{"v":[@]}}}"#,
            r#"{"method":"tools/call","params":{"name":"t","x":[@]}}"#,
            r#"[{"method":"tools/call","params":{"name":"t"}},@]"#,
        ],
    ),
];

pub fn tiny_objects(response: &str, bytes: usize) -> String {
    response.replace('@', &(r#"{"a":1},"#.repeat(bytes / 8) + "{}"))
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

fn numbers(item: &str, count: usize) -> String {
    format!(r#"{{"v":[{}{item}]}}"#, format!("{item},").repeat(count))
}

fn keys(count: usize, ending: &str) -> String {
    format!("{{{}{ending}}}", (0..count).map(|n| format!(r#""k{n}":1"#)).collect::<Vec<_>>().join(","))
}

fn turn(calls: usize) -> String {
    let call = r#"{"id":"c","type":"function","function":{"name":"t","arguments":"{}"}}"#;
    format!(
        r#"{{"choices":[{{"finish_reason":"tool_calls","message":{{"tool_calls":[{}]}}}}]}}"#,
        vec![call; calls].join(",")
    )
}

fn linked(levels: usize, names: &[&str]) -> Value {
    let link = |n: usize| json!({ "$ref": format!("#/$defs/{n}") });
    let level = |n| json!({ "properties": names.iter().map(|name| (*name, link(n + 1))).collect::<Value>() });
    let definitions: Value =
        (0..=levels).map(|n| (n.to_string(), if n < levels { level(n) } else { json!({}) })).collect();
    json!({ "$ref": "#/$defs/0", "$defs": definitions })
}

fn tool(schema: Value) -> Tool {
    Tool::builder("t", "Take anything.", |_: Value, _| async { Ok(()) }).input_schema(schema).build()
}

fn call(arguments: String) -> Work {
    let step =
        |kind| json!({ "type": "object", "properties": { "kind": { "const": kind }, "to": { "type": "integer" } } });
    let schema = json!({
        "properties": {
            "v": { "type": "array", "items": { "type": "integer" } },
            "steps": { "items": { "oneOf": [step("a"), step("b")] } },
        },
        "additionalProperties": { "type": "integer" },
    });
    let runtime = Runtime::builder().tools([tool(schema)]).build().expect("the schema is sound");
    let tokio = tokio::runtime::Builder::new_current_thread().enable_time().build().expect("tokio starts");
    Box::new(move || tokio.block_on(runtime.call("t", &arguments)).error().map_or(Ok(()), |error| Err(error.into())))
}

/// Work whose right answer is a refusal.
fn invalid(mut work: Work) -> Work {
    Box::new(move || work().map_or(Ok(()), |()| Err("it was accepted".into())))
}

fn read(body: String) -> Work {
    Box::new(move || {
        Turn::read(Dialect::OpenAiChat, body.as_bytes(), &Limits::default())
            .map(drop)
            .map_err(|error| error.to_string())
    })
}

fn stream(events: usize) -> Work {
    let event = |delta: Value, finish: Value| {
        format!("data: {}\n\n", json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] }))
    };
    let piece = json!({ "tool_calls": [{ "index": 0, "id": "c", "function": { "name": "t", "arguments": " ".repeat(1000) } }] });
    let (piece, last) = (event(piece, Value::Null), event(json!({}), json!("tool_calls")));
    Box::new(move || {
        let mut reader = StreamReader::new(Dialect::OpenAiChat, &Limits::default());
        let fed =
            std::iter::repeat_n(&piece, events).chain([&last]).try_for_each(|event| reader.feed(event.as_bytes()));
        fed.and_then(|()| reader.finish()).map(drop).map_err(|error| error.to_string())
    })
}

fn export(schema: Value) -> Work {
    Box::new(move || {
        Export::new(&ToolSet::from([tool(schema.clone())]), Dialect::Gemini)
            .map(drop)
            .map_err(|error| error.to_string())
    })
}
