//! Stored exchanges as AG-UI's messages.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::agent::Input;
use crate::{Media, Part};

pub(super) fn user(id: &str, input: &Input) -> Value {
    let source = |media: &Media| json!({"type": "data", "value": media.base64(), "mimeType": media.media_type()});
    let part = |part: &Part| match part {
        Part::Image(image) => json!({"type": "image", "source": source(image)}),
        Part::Document(it) => {
            json!({"type": "document", "source": source(it.content()), "metadata": {"filename": it.name()}})
        }
        other => json!({"type": "text", "text": other.to_text()}),
    };
    let content: Value = match input.parts() {
        [Part::Text(text)] => text.as_str().into(),
        parts => parts.iter().map(part).collect(),
    };
    json!({"id": id, "role": "user", "content": content})
}

/// Puts the events of a stored reply together as a client would. Each text and each call's arguments are whole.
pub(super) fn reply(events: &[Value]) -> Vec<Value> {
    let (mut messages, mut turns) = (Vec::new(), HashMap::new());
    for (event, next) in events.iter().zip(events.iter().skip(1).chain([&Value::Null])) {
        let mut turn = |id: &Value| {
            let at = *turns.entry(id.to_string()).or_insert(messages.len());
            messages.extend((at == messages.len()).then(|| json!({"id": id, "role": "assistant"})));
            at
        };
        match event["type"].as_str().unwrap_or_default() {
            "TEXT_MESSAGE_CONTENT" => {
                let at = turn(&event["messageId"]);
                messages[at]["content"] = event["delta"].clone();
            }
            "TOOL_CALL_START" => {
                let (at, id) = (turn(&event["parentMessageId"]), &event["toolCallId"]);
                let function = json!({"name": event["toolCallName"], "arguments": next["delta"]});
                let mut calls = serde_json::from_value::<Vec<Value>>(messages[at]["toolCalls"].take()).unwrap_or_default();
                calls.retain(|call| call["id"] != *id);
                calls.push(json!({"id": id, "type": "function", "function": function}));
                messages[at]["toolCalls"] = calls.into();
            }
            "TOOL_CALL_RESULT" => messages.push(json!({
                "id": event["messageId"], "role": "tool", "toolCallId": event["toolCallId"], "content": event["content"],
            })),
            _ => {}
        }
    }
    messages
}
