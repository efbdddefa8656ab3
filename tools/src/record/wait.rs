//! A call that waits for an answer.

use std::ops::Deref;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ResolvedCall, RunId, Slot, Timestamp};
use crate::output::Payload;
use crate::schema::Schema;

/// Something that a run waits for. It can be serialised, shown to a person and answered elsewhere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    id: String,
    #[serde(default)]
    kind: WaitKind,
    run: RunId,
    slot: Slot,
    tool: String,
    arguments: Value,
    reason: Option<String>,
    agent_id: Option<String>,
    conversation_id: Option<String>,
    #[serde(default, with = "rfc3339")]
    asked_at: Option<Timestamp>,
    #[serde(with = "rfc3339")]
    expires_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    schema: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    idempotency_key: Option<String>,
}

/// What a [`Wait`] is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitKind {
    /// A [`Decision`](crate::Decision) on whether a call may run.
    #[default]
    Approval,
    /// A value or an error: the result of an `external` tool, or what a body [waits for](crate::Context::wait_for).
    Value,
    /// The end of a [sleep](crate::Context::sleep). It needs no answer, and is due when it expires.
    Timer,
}

/// A [`Wait`] for a yes, as an approver gets it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Approval(pub(crate) Wait);

impl Deref for Approval {
    type Target = Wait;

    fn deref(&self) -> &Wait {
        &self.0
    }
}

/// What a journal stores of a wait, beside the call that it is bound to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Question {
    pub id: String,
    pub kind: WaitKind,
    pub reason: Option<String>,
    pub agent_id: Option<String>,
    pub conversation_id: Option<String>,
    /// Format 1 has it only as the time of the entry.
    pub asked_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
    /// Of the value or, for an approval, of the arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
}

impl Question {
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires_at.is_some_and(|expiry| expiry <= now)
    }

    /// A value that answers it, with the places that the stored schema marks as secret.
    pub fn marked(&self, json: &str) -> Payload {
        let schema = self.schema.clone().and_then(|schema| Schema::compile_output(schema).ok());
        let places = schema.filter(Schema::has_secrets).map(|schema| schema.secret_pointers(json));
        Payload { secrets: places.filter(|places| !places.is_empty()).map(Into::into), ..Payload::plain(json) }
    }
}

impl WaitKind {
    /// The name that the kind has in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Value => "value",
            Self::Timer => "timer",
        }
    }
}

impl Wait {
    pub(crate) fn new(run: RunId, slot: Slot, resolved: &ResolvedCall, question: Question) -> Self {
        let Question {
            id, kind, reason, agent_id, conversation_id, asked_at, expires_at, schema, idempotency_key, ..
        } = question;
        let reason = reason.map(|reason| resolved.secrets().scrub_words(reason));
        let (tool, arguments) = (resolved.tool.to_string(), resolved.masked_input());
        Self {
            id,
            kind,
            run,
            slot,
            tool,
            arguments,
            reason,
            agent_id,
            conversation_id,
            asked_at,
            expires_at,
            schema,
            idempotency_key,
        }
    }

    /// Names this wait within its run. Asking again about the same call gives another id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What it waits for.
    pub fn kind(&self) -> WaitKind {
        self.kind
    }

    /// The same as an approval, if it is one.
    pub fn to_approval(&self) -> Option<Approval> {
        (self.kind == WaitKind::Approval).then(|| Approval(self.clone()))
    }

    /// The run that waits. Its id is empty for a call outside any run.
    pub fn run_id(&self) -> &RunId {
        &self.run
    }

    /// The call that waits.
    pub fn slot(&self) -> Slot {
        self.slot
    }

    /// The tool's name, or the name that was given to [`wait_for`](crate::Context::wait_for).
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The call's checked arguments, with secrets masked. A number that a `Value` would round,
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

    /// When it began.
    pub fn asked_at(&self) -> SystemTime {
        self.asked_at.unwrap_or_default().to_system_time()
    }

    /// When it ends unanswered.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.expires_at.map(Timestamp::to_system_time)
    }

    /// The JSON Schema that a value must fit or, for an approval, that edited arguments must.
    pub fn schema(&self) -> Option<&Value> {
        self.schema.as_ref()
    }

    /// The key of an `external` call. A wait may be shown twice, so whoever acts on it should act once for each key.
    pub fn idempotency_key(&self) -> Option<&str> {
        self.idempotency_key.as_deref()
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
