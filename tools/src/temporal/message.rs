//! What callers and workers send each other. A change that old peers cannot read needs a new activity type.

use std::io;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use temporalio_common::protos::temporal::api::common::v1::Payload as Blob;

use super::progress::Updates;
use crate::output::{Payload, cut};
use crate::record::Timestamp;
use crate::schema::Problem;
use crate::tool::FunctionError;
use crate::{ErrorKind, Reconciled, ToolError};

/// Keeps a failure far below the payload limit, so that its kind always arrives.
const LONGEST_ERROR_CHARS: usize = 50_000;

/// Room for what Temporal wraps around the JSON.
const ENVELOPE_BYTES: usize = 64;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Invocation {
    pub tool: String,
    pub version: Option<String>,
    pub function: Function,
    pub arguments: String,
    pub call_id: Option<String>,
    pub scope: String,
    pub agent_id: Option<String>,
    pub conversation_id: Option<String>,
    pub metadata: Map<String, Value>,
    pub iteration: u32,
    pub attempt: u32,
    pub idempotency_key: String,
    /// A time and not a span, so that no delay on the way lets the work outlast the caller's wait.
    pub deadline: Option<Timestamp>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Function {
    Run,
    Validate,
    Verify(Payload),
    Compensate(Payload),
    Reconcile,
}

/// The activity's result. It completes also when the tool fails, since retrying is the caller's decision.
#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub outcome: Result<Answer, Fault>,
    /// Those since the last heartbeat would be lost otherwise.
    pub progress: Updates,
}

/// Only `reconcile` has any answer but `Done`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Answer {
    Done(Payload),
    Absent,
    Pending,
    Rejected(String),
}

impl Answer {
    pub fn nothing((): ()) -> Self {
        Self::Done(Payload::plain("null"))
    }

    pub fn into_output(self) -> Result<Payload, FunctionError> {
        match self {
            Self::Done(output) => Ok(output),
            _ => Err(FunctionError::Error(ToolError::unknown("the worker answered another question"))),
        }
    }
}

impl From<Reconciled<Payload>> for Answer {
    fn from(found: Reconciled<Payload>) -> Self {
        match found {
            Reconciled::Committed(output) => Self::Done(output),
            Reconciled::Absent => Self::Absent,
            Reconciled::Pending => Self::Pending,
            Reconciled::Rejected(reason) => Self::Rejected(reason),
        }
    }
}

impl From<Answer> for Reconciled<Payload> {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Done(output) => Self::Committed(output),
            Answer::Absent => Self::Absent,
            Answer::Pending => Self::Pending,
            Answer::Rejected(reason) => Self::Rejected(reason),
        }
    }
}

/// A [`FunctionError`] on its way, with all that the rules for repeating a call look at.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Fault {
    Error {
        kind: ErrorKind,
        message: String,
        causes: String,
        wait: Option<Duration>,
        incurable: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        fatal: bool,
    },
    Undecodable(Problem),
    Unencodable(String),
    Undeliverable(String),
    Panic(String),
    Timeout(Duration),
    Cancelled,
    ProcessDied,
}

impl From<FunctionError> for Fault {
    fn from(error: FunctionError) -> Self {
        let short = |text: &str| cut(text.into(), LONGEST_ERROR_CHARS).into_owned();
        match error {
            FunctionError::Error(error) => Self::Error {
                kind: error.kind(),
                message: short(error.message()),
                causes: short(&error.causes().join(": ")),
                wait: error.asked_delay(),
                incurable: error.is_incurable(),
                fatal: error.is_fatal(),
            },
            FunctionError::Undecodable(problems) => {
                let (pointer, message) =
                    problems.first().map(|first| (first.pointer(), first.message())).unwrap_or_default();
                Self::Undecodable(Problem::new(short(pointer), short(message)))
            }
            FunctionError::Unencodable(text) => Self::Unencodable(short(&text)),
            FunctionError::Overruled(error, _) => {
                Self::Undeliverable(format!("was refused: {}", short(error.message())))
            }
            FunctionError::Undeliverable(text) => Self::Undeliverable(text),
            FunctionError::Panic(text) => Self::Panic(short(&text)),
            FunctionError::Timeout(limit) => Self::Timeout(limit),
            FunctionError::Cancelled => Self::Cancelled,
            FunctionError::ProcessDied => Self::ProcessDied,
        }
    }
}

impl From<Fault> for FunctionError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Error { kind, message, causes, wait, incurable, fatal } => {
                let as_io = if incurable { io::ErrorKind::InvalidInput } else { io::ErrorKind::Other };
                let mut error = ToolError::from(io::Error::new(as_io, message)).with_kind(kind);
                if let Some(wait) = wait {
                    error = error.retry_after(wait);
                }
                if fatal {
                    error = error.fatal();
                }
                Self::Error(if causes.is_empty() { error } else { error.with_cause(causes) })
            }
            Fault::Undecodable(problem) => Self::Undecodable(vec![problem]),
            Fault::Unencodable(text) => Self::Unencodable(text),
            Fault::Undeliverable(text) => Self::Undeliverable(text),
            Fault::Panic(text) => Self::Panic(text),
            Fault::Timeout(limit) => Self::Timeout(limit),
            Fault::Cancelled => Self::Cancelled,
            Fault::ProcessDied => Self::ProcessDied,
        }
    }
}

/// The error completes a sentence that begins with what the message is.
pub(super) fn pack(message: &impl Serialize, limit: usize) -> Result<Vec<Blob>, String> {
    let data = serde_json::to_vec(message).map_err(|error| format!("cannot be written as JSON: {error}"))?;
    let size = data.len() + ENVELOPE_BYTES;
    if size > limit {
        return Err(format!("takes {size} bytes, and Temporal's payload limit is {limit} (`payload_limit`)"));
    }
    let metadata = [("encoding".to_owned(), b"json/plain".to_vec())].into();
    Ok(vec![Blob { metadata, data, ..Blob::default() }])
}

/// Serde's own message could quote a secret, so only the place is reported.
pub(super) fn unpack<T: DeserializeOwned>(blobs: &[Blob]) -> Result<T, String> {
    let data = blobs.first().map_or(&[][..], |blob| &blob.data);
    serde_json::from_slice(data).map_err(|error| format!("is unreadable at byte {}", error.column()))
}
