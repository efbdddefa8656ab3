use std::time::Duration;

use super::schemas::list_problems;
use crate::ToolError;
use crate::output::Payload;
use crate::schema::{Problem, Undecoded};

/// Every way in which a tool's function can fail to give a value.
#[derive(Debug)]
pub(crate) enum FunctionError {
    /// The arguments fit the schema but not the Rust type, so the function never ran.
    Undecodable(Vec<Problem>),
    Error(ToolError),
    /// The function succeeded with this output, and what is around it then failed.
    Overruled(ToolError, Box<Payload>),
    /// The function succeeded and its output cannot be written as JSON.
    Unencodable(String),
    /// The function succeeded elsewhere and its output cannot be sent here. The text follows "its output".
    #[allow(dead_code, reason = "only a tool that runs in another process fails so")]
    Undeliverable(String),
    Panic(String),
    Timeout(Duration),
    Cancelled,
    ProcessDied,
}

impl std::fmt::Display for FunctionError {
    /// The text for the model, which leaves out what a panic said.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Undecodable(problems) => f.write_str(&list_problems("invalid arguments", problems)),
            Self::Error(error) | Self::Overruled(error, _) => error.fmt(f),
            Self::Unencodable(_) => f.write_str("the tool ran, but its output cannot be written as JSON"),
            Self::Undeliverable(why) => write!(f, "the tool ran, but its output {why}"),
            Self::Panic(_) => f.write_str("the tool crashed"),
            Self::Timeout(limit) => write!(f, "timed out after {}", humantime::format_duration(*limit)),
            Self::Cancelled => f.write_str("cancelled while running"),
            Self::ProcessDied => f.write_str("the process stopped while the tool was running"),
        }
    }
}

impl From<Undecoded> for FunctionError {
    fn from(undecoded: Undecoded) -> Self {
        match undecoded {
            Undecoded::Invalid(problems) => Self::Undecodable(problems),
            Undecoded::Unfit(cause) => Self::Error(
                ToolError::permanent("the arguments are valid, but the tool cannot read them").with_cause(cause),
            ),
        }
    }
}

impl FunctionError {
    /// The error that user code returned, if it did.
    pub fn said(&self) -> Option<&ToolError> {
        match self {
            Self::Error(error) | Self::Overruled(error, _) => Some(error),
            _ => None,
        }
    }

    pub fn is_fatal(&self) -> bool {
        self.said().is_some_and(ToolError::is_fatal)
    }

    /// The text for the operator.
    pub fn causes(&self) -> Vec<String> {
        match self {
            Self::Error(error) | Self::Overruled(error, _) => error.causes(),
            Self::Unencodable(text) => vec![text.clone()],
            Self::Panic(text) => vec![format!("panicked: {text}")],
            Self::Undecodable(_) | Self::Undeliverable(_) | Self::Timeout(_) | Self::Cancelled | Self::ProcessDied => {
                Vec::new()
            }
        }
    }

    pub fn into_error(self) -> ToolError {
        match self {
            Self::Error(error) | Self::Overruled(error, _) => error,
            Self::Undecodable(_) => ToolError::permanent(self),
            other => ToolError::unknown(other),
        }
    }
}
