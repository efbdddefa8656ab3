//! Going back over a run: doubt is looked at again, and effects are undone, newest first.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::report::Rollback;
use super::state::RunState;
use super::turn::{owned, wind_up};
use crate::journal::{CallLog, Fact};
use crate::runtime::call::body::wind_up_inside;
use crate::runtime::call::request::{Aim, Request};
use crate::runtime::call::site::{Purpose, Site};
use crate::runtime::call::undo::{undo, with_effects};
use crate::runtime::call::{ahead, process, process_boxed};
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
        let site = &site.of_call(log.slot);
        if !log.forward.has_running_thread() && ahead::revived(site, &log).is_ok_and(|job| job.tool().can_reconcile()) {
            process(site, &Request::new(Aim::Reconcile, log.slot, &log.call)).await;
        }
    }
}

/// Ends all that has not ended, and starts nothing.
pub(super) async fn wind_up_all(run: &RunState, site: &Arc<Site>, why: &'static str) {
    let ledger = &run.ledger;
    wind_up(site, &ledger.read(|history| owned(history.unended().filter(|log| !log.slot.is_inner()))), why).await;
    // What is left is inside calls that are held up by doubt.
    let held_up: BTreeSet<_> = ledger.read(|history| history.unended().filter_map(|log| log.slot.parent()).collect());
    for slot in held_up {
        wind_up_inside(site, slot, why, process_boxed).await.ok();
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
    wind_up_all(run, &site, "the run was rolled back").await;

    // A call whose body could not be wound up would be left with effects that nobody undoes.
    ledger.health()?;
    let effects = ledger.read(|history| with_effects(history.calls()));
    undo(&site, &effects, process_boxed).await?;
    let mut report = Rollback::default();
    effects.into_iter().filter_map(|slot| site.past(slot)).for_each(|log| report.add(&log));
    ledger.note(Fact::RollbackEnded);
    ledger.flush().await?;
    ledger.note_caught_up();
    Ok(report)
}
