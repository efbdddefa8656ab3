//! Amazon Bedrock's Converse API. It has no endpoint here, as its requests must be signed.

mod read;

use serde_json::{Map, Value, json};

use self::read::{Assembler, echoed_call};
use super::anthropic;
use super::contract::{Definition, Provider, Rules, is_plain_id};
use crate::json::fingerprint;
use crate::wire::answer::Answer;
use crate::wire::attachments::{Attachment, Kind, MIB, PDF, Prompt, Takes};
use crate::wire::draft::Assemble;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::SentCall;
use crate::wire::usage::{About, Usage};

const EVENTS: [&str; 6] =
    ["stopReason", "messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"];

/// The media types of documents and, in the same order, the API's names for them.
const DOCUMENT_TYPES: [&str; 9] = [
    PDF,
    "text/plain",
    "text/markdown",
    "text/csv",
    "text/html",
    "application/msword",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "application/vnd.ms-excel",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
];
const DOCUMENT_FORMATS: [&str; 9] = ["pdf", "txt", "md", "csv", "html", "doc", "docx", "xls", "xlsx"];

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

    fn account(&self, document: &Object<'_>, about: &mut About) {
        let metadata = document.aside("metadata");
        let holder = metadata.as_ref().unwrap_or(document);
        // A response names no model unless a router chose it, and has an id only as the SDKs save it.
        let routed = || holder.aside("trace")?.aside("promptRouter")?.label("invokedModelId");
        about.name(document.aside("ResponseMetadata").and_then(|saved| saved.label("RequestId")), routed());
        if let Some(counts) = holder.aside("usage") {
            let count = |key| counts.count(&[key]).unwrap_or(0);
            let usage = Usage {
                cache_read_tokens: count("cacheReadInputTokens"),
                cache_write_tokens: count("cacheWriteInputTokens"),
                ..Usage::new(count("inputTokens"), count("outputTokens"))
            };
            about.count(usage.with_cache_in_input());
        }
    }

    fn output_limit(&self) -> &'static str {
        "`inferenceConfig.maxTokens`"
    }

    fn takes(&self) -> Takes {
        Takes {
            images: Kind { bytes: 5 * MIB, count: 20, ..Takes::PICTURES.images },
            documents: Kind { types: &DOCUMENT_TYPES, bytes: 6_000_000, count: 5 },
            pixels: 8000,
            ..Takes::PICTURES
        }
    }

    fn assistant(&self, text: &str, calls: &[SentCall], meter: &mut Meter) -> Vec<Value> {
        let text = (!text.is_empty()).then(|| json!({"text": text}));
        let calls = calls.iter().map(|call| echoed_call(Map::new(), call, meter));
        let content: Vec<_> = text.into_iter().chain(calls).collect();
        vec![json!({"role": "assistant", "content": content})]
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let results = answers.iter().map(|answer| {
            // A `json` block is refused for some values, and a `text` block when it is blank.
            let text = if answer.text.trim().is_empty() { "(no output)" } else { &answer.text };
            let (id, images) = (answer.call.reply_id().unwrap_or_default(), answer.images.iter().map(image));
            let documents = answer.documents.iter().map(documents_of(id));
            let content: Vec<_> = [json!({"text": text})].into_iter().chain(images).chain(documents).collect();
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

    fn prompt(&self, prompt: &Prompt<'_>) -> Value {
        // A document is refused without a text beside it.
        let mut content = prompt.blocks(image, documents_of(prompt.id), |text| json!({"text": text}));
        content.extend(prompt.text.trim().is_empty().then(|| json!({"text": "(attached)"})));
        json!({"role": "user", "content": content})
    }

    fn accepts_id(&self, id: &str) -> bool {
        is_plain_id(id, 64, "_.:-")
    }
}

fn image(image: &Attachment) -> Value {
    let format = image.media_type.trim_start_matches("image/");
    json!({"image": {"format": format, "source": {"bytes": image.base64}}})
}

/// A name has few legal characters, and must be the only one of its kind in the conversation.
fn documents_of(message: &str) -> impl FnMut(&Attachment) -> Value {
    let mut positions = 0..;
    move |document| {
        let format = DOCUMENT_TYPES.iter().zip(DOCUMENT_FORMATS).find(|(known, _)| **known == document.media_type);
        let tag = fingerprint(&[message, &positions.next().unwrap_or(0).to_string()]);
        let (name, source) = (format!("document-{tag:.12}"), json!({"bytes": document.base64}));
        json!({"document": {"format": format.map(|(_, format)| format), "name": name, "source": source}})
    }
}
