//! What ends a wait.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::WaitKind;
use crate::json::canonical_text;
use crate::{ErrorKind, ToolError};

/// The answer to an [`Approval`](crate::Approval).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Run the call, once.
    Approve,
    /// Run the call once, with these arguments in place of the model's. They pass every check again.
    /// A secret that is still masked keeps its value.
    ApproveWith(Value),
    /// Do not run the call. The model reads the reason.
    Deny(String),
    /// Do not run this call or any other of the run that has not started.
    Abort(String),
}

impl Decision {
    /// Do not run the call. The model reads the reason.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::Deny(reason.into())
    }

    /// Do not run this call or any other of the run that has not started.
    pub fn abort(reason: impl Into<String>) -> Self {
        Self::Abort(reason.into())
    }

    /// Names who decided. The host vouches for the name.
    pub fn by(self, name: impl Into<String>) -> Answer {
        Answer::from(self).by(name)
    }
}

/// The answer to a [`Wait`](crate::Wait), and who gave it. A [`Decision`] converts into one.
///
/// ```
/// use toolwright::{Answer, Decision, serde_json::json};
///
/// let window = Answer::value(json!({ "day": "2027-01-04" })).by("customer");
/// let edit = Decision::ApproveWith(json!({ "cents": 3000 })).by("finance");
/// assert_eq!(format!("{window}; {edit}"), "answered by customer; approved with other arguments by finance");
/// ```
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    #[serde(rename = "decision")]
    pub(crate) reply: Reply,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) by: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reply {
    Approve,
    /// The arguments as JSON text.
    ApproveWith(String),
    Deny(String),
    Abort(String),
    /// As JSON text.
    Value(String),
    Error {
        kind: ErrorKind,
        message: String,
    },
    Cancel(String),
    Expired,
    /// Its call or its run has ended, for this reason.
    Void(String),
}

impl Answer {
    pub(crate) fn new(reply: Reply) -> Self {
        Self { reply, by: None }
    }

    /// The result that is waited for. It must fit the wait's [schema](crate::Wait::schema).
    pub fn value(value: impl Into<Value>) -> Self {
        Self::new(Reply::Value(value.into().to_string()))
    }

    /// A failure in place of the result. Its kind says what became of a write, as a tool's own error does.
    pub fn error(error: ToolError) -> Self {
        Self::new(Reply::Error { kind: error.kind(), message: error.message().to_owned() })
    }

    /// Ends one wait of any kind, and leaves the others. An `external` write is then in doubt.
    pub fn cancel(reason: impl Into<String>) -> Self {
        Self::new(Reply::Cancel(reason.into()))
    }

    /// Names who answered. The host vouches for the name.
    #[must_use]
    pub fn by(self, name: impl Into<String>) -> Self {
        Self { by: Some(name.into()), ..self }
    }

    /// Who answered, if anyone was named.
    pub fn given_by(&self) -> Option<&str> {
        self.by.as_deref()
    }

    /// The decision, if it is one. Edited arguments are not masked.
    pub fn decision(&self) -> Option<Decision> {
        Some(match &self.reply {
            Reply::Approve => Decision::Approve,
            Reply::ApproveWith(json) => Decision::ApproveWith(serde_json::from_str(json).ok()?),
            Reply::Deny(reason) => Decision::deny(reason),
            Reply::Abort(reason) => Decision::abort(reason),
            _ => return None,
        })
    }
}

impl Reply {
    pub fn is_yes(&self) -> bool {
        matches!(self, Self::Approve | Self::ApproveWith(_))
    }

    pub fn suits(&self, kind: WaitKind) -> bool {
        match self {
            Self::Approve | Self::ApproveWith(_) | Self::Deny(_) | Self::Abort(_) => kind == WaitKind::Approval,
            Self::Value(_) | Self::Error { .. } => kind == WaitKind::Value,
            Self::Cancel(_) | Self::Expired | Self::Void(_) => true,
        }
    }

    /// With JSON in one form, so that the same answer is equal however it was spaced and ordered.
    pub fn canonical(&self) -> Self {
        let canonical = |json: &String| canonical_text(json).unwrap_or_else(|_| json.clone());
        match self {
            Self::ApproveWith(json) => Self::ApproveWith(canonical(json)),
            Self::Value(json) => Self::Value(canonical(json)),
            other => other.clone(),
        }
    }
}

impl From<Decision> for Answer {
    fn from(decision: Decision) -> Self {
        Self::new(match decision {
            Decision::Approve => Reply::Approve,
            Decision::ApproveWith(arguments) => Reply::ApproveWith(arguments.to_string()),
            Decision::Deny(reason) => Reply::Deny(reason),
            Decision::Abort(reason) => Reply::Abort(reason),
        })
    }
}

impl fmt::Display for Answer {
    /// Leaves values and reasons out, since nothing here knows which of them are secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.reply {
            Reply::Approve => "approved",
            Reply::ApproveWith(_) => "approved with other arguments",
            Reply::Deny(_) => "denied",
            Reply::Abort(_) => "aborted",
            Reply::Value(_) => "answered",
            Reply::Error { .. } => "answered with an error",
            Reply::Cancel(_) => "cancelled",
            Reply::Expired => "expired",
            Reply::Void(_) => "voided",
        })?;
        self.by.iter().try_for_each(|name| write!(f, " by {}", crate::printable::printable(name)))
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Answer({self})")
    }
}
