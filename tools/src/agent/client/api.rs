//! Where each provider listens, and how it wants to be asked.

use serde_json::{Map, Value, json};
use url::Url;

use crate::Dialect;
use crate::agent::Request;

/// Anthropic has no default, and every current model can write this much.
const ANTHROPIC_MAX_TOKENS: u32 = 8192;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Api {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

/// The environment variables of one provider. Of several, the first that is set counts.
pub(super) struct Variables {
    pub base_url: &'static [&'static str],
    pub model: &'static [&'static str],
    pub api_key: &'static [&'static str],
}

impl Api {
    pub fn of(dialect: Dialect) -> Option<Self> {
        match dialect {
            Dialect::OpenAiChat => Some(Self::Chat),
            Dialect::OpenAiResponses => Some(Self::Responses),
            Dialect::Anthropic => Some(Self::Anthropic),
            Dialect::Gemini => Some(Self::Gemini),
            Dialect::Ollama => Some(Self::Ollama),
            Dialect::Bedrock | Dialect::Mcp => None,
        }
    }

    pub fn variables(self) -> Variables {
        match self {
            Self::Chat | Self::Responses => {
                Variables { base_url: &["OPENAI_BASE_URL"], model: &["OPENAI_MODEL"], api_key: &["OPENAI_API_KEY"] }
            }
            Self::Anthropic => Variables {
                base_url: &["ANTHROPIC_BASE_URL"],
                model: &["ANTHROPIC_MODEL"],
                api_key: &["ANTHROPIC_API_KEY"],
            },
            Self::Gemini => Variables {
                base_url: &["GEMINI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"],
                model: &["GEMINI_MODEL"],
                api_key: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            },
            Self::Ollama => {
                Variables { base_url: &["OLLAMA_HOST"], model: &["OLLAMA_MODEL"], api_key: &["OLLAMA_API_KEY"] }
            }
        }
    }

    pub fn default_base_url(self) -> &'static str {
        match self {
            Self::Chat | Self::Responses => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Gemini => "https://generativelanguage.googleapis.com",
            Self::Ollama => "http://127.0.0.1:11434",
        }
    }

    /// The address to post to, if `base` is an HTTP URL.
    pub fn endpoint(self, base: &str, model: &str, stream: bool) -> Option<Url> {
        // Ollama's own tools take a bare host, with or without a port.
        let is_bare = self == Self::Ollama && !base.contains("://");
        let mut url = Url::parse(&format!("{}{base}", if is_bare { "http://" } else { "" })).ok()?;
        if is_bare && url.port().is_none() && !base.ends_with(":80") {
            url.set_port(Some(11434)).ok()?;
        }
        let last = url.path_segments()?.rfind(|segment| !segment.is_empty());
        let is_versioned = last.is_some_and(|segment| segment.starts_with("v1"));
        let version = |version| (!is_versioned).then_some(version);
        let action = if stream { "streamGenerateContent" } else { "generateContent" };
        let method = format!("{}:{action}", model.trim_start_matches("models/"));
        let path = match self {
            Self::Chat => [None, Some("chat"), Some("completions")],
            Self::Responses => [None, None, Some("responses")],
            Self::Anthropic => [version("v1"), None, Some("messages")],
            Self::Gemini => [version("v1beta"), Some("models"), Some(method.as_str())],
            Self::Ollama => [None, Some("api"), Some("chat")],
        };
        url.path_segments_mut().ok()?.pop_if_empty().extend(path.into_iter().flatten());
        if self == Self::Gemini && stream {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        matches!(url.scheme(), "http" | "https").then_some(url)
    }

    pub fn headers(self, key: Option<&str>) -> Vec<(String, String)> {
        let key = key.map(|key| match self {
            Self::Anthropic => ("x-api-key", key.to_owned()),
            Self::Gemini => ("x-goog-api-key", key.to_owned()),
            Self::Chat | Self::Responses | Self::Ollama => ("authorization", format!("Bearer {key}")),
        });
        let version = (self == Self::Anthropic).then(|| ("anthropic-version", "2023-06-01".to_owned()));
        key.into_iter().chain(version).map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// The request's body. The user's `parameters` have the last word, and a null one removes its member.
    pub fn body(self, model: &str, stream: bool, request: &Request<'_>, parameters: &Map<String, Value>) -> Value {
        let Request { system, messages, tools, .. } = *request;
        let tools = (!tools.is_empty()).then_some(tools);
        let mut body = match self {
            Self::Chat | Self::Ollama => {
                let system = system.map(|system| json!({"role": "system", "content": system}));
                let messages: Vec<_> = system.iter().chain(messages).collect();
                json!({"model": model, "stream": stream, "messages": messages, "tools": tools})
            }
            Self::Responses => {
                json!({"model": model, "stream": stream, "instructions": system, "input": messages, "tools": tools})
            }
            Self::Anthropic => json!({
                "model": model,
                "stream": stream,
                "max_tokens": ANTHROPIC_MAX_TOKENS,
                "system": system,
                "messages": messages,
                "tools": tools,
            }),
            Self::Gemini => {
                let system = system.map(|system| json!({"parts": [{"text": system}]}));
                json!({"systemInstruction": system, "contents": messages, "tools": tools})
            }
        };
        if let Value::Object(members) = &mut body {
            if request.wants_one_call && tools.is_some() {
                members.extend(self.one_call().into_iter().map(|(key, value)| (key.to_owned(), value)));
            }
            members.extend(parameters.clone());
            members.retain(|_, value| !value.is_null());
        }
        body
    }

    fn one_call(self) -> Vec<(&'static str, Value)> {
        match self {
            Self::Chat | Self::Responses => {
                vec![("tool_choice", "required".into()), ("parallel_tool_calls", false.into())]
            }
            // Recent Claude models refuse to be forced.
            Self::Anthropic => vec![("tool_choice", json!({"type": "auto", "disable_parallel_tool_use": true}))],
            Self::Gemini => vec![("toolConfig", json!({"functionCallingConfig": {"mode": "ANY"}}))],
            Self::Ollama => Vec::new(),
        }
    }
}
