use serde_json::{Value, json};
use toolwright::{Dialect, Export, ExportOptions, Record, Runtime, Tool, ToolSet};

/// A tool with a hand-written schema that returns what it received.
pub fn echo_named(name: &str, schema: Value) -> Tool {
    Tool::builder(name.to_owned(), "Echo.", |args: Value, _| async { Ok(args) }).input_schema(schema).build()
}

pub fn echo(schema: Value) -> Tool {
    echo_named("echo", schema)
}

/// A closed object with one required field, `v`.
pub fn field(schema: Value) -> Value {
    json!({ "type": "object", "properties": { "v": schema }, "required": ["v"], "additionalProperties": false })
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    thread_local! {
        static TOKIO: tokio::runtime::Runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    }
    TOKIO.with(|tokio| tokio.block_on(future))
}

pub fn call_with(tool: &Tool, text: &str, repair: bool) -> Record {
    let runtime = Runtime::builder().tools([tool.clone()]).repair(repair).build().unwrap();
    block_on(runtime.call(tool.name(), text))
}

pub fn call(tool: &Tool, text: &str) -> Record {
    call_with(tool, text, true)
}

/// What an echoing tool received.
#[track_caller]
pub fn received(tool: &Tool, text: &str) -> Value {
    let record = call(tool, text);
    record.output().unwrap_or_else(|| panic!("{text} was refused: {:?}", record.error()))
}

/// The problems of a call that must be invalid, as they are displayed.
#[track_caller]
pub fn problems(tool: &Tool, text: &str) -> Vec<String> {
    let record = call(tool, text);
    assert_eq!(record.status(), toolwright::Status::Invalid, "{text}");
    record.problems().iter().map(ToString::to_string).collect()
}

pub fn export(tools: impl IntoIterator<Item = Tool>, dialect: Dialect, strict: bool) -> Export {
    Export::new(&tools.into_iter().collect::<ToolSet>(), ExportOptions::new(dialect).strict(strict)).unwrap()
}

/// One exported tool, out of its dialect's envelope.
pub struct Shown {
    pub name: String,
    pub schema: Value,
    pub strict: bool,
}

pub fn shown(export: &Export) -> Vec<Shown> {
    let list = export.tools();
    let entries = list[0].get("functionDeclarations").unwrap_or(&list).as_array().unwrap();
    let read = |entry: &Value| {
        let entry = entry.get("function").or(entry.get("toolSpec")).unwrap_or(entry);
        let places = ["/parameters", "/input_schema", "/parametersJsonSchema", "/inputSchema/json", "/inputSchema"];
        Shown {
            name: entry["name"].as_str().unwrap().into(),
            schema: places.iter().find_map(|place| entry.pointer(place)).unwrap().clone(),
            strict: entry["strict"] == true,
        }
    };
    entries.iter().map(read).collect()
}

/// The schema that a dialect shows for one tool.
pub fn view(tool: &Tool, dialect: Dialect, strict: bool) -> Value {
    shown(&export([tool.clone()], dialect, strict)).remove(0).schema
}

pub fn warnings(export: &Export) -> Vec<String> {
    export.warnings().iter().map(ToString::to_string).collect()
}

/// Each dialect, not strict and strict.
pub fn every_way() -> impl Iterator<Item = (Dialect, bool)> {
    Dialect::ALL.iter().flat_map(|dialect| [(*dialect, false), (*dialect, true)])
}

/// What `build()` says of a tool that it refuses.
#[track_caller]
pub fn refusal(tool: Tool) -> String {
    Runtime::builder().tools([tool]).build().unwrap_err().to_string()
}
