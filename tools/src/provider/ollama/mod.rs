//! Ollama's own `/api/chat`.

mod read;

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use self::read::{Assembler, echoed_call};
use super::contract::{Definition, Provider, Rules};
use super::endpoint::{Base, Endpoint, Question, Route, Service, ToolChoice};
use super::openai;
use crate::schema::view::target::{Target, TypeLists, is_basic};
use crate::wire::answer::Answer;
use crate::wire::attachments::Prompt;
use crate::wire::draft::Assemble;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::SentCall;
use crate::wire::usage::{About, Usage};

pub(super) struct Ollama;

impl Provider for Ollama {
    /// The server decodes each property into a struct of a few keywords, and loses the rest.
    fn rules(&self) -> Rules {
        let target = Target { type_lists: TypeLists::Any, loses_references: true, ..Target::restricted(is_basic) };
        Rules::of(target)
    }

    fn define(&self, definition: Definition<'_>) -> Value {
        openai::chat_function(definition)
    }

    fn endpoint(&self) -> Option<&'static dyn Endpoint> {
        Some(&Self)
    }

    fn recognises(&self, document: &Object<'_>) -> bool {
        document.opens("message", '{')
    }

    fn landmark(&self) -> &'static str {
        "`message`"
    }

    fn assembler(&self) -> Box<dyn Assemble> {
        Box::<Assembler>::default()
    }

    fn account(&self, document: &Object<'_>, about: &mut About) {
        about.name(None, document.label("model"));
        let (input, output) = (document.count(&["prompt_eval_count"]), document.count(&["eval_count"]));
        if input.or(output).is_some() {
            about.count(Usage::new(input.unwrap_or(0), output.unwrap_or(0)));
        }
    }

    fn output_limit(&self) -> &'static str {
        "`options.num_predict`, or the client's `context_window`"
    }

    fn assistant(&self, text: &str, calls: &[SentCall], meter: &mut Meter) -> Vec<Value> {
        let message = Map::from_iter([("content".to_owned(), text.into())]);
        let calls = calls.iter().map(|call| echoed_call(Map::new(), Map::new(), call, meter));
        vec![openai::echoed_message(message, calls.collect())]
    }

    fn prompt(&self, prompt: &Prompt<'_>) -> Value {
        let images: Vec<_> = prompt.images.iter().map(|image| &image.base64).collect();
        json!({"role": "user", "content": prompt.text, "images": images})
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let results = answers.iter().map(|answer| {
            let mut message = json!({"role": "tool", "tool_name": answer.call.name, "content": answer.text});
            if let Some(id) = answer.call.reply_id() {
                message["tool_call_id"] = id.into();
            }
            if !answer.images.is_empty() {
                message["images"] = answer.images.iter().map(|image| image.base64.as_str()).collect();
            }
            message
        });
        results.collect()
    }
}

impl Endpoint for Ollama {
    fn service(&self) -> Service {
        Service {
            base_url: "http://127.0.0.1:11434",
            needs_key: false,
            base_url_variables: &["OLLAMA_HOST"],
            model_variables: &["OLLAMA_MODEL"],
            key_variables: &["OLLAMA_API_KEY"],
            token_variables: &[],
        }
    }

    /// Ollama's own tools take a bare host, with or without a port, and reach its cloud over TLS.
    fn base_url<'a>(&self, given: &'a str) -> Cow<'a, str> {
        if given.contains("://") {
            return given.into();
        }
        let (host, path) = given.split_at(given.find('/').unwrap_or(given.len()));
        if host.trim_end_matches(":443").eq_ignore_ascii_case("ollama.com") {
            return format!("https://{given}").into();
        }
        let local = if host.starts_with(':') { "127.0.0.1" } else { "" };
        let has_port = host.rsplit(']').next().is_some_and(|end| end.contains(':'));
        format!("http://{local}{host}{}{path}", if has_port { "" } else { ":11434" }).into()
    }

    fn route(&self, _base: Base<'_>, _model: &str, _stream: bool) -> Route {
        Route::to(["api", "chat"])
    }

    /// Left to itself, the server drops the oldest messages to fit its window, and with them the task.
    fn body(&self, question: &Question<'_>) -> Value {
        let mut body = openai::chat_body(question);
        (body["truncate"], body["shift"]) = (false.into(), false.into());
        body
    }

    fn window_member(&self) -> Option<(&'static str, &'static str)> {
        Some(("options", "num_ctx"))
    }

    fn choice(&self, _choice: &ToolChoice) -> Option<Value> {
        None
    }

    fn one_call(&self) -> Value {
        json!({})
    }
}
