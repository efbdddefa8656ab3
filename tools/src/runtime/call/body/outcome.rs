//! What a call with a body comes to. Its impact is that of its inner calls, whatever the body says.

use crate::journal::{History, Role};
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact};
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
    if let Some(ledger) = site.ledger() {
        ledger.read(sort);
    }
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
