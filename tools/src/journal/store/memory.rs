//! A journal that lasts as long as its handles, on tokio's clock.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::memory_calls::Calls;
use super::row::{RunRow, is_listed, ownership, present};
use super::{
    AnswerBy, Answers, Batch, CallPage, Claim, Due, FoundCall, FoundWait, NewWait, Parting, Reply, Store, Stored,
    backoff,
};
use crate::RunId;
use crate::journal::clock::Clock;
use crate::journal::{JournalError, Ownership, RunQuery, RunStatus, RunSummary, WaitQuery};
use crate::record::Timestamp;
use crate::sync::lock;

pub(crate) struct MemoryStore {
    runs: Mutex<HashMap<RunId, Row>>,
    calls: Mutex<Calls>,
    /// The runs of each conversation by their place. It is locked after `runs`.
    conversations: Mutex<HashMap<(String, String), BTreeMap<u64, RunId>>>,
    clock: Mutex<Clock>,
}

struct Row {
    id: RunId,
    serial: u64,
    status: RunStatus,
    calls: u64,
    epoch: u64,
    lease_ends_at: Option<Timestamp>,
    created_at: Timestamp,
    updated_at: Timestamp,
    entries: Vec<String>,
    waits: HashMap<String, Listed>,
    answers: Answers,
    resumer: Option<String>,
    due_at: Option<Timestamp>,
    tries: u32,
    conversation: Option<(String, u64)>,
}

struct Listed {
    serial: u64,
    is_open: bool,
    wait: NewWait,
}

impl Listed {
    fn new(wait: NewWait) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        Self { serial: SERIALS.fetch_add(1, Ordering::Relaxed), is_open: true, wait }
    }

    fn can_be_answered(&self, now: Timestamp) -> bool {
        self.is_open && self.wait.expires_at.is_none_or(|expiry| now < expiry)
    }
}

impl Row {
    fn new(id: RunId, serial: u64, now: Timestamp) -> Self {
        let (status, created_at, updated_at) = (RunStatus::Settled, now, now);
        let (calls, epoch, lease_ends_at, entries, waits, answers, resumer, due_at, tries) = Default::default();
        Self {
            id,
            serial,
            status,
            calls,
            epoch,
            lease_ends_at,
            created_at,
            updated_at,
            entries,
            waits,
            answers,
            resumer,
            due_at,
            tries,
            conversation: None,
        }
    }

    fn summary(&self, now: Timestamp) -> Result<RunSummary, JournalError> {
        let Self { serial, calls, lease_ends_at, tries, created_at, updated_at, .. } = *self;
        let (id, status) = (self.id.clone(), self.status.as_str());
        let row = RunRow {
            id,
            serial,
            status,
            calls,
            lease_ends_at,
            lease_length: None,
            tries,
            conversation: self.conversation.clone(),
            created_at,
            updated_at,
        };
        row.summary(now).map_err(JournalError::Unreadable)
    }

    fn stored(&self, now: Timestamp) -> Result<Stored, JournalError> {
        Ok(Stored { summary: self.summary(now)?, entries: self.entries.clone(), answers: self.answers.clone(), now })
    }

    fn append(&mut self, batch: Batch, now: Timestamp) {
        debug_assert_eq!(batch.first, self.entries.len() as u64);
        self.entries.extend(batch.entries);
        (self.status, self.calls, self.updated_at) = (batch.status, batch.calls, now);
        self.close(batch.closed);
        self.waits.extend(batch.asked.into_iter().map(|wait| (wait.id.clone(), Listed::new(wait))));
        self.resumer = batch.resumer;
        self.set_due(self.due_at.or(self.lease_ends_at));
    }

    fn close(&mut self, waits: Vec<String>) {
        waits.into_iter().for_each(|id| drop(self.waits.entry(id).and_modify(|listed| listed.is_open = false)));
    }

    fn set_due(&mut self, at: Option<Timestamp>) {
        self.due_at = self.resumer.as_ref().and(at);
    }

    fn is_held(&self, now: Timestamp) -> bool {
        ownership(self.lease_ends_at, None, now) == Ownership::Held
    }

    fn hand_over(&mut self, tries: u32, now: Timestamp) {
        (self.tries, self.answers.marks) = (tries, self.answers.marks + 1);
        self.set_due(Some(now.after(backoff(tries))));
    }
}

impl MemoryStore {
    pub fn new() -> Self {
        Self {
            runs: Mutex::default(),
            conversations: Mutex::default(),
            calls: Mutex::default(),
            clock: Mutex::new(Clock::local()),
        }
    }

