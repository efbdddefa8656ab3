//! A run's state, folded from its entries. The same fold serves a live run and a reopened one.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::RunStatus;
use super::entry::{Answer, Contract, Entry, Fact, Phase};
use crate::record::{Ending, Failure, Impact, Question, ResolvedCall, Timestamp};
use crate::{Approval, Call, Decision, Limits, Record, RunId, Slot};

#[derive(Clone, Default)]
pub(crate) struct History {
    run: Option<Arc<RunId>>,
    /// How many entries have been folded in.
    pub length: u64,
    pub request: Option<String>,
    pub turns: u32,
    pub calls: BTreeMap<Slot, CallLog>,
    pub steps: BTreeMap<String, StepLog>,
    /// The call whose approver aborted the run, and why.
    pub aborted: Option<(Slot, String)>,
    pub rollback_began_at: Option<Timestamp>,
    pub rollback_ended_at: Option<Timestamp>,
    /// The calls that keep the run from being settled, so that its status needs no full scan.
    unsettled: BTreeMap<Slot, RunStatus>,
}

#[derive(Clone)]
pub(crate) struct StepLog {
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the timeline shows it"))]
    pub at: Timestamp,
    pub json: String,
}

#[derive(Clone)]
pub(crate) struct CallLog {
    run: Option<Arc<RunId>>,
    pub call: Call,
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the timeline shows it"))]
    pub received_at: Timestamp,
    pub resolved: Option<ResolvedCall>,
    pub contract: Option<Contract>,
    pub approval: Option<ApprovalLog>,
    pub forward: PhaseLog,
    pub undo: PhaseLog,
}

#[derive(Clone)]
pub(crate) struct ApprovalLog {
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the timeline shows it"))]
    pub asked_at: Timestamp,
    pub question: Question,
    pub answer: Option<Answer>,
}

/// The attempts at a call, or at its undo.
#[derive(Clone, Default)]
pub(crate) struct PhaseLog {
    pub attempts: Vec<AttemptLog>,
    /// The attempts made before the host last reopened it, which the retry policy does not count.
    pub before_reopening: u32,
    pub ending: Option<Ending>,
    /// The entry that first ended it, which orders the rollback.
    pub ended_as: u64,
    /// An ending with an effect that was set aside by reopening.
    pub reopened_from: Option<Ending>,
}

#[derive(Clone)]
pub(crate) struct AttemptLog {
    pub started_at: Timestamp,
    pub deadline: Option<Timestamp>,
    /// Set if another attempt was to follow.
    pub failed: Option<FailedAttempt>,
    /// Set if the tries ended with it, unsuccessfully. It outlasts a settlement or a retry.
    pub gave_up: Option<FailedAttempt>,
}

#[derive(Clone)]
pub(crate) struct FailedAttempt {
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the timeline shows it"))]
    pub at: Timestamp,
    pub failure: Box<Failure>,
    pub in_doubt: bool,
}

impl PhaseLog {
    pub fn count(&self) -> u32 {
        u32::try_from(self.attempts.len()).unwrap_or(u32::MAX)
    }

    pub fn is_under_way(&self) -> bool {
        self.ending.is_none() && self.count() > self.before_reopening
    }

    pub fn impact(&self) -> Option<Impact> {
        self.ending.as_ref().map(|ending| ending.impact)
    }
}

impl CallLog {
    pub fn of(&self, phase: Phase) -> &PhaseLog {
        match phase {
            Phase::Call => &self.forward,
            Phase::Undo => &self.undo,
        }
    }

    fn of_mut(&mut self, phase: Phase) -> &mut PhaseLog {
        match phase {
            Phase::Call => &mut self.forward,
            Phase::Undo => &mut self.undo,
        }
    }

    /// It may have an effect, was started, and has not ended.
    pub fn is_write_under_way(&self) -> bool {
        self.forward.is_under_way() && !self.contract.as_ref().is_some_and(Contract::is_read_only)
    }

