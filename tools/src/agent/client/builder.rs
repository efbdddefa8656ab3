//! A client's settings, from code and from the environment.

use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};

use super::request::address;
use super::{Client, Secrets, TextSink};
use crate::agent::ModelError;
use crate::{Dialect, Retry, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Sets up a [`Client`]. It reads the environment only if [asked to](Self::env).
#[must_use]
pub struct ClientBuilder {
    dialect: Dialect,
    base_url: Option<String>,
    model: Option<String>,
    api_key: Option<String>,
    headers: Vec<(String, String)>,
    parameters: Map<String, Value>,
    stream: bool,
    timeout: Duration,
    retry: Retry,
    on_text: Option<TextSink>,
}

impl ClientBuilder {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            base_url: None,
            model: None,
            api_key: None,
            headers: Vec::new(),
            parameters: Map::new(),
            stream: true,
            timeout: Duration::from_secs(600),
            retry: Retry::default().with_max_attempts(4).with_jitter(true),
            on_text: None,
        }
    }

    /// Takes the base URL, model and key from the provider's usual variables, where they are set.
    /// They replace what was given before this call, and give way to what is given after it.
    ///
    /// | Dialect | Base URL | Model | Key |
    /// |---|---|---|---|
    /// | both OpenAI APIs | `OPENAI_BASE_URL` | `OPENAI_MODEL` | `OPENAI_API_KEY` |
    /// | Anthropic | `ANTHROPIC_BASE_URL` | `ANTHROPIC_MODEL` | `ANTHROPIC_API_KEY` |
    /// | Gemini | `GEMINI_BASE_URL`, `GOOGLE_GEMINI_BASE_URL` | `GEMINI_MODEL` | `GEMINI_API_KEY`, `GOOGLE_API_KEY` |
    /// | Ollama | `OLLAMA_HOST` | `OLLAMA_MODEL` | `OLLAMA_API_KEY` |
    pub fn env(mut self) -> Self {
        let read = |names: &[&str]| names.iter().find_map(|name| filled(env::var(name).ok()));
        if let Some(service) = self.dialect.provider().endpoint().map(|api| api.service()) {
            self.base_url = read(service.base_url_variables).or(self.base_url);
            self.model = read(service.model_variables).or(self.model);
            self.api_key = read(service.key_variables).or(self.api_key);
        }
        self
    }

    /// Sets the server, as its provider's own SDK takes it: with `/v1` for an OpenAI-compatible one.
    pub fn base_url(self, base_url: impl Into<String>) -> Self {
        Self { base_url: Some(base_url.into()), ..self }
    }

    /// Names the model. There is no default.
    pub fn model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Sets the key. A server given by [`base_url`](Self::base_url) may do without.
    pub fn api_key(self, api_key: impl Into<String>) -> Self {
        Self { api_key: Some(api_key.into()), ..self }
    }

    /// Adds a header to every request. Its value is kept out of errors, like the key.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets a member of every request's body, such as `temperature`. Null leaves the member out.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.parameters.insert(name.into(), value.into());
        self
    }

    /// Whether to ask for a stream. On by default.
    pub fn stream(self, stream: bool) -> Self {
        Self { stream, ..self }
    }

    /// Limits each attempt, from connecting to the last byte. Ten minutes by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets how often to try. By default four times, with exponential backoff and jitter.
    ///
    /// A server's `Retry-After` replaces the backoff. One beyond `max_delay` ends the request.
    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    /// Hands over the model's text as it arrives. A request is not tried again once some has.
    pub fn on_text(self, on_text: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_text: Some(Arc::new(on_text)), ..self }
    }

    /// Checks the settings. Nothing is sent yet.
    ///
    /// # Errors
    ///
    /// A setting is missing or malformed, or the dialect is Bedrock or MCP, which have no client here.
    pub fn build(self) -> Result<Client, ModelError> {
        let Self { dialect, parameters, stream, timeout, retry, on_text, .. } = self;
        let no_client = || ModelError::new(format!("there is no client for {dialect}: implement `Model` over its SDK"));
        let api = dialect.provider().endpoint().ok_or_else(no_client)?;
        let service = api.service();
        let missing = |what: &str, names: &[&str], method: &str| {
            ModelError::new(format!("no {what} for {dialect}: set {} or call `{method}`", names.join(" or ")))
        };
        let model = filled(self.model).ok_or_else(|| missing("model", service.model_variables, "model"))?;
        let (base_url, key) = (filled(self.base_url), filled(self.api_key));
        if key.is_none() && base_url.is_none() && service.needs_key {
            return Err(missing("key", service.key_variables, "api_key"));
        }
        let endpoint = address(api, base_url.as_deref().unwrap_or(service.base_url), &model, stream);
        let endpoint =
            endpoint.ok_or_else(|| missing("http:// or https:// URL", service.base_url_variables, "base_url"))?;
        let own = api.headers(key.as_deref()).into_iter().map(|(name, value)| (name.to_owned(), value));
        let headers = header_map(own.chain(self.headers.iter().cloned()))?;
        let header_values = self.headers.into_iter().map(|(_, value)| value);
        let secrets = key.into_iter().chain(header_values).chain(endpoint.password().map(str::to_owned));
        let secrets = Secrets::new(secrets);
        let http = transport(headers, endpoint.scheme() == "http")?;
        Ok(Client { dialect, api, http, endpoint, model, parameters, stream, timeout, retry, on_text, secrets })
    }
}

/// A value read from a file often ends in a line break, and an empty variable means none.
fn filled(setting: Option<String>) -> Option<String> {
    setting.map(|setting| setting.trim().to_owned()).filter(|setting| !setting.is_empty())
}

fn header_map(headers: impl Iterator<Item = (String, String)>) -> Result<HeaderMap, ModelError> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let (Ok(key), Ok(mut value)) = (HeaderName::try_from(&name), HeaderValue::try_from(value)) else {
            return Err(ModelError::new(format!("the header {name:?} holds a character that HTTP does not allow")));
        };
        value.set_sensitive(true);
        map.insert(key, value);
    }
    Ok(map)
}

fn transport(headers: HeaderMap, is_plain: bool) -> Result<reqwest::Client, ModelError> {
    let tls = tls::client_config().or_else(|error| if is_plain { tls::distrustful_config() } else { Err(error) });
    let mut tls = tls.map_err(|error| ModelError::new(format!("cannot set up TLS: {error}")))?;
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .user_agent(concat!("toolwright/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers)
        // A redirect would carry `x-api-key` to whichever host it names.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .build()
        .map_err(|error| ModelError::new("cannot set up the HTTP client").with_cause(error))
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("ClientBuilder");
        fields.field("dialect", &self.dialect).field("model", &self.model).finish_non_exhaustive()
    }
}