    /// Moves the journal's time forward, and nobody else's.
    pub fn skip(&self, time: Duration) {
        let mut clock = lock(&self.clock);
        *clock = clock.ahead_by(time);
    }

    fn now(&self) -> Timestamp {
        lock(&self.clock).earliest()
    }

    fn with_run<T: Send + 'static>(
        &self,
        run: &RunId,
        act: impl FnOnce(&mut Row, Timestamp) -> Result<T, JournalError>,
    ) -> Reply<T> {
        let mut runs = lock(&self.runs);
        let row = present(run, runs.get_mut(run), |row| row.status);
        Box::pin(std::future::ready(row.and_then(|row| act(row, self.now()))))
    }

    fn with_claim(&self, claim: &Claim, act: impl FnOnce(&mut Row, Timestamp)) -> Reply<()> {
        let mut runs = lock(&self.runs);
        let now = self.now();
        let held = runs.get_mut(&claim.run).filter(|row| row.epoch == claim.epoch && row.lease_ends_at.is_some());
        let acted = held.map(|row| {
            row.lease_ends_at = Some(now.after(claim.lease));
            act(row, now);
        });
        Box::pin(std::future::ready(acted.ok_or_else(|| JournalError::LeaseLost(claim.run.clone()))))
    }
}

impl Store for MemoryStore {
    fn acquire(&self, run: &RunId, lease: Duration, create: bool) -> Reply<(Claim, Stored)> {
        if create {
            let mut runs = lock(&self.runs);
            let serial = runs.len() as u64 + 1;
            runs.entry(run.clone()).or_insert_with(|| Row::new(run.clone(), serial, self.now()));
        }
        self.with_run(run, |row, now| {
            if row.is_held(now) {
                return Err(JournalError::Busy(run.clone()));
            }
            row.epoch += 1;
            row.answers.marks += u64::from(row.lease_ends_at.is_some());
            row.lease_ends_at = Some(now.after(lease));
            row.set_due(row.lease_ends_at);
            Ok((Claim { run: run.clone(), epoch: row.epoch, lease }, row.stored(now)?))
        })
    }

    fn append(&self, claim: &Claim, mut batch: Batch) -> Reply<()> {
        self.with_claim(claim, |row, now| {
            lock(&self.calls).list(&row.id, std::mem::take(&mut batch.ended));
            row.append(batch, now);
        })
    }

    fn renew(&self, claim: &Claim) -> Reply<()> {
        self.with_claim(claim, |_, _| {})
    }

    fn release(&self, claim: &Claim, Parting { last, marks_read, rests, timer }: Parting) -> Reply<()> {
        let appended = last.map(|batch| self.append(claim, batch));
        drop(self.with_claim(claim, |row, now| {
            (row.lease_ends_at, row.answers.marks) = (None, row.answers.marks.saturating_sub(marks_read));
            row.tries = if rests { 0 } else { row.tries };
            row.set_due(if rests && row.answers.marks == 0 { timer } else { Some(now.after(backoff(row.tries))) });
        }));
        appended.unwrap_or_else(|| Box::pin(std::future::ready(Ok(()))))
    }

    fn prune(&self, claim: &Claim) -> Reply<()> {
        self.with_claim(claim, |row, _| {
            (row.entries, row.waits, row.answers, row.lease_ends_at, row.due_at) = Default::default();
            row.status = RunStatus::Pruned;
            if let Some((id, place)) = row.conversation.take() {
                lock(&self.conversations).entry((row.id.scope().to_owned(), id)).or_default().remove(&place);
            }
            lock(&self.calls).prune(&row.id);
        })
    }

    fn join(&self, claim: &Claim, conversation: &str, place: u64) -> Reply<()> {
        self.with_claim(claim, |row, _| {
            let mut conversations = lock(&self.conversations);
            let places = conversations.entry((row.id.scope().to_owned(), conversation.to_owned())).or_default();
            if row.conversation.is_none() && !places.contains_key(&place) {
                places.insert(place, row.id.clone());
                row.conversation = Some((conversation.to_owned(), place));
            }
        })
    }

    fn conversation(&self, scope: &str, id: &str) -> Reply<Vec<RunSummary>> {
        let (runs, conversations, now) = (lock(&self.runs), lock(&self.conversations), self.now());
        let members = conversations.get(&(scope.to_owned(), id.to_owned())).into_iter().flat_map(BTreeMap::values);
        Box::pin(std::future::ready(members.filter_map(|run| runs.get(run)).map(|row| row.summary(now)).collect()))
    }