    pub fn resolved(&self) -> ResolvedCall {
        self.resolved
            .clone()
            .unwrap_or_else(|| ResolvedCall::unresolved(self.call.name(), Limits::default().output_chars))
    }

    pub fn decision(&self) -> Option<&Decision> {
        Some(&self.approval.as_ref()?.answer.as_ref()?.decision)
    }

    pub fn open_question(&self) -> Option<&Question> {
        let asked = self.approval.as_ref().filter(|asked| asked.answer.is_none() && self.forward.ending.is_none())?;
        Some(&asked.question)
    }

    pub fn record(&self, slot: Slot, phase: Phase, id: Option<&str>) -> Option<Record> {
        let ending = self.of(phase).ending.clone()?;
        Some(
            Record::new(id.map(str::to_owned), slot, self.resolved(), ending)
                .in_run(self.run.clone(), phase == Phase::Undo),
        )
    }

    fn unsettled_as(&self) -> Option<RunStatus> {
        match (self.forward.impact(), self.undo.impact()) {
            (None, _) if self.open_question().is_some() => Some(RunStatus::Waiting),
            (None, _) => Some(RunStatus::Unfinished),
            (Some(Impact::InDoubt), _) | (_, Some(Impact::InDoubt)) => Some(RunStatus::InDoubt),
            (_, Some(Impact::None)) => Some(RunStatus::UndoFailed),
            _ => None,
        }
    }
}

impl History {
    pub fn of(run: &RunId) -> Self {
        Self { run: Some(Arc::new(run.clone())), ..Self::default() }
    }

    /// Fails, with the reason, on an entry that cannot follow those before it.
    pub fn apply(&mut self, Entry { at, fact }: Entry) -> Result<(), String> {
        self.length += 1;
        let length = self.length;
        match fact {
            Fact::Opened { request } => self.request = request,
            Fact::Turn { calls } => self.add_turn(calls, at),
            Fact::Step { key, json } => drop(self.steps.entry(key).or_insert(StepLog { at, json })),
            Fact::Screened { slot, resolved, contract } => {
                self.update(slot, |log| (log.resolved, log.contract) = (Some(resolved), contract))?;
            }
            Fact::Asked { slot, question } => {
                self.update(slot, |log| log.approval = Some(ApprovalLog { asked_at: at, question, answer: None }))?;
            }
            Fact::Answered { slot, answer } => {
                if let Decision::Abort(reason) = &answer.decision {
                    self.aborted.get_or_insert_with(|| (slot, reason.clone()));
                }
                self.update(slot, |log| log.approval.as_mut().map(|asked| asked.answer = Some(answer)))?
                    .ok_or_else(|| format!("call {slot} was answered and never asked about"))?;
            }
            Fact::Started { slot, phase, attempt: _, deadline } => {
                let attempt = AttemptLog { started_at: at, deadline, failed: None, gave_up: None };
                self.update(slot, |log| log.of_mut(phase).attempts.push(attempt))?;
            }
            Fact::Retrying { slot, phase, failure, in_doubt } => {
                let failed = Some(FailedAttempt { at, failure, in_doubt });
                self.update(slot, |log| log.of_mut(phase).attempts.last_mut().map(|last| last.failed = failed))?
                    .ok_or_else(|| format!("call {slot} was retried and never started"))?;
            }
            Fact::Ended { slot, phase, ending } => {
                if phase == Phase::Call && ending.impact == Impact::Made {
                    // An effect that comes to light after a rollback has yet to be undone.
                    self.rollback_ended_at = None;
                }
                self.update(slot, |log| {
                    let tries = log.of_mut(phase);
                    if let (Some(last), Some(failure)) = (tries.attempts.last_mut(), ending.failure.clone()) {
                        let (at, in_doubt) =
                            (ending.started_at.after(ending.duration), ending.impact == Impact::InDoubt);
                        last.gave_up.get_or_insert(FailedAttempt { at, failure, in_doubt });
                    }
                    let was_made = tries.reopened_from.as_ref().is_some_and(|earlier| earlier.impact == Impact::Made);
                    if tries.ending.replace(ending).is_none() && !was_made {
                        tries.ended_as = length;
                    }
                })?;
            }
            Fact::Reopened { slot, phase } => self.update(slot, |log| {
                if phase == Phase::Call {
                    log.approval = None;
                }
                let tries = log.of_mut(phase);
                tries.before_reopening = tries.count();
                tries.reopened_from = tries.ending.take().filter(|ending| ending.impact != Impact::None);
            })?,
            Fact::RollbackBegun => {
                self.rollback_began_at.get_or_insert(at);
                self.rollback_ended_at = None;
            }
            Fact::RollbackEnded => self.rollback_ended_at = Some(at),
        }
        Ok(())
    }

