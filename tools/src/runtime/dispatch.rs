//! A turn: which stored turn it is, which of its calls overlap, and what it comes to.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, stream};

use super::pipeline::{Case, Pipeline, Progress};
use super::{DispatchError, Run, RunError};
use crate::journal::{CallLog, Fact, History, Phase};
use crate::record::{Failure, Impact};
use crate::sync::lock;
use crate::{Approval, Call, Decision, Output, Record, Slot, Status};

/// What a turn came to.
#[derive(Debug, Clone)]
#[must_use]
pub enum Dispatched {
    /// One record for each call, in call order.
    Done(Vec<Record>),
    /// The turn is suspended. [Decide](crate::Runtime::decide) these, then [resume](Run::resume) the run.
    Waiting(Vec<Approval>),
}

impl Dispatched {
    /// The records, for a host that expects no wait. Only a runtime with a journal and no approver
    /// suspends a turn, which is then [`RunError::Waiting`].
    pub fn into_records(self) -> Result<Vec<Record>, RunError> {
        match self {
            Self::Done(records) => Ok(records),
            Self::Waiting(approvals) => Err(RunError::Waiting(approvals)),
        }
    }
}

/// How far this owner has come. A reopened run starts again at the first turn, and replays.
#[derive(Default)]
pub(super) struct Cursor {
    /// The turns whose records the caller has received.
    delivered: u32,
    /// The caller dispatched the next turn and dropped the future.
    walked_away: bool,
}

type Turn = Vec<(Slot, Call)>;

fn stored_turn(history: &History, iteration: u32) -> Turn {
    history.turn(iteration).map(|(slot, log)| (slot, log.call.clone())).collect()
}

fn first_difference(stored: &Turn, calls: &[Call], iteration: u32) -> Option<Slot> {
    let same = stored.iter().zip(calls).take_while(|((_, stored), call)| stored.fingerprint() == call.fingerprint());
    let position = same.count();
    (position < stored.len().max(calls.len())).then_some(Slot { iteration, position: position as u32 })
}

fn numbered(iteration: u32, calls: impl IntoIterator<Item = Call>) -> Turn {
    (0..).map(|position| Slot { iteration, position }).zip(calls).collect()
}

impl Run {
    /// Runs a turn's calls. Read-only and `concurrent` ones overlap; any other waits for those
    /// before it and holds back those after it.
    ///
    /// In a reopened run, dispatch the same turns again: calls that have ended are replayed.
    /// If this future is dropped, a write that has started runs on and is recorded; nothing else starts.
    pub async fn dispatch(&self, calls: impl AsRef<[Call]>) -> Result<Dispatched, DispatchError> {
        let calls = calls.as_ref();
        if calls.is_empty() {
            return Ok(Dispatched::Done(Vec::new()));
        }
        let pipeline = self.pipeline().await;
        let turn = self.place(&pipeline, calls)?;
        lock(&self.0.cursor).walked_away = true;
        let finished = self.finish(&pipeline, &turn).await;
        self.advance(turn[0].0.iteration, finished)
    }

    /// Finishes the last stored turn, and any earlier one left unfinished, without asking the model
    /// again. It gives the last turn's records; the next dispatch is a new turn.
    pub async fn resume(&self) -> Result<Dispatched, DispatchError> {
        let pipeline = self.pipeline().await;
        let (last, earlier) = self.0.ledger.read(|history| {
            let unended = history
                .unsettled()
                .filter(|(slot, log)| slot.iteration < history.turns && log.forward.ending.is_none());
            (history.turns, unended.map(|(slot, log)| (slot, log.call.clone())).collect::<Turn>())
        });
        let turn = self.0.ledger.read(|history| stored_turn(history, last));
        self.usable(last).map_err(|error| self.undispatched(&turn, error))?;
        if !earlier.is_empty() {
            let finished = self.finish(&pipeline, &earlier).await;
            if let waiting @ Dispatched::Waiting(_) =
                finished.map_err(|failed| self.undispatched(&turn, failed.error))?
            {
                return Ok(waiting);
            }
        }
        let finished = self.finish(&pipeline, &turn).await;
        self.advance(last, finished)
    }

