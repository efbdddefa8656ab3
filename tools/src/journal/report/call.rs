//! A call as it may leave the journal. Its secrets are masked here, for every way of showing it.

use std::time::SystemTime;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::state::CallState;
use super::wait::{Reading, WaitDetails};
use crate::journal::call_log::CallLog;
use crate::journal::entry::{Phase, Role};
use crate::journal::rfc3339;
use crate::record::{Exact, Secrets, Timestamp};
use crate::{Record, Slot, Status};

/// One call of a run, with its approval, its attempts and its undo.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CallDetails {
    /// Its place in the run.
    #[serde(rename = "call", serialize_with = "as_text")]
    pub slot: Slot,
    /// The tool's name.
    #[serde(rename = "name")]
    pub tool: String,
    /// Not so for a body's own wait or sleep, which has a slot and a [`wait`](Self::wait).
    pub is_call: bool,
    /// When its turn was dispatched, or its body asked for it.
    #[serde(serialize_with = "rfc3339::time")]
    pub received_at: SystemTime,
    /// The repaired arguments, with secrets masked. Null if they passed no schema.
    #[serde(rename = "input")]
    pub arguments: Value,
    /// The text that the model sent, only in [`unmasked_details`](crate::journal::RunReport::unmasked_details).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmasked_arguments: Option<String>,
    /// The approval that it needed.
    pub approval: Option<WaitDetails>,
    /// Its wait for a result, or its timer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<WaitDetails>,
    /// What the model asked for, masked, if an approver has edited it.
    #[serde(rename = "askedInput", skip_serializing_if = "Option::is_none")]
    pub asked_arguments: Option<Value>,
    /// What became of the call itself.
    #[serde(flatten)]
    pub execution: Execution,
    /// What became of its undo, if one was begun.
    pub undo: Option<Execution>,
    /// Why a finished rollback left the call's effect in place without trying.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_undone: Option<&'static str>,
}

fn as_text<S: Serializer>(slot: &Slot, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(slot)
}

/// The attempts at a call or at its undo, and what they came to.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Execution {
    /// Where it stands.
    pub state: CallState,
    /// Each attempt, the oldest first.
    pub attempts: Vec<Attempt>,
    /// Its record, once it has ended.
    pub record: Option<Record>,
    /// The sources of the record's error.
    pub causes: Vec<String>,
}

/// One attempt at a call or at its undo.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Attempt {
    /// When it began.
    #[serde(serialize_with = "rfc3339::time")]
    pub started_at: SystemTime,
    /// When it ended, or was found to be lost.
    #[serde(serialize_with = "rfc3339::optional")]
    pub ended_at: Option<SystemTime>,
    /// When it would time out.
    #[serde(serialize_with = "rfc3339::optional")]
    pub deadline: Option<SystemTime>,
    /// Where it stands.
    pub state: CallState,
    /// Why it failed.
    pub error: Option<String>,
    /// The sources of that error.
    pub causes: Vec<String>,
}

impl CallDetails {
    pub(super) fn new(log: &CallLog, is_waiting: bool, run: &Reading<'_>) -> Self {
        let resolved = log.resolved();
        let secrets = resolved.secrets();
        let mut execution = Execution::new(log, Phase::Call, &secrets);
        if is_waiting {
            execution.state = CallState::Waiting;
        }
        let details = |asked| WaitDetails::new(asked, log, is_waiting, run);
        Self {
            slot: log.slot,
            arguments: resolved.masked_input(),
            asked_arguments: resolved.asked.as_deref().map(|asked| Exact(asked).to_value()),
            tool: resolved.tool.into_owned(),
            is_call: log.role == Role::Call,
            received_at: log.received_at.to_system_time(),
            unmasked_arguments: None,
            approval: log.approval.as_deref().map(details),
            wait: log.wait.as_deref().map(details),
            execution,
            undo: Some(Execution::new(log, Phase::Undo, &secrets)).filter(|undo| undo.state != CallState::NotStarted),
            not_undone: None,
        }
    }
}

impl Execution {
    fn new(log: &CallLog, phase: Phase, secrets: &Secrets) -> Self {
        let tries = log.of(phase);
        let record = log.record(phase, log.call.id());
        let state = match &record {
            Some(record) => CallState::ended(record.status(), record.is_in_doubt()),
            None if tries.is_under_way() => CallState::Started,
            None => CallState::NotStarted,
        };
        let attempts = tries.attempts.iter().zip(1..).map(|(attempt, number)| {
            let failed = attempt.failed.as_ref().or(attempt.gave_up.as_ref());
            let (ended_at, state) = match failed {
                Some(failed) => (Some(failed.at), CallState::ended(failed.failure.status, failed.in_doubt)),
                None if number == tries.count() => (record.as_ref().map(|record| record.ended_at().into()), state),
                // A read whose process died is simply made again.
                None => (Some(attempt.started_at), CallState::Ended(Status::Unknown)),
            };
            let mut failure = failed.map(|failed| failed.failure.clone());
            failure.iter_mut().for_each(|failure| secrets.scrub_failure(failure));
            let (error, causes) = failure.map(|failure| (Some(failure.message), failure.causes)).unwrap_or_default();
            Attempt {
                started_at: attempt.started_at.to_system_time(),
                ended_at: ended_at.map(|at| at.max(attempt.started_at).to_system_time()),
                deadline: attempt.deadline.map(Timestamp::to_system_time),
                state,
                error,
                causes,
            }
        });
        let causes = record.as_ref().map(|record| record.causes().to_vec()).unwrap_or_default();
        Self { state, attempts: attempts.collect(), record, causes }
    }
}
