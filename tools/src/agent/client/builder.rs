//! A client's settings, from code and from the environment.

use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};
use url::{Host, Url};

use super::request::Template;
use super::{Client, Secrets, TextSink};
use crate::agent::ModelError;
use crate::{Dialect, Retry, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// As long as the providers' SDKs wait when they are asked to.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Sets up a [`Client`]. It reads the environment only if [asked to](Self::env).
#[must_use]
pub struct ClientBuilder {
    dialect: Dialect,
    base_url: Option<String>,
    model: Option<String>,
    api_key: Option<String>,
    token: Option<String>,
    window: Option<u32>,
    headers: Vec<(String, String)>,
    parameters: Map<String, Value>,
    stream: bool,
    timeout: Duration,
    retry: Retry,
    on_text: Option<TextSink>,
}

impl Client {
    /// Starts setting up a client.
    pub fn builder(dialect: Dialect) -> ClientBuilder {
        ClientBuilder::new(dialect)
    }

    /// A client set up by [the provider's usual variables](ClientBuilder::env) alone.
    ///
    /// # Errors
    ///
    /// As [`ClientBuilder::build`].
    pub fn from_env(dialect: Dialect) -> Result<Self, ModelError> {
        Self::builder(dialect).env().build()
    }
}

impl ClientBuilder {
    fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            base_url: None,
            model: None,
            api_key: None,
            token: None,
            window: None,
            headers: Vec::new(),
            parameters: Map::new(),
            stream: true,
            timeout: Duration::from_secs(600),
            retry: Retry::default().with_max_attempts(4).with_max_delay(LONGEST_WAIT).with_jitter(true),
            on_text: None,
        }
    }

    /// Takes the base URL, model and key from the provider's usual variables, where they are set.
    /// They replace what was given before this call, and give way to what is given after it.
    ///
    /// | Dialect | Base URL | Model | Key |
    /// |---|---|---|---|
    /// | both OpenAI APIs | `OPENAI_BASE_URL` | `OPENAI_MODEL` | `OPENAI_API_KEY` |
    /// | Anthropic | `ANTHROPIC_BASE_URL` | `ANTHROPIC_MODEL` | `ANTHROPIC_API_KEY`, or as a bearer token `ANTHROPIC_AUTH_TOKEN` |
    /// | Gemini | `GEMINI_BASE_URL`, `GOOGLE_GEMINI_BASE_URL` | `GEMINI_MODEL` | `GEMINI_API_KEY`, `GOOGLE_API_KEY` |
    /// | Ollama | `OLLAMA_HOST` | `OLLAMA_MODEL` | `OLLAMA_API_KEY` |
    pub fn env(mut self) -> Self {
        let read = |names: &[&str]| names.iter().find_map(|name| filled(env::var(name).ok()));
        if let Some(service) = self.dialect.provider().endpoint().map(|api| api.service()) {
            self.base_url = read(service.base_url_variables).or(self.base_url);
            self.model = read(service.model_variables).or(self.model);
            self.token = read(service.token_variables);
            self.api_key = read(service.key_variables).or(self.api_key.filter(|_| self.token.is_none()));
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
    ///
    /// The tools and the messages cannot be set. For a provider's own tools, see [`ProviderTool`](crate::ProviderTool).
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.parameters.insert(name.into(), value.into());
        self
    }

    /// Sets the size of the model's context window in tokens, which only Ollama takes from a request. Its own
    /// default can be as low as 4,096, and a conversation that does not fit is an error.
    pub fn context_window(self, tokens: u32) -> Self {
        Self { window: Some(tokens), ..self }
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
    /// A wait that the server asks for replaces the backoff. One beyond `max_delay`, two minutes, ends the request.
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
        let Self { dialect, parameters, stream, window, timeout, retry, on_text, .. } = self;
        let no_client = || ModelError::new(format!("there is no client for {dialect}: implement `Model` over its SDK"));
        let api = dialect.provider().endpoint().ok_or_else(no_client)?;
        let service = api.service();
        if let Some(name) = ["tools", api.messages_member()].into_iter().find(|name| parameters.contains_key(*name)) {
            let instead =
                if name == "tools" { "add a provider's own with `provider_tool`" } else { "give them to `chat`" };
            return Err(ModelError::new(format!(
                "the parameter `{name}` would replace the request's {name}: {instead}"
            )));
        }
        if window.is_some() && api.window_member().is_none() {
            return Err(ModelError::new(format!("{dialect} takes no `context_window`: its server or model sets that")));
        }
        let missing = |what: &str, names: &[&str], method: &str| {
            ModelError::new(format!("no {what} for {dialect}: set {} or call `{method}`", names.join(" or ")))
        };
        let model = filled(self.model).ok_or_else(|| missing("model", service.model_variables, "model"))?;
        let (base_url, key) = (filled(self.base_url), filled(self.api_key));
        let token = self.token.filter(|_| key.is_none());
        if key.is_none() && token.is_none() && base_url.is_none() && service.needs_key {
            return Err(missing("key", service.key_variables, "api_key"));
        }
        let template = Template { api, model, stream, window, parameters };
        let endpoint = template.address(base_url.as_deref().unwrap_or(service.base_url));
        let endpoint =
            endpoint.ok_or_else(|| missing("http:// or https:// URL", service.base_url_variables, "base_url"))?;
        let bearer = token.as_ref().map(|token| ("authorization", format!("Bearer {token}")));
        let own = api.headers(key.as_deref()).into_iter().chain(bearer).map(|(name, value)| (name.to_owned(), value));
        let headers = header_map(own.chain(self.headers.iter().cloned()))?;
        let header_values = self.headers.into_iter().map(|(_, value)| value);
        let secrets = key.into_iter().chain(token).chain(header_values).chain(endpoint.password().map(str::to_owned));
        let secrets = Secrets::new(secrets);
        let http = transport(&endpoint)?;
        Ok(Client { dialect, template, http, endpoint, headers, timeout, retry, on_text, secrets })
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

/// A proxy would take such an address for its own.
fn is_this_machine(endpoint: &Url) -> bool {
    match endpoint.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => false,
    }
}

fn transport(endpoint: &Url) -> Result<reqwest::Client, ModelError> {
    let is_plain = endpoint.scheme() == "http";
    let tls = tls::client_config().or_else(|error| if is_plain { tls::distrustful_config() } else { Err(error) });
    let mut tls = tls.map_err(|error| ModelError::new(format!("cannot set up TLS: {error}")))?;
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let builder = reqwest::Client::builder();
    if is_this_machine(endpoint) { builder.no_proxy() } else { builder }
        .tls_backend_preconfigured(tls)
        .user_agent(concat!("toolwright/", env!("CARGO_PKG_VERSION")))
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
