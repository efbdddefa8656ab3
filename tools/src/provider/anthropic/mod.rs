//! Anthropic's Messages API.

mod read;
pub(super) mod schemas;

use serde_json::{Map, Value, json};

use self::read::{Assembler, echoed_call};
use super::contract::{Definition, Provider, Rules, is_plain_id};
use super::endpoint::{Endpoint, Question, Route, Service, version_unless_in};
use crate::wire::answer::Answer;
use crate::wire::draft::{Assemble, SentCall};
use crate::wire::object::Object;

/// The API has no default, and every current model can write this much.
const MAX_TOKENS: u32 = 8192;

pub(super) struct Anthropic;

impl Provider for Anthropic {
    fn rules(&self) -> Rules {
        schemas::RULES
    }

    fn define(&self, definition: Definition<'_>) -> Value {
        // Some models refuse the key `strict` whatever its value.
        let strict = definition.strict.filter(|strict| *strict);
        definition.named().and("input_schema", definition.input).and("strict", strict).into()
    }

    fn endpoint(&self) -> Option<&'static dyn Endpoint> {
        Some(&Self)
    }

    fn recognises(&self, document: &Object<'_>) -> bool {
        document.label("type").is_some_and(|kind| kind.starts_with("message") || kind.starts_with("content_block_"))
            || (document.opens("content", '[') && document.keys().any(|key| key == "stop_reason"))
    }

    fn landmark(&self) -> &'static str {
        "`\"type\": \"message\"` or `message_start` event"
    }

    fn assembler(&self) -> Box<dyn Assemble> {
        Box::<Assembler>::default()
    }

    fn assistant(&self, text: &str, calls: &[SentCall]) -> Vec<Value> {
        let text = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
        let calls = calls.iter().map(|call| echoed_call(Map::new(), call));
        let content: Vec<_> = text.into_iter().chain(calls).collect();
        vec![json!({"role": "assistant", "content": content})]
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let results = answers.iter().map(|answer| {
            let content = answer.content(
                |text| json!({"type": "text", "text": text}),
                |image| {
                    let source = json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
                    json!({"type": "image", "source": source})
                },
            );
            json!({
                "type": "tool_result",
                "tool_use_id": answer.call.reply_id(),
                "content": content,
                "is_error": answer.is_error,
            })
        });
        vec![json!({"role": "user", "content": results.collect::<Vec<_>>()})]
    }

    fn accepts_id(&self, id: &str) -> bool {
        is_plain_id(id, usize::MAX, "_-")
    }
}

impl Endpoint for Anthropic {
    fn service(&self) -> Service {
        Service {
            base_url: "https://api.anthropic.com",
            needs_key: true,
            base_url_variables: &["ANTHROPIC_BASE_URL"],
            model_variables: &["ANTHROPIC_MODEL"],
            key_variables: &["ANTHROPIC_API_KEY"],
        }
    }

    fn route(&self, base: &[&str], _model: &str, _stream: bool) -> Route {
        Route::to(version_unless_in(base, "v1").into_iter().chain(["messages"]))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        key.into_iter().chain([("anthropic-version", "2023-06-01".to_owned())]).collect()
    }

    fn body(&self, question: &Question<'_>) -> Value {
        let Question { model, stream, system, messages, tools } = *question;
        json!({
            "model": model,
            "stream": stream,
            "max_tokens": MAX_TOKENS,
            "system": system,
            "messages": messages,
            "tools": tools,
        })
    }

    /// Recent Claude models refuse to be forced.
    fn one_call(&self) -> Value {
        json!({"tool_choice": {"type": "auto", "disable_parallel_tool_use": true}})
    }
}
