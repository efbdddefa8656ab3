//! An open run's history and, with a journal, the lease under which it is stored.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::time::Instant;

use super::clock::{Clock, Moment};
use super::entry::{Entry, Fact, Phase, StoredAnswer};
use super::error::JournalError;
use super::history::History;
use super::listing::RunStatus;
use super::store::{AnswerBy, Batch, Claim, ListedCall, NewWait, Parting, Store, encode, parse_answer};
use crate::record::{Reply, Timestamp};
use crate::sync::{lock, run_on};
use crate::{Answer, RunId, Slot};

pub(crate) struct Ledger {
    book: Mutex<Book>,
    lease: Option<Lease>,
    pub clock: Clock,
}

struct Book {
    history: History,
    unwritten: Vec<String>,
    /// The calls that those entries end.
    ended: BTreeSet<Slot>,
    /// The ids of the waits that the store has as open.
    listed: BTreeSet<String>,
    /// How often the run had been marked as ready when this owner last looked, and when it last got as far as it could.
    marks_seen: u64,
    marks_read: u64,
    /// After one failed write the store and the history may differ, so nothing more is written.
    fault: Option<JournalError>,
    is_released: bool,
    stores_excerpts: bool,
}

struct Lease {
    store: Arc<dyn Store>,
    claim: Claim,
    heartbeat: tokio::task::AbortHandle,
    /// Held while a batch is on its way, so that batches arrive in order and later facts share the next.
    writing: tokio::sync::Mutex<()>,
}

impl Book {
    fn new(history: History, marks_seen: u64) -> Mutex<Self> {
        let listed = history.open_questions().map(|(_, question)| question.id.clone()).collect();
        Mutex::new(Self {
            history,
            unwritten: Vec::new(),
            ended: BTreeSet::new(),
            listed,
            marks_seen,
            marks_read: 0,
            fault: None,
            is_released: false,
            stores_excerpts: false,
        })
    }

    /// Whether the run needs anyone again, and when. A mere visit leaves it as ready as it was.
    fn parting(&self, last: Option<Batch>, now: Timestamp) -> Parting {
        let status = self.history.status();
        let marks_read = if status.is_settled() { self.marks_seen } else { self.marks_read };
        let timer = self.history.open_questions().filter_map(|(_, question)| question.expires_at).min();
        let rests = (status.is_settled() || matches!(status, RunStatus::Waiting | RunStatus::UndoFailed))
            && self.fault.is_none()
            && marks_read == self.marks_seen
            && timer.is_none_or(|timer| now < timer);
        Parting { last, marks_read: if rests { marks_read } else { 0 }, rests, timer }
    }

    /// The facts that are not stored yet, if there are any and they may be.
    fn take_batch(&mut self) -> Result<Option<Batch>, JournalError> {
        let Self { history, unwritten, ended, listed, fault, .. } = self;
        if let Some(fault) = fault {
            return Err(fault.clone());
        }
        if unwritten.is_empty() {
            return Ok(None);
        }
        let open: BTreeSet<_> = history.open_questions().map(|(_, question)| &*question.id).collect();
        let closed: Vec<_> = listed.extract_if(.., |id| !open.contains(&**id)).collect();
        let new = history.open_questions().filter(|(_, question)| !listed.contains(&question.id));
        let asked = new.map(|(log, question)| NewWait::of(log, question)).collect::<Result<Vec<_>, _>>()?;
        listed.extend(asked.iter().map(|wait| wait.id.clone()));
        Ok(Some(Batch {
            first: history.length - unwritten.len() as u64,
            entries: std::mem::take(unwritten),
            status: history.status(),
            calls: history.call_count() as u64,
            resumer: history.given.as_ref().and_then(|given| given.resumer.clone()),
            asked,
            closed,
            ended: ListedCall::all(std::mem::take(ended).into_iter().filter_map(|slot| history.call(slot)))?,
        }))
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        let Some(Lease { store, claim, heartbeat, .. }) = &self.lease else { return };
        heartbeat.abort();
        let mut book = lock(&self.book);
        if !book.is_released {
            // A run that was only opened leaves its id free for any request.
            let last = book
                .take_batch()
                .unwrap_or_default()
                .filter(|_| book.history.has_begun() || book.history.rollback_began_at.is_some());
            drop(store.release(claim, book.parting(last, self.clock.earliest())));
        }
    }
}

