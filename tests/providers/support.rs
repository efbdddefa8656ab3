use serde_json::{Value, json};
use toolwright::wire::{ReadError, StreamReader, Turn};
use toolwright::{Call, Dialect, Dispatched, Limits, Output, Record, Runtime, ToolError, tool};

pub const MODEL_DIALECTS: [Dialect; 6] = [
    Dialect::OpenAiChat,
    Dialect::OpenAiResponses,
    Dialect::Anthropic,
    Dialect::Gemini,
    Dialect::Bedrock,
    Dialect::Ollama,
];

/// Hands back a value.
#[tool(effects(read))]
async fn give(value: Value) -> Value {
    value
}

/// Takes a picture.
#[tool(effects(read))]
async fn photograph(media_type: String) -> Output {
    Output::new().text("a picture").image(media_type, [1, 2, 3])
}

/// Always fails.
#[tool]
async fn fail() -> Result<(), ToolError> {
    Err(ToolError::permanent("out of stock"))
}

pub fn runtime() -> Runtime {
    Runtime::builder().tools([give_tool(), photograph_tool(), fail_tool()]).build().unwrap()
}

pub async fn dispatch(runtime: &Runtime, calls: Vec<Call>) -> Vec<Record> {
    match runtime.run("turn").open().await.unwrap().dispatch(calls).await.unwrap() {
        Dispatched::Done(records) => records,
        other => panic!("the turn did not finish: {other:?}"),
    }
}

pub async fn reply_to(turn: &Turn) -> Vec<Value> {
    turn.reply(&dispatch(&runtime(), turn.calls()).await)
}

pub fn try_read(dialect: Dialect, body: impl AsRef<[u8]>) -> Result<Turn, ReadError> {
    Turn::read(dialect, body.as_ref(), &Limits::default())
}

/// Reads a body at once and byte by byte, which must come to the same.
pub fn read(dialect: Dialect, body: impl ToString) -> Turn {
    let body = body.to_string();
    let turn = try_read(dialect, &body).unwrap();
    assert_eq!(read_in_pieces(dialect, body.as_bytes().chunks(1)).unwrap(), turn);
    turn
}

pub fn read_in_pieces<'a>(dialect: Dialect, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Turn, ReadError> {
    let mut reader = StreamReader::new(dialect, &Limits::default());
    pieces.into_iter().try_for_each(|piece| reader.feed(piece))?;
    reader.finish()
}

pub fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

pub fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

/// Each call as `id name arguments`, with `-` for no id.
pub fn summary(turn: &Turn) -> Vec<String> {
    let line = |call: &Call| format!("{} {} {}", call.id().unwrap_or("-"), call.name(), call.arguments());
    turn.calls().iter().map(line).collect()
}

/// A whole body. The arguments go in as they are, so that they can be what no `Value` could hold.
pub fn body(dialect: Dialect, id: Option<&str>, calls: &[(&str, &str)], finish: Option<&str>) -> String {
    let blocks = calls.iter().enumerate().map(|(position, (name, arguments))| {
        let raw = format!("ARGUMENTS_{position}");
        match dialect {
            Dialect::OpenAiChat => {
                json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
            }
            Dialect::OpenAiResponses => {
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
            }
            Dialect::Anthropic => json!({"type": "tool_use", "id": id, "name": name, "input": raw}),
            Dialect::Gemini => json!({"functionCall": {"id": id, "name": name, "args": raw}}),
            Dialect::Bedrock => json!({"toolUse": {"toolUseId": id, "name": name, "input": raw}}),
            _ => json!({"id": id, "function": {"name": name, "arguments": raw}}),
        }
    });
    let blocks: Vec<_> = blocks.collect();
    let body = match dialect {
        Dialect::OpenAiChat => json!({"choices": [{"message": {"tool_calls": blocks}, "finish_reason": finish}]}),
        Dialect::OpenAiResponses => json!({"output": blocks, "status": finish}),
        Dialect::Anthropic => json!({"type": "message", "content": blocks, "stop_reason": finish}),
        Dialect::Gemini => json!({"candidates": [{"content": {"parts": blocks}, "finishReason": finish}]}),
        Dialect::Bedrock => json!({"output": {"message": {"content": blocks}}, "stopReason": finish}),
        _ => json!({"message": {"content": "", "tool_calls": blocks}, "done_reason": finish}),
    };
    calls.iter().enumerate().fold(body.to_string(), |body, (position, (_, arguments))| {
        body.replace(&format!("\"ARGUMENTS_{position}\""), arguments)
    })
}

/// Every value under one of `keys`, at any depth.
pub fn find_all<'v>(value: &'v Value, keys: &[&str]) -> Vec<&'v Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| find_all(item, keys)).collect(),
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, member)| if keys.contains(&key.as_str()) { vec![member] } else { find_all(member, keys) })
            .collect(),
        _ => Vec::new(),
    }
}

pub trait Echo {
    /// The assistant's part of the reply.
    fn echo(&self) -> Vec<Value>;
}

impl Echo for Turn {
    fn echo(&self) -> Vec<Value> {
        let mut reply = self.reply(&[]);
        reply.truncate(reply.len() - self.results(&[]).len());
        reply
    }
}
