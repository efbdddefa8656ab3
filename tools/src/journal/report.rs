use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::entry::Phase;
use super::error::JournalError;
use super::history::History;
use super::listing::{RunOutcome, RunStatus, RunSummary};
use super::store::Stored;
use crate::record::Timestamp;
use crate::{Approval, Record, Slot};

/// A run as the journal had it at one moment.
#[derive(Clone)]
pub struct RunReport {
    summary: RunSummary,
    /// Includes the answers that the run's owner has not taken in yet.
    pub(crate) history: History,
    pub(crate) read_at: Timestamp,
}

impl RunReport {
    pub(super) fn new(stored: Stored) -> Result<Self, JournalError> {
        Ok(Self { history: stored.fold_with_answers()?, summary: stored.summary, read_at: stored.now })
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

    /// The record of each call that has ended, in call order.
    pub fn records(&self) -> Vec<Record> {
        self.history.records(Phase::Call)
    }

    /// The record of each undo that has ended, under the name and slot of the call that it undoes.
    pub fn undos(&self) -> Vec<Record> {
        self.history.records(Phase::Undo)
    }

    /// The approvals that can be answered.
    pub fn approvals(&self) -> Vec<Approval> {
        self.history.approvals(self.read_at)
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
