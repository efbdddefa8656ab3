//! Undoes effects, newest first: those of a run, or those inside one call.

use std::sync::Arc;

use super::progress::Process;
use super::request::Aim;
use super::site::Site;
use crate::Slot;
use crate::journal::{CallLog, Fact, JournalError, Phase};
use crate::record::Impact;

/// Those of the calls that have or may have had an effect of their own, newest first.
pub(crate) fn with_effects<'a>(calls: impl Iterator<Item = &'a CallLog>) -> Vec<Slot> {
    let had_effect = calls.filter(|log| log.own_impact() != Some(Impact::None));
    let mut effects: Vec<_> = had_effect.map(|log| (log.forward.ended_as, log.slot)).collect();
    effects.sort();
    effects.into_iter().rev().map(|(_, slot)| slot).collect()
}

/// What has been undone is not undone again, and an undo that fails does not stop the others.
pub(crate) async fn undo(site: &Arc<Site>, slots: &[Slot], process: Process) -> Result<(), JournalError> {
    for &slot in slots {
        site.ledger().map_or(Ok(()), |ledger| ledger.health())?;
        let Some(log) = site.past(slot).filter(|log| is_due(log)) else { continue };
        if log.undo().ending.is_some() {
            site.note(|| Fact::Reopened { slot, phase: Phase::Undo });
        }
        process(site.of_call(slot), Aim::Undo, slot, log.call.clone()).await;
    }
    Ok(())
}

fn is_due(log: &CallLog) -> bool {
    let Some(contract) = log.contract.as_ref().filter(|contract| contract.compensates) else { return false };
    match log.undo().impact() {
        Some(Impact::Made) => false,
        // Part or all of it may have happened.
        Some(Impact::InDoubt | Impact::MayStand) => contract.idempotent,
        Some(Impact::None) | None => log.forward.impact() == Some(Impact::Made),
    }
}
