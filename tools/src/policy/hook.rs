use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Tool;
use crate::record::ResolvedCall;

/// A call whose arguments have passed their checks, as the host's
/// [`before_call`](crate::RuntimeBuilder::before_call) hook sees it.
#[derive(Clone)]
pub struct CheckedCall {
    tool: Tool,
    resolved: ResolvedCall,
}

impl CheckedCall {
    pub(crate) fn new(tool: Tool, resolved: ResolvedCall) -> Self {
        Self { tool, resolved }
    }

    /// The tool that would run.
    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    /// The arguments as a type of yours, secrets included and with every digit. Name only the fields
    /// that you judge, and deny the call if they cannot be read.
    pub fn arguments_as<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.resolved.input())
    }

    /// The arguments that it would get, secrets included. In a `Value` an integer beyond 64 bits is
    /// the nearest float, so judge amounts through [`arguments_as`](Self::arguments_as).
    pub fn arguments(&self) -> Value {
        serde_json::from_str(self.resolved.input()).unwrap_or_default()
    }
}

impl fmt::Debug for CheckedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CheckedCall")
            .field("tool", &self.tool.name())
            .field("arguments", &format_args!("{}", self.resolved.masked_input()))
            .finish()
    }
}

/// What the host's [`before_call`](crate::RuntimeBuilder::before_call) hook says. It can only tighten the policy.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// No objection.
    Allow,
    /// Wait for approval. The approver reads the reason.
    Ask(String),
    /// Do not run the call. The model reads the message.
    Deny(String),
}

impl Verdict {
    /// Wait for approval. The approver reads the reason.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::Ask(reason.into())
    }

    /// Do not run the call. The model reads the message.
    pub fn deny(message: impl Into<String>) -> Self {
        Self::Deny(message.into())
    }
}
