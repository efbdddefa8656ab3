//! Stored exchanges as UI messages.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::agent::Input;
use crate::{Media, Part};

pub(super) fn user(id: &str, input: &Input) -> Value {
    let file = |media: &Media| {
        let url = format!("data:{};base64,{}", media.media_type(), media.base64());
        json!({"type": "file", "mediaType": media.media_type(), "url": url})
    };
    let part = |part: &Part| match part {
        Part::Image(image) => file(image),
        Part::Document(document) => {
            let mut file = file(document.content());
            file["filename"] = document.name().into();
            file
        }
        other => json!({"type": "text", "text": other.to_text()}),
    };
    json!({"id": id, "role": "user", "parts": Vec::from_iter(input.parts().iter().map(part))})
}

/// Puts the chunks of a stored reply together as a client would. Each text is whole.
pub(super) fn assistant(chunks: Vec<Value>) -> Value {
    let (mut message, mut parts) = (json!({"id": null, "role": "assistant", "metadata": {}}), Vec::new());
    let mut calls = HashMap::new();
    for chunk in &chunks {
        let mut call = |members: Value| {
            let id = &chunk["toolCallId"];
            let at = *calls.entry(id.as_str()).or_insert(parts.len());
            parts.extend((at == parts.len()).then(|| json!({"toolCallId": id})));
            members.as_object().into_iter().flatten().for_each(|(key, value)| parts[at][key] = value.clone());
        };
        match chunk["type"].as_str().unwrap_or_default() {
            "start" => message["id"] = chunk["messageId"].clone(),
            "start-step" => parts.push(json!({"type": "step-start"})),
            "text-delta" => parts.push(json!({"type": "text", "text": chunk["delta"], "state": "done"})),
            "tool-input-available" => call(json!({
                "type": format!("tool-{}", chunk["toolName"].as_str().unwrap_or_default()),
                "state": "input-available", "input": chunk["input"], "providerExecuted": chunk["providerExecuted"],
            })),
            "tool-approval-request" => {
                call(json!({"state": "approval-requested", "approval": {"id": chunk["approvalId"]}}))
            }
            "tool-output-available" => call(json!({"state": "output-available", "output": chunk["output"]})),
            "tool-output-error" => call(json!({"state": "output-error", "errorText": chunk["errorText"]})),
            "finish" | "message-metadata" => message["metadata"] = chunk["messageMetadata"].clone(),
            "error" => message["metadata"]["error"] = chunk["errorText"].clone(),
            _ => {}
        }
    }
    message["parts"] = parts.into();
    message
}