    fn add_turn(&mut self, calls: Vec<Call>, received_at: Timestamp) {
        self.turns = self.turns.saturating_add(1);
        for (call, position) in calls.into_iter().zip(0..) {
            let slot = Slot { iteration: self.turns, position };
            let (resolved, contract, approval, forward, undo) = Default::default();
            let run = self.run.clone();
            self.calls.insert(slot, CallLog { run, call, received_at, resolved, contract, approval, forward, undo });
            self.unsettled.insert(slot, RunStatus::Unfinished);
        }
    }

    fn update<T>(&mut self, slot: Slot, change: impl FnOnce(&mut CallLog) -> T) -> Result<T, String> {
        let log = self.calls.get_mut(&slot).ok_or_else(|| format!("there is no call {slot}"))?;
        let changed = change(log);
        match log.unsettled_as() {
            Some(status) => self.unsettled.insert(slot, status),
            None => self.unsettled.remove(&slot),
        };
        Ok(changed)
    }

    pub fn status(&self) -> RunStatus {
        if self.rollback_began_at.is_some() && self.rollback_ended_at.is_none() {
            return RunStatus::RollingBack;
        }
        let by_urgency = [RunStatus::Waiting, RunStatus::Unfinished, RunStatus::InDoubt, RunStatus::UndoFailed];
        let unsettled = by_urgency.into_iter().find(|status| self.unsettled.values().any(|each| each == status));
        unsettled.unwrap_or(match (self.rollback_ended_at, &self.aborted) {
            (Some(_), _) => RunStatus::RolledBack,
            (None, Some(_)) => RunStatus::Aborted,
            (None, None) => RunStatus::Settled,
        })
    }

    /// The calls that have not ended, are in doubt, or whose undo failed.
    pub fn unsettled(&self) -> impl Iterator<Item = (Slot, &CallLog)> {
        self.unsettled.keys().filter_map(|slot| Some((*slot, self.calls.get(slot)?)))
    }

    pub fn turn(&self, iteration: u32) -> impl Iterator<Item = (Slot, &CallLog)> {
        let slots = Slot { iteration, position: 0 }..=Slot { iteration, position: u32::MAX };
        self.calls.range(slots).map(|(slot, log)| (*slot, log))
    }

    pub fn records(&self) -> Vec<Record> {
        self.calls.iter().filter_map(|(slot, log)| log.record(*slot, Phase::Call, log.call.id())).collect()
    }

    /// The questions that can still be answered, or have expired unanswered.
    pub fn open_questions(&self) -> impl Iterator<Item = (Slot, &CallLog, &Question)> {
        let is_void = self.rollback_began_at.is_some() || self.aborted.is_some();
        self.unsettled().filter(move |_| !is_void).filter_map(|(slot, log)| Some((slot, log, log.open_question()?)))
    }

    pub fn approvals(&self, run: &RunId, now: Timestamp) -> Vec<Approval> {
        let live = self.open_questions().filter(|(_, _, question)| !question.has_expired(now));
        live.map(|(slot, log, question)| Approval::new(run.clone(), slot, &log.resolved(), question.clone())).collect()
    }
}
