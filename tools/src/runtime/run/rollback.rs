//! Going back over a run: doubt is looked at again, and effects are undone, newest first.

use std::sync::Arc;

use super::report::Rollback;
use super::state::RunState;
use super::turn::{owned, wind_up};
use crate::journal::{CallLog, Fact, Phase};
use crate::record::Impact;
use crate::runtime::call::request::{Aim, Request};
use crate::runtime::call::site::{Purpose, Site};
use crate::runtime::call::{ahead, process};
use crate::runtime::error::RunError;

/// Waits for the turn that is under way. The site has every tool that the run may have called.
pub(super) async fn looking_back(run: &Arc<RunState>, purpose: Purpose) -> Arc<Site> {
    let turn = Arc::clone(&run.turn).lock_owned().await;
    Site::in_run(run, run.known_tools(), purpose, Some(turn))
}

/// Asks `reconcile` again about each call that ended in doubt.
pub(super) async fn revisit_doubts(run: &RunState, site: &Arc<Site>) {
    let in_doubt: Vec<CallLog> = run.ledger.read(|history| history.in_doubt().cloned().collect());
    for log in in_doubt {
        if !log.forward.has_running_thread() && ahead::revived(site, &log).is_ok_and(|job| job.tool().can_reconcile()) {
            process(site, Request::new(Aim::Reconcile, log.slot, &log.call)).await;
        }
    }
}

pub(super) async fn rollback(run: &Arc<RunState>) -> Result<Rollback, RunError> {
    let (site, ledger) = (looking_back(run, Purpose::Rollback).await, &run.ledger);
    ledger.health()?;
    run.check_equipped()?;
    // Stored before anything is undone, so that after a crash no call is made on top of an undo.
    ledger.note(Fact::RollbackBegun);
    ledger.flush().await?;

    revisit_doubts(run, &site).await;
    wind_up(&site, &ledger.read(|history| owned(history.unended())), "the run was rolled back").await;

    let mut effects: Vec<_> = ledger.read(|history| {
        let had_effect = history.calls().iter().filter(|log| log.forward.impact() != Some(Impact::None));
        had_effect.map(|log| (log.forward.ended_as, log.slot)).collect()
    });
    effects.sort();
    let mut report = Rollback::default();
    for (_, slot) in effects.into_iter().rev() {
        ledger.health()?;
        if let Some(log) = site.past(slot).filter(|log| is_undo_due(log)) {
            if log.undo().ending.is_some() {
                ledger.note(Fact::Reopened { slot, phase: Phase::Undo });
            }
            process(&site, Request::new(Aim::Undo, slot, &log.call)).await;
        }
        if let Some(log) = site.past(slot) {
            report.add(&log);
        }
    }
    ledger.note(Fact::RollbackEnded);
    ledger.flush().await?;
    Ok(report)
}

fn is_undo_due(log: &CallLog) -> bool {
    let Some(contract) = log.contract.as_ref().filter(|contract| contract.compensates) else { return false };
    match log.undo().impact() {
        Some(Impact::Made) => false,
        // Part or all of it may have happened.
        Some(Impact::InDoubt | Impact::MayStand) => contract.idempotent,
        Some(Impact::None) | None => log.forward.impact() == Some(Impact::Made),
    }
}
