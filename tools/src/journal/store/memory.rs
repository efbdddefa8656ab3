//! A journal that lasts as long as its handles, on tokio's clock.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use super::row::{RunRow, is_listed, ownership, present};
use super::{AnswerBy, Answers, Batch, Claim, Reply, Store, Stored};
use crate::RunId;
use crate::journal::clock::Clock;
use crate::journal::{JournalError, Ownership, RunQuery, RunStatus, RunSummary};
use crate::record::Timestamp;
use crate::sync::lock;

pub(crate) struct MemoryStore {
    runs: Mutex<HashMap<RunId, Row>>,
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
    /// Each open question, with its expiry.
    questions: HashMap<String, Option<Timestamp>>,
    answers: Answers,
}

impl Row {
    fn new(id: RunId, serial: u64, now: Timestamp) -> Self {
        let (status, created_at, updated_at) = (RunStatus::Settled, now, now);
        let (calls, epoch, lease_ends_at, entries, questions, answers) = Default::default();
        Self { id, serial, status, calls, epoch, lease_ends_at, created_at, updated_at, entries, questions, answers }
    }

    fn summary(&self, now: Timestamp) -> Result<RunSummary, JournalError> {
        let Self { serial, calls, lease_ends_at, created_at, updated_at, .. } = *self;
        let (id, status) = (self.id.clone(), self.status.as_str());
        let row = RunRow { id, serial, status, calls, lease_ends_at, lease_length: None, created_at, updated_at };
        row.summary(now).map_err(JournalError::Unreadable)
    }

    fn stored(&self, now: Timestamp) -> Result<Stored, JournalError> {
        Ok(Stored { summary: self.summary(now)?, entries: self.entries.clone(), answers: self.answers.clone(), now })
    }

    fn append(&mut self, batch: Batch, now: Timestamp) {
        debug_assert_eq!(batch.first, self.entries.len() as u64);
        self.entries.extend(batch.entries);
        (self.status, self.calls, self.updated_at) = (batch.status, batch.calls, now);
        if let Some(open) = batch.questions {
            self.questions = open.into_iter().map(|question| (question.id, question.expires_at)).collect();
        }
    }
}

impl MemoryStore {
    pub fn new() -> Self {
        Self { runs: Mutex::default(), clock: Mutex::new(Clock::local()) }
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
            if ownership(row.lease_ends_at, None, now) == Ownership::Held {
                return Err(JournalError::Busy(run.clone()));
            }
            row.epoch += 1;
            row.lease_ends_at = Some(now.after(lease));
            Ok((Claim { run: run.clone(), epoch: row.epoch, lease }, row.stored(now)?))
        })
    }

    fn append(&self, claim: &Claim, batch: Batch) -> Reply<()> {
        self.with_claim(claim, |row, now| row.append(batch, now))
    }

    fn renew(&self, claim: &Claim) -> Reply<()> {
        self.with_claim(claim, |_, _| {})
    }

    fn release(&self, claim: &Claim, last: Option<Batch>) -> Reply<()> {
        let appended = last.map(|batch| self.append(claim, batch));
        drop(self.with_claim(claim, |row, _| row.lease_ends_at = None));
        appended.unwrap_or_else(|| Box::pin(std::future::ready(Ok(()))))
    }

    fn prune(&self, claim: &Claim) -> Reply<()> {
        self.with_claim(claim, |row, _| {
            (row.entries, row.questions, row.answers, row.lease_ends_at) = Default::default();
            row.status = RunStatus::Pruned;
        })
    }

    fn read(&self, run: &RunId) -> Reply<Stored> {
        self.with_run(run, |row, now| row.stored(now))
    }

    fn answer(&self, run: &RunId, approval: &str, answer: String, by: AnswerBy) -> Reply<String> {
        self.with_run(run, |row, now| {
            if let Some(first) = row.answers.get(approval) {
                return Ok(first.clone());
            }
            if let AnswerBy::Outsider { voids_the_rest } = by {
                if !row.questions.get(approval).is_some_and(|expiry| expiry.is_none_or(|expiry| now < expiry)) {
                    return Err(JournalError::NoSuchApproval(run.clone(), approval.to_owned()));
                }
                if voids_the_rest {
                    row.questions.clear();
                }
            }
            row.answers.insert(approval.to_owned(), answer.clone());
            Ok(answer)
        })
    }

    fn answers(&self, run: &RunId) -> Reply<Answers> {
        self.with_run(run, |row, _| Ok(row.answers.clone()))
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
