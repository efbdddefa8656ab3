//! A store that shows each write to a hook, before and after its commit.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::FutureExt;

use super::{AnswerBy, Answers, Batch, CallPage, Claim, Due, FoundCall, FoundWait, Parting, Reply, Store, Stored};
use crate::RunId;
use crate::journal::entry::{Entry, Fact, Phase};
use crate::journal::{Journal, JournalError, RunQuery, RunSummary, WaitQuery};
use crate::sync::BoxFuture;

/// The moment just before a journal write, or just after its commit.
///
/// It is shown as, for example, `after write 2 (started 1.0)`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Boundary {
    write: u32,
    is_committed: bool,
    what: String,
}

impl Boundary {
    /// Which write it belongs to, counted from 1.
    pub fn write(&self) -> u32 {
        self.write
    }

    /// Whether the write is durable by now.
    pub fn is_committed(&self) -> bool {
        self.is_committed
    }
}

impl fmt::Display for Boundary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} write {} ({})", if self.is_committed { "after" } else { "before" }, self.write, self.what)
    }
}

/// Ends a write with an error, now or later.
pub(crate) type Interruption = BoxFuture<'static, JournalError>;

type Hook = dyn Fn(&Boundary) -> Option<Interruption> + Send + Sync;

struct Intercepted {
    inner: Arc<dyn Store>,
    hook: Arc<Hook>,
    writes: AtomicU32,
}

impl Journal {
    pub(crate) fn intercepted(&self, hook: impl Fn(&Boundary) -> Option<Interruption> + Send + Sync + 'static) -> Self {
        let store = Intercepted { inner: Arc::clone(&self.store), hook: Arc::new(hook), writes: AtomicU32::new(0) };
        Self { store: Arc::new(store), ..self.clone() }
    }
}

impl Intercepted {
    fn write<T: Send + 'static>(&self, what: impl Into<String>, write: impl FnOnce() -> Reply<T>) -> Reply<T> {
        let number = self.writes.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        let before = Boundary { write: number, is_committed: false, what: what.into() };
        if let Some(interruption) = (self.hook)(&before) {
            return Box::pin(interruption.map(Err));
        }
        let (written, hook) = (write(), Arc::clone(&self.hook));
        Box::pin(async move {
            let reply = written.await?;
            match hook(&Boundary { is_committed: true, ..before }) {
                Some(interruption) => Err(interruption.await),
                None => Ok(reply),
            }
        })
    }
}

/// Names a batch by its last entry, which is the one that the write was made for.
fn describe(batch: &Batch) -> String {
    let last = batch.entries.last().and_then(|json| serde_json::from_str::<Entry>(json).ok());
    let (verb, slot, phase) = match last.map(|entry| entry.fact) {
        Some(Fact::Started { slot, phase, .. }) => ("started", slot, phase),
        Some(Fact::Retrying { slot, phase, .. }) => ("retrying", slot, phase),
        Some(Fact::Ended { slot, phase, .. }) => ("ended", slot, phase),
        Some(Fact::Asked { slot, .. }) => ("asked about", slot, Phase::Call),
        Some(Fact::Undoing { slot, .. }) => ("undoing what is inside", slot, Phase::Call),
        Some(Fact::Step { key, .. }) => return format!("step {key:?}"),
        Some(Fact::Opened { .. } | Fact::Given(_)) => return "opened".into(),
        Some(Fact::Driven { .. }) => return "outcome".into(),
        Some(Fact::RollbackBegun) => return "rollback begun".into(),
        Some(Fact::RollbackEnded) => return "rollback ended".into(),
        _ => return "entries".into(),
    };
    format!("{verb} {}{slot}", if phase == Phase::Undo { "the undo of " } else { "" })
}

impl Store for Intercepted {
    fn acquire(&self, run: &RunId, lease: Duration, create: bool) -> Reply<(Claim, Stored)> {
        self.write("lease taken", || self.inner.acquire(run, lease, create))
    }

    fn append(&self, claim: &Claim, batch: Batch) -> Reply<()> {
        self.write(describe(&batch), || self.inner.append(claim, batch))
    }

    /// Not shown: renewals follow the clock, so they would number the writes differently each time.
    fn renew(&self, claim: &Claim) -> Reply<()> {
        self.inner.renew(claim)
    }

    fn release(&self, claim: &Claim, parting: Parting) -> Reply<()> {
        self.write("lease given up", || self.inner.release(claim, parting))
    }

    fn prune(&self, claim: &Claim) -> Reply<()> {
        self.write("pruned", || self.inner.prune(claim))
    }

    fn join(&self, claim: &Claim, conversation: &str, place: u64) -> Reply<()> {
        self.write("conversation joined", || self.inner.join(claim, conversation, place))
    }

    fn conversation(&self, scope: &str, id: &str) -> Reply<Vec<RunSummary>> {
        self.inner.conversation(scope, id)
    }

    fn read(&self, run: &RunId) -> Reply<Stored> {
        self.inner.read(run)
    }

    fn answer(&self, run: &RunId, wait: &str, answer: String, by: AnswerBy) -> Reply<Option<String>> {
        self.write("answer", || self.inner.answer(run, wait, answer, by))
    }

    fn wait(&self, run: &RunId, id: &str) -> Reply<Option<FoundWait>> {
        self.inner.wait(run, id)
    }

    fn waits(&self, query: &WaitQuery) -> Reply<Vec<(RunId, String)>> {
        self.inner.waits(query)
    }

    /// Not shown, like renewals.
    fn take_due(&self, resumer: &str, limit: u32) -> Reply<Vec<Due>> {
        self.inner.take_due(resumer, limit)
    }

    fn postpone(&self, due: &Due) -> Reply<()> {
        self.inner.postpone(due)
    }

    fn answers(&self, run: &RunId) -> Reply<Answers> {
        self.inner.answers(run)
    }

    fn call_kinds(&self) -> Reply<Vec<String>> {
        self.inner.call_kinds()
    }

    fn calls(&self, page: CallPage) -> Reply<Vec<FoundCall>> {
        self.inner.calls(page)
    }

    fn list(&self, query: &RunQuery) -> Reply<Vec<RunSummary>> {
        self.inner.list(query)
    }
}
