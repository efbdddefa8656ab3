//! Tells a provider's error from a turn, and one dialect's documents from another's.

use serde_json::Value;

use super::error::ReadError;
use super::object::Object;
use crate::Dialect;

const BEDROCK_KEYS: [&str; 6] =
    ["stopReason", "messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"];

/// The dialect of a body or event. Keep-alives and events added after this was written have none.
pub(super) fn dialect_of(object: &Object<'_>) -> Option<Dialect> {
    let kind = object.label("type").unwrap_or_default();
    let opens = |key, bracket| object.raw(key).is_some_and(|text| text.starts_with(bracket));
    if object.has("choices") {
        Some(Dialect::OpenAiChat)
    } else if kind.starts_with("response.") || opens("output", '[') {
        Some(Dialect::OpenAiResponses)
    } else if kind.starts_with("message")
        || kind.starts_with("content_block_")
        || (opens("content", '[') && object.keys().any(|key| key == "stop_reason"))
    {
        Some(Dialect::Anthropic)
    } else if object.has("candidates") || object.has("promptFeedback") || object.has("prompt_feedback") {
        Some(Dialect::Gemini)
    } else if opens("output", '{') || BEDROCK_KEYS.iter().any(|key| object.has(key)) {
        Some(Dialect::Bedrock)
    } else if opens("message", '{') {
        Some(Dialect::Ollama)
    } else if object.label("method").as_deref() == Some("tools/call") {
        Some(Dialect::Mcp)
    } else {
        None
    }
}

/// Fails if the object is, or carries, an error in any provider's shape.
pub(super) fn refuse_error(object: &Object<'_>) -> Result<(), ReadError> {
    let names_error = |key: &&str| matches!(*key, "error" | "Error") || key.ends_with("Exception");
    for key in object.keys().filter(names_error) {
        let error = object.get::<Value>(key)?.unwrap_or_default();
        if !is_blank(&error) {
            return Err(described(&error, key.ends_with("Exception").then_some(key)));
        }
    }
    let is_labelled = |key| object.label(key).as_deref() == Some("error");
    if is_labelled("type") || is_labelled("object") {
        return Err(as_error(object));
    }
    Ok(())
}

/// Whether an object in no dialect is the bare message that Bedrock and many gateways fail with.
pub(super) fn is_bare_error(object: &Object<'_>) -> bool {
    object.has("detail") || object.label("message").or(object.label("Message")).is_some()
}

pub(super) fn as_error(object: &Object<'_>) -> ReadError {
    match object.without(&[]) {
        Ok(members) => described(&Value::Object(members), None),
        Err(_) => ReadError::provider(&object.to_string()),
    }
}

fn is_blank(error: &Value) -> bool {
    let is_empty = |value: &Value| value.is_null() || value == "" || value == false;
    let members = error.as_object();
    members.map_or(is_empty(error), |members| members.values().all(is_empty))
}

fn described(error: &Value, name: Option<&str>) -> ReadError {
    let first = |keys: &[&str]| keys.iter().find_map(|key| error.get(key)?.as_str());
    let Some(message) = error.as_str().or(first(&["message", "Message", "detail"])) else {
        return ReadError::provider(&error.to_string());
    };
    match name.or(first(&["code", "Code", "status", "type", "__type"])) {
        Some(code) if code != "error" => ReadError::provider(&format!("{code}: {message}")),
        _ => ReadError::provider(message),
    }
}
