//! The handle that users hold, and an operator's methods on it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::entry::Answer;
use super::store::{encode, parse_answer};
use super::{History, JournalError, Ledger, MemoryStore, RunQuery, RunReport, RunSummary, Settlement, Store};
use crate::{Decision, RunId, Slot};

/// Stores runs so that they survive their process. Clones share one connection.
///
/// Give it to [`RuntimeBuilder::journal`](crate::RuntimeBuilder::journal). The methods here need
/// no tools, so any process can use them.
#[derive(Clone)]
pub struct Journal {
    pub(super) store: Arc<dyn Store>,
    pub(super) lease: Duration,
}

impl Journal {
    pub(crate) fn new(store: impl Store) -> Self {
        Self::sharing(Arc::new(store))
    }

    pub(crate) fn sharing(store: Arc<dyn Store>) -> Self {
        Self { store, lease: Duration::from_secs(30) }
    }

    /// A journal in memory, for tests. It keeps every rule of the others, on tokio's clock.
    pub fn memory() -> Self {
        Self::new(MemoryStore::new())
    }

    /// Sets how long a silent owner keeps a run: 30 seconds by default, and at least 30 milliseconds.
    /// A live owner renews its lease three times in that span.
    #[must_use]
    pub fn with_lease(self, lease: Duration) -> Self {
        Self { lease: lease.max(Duration::from_millis(30)), ..self }
    }

    /// A page of runs, the most recently created first.
    pub async fn runs(&self, query: RunQuery) -> Result<Vec<RunSummary>, JournalError> {
        self.store.list(&query).await
    }

    /// Reads a run, also while someone has it open.
    pub async fn report(&self, run: impl Into<RunId>) -> Result<RunReport, JournalError> {
        RunReport::new(self.store.read(&run.into()).await?)
    }

    /// Answers the approval with this [id](crate::Approval::id). The first answer wins. The call
    /// goes on when its run is resumed.
    pub async fn decide(&self, run: impl Into<RunId>, approval: &str, decision: Decision) -> Result<(), JournalError> {
        let run = run.into();
        let stored = self.store.read(&run).await?;
        let given = stored.answers.iter().find(|(id, _)| id == approval).map(|(_, text)| text.clone());
        let ours = Answer::new(decision, stored.now);
        let standing = match given {
            Some(text) => text,
            None if RunReport::new(stored)?.approvals().iter().any(|open| open.id() == approval) => {
                self.store.answer(&run, approval, encode(&ours)?).await?
            }
            None => return Err(JournalError::NoSuchApproval(run, approval.to_owned())),
        };
        let standing = parse_answer(&run, &standing)?;
        if standing == ours { Ok(()) } else { Err(JournalError::AlreadyAnswered(standing.decision)) }
    }

    /// Says what became of a call in doubt or, if its undo is in doubt or failed, of that undo.
    /// Nobody may have the run open.
    pub async fn settle(&self, run: impl Into<RunId>, call: Slot, settlement: Settlement) -> Result<(), JournalError> {
        let run = run.into();
        let fact = |history: &History, now| {
            let fact = history.calls.get(&call).and_then(|log| settlement.clone().into_fact(call, log, now));
            fact.ok_or_else(|| JournalError::NotInDoubt(run.clone(), call))
        };
        // Tried before taking the lease, since taking and releasing it would hide an orphan.
        let stored = self.store.read(&run).await?;
        fact(&stored.fold()?, stored.now)?;
        let ledger = Ledger::open(self, &run, false).await?;
        let noted = ledger.read(|history| fact(history, ledger.now())).map(|fact| ledger.note(fact));
        ledger.close().await.and(noted)
    }

    /// Deletes a settled run's contents. Its id stays, so that a redelivered request repeats nothing.
    pub async fn prune(&self, run: impl Into<RunId>) -> Result<(), JournalError> {
        let run = run.into();
        // Looked at before taking the lease, since taking and releasing it would hide an orphan.
        self.store.read(&run).await?.summary.check_prunable()?;
        let ledger = Ledger::open(self, &run, false).await?;
        match ledger.read(History::status) {
            status if status.is_settled() => ledger.prune().await,
            status => Err(JournalError::Unsettled(run, status)),
        }
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Journal").field("lease", &self.lease).finish_non_exhaustive()
    }
}
