//! Ollama's own `/api/chat`.

mod read;

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use self::read::{Assembler, echoed_call, echoed_message};
use super::contract::{Definition, Provider, Rules};
use super::endpoint::{Endpoint, Question, Route, Service};
use super::openai;
use crate::schema::view::target::{Target, TypeLists, is_basic};
use crate::wire::answer::Answer;
use crate::wire::draft::{Assemble, SentCall};
use crate::wire::object::Object;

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

    fn assistant(&self, text: &str, calls: &[SentCall]) -> Vec<Value> {
        let message = Map::from_iter([("content".to_owned(), text.into())]);
        let calls = calls.iter().map(|call| echoed_call(Map::new(), Map::new(), call));
        vec![echoed_message(message, calls.collect())]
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
        }
    }

    /// Ollama's own tools take a bare host, with or without a port.
    fn base_url<'a>(&self, given: &'a str) -> Cow<'a, str> {
        if given.contains("://") {
            return given.into();
        }
        let (host, path) = given.split_at(given.find('/').unwrap_or(given.len()));
        let has_port = host.rsplit(']').next().is_some_and(|end| end.contains(':'));
        format!("http://{host}{}{path}", if has_port { "" } else { ":11434" }).into()
    }

    fn route(&self, _base: &[&str], _model: &str, _stream: bool) -> Route {
        Route::to(["api", "chat"])
    }

    fn body(&self, question: &Question<'_>) -> Value {
        openai::chat_body(question)
    }

    fn one_call(&self) -> Value {
        json!({})
    }
}
