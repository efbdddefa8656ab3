//! How a call ended, with its values whole. This is what a journal stores.

use std::cell::Cell;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use crate::output::Payload;
use crate::schema::Problem;
use crate::tool::{FunctionError, ThreadName, list_problems};
use crate::{ErrorKind, ToolError};

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The tool gave an output that passed its checks.
    Success,
    /// The tool returned an error, panicked, or gave an output that failed its checks.
    Failed,
    /// The name or the arguments were wrong, so nothing ran.
    Invalid,
    /// Policy, the sandbox, a hook or a person said no, so nothing ran.
    Denied,
    /// The last attempt ran out of time.
    Timeout,
    /// The host cancelled the run.
    Cancelled,
    /// The outcome was lost.
    Unknown,
}

impl Status {
    /// The name that the status has in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failed => "failed",
            Self::Invalid => "invalid",
            Self::Denied => "denied",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
            Self::Unknown => "unknown",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// What a call left in the world, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Impact {
    None,
    /// The tool ran and failed. That is no doubt, and no proof of absence either.
    #[serde(alias = "unstated")]
    MayStand,
    InDoubt,
    Made,
}

/// Why a call or an attempt did not succeed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub status: Status,
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<String>,
    /// The message quotes a URL and is no answer to the model, so its query may well hold a key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_relayed: bool,
    /// The failure as a protocol had it, for a server to pass on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl Failure {
    pub fn new(status: Status, message: impl Into<String>) -> Box<Self> {
        Box::new(Self {
            status,
            message: message.into(),
            problems: Vec::new(),
            causes: Vec::new(),
            is_relayed: false,
            data: None,
        })
    }

    pub fn with_problems(status: Status, heading: &str, problems: Vec<Problem>) -> Box<Self> {
        let failure = Self::new(status, list_problems(heading, &problems));
        Box::new(Self { problems, ..*failure })
    }

    pub fn invalid_arguments(problems: Vec<Problem>) -> Box<Self> {
        Self::with_problems(Status::Invalid, "invalid arguments", problems)
    }

    pub fn denied(reason: impl fmt::Display) -> Box<Self> {
        Self::new(Status::Denied, format!("denied: {reason}"))
    }

    pub fn never_started(status: Status, why: impl fmt::Display) -> Box<Self> {
        Self::new(status, format!("the call never started: {why}"))
    }

    pub fn of(error: &FunctionError) -> Box<Self> {
        let status = match error {
            FunctionError::Undecodable(problems) => return Self::invalid_arguments(problems.clone()),
            FunctionError::Error(error) if error.kind() == ErrorKind::Unknown => Status::Unknown,
            FunctionError::Error(_)
            | FunctionError::Overruled(..)
            | FunctionError::Unencodable(_)
            | FunctionError::Undeliverable(_)
            | FunctionError::Panic(_) => Status::Failed,
            FunctionError::Timeout(_) => Status::Timeout,
            FunctionError::Cancelled => Status::Cancelled,
            FunctionError::ProcessDied => Status::Unknown,
        };
        Self::caused_by(status, error.to_string(), error)
    }

    pub fn caused_by(status: Status, message: impl Into<String>, error: &FunctionError) -> Box<Self> {
        let failure = Self::new(status, message);
        let is_answer = |error: &ToolError| matches!(error.kind(), ErrorKind::Permanent | ErrorKind::Failed);
        let is_relayed = error.said().is_some_and(|error| !is_answer(error)) && failure.message.contains("://");
        let data = error.said().and_then(ToolError::data).cloned().map(Box::new);
        Box::new(Self { causes: error.causes(), is_relayed, data, ..*failure })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub impact: Impact,
    /// Kept beside a failure when the output failed its checks, because the undo needs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Payload>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
    pub attempts: u32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cache_hit: bool,
    /// It is an operator's word, which no schema and no `verify` has checked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub settled: bool,
    /// The tool declared no effects, so it may well have none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undeclared: bool,
    /// An attempt failed after it had begun, so clearing the doubt about another does not prove absence.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_stand: bool,
    /// Names the thread of the last attempt, if it was still running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<ThreadName>,
    pub started_at: Timestamp,
    pub duration: Duration,
}

impl Ending {
    /// The times are filled in when the call is closed.
    #[inline]
    pub fn new(impact: Impact, output: Option<Payload>, failure: Option<Box<Failure>>) -> Self {
        let (started_at, duration) = Default::default();
        Self {
            impact,
            output,
            failure,
            attempts: 0,
            cache_hit: false,
            settled: false,
            undeclared: false,
            may_stand: false,
            thread: None,
            started_at,
            duration,
        }
    }

    pub fn without_effect(failure: Box<Failure>) -> Self {
        Self::new(Impact::None, None, Some(failure))
    }

    /// From here on it never counts as having had no effect.
    pub fn let_stand(&mut self) {
        (self.may_stand, self.impact) = (true, self.impact.max(Impact::MayStand));
    }

    pub fn status(&self) -> Status {
        self.failure.as_ref().map_or(Status::Success, |failure| failure.status)
    }
}

/// Milliseconds since 1970, kept within the years that RFC 3339 can write.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "u64")]
pub(crate) struct Timestamp(u64);

impl Timestamp {
    const END_OF_9999: u64 = 253_402_300_799_999;

    pub fn now() -> Self {
        Self::from(std::time::SystemTime::now())
    }

    /// The time at `now`, from a wall clock that each thread reads at most once a millisecond.
    #[inline]
    pub fn at(now: Instant) -> Self {
        thread_local!(static LAST: Cell<Option<(Instant, Instant, Timestamp)>> = const { Cell::new(None) });
        match LAST.get() {
            Some((read_at, stale_at, time)) if (read_at..stale_at).contains(&now) => time,
            _ => {
                let time = Self::now();
                LAST.set(Some((now, now + Duration::from_millis(1), time)));
                time
            }
        }
    }

    pub fn millis(self) -> u64 {
        self.0
    }

    pub fn after(self, wait: Duration) -> Self {
        Self::from(self.0.saturating_add(u64::try_from(wait.as_millis()).unwrap_or(u64::MAX)))
    }

    /// Zero if `earlier` is not.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    pub fn to_system_time(self) -> std::time::SystemTime {
        std::time::UNIX_EPOCH + Duration::from_millis(self.0)
    }
}

impl From<u64> for Timestamp {
    fn from(millis: u64) -> Self {
        Self(millis.min(Self::END_OF_9999))
    }
}

impl From<std::time::SystemTime> for Timestamp {
    fn from(time: std::time::SystemTime) -> Self {
        Self(0).after(time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default())
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_millis(self.to_system_time()).fmt(f)
    }
}
