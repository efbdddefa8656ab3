//! A journal that lasts as long as its handles, on tokio's clock.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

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
    summary: RunSummary,
    epoch: u64,
    leased_until: Option<Timestamp>,
    entries: Vec<String>,
    /// Each open question, with its expiry.
    questions: HashMap<String, Option<Timestamp>>,
    answers: Answers,
}

impl Row {
    fn new(id: RunId, serial: u64, now: Timestamp) -> Self {
        let (status, ownership) = (RunStatus::Settled, Ownership::Free);
        let summary = RunSummary { id, serial, status, ownership, calls: 0, created_at: now, updated_at: now };
        let (entries, questions, answers) = Default::default();
        Self { summary, epoch: 0, leased_until: None, entries, questions, answers }
    }

    fn ownership(&self, now: Timestamp) -> Ownership {
        match self.leased_until {
            None => Ownership::Free,
            Some(until) if now < until => Ownership::Held,
            Some(_) => Ownership::Orphaned,
        }
    }

    fn summary(&self, now: Timestamp) -> RunSummary {
        RunSummary { ownership: self.ownership(now), ..self.summary.clone() }
    }

    fn stored(&self, now: Timestamp) -> Stored {
        Stored { summary: self.summary(now), entries: self.entries.clone(), answers: self.answers.clone(), now }
    }

    fn append(&mut self, batch: Batch, now: Timestamp) {
        debug_assert_eq!(batch.first, self.entries.len() as u64);
        self.entries.extend(batch.entries);
        (self.summary.status, self.summary.calls, self.summary.updated_at) = (batch.status, batch.calls, now);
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
        Box::pin(std::future::ready(match lock(&self.runs).get_mut(run) {
            None => Err(JournalError::NotFound(run.clone())),
            Some(row) if row.summary.status == RunStatus::Pruned => Err(JournalError::Pruned(run.clone())),
            Some(row) => act(row, self.now()),
        }))
    }

    fn with_claim(&self, claim: &Claim, act: impl FnOnce(&mut Row, Timestamp)) -> Reply<()> {
        let mut runs = lock(&self.runs);
        let now = self.now();
        let held = runs.get_mut(&claim.run).filter(|row| row.epoch == claim.epoch && row.leased_until.is_some());
        let acted = held.map(|row| {
            row.leased_until = Some(now.after(claim.lease));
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
            if row.ownership(now) == Ownership::Held {
                return Err(JournalError::Busy(run.clone()));
            }
            row.epoch += 1;
            row.leased_until = Some(now.after(lease));
            Ok((Claim { run: run.clone(), epoch: row.epoch, lease }, row.stored(now)))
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
        drop(self.with_claim(claim, |row, _| row.leased_until = None));
        appended.unwrap_or_else(|| Box::pin(std::future::ready(Ok(()))))
    }

    fn prune(&self, claim: &Claim) -> Reply<()> {
        self.with_claim(claim, |row, _| {
            (row.entries, row.questions, row.answers, row.leased_until) = Default::default();
            row.summary.status = RunStatus::Pruned;
        })
    }

    fn read(&self, run: &RunId) -> Reply<Stored> {
        self.with_run(run, |row, now| Ok(row.stored(now)))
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
        let is_wanted = |run: &RunSummary| {
            query.scope.as_ref().is_none_or(|scope| scope == run.id.scope())
                && query.status.map_or(run.status != RunStatus::Pruned, |status| status == run.status)
                && query.before_serial.is_none_or(|serial| run.serial < serial)
                && (!query.orphaned || run.ownership == Ownership::Orphaned)
        };
        let mut page: Vec<_> = lock(&self.runs).values().map(|row| row.summary(now)).filter(is_wanted).collect();
        page.sort_by_key(|run| std::cmp::Reverse(run.serial));
        page.truncate(query.limit as usize);
        Box::pin(std::future::ready(Ok(page)))
    }
}
