//! Why a request to a server got no result: what that says about the effect, and words for the operator.

use std::error::Error;
use std::time::Duration;

use rmcp::model::ErrorCode;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{ErrorData, ServiceError};

use super::endpoint::{Address, Endpoint};
use crate::mcp::failure::{LOST, kind_of, served_as};
use crate::{ErrorKind, ToolError};

pub(super) enum Fault {
    /// Nothing was sent, for this reason.
    Unreachable(String),
    Closed,
    Exchange(ServiceError),
    /// The server answered, in a way that leads nowhere.
    Odd(ErrorKind, &'static str),
}

impl Fault {
    pub fn is_expired_session(&self) -> bool {
        matches!(self.http(), Some(StreamableHttpError::SessionExpired))
    }

    fn http(&self) -> Option<&StreamableHttpError<reqwest::Error>> {
        if let Self::Exchange(ServiceError::TransportSend(error)) = self { error.error.downcast_ref() } else { None }
    }

    /// The error that the server answered with, if it did.
    pub fn answer(&self) -> Option<&ErrorData> {
        if let Self::Exchange(ServiceError::McpError(error)) = self {
            Some(error).filter(|it| it.code != LOST)
        } else {
            None
        }
    }

    /// For a request other than a call.
    pub fn into_error(self, endpoint: &Endpoint) -> ErrorData {
        self.answer()
            .cloned()
            .unwrap_or_else(|| ErrorData::internal_error(self.into_failure(endpoint).to_string(), None))
    }

    pub fn into_failure(self, endpoint: &Endpoint) -> ToolError {
        let failure = |kind, what: &str| {
            ToolError::permanent(format_args!("the MCP server `{}` {what}", endpoint.name())).with_kind(kind)
        };
        if let Some(error) = self.answer() {
            // From another process this may be a crash, or the protocol layer's own word for a lost session.
            let is_vague = error.code == ErrorCode::INTERNAL_ERROR && !matches!(endpoint.address, Address::Local(_));
            let kind = if is_vague { ErrorKind::Unknown } else { kind_of(error.code) };
            return served_as(
                failure(kind, &format!("answered with error {}: {}", error.code.0, error.message)),
                error,
            );
        }
        let status = self.http().and_then(status_of);
        let failure = match (&self, self.http()) {
            (Self::Closed, _) => failure(ErrorKind::Permanent, "is not available"),
            (Self::Unreachable(_), _) | (_, Some(StreamableHttpError::SessionExpired)) => {
                failure(ErrorKind::Transient, "is not available")
            }
            (Self::Odd(kind, what), _) => failure(*kind, what),
            (Self::Exchange(ServiceError::McpError(lost)), _) => {
                failure(ErrorKind::Unknown, &format!("gave no usable answer: {}", lost.message))
            }
            (_, Some(StreamableHttpError::Client(error))) if error.is_connect() => {
                failure(ErrorKind::Transient, "is not available")
            }
            (_, Some(StreamableHttpError::HttpStatus(answer))) if answer.status == 429 => {
                let busy = failure(ErrorKind::Transient, "is busy");
                match answer.retry_after.as_deref().and_then(|seconds| seconds.trim().parse().ok()) {
                    Some(seconds) => busy.retry_after(Duration::from_secs(seconds)),
                    None => busy,
                }
            }
            _ => match status {
                Some(401 | 403) => failure(ErrorKind::Permanent, "refused the credentials"),
                // Each of these may come after the request has been carried out.
                Some(303 | 408 | 499) | None => failure(ErrorKind::Unknown, "gave no answer"),
                Some(status @ 300..500) => {
                    failure(ErrorKind::Permanent, &format!("refused the request: HTTP {status}"))
                }
                Some(_) => failure(ErrorKind::Unknown, "gave no answer"),
            },
        };
        failure.with_cause(self.explain())
    }

    /// For the operator. It holds no argument, header or URL.
    pub fn explain(&self) -> String {
        match self {
            Self::Unreachable(reason) => reason.clone(),
            Self::Closed => "the connection has been closed".to_owned(),
            Self::Odd(_, what) => format!("it {what}"),
            Self::Exchange(ServiceError::McpError(lost)) if lost.code == LOST => lost.message.to_string(),
            Self::Exchange(ServiceError::McpError(error)) => {
                format!("it answered with error {}: {}", error.code.0, error.message)
            }
            Self::Exchange(ServiceError::TransportSend(error)) => explain_transport(error),
            Self::Exchange(ServiceError::TransportClosed) => "it exited or hung up".to_owned(),
            Self::Exchange(other) => other.to_string(),
        }
    }
}

fn status_of(error: &StreamableHttpError<reqwest::Error>) -> Option<u16> {
    match error {
        StreamableHttpError::AuthRequired(_) => Some(401),
        StreamableHttpError::InsufficientScope(_) => Some(403),
        StreamableHttpError::HttpStatus(answer) => Some(answer.status),
        // The protocol layer gives any other status only in these words.
        StreamableHttpError::UnexpectedServerResponse(words) => words.strip_prefix("HTTP ")?.get(..3)?.parse().ok(),
        _ => None,
    }
}

pub(super) fn explain_start(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => explain_start(fallback),
        ClientInitializeError::ConnectionClosed(_) => "it exited or hung up before it answered".to_owned(),
        ClientInitializeError::TransportError { error, .. } => explain_transport(error),
        ClientInitializeError::JsonRpcError(error) => format!("it refused to start a session: {}", error.message),
        other => other.to_string(),
    }
}

fn explain_transport(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        // The outer errors quote the URL, whose query may hold a key.
        Some(StreamableHttpError::Client(error)) => {
            let innermost = std::iter::successors(error.source(), |&cause| cause.source()).take(32).last();
            innermost.map_or_else(|| "the request failed".to_owned(), |cause| format!("the request failed: {cause}"))
        }
        Some(refusal) if matches!(status_of(refusal), Some(401 | 403)) => {
            "it refused the credentials: check the `Authorization` header".to_owned()
        }
        Some(StreamableHttpError::ResponseBodyTooLarge { max_size }) => too_large(*max_size),
        Some(other) => format!("{:.500}", other.to_string()),
        None => format!("it exited or hung up: {}", error.error),
    }
}

pub(super) fn too_large(limit: usize) -> String {
    format!("its answer is longer than the limit `response_bytes`, {limit}")
}

pub(super) fn too_late(limit: Duration) -> String {
    format!("it did not answer within {}", humantime::format_duration(limit))
}
