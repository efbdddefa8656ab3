//! Results that pass through `rmcp` unchanged.
//!
//! Its types drop the keys that they do not know, and refuse a whole result over one odd block.
//! Where a result has to be of such a type, it travels in the `_meta` of an empty one.

use rmcp::ErrorData;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::protocol::take;

pub(super) const KEY: &str = "toolwright/verbatim";

/// Puts `result` inside `shell`, which is an object.
pub(super) fn wrap_in(mut shell: Value, result: Value) -> Value {
    shell["_meta"] = Value::from_iter([(KEY, result)]);
    shell
}

/// An empty result of any of the protocol's types, with `result` inside.
pub(super) fn wrap<T: DeserializeOwned>(result: Value) -> Result<T, ErrorData> {
    let shell = json!({
        "content": [], "contents": [], "messages": [], "completion": { "values": [] },
        "tools": [], "prompts": [], "resources": [], "resourceTemplates": [],
    });
    serde_json::from_value(wrap_in(shell, result)).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

/// Replaces a shell by what it holds, with the keys that the client's revision requires of a result.
pub(super) fn unwrap(shell: &mut Value) {
    let Some(mut result) = shell.get_mut("_meta").and_then(|meta| take(meta, KEY)) else { return };
    if let Some(members) = result.as_object_mut() {
        for key in ["resultType", "ttlMs", "cacheScope"] {
            let is_final = members.get("resultType").is_none_or(|kind| kind == "complete");
            if let Some(required) = take(shell, key).filter(|_| is_final) {
                members.entry(key).or_insert(required);
            }
        }
    }
    *shell = result;
}

/// The text of a message, with any result in it unwrapped.
pub(super) fn unwrap_message(text: &str) -> Option<String> {
    let mut message: Value = serde_json::from_str(Some(text).filter(|text| text.contains(KEY))?).ok()?;
    unwrap(message.get_mut("result")?);
    Some(message.to_string())
}
