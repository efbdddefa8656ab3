//! Anthropic's Messages API.

mod amend;
mod defer;
mod read;
pub(super) mod schemas;

use serde_json::{Map, Value, json};

use self::read::{Assembler, echoed_call};
use super::contract::{Deferral, Definition, Provider, Rules, Runner, is_plain_id};
use super::endpoint::{Base, Endpoint, Outgoing, Question, Route, Service, ToolChoice, version_unless_in};
use crate::wire::answer::Answer;
use crate::wire::attachments::{Attachment, Kind, MIB, PDF, Prompt, Takes};
use crate::wire::draft::Assemble;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::SentCall;
use crate::wire::usage::{About, Usage};

/// The beginnings of the types of the tools that Anthropic defines and the host runs.
const HOST_RUN: [&str; 4] = ["bash_", "text_editor_", "memory_", "computer_"];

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

    fn runner(&self, definition: &Value) -> Runner {
        let kind = definition["type"].as_str().unwrap_or("custom");
        match definition["name"].as_str() {
            _ if kind.starts_with("computer_toolset") || kind.starts_with("browser_toolset") => Runner::Unknown,
            Some(name) if kind == "custom" || HOST_RUN.iter().any(|start| kind.starts_with(start)) => {
                Runner::Host(name.to_owned())
            }
            _ => Runner::Provider,
        }
    }

    fn deferral(&self) -> Option<&'static dyn Deferral> {
        Some(&defer::References)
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

    fn account(&self, document: &Object<'_>, about: &mut About) {
        let started = document.aside("message");
        let message = started.as_ref().unwrap_or(document);
        let successor = || document.aside("content_block")?.aside("to")?.label("model");
        about.name(message.label("id"), message.label("model").or_else(successor));
        let Some(counts) = message.aside("usage") else { return };
        // The last event leaves out the counts that have not changed since the first.
        let known = about.usage.unwrap_or_default();
        let count = |path: &[&str], known| counts.count(path).unwrap_or(known);
        let usage = Usage {
            input_tokens: count(&["input_tokens"], known.input_tokens.saturating_sub(known.cached_tokens())),
            output_tokens: count(&["output_tokens"], known.output_tokens),
            cache_read_tokens: count(&["cache_read_input_tokens"], known.cache_read_tokens),
            cache_write_tokens: count(&["cache_creation_input_tokens"], known.cache_write_tokens),
            reasoning_tokens: count(&["output_tokens_details", "thinking_tokens"], known.reasoning_tokens),
        };
        about.count(usage.with_cache_in_input());
    }

    /// A whole request may have 32 MB.
    fn takes(&self) -> Takes {
        Takes {
            images: Kind { bytes: 10 * MIB, count: 100, ..Takes::PICTURES.images },
            documents: Kind::of(&[PDF, "text/plain", "text/markdown", "text/csv", "text/html"]),
            pixels: 8000,
            bytes_in_all: 28 * MIB,
        }
    }

    fn assistant(&self, text: &str, calls: &[SentCall], meter: &mut Meter) -> Vec<Value> {
        let text = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
        let calls = calls.iter().map(|call| echoed_call(Map::new(), call, meter));
        let content: Vec<_> = text.into_iter().chain(calls).collect();
        vec![json!({"role": "assistant", "content": content})]
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let results = answers.iter().map(|answer| {
            let attachments = answer.attachments(image, document);
            let content = answer.content(|text| json!({"type": "text", "text": text}), attachments);
            json!({
                "type": "tool_result",
                "tool_use_id": answer.call.reply_id(),
                "content": content,
                "is_error": answer.is_error,
            })
        });
        vec![json!({"role": "user", "content": results.collect::<Vec<_>>()})]
    }

    fn prompt(&self, prompt: &Prompt<'_>) -> Value {
        json!({"role": "user", "content": prompt.blocks(image, document, |text| json!({"type": "text", "text": text}))})
    }

    fn accepts_id(&self, id: &str) -> bool {
        is_plain_id(id, usize::MAX, "_-")
    }
}

fn encoded(attachment: &Attachment) -> Value {
    json!({"type": "base64", "media_type": attachment.media_type, "data": attachment.base64})
}

fn image(image: &Attachment) -> Value {
    json!({"type": "image", "source": encoded(image)})
}

fn document(document: &Attachment) -> Value {
    let source = match document.media_type {
        PDF => encoded(document),
        _ => json!({"type": "text", "media_type": "text/plain", "data": document.to_text()}),
    };
    let title = Some(&document.name).filter(|name| (1..=500).contains(&name.len()));
    json!({"type": "document", "source": source, "title": title})
}

impl Endpoint for Anthropic {
    fn service(&self) -> Service {
        Service {
            base_url: "https://api.anthropic.com",
            needs_key: true,
            base_url_variables: &["ANTHROPIC_BASE_URL"],
            model_variables: &["ANTHROPIC_MODEL"],
            key_variables: &["ANTHROPIC_API_KEY"],
            token_variables: &["ANTHROPIC_AUTH_TOKEN"],
        }
    }

    fn route(&self, base: Base<'_>, _model: &str, _stream: bool) -> Route {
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
            "max_tokens": amend::MAX_TOKENS[0],
            "system": system,
            "messages": messages,
            "tools": tools,
        })
    }

    fn text_in_place_of(&self, block: &Value) -> Option<&'static str> {
        matches!(block["type"].as_str(), Some("image" | "document")).then_some("text")
    }

    fn amend(&self, outgoing: &mut Outgoing<'_>, words: &str) -> bool {
        amend::unbind_thinking(outgoing, words) || amend::lower_max_tokens(outgoing, words)
    }

    fn choice(&self, choice: &ToolChoice) -> Option<Value> {
        let choice = match choice {
            ToolChoice::Auto => json!({"type": "auto"}),
            ToolChoice::None => json!({"type": "none"}),
            ToolChoice::Required => json!({"type": "any"}),
            ToolChoice::Tool(name) => json!({"type": "tool", "name": name}),
        };
        Some(json!({"tool_choice": choice}))
    }

    /// Recent Claude models refuse to be forced.
    fn one_call(&self) -> Value {
        json!({"tool_choice": {"type": "auto", "disable_parallel_tool_use": true}})
    }
}
