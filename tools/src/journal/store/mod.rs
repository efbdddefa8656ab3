//! What a database must do to be a journal. It sees entries and answers only as text.

pub(crate) mod intercept;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::time::Duration;

pub(crate) use self::memory::MemoryStore;
use super::entry::{Answer, Entry};
use super::{History, JournalError, RunQuery, RunStatus, RunSummary};
use crate::RunId;
use crate::record::Timestamp;
use crate::sync::BoxFuture;

pub(crate) type Reply<T> = BoxFuture<'static, Result<T, JournalError>>;

/// All times are the database's. A write succeeds only once it is durable.
///
/// A write under a [`Claim`] checks, in the same transaction, that the epoch is current and the
/// lease has neither expired nor been released; otherwise it fails with `LeaseLost`.
pub(crate) trait Store: Send + Sync + 'static {
    /// Takes the lease with a new epoch and reads the run. Fails with `Busy` while another lease
    /// is live, with `Pruned`, or with `NotFound` unless `create` is set. A new run is `Settled`.
    fn acquire(&self, run: &RunId, lease: Duration, create: bool) -> Reply<(Claim, Stored)>;

    /// Adds entries, all or none, and extends the lease.
    fn append(&self, claim: &Claim, batch: Batch) -> Reply<()>;

    /// Extends the lease.
    fn renew(&self, claim: &Claim) -> Reply<()>;

    /// Gives the lease up, unless another has taken over. It is called from `drop`: it takes effect
    /// even if the reply is never polled, and before any later `acquire` through this store.
    fn release(&self, claim: &Claim) -> Reply<()>;

    /// Deletes the entries and answers, marks the run `Pruned` and releases it.
    fn prune(&self, claim: &Claim) -> Reply<()>;

    /// Reads the run without a lease. Fails with `NotFound` or `Pruned`.
    fn read(&self, run: &RunId) -> Reply<Stored>;

    /// Stores the answer unless there is one, and returns the one that stands. It needs no lease.
    fn answer(&self, run: &RunId, approval: &str, answer: String) -> Reply<String>;

    /// Every approval id of the run that has an answer, with that answer.
    fn answers(&self, run: &RunId) -> Reply<Vec<(String, String)>>;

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
}

pub(crate) struct Stored {
    pub summary: RunSummary,
    pub entries: Vec<String>,
    pub answers: Vec<(String, String)>,
    pub now: Timestamp,
}

impl Stored {
    pub fn fold(&self) -> Result<History, JournalError> {
        let mut history = History::of(&self.summary.id);
        for (index, text) in self.entries.iter().enumerate() {
            let applied = parse::<Entry>(text).and_then(|entry| history.apply(entry));
            applied.map_err(|cause| damaged(&self.summary.id, &format!("entry {index}"), &cause))?;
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
