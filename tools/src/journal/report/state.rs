//! Where a call or a wait stands.

use serde::{Serialize, Serializer};

use crate::Status;
use crate::record::Reply;

/// Where a call, an undo or one attempt stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallState {
    /// No attempt has begun.
    NotStarted,
    /// It waits for an answer.
    Waiting,
    /// It is running, or its owner died.
    Started,
    /// It may or may not have happened.
    InDoubt,
    /// It has ended, and its outcome is known.
    Ended(Status),
}

impl CallState {
    /// The name that the state has in JSON. One that has ended goes by its status.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotStarted => "not_started",
            Self::Waiting => "waiting",
            Self::Started => "started",
            Self::InDoubt => "in_doubt",
            Self::Ended(status) => status.as_str(),
        }
    }

    pub(crate) fn ended(status: Status, is_in_doubt: bool) -> Self {
        if is_in_doubt { Self::InDoubt } else { Self::Ended(status) }
    }
}

impl Serialize for CallState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// Where a wait stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitState {
    /// It can be answered.
    Open,
    /// The answer was yes.
    Approved,
    /// The answer was no.
    Denied,
    /// The answer was no, and stopped the run.
    Aborted,
    /// The answer was a value.
    Answered,
    /// The answer was an error.
    Failed,
    /// Someone cancelled it.
    Cancelled,
    /// Nobody answered in time, or the timer is over.
    Expired,
    /// Its call or its run ended before an answer came.
    Void,
}

impl WaitState {
    /// The name that the state has in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Aborted => "aborted",
            Self::Answered => "answered",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Expired => "expired",
            Self::Void => "void",
        }
    }

    pub(crate) fn after(reply: &Reply) -> Self {
        match reply {
            Reply::Approve | Reply::ApproveWith(_) => Self::Approved,
            Reply::Deny(_) => Self::Denied,
            Reply::Abort(_) => Self::Aborted,
            Reply::Value(_) => Self::Answered,
            Reply::Error { .. } => Self::Failed,
            Reply::Cancel(_) => Self::Cancelled,
            Reply::Expired => Self::Expired,
            Reply::Void(_) => Self::Void,
        }
    }
}
