//! Amazon Bedrock's Converse API. It has no endpoint here, as its requests must be signed.

mod read;

use serde_json::{Map, Value, json};

use self::read::{Assembler, echoed_call};
use super::anthropic;
use super::contract::{Definition, Provider, Rules, is_plain_id};
use crate::wire::answer::Answer;
use crate::wire::draft::{Assemble, SentCall};
use crate::wire::object::Object;

const EVENTS: [&str; 6] =
    ["stopReason", "messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"];

pub(super) struct Bedrock;

impl Provider for Bedrock {
    /// Its strict mode is Claude's.
    fn rules(&self) -> Rules {
        anthropic::schemas::RULES
    }

    fn define(&self, definition: Definition<'_>) -> Value {
        let mut spec = definition.named();
        // An empty description is refused, and by some models the key `strict` whatever its value.
        if definition.tool.description().trim().is_empty() {
            spec = spec.and("description", definition.name);
        }
        let strict = definition.strict.filter(|strict| *strict);
        let spec = spec.and("inputSchema", json!({"json": definition.input})).and("strict", strict);
        json!({"toolSpec": Value::from(spec)})
    }

    fn recognises(&self, document: &Object<'_>) -> bool {
        document.opens("output", '{') || EVENTS.iter().any(|key| document.has(key))
    }

    fn landmark(&self) -> &'static str {
        "`output.message` or `messageStart` event"
    }

    fn assembler(&self) -> Box<dyn Assemble> {
        Box::<Assembler>::default()
    }

    fn assistant(&self, text: &str, calls: &[SentCall]) -> Vec<Value> {
        let text = (!text.is_empty()).then(|| json!({"text": text}));
        let calls = calls.iter().map(|call| echoed_call(Map::new(), call));
        let content: Vec<_> = text.into_iter().chain(calls).collect();
        vec![json!({"role": "assistant", "content": content})]
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let results = answers.iter().map(|answer| {
            // A `json` block is refused for some values, and a `text` block when it is blank.
            let text = if answer.text.trim().is_empty() { "(no output)" } else { &answer.text };
            let images = answer.images.iter().map(|image| {
                let format = image.media_type.trim_start_matches("image/");
                json!({"image": {"format": format, "source": {"bytes": image.base64}}})
            });
            let content: Vec<_> = [json!({"text": text})].into_iter().chain(images).collect();
            let mut result = json!({"toolUseId": answer.call.reply_id(), "content": content});
            // Only some models take a status, so success goes without.
            if answer.is_error {
                result["status"] = "error".into();
            }
            json!({"toolResult": result})
        });
        vec![json!({"role": "user", "content": results.collect::<Vec<_>>()})]
    }

    fn user(&self, text: &str) -> Value {
        json!({"role": "user", "content": [{"text": text}]})
    }

    fn accepts_id(&self, id: &str) -> bool {
        is_plain_id(id, 64, "_.:-")
    }
}
