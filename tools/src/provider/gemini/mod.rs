//! Google's `generateContent` API.

mod json_path;
mod read;
mod schemas;

use serde_json::{Value, json};

use self::read::{Assembler, echoed_call};
use super::contract::{Definition, Provider, Rules};
use super::endpoint::{Base, Endpoint, Question, Route, Service, ToolChoice};
use crate::wire::answer::Answer;
use crate::wire::attachments::{Attachment, Kind, MIB, PDF, Prompt, Takes};
use crate::wire::draft::Assemble;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::SentCall;
use crate::wire::usage::{About, Usage};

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

    fn account(&self, document: &Object<'_>, about: &mut About) {
        let label = |camel, snake| document.label(camel).or_else(|| document.label(snake));
        about.name(label("responseId", "response_id"), label("modelVersion", "model_version"));
        if let Some(counts) = document.aside("usageMetadata").or_else(|| document.aside("usage_metadata")) {
            let counts = counts.camel_cased();
            let count = |key| counts.count(&[key]).unwrap_or(0);
            let input = count("promptTokenCount").saturating_add(count("toolUsePromptTokenCount"));
            let usage = Usage {
                cache_read_tokens: count("cachedContentTokenCount"),
                reasoning_tokens: count("thoughtsTokenCount"),
                ..Usage::new(input, count("candidatesTokenCount"))
            };
            about.count(usage.with_reasoning_in_output());
        }
    }

    fn output_limit(&self) -> &'static str {
        "`generationConfig.maxOutputTokens`"
    }

    fn takes(&self) -> Takes {
        let (images, documents) =
            (Kind::of(&["image/png", "image/jpeg", "image/webp"]), Kind::of(&[PDF, "text/plain"]));
        Takes { images, documents, bytes_in_all: 18 * MIB, ..Takes::PICTURES }
    }

    fn assistant(&self, text: &str, calls: &[SentCall], meter: &mut Meter) -> Vec<Value> {
        let mut signature = Some(("thoughtSignature".to_owned(), NO_SIGNATURE.into()));
        let calls = calls.iter().map(|call| echoed_call(signature.take().into_iter().collect(), call, meter));
        let text = (!text.is_empty()).then(|| json!({"text": text}));
        let parts: Vec<_> = text.into_iter().chain(calls).collect();
        vec![json!({"role": "model", "parts": parts})]
    }

    fn results(&self, answers: &[Answer<'_>], model: Option<&str>) -> Vec<Value> {
        // Before Gemini 3 a function response holds no media, which then follows as a turn of its own.
        let is_old = |model: &str| model.contains("gemini-1.") || model.contains("gemini-2.");
        let nests_media = model.is_some_and(|model| !is_old(model));
        let mut responses = Vec::new();
        let mut loose_media = Vec::new();
        for answer in answers {
            let mut response = json!({"name": answer.call.name, "response": response_of(answer)});
            if let Some(id) = answer.call.reply_id() {
                response["id"] = id.into();
            }
            let media = answer.attachments(inline_data, inline_data);
            if nests_media && !media.is_empty() {
                response["parts"] = media.into();
            } else if !media.is_empty() {
                loose_media.push(json!({"text": answer.caption()}));
                loose_media.extend(media);
            }
            responses.push(json!({"functionResponse": response}));
        }
        let turns = [responses, loose_media].into_iter().filter(|parts| !parts.is_empty());
        turns.map(|parts| json!({"role": "user", "parts": parts})).collect()
    }

    fn prompt(&self, prompt: &Prompt<'_>) -> Value {
        json!({"role": "user", "parts": prompt.blocks(inline_data, inline_data, |text| json!({"text": text}))})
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

fn inline_data(media: &Attachment) -> Value {
    json!({"inlineData": {"mimeType": media.media_type, "data": media.base64}})
}

impl Endpoint for Gemini {
    fn service(&self) -> Service {
        Service {
            base_url: "https://generativelanguage.googleapis.com",
            needs_key: true,
            base_url_variables: &["GEMINI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"],
            model_variables: &["GEMINI_MODEL"],
            key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            token_variables: &[],
        }
    }

    /// Vertex AI has the same API under a longer path, of which the base URL may hold any beginning.
    fn route(&self, base: Base<'_>, model: &str, stream: bool) -> Route {
        let has = |segment| base.path.contains(&segment);
        let is_vertex = base.host.contains("aiplatform.") || (has("projects") && has("locations")) || has("publishers");
        let is_versioned = match is_vertex {
            true => base.path.iter().any(|segment| segment.starts_with("v1")),
            false => base.path.last().is_some_and(|segment| segment.starts_with("v1")),
        };
        let version = (!is_versioned).then_some(if is_vertex { "v1beta1" } else { "v1beta" });
        let model = model.trim_start_matches("models/");
        let resource = match model.split_once('/') {
            Some(("projects" | "publishers" | "tunedModels", _)) => model.to_owned(),
            _ if base.path.last() == Some(&"models") => model.to_owned(),
            _ if !is_vertex || has("publishers") => format!("models/{model}"),
            Some((publisher, model)) => format!("publishers/{publisher}/models/{model}"),
            None => format!("publishers/google/models/{model}"),
        };
        let method = format!("{resource}:{}", if stream { "streamGenerateContent" } else { "generateContent" });
        Route { query: stream.then_some(("alt", "sse")), ..Route::to(version.into_iter().chain(method.split('/'))) }
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("x-goog-api-key", key.to_owned())).into_iter().collect()
    }

    fn body(&self, question: &Question<'_>) -> Value {
        let system = question.system.map(|system| json!({"parts": [{"text": system}]}));
        json!({"systemInstruction": system, "contents": question.messages, "tools": question.tools})
    }

    fn messages_member(&self) -> &'static str {
        "contents"
    }

    fn choice(&self, choice: &ToolChoice) -> Option<Value> {
        let config = match choice {
            ToolChoice::Auto => json!({"mode": "AUTO"}),
            ToolChoice::None => json!({"mode": "NONE"}),
            ToolChoice::Required => json!({"mode": "ANY"}),
            ToolChoice::Tool(name) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
        };
        Some(json!({"toolConfig": {"functionCallingConfig": config}}))
    }

    fn one_call(&self) -> Value {
        json!({"toolConfig": {"functionCallingConfig": {"mode": "ANY"}}})
    }
}
