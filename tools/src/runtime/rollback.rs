//! Undoing a run's effects, newest first.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::pipeline::{Case, Pipeline};
use super::{Run, RunError};
use crate::journal::{CallLog, Fact, Phase};
use crate::record::{Ending, Failure, Impact};
use crate::sync::run_on;
use crate::{Slot, Status};

/// What a rollback did about each call that had, or may have had, an effect. Each list is newest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rollback {
    /// The calls that were undone.
    pub compensated: Vec<Undo>,
    /// The calls that are irreversible or have no undo.
    pub skipped: Vec<Undo>,
    /// The calls whose undo failed, or whose tool has changed. Rolling back again tries them again.
    pub failed: Vec<Undo>,
    /// The calls, or undos, that may or may not have happened.
    pub in_doubt: Vec<Undo>,
}

/// One call in a [`Rollback`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Undo {
    /// The call.
    pub slot: Slot,
    /// Its tool's name.
    pub tool: String,
    /// Why it was not undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Rollback {
    /// Whether nothing failed and nothing is in doubt.
    pub fn is_complete(&self) -> bool {
        self.failed.is_empty() && self.in_doubt.is_empty()
    }

    fn add(&mut self, slot: Slot, log: &CallLog) {
        let resolved = log.resolved();
        let failure = |ending: &Option<Ending>| Some(ending.as_ref()?.failure.as_ref()?.message.clone());
        let (list, reason) = match (log.forward.impact(), log.undo.impact()) {
            (Some(Impact::InDoubt), _) => (&mut self.in_doubt, failure(&log.forward.ending)),
            (_, Some(Impact::Made)) => (&mut self.compensated, None),
            (_, Some(Impact::None | Impact::MayStand)) => (&mut self.failed, failure(&log.undo.ending)),
            (_, Some(Impact::InDoubt)) => {
                (&mut self.in_doubt, failure(&log.undo.ending).map(|why| format!("the undo may have happened: {why}")))
            }
            (_, None) => {
                let is_irreversible = log.contract.as_ref().is_some_and(|contract| contract.irreversible);
                (&mut self.skipped, Some(if is_irreversible { "it is irreversible" } else { "it has no undo" }.into()))
            }
        };
        let reason = reason.map(|reason| resolved.secrets().scrub(reason));
        list.push(Undo { slot, tool: resolved.tool.into_owned(), reason });
    }
}

impl fmt::Display for Rollback {
    /// A line for each call, with control characters escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [
            ("compensated", &self.compensated),
            ("skipped", &self.skipped),
            ("failed", &self.failed),
            ("in doubt", &self.in_doubt),
        ];
        let line = |outcome: &str, Undo { slot, tool, reason }: &Undo| {
            let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            crate::policy::printable(&format!("{outcome} {tool} (call {slot}){reason}"))
        };
        let lines: Vec<_> =
            lists.iter().flat_map(|(outcome, list)| list.iter().map(|undo| line(outcome, undo))).collect();
        if lines.is_empty() { f.write_str("nothing to undo") } else { f.write_str(&lines.join("\n")) }
    }
}

impl Run {
    /// Undoes the run's effects, newest first, and ends the run for good.
    ///
    /// It waits for a turn that is under way; [cancel](Self::cancel) the run first to cut that
    /// short. A call in doubt is reconciled first and never undone blindly. After a crash or a
    /// failed undo, call it again: what was undone is not undone twice.
    pub async fn rollback(&self) -> Result<Rollback, RunError> {
        let pipeline = self.pipeline_of_known_tools(true).await;
        let ledger = &self.0.ledger;
        ledger.note(Fact::RollbackBegun);
        ledger.flush().await?;

        pipeline.revisit_doubts().await;
        let unsettled: Vec<Slot> = ledger.read(|history| history.unsettled().map(|(slot, _)| slot).collect());
        pipeline.cancel_unstarted(unsettled.iter().copied(), "the run was rolled back");
        for slot in unsettled {
            if let Some(log) = pipeline.past(slot).filter(|log| log.is_write_under_way()) {
                pipeline.recover(slot, &log, log.call.id()).await;
            }
        }

        let mut effects: Vec<_> = ledger.read(|history| {
            let had_effect = history.calls.iter().filter(|(_, log)| log.forward.impact() != Some(Impact::None));
            had_effect.map(|(slot, log)| (log.forward.ended_as, *slot)).collect()
        });
        effects.sort();
        let mut report = Rollback::default();
        for (_, slot) in effects.into_iter().rev() {
            ledger.health()?;
            pipeline.undo(slot).await;
            if let Some(log) = pipeline.past(slot) {
                report.add(slot, &log);
            }
        }
        ledger.note(Fact::RollbackEnded);
        ledger.flush().await?;
        Ok(report)
    }
}

impl Pipeline {
    /// Makes or finishes a call's undo, if it has one and that is safe.
    async fn undo(self: &Arc<Self>, slot: Slot) {
        let Some(mut log) = self.past(slot) else { return };
        let Some(contract) = log.contract.as_ref().filter(|contract| contract.compensates) else { return };
        let is_due = match log.undo.impact() {
            Some(Impact::Made) => false,
            Some(Impact::InDoubt) => contract.idempotent,
            Some(Impact::None | Impact::MayStand) | None => log.forward.impact() == Some(Impact::Made),
        };
        if !is_due {
            return;
        }
        if log.undo.ending.is_some() {
            self.note(|| Fact::Reopened { slot, phase: Phase::Undo });
            log = self.past(slot).unwrap_or(log);
        }
        let output = log.forward.ending.as_ref().and_then(|ending| ending.output.clone());
        let output = output.ok_or("the call's output could not be recorded, and the undo needs it");
        match output.and_then(|output| Ok(self.revive(slot, &log, log.call.id())?.into_undo(output))) {
            Ok(job) => {
                let tally = job.tally_of(&log.undo);
                run_on(job.conclude(tally)).await;
            }
            Err(why) => {
                let ending = if log.undo.is_under_way() {
                    self.abandoned(&log.undo, why)
                } else {
                    Ending { started_at: self.now(), ..Ending::without_effect(Failure::new(Status::Failed, why)) }
                };
                let case = Case { slot, id: log.call.id().map(str::to_owned), resolved: log.resolved() };
                self.end(case, Phase::Undo, ending);
            }
        }
    }
}
