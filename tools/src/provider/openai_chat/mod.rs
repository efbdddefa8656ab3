//! OpenAI's Chat Completions API, as it and its many look-alikes speak it.

mod calls;
mod read;

use serde_json::{Map, Value, json};

use self::read::{Assembler, echoed_call, echoed_message};
use super::contract::{Definition, Provider, Rules};
use super::endpoint::{Endpoint, Question, Route, Service};
use super::openai;
use crate::wire::answer::Answer;
use crate::wire::draft::{Assemble, SentCall};
use crate::wire::object::Object;

pub(super) struct OpenAiChat;

impl Provider for OpenAiChat {
    fn rules(&self) -> Rules {
        Rules { most_tools: Some(128), ..openai::RULES }
    }

    fn define(&self, definition: Definition<'_>) -> Value {
        openai::chat_function(definition)
    }

    fn endpoint(&self) -> Option<&'static dyn Endpoint> {
        Some(&Self)
    }

    fn recognises(&self, document: &Object<'_>) -> bool {
        document.has("choices")
    }

    fn landmark(&self) -> &'static str {
        "`choices`"
    }

    fn assembler(&self) -> Box<dyn Assemble> {
        Box::<Assembler>::default()
    }

    fn assistant(&self, text: &str, calls: &[SentCall]) -> Vec<Value> {
        let message = Map::from_iter([("content".to_owned(), text.into())]);
        let calls = calls.iter().map(|call| echoed_call(Map::new(), call));
        vec![echoed_message(message, calls.collect())]
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let mut messages = Vec::new();
        let mut images = Vec::new();
        for answer in answers {
            let id = answer.call.reply_id();
            messages.push(json!({"role": "tool", "tool_call_id": id, "content": answer.text}));
            if !answer.images.is_empty() {
                images.push(json!({"type": "text", "text": answer.caption()}));
            }
            for image in &answer.images {
                images.push(json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
            }
        }
        // A tool message holds only text, and nothing may come between two of them.
        if !images.is_empty() {
            messages.push(json!({"role": "user", "content": images}));
        }
        messages
    }

    /// Mistral takes only nine letters and digits, and nothing says which server this is.
    fn accepts_id(&self, id: &str) -> bool {
        id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric())
    }
}

impl Endpoint for OpenAiChat {
    fn service(&self) -> Service {
        openai::SERVICE
    }

    fn route(&self, _base: &[&str], _model: &str, _stream: bool) -> Route {
        Route::to(["chat", "completions"])
    }

    fn body(&self, question: &Question<'_>) -> Value {
        openai::chat_body(question)
    }

    fn one_call(&self) -> Value {
        openai::one_call()
    }
}
