use std::fmt;

use serde_json::Value;

use super::entry::{Entry, Fact, Phase};
use super::store::{Stored, parse_answer};
use super::{History, JournalError, RunStatus, RunSummary};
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
        let mut history = stored.fold()?;
        let open: Vec<_> = history.open_questions().map(|(slot, _, question)| (slot, question.id.clone())).collect();
        for (slot, id) in open {
            if let Some((_, text)) = stored.answers.iter().find(|(answered, _)| *answered == id) {
                let answer = parse_answer(&stored.summary.id, text)?;
                let entry = Entry { at: answer.at, fact: Fact::Answered { slot, answer } };
                history.apply(entry).map_err(JournalError::Unreadable)?;
            }
        }
        Ok(Self { summary: stored.summary, history, read_at: stored.now })
    }

    /// The run's line in a listing.
    pub fn summary(&self) -> &RunSummary {
        &self.summary
    }

    /// Where the run stands.
    pub fn status(&self) -> RunStatus {
        self.summary.status
    }

    /// The record of each call that has ended, in call order.
    pub fn records(&self) -> Vec<Record> {
        self.history.records()
    }

    /// The record of each undo that has ended, under the name and slot of the call that it undoes.
    pub fn undos(&self) -> Vec<Record> {
        self.history.calls.iter().filter_map(|(slot, log)| log.record(*slot, Phase::Undo, log.call.id())).collect()
    }

    /// The approvals that can be answered.
    pub fn approvals(&self) -> Vec<Approval> {
        self.history.approvals(&self.summary.id, self.read_at)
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
        Some(self.history.calls.get(&slot)?.call.arguments())
    }
}

impl fmt::Debug for RunReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunReport").field("summary", &self.summary).finish_non_exhaustive()
    }
}
