//! Words of the protocol that both directions use.

use rmcp::ErrorData;
use rmcp::model::ProtocolVersion;
use serde::Serialize;
use serde_json::Value;

/// The `result` or the `error` of a response.
pub(super) type Reply = Result<Value, ErrorData>;

/// Keys of `_meta` that describe one connection, and are therefore not passed on to another.
pub(super) const OF_THE_CONNECTION: [&str; 6] = [
    "progressToken",
    "io.modelcontextprotocol/protocolVersion",
    "io.modelcontextprotocol/clientInfo",
    "io.modelcontextprotocol/clientCapabilities",
    "io.modelcontextprotocol/serverInfo",
    "io.modelcontextprotocol/subscriptionId",
];
pub(super) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

/// In a progress notification's `_meta`: the message is a piece of what the tool wrote.
pub(super) const OUTPUT: &str = "toolwright/output";
/// Beside it: the message only marks a gap of this many bytes.
pub(super) const MISSED_BYTES: &str = "toolwright/missedBytes";

/// Whether the revision is one without a handshake, in which a server sends no requests.
pub(super) fn is_stateless(revision: &ProtocolVersion) -> bool {
    *revision >= ProtocolVersion::V_2026_07_28
}

/// By way of text, since `to_value` would widen an `f32` such as a priority of 0.7 to 0.699999988.
pub(crate) fn to_json(message: &impl Serialize) -> Value {
    serde_json::to_string(message).and_then(|text| serde_json::from_str(&text)).unwrap_or_default()
}

/// Removes a key and keeps the order of the others.
pub(super) fn take(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}

/// Removes what a message's `_meta` says of the connection that it came by.
pub(super) fn leave_connection(params: &mut Value) {
    let Some(Value::Object(meta)) = params.get_mut("_meta") else { return };
    let before = meta.len();
    meta.retain(|key, _| !OF_THE_CONNECTION.contains(&key.as_str()));
    if meta.is_empty() && before > 0 {
        take(params, "_meta");
    }
}
