//! A run's state, folded from its entries. The same fold serves a live run and a reopened one.
//!
//! What is asked on every turn is kept up to date here, so that no question scans the calls.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use super::call_log::{AttemptLog, BodyLog, CallKind, CallLog, FailedAttempt, Standing, WaitLog};
use super::entry::{Entry, Fact, Given, Phase, Role};
use super::listing::{RunOutcome, RunStatus};
use super::spending::Spending;
use crate::record::{Impact, Question, Reply, Timestamp};
use crate::{Call, Record, RunId, Slot, Wait, WaitKind};

#[derive(Clone)]
pub(crate) struct History {
    pub run: Arc<RunId>,
    /// How many entries have been folded in.
    pub length: u64,
    pub is_opened: bool,
    pub request: Option<String>,
    /// The run began in a format that stores what it was given.
    pub stores_given: bool,
    pub given: Option<Box<Given>>,
    pub steps: BTreeMap<String, StepLog>,
    /// The call that aborted the run, and why.
    pub aborted: Option<(Slot, String)>,
    pub rollback_began_at: Option<Timestamp>,
    pub rollback_ended_at: Option<Timestamp>,
    /// An agent or an operation has taken the run on.
    pub is_driven: bool,
    pub outcome: Option<RunOutcome>,
    pub spending: Spending,
    /// The endings that the sinks may not have had.
    pub undelivered: BTreeSet<(Slot, Phase)>,
    /// How many waits have been answered.
    pub answered: u64,
    /// Those of the turns.
    calls: Vec<CallLog>,
    /// What their bodies have asked for.
    inner: BTreeMap<Slot, CallLog>,
    inner_calls: usize,
    /// Where each turn begins in `calls`.
    turn_starts: Vec<usize>,
    /// The calls that keep the run from being settled, by their `Standing`.
    unsettled: [BTreeSet<Slot>; 5],
    standing_effects: usize,
    /// How many calls of each kind a cap counts.
    counted: BTreeMap<CallKind, usize>,
}

#[derive(Clone)]
#[allow(dead_code, reason = "the time is there for a timeline")]
pub(crate) struct StepLog {
    pub at: Timestamp,
    pub json: String,
}

impl History {
    pub fn of(run: Arc<RunId>) -> Self {
        Self {
            run,
            length: 0,
            is_opened: false,
            request: None,
            stores_given: false,
            given: None,
            steps: BTreeMap::new(),
            aborted: None,
            rollback_began_at: None,
            rollback_ended_at: None,
            is_driven: false,
            outcome: None,
            spending: Spending::default(),
            undelivered: BTreeSet::new(),
            answered: 0,
            calls: Vec::new(),
            inner: BTreeMap::new(),
            inner_calls: 0,
            turn_starts: Vec::new(),
            unsettled: Default::default(),
            standing_effects: 0,
            counted: BTreeMap::new(),
        }
    }

