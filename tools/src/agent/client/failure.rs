//! Why one attempt gave no turn, and whether another may.

use std::error::Error;
use std::iter;
use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Response, StatusCode};

use crate::wire::error::Outlook;
use crate::wire::failure::{delay_of, is_passing_status};
use crate::wire::{ReadError, ReadErrorKind, Turn, quote};
use crate::{Dialect, Limits};

/// How much of a refusal's body is read. It may hold all that the model wrote.
const ERROR_BODY_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Failure {
    pub cause: String,
    pub status: Option<StatusCode>,
    pub may_pass: bool,
    pub is_rate_limit: bool,
    pub wait: Option<Duration>,
    pub error: Option<Box<ReadError>>,
}

impl Failure {
    pub fn passing(cause: String) -> Self {
        Self { cause, may_pass: true, ..Self::default() }
    }

    /// Of a response whose status is no success.
    pub async fn of(dialect: Dialect, mut response: Response) -> Self {
        let (status, wait) = (response.status(), retry_after(response.headers()));
        let advice =
            response.headers().get("x-should-retry").and_then(|value| value.to_str().ok()?.parse::<bool>().ok());
        let mut body = Vec::new();
        while body.len() < ERROR_BODY_BYTES
            && let Ok(Some(piece)) = response.chunk().await
        {
            body.extend_from_slice(&piece);
        }
        let error = Turn::read(dialect, &body, &Limits::default()).err();
        let error = error.filter(|error| error.kind() == ReadErrorKind::Provider).map(Box::new);
        let cause = match &error {
            Some(error) => format!("status {status}: {error}"),
            None if body.is_empty() => format!("status {status}"),
            None => format!("status {status}: {}", quote(&String::from_utf8_lossy(&body))),
        };
        let is_lasting = error.as_ref().is_some_and(|error| error.outlook() == Outlook::Lasting);
        let may_pass = !is_lasting && advice.unwrap_or(is_passing_status(status.as_u16().into()));
        let wait = wait.or_else(|| error.as_ref()?.retry_after());
        let is_rate_limit = may_pass && status == StatusCode::TOO_MANY_REQUESTS;
        Self { cause, status: Some(status), may_pass, is_rate_limit, wait, error }
    }

    /// Whether the server blames the request. Inside a stream it has no status to say so.
    pub fn is_refusal(&self) -> bool {
        !self.may_pass && self.status.map_or(self.error.is_some(), |status| matches!(status.as_u16(), 400 | 413 | 422))
    }
}

/// The wait a server asks for: in milliseconds, in seconds, or until a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    if let Some(milliseconds) = header("retry-after-ms").and_then(|text| text.parse::<f64>().ok()) {
        return delay_of(milliseconds / 1000.0);
    }
    let text = header(RETRY_AFTER.as_str())?;
    match httpdate::parse_http_date(text) {
        Ok(date) => Some(date.duration_since(SystemTime::now()).unwrap_or_default()),
        Err(_) => delay_of(text.parse().ok()?),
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
        Self {
            cause: error.to_string(),
            status: None,
            may_pass: error.is_transient(),
            is_rate_limit: error.outlook() == Outlook::RateLimit,
            wait: error.retry_after(),
            error: (error.kind() == ReadErrorKind::Provider).then(|| Box::new(error)),
        }
    }
}
