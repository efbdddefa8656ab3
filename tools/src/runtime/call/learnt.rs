//! The secrets that a body comes to know: its tickets, and those of its inner calls.

use std::sync::Arc;

use super::site::Site;
use crate::Slot;
use crate::journal::{CallLog, Fact};
use crate::record::{Learnt, RecordDraft, Secrets};

/// Adds what one thing that the body asked for has told it.
pub(super) fn learn(learnt: &Learnt, log: &CallLog) {
    let output = log.forward.ending.as_ref().and_then(|ending| ending.output.as_ref());
    if log.resolved.as_ref().is_some_and(|it| it.has_secrets()) || output.is_some_and(|it| !it.secrets().is_empty()) {
        learnt.add_call(&log.resolved(), output);
    }
    log.wait.iter().filter_map(|wait| wait.question.ticket.clone()).for_each(|ticket| learnt.add(ticket));
}

fn all_learnt(site: &Site, slot: Slot) -> Option<Arc<Learnt>> {
    site.ledger()?.read(|history| {
        let learnt = Learnt::of(&history.call(slot)?.resolved());
        history.inside(slot).for_each(|log| learn(&learnt, log));
        Some(learnt)
    })
}

pub(super) fn so_far(site: &Site, slot: Slot) -> Option<Arc<Secrets>> {
    all_learnt(site, slot).map(|learnt| learnt.secrets())
}

/// Has the call's record masked by all that its body came to know, now and whenever it is read again.
pub(super) fn hand_over(site: &Site, draft: &mut RecordDraft) {
    let slot = draft.slot;
    if all_learnt(site, slot).is_some_and(|learnt| learnt.hand_to(&mut draft.resolved)) {
        let contract = site.read(slot, |log| log.contract.clone()).flatten();
        site.note(|| Fact::Screened { slot, resolved: Box::new(draft.resolved.clone()), contract });
    }
}
