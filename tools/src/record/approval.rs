use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ResolvedCall, RunId, Slot, Timestamp};

/// A call that waits for a yes. It can be serialised, shown to a person and answered elsewhere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    id: String,
    run: RunId,
    slot: Slot,
    tool: String,
    arguments: Value,
    reason: Option<String>,
    agent_id: Option<String>,
    conversation_id: Option<String>,
    #[serde(with = "rfc3339")]
    expires_at: Option<Timestamp>,
}

/// What a journal stores of an approval, beside the call that it is bound to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Question {
    pub id: String,
    pub reason: Option<String>,
    pub agent_id: Option<String>,
    pub conversation_id: Option<String>,
    pub expires_at: Option<Timestamp>,
}

impl Question {
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires_at.is_some_and(|expiry| expiry <= now)
    }
}

impl Approval {
    pub(crate) fn new(run: RunId, slot: Slot, resolved: &ResolvedCall, question: Question) -> Self {
        let Question { id, reason, agent_id, conversation_id, expires_at } = question;
        let reason = reason.map(|reason| resolved.secrets().scrub_words(reason));
        let (tool, arguments) = (resolved.tool.to_string(), resolved.masked_input());
        Self { id, run, slot, tool, arguments, reason, agent_id, conversation_id, expires_at }
    }

    /// Names this question within its run. Asking again about the same call gives another id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The run that waits. Its id is empty for a call outside any run.
    pub fn run_id(&self) -> &RunId {
        &self.run
    }

    /// The call that waits.
    pub fn slot(&self) -> Slot {
        self.slot
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments that the tool will get, with secrets masked. A number that a `Value` would round,
    /// such as an integer beyond 64 bits, is a string of its digits.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }

    /// Why the policy or the hook asks.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// The agent that made the call, if the host named it.
    pub fn agent_id(&self) -> Option<&str> {
        self.agent_id.as_deref()
    }

    /// The conversation that the call belongs to, if the host named it.
    pub fn conversation_id(&self) -> Option<&str> {
        self.conversation_id.as_deref()
    }

    /// When an unanswered question counts as a no.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.expires_at.map(Timestamp::to_system_time)
    }
}

/// The answer to an [`Approval`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Run the call, once.
    Approve,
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
}

mod rfc3339 {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Timestamp;

    pub fn serialize<S: Serializer>(time: &Option<Timestamp>, serializer: S) -> Result<S::Ok, S::Error> {
        time.map(|time| time.to_string()).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
        let parse = |text: String| humantime::parse_rfc3339(&text).map(Timestamp::from).map_err(D::Error::custom);
        Option::deserialize(deserializer)?.map(parse).transpose()
    }
}
