//! What a database must do to be a journal. It sees entries and answers only as text.

pub(crate) mod intercept;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod row;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::memory::MemoryStore;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteFile;
use super::entry::{Answer, Entry, Fact};
use super::error::JournalError;
use super::history::History;
use super::listing::{RunQuery, RunStatus, RunSummary};
use crate::RunId;
use crate::record::Timestamp;
use crate::sync::BoxFuture;

pub(crate) type Reply<T> = BoxFuture<'static, Result<T, JournalError>>;

/// All times are the database's. A write succeeds only once it is durable.
///
/// A write under a [`Claim`] checks, in the same transaction, that the epoch is current and the
/// lease has not been released; otherwise it fails with `LeaseLost`. Expiry only lets another take
/// over, which changes the epoch, so an owner that is late but not replaced carries on.
pub(crate) trait Store: Send + Sync + 'static {
    /// Takes the lease with a new epoch and reads the run. Fails with `Busy` while another lease
    /// is live, with `Pruned`, or with `NotFound` unless `create` is set. A new run is `Settled`.
    fn acquire(&self, run: &RunId, lease: Duration, create: bool) -> Reply<(Claim, Stored)>;

    /// Adds entries, all or none, and extends the lease.
    fn append(&self, claim: &Claim, batch: Batch) -> Reply<()>;

    /// Extends the lease.
    fn renew(&self, claim: &Claim) -> Reply<()>;

    /// Adds the last entries, if there are any, and gives the lease up unless another has taken over.
    /// It is called from `drop`: it takes effect even if the reply is never polled, and before any
    /// later `acquire` through this store.
    fn release(&self, claim: &Claim, last: Option<Batch>) -> Reply<()>;

    /// Deletes the entries, questions and answers, marks the run `Pruned` and releases it.
    fn prune(&self, claim: &Claim) -> Reply<()>;

    /// Reads the run without a lease. Fails with `NotFound` or `Pruned`.
    fn read(&self, run: &RunId) -> Reply<Stored>;

    /// Stores the answer unless there is one, and returns the one that stands. It needs no lease.
    fn answer(&self, run: &RunId, approval: &str, answer: String, by: AnswerBy) -> Reply<String>;

    /// Every approval id of the run that has an answer, with that answer.
    fn answers(&self, run: &RunId) -> Reply<Answers>;

    /// A page of runs, the most recently created first.
    fn list(&self, query: &RunQuery) -> Reply<Vec<RunSummary>>;
}

/// The right to write to a run.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub run: RunId,
    pub epoch: u64,
    pub lease: Duration,
}

#[derive(Clone)]
pub(crate) struct Batch {
    /// The number of entries before these.
    pub first: u64,
    pub entries: Vec<String>,
    /// The run's status and number of calls after these entries, kept for listing.
    pub status: RunStatus,
    pub calls: u64,
    /// All the questions that are open after these entries, if they are not those from before.
    pub questions: Option<Vec<OpenQuestion>>,
}

/// Listed beside the entries, so that answering it does not take reading the run.
#[derive(Clone, PartialEq)]
pub(crate) struct OpenQuestion {
    pub id: String,
    pub expires_at: Option<Timestamp>,
}

impl OpenQuestion {
    pub fn all(history: &History) -> Vec<Self> {
        let open = history.open_questions();
        open.map(|(_, question)| Self { id: question.id.clone(), expires_at: question.expires_at }).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AnswerBy {
    /// It knows that the question is open, and may answer one that has expired.
    Owner,
    /// Unless the question is listed and has not expired, the answer fails with `NoSuchApproval`.
    Outsider { voids_the_rest: bool },
}

/// The text of each answer, by its approval's id.
pub(crate) type Answers = HashMap<String, String>;

pub(crate) struct Stored {
    pub summary: RunSummary,
    pub entries: Vec<String>,
    pub answers: Answers,
    pub now: Timestamp,
}

impl Stored {
    pub fn fold(&self) -> Result<History, JournalError> {
        let mut history = History::of(Arc::new(self.summary.id.clone()));
        for (index, text) in self.entries.iter().enumerate() {
            let applied = parse::<Entry>(text).and_then(|entry| history.apply(entry));
            applied.map_err(|cause| damaged(&self.summary.id, &format!("entry {index}"), &cause))?;
        }
        Ok(history)
    }

    /// Includes the answers that the run's owner has not taken in yet.
    pub fn fold_with_answers(&self) -> Result<History, JournalError> {
        let mut history = self.fold()?;
        let open = history.open_questions();
        let given: Vec<_> =
            open.filter_map(|(log, question)| Some((log.slot, self.answers.get(&question.id)?))).collect();
        for (slot, text) in given {
            let answer = parse_answer(&self.summary.id, text)?;
            let entry = Entry { at: answer.at, fact: Fact::Answered { slot, answer } };
            history.apply(entry).map_err(JournalError::Unreadable)?;
        }
        Ok(history)
    }
}

pub(super) fn parse_answer(run: &RunId, text: &str) -> Result<Answer, JournalError> {
    parse(text).map_err(|cause| damaged(run, "an answer", &cause))
}

/// Serde's own message could quote a secret, so only the place is reported.
fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| format!("unreadable at byte {}", error.column()))
}

pub(super) fn encode(value: &impl serde::Serialize) -> Result<String, JournalError> {
    serde_json::to_string(value).map_err(JournalError::storage)
}

fn damaged(run: &RunId, place: &str, cause: &str) -> JournalError {
    JournalError::Unreadable(format!("{place} of run `{run}` is damaged: {cause}"))
}
