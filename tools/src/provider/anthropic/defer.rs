//! Found tools as references to definitions that stay out of the cached prefix.

use serde_json::{Value, json};

use crate::provider::contract::{Deferral, FoundIn};

pub(super) struct References;

impl Deferral for References {
    fn messages(&self, messages: &[Value], found_in: &mut FoundIn<'_>) -> Vec<Value> {
        let mut messages = messages.to_vec();
        let blocks = messages.iter_mut().filter_map(|message| message.get_mut("content")?.as_array_mut()).flatten();
        for result in blocks.filter(|block| block["type"] == "tool_result") {
            let reference = |tool: &Value| json!({"type": "tool_reference", "tool_name": tool["name"]});
            let references: Vec<_> = found_in(&result["content"]).iter().map(reference).collect();
            // A result with references may hold nothing else.
            if !references.is_empty() {
                result["content"] = references.into();
            }
        }
        messages
    }

    fn tools(&self, found: Vec<Value>) -> Vec<Value> {
        // The first deferred tool changes the prompt that the server builds, so there is one from the start.
        let first =
            json!({"name": "search_tools_placeholder", "description": "Unused.", "input_schema": {"type": "object"}});
        let mut tools: Vec<_> = [first].into_iter().chain(found).collect();
        tools.iter_mut().for_each(|tool| tool["defer_loading"] = true.into());
        tools
    }
}