    /// Fails, with the reason, on an entry that cannot follow those before it.
    pub fn apply(&mut self, Entry { at, fact }: Entry) -> Result<(), String> {
        self.length += 1;
        let length = self.length;
        match fact {
            Fact::Opened { request, stores_given } => {
                (self.is_opened, self.request, self.stores_given) = (true, request, stores_given);
            }
            Fact::Given(given) => self.given = Some(given),
            Fact::Turn { calls } => self.add_turn(calls, at),
            Fact::Step { key, json } => drop(self.steps.entry(key).or_insert(StepLog { at, json })),
            Fact::Screened { slot, resolved, contract } => {
                self.update(slot, |log| (log.resolved, log.contract) = (Some(resolved), contract))?;
            }
            Fact::Inner { slot, call, role } => self.add_inner(slot, call, role, at)?,
            Fact::Returned { slot } => {
                self.call_mut(slot)?;
                self.body_around(slot)?.returned.push(slot.number());
            }
            Fact::Undoing { slot, failure } => {
                self.call_mut(slot)?.body.get_or_insert_default().undoing = Some(failure)
            }
            Fact::Asked { slot, mut question } => {
                question.asked_at.get_or_insert(at);
                let (kind, asked) = (question.kind, Some(Box::new(WaitLog { question: *question, answer: None })));
                self.update(slot, |log| match kind {
                    WaitKind::Approval => (log.approval, log.wait) = (asked, None),
                    WaitKind::Value | WaitKind::Timer => log.wait = asked,
                })?;
            }
            Fact::Answered { slot, answer } => {
                if let Reply::Abort(reason) = &answer.answer.reply {
                    self.aborted.get_or_insert_with(|| (slot, reason.clone()));
                }
                self.answered += 1;
                self.update(slot, |log| log.last_wait_mut().map(|asked| asked.answer = Some(answer)))?
                    .ok_or_else(|| format!("call {slot} was answered and never asked about"))?;
            }
            Fact::Started { slot, phase, attempt: _, deadline } => {
                let attempts = &mut self.call_mut(slot)?.of_mut(phase).attempts;
                attempts.reserve_exact(usize::from(attempts.is_empty()));
                attempts.push(AttemptLog { started_at: at, deadline, failed: None, gave_up: None });
            }
            Fact::Retrying { slot, phase, failure, in_doubt } => {
                let last = self.call_mut(slot)?.of_mut(phase).attempts.last_mut();
                let last = last.ok_or_else(|| format!("call {slot} was retried and never started"))?;
                last.failed = Some(FailedAttempt { at, failure, in_doubt });
            }
            Fact::Ended { slot, phase, ending, undelivered } => {
                let is_own = phase == Phase::Call && !self.call_mut(slot)?.is_resumable();
                if is_own && ending.impact == Impact::Made {
                    // An effect that comes to light after a rollback has yet to be undone.
                    self.rollback_ended_at = None;
                }
                self.update(slot, |log| log.of_mut(phase).end(ending, length))?;
                if undelivered {
                    self.undelivered.insert((slot, phase));
                }
                if is_own {
                    self.release_bodies_around(slot)?;
                }
            }
            Fact::Delivered { slot, phase } => drop(self.undelivered.remove(&(slot, phase))),
            Fact::Reopened { slot, phase: Phase::Undo } => self.update(slot, |log| log.of_mut(Phase::Undo).reopen())?,
            Fact::Reopened { slot, phase: Phase::Call } => self.reopen(slot)?,
            Fact::Aborted { slot, reason } => drop(self.aborted.get_or_insert((slot, reason))),
            Fact::RollbackBegun => {
                self.rollback_began_at.get_or_insert(at);
                self.rollback_ended_at = None;
            }
            Fact::RollbackEnded => self.rollback_ended_at = Some(at),
            Fact::Driven { outcome } => (self.is_driven, self.outcome) = (true, outcome),
            Fact::Budgeted { within, budget } => self.spending.allow(within, budget),
            Fact::Spent(spent) => self.spending.add(*spent),
        }
        Ok(())
    }

    fn add_turn(&mut self, calls: Vec<Call>, received_at: Timestamp) {
        self.turn_starts.push(self.calls.len());
        let iteration = self.turns();
        for (call, position) in calls.into_iter().zip(0..) {
            let slot = Slot::new(iteration, position);
            self.calls.push(CallLog::new(Arc::clone(&self.run), slot, call, Role::Call, received_at));
            self.unsettled[Standing::Unfinished as usize].insert(slot);
        }
    }

    fn add_inner(&mut self, slot: Slot, call: Call, role: Role, received_at: Timestamp) -> Result<(), String> {
        let body = self.body_around(slot)?;
        if body.asked_after.len() + 1 != usize::from(slot.number()) {
            return Err(format!("call {slot} is out of order"));
        }
        body.asked_after.push(body.returned.len());
        self.inner.insert(slot, CallLog::new(Arc::clone(&self.run), slot, call, role, received_at));
        self.inner_calls += usize::from(role == Role::Call);
        self.unsettled[Standing::Unfinished as usize].insert(slot);
        Ok(())
    }

    fn body_around(&mut self, slot: Slot) -> Result<&mut BodyLog, String> {
        let parent = slot.parent().ok_or_else(|| format!("call {slot} is inside no other"))?;
        Ok(self.call_mut(parent)?.body.get_or_insert_default())
    }

