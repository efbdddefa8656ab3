//! What a call with a body comes to. Its impact is that of its inner calls, whatever the body says.

use std::sync::Arc;

use crate::journal::{CallLog, Fact, History, Role};
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact, Learnt, RecordDraft};
use crate::runtime::call::site::Site;
use crate::{Slot, Status};

pub(super) const HELD_UP: &str = "it cannot go on until an inner call is settled";

/// How many inner calls the model is told of by name, in each list.
const NAMED: usize = 20;

pub(in crate::runtime::call) fn ending(site: &Site, slot: Slot, result: Result<Payload, Box<Failure>>) -> Ending {
    let mut lists =
        [("These are in doubt", Vec::new()), ("These effects stand", Vec::new()), ("These were undone", Vec::new())];
    let sort = |history: &History| {
        for log in history.inside(slot).filter(|log| log.role == Role::Call) {
            let list = match (log.own_impact(), log.undo().impact()) {
                (None | Some(Impact::None), _) => continue,
                (Some(Impact::InDoubt), _) => 0,
                (_, Some(Impact::Made)) => 2,
                _ => 1,
            };
            lists[list].1.push(format!("{} (call {})", log.call.name(), log.slot));
        }
    };
    site.ledger().map(|ledger| ledger.read(sort));
    let [has_doubt, has_effects, _] = lists.each_ref().map(|(_, calls)| !calls.is_empty());
    let mut failure = match result {
        Ok(output) if !has_doubt => {
            return Ending::new(if has_effects { Impact::Made } else { Impact::None }, Some(output), None);
        }
        Ok(_) => Failure::new(Status::Unknown, HELD_UP),
        Err(failure) => failure,
    };
    for (heading, calls) in lists.iter().filter(|(_, calls)| !calls.is_empty()) {
        let more = calls.len().checked_sub(NAMED + 1).map(|more| format!(" and {} more", more + 1)).unwrap_or_default();
        failure.message += &format!("\n{heading}: {}{more}", calls[..calls.len().min(NAMED)].join(", "));
    }
    let impact = match (has_doubt, has_effects) {
        (true, _) => Impact::InDoubt,
        (false, true) => Impact::MayStand,
        (false, false) => Impact::None,
    };
    Ending::new(impact, None, Some(failure))
}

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

pub(super) fn masked(site: &Site, slot: Slot, text: String) -> String {
    all_learnt(site, slot).map(|learnt| learnt.secrets()).unwrap_or_default().scrub(text)
}

/// Has the call's record masked by all that its body came to know, now and whenever it is read again.
pub(in crate::runtime::call) fn hand_over_secrets(site: &Site, draft: &mut RecordDraft) {
    let slot = draft.slot;
    if all_learnt(site, slot).is_some_and(|learnt| learnt.hand_to(&mut draft.resolved)) {
        let contract = site.read(slot, |log| log.contract.clone()).flatten();
        site.note(|| Fact::Screened { slot, resolved: Box::new(draft.resolved.clone()), contract });
    }
}