impl Ledger {
    pub fn in_memory(run: RunId) -> Arc<Self> {
        Arc::new(Self { book: Book::new(History::of(Arc::new(run)), 0), lease: None, clock: Clock::local() })
    }

    pub(super) async fn open(
        store: Arc<dyn Store>,
        run: &RunId,
        lease: Duration,
        create: bool,
    ) -> Result<Arc<Self>, JournalError> {
        let asked_at = Moment::now();
        let acquired = store.acquire(run, lease, create);
        // Runs on, so that a caller who gives up does not leave the lease taken.
        run_on(async move {
            let (claim, stored) = acquired.await?;
            let clock = Clock::heard(stored.now, asked_at);
            let history = stored.fold().inspect_err(|_| drop(store.release(&claim, Parting::default())))?;
            Ok(Arc::new_cyclic(|ledger| {
                let heartbeat = tokio::spawn(beat(Weak::clone(ledger), Arc::downgrade(&store), claim.clone()));
                let lease = Lease { store, claim, heartbeat: heartbeat.abort_handle(), writing: Default::default() };
                Self { book: Book::new(history, stored.answers.marks), lease: Some(lease), clock }
            }))
        })
        .await
    }

    pub fn is_durable(&self) -> bool {
        self.lease.is_some()
    }

    /// The time to store.
    pub fn now(&self) -> Timestamp {
        self.clock.latest_at(Instant::now())
    }

    /// The time to store for a deadline. Whoever waits for it never stops short of `instant`.
    pub fn deadline(&self, instant: Instant) -> Timestamp {
        if self.is_durable() { self.clock.deadline(instant) } else { self.clock.latest_at(instant) }
    }

    #[inline]
    pub fn read<T>(&self, look: impl FnOnce(&History) -> T) -> T {
        look(&lock(&self.book).history)
    }

    /// Reads the history, unless the run is closed or a write has failed.
    pub fn read_sound<T>(&self, look: impl FnOnce(&History) -> T) -> Result<T, JournalError> {
        let book = lock(&self.book);
        match &book.fault {
            Some(fault) => Err(fault.clone()),
            None => Ok(look(&book.history)),
        }
    }

    pub fn health(&self) -> Result<(), JournalError> {
        self.read_sound(|_| ())
    }

    fn fail(&self, error: JournalError) -> JournalError {
        lock(&self.book).fault.get_or_insert(error).clone()
    }

    /// Adds a fact to the history. It becomes durable with the next [`flush`](Self::flush).
    pub fn note(&self, fact: Fact) {
        // Only a stored entry's time is ever read.
        let entry = Entry { at: if self.is_durable() { self.now() } else { Timestamp::default() }, fact };
        let text = self.is_durable().then(|| self.stored_form(&entry));
        let mut book = lock(&self.book);
        if let (Fact::Ended { slot, phase: Phase::Call, .. }, Some(_)) = (&entry.fact, &text) {
            book.ended.insert(*slot);
        }
        match (book.history.apply(entry), text) {
            (Ok(()), None) => {}
            (Ok(()), Some(Ok(text))) => book.unwritten.push(text),
            (Ok(()), Some(Err(error))) => drop(book.fault.get_or_insert(error)),
            (Err(cause), _) => drop(book.fault.get_or_insert(JournalError::storage(cause))),
        }
    }

    /// From now on an ending is stored as its [excerpt](super::CallLog::excerpt_of), if it has one. The history has it whole.
    pub fn store_excerpts(&self) {
        lock(&self.book).stores_excerpts = true;
    }

    fn stored_form(&self, entry: &Entry) -> Result<String, JournalError> {
        let excerpt = || {
            let Fact::Ended { slot, phase: phase @ Phase::Call, ref ending, undelivered } = entry.fact else {
                return None;
            };
            let book = lock(&self.book);
            let ending = book.history.call(slot).filter(|_| book.stores_excerpts)?.excerpt_of(ending)?;
            Some(Entry { at: entry.at, fact: Fact::Ended { slot, phase, ending, undelivered } })
        };
        encode(excerpt().as_ref().unwrap_or(entry))
    }

    /// Makes all facts so far durable. A failure is also kept for [`health`](Self::health).
    pub async fn flush(self: &Arc<Self>) -> Result<(), JournalError> {
        if !self.is_durable() {
            return self.health();
        }
        let ledger = Arc::clone(self);
        // Runs on: a batch that was taken and never sent would leave a gap in the entries.
        run_on(async move { ledger.write_batch().await }).await
    }

