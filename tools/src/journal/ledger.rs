//! An open run's history and, with a journal, the lease under which it is stored.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::clock::Clock;
use super::entry::{Answer, Entry, Fact};
use super::store::{Batch, Claim, Store, encode, parse_answer};
use super::{History, Journal, JournalError};
use crate::record::Timestamp;
use crate::sync::{lock, run_on};
use crate::{Decision, RunId, Slot};

pub(crate) const EXPIRED: &str = "nobody answered in time";

pub(crate) struct Ledger {
    book: Mutex<Book>,
    lease: Option<Lease>,
    clock: Clock,
    /// Held while a batch is on its way, so that batches arrive in order and later facts share the next.
    writing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Book {
    history: History,
    unwritten: Vec<String>,
    /// After one failed write the store and the history may differ, so nothing more is written.
    fault: Option<JournalError>,
}

struct Lease {
    store: Arc<dyn Store>,
    claim: Claim,
    heartbeat: tokio::task::AbortHandle,
    is_released: AtomicBool,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.heartbeat.abort();
        if !*self.is_released.get_mut() {
            drop(self.store.release(&self.claim));
        }
    }
}

impl Ledger {
    pub fn in_memory(run: &RunId) -> Arc<Self> {
        let clock = Clock::starting_at(Timestamp::now());
        let book = Mutex::new(Book { history: History::of(run), ..Book::default() });
        Arc::new(Self { book, lease: None, clock, writing: Default::default() })
    }

    pub async fn open(journal: &Journal, run: &RunId, create: bool) -> Result<Arc<Self>, JournalError> {
        let store = Arc::clone(&journal.store);
        let acquired = store.acquire(run, journal.lease, create);
        // Runs on, so that a caller who gives up does not leave the lease taken.
        run_on(async move {
            let (claim, stored) = acquired.await?;
            let ledger = Arc::new_cyclic(|ledger| {
                let heartbeat = tokio::spawn(beat(Weak::clone(ledger), Arc::downgrade(&store), claim.clone()));
                let lease =
                    Some(Lease { store, claim, heartbeat: heartbeat.abort_handle(), is_released: false.into() });
                Self {
                    book: Mutex::default(),
                    lease,
                    clock: Clock::starting_at(stored.now),
                    writing: Default::default(),
                }
            });
            lock(&ledger.book).history = stored.fold()?;
            Ok(ledger)
        })
        .await
    }

    pub fn is_durable(&self) -> bool {
        self.lease.is_some()
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn read<T>(&self, look: impl FnOnce(&History) -> T) -> T {
        look(&lock(&self.book).history)
    }

    pub fn health(&self) -> Result<(), JournalError> {
        lock(&self.book).fault.clone().map_or(Ok(()), Err)
    }

    fn fail(&self, error: JournalError) -> JournalError {
        lock(&self.book).fault.get_or_insert(error).clone()
    }

    /// Adds a fact to the history. It becomes durable with the next [`flush`](Self::flush).
    pub fn note(&self, fact: Fact) {
        let entry = Entry { at: self.now(), fact };
        let text = self.is_durable().then(|| encode(&entry)).transpose();
        let mut book = lock(&self.book);
        match book.history.apply(entry).map_err(JournalError::storage).and(text) {
            Ok(text) => book.unwritten.extend(text),
            Err(error) => drop(book.fault.get_or_insert(error)),
        }
    }

    /// Makes all facts so far durable. A failure is also kept for [`health`](Self::health).
    pub async fn flush(self: &Arc<Self>) -> Result<(), JournalError> {
        if !self.is_durable() {
            return self.health();
        }
        let ledger = Arc::clone(self);
        run_on(async move { ledger.write_batch().await }).await
    }

    async fn write_batch(&self) -> Result<(), JournalError> {
        let _in_order = self.writing.lock().await;
        self.health()?;
        let batch = {
            let Book { history, unwritten, .. } = &mut *lock(&self.book);
            let (first, calls) = (history.length - unwritten.len() as u64, history.calls.len() as u64);
            Batch { first, entries: std::mem::take(unwritten), status: history.status(), calls }
        };
        match &self.lease {
            Some(Lease { store, claim, .. }) if !batch.entries.is_empty() => {
                store.append(claim, batch).await.map_err(|error| self.fail(error))
            }
            _ => Ok(()),
        }
    }

    /// Offers an answer, and notes and returns the one that stands.
    pub async fn answer(&self, slot: Slot, approval: &str, decision: Decision) -> Result<Decision, JournalError> {
        let mut answer = Answer::new(decision, self.now());
        if let Some(Lease { store, claim, .. }) = &self.lease {
            let first = store.answer(&claim.run, approval, encode(&answer)?).await;
            answer = first.and_then(|text| parse_answer(&claim.run, &text)).map_err(|error| self.fail(error))?;
        }
        let decision = answer.decision.clone();
        self.note(Fact::Answered { slot, answer });
        Ok(decision)
    }

    /// Takes in the answers given elsewhere, and closes the questions that have expired.
    pub async fn collect_answers(&self) -> Result<(), JournalError> {
        let Some(Lease { store, claim, .. }) = &self.lease else { return Ok(()) };
        let open: Vec<_> =
            self.read(|history| history.open_questions().map(|(slot, _, question)| (slot, question.clone())).collect());
        if open.is_empty() {
            return Ok(());
        }
        let answers = store.answers(&claim.run).await.map_err(|error| self.fail(error))?;
        for (slot, question) in open {
            if let Some((_, text)) = answers.iter().find(|(id, _)| *id == question.id) {
                let answer = parse_answer(&claim.run, text).map_err(|error| self.fail(error))?;
                self.note(Fact::Answered { slot, answer });
            } else if question.has_expired(self.now()) {
                self.answer(slot, &question.id, Decision::deny(EXPIRED)).await?;
            }
        }
        Ok(())
    }

    /// Writes what is left and waits until the lease is given up. Later writes fail.
    pub async fn close(self: &Arc<Self>) -> Result<(), JournalError> {
        let flushed = self.flush().await;
        let Some(Lease { store, claim, heartbeat, is_released }) = &self.lease else { return flushed };
        heartbeat.abort();
        let released = store.release(claim).await;
        is_released.store(released.is_ok(), Ordering::Relaxed);
        flushed.and(released)
    }

    pub(super) async fn prune(&self) -> Result<(), JournalError> {
        let Some(Lease { store, claim, .. }) = &self.lease else { return Ok(()) };
        store.prune(claim).await
    }
}

/// Holds the store weakly: an aborted task is dropped later, and must not keep a file open until then.
async fn beat(ledger: Weak<Ledger>, store: Weak<dyn Store>, claim: Claim) {
    loop {
        tokio::time::sleep(claim.lease / 3).await;
        let Some(renewal) = store.upgrade().map(|store| store.renew(&claim)) else { return };
        // Any other failure may pass before the lease runs out.
        if let Err(lost @ JournalError::LeaseLost(_)) = renewal.await {
            ledger.upgrade().map(|ledger| ledger.fail(lost));
            return;
        }
    }
}
