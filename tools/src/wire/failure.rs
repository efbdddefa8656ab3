//! Tells a provider's error from a turn.

use serde_json::Value;

use super::error::ReadError;
use super::object::Object;

/// Fails if the object is, or carries, an error in any provider's shape.
pub(crate) fn refuse_error(object: &Object<'_>) -> Result<(), ReadError> {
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
pub(crate) fn is_bare_error(object: &Object<'_>) -> bool {
    object.has("detail") || object.label("message").or(object.label("Message")).is_some()
}

pub(crate) fn as_error(object: &Object<'_>) -> ReadError {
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
