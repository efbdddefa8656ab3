//! Google's `generateContent` API.

mod json_path;
mod read;
mod schemas;

use serde_json::{Value, json};

use self::read::{Assembler, echoed_call};
use super::contract::{Definition, Provider, Rules};
use super::endpoint::{Endpoint, Question, Route, Service, version_unless_in};
use crate::wire::answer::{Answer, Image};
use crate::wire::draft::{Assemble, SentCall};
use crate::wire::object::Object;

/// What Gemini takes in place of a signature on a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) struct Gemini;

impl Provider for Gemini {
    fn rules(&self) -> Rules {
        schemas::RULES
    }

    fn define(&self, definition: Definition<'_>) -> Value {
        let named = definition.named();
        named.and("parametersJsonSchema", definition.input).and("responseJsonSchema", definition.output).into()
    }

    fn list(&self, definitions: Vec<Value>) -> Vec<Value> {
        if definitions.is_empty() { definitions } else { vec![json!({"functionDeclarations": definitions})] }
    }

    fn endpoint(&self) -> Option<&'static dyn Endpoint> {
        Some(&Self)
    }

    fn recognises(&self, document: &Object<'_>) -> bool {
        ["candidates", "promptFeedback", "prompt_feedback"].iter().any(|key| document.has(key))
    }

    fn landmark(&self) -> &'static str {
        "`candidates`"
    }

    fn assembler(&self) -> Box<dyn Assemble> {
        Box::<Assembler>::default()
    }

    fn assistant(&self, text: &str, calls: &[SentCall]) -> Vec<Value> {
        let mut signature = Some(("thoughtSignature".to_owned(), NO_SIGNATURE.into()));
        let calls = calls.iter().map(|call| echoed_call(signature.take().into_iter().collect(), call));
        let text = (!text.is_empty()).then(|| json!({"text": text}));
        let parts: Vec<_> = text.into_iter().chain(calls).collect();
        vec![json!({"role": "model", "parts": parts})]
    }

    fn results(&self, answers: &[Answer<'_>], model: Option<&str>) -> Vec<Value> {
        // Before Gemini 3 a function response holds no media, which then follows as a turn of its own.
        let is_old = |model: &str| model.contains("gemini-1.") || model.contains("gemini-2.");
        let nests_images = model.is_some_and(|model| !is_old(model));
        let mut responses = Vec::new();
        let mut loose_images = Vec::new();
        for answer in answers {
            let mut response = json!({"name": answer.call.name, "response": response_of(answer)});
            if let Some(id) = answer.call.reply_id() {
                response["id"] = id.into();
            }
            let images = answer.images.iter().map(inline_data);
            if nests_images && !answer.images.is_empty() {
                response["parts"] = images.collect();
            } else if !answer.images.is_empty() {
                loose_images.push(json!({"text": answer.caption()}));
                loose_images.extend(images);
            }
            responses.push(json!({"functionResponse": response}));
        }
        let turns = [responses, loose_images].into_iter().filter(|parts| !parts.is_empty());
        turns.map(|parts| json!({"role": "user", "parts": parts})).collect()
    }

    fn user(&self, text: &str) -> Value {
        json!({"role": "user", "parts": [{"text": text}]})
    }
}

fn response_of(answer: &Answer<'_>) -> Value {
    match &answer.json {
        _ if answer.is_error => json!({"error": answer.text}),
        // Gemini takes a `$ref` for a pointer to media, and refuses the request when it finds none.
        Some(output) if !answer.text.contains("\"$ref\"") => json!({"output": output}),
        _ => json!({"output": answer.text}),
    }
}

fn inline_data(image: &Image) -> Value {
    json!({"inlineData": {"mimeType": image.media_type, "data": image.base64}})
}

impl Endpoint for Gemini {
    fn service(&self) -> Service {
        Service {
            base_url: "https://generativelanguage.googleapis.com",
            needs_key: true,
            base_url_variables: &["GEMINI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"],
            model_variables: &["GEMINI_MODEL"],
            key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        }
    }

    fn route(&self, base: &[&str], model: &str, stream: bool) -> Route {
        let action = if stream { "streamGenerateContent" } else { "generateContent" };
        let method = format!("{}:{action}", model.trim_start_matches("models/"));
        let path = version_unless_in(base, "v1beta").into_iter().chain(["models", &method]);
        Route { query: stream.then_some(("alt", "sse")), ..Route::to(path) }
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("x-goog-api-key", key.to_owned())).into_iter().collect()
    }

    fn body(&self, question: &Question<'_>) -> Value {
        let system = question.system.map(|system| json!({"parts": [{"text": system}]}));
        json!({"systemInstruction": system, "contents": question.messages, "tools": question.tools})
    }

    fn one_call(&self) -> Value {
        json!({"toolConfig": {"functionCallingConfig": {"mode": "ANY"}}})
    }
}
