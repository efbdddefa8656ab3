//! OpenAI's Responses API.

mod defer;
mod items;
mod read;

use serde_json::{Map, Value, json};

use self::items::{echoed_call, result};
use self::read::Assembler;
use super::contract::{Deferral, Definition, Members, Provider, Rules, Runner, is_plain_id};
use super::endpoint::{Base, Endpoint, Question, Route, Service, ToolChoice};
use super::openai;
use crate::Grammar;
use crate::wire::answer::Answer;
use crate::wire::attachments::{Kind, MIB, PDF, Prompt, Takes};
use crate::wire::draft::Assemble;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::SentCall;
use crate::wire::usage::About;

pub(super) struct OpenAiResponses;

impl Provider for OpenAiResponses {
    fn rules(&self) -> Rules {
        Rules { has_output_schemas: true, ..openai::RULES }
    }

    fn define(&self, definition: Definition<'_>) -> Value {
        definition
            .named()
            .and("type", "function")
            .and("parameters", definition.input)
            // Without the key, the server tries strict and falls back in silence.
            .and("strict", definition.strict.unwrap_or(false))
            .and("output_schema", definition.output)
            .into()
    }

    fn define_freeform(&self, named: Members, grammar: Option<&Grammar>) -> Option<Value> {
        let format = grammar.map(|grammar| Value::from(openai::grammar(grammar).and("type", "grammar")));
        Some(named.and("type", "custom").and("format", format).into())
    }

    fn runner(&self, definition: &Value) -> Runner {
        let is_local = matches!(definition["environment"]["type"].as_str(), None | Some("local"));
        match definition["type"].as_str().unwrap_or_default() {
            "apply_patch" => Runner::Host(items::PATCH.name.to_owned()),
            "shell" if is_local => Runner::Host(items::SHELL.name.to_owned()),
            "function" | "custom" => Runner::Host(definition["name"].as_str().unwrap_or_default().to_owned()),
            "local_shell" | "computer" | "computer_use_preview" | "namespace" => Runner::Unknown,
            "tool_search" if definition["execution"] == "client" => Runner::Unknown,
            _ => Runner::Provider,
        }
    }

    fn deferral(&self) -> Option<&'static dyn Deferral> {
        Some(&defer::AdditionalTools)
    }

    fn endpoint(&self) -> Option<&'static dyn Endpoint> {
        Some(&Self)
    }

    fn recognises(&self, document: &Object<'_>) -> bool {
        document.label("type").is_some_and(|kind| kind.starts_with("response.")) || document.opens("output", '[')
    }

    fn landmark(&self) -> &'static str {
        "`output` list or `response.*` event"
    }

    fn assembler(&self) -> Box<dyn Assemble> {
        Box::<Assembler>::default()
    }

    fn account(&self, document: &Object<'_>, about: &mut About) {
        let inner = document.aside("response");
        let Some(response) = inner.as_ref().or(document.has("output").then_some(document)) else { return };
        about.name(response.label("id"), response.label("model"));
        if let Some(counts) = response.aside("usage") {
            about.count(openai::usage(&counts, "input_tokens", "output_tokens"));
        }
    }

    fn output_limit(&self) -> &'static str {
        "`max_output_tokens`"
    }

    fn takes(&self) -> Takes {
        Takes { documents: Kind::of(&[PDF]), bytes_in_all: 32 * MIB, ..Takes::PICTURES }
    }

    fn assistant(&self, text: &str, calls: &[SentCall], meter: &mut Meter) -> Vec<Value> {
        let message = (!text.is_empty()).then(|| json!({"role": "assistant", "content": text}));
        let calls = calls.iter().map(|call| echoed_call(Map::new(), call, meter));
        message.into_iter().chain(calls).collect()
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        answers.iter().map(result).collect()
    }

    fn prompt(&self, prompt: &Prompt<'_>) -> Value {
        let content = prompt.blocks(items::image, items::file, |text| json!({"type": "input_text", "text": text}));
        json!({"role": "user", "content": content})
    }

    fn accepts_id(&self, id: &str) -> bool {
        is_plain_id(id, 64, "_-")
    }
}

impl Endpoint for OpenAiResponses {
    fn service(&self) -> Service {
        openai::SERVICE
    }

    fn route(&self, _base: Base<'_>, _model: &str, _stream: bool) -> Route {
        Route::to(["responses"])
    }

    fn body(&self, question: &Question<'_>) -> Value {
        let Question { model, stream, system, messages, tools } = *question;
        json!({"model": model, "stream": stream, "instructions": system, "input": messages, "tools": tools})
    }

    fn messages_member(&self) -> &'static str {
        "input"
    }

    fn text_in_place_of(&self, block: &Value) -> Option<&'static str> {
        matches!(block["type"].as_str(), Some("input_image" | "input_file")).then_some("input_text")
    }

    fn choice(&self, choice: &ToolChoice) -> Option<Value> {
        Some(openai::choice(choice, |name| json!({"type": "function", "name": name})))
    }

    fn one_call(&self) -> Value {
        openai::one_call()
    }
}