    fn reopen(&mut self, slot: Slot) -> Result<(), String> {
        if slot.is_inner() {
            // Its body has not acted on the result, and will be given the new one. What it got later may hang on that.
            let body = self.body_around(slot)?;
            let acted_on = body.acted_on().len();
            let given = body.returned[acted_on..].iter().rposition(|number| *number == slot.number());
            body.returned.truncate(given.map_or(usize::MAX, |at| acted_on + at));
        }
        self.update(slot, |log| {
            // A body's wait keeps its ticket.
            if log.role == Role::Call {
                (log.approval, log.wait) = (None, None);
            }
            log.forward.reopen();
            log.forward.reopened_from.take_if(|_| log.contract.as_ref().is_some_and(|contract| contract.resumable));
        })
    }

    /// Lets the calls go on that ended in doubt only because this one was.
    fn release_bodies_around(&mut self, slot: Slot) -> Result<(), String> {
        for outer in slot.ancestors() {
            if !self.unsettled[Standing::HeldUp as usize].contains(&outer) || self.has_doubt_inside(outer) {
                break;
            }
            self.update(outer, |log| log.forward.ending = None)?;
            self.rollback_ended_at = None;
        }
        Ok(())
    }

    pub fn has_doubt_inside(&self, slot: Slot) -> bool {
        let later = self.unsettled[Standing::InDoubt as usize].range(slot..).filter(|other| **other != slot);
        let mut inside = later.take_while(|other| slot.holds(**other)).filter_map(|inner| self.call(*inner));
        inside.any(|log| log.forward.impact() == Some(Impact::InDoubt))
    }

    #[inline]
    fn index(&self, slot: Slot) -> Option<usize> {
        let start = self.turn_starts.get((slot.iteration() as usize).checked_sub(1)?)?;
        let index = start.checked_add(slot.position() as usize)?;
        (self.calls.get(index)?.slot == slot).then_some(index)
    }

    #[inline]
    fn call_mut(&mut self, slot: Slot) -> Result<&mut CallLog, String> {
        let log = self.index(slot).map_or_else(|| self.inner.get_mut(&slot), |index| self.calls.get_mut(index));
        log.ok_or_else(|| format!("there is no call {slot}"))
    }

    /// Changes a call, and with it the sets and counts that it is in.
    fn update<T>(&mut self, slot: Slot, change: impl FnOnce(&mut CallLog) -> T) -> Result<T, String> {
        let log = self.call_mut(slot)?;
        let (stood, counted_as) = (log.standing(), log.is_counted().then(|| log.kind()).flatten());
        let changed = change(log);
        let (stands, counts_as) = (log.standing(), log.is_counted().then(|| log.kind()).flatten());
        if stands != stood {
            self.unsettled.get_mut(stood as usize).map(|calls| calls.remove(&slot));
            self.unsettled.get_mut(stands as usize).map(|calls| calls.insert(slot));
            self.standing_effects += usize::from(stands == Standing::EffectStands);
            self.standing_effects -= usize::from(stood == Standing::EffectStands);
        }
        if counts_as != counted_as {
            counted_as.map(|kind| self.counted.entry(kind).and_modify(|count| *count -= 1));
            counts_as.map(|kind| self.counted.entry(kind).and_modify(|count| *count += 1).or_insert(1));
        }
        Ok(changed)
    }

    pub fn status(&self) -> RunStatus {
        if self.rollback_began_at.is_some() && self.rollback_ended_at.is_none() {
            return RunStatus::RollingBack;
        }
        let by_urgency =
            [RunStatus::InDoubt, RunStatus::Waiting, RunStatus::Unfinished, RunStatus::InDoubt, RunStatus::UndoFailed];
        if let Some((status, _)) = by_urgency.into_iter().zip(&self.unsettled).find(|(_, calls)| !calls.is_empty()) {
            return status;
        }
        match &self.outcome {
            _ if self.rollback_ended_at.is_some() && self.standing_effects > 0 => RunStatus::EffectsStand,
            _ if self.rollback_ended_at.is_some() => RunStatus::RolledBack,
            _ if self.aborted.is_some() => RunStatus::Aborted,
            None if self.is_driven => RunStatus::Unfinished,
            None | Some(RunOutcome::Answered) => RunStatus::Settled,
            Some(RunOutcome::Failed(_)) => RunStatus::Failed,
            Some(RunOutcome::Cancelled) => RunStatus::Cancelled,
        }
    }

