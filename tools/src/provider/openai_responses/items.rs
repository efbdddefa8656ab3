//! The kinds of item that ask the host for something, with their echoes and their results.

use serde_json::{Map, Value, json};

use crate::Status;
use crate::provider::contract::Members;
use crate::wire::answer::Answer;
use crate::wire::attachments::Attachment;
use crate::wire::error::ReadError;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::{Form, SentCall};

/// A kind of call.
pub(super) struct Kind {
    item: &'static str,
    /// The member that holds the arguments.
    pub member: &'static str,
    /// The name that its calls are read under, if they have none of their own.
    pub name: &'static str,
    /// Stands in the echo for arguments that cannot be kept.
    blank: &'static str,
}

const FUNCTION: Kind = Kind { item: "function_call", member: "arguments", name: "", blank: "{}" };
const CUSTOM: Kind = Kind { item: "custom_tool_call", member: "input", name: "", blank: "" };
pub(super) const SHELL: Kind =
    Kind { item: "shell_call", member: "action", name: "shell", blank: r#"{"commands":[]}"# };
pub(super) const PATCH: Kind = Kind {
    item: "apply_patch_call",
    member: "operation",
    name: "apply_patch",
    blank: r#"{"type":"update_file","path":"","diff":""}"#,
};

pub(super) fn kind_of(call: &SentCall) -> &'static Kind {
    match &call.form {
        Form::Function => &FUNCTION,
        Form::Freeform => &CUSTOM,
        Form::Item(item) if item == SHELL.item => &SHELL,
        Form::Item(_) => &PATCH,
    }
}

/// The item as a call, if it is one that the host runs.
pub(super) fn read_call(item: &Object<'_>, meter: &mut Meter) -> Result<Option<SentCall>, ReadError> {
    let is_local =
        || item.aside("environment").and_then(|place| place.label("type")).is_none_or(|kind| kind == "local");
    let form = match item.label("type").unwrap_or_default() {
        kind if kind == FUNCTION.item => Form::Function,
        kind if kind == CUSTOM.item => Form::Freeform,
        kind if kind == PATCH.item || (kind == SHELL.item && is_local()) => Form::Item(kind),
        _ => return Ok(None),
    };
    let mut call = SentCall { form, ..SentCall::new(item.id("call_id")?, item.string("name")?, String::new()) };
    let kind = kind_of(&call);
    call.arguments = item.arguments(kind.member)?;
    if !kind.name.is_empty() {
        call.name = kind.name.to_owned();
    }
    let longest = item.aside(SHELL.member).and_then(|action| action.count(&["max_output_length"]));
    call.carried.extend(longest.map(|longest| ("max_output_length".to_owned(), longest.into())));
    call.carried.extend(item.value("caller", meter)?.map(|caller| ("caller".to_owned(), caller)));
    Ok(Some(call))
}

/// Whether the provider waits for an answer to this item, which no tool of ours can give.
pub(super) fn awaits_host(item: &Map<String, Value>) -> bool {
    match item.get("type").and_then(Value::as_str) {
        Some("mcp_approval_request" | "computer_call" | "local_shell_call") => true,
        Some("tool_search_call") => item.get("execution").is_some_and(|side| side == "client"),
        _ => false,
    }
}

pub(super) fn echoed_call(mut item: Map<String, Value>, call: &SentCall, meter: &mut Meter) -> Value {
    let kind = kind_of(call);
    item.insert("type".to_owned(), kind.item.into());
    item.insert("call_id".to_owned(), call.reply_id().into());
    if kind.name.is_empty() {
        item.insert("name".to_owned(), call.name.as_str().into());
    }
    let arguments = match call.form {
        Form::Function => call.echoed_text().into(),
        Form::Freeform => call.arguments.as_str().into(),
        Form::Item(_) => match call.echoed_object(meter) {
            empty if empty == json!({}) => kind.blank.parse().unwrap_or(empty),
            object => object,
        },
    };
    item.insert(kind.member.to_owned(), arguments);
    item.into()
}

pub(super) fn image(image: &Attachment) -> Value {
    json!({"type": "input_image", "image_url": image.data_url(), "detail": "auto"})
}

pub(super) fn file(file: &Attachment) -> Value {
    json!({"type": "input_file", "filename": file.name, "file_data": file.data_url()})
}

pub(super) fn result(answer: &Answer<'_>) -> Value {
    let (call, kind) = (answer.call, kind_of(answer.call));
    let head = Members::default().and("type", format!("{}_output", kind.item)).and("call_id", call.reply_id());
    let attachments = answer.attachments(image, file);
    let result = match call.form {
        Form::Item(_) if kind.item == SHELL.item => head.and("output", shell_output(answer)),
        Form::Item(_) => {
            head.and("status", if answer.is_error { "failed" } else { "completed" }).and("output", answer.text.as_str())
        }
        _ if call.wants_json && attachments.is_empty() => head.and("output", answer.json_text()),
        _ => head.and("output", answer.content(|text| json!({"type": "input_text", "text": text}), attachments)),
    };
    call.carried.iter().fold(result, |result, (key, member)| result.and(key, member.clone())).into()
}

/// A result of `stdout`, `stderr` and `exit_code`, or a list with one for each command, keeps its parts.
fn shell_output(answer: &Answer<'_>) -> Value {
    let outcome =
        |code: Option<i64>| code.map_or(json!({"type": "timeout"}), |code| json!({"type": "exit", "exit_code": code}));
    let entry =
        |stdout: &str, stderr: &str, code| json!({"stdout": stdout, "stderr": stderr, "outcome": outcome(code)});
    let given = |output: &Value| {
        let code = output.get("exit_code").filter(|code| code.is_i64() || code.is_null())?;
        Some(entry(output["stdout"].as_str()?, output["stderr"].as_str()?, code.as_i64()))
    };
    let entries = match &answer.json {
        Some(Value::Array(outputs)) if !outputs.is_empty() => outputs.iter().map(given).collect(),
        output => output.as_ref().and_then(given).map(|entry| json!([entry])),
    };
    entries.unwrap_or_else(|| match answer.record.map(|record| record.status()) {
        Some(Status::Success) => json!([entry(&answer.text, "", Some(0))]),
        Some(Status::Timeout) => json!([entry("", &answer.text, None)]),
        _ => json!([entry("", &answer.text, Some(1))]),
    })
}
