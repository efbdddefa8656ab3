//! OpenAI's Responses API.

mod read;

use serde_json::{Map, Value, json};

use self::read::{Assembler, echoed_call};
use super::contract::{Definition, Provider, Rules, is_plain_id};
use super::endpoint::{Endpoint, Question, Route, Service};
use super::openai;
use crate::wire::answer::Answer;
use crate::wire::draft::{Assemble, SentCall};
use crate::wire::object::Object;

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

    fn assistant(&self, text: &str, calls: &[SentCall]) -> Vec<Value> {
        let message = (!text.is_empty()).then(|| json!({"role": "assistant", "content": text}));
        let calls = calls.iter().map(|call| echoed_call(Map::new(), call));
        message.into_iter().chain(calls).collect()
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let results = answers.iter().map(|answer| {
            let output = answer.content(
                |text| json!({"type": "input_text", "text": text}),
                |image| json!({"type": "input_image", "image_url": image.data_url(), "detail": "auto"}),
            );
            json!({"type": "function_call_output", "call_id": answer.call.reply_id(), "output": output})
        });
        results.collect()
    }

    fn accepts_id(&self, id: &str) -> bool {
        is_plain_id(id, 64, "_-")
    }
}

impl Endpoint for OpenAiResponses {
    fn service(&self) -> Service {
        openai::SERVICE
    }

    fn route(&self, _base: &[&str], _model: &str, _stream: bool) -> Route {
        Route::to(["responses"])
    }

    fn body(&self, question: &Question<'_>) -> Value {
        let Question { model, stream, system, messages, tools } = *question;
        json!({"model": model, "stream": stream, "instructions": system, "input": messages, "tools": tools})
    }

    fn one_call(&self) -> Value {
        openai::one_call()
    }
}