    pub fn has_begun(&self) -> bool {
        !self.calls.is_empty() || !self.steps.is_empty()
    }

    pub fn turns(&self) -> u32 {
        u32::try_from(self.turn_starts.len()).unwrap_or(u32::MAX)
    }

    /// The calls of the turns, each followed by all that its body has asked for.
    pub fn slots(&self) -> impl Iterator<Item = &CallLog> {
        self.calls.iter().flat_map(|log| [log].into_iter().chain(self.inside(log.slot)))
    }

    /// Every call, inner ones too, in the order of their slots.
    pub fn calls(&self) -> impl Iterator<Item = &CallLog> {
        self.slots().filter(|log| log.role == Role::Call)
    }

    pub fn call_count(&self) -> usize {
        self.calls.len() + self.inner_calls
    }

    /// All that this call's body has asked for, at any depth, in order.
    pub fn inside(&self, slot: Slot) -> impl Iterator<Item = &CallLog> {
        let later = self.inner.range((Excluded(slot), Unbounded)).map(|(_, log)| log);
        later.take_while(move |log| slot.holds(log.slot))
    }

    #[inline]
    pub fn call(&self, slot: Slot) -> Option<&CallLog> {
        self.index(slot).map_or_else(|| self.inner.get(&slot), |index| self.calls.get(index))
    }

    /// This call of a turn and all later ones.
    pub fn calls_from(&self, slot: Slot) -> &[CallLog] {
        self.index(slot).map_or(&[], |index| &self.calls[index..])
    }

    pub fn turn(&self, iteration: u32) -> impl Iterator<Item = &CallLog> {
        let from_its_first = self.calls_from(Slot::new(iteration, 0));
        from_its_first.iter().take_while(move |log| log.slot.iteration() == iteration)
    }

    fn standing(&self, standing: Standing) -> impl Iterator<Item = &CallLog> {
        self.unsettled[standing as usize].iter().filter_map(|slot| self.call(*slot))
    }

    /// All that has not ended, inside calls too, in order.
    pub fn unended(&self) -> impl Iterator<Item = &CallLog> {
        let [_, waiting, unfinished, ..] = &self.unsettled;
        waiting.union(unfinished).filter_map(|slot| self.call(*slot))
    }

    /// The calls that have ended in doubt, in order.
    pub fn in_doubt(&self) -> impl Iterator<Item = &CallLog> {
        self.standing(Standing::InDoubt).filter(|log| log.forward.impact() == Some(Impact::InDoubt))
    }

    /// Each kind of call, with the number that a cap [counts](CallLog::is_counted).
    pub fn counted(&self) -> impl Iterator<Item = (&CallKind, usize)> {
        self.counted.iter().map(|(kind, count)| (kind, *count))
    }

    pub fn records(&self, phase: Phase) -> Vec<Record> {
        self.calls().filter_map(|log| log.record(phase, log.call.id())).collect()
    }

    /// The questions that can still be answered, or have expired unanswered.
    pub fn open_questions(&self) -> impl Iterator<Item = (&CallLog, &Question)> {
        let is_void = self.rollback_began_at.is_some() || self.aborted.is_some();
        self.standing(Standing::Waiting)
            .take_while(move |_| !is_void)
            .filter_map(|log| Some((log, log.open_question()?)))
    }

    /// The waits that can be answered, in the order of their slots.
    pub fn waits(&self, now: Timestamp) -> impl Iterator<Item = Wait> {
        let live = self.open_questions().filter(move |(_, question)| !question.has_expired(now));
        live.map(|(log, question)| log.shown_wait(question))
    }
}
