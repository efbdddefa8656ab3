//! A [`Model`] behind an HTTP API.

mod builder;
mod failure;
mod request;
mod secrets;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use url::Url;

pub use self::builder::ClientBuilder;
use self::failure::Failure;
use self::request::Template;
use self::secrets::Secrets;
use super::{Model, ModelError, Request};
use crate::wire::{Delta, StreamReader, Turn};
use crate::{Dialect, Retry};

type TextSink = Arc<dyn Fn(&str) + Send + Sync>;

/// A client for OpenAI-compatible servers (both APIs), Anthropic, Gemini and Ollama.
///
/// It tries again after status 408, 409, 429 or 5xx, a lost connection or a timeout. It follows no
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
    template: Template,
    http: reqwest::Client,
    endpoint: Url,
    headers: HeaderMap,
    timeout: Duration,
    retry: Retry,
    on_text: Option<TextSink>,
    secrets: Secrets,
}

impl Client {
    /// The client's headers with these values added to their lists.
    fn headers_with(&self, more: &[(&'static str, &'static str)]) -> HeaderMap {
        let mut headers = self.headers.clone();
        for (name, value) in more {
            let given = headers.get(*name).and_then(|given| given.to_str().ok());
            let both = given.and_then(|given| HeaderValue::try_from(format!("{given},{value}")).ok());
            headers.insert(*name, both.unwrap_or(HeaderValue::from_static(value)));
        }
        headers
    }

    async fn attempt(
        &self,
        headers: HeaderMap,
        body: Bytes,
        asked: &Request<'_>,
        has_shown: &mut bool,
    ) -> Result<Turn, Failure> {
        let request = self.http.post(self.endpoint.clone()).header(CONTENT_TYPE, "application/json");
        let mut response = request.headers(headers).body(body).send().await?;
        if !response.status().is_success() {
            return Err(Failure::of(self.dialect, response).await);
        }
        let mut reader = StreamReader::new(self.dialect, &asked.limits);
        let mut show = |delta: Delta<'_>| *has_shown |= self.show(asked, delta);
        while let Some(piece) = response.chunk().await? {
            reader.feed_with(&piece, &mut show)?;
        }
        let shown = reader.text().len();
        let turn = reader.finish()?;
        turn.text().get(shown..).filter(|rest| !rest.is_empty()).map(Delta::Text).into_iter().for_each(show);
        Ok(turn)
    }

    /// Says whether anyone now has something that another attempt would repeat. Reasoning may come twice.
    fn show(&self, request: &Request<'_>, delta: Delta<'_>) -> bool {
        request.show(delta);
        match (delta, &self.on_text) {
            (Delta::Text(text), Some(on_text)) => {
                on_text(text);
                true
            }
            (Delta::Reasoning(_), _) => false,
            _ => request.is_followed(),
        }
    }

    /// The source is written into the message, so that nothing escapes masking.
    fn error(&self, failure: &Failure, attempts: u32) -> ModelError {
        let server = self.endpoint.origin().ascii_serialization();
        let tries = if attempts > 1 { format!(" {attempts} times") } else { String::new() };
        let wait = failure.wait.map(|wait| format!(" (it asks for a wait of {})", humantime::format_duration(wait)));
        // The path is not shown, since a gateway's may hold a key.
        let is_misdirected = failure.status == Some(StatusCode::NOT_FOUND);
        let is_window = self.template.api.window_member().is_some()
            && ["context length", "context size"].iter().any(|words| failure.cause.contains(words));
        let hint = wait
            .or(is_misdirected.then(|| " (check the base URL's path and the model's name)".to_owned()))
            .or(is_window.then(|| " (raise the client's `context_window`)".to_owned()));
        let cause = self.secrets.mask(&failure.cause);
        let error =
            ModelError::new(format!("the request to {server} failed{tries}: {cause}{}", hint.unwrap_or_default()));
        let error = failure.status.iter().fold(error, |error, status| error.with_status(status.as_u16()));
        error.with_rate_limit(failure.is_rate_limit, failure.wait)
    }
}

impl Model for Client {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        let mut outgoing = self.template.fill(&request);
        let (mut attempts, mut has_shown) = (1, false);
        loop {
            let (headers, body) = (self.headers_with(&outgoing.headers), outgoing.body.to_string().into());
            let attempt = self.attempt(headers, body, &request, &mut has_shown);
            let failure = match tokio::time::timeout(self.timeout, attempt).await {
                Ok(Ok(turn)) => return Ok(turn),
                Ok(Err(failure)) => failure,
                Err(_) => Failure::passing(format!("timed out after {}", humantime::format_duration(self.timeout))),
            };
            if let Some(turn) = failure.error.as_ref().and_then(|error| Turn::from_rejection(self.dialect, error)) {
                return Ok(turn);
            }
            let status = failure.status.map(|status| status.as_u16());
            if failure.is_refusal()
                && !has_shown
                && let Some(changed) = self.template.amend(&mut outgoing, &failure.cause, status == Some(413))
            {
                tracing::warn!(
                    changed,
                    cause = self.secrets.mask(&failure.cause),
                    "asking the model again, with a change"
                );
                continue;
            }
            let wait = failure.wait.unwrap_or_else(|| self.retry.delay_after(attempts));
            if !failure.may_pass || has_shown || attempts >= self.retry.max_attempts || wait > self.retry.max_delay {
                return Err(self.error(&failure, attempts));
            }
            tracing::warn!(attempts, status, ?wait, "asking the model again");
            tokio::time::sleep(wait).await;
            attempts += 1;
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Client")
            .field("dialect", &self.dialect)
            .field("server", &self.endpoint.origin().ascii_serialization())
            .field("model", &self.template.model)
            .finish_non_exhaustive()
    }
}
