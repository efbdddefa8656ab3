//! The way of one call through the stages, and its end.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tracing::Span;

use super::gate::Gate;
use super::halt::Halt;
use super::run::Shared;
use super::{Core, Event, trace};
use crate::journal::{CallLog, Fact, Ledger, Phase};
use crate::record::{Ending, Failure, Impact, ResolvedCall, Timestamp};
use crate::sync::Signal;
use crate::tool::{Environment, Resolved};
use crate::{Approval, Call, Record, Slot, ToolSet};

/// All that a call needs from its surroundings. A write that runs on keeps it alive.
#[repr(align(128))] // Keeps the reference counts of different threads' lanes apart.
pub(super) struct Pipeline {
    pub core: Arc<Core>,
    pub tools: ToolSet,
    pub environment: Arc<Environment>,
    pub run: Option<Arc<Shared>>,
    /// A rollback goes on although the run was cancelled or aborted.
    pub is_rollback: bool,
    /// The run's next turn waits for this, and so for every write of this one.
    pub _turn: Option<OwnedMutexGuard<()>>,
}

/// A [`Call`], borrowed.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub id: Option<&'a str>,
    pub name: &'a str,
    pub arguments: &'a str,
    pub refusal: Option<&'a str>,
    pub timeout: Option<Duration>,
    /// The call as its run stored it, from which the idempotency key is made.
    pub stored: Option<&'a Call>,
}

impl<'a> From<&'a Call> for Request<'a> {
    fn from(call: &'a Call) -> Self {
        let (id, name, arguments) = (call.id(), call.name(), call.arguments());
        Self { id, name, arguments, refusal: call.refusal(), timeout: call.timeout(), stored: Some(call) }
    }
}

#[expect(
    clippy::large_enum_variant,
    reason = "nearly every call ends, and boxing its record would cost each an allocation"
)]
pub(super) enum Progress {
    Ended(Record),
    Waiting(Box<Approval>),
}

/// Which call an ending belongs to.
pub(super) struct Case {
    pub slot: Slot,
    pub id: Option<String>,
    pub resolved: ResolvedCall,
}

impl Pipeline {
    pub fn outside_runs(core: &Arc<Core>) -> Self {
        let (tools, environment) = (core.tools.clone(), Arc::new(core.environment.clone()));
        Self { core: Arc::clone(core), tools, environment, run: None, is_rollback: false, _turn: None }
    }

    pub fn resolve(&self, name: &str) -> Option<Resolved<'_>> {
        self.tools.resolve(name, self.core.repair)
    }

    pub fn ledger(&self) -> Option<&Arc<Ledger>> {
        self.run.as_ref().map(|run| &run.ledger)
    }

    pub fn cancel(&self) -> Option<&Signal> {
        self.run.as_ref().filter(|_| !self.is_rollback).map(|run| &run.cancel)
    }

    pub fn now(&self) -> Timestamp {
        self.ledger().map_or_else(Timestamp::now, |ledger| ledger.now())
    }

    pub fn note(&self, fact: impl FnOnce() -> Fact) {
        if let Some(ledger) = self.ledger() {
            ledger.note(fact());
        }
    }

    /// Whether all facts so far are stored. The ledger keeps a failure for the turn's result.
    pub async fn flush(&self) -> bool {
        match self.ledger() {
            Some(ledger) => ledger.flush().await.is_ok(),
            None => true,
        }
    }

    pub fn announce(&self, event: impl FnOnce() -> Event) {
        if let Some(run) = &self.run {
            run.events.announce(event);
        }
    }

    pub fn past(&self, slot: Slot) -> Option<Box<CallLog>> {
        self.ledger()?.read(|history| history.calls.get(&slot).cloned().map(Box::new))
    }

    /// Why no new attempt may start, if none may.
    pub fn halt(&self) -> Option<Halt> {
        let ledger = self.ledger()?;
        if ledger.health().is_err() {
            Some(Halt::Unrecorded)
        } else if self.cancel().is_some_and(Signal::is_raised) {
            Some(Halt::Cancelled)
        } else if !self.is_rollback && ledger.read(|history| history.aborted.is_some()) {
            Some(Halt::Aborted)
        } else {
            None
        }
    }

    pub async fn process(self: &Arc<Self>, slot: Slot, request: Request<'_>) -> Progress {
        let past = self.past(slot);
        if let Some(past) = &past {
            if let Some(record) = past.record(slot, Phase::Call, request.id) {
                return Progress::Ended(record);
            }
            if past.is_write_under_way() {
                return Progress::Ended(Box::pin(self.recover(slot, past, request.id)).await);
            }
        }
        let job = match self.screen(slot, request, past.as_deref()) {
            Ok(job) => job,
            Err(refused) => {
                // A refused retry leaves the earlier try's arguments and contract in place, for its undo.
                if past.is_some_and(|past| past.forward.reopened_from.is_none()) {
                    self.note(|| Fact::Screened { slot, resolved: refused.case.resolved.clone(), contract: None });
                }
                return Progress::Ended(self.refuse(refused.case, refused.failure));
            }
        };
        job.note_screened(past.as_deref());
        if job.needs_gate() {
            match Box::pin(job.gate(past.as_deref())).await {
                Gate::Open => {}
                Gate::Closed(failure) => return Progress::Ended(self.refuse(job.case, failure)),
                Gate::Waiting(approval) => return Progress::Waiting(approval),
            }
        }
        Progress::Ended(job.execute(past.map_or(0, |past| past.forward.count())).await)
    }

    /// Ends a call that did not run. That is stored with whatever is stored next.
    pub fn refuse(&self, case: Case, failure: Box<Failure>) -> Record {
        self.end(case, Phase::Call, Ending { started_at: self.now(), ..Ending::without_effect(failure) })
    }

    /// Notes and publishes an ending that no attempt of this process led to.
    pub fn end(&self, case: Case, phase: Phase, mut ending: Ending) -> Record {
        let span = trace::span(self.tools.get(&case.resolved.tool), case.id.as_deref(), &self.environment);
        self.note_ending(case.slot, phase, &mut ending);
        self.publish(case, phase, ending, &span)
    }

    pub fn note_ending(&self, slot: Slot, phase: Phase, ending: &mut Ending) {
        let Some(ledger) = self.ledger() else { return };
        // A retry that came to nothing does not take back what an earlier try may have done.
        let earlier = ledger.read(|history| {
            let effort = history.calls.get(&slot)?.of(phase);
            effort.reopened_from.clone().filter(|_| effort.ending.is_none())
        });
        if let Some(earlier) = earlier.filter(|_| ending.impact != Impact::Made) {
            (ending.impact, ending.output) = (earlier.impact, earlier.output);
        }
        ledger.note(Fact::Ended { slot, phase, ending: ending.clone() });
    }

    pub fn record(&self, case: Case, phase: Phase, ending: Ending) -> Record {
        let run = self.run.as_ref().map(|run| Arc::clone(&run.id));
        Record::new(case.id, case.slot, case.resolved, ending).in_run(run, phase == Phase::Undo)
    }

    /// Makes the record, and hands it to the span, the sinks and, unless it is an undo's, the run's listeners.
    pub fn publish(&self, case: Case, phase: Phase, ending: Ending, span: &Span) -> Record {
        let record = self.record(case, phase, ending);
        trace::finish(span, &record, self.core.trace_values);
        self.core.sink(&record);
        if phase == Phase::Call {
            self.announce(|| Event::Ended(Box::new(record.clone())));
        }
        record
    }
}