    /// Makes an unsuccessful call again, with the same idempotency key and a fresh retry budget,
    /// and replaces its record. It must have had no effect, or its tool must be idempotent. A call
    /// that an approver refused stays refused; an approved one is asked about again.
    pub async fn retry(&self, slot: Slot) -> Result<Dispatched, DispatchError> {
        let pipeline = self.pipeline().await;
        let Some(log) = pipeline.past(slot) else {
            return Err(self.undispatched(&Vec::new(), RunError::NotRetryable(slot, "there is no such call")));
        };
        let turn = vec![(slot, log.call.clone())];
        self.usable(u32::MAX).map_err(|error| self.undispatched(&turn, error))?;
        if let Some(mut record) = log.record(slot, Phase::Call, log.call.id()) {
            if let Some(why) = retry_obstacle(&pipeline, slot, &log) {
                self.0.core.review(&mut record).await;
                return Err(DispatchError { error: RunError::NotRetryable(slot, why), records: vec![record] });
            }
            self.0.ledger.note(Fact::Reopened { slot, phase: Phase::Call });
        }
        self.finish(&pipeline, &turn).await
    }

    pub(crate) fn stored_turns(&self) -> u32 {
        self.0.ledger.read(|history| history.turns)
    }

    /// Makes the next dispatch replay the turn after the first `turns`, as if the run were reopened there.
    pub(crate) fn replay_after(&self, turns: u32) {
        *lock(&self.0.cursor) = Cursor { delivered: turns, walked_away: false };
    }

    /// Whether the turn with this number may be run or replayed.
    fn usable(&self, iteration: u32) -> Result<(), RunError> {
        self.0.ledger.health()?;
        self.0.ledger.read(|history| match (history.rollback_began_at, &history.aborted) {
            (Some(_), _) => Err(RunError::RolledBack),
            (None, Some((_, reason))) if iteration > history.turns => Err(RunError::Aborted(reason.clone())),
            _ => Ok(()),
        })
    }

    fn undispatched(&self, turn: &Turn, error: RunError) -> DispatchError {
        let pipeline = self.idle_pipeline();
        // What the run knows of a call still stands: it must not look as if nothing had happened.
        let known = |slot: Slot, call: &Call| {
            let log = pipeline.past(slot).filter(|log| log.call.fingerprint() == call.fingerprint())?;
            log.record(slot, Phase::Call, call.id()).or_else(|| {
                let ending = log.is_write_under_way().then(|| pipeline.abandoned(&log.forward, error.for_model()))?;
                let case = Case { slot, id: call.id().map(str::to_owned), resolved: log.resolved() };
                Some(pipeline.record(case, Phase::Call, ending))
            })
        };
        // A stored result has not passed the host's `after_call` here, so the model does not see it.
        let withheld = |mut record: Record| {
            if self.0.core.after_call.is_some() {
                record.show_instead(Output::new().text(super::WITHHELD));
            }
            record
        };
        let record = |(slot, call): &(Slot, Call)| {
            known(*slot, call).map_or_else(|| self.0.core.undispatched(*slot, call, &error), withheld)
        };
        let records = turn.iter().map(record).collect();
        DispatchError { error, records }
    }

    /// Matches the calls with the stored turn at the cursor, or stores them as a new one.
    fn place(&self, pipeline: &Pipeline, calls: &[Call]) -> Result<Turn, DispatchError> {
        let (iteration, walked_away) = {
            let cursor = lock(&self.0.cursor);
            (cursor.delivered.saturating_add(1), cursor.walked_away)
        };
        let failed = |error| self.undispatched(&numbered(iteration, calls.iter().cloned()), error);
        self.usable(iteration).map_err(failed)?;
        let stored = self.0.ledger.read(|history| stored_turn(history, iteration));
        if stored.is_empty() {
            let calls = self.within_limit(calls);
            self.0.ledger.note(Fact::Turn { calls: calls.clone() });
            return Ok(numbered(iteration, calls));
        }
        match first_difference(&stored, calls, iteration) {
            // The stored calls run, under the ids that the provider has given this time.
            None => Ok(stored.into_iter().zip(calls).map(|((slot, call), new)| (slot, call.with_id_of(new))).collect()),
            Some(_) if walked_away => {
                pipeline.cancel_unstarted(stored.iter().map(|(slot, _)| *slot), "the caller moved on");
                *lock(&self.0.cursor) = Cursor { delivered: iteration, walked_away: false };
                self.place(pipeline, calls)
            }
            Some(slot) => Err(failed(RunError::CallChanged(slot))),
        }
    }

    fn within_limit(&self, calls: &[Call]) -> Vec<Call> {
        let (count, limit) = (calls.len(), self.limits().calls_per_turn);
        let reason = || format!("no call ran: the turn has {count} calls, and the limit `calls_per_turn` is {limit}");
        calls.iter().cloned().map(|call| if count > limit { call.refused(reason()) } else { call }).collect()
    }

