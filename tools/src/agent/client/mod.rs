//! A [`Model`] behind an HTTP API.

mod builder;
mod request;
mod secrets;

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fmt, iter};

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::{Response, StatusCode};
use serde_json::{Map, Value};
use url::Url;

pub use self::builder::ClientBuilder;
use self::secrets::Secrets;
use super::{Model, ModelError, Request};
use crate::provider::endpoint::Endpoint;
use crate::wire::{ReadError, ReadErrorKind, StreamReader, Turn, quote};
use crate::{Dialect, Limits, Retry};

/// How much of a refusal's body is read.
const ERROR_BODY_BYTES: usize = 64 << 10;

/// Error codes that can arrive inside a stream, after status 200, and that waiting cures.
const PASSING_CODES: [&str; 6] =
    ["overloaded_error", "api_error", "rate_limit", "server_error", "UNAVAILABLE", "RESOURCE_EXHAUSTED"];

type TextSink = Arc<dyn Fn(&str) + Send + Sync>;

/// A client for OpenAI-compatible servers (both APIs), Anthropic, Gemini and Ollama.
///
/// It tries again after status 408, 429 or 5xx, a lost connection or a timeout. It follows no
/// redirect, and its key appears in no error. Clones share their connections.
///
/// ```
/// use toolwright::Dialect;
/// use toolwright::agent::Client;
///
/// let local = Client::builder(Dialect::OpenAiChat).base_url("http://127.0.0.1:8080/v1").model("qwen3").build()?;
/// # Ok::<(), toolwright::agent::ModelError>(())
/// ```
#[derive(Clone)]
pub struct Client {
    dialect: Dialect,
    api: &'static dyn Endpoint,
    http: reqwest::Client,
    endpoint: Url,
    model: String,
    parameters: Map<String, Value>,
    stream: bool,
    timeout: Duration,
    retry: Retry,
    on_text: Option<TextSink>,
    secrets: Secrets,
}

/// Why one attempt gave no turn.
struct Failure {
    cause: String,
    status: Option<StatusCode>,
    may_pass: bool,
    wait: Option<Duration>,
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

    async fn attempt(&self, body: Bytes, limits: &Limits, shown: &mut usize) -> Result<Turn, Failure> {
        let request = self.http.post(self.endpoint.clone()).header(CONTENT_TYPE, "application/json");
        let mut response = request.body(body).send().await?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        let mut reader = StreamReader::new(self.dialect, limits);
        while let Some(piece) = response.chunk().await? {
            reader.feed(&piece)?;
            self.show(reader.text(), shown);
        }
        let turn = reader.finish()?;
        self.show(turn.text(), shown);
        Ok(turn)
    }

    fn show(&self, text: &str, shown: &mut usize) {
        if let (Some(on_text), Some(new)) = (&self.on_text, text.get(*shown..).filter(|new| !new.is_empty())) {
            on_text(new);
            *shown = text.len();
        }
    }

    async fn refusal(&self, mut response: Response) -> Failure {
        let (status, wait) = (response.status(), retry_after(response.headers()));
        let mut body = Vec::new();
        while body.len() < ERROR_BODY_BYTES
            && let Ok(Some(piece)) = response.chunk().await
        {
            body.extend_from_slice(&piece);
        }
        let cause = match Turn::read(self.dialect, &body, &Limits::default()) {
            Err(error) if error.kind() == ReadErrorKind::Provider => format!("status {status}: {error}"),
            _ if body.is_empty() => format!("status {status}"),
            _ => format!("status {status}: {}", quote(&String::from_utf8_lossy(&body))),
        };
        let may_pass = matches!(status.as_u16(), 408 | 429 | 500 | 502..=599);
        Failure { cause, status: Some(status), may_pass, wait }
    }

    /// The source is written into the message, so that nothing escapes masking.
    fn error(&self, failure: &Failure, attempts: u32) -> ModelError {
        let server = self.endpoint.origin().ascii_serialization();
        let tries = if attempts > 1 { format!(" {attempts} times") } else { String::new() };
        let wait = failure.wait.map(|wait| format!(" (it asks for a wait of {})", humantime::format_duration(wait)));
        // The path is not shown, since a gateway's may hold a key.
        let is_misdirected = failure.status == Some(StatusCode::NOT_FOUND);
        let hint = wait.or(is_misdirected.then(|| " (check the base URL's path and the model's name)".to_owned()));
        let cause = self.secrets.mask(&failure.cause);
        let error =
            ModelError::new(format!("the request to {server} failed{tries}: {cause}{}", hint.unwrap_or_default()));
        match failure.status {
            Some(status) => error.with_status(status.as_u16()),
            None => error,
        }
    }
}

impl Model for Client {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        let body =
            Bytes::from(request::body(self.api, &self.model, self.stream, &request, &self.parameters).to_string());
        let (mut attempts, mut shown) = (0, 0);
        loop {
            attempts += 1;
            let attempt = self.attempt(body.clone(), &request.limits, &mut shown);
            let failure = match tokio::time::timeout(self.timeout, attempt).await {
                Ok(Ok(turn)) => return Ok(turn),
                Ok(Err(failure)) => failure,
                Err(_) => Failure::passing(format!("timed out after {}", humantime::format_duration(self.timeout))),
            };
            let wait = failure.wait.unwrap_or_else(|| self.retry.delay_after(attempts));
            if !failure.may_pass || shown > 0 || attempts >= self.retry.max_attempts || wait > self.retry.max_delay {
                return Err(self.error(&failure, attempts));
            }
            let status = failure.status.map(|status| status.as_u16());
            tracing::warn!(attempts, status, ?wait, "asking the model again");
            tokio::time::sleep(wait).await;
        }
    }
}

/// The wait a server asks for: in milliseconds, in seconds, or until a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds =
        |seconds: f64| (seconds >= 0.0).then(|| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    if let Some(milliseconds) = header("retry-after-ms").and_then(|text| text.parse::<f64>().ok()) {
        return seconds(milliseconds / 1000.0);
    }
    let text = header(RETRY_AFTER.as_str())?;
    match httpdate::parse_http_date(text) {
        Ok(date) => Some(date.duration_since(SystemTime::now()).unwrap_or_default()),
        Err(_) => seconds(text.parse().ok()?),
    }
}

impl Failure {
    fn passing(cause: String) -> Self {
        Self { cause, status: None, may_pass: true, wait: None }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let chain = iter::successors(Some(&error as &dyn Error), |error| (*error).source());
        Self::passing(chain.take(8).map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        let cause = error.to_string();
        let may_pass = error.kind() == ReadErrorKind::Provider && PASSING_CODES.iter().any(|code| cause.contains(code));
        Self { cause, status: None, may_pass, wait: None }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Client")
            .field("dialect", &self.dialect)
            .field("server", &self.endpoint.origin().ascii_serialization())
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
