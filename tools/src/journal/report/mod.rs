//! A run as it is read without opening it.

mod call;
mod details;
pub(super) mod state;
mod wait;

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

pub use self::call::{Attempt, CallDetails, Execution};
pub use self::details::{RunDetails, StepDetails};
pub use self::state::{CallState, WaitState};
use self::wait::Reading;
pub use self::wait::{AnswerDetails, WaitDetails};
use super::entry::{Phase, StoredAnswer};
use super::error::JournalError;
use super::history::History;
use super::listing::{RunOutcome, RunStatus, RunSummary};
use super::settle::is_in_question;
use super::store::Stored;
use crate::record::Timestamp;
use crate::wire::Usage;
use crate::{Approval, Record, Slot, Wait};

/// A run as the journal had it at one moment.
#[derive(Clone)]
pub struct RunReport {
    summary: RunSummary,
    /// Includes the answers that the run's owner has not taken in yet.
    history: History,
    late: BTreeMap<String, Vec<StoredAnswer>>,
    read_at: Timestamp,
}

impl RunReport {
    pub(super) fn new(stored: Stored) -> Result<Self, JournalError> {
        Ok(Self {
            history: stored.fold_with_answers()?,
            late: stored.late_answers()?,
            summary: stored.summary,
            read_at: stored.now,
        })
    }

    /// The run's line in a listing.
    pub fn summary(&self) -> &RunSummary {
        &self.summary
    }

    /// Where the run stands.
    pub fn status(&self) -> RunStatus {
        self.summary.status
    }

    /// The run's labels: `agent_id`, `conversation_id`, and [the host's own](crate::RunBuilder::label).
    pub fn labels(&self) -> &BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        self.history.given.as_ref().map_or(&NONE, |given| &given.labels)
    }

    /// How the agent or operation that drives the run has stopped, if there is one and it has.
    pub fn outcome(&self) -> Option<&RunOutcome> {
        self.history.outcome.as_ref()
    }

    /// The tokens that the run's models have used, those of sub-agents included.
    pub fn usage(&self) -> Usage {
        self.history.spending.total
    }

    /// The same by the name of the model, which is empty where a response has none.
    pub fn usage_by_model(&self) -> &BTreeMap<String, Usage> {
        &self.history.spending.by_model
    }

    pub(crate) fn history(&self) -> &History {
        &self.history
    }

    /// The record of each call that has ended, inner ones too, in the order of their slots.
    pub fn records(&self) -> Vec<Record> {
        self.history.records(Phase::Call)
    }

    /// The record of each undo that has ended, under the name and slot of the call that it undoes.
    pub fn undos(&self) -> Vec<Record> {
        self.history.records(Phase::Undo)
    }

    /// The approvals that can be answered.
    pub fn approvals(&self) -> Vec<Approval> {
        self.waits().iter().filter_map(Wait::to_approval).collect()
    }

    /// The waits that are open, of every kind and depth.
    pub fn waits(&self) -> Vec<Wait> {
        self.history.waits(self.read_at).collect()
    }

    fn reading(&self) -> Reading<'_> {
        Reading { read_at: self.read_at, updated_at: self.summary.updated_at, late: &self.late }
    }

    /// All of the run: every call with its approval, attempts and undo, and when each happened. Secrets are masked.
    pub fn details(&self) -> RunDetails {
        RunDetails::new(&self.summary, &self.history, &self.reading(), false)
    }

    /// As [`details`](Self::details), with step results and each call's argument text. Both may hold secrets.
    pub fn unmasked_details(&self) -> RunDetails {
        RunDetails::new(&self.summary, &self.history, &self.reading(), true)
    }

    /// Whether a rollback would undo this call once it is settled as made, and so need its output.
    #[allow(dead_code, reason = "for programs that ask an operator")]
    pub(crate) fn needs_output_to_settle(&self, slot: Slot) -> Option<bool> {
        let log = self.history.call(slot)?;
        Some(log.contract.as_ref().is_some_and(|contract| contract.compensates) && is_in_question(log))
    }

    /// The keys of the stored steps.
    pub fn step_keys(&self) -> impl Iterator<Item = &str> {
        self.history.steps.keys().map(String::as_str)
    }

    /// A step's stored result. It is not masked: a model's reply holds the secrets that it sent.
    pub fn unmasked_step(&self, key: &str) -> Option<Value> {
        serde_json::from_str(&self.history.steps.get(key)?.json).ok()
    }

    /// A call's argument text as the model sent it. It is not masked.
    pub fn unmasked_arguments(&self, slot: Slot) -> Option<&str> {
        Some(self.history.call(slot)?.call.arguments())
    }
}

impl fmt::Debug for RunReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunReport").field("summary", &self.summary).finish_non_exhaustive()
    }
}
