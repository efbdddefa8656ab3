//! Whether the host may have a call made again, and what is reopened for that.

use std::sync::Arc;

use crate::Slot;
use crate::journal::{Fact, History, Phase, Role};
use crate::record::Impact;
use crate::runtime::call::ahead;
use crate::runtime::call::body::{reopen_inside, why_final};
use crate::runtime::call::site::Site;

pub(super) fn obstacle(site: &Arc<Site>, slot: Slot) -> Option<&'static str> {
    let (log, ledger) = (site.past(slot)?, site.ledger()?);
    let ending = log.forward.ending.as_ref()?;
    if log.role != Role::Call {
        Some("it is no call")
    } else if ending.failure.is_none() {
        Some("it succeeded")
    } else if let Some(why) = ledger.read(|history| why_final(history, &log).or_else(|| obstacle_around(history, slot)))
    {
        Some(why)
    } else if log.forward.has_running_thread() {
        Some("its thread is still running")
    } else if log.is_resumable() {
        ahead::revived(&site.of_call(slot), &log).err()
    } else if log.own_impact() == Some(Impact::None) {
        None
    } else {
        let unsafe_to_repeat = "it has or may have had its effect, and the tool is not idempotent";
        ahead::revived(&site.of_call(slot), &log)
            .map_or_else(Some, |job| (!job.tool().is_idempotent()).then_some(unsafe_to_repeat))
    }
}

/// An inner call is made again by its body, which must not have gone on from the failure.
fn obstacle_around(history: &History, slot: Slot) -> Option<&'static str> {
    [slot].into_iter().chain(slot.ancestors()).find_map(|inner| {
        let outer = history.call(inner.parent()?)?;
        let body = outer.body.as_ref()?;
        let has_succeeded = outer.forward.ending.as_ref().is_some_and(|ending| ending.failure.is_none());
        if body.undoing.is_some() {
            return Some("the call that it is inside has been rolled back");
        }
        (has_succeeded || body.acted_on().contains(&inner.number()))
            .then_some("the body that made it has gone on from its failure")
    })
}

pub(super) fn reopen(site: &Site, slot: Slot) {
    for slot in [slot].into_iter().chain(slot.ancestors()) {
        if site.read(slot, |log| log.forward.ending.is_some()) == Some(true) {
            site.note(|| Fact::Reopened { slot, phase: Phase::Call });
            reopen_inside(site, slot);
        }
    }
}
