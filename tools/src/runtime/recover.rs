//! Picking up calls that an earlier owner left under way or in doubt.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::attempts::{Inherited, Tally};
use super::job::Job;
use super::pipeline::{Case, Pipeline};
use super::trace;
use crate::journal::{CallLog, Contract, Phase, PhaseLog};
use crate::record::{Ending, Failure, Impact, Timestamp};
use crate::sync::run_on;
use crate::tool::FunctionError;
use crate::{Record, Run, Slot};

impl Pipeline {
    /// The stored call as a job, unless its tool is no longer the one that it was made with.
    pub fn revive(self: &Arc<Self>, slot: Slot, log: &CallLog, id: Option<&str>) -> Result<Job, &'static str> {
        let resolved = log.resolved();
        let found = self.tools.resolve_exactly(&resolved.tool).filter(|found| found.tool.name() == resolved.tool);
        let found = found.ok_or("the run no longer has this tool")?;
        if log.contract.as_ref() != Some(&Contract::of(found.tool)) {
            return Err("the tool's version or safety settings have changed since the call was made");
        }
        let case = Case { slot, id: id.map(str::to_owned), resolved };
        Ok(Job::new(self, found.position, case, (&log.call).into()))
    }

    /// Ends a write that was started and never ended. It is repeated only where the table allows.
    pub async fn recover(self: &Arc<Self>, slot: Slot, log: &CallLog, id: Option<&str>) -> Record {
        match self.revive(slot, log, id) {
            Ok(job) => {
                let mut tally = job.tally_of(&log.forward);
                if self.is_rollback || self.core.objection(job.tool(), &self.environment).is_some() {
                    tally.last_allowed = 0;
                }
                run_on(job.conclude(tally)).await
            }
            Err(why) => {
                let mut ending = self.abandoned(&log.forward, why);
                self.note_ending(slot, Phase::Call, &mut ending);
                let case = Case { slot, id: id.map(str::to_owned), resolved: log.resolved() };
                self.publish(case, Phase::Call, ending, &trace::span(None, id, &self.environment))
            }
        }
    }

    /// The ending of attempts that cannot be taken over.
    pub fn abandoned(&self, effort: &PhaseLog, why: &str) -> Ending {
        let (mut failure, in_doubt) = match effort.attempts.last().and_then(|last| last.failed.as_ref()) {
            Some(failed) => (failed.failure.clone(), failed.in_doubt),
            None => (Failure::of(&FunctionError::ProcessDied), true),
        };
        failure.message += &format!("\nIt was not tried again: {why}");
        let started_at = self.began(effort);
        let impact = if in_doubt { Impact::InDoubt } else { Impact::None };
        let (attempts, duration) = (effort.count(), self.now().since(started_at));
        Ending { attempts, started_at, duration, ..Ending::new(impact, None, Some(failure)) }
    }

    fn began(&self, effort: &PhaseLog) -> Timestamp {
        effort.attempts.get(effort.before_reopening as usize).map_or_else(|| self.now(), |first| first.started_at)
    }

    /// Asks `reconcile` again about each call that ended in doubt.
    pub async fn revisit_doubts(self: &Arc<Self>) {
        let Some(ledger) = self.ledger() else { return };
        let doubtful: Vec<_> = ledger.read(|history| {
            let in_doubt = history.unsettled().filter(|(_, log)| log.forward.impact() == Some(Impact::InDoubt));
            in_doubt.map(|(slot, log)| (slot, log.clone())).collect()
        });
        for (slot, log) in doubtful {
            if let Ok(job) = self.revive(slot, &log, log.call.id())
                && job.tool().can_reconcile()
            {
                job.revisit(&log.forward).await;
            }
        }
    }
}

impl Run {
    /// Why an output that an operator gave for this call fails its schema or `verify`, if it does.
    pub(crate) async fn fault_in_settlement(&self, slot: Slot) -> Option<String> {
        let pipeline = self.pipeline_of_known_tools(false).await;
        let log = pipeline.past(slot)?;
        let ending = log.forward.ending.as_ref().filter(|ending| ending.settled)?;
        let fault = match pipeline.revive(slot, &log, None) {
            Ok(job) => job.confirm(ending.output.clone()?, ending.attempts).await.failure?.message,
            Err(why) => why.to_owned(),
        };
        Some(log.resolved().secrets().scrub(fault))
    }
}

impl Job {
    pub fn tally_of(&self, effort: &PhaseLog) -> Tally {
        let mut tally = Tally::new(self, effort.before_reopening);
        let Some(last) = effort.attempts.last().filter(|_| effort.is_under_way()) else { return tally };
        let now = self.pipeline.now();
        let doubt = self.doubt_until_stored(last.deadline.unwrap_or(now));
        tally.made = effort.count();
        tally.started_at = self.pipeline.began(effort);
        tally.spent = now.since(tally.started_at);
        tally.inherited = Some(Box::new(match &last.failed {
            None => {
                // Whatever is learnt about the lost attempt, it does not clear the one before it.
                let before = effort.attempts.iter().skip(effort.before_reopening as usize).nth_back(1);
                let was_in_doubt = before.is_some_and(|it| it.failed.as_ref().is_none_or(|failed| failed.in_doubt));
                tally.doubt = was_in_doubt.then_some(doubt);
                Inherited::Lost(doubt)
            }
            Some(failed) => {
                tally.doubt = failed.in_doubt.then_some(doubt);
                Inherited::Failed(failed.failure.clone())
            }
        }));
        tally
    }

    async fn revisit(self, effort: &PhaseLog) {
        let Some(earlier @ Ending { failure: Some(failure), .. }) = &effort.ending else { return };
        let ended_at = earlier.started_at.after(earlier.duration);
        let doubt = self.doubt_until_stored(effort.attempts.last().and_then(|last| last.deadline).unwrap_or(ended_at));
        // Opening a run does not wait for a lost request to settle; a rollback does.
        let found = match self.reconcile(failure.clone(), doubt, earlier.attempts, self.pipeline.is_rollback).await {
            ControlFlow::Break(ending) if ending.impact == Impact::InDoubt => return,
            ControlFlow::Break(ending) => ending,
            ControlFlow::Continue(failure) => Ending::without_effect(failure),
        };
        let mut ending =
            Ending { impact: found.impact, output: found.output, failure: found.failure, ..earlier.clone() };
        self.pipeline.note_ending(self.case.slot, Phase::Call, &mut ending);
        self.pipeline.flush().await;
        let span = self.span();
        self.pipeline.publish(self.case, Phase::Call, ending, &span);
    }
}
