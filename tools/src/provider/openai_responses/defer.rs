//! Found tools as items of the conversation.

use serde_json::{Value, json};

use crate::provider::contract::{Deferral, FoundIn};

pub(super) struct AdditionalTools;

impl Deferral for AdditionalTools {
    fn messages(&self, messages: &[Value], found_in: &mut FoundIn<'_>) -> Vec<Value> {
        let is_result = |item: &Value| item["type"].as_str().is_some_and(|kind| kind.ends_with("_call_output"));
        let mut items = Vec::new();
        // Nothing comes between the results of one turn.
        for run in messages.chunk_by(|a, b| is_result(a) == is_result(b)) {
            items.extend_from_slice(run);
            let tools: Vec<_> =
                run.iter().filter(|item| is_result(item)).flat_map(|it| found_in(&it["output"])).collect();
            if !tools.is_empty() {
                items.push(json!({"type": "additional_tools", "role": "developer", "tools": tools}));
            }
        }
        items
    }

    fn tools(&self, _found: Vec<Value>) -> Vec<Value> {
        Vec::new()
    }
}