    fn advance(
        &self,
        iteration: u32,
        finished: Result<Dispatched, DispatchError>,
    ) -> Result<Dispatched, DispatchError> {
        let is_suspended = matches!(finished, Ok(Dispatched::Waiting(_)));
        let delivered = iteration.saturating_sub(u32::from(is_suspended));
        *lock(&self.0.cursor) = Cursor { delivered, walked_away: false };
        finished
    }

    async fn finish(&self, pipeline: &Arc<Pipeline>, turn: &Turn) -> Result<Dispatched, DispatchError> {
        let ledger = &self.0.ledger;
        // Failures of the journal are gathered at the end. Until then they make each call refuse to start.
        ledger.collect_answers().await.ok();
        let (mut records, approvals) = pipeline.process_turn(turn).await;
        let stored = ledger.flush().await;
        if !approvals.is_empty() {
            if stored.is_ok() {
                return Ok(Dispatched::Waiting(approvals));
            }
            (records, _) = pipeline.process_turn(turn).await;
        }
        for record in &mut records {
            self.0.core.review(record).await;
        }
        let aborted = ledger.read(|history| history.aborted.clone());
        let aborted = aborted.filter(|(at, _)| turn.iter().any(|(slot, _)| slot.iteration >= at.iteration));
        match (stored, aborted) {
            (Err(error), _) => Err(DispatchError { error: error.into(), records }),
            (Ok(()), Some((_, reason))) => Err(DispatchError { error: RunError::Aborted(reason), records }),
            (Ok(()), None) => Ok(Dispatched::Done(records)),
        }
    }
}

fn retry_obstacle(pipeline: &Arc<Pipeline>, slot: Slot, log: &CallLog) -> Option<&'static str> {
    let ending = log.forward.ending.as_ref()?;
    if ending.failure.is_none() {
        Some("it succeeded")
    } else if log.decision().is_some_and(|decision| *decision != Decision::Approve) {
        Some("its approval was refused")
    } else if ending.impact == Impact::None {
        None
    } else {
        let unsafe_to_repeat = "it has or may have had its effect, and the tool is not idempotent";
        pipeline
            .revive(slot, log, None)
            .map_or_else(Some, |job| (!job.tool().is_idempotent()).then_some(unsafe_to_repeat))
    }
}

impl Pipeline {
    async fn process_turn(self: &Arc<Self>, turn: &Turn) -> (Vec<Record>, Vec<Approval>) {
        let overlaps = |call: &Call| self.resolve(call.name()).is_none_or(|found| found.tool.is_concurrent());
        let groups: Vec<_> = turn.chunk_by(|(_, a), (_, b)| overlaps(a) && overlaps(b)).collect();
        let (mut records, mut approvals) = (Vec::with_capacity(turn.len()), Vec::new());
        for group in groups {
            if !approvals.is_empty() {
                for (slot, call) in group {
                    approvals.extend(self.look_ahead(*slot, call).await);
                }
                continue;
            }
            let calls: Vec<_> = group.iter().map(|(slot, call)| self.process(*slot, call.into()).boxed()).collect();
            let mut ending = stream::iter(calls).buffer_unordered(self.core.limits.overlapping_calls.max(1));
            while let Some(progress) = ending.next().await {
                match progress {
                    Progress::Ended(record) => records.push(record),
                    Progress::Waiting(approval) => approvals.push(*approval),
                }
            }
        }
        records.sort_by_key(Record::slot);
        approvals.sort_by_key(Approval::slot);
        (records, approvals)
    }

    async fn look_ahead(self: &Arc<Self>, slot: Slot, call: &Call) -> Option<Approval> {
        let past = self.past(slot).filter(|past| past.forward.ending.is_none() && !past.forward.is_under_way())?;
        let job = self.screen(slot, call.into(), Some(&past)).ok()?;
        job.ask_ahead(Some(&past)).await.map(|approval| *approval)
    }

    /// Ends those of the calls that have neither ended nor may have had an effect.
    pub fn cancel_unstarted(&self, slots: impl IntoIterator<Item = Slot>, why: &str) {
        for slot in slots {
            let Some(log) = self.past(slot).filter(|log| log.forward.ending.is_none() && !log.is_write_under_way())
            else {
                continue;
            };
            let failure = if log.forward.is_under_way() {
                Failure::new(Status::Cancelled, format!("cancelled while running: {why}"))
            } else {
                Failure::never_started(Status::Cancelled, why)
            };
            self.refuse(Case { slot, id: log.call.id().map(str::to_owned), resolved: log.resolved() }, failure);
        }
    }
}