    fn read(&self, run: &RunId) -> Reply<Stored> {
        self.with_run(run, |row, now| row.stored(now))
    }

    fn answer(&self, run: &RunId, wait: &str, answer: String, by: AnswerBy) -> Reply<Option<String>> {
        self.with_run(run, |row, now| {
            if let Some(first) = row.answers.texts.get(wait) {
                return Ok(Some(first.clone()));
            }
            if let AnswerBy::Outsider { voids_the_rest } = by {
                if !row.waits.get(wait).is_some_and(|listed| listed.can_be_answered(now)) {
                    return Ok(None);
                }
                row.close(if voids_the_rest { row.waits.keys().cloned().collect() } else { vec![wait.to_owned()] });
                row.answers.marks += 1;
                row.set_due(Some(now));
            }
            row.answers.texts.insert(wait.to_owned(), answer.clone());
            Ok(Some(answer))
        })
    }

    fn wait(&self, run: &RunId, id: &str) -> Reply<Option<FoundWait>> {
        self.with_run(run, |row, now| {
            Ok(row.waits.get(id).map(|it| FoundWait { json: it.wait.json.clone(), is_open: it.is_open, now }))
        })
    }

    fn waits(&self, query: &WaitQuery) -> Reply<Vec<(RunId, String)>> {
        let (runs, now) = (lock(&self.runs), self.now());
        let after = query.after.as_ref().and_then(|(run, id)| runs.get(run)?.waits.get(id)).map_or(0, |it| it.serial);
        let rows = runs.values().filter(|row| query.scope.as_ref().is_none_or(|scope| scope == row.id.scope()));
        let all = rows.flat_map(|row| row.waits.values().map(move |listed| (&row.id, listed)));
        let mut open: Vec<_> = all.filter(|(_, listed)| listed.serial > after && listed.can_be_answered(now)).collect();
        open.sort_by_key(|(_, listed)| listed.serial);
        let page = open.into_iter().take(query.limit as usize).map(|(run, it)| (run.clone(), it.wait.json.clone()));
        Box::pin(std::future::ready(Ok(page.collect())))
    }

    fn take_due(&self, resumer: &str, limit: u32) -> Reply<Vec<Due>> {
        let (mut runs, now) = (lock(&self.runs), self.now());
        let is_due = |row: &&mut Row| row.resumer.as_deref() == Some(resumer) && row.due_at.is_some_and(|at| at <= now);
        let mut rows: Vec<_> = runs.values_mut().filter(is_due).collect();
        rows.sort_by_key(|row| (row.due_at, row.serial));
        let mut taken = Vec::new();
        for row in rows.into_iter().take(limit as usize) {
            if row.is_held(now) {
                row.set_due(row.lease_ends_at);
            } else {
                row.hand_over(row.tries.saturating_add(1), now);
                taken.push(Due { run: row.id.clone(), tries: row.tries });
            }
        }
        Box::pin(std::future::ready(Ok(taken)))
    }

    fn postpone(&self, due: &Due) -> Reply<()> {
        self.with_run(&due.run, |row, now| {
            if !row.is_held(now) {
                row.hand_over(due.tries, now);
            }
            Ok(())
        })
    }

    fn answers(&self, run: &RunId) -> Reply<Answers> {
        self.with_run(run, |row, _| Ok(row.answers.clone()))
    }

    fn call_kinds(&self) -> Reply<Vec<String>> {
        Box::pin(std::future::ready(Ok(lock(&self.calls).kinds())))
    }

    fn calls(&self, page: CallPage) -> Reply<Vec<FoundCall>> {
        Box::pin(std::future::ready(Ok(lock(&self.calls).page(page))))
    }

    fn list(&self, query: &RunQuery) -> Reply<Vec<RunSummary>> {
        let now = self.now();
        let is_wanted = |row: &&Row| {
            query.scope.as_ref().is_none_or(|scope| scope == row.id.scope())
                && is_listed(query, row.status)
                && query.before_serial.is_none_or(|serial| row.serial < serial)
                && (!query.orphaned || ownership(row.lease_ends_at, None, now) == Ownership::Orphaned)
        };
        let runs = lock(&self.runs);
        let mut rows: Vec<_> = runs.values().filter(is_wanted).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.serial));
        Box::pin(std::future::ready(rows.iter().take(query.limit as usize).map(|row| row.summary(now)).collect()))
    }
}
