//! The handle that users hold, and an operator's methods on it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::entry::Phase;
use super::error::JournalError;
use super::history::History;
use super::ledger::Ledger;
use super::listing::{Ownership, RunQuery, RunSummary};
use super::report::RunReport;
use super::settle::Settlement;
use super::store::{Due, MemoryStore, Store};
use crate::{RunId, Slot};

/// Stores runs so that they survive their process. Clones share one connection.
///
/// Give it to [`RuntimeBuilder::journal`](crate::RuntimeBuilder::journal). The methods here need
/// no tools, so any process can use them.
///
/// ```
/// use toolwright::{Call, Journal, Runtime, tool};
///
/// /// Charge the card.
/// #[tool(effects(write))]
/// async fn charge() {}
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let journal = Journal::memory(); // or `Journal::sqlite(path)`, or `Journal::postgres(url)`
/// let runtime = Runtime::builder().tools([charge_tool()]).journal(journal.clone()).build()?;
///
/// // A job that is delivered twice makes its call once.
/// for _delivery in 0..2 {
///     let run = runtime.run("order-1042").open().await?;
///     run.dispatch([Call::new("charge", "{}")]).await?.into_records()?;
///     run.close().await?;
/// }
/// assert_eq!(journal.report("order-1042").await?.records().len(), 1);
/// # Ok(()) }
/// ```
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

    /// Says what became of a call in doubt. Nobody may have the run open.
    ///
    /// Once the call's undo has failed, this can still correct the output that the next rollback gives it.
    pub async fn settle(&self, run: impl Into<RunId>, call: Slot, settlement: Settlement) -> Result<(), JournalError> {
        self.settle_phase(run.into(), call, Phase::Call, settlement).await
    }

    /// Says what became of a call's undo that is in doubt, or that failed and was then done by hand.
    /// It runs nothing. Nobody may have the run open.
    pub async fn settle_undo(
        &self,
        run: impl Into<RunId>,
        call: Slot,
        settlement: Settlement,
    ) -> Result<(), JournalError> {
        self.settle_phase(run.into(), call, Phase::Undo, settlement).await
    }

    async fn settle_phase(&self, run: RunId, call: Slot, phase: Phase, word: Settlement) -> Result<(), JournalError> {
        // Tried before taking the lease, since taking and releasing it would hide an orphan.
        let stored = self.store.read(&run).await?;
        word.on(&stored.fold()?, call, phase, stored.now)?;
        let ledger = self.open_run(&run, false).await?;
        let noted = ledger.read(|history| word.on(history, call, phase, ledger.now())).map(|fact| ledger.note(fact));
        ledger.close().await.and(noted)?;
        self.mark_unless_settled(&Due { run, tries: 0 }).await
    }

    /// Deletes a settled run's contents. Its id stays, so that a redelivered request repeats nothing.
    /// A message of a conversation goes only [with all of that](crate::agent::Conversation::delete).
    pub async fn prune(&self, run: impl Into<RunId>) -> Result<(), JournalError> {
        let run = run.into();
        // Looked at before taking the lease, since taking and releasing it would hide an orphan.
        self.check_prunable(&run).await?;
        self.open_settled(&run).await?.prune().await
    }

    /// A live owner is left for taking the lease to find, which waits for a release that is on its way.
    pub(crate) async fn check_prunable(&self, run: &RunId) -> Result<(), JournalError> {
        let RunSummary { id, status, ownership, conversation, .. } = self.store.read(run).await?.summary;
        match (conversation, ownership) {
            (Some((conversation, _)), _) => Err(JournalError::InConversation(id, conversation)),
            _ if !status.is_settled() => Err(JournalError::Unsettled(id, status)),
            (None, Ownership::Orphaned) => Err(JournalError::Orphaned(id)),
            (None, Ownership::Free | Ownership::Held) => Ok(()),
        }
    }

    async fn open_settled(&self, run: &RunId) -> Result<Arc<Ledger>, JournalError> {
        let ledger = self.open_run(run, false).await?;
        match ledger.read(History::status) {
            status if status.is_settled() => Ok(ledger),
            status => Err(JournalError::Unsettled(run.clone(), status)),
        }
    }

    /// Its runs, in order.
    pub(crate) async fn conversation(&self, scope: &str, id: &str) -> Result<Vec<RunSummary>, JournalError> {
        self.store.conversation(scope, id).await
    }

    /// The oldest first, so that what a crash leaves is still a conversation, and no place is given out twice.
    pub(crate) async fn prune_conversation(&self, scope: &str, id: &str) -> Result<(), JournalError> {
        let mut ledgers = Vec::new();
        // One whose owner died has nothing more to do if it is settled, as its agent has stored an outcome.
        for run in self.conversation(scope, id).await? {
            ledgers.push(self.open_settled(run.id()).await?);
        }
        for ledger in ledgers {
            ledger.prune().await?;
        }
        Ok(())
    }

    pub(crate) async fn take_due(&self, resumer: &str, limit: u32) -> Result<Vec<Due>, JournalError> {
        self.store.take_due(resumer, limit).await
    }

    /// Has the run's resumer come back to it, after the wait for so many tries.
    pub(crate) async fn mark_unless_settled(&self, due: &Due) -> Result<(), JournalError> {
        let is_settled = self.store.read(&due.run).await?.summary.status.is_settled();
        if is_settled { Ok(()) } else { self.store.postpone(due).await }
    }

    pub(crate) async fn open_run(&self, run: &RunId, create: bool) -> Result<Arc<Ledger>, JournalError> {
        Ledger::open(Arc::clone(&self.store), run, self.lease, create).await
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Journal").field("lease", &self.lease).finish_non_exhaustive()
    }
}
