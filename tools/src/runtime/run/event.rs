//! What happens in a run, and its JSON.

use std::time::Duration;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::wire::Usage;
use crate::{Approval, Record, RunId, Slot, Wait};

/// Something that happened in a run. Secrets are masked, but for any that a model writes in its text or reasoning.
///
/// It serialises as an object with a `type` such as `awaiting_approval`, and with slots as text such as `2.0/1`.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Event {
    /// The run is open, and the agent is at work on it. Only a [`Feed`](crate::agent::Feed) has this, as its first.
    #[non_exhaustive]
    Began {
        /// The run.
        run: RunId,
    },
    /// A model is asked for a turn.
    #[non_exhaustive]
    Asking {
        /// The sub-agent's call, unless this is of the run's own agent.
        #[serde(serialize_with = "as_optional_text", skip_serializing_if = "Option::is_none")]
        within: Option<Slot>,
        /// The turn, counted from 1.
        turn: u32,
    },
    /// The model wrote this for the user.
    #[non_exhaustive]
    Text {
        /// The sub-agent's call, unless this is of the run's own agent.
        #[serde(serialize_with = "as_optional_text", skip_serializing_if = "Option::is_none")]
        within: Option<Slot>,
        /// What follows the turn's earlier text.
        text: String,
    },
    /// The model showed this of its reasoning.
    #[non_exhaustive]
    Reasoning {
        /// The sub-agent's call, unless this is of the run's own agent.
        #[serde(serialize_with = "as_optional_text", skip_serializing_if = "Option::is_none")]
        within: Option<Slot>,
        /// What follows the turn's earlier reasoning.
        text: String,
    },
    /// The model is writing a call. Those of a tool with secret arguments are left out.
    #[non_exhaustive]
    Arguments {
        /// The call, if the turn is kept.
        #[serde(serialize_with = "as_text")]
        slot: Slot,
        /// The tool's name.
        tool: String,
        /// What follows the call's earlier pieces.
        text: String,
    },
    /// A model's response has ended.
    #[non_exhaustive]
    Usage {
        /// The sub-agent's call, unless this is of the run's own agent.
        #[serde(serialize_with = "as_optional_text", skip_serializing_if = "Option::is_none")]
        within: Option<Slot>,
        /// The model, if the response names it.
        model: Option<String>,
        /// What the response took, which is nothing if it does not say.
        usage: Usage,
        /// What the whole run has taken.
        total: Usage,
    },
    /// The model's turn is stored, and has this call.
    #[non_exhaustive]
    Called {
        /// The call.
        #[serde(serialize_with = "as_text")]
        slot: Slot,
        /// The tool's name or, if there is no such tool, the name that was sent.
        tool: String,
        /// The arguments, as in [`Record::input`].
        arguments: Value,
    },
    /// An attempt began.
    #[non_exhaustive]
    Started {
        /// The call.
        #[serde(serialize_with = "as_text")]
        slot: Slot,
        /// The tool's name.
        tool: String,
        /// The attempt, counted from 1.
        attempt: u32,
    },
    /// The tool reported [progress](crate::Context::progress).
    #[non_exhaustive]
    Progress {
        /// The call.
        #[serde(serialize_with = "as_text")]
        slot: Slot,
        /// What the tool reported.
        update: Value,
    },
    /// The tool [wrote](crate::Context::write) this. Chunks may be joined or parted.
    #[non_exhaustive]
    Output {
        /// The call.
        #[serde(serialize_with = "as_text")]
        slot: Slot,
        /// What follows the call's earlier output.
        text: String,
    },
    /// The reader fell behind, and some of a call's output is missing here.
    #[non_exhaustive]
    MissedOutput {
        /// The call.
        #[serde(serialize_with = "as_text")]
        slot: Slot,
        /// How much is missing.
        bytes: u64,
    },
    /// An attempt failed, and another will follow.
    #[non_exhaustive]
    Retrying {
        /// The call.
        #[serde(serialize_with = "as_text")]
        slot: Slot,
        /// The attempt that failed.
        attempt: u32,
        /// Why it failed.
        error: String,
        /// How long until the next.
        #[serde(rename = "waitMs", serialize_with = "milliseconds")]
        wait: Duration,
    },
    /// A call waits for a yes.
    #[serde(serialize_with = "wait")]
    AwaitingApproval(Box<Approval>),
    /// A call waits for a result, or a body for a value or a timer.
    #[serde(serialize_with = "wait")]
    Waiting(Box<Wait>),
    /// A call ended.
    #[serde(serialize_with = "ended")]
    Ended(Box<Record>),
    /// The reader fell behind and missed this many progress updates.
    #[serde(serialize_with = "count")]
    Missed(u64),
    /// The agent has stopped and the run is closed. Only a [`Feed`](crate::agent::Feed) has this, as its last.
    #[non_exhaustive]
    Finished {
        /// How it stopped.
        #[serde(flatten)]
        finish: Finish,
        /// What the whole run has taken.
        usage: Usage,
    },
}

/// How an agent has stopped, as [`Event::Finished`] tells it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// The model has answered.
    Answered {
        /// The answer, which is JSON if it has a type.
        text: String,
    },
    /// A tool marked `ends_run` succeeded.
    Ended {
        /// Its call.
        #[serde(serialize_with = "as_text")]
        slot: Slot,
        /// Its result.
        text: String,
    },
    /// The run goes on once these are answered.
    Waiting {
        /// All that are open, at any depth.
        waits: Vec<Wait>,
    },
    /// The host cancelled the run.
    Cancelled,
    /// The agent stopped short.
    Failed {
        /// The [name](crate::agent::AgentErrorKind::as_str) of the error's kind.
        kind: String,
        /// Its message. That is for the operator, and can name the model's server.
        error: String,
    },
}

fn as_text<S: Serializer>(slot: &Slot, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(slot)
}

fn as_optional_text<S: Serializer>(slot: &Option<Slot>, serializer: S) -> Result<S::Ok, S::Error> {
    slot.map(|slot| slot.to_string()).serialize(serializer)
}

fn milliseconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(time.as_millis().try_into().unwrap_or(u64::MAX))
}

fn wait<S: Serializer>(wait: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map([("wait", wait)])
}

fn count<S: Serializer>(count: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map([("count", count)])
}

fn ended<S: Serializer>(record: &Record, serializer: S) -> Result<S::Ok, S::Error> {
    let mut members = serializer.serialize_map(Some(2))?;
    members.serialize_entry("slot", &record.slot().to_string())?;
    members.serialize_entry("record", record)?;
    members.end()
}