    async fn write_batch(&self) -> Result<(), JournalError> {
        let Some(Lease { store, claim, writing, .. }) = &self.lease else { return Ok(()) };
        let _in_order = writing.lock().await;
        let Some(batch) = lock(&self.book).take_batch()? else { return Ok(()) };
        store.append(claim, batch).await.map_err(|error| self.fail(error))
    }

    /// Offers an answer to the call's open wait, and notes the one that stands.
    pub async fn answer(&self, slot: Slot, answer: Answer) -> Result<(), JournalError> {
        let Some(id) = self.open_wait(slot) else { return Ok(()) };
        let mut answer = StoredAnswer { answer, at: self.now() };
        if let Some(Lease { store, claim, .. }) = &self.lease {
            let first = store.answer(&claim.run, &id, encode(&answer)?, AnswerBy::Owner).await;
            let first = first.and_then(|text| text.map(|text| parse_answer(&claim.run, &text)).transpose());
            answer = first.map_err(|error| self.fail(error))?.unwrap_or(answer);
        }
        self.take_in(slot, &id, answer);
        Ok(())
    }

    fn open_wait(&self, slot: Slot) -> Option<String> {
        self.read(|history| Some(history.call(slot)?.open_question()?.id.clone()))
    }

    /// Calls that overlap may each have found the answer.
    fn take_in(&self, slot: Slot, id: &str, answer: StoredAnswer) {
        if self.open_wait(slot).is_some_and(|open| open == id) {
            self.note(Fact::Answered { slot, answer });
        }
    }

    /// Takes in the answers given elsewhere, and closes the waits that have expired.
    pub async fn collect_answers(&self) -> Result<(), JournalError> {
        let Some(Lease { store, claim, .. }) = &self.lease else { return Ok(()) };
        let open: Vec<_> = self.read(|history| {
            history
                .open_questions()
                .map(|(log, question)| (log.slot, question.id.clone(), question.expires_at))
                .collect()
        });
        if open.is_empty() {
            return Ok(());
        }
        let answers = store.answers(&claim.run).await.map_err(|error| self.fail(error))?;
        lock(&self.book).marks_seen = answers.marks;
        let now = self.clock.earliest();
        let mut ended = Vec::new();
        for (slot, id, expiry) in open {
            let given = answers.texts.get(&id).map(|text| parse_answer(&claim.run, text)).transpose();
            match given.map_err(|error| self.fail(error))? {
                Some(answer) => ended.push((answer.at, slot, id, Some(answer))),
                None => ended.extend(expiry.filter(|expiry| *expiry <= now).map(|at| (at, slot, id, None))),
            }
        }
        // In the order in which they happened, since a body may wait for whichever comes first.
        ended.sort_by_key(|(at, ..)| *at);
        for (_, slot, id, answer) in ended {
            match answer {
                Some(answer) => self.take_in(slot, &id, answer),
                None => self.answer(slot, Answer::new(Reply::Expired)).await?,
            }
        }
        Ok(())
    }

    /// The run has got as far as the answers that were collected let it.
    pub fn note_caught_up(&self) {
        let mut book = lock(&self.book);
        book.marks_read = book.marks_seen;
    }

    /// Writes what is left and waits until the lease is given up. From then on nothing is written.
    pub async fn close(&self) -> Result<(), JournalError> {
        let _in_order = OptionFuture::from(self.lease.as_ref().map(|lease| lease.writing.lock())).await;
        let (parting, fault) = {
            let mut book = lock(&self.book);
            let (last, fault) = match book.take_batch() {
                Ok(last) => (last, Ok(())),
                Err(JournalError::Closed(_)) => (None, Ok(())),
                Err(fault) => (None, Err(fault)),
            };
            let parting =
                if self.is_durable() { book.parting(last, self.clock.earliest()) } else { Parting::default() };
            let closed = JournalError::Closed(RunId::clone(&book.history.run));
            book.fault.get_or_insert(closed);
            (parting, fault)
        };
        let Some(Lease { store, claim, heartbeat, .. }) = &self.lease else { return fault };
        heartbeat.abort();
        let released = store.release(claim, parting).await;
        lock(&self.book).is_released = released.is_ok();
        fault.and(released)
    }

    /// Takes this place in a conversation, unless another run has.
    pub async fn join(&self, conversation: &str, place: u64) -> Result<(), JournalError> {
        let Some(Lease { store, claim, .. }) = &self.lease else { return Ok(()) };
        store.join(claim, conversation, place).await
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
