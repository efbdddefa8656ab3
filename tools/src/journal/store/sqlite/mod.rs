//! A journal in one SQLite file.

mod calls;
mod database;
mod fault;
mod file;
mod loss;
mod mark;
mod paths;
mod queries;
mod upkeep;
mod waits;
mod watch;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use self::upkeep::SqliteFile;
use self::worker::Worker;
use super::{AnswerBy, Answers, Batch, CallPage, Claim, Due, FoundCall, FoundWait, Parting, Reply, Store, Stored};
use crate::RunId;
use crate::journal::migrate::Opening;
use crate::journal::{Journal, JournalError, RunQuery, RunSummary, WaitQuery};

impl Journal {
    /// Opens the journal in this file, or creates it, and makes it readable by its owner alone. An
    /// older format is migrated.
    ///
    /// Processes on one machine may share the file; it must not be on a network file system. A newer
    /// format, another program's database or a damaged file is [refused](JournalError::Unreadable)
    /// and left as it is. So is one that may have [lost commits](JournalError::Lost): see [`SqliteFile`].
    ///
    /// A thread of the journal's own does the work, on the real clock: under tokio's paused clock,
    /// use [`memory`](Self::memory). Once the last handle is dropped, that thread makes its last commit
    /// before the tokio runtime ends.
    pub async fn sqlite(path: impl AsRef<Path>) -> Result<Self, JournalError> {
        Self::open_sqlite(path.as_ref(), Opening::CreateOrMigrate).await
    }

    /// As [`sqlite`](Self::sqlite), but a mistyped path is an error and not a new journal.
    pub async fn sqlite_existing(path: impl AsRef<Path>) -> Result<Self, JournalError> {
        Self::open_sqlite(path.as_ref(), Opening::Migrate).await
    }

    pub(crate) async fn open_sqlite(path: &Path, opening: Opening) -> Result<Self, JournalError> {
        Ok(Self::new(SqliteStore(Arc::new(Worker::start(path, opening).await?))))
    }
}

struct SqliteStore(Arc<Worker>);

impl Store for SqliteStore {
    fn acquire(&self, run: &RunId, lease: Duration, create: bool) -> Reply<(Claim, Stored)> {
        let run = run.clone();
        self.0.write(move |tables| tables.acquire(run, lease, create))
    }

    fn append(&self, claim: &Claim, batch: Batch) -> Reply<()> {
        let claim = claim.clone();
        self.0.write(move |tables| tables.append(&claim, &batch))
    }

    fn renew(&self, claim: &Claim) -> Reply<()> {
        let claim = claim.clone();
        self.0.write(move |tables| tables.renew(&claim))
    }

    fn release(&self, claim: &Claim, parting: Parting) -> Reply<()> {
        let claim = claim.clone();
        self.0.write(move |tables| tables.release(&claim, &parting))
    }

    fn prune(&self, claim: &Claim) -> Reply<()> {
        let claim = claim.clone();
        let (pruned, erased) = (self.0.write(move |tables| tables.prune(&claim)), self.0.empty_log());
        Box::pin(async { pruned.await.and(erased.await) })
    }

    fn join(&self, claim: &Claim, conversation: &str, place: u64) -> Reply<()> {
        let (claim, conversation) = (claim.clone(), conversation.to_owned());
        self.0.write(move |tables| tables.join(&claim, &conversation, place))
    }

    fn conversation(&self, scope: &str, id: &str) -> Reply<Vec<RunSummary>> {
        let (scope, id) = (scope.to_owned(), id.to_owned());
        self.0.read(move |tables| tables.conversation(&scope, &id))
    }

    fn read(&self, run: &RunId) -> Reply<Stored> {
        let run = run.clone();
        self.0.read(move |tables| tables.read(&run))
    }

    fn answer(&self, run: &RunId, wait: &str, answer: String, by: AnswerBy) -> Reply<Option<String>> {
        let (run, wait) = (run.clone(), wait.to_owned());
        self.0.write(move |tables| tables.answer(&run, &wait, answer, by))
    }

    fn wait(&self, run: &RunId, id: &str) -> Reply<Option<FoundWait>> {
        let (run, id) = (run.clone(), id.to_owned());
        self.0.read(move |tables| tables.wait(&run, &id))
    }

    fn waits(&self, query: &WaitQuery) -> Reply<Vec<(RunId, String)>> {
        let query = query.clone();
        self.0.read(move |tables| tables.waits(&query))
    }

    /// It looks first, so that an idle loop commits nothing.
    fn take_due(&self, resumer: &str, limit: u32) -> Reply<Vec<Due>> {
        let (worker, resumer, own) = (Arc::clone(&self.0), resumer.to_owned(), resumer.to_owned());
        let has_due = self.0.read(move |tables| tables.has_due(&own));
        Box::pin(async move {
            if has_due.await? {
                worker.write(move |tables| tables.take_due(&resumer, limit)).await
            } else {
                Ok(Vec::new())
            }
        })
    }

    fn postpone(&self, due: &Due) -> Reply<()> {
        let due = due.clone();
        self.0.write(move |tables| tables.postpone(&due))
    }

    fn answers(&self, run: &RunId) -> Reply<Answers> {
        let run = run.clone();
        self.0.read(move |tables| tables.answers(&run))
    }

    fn call_kinds(&self) -> Reply<Vec<String>> {
        self.0.read(|tables| tables.call_kinds())
    }

    fn calls(&self, page: CallPage) -> Reply<Vec<FoundCall>> {
        self.0.read(move |tables| tables.calls(&page))
    }

    fn list(&self, query: &RunQuery) -> Reply<Vec<RunSummary>> {
        let query = query.clone();
        self.0.read(move |tables| tables.list(&query))
    }
}
