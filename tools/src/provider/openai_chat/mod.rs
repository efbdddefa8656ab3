//! OpenAI's Chat Completions API, as it and its many look-alikes speak it.

mod arguments;
mod calls;
mod read;

use serde_json::{Map, Value, json};

use self::read::{Assembler, echoed_call};
use super::contract::{Definition, Members, Provider, Rules};
use super::endpoint::{Base, Endpoint, Question, Route, Service, ToolChoice};
use super::openai;
use crate::Grammar;
use crate::wire::answer::Answer;
use crate::wire::attachments::{Attachment, Kind, MIB, PDF, Prompt, Takes};
use crate::wire::draft::Assemble;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::SentCall;
use crate::wire::usage::About;

pub(super) struct OpenAiChat;

impl Provider for OpenAiChat {
    fn rules(&self) -> Rules {
        Rules { most_tools: Some(128), ..openai::RULES }
    }

    fn define(&self, definition: Definition<'_>) -> Value {
        openai::chat_function(definition)
    }

    fn define_freeform(&self, named: Members, grammar: Option<&Grammar>) -> Option<Value> {
        let format =
            grammar.map(|grammar| json!({"type": "grammar", "grammar": Value::from(openai::grammar(grammar))}));
        Some(json!({"type": "custom", "custom": Value::from(named.and("format", format))}))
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

    fn account(&self, document: &Object<'_>, about: &mut About) {
        about.name(document.label("id"), document.label("model"));
        if let Some(counts) = document.aside("usage").or_else(|| document.aside("x_groq")?.aside("usage")) {
            about.count(openai::usage(&counts, "prompt_tokens", "completion_tokens"));
        }
    }

    fn output_limit(&self) -> &'static str {
        "`max_completion_tokens`, or on some servers `max_tokens`"
    }

    fn takes(&self) -> Takes {
        Takes { documents: Kind::of(&[PDF]), bytes_in_all: 32 * MIB, ..Takes::PICTURES }
    }

    fn assistant(&self, text: &str, calls: &[SentCall], _meter: &mut Meter) -> Vec<Value> {
        let message = Map::from_iter([("content".to_owned(), text.into())]);
        let calls = calls.iter().map(|call| echoed_call(Map::new(), call));
        vec![openai::echoed_message(message, calls.collect())]
    }

    fn results(&self, answers: &[Answer<'_>], _model: Option<&str>) -> Vec<Value> {
        let mut messages = Vec::new();
        let mut attached = Vec::new();
        for answer in answers {
            let id = answer.call.reply_id();
            messages.push(json!({"role": "tool", "tool_call_id": id, "content": answer.text}));
            let attachments = answer.attachments(image, file);
            if !attachments.is_empty() {
                attached.push(json!({"type": "text", "text": answer.caption()}));
                attached.extend(attachments);
            }
        }
        // A tool message holds only text, and nothing may come between two of them.
        if !attached.is_empty() {
            messages.push(json!({"role": "user", "content": attached}));
        }
        messages
    }

    fn prompt(&self, prompt: &Prompt<'_>) -> Value {
        json!({"role": "user", "content": prompt.blocks(image, file, |text| json!({"type": "text", "text": text}))})
    }

    /// Mistral takes only nine letters and digits, and nothing says which server this is.
    fn accepts_id(&self, id: &str) -> bool {
        id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric())
    }
}

fn image(image: &Attachment) -> Value {
    json!({"type": "image_url", "image_url": {"url": image.data_url()}})
}

fn file(file: &Attachment) -> Value {
    json!({"type": "file", "file": {"filename": file.name, "file_data": file.data_url()}})
}

impl Endpoint for OpenAiChat {
    fn service(&self) -> Service {
        openai::SERVICE
    }

    fn route(&self, _base: Base<'_>, _model: &str, _stream: bool) -> Route {
        Route::to(["chat", "completions"])
    }

    fn body(&self, question: &Question<'_>) -> Value {
        let mut body = openai::chat_body(question);
        if question.stream {
            body["stream_options"] = json!({"include_usage": true});
        }
        body
    }

    fn text_in_place_of(&self, block: &Value) -> Option<&'static str> {
        matches!(block["type"].as_str(), Some("image_url" | "file")).then_some("text")
    }

    fn choice(&self, choice: &ToolChoice) -> Option<Value> {
        Some(openai::choice(choice, |name| json!({"type": "function", "function": {"name": name}})))
    }

    fn one_call(&self) -> Value {
        openai::one_call()
    }
}
