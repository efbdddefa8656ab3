//! Finds what a type dropped or rounded although it decoded.
//!
//! Spoiling a member that reached the value makes something fail that did not before. If no more fails than without
//! that, whatever read the member had failed anyway, and serde went on without it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::complaint::{Complaint, Log};
use super::pass::Change;
use super::plan::{Droppable, Hint};
use super::reader::Keep;
use super::trial::{Trial, Undecoded};
use crate::json::{Decimal, Item, Kind, pointer_step};
use crate::schema::Problem;
use crate::schema::check::explain::capped;

/// Decodes the arguments, and succeeds only if no member was dropped.
pub(super) fn decode_whole(trial: &Trial<'_>, genuine: Range<u32>, keep: Keep<'_>) -> Result<(), Undecoded> {
    let (outcome, log) = trial.read_with(&trial.pass(&genuine), keep);
    let lacks_width = log.refusals.keys().any(|words| words.ends_with("128 is not supported"));
    let verdict = match outcome {
        Ok(()) => Search { trial, genuine }.dropped(&log),
        Err(complaint) if is_boolean_key(&complaint) => Err(unfit("a map's boolean keys")),
        Err(Complaint { at, message, .. }) => {
            Err(Undecoded::at(at.map(|at| trial.tape.item(at).pointer()).unwrap_or_default(), message))
        }
    };
    verdict.map_err(|why| if lacks_width { unfit("`u128` or `i128`") } else { why })
}

/// The schema refuses text for a boolean value, so this can only be a key.
fn is_boolean_key(complaint: &Complaint) -> bool {
    ["true", "false"].iter().any(|word| complaint.message.ends_with(&format!("\"{word}\", expected a boolean")))
}

fn unfit(what: &str) -> Undecoded {
    Undecoded::Unfit(format!(
        "serde cannot decode {what} under `tag`, `untagged` or `flatten`: use another type there, or do without that \
         attribute"
    ))
}

/// rust_decimal rounds what it cannot hold. Unlike a decimal of any length, it also refuses a huge number.
pub(super) fn refuse_rounding(trial: &Trial<'_>) -> Result<(), Undecoded> {
    let is_long = |item: &Item<'_>| {
        let is_decimal = matches!(trial.plan.hints.get(&item.at()), Some(Hint::Decimal));
        is_decimal && Decimal::spelt(item.text().trim_matches('"')).is_some_and(|number| !number.fits_96_bits())
    };
    for item in trial.tape.root().descendants().filter(is_long) {
        trial.afford(1)?;
        let complaints = |change| trial.read(&trial.pass(&(0..u32::MAX)).focused(item, item, change)).1.count;
        if complaints(Change::Enlarge) > complaints(Change::None) {
            return Err(Undecoded::at(item.pointer(), "must have at most 28 digits"));
        }
    }
    Ok(())
}

struct Search<'t> {
    trial: &'t Trial<'t>,
    genuine: Range<u32>,
}

/// The complaints that are made less often in the second log.
fn vanished<'l, K: Ord>(before: &'l BTreeMap<K, usize>, after: &'l BTreeMap<K, usize>) -> impl Iterator<Item = &'l K> {
    before.iter().filter(|(key, count)| after.get(key).is_none_or(|left| left < count)).map(|(key, _)| key)
}

impl Search<'_> {
    fn dropped(&self, log: &Log) -> Result<(), Undecoded> {
        let (mut causes, mut bystander) = (Vec::new(), None);
        for member in self.trial.plan.droppable.iter().filter(|member| member.value.kind() != Kind::Null) {
            if log.missing.keys().any(|name| member.may_need(name)) {
                self.trial.afford(1)?;
                causes.extend(self.lacking_a_partner(member));
            }
            if !log.refusals.is_empty() {
                self.trial.afford(1)?;
                match self.refused(member) {
                    Some((problem, true)) => causes.push(problem),
                    other => bystander = bystander.or(other.map(|(problem, _)| problem)),
                }
            }
        }
        causes.dedup_by(|a, b| a.pointer() == b.pointer());
        causes.extend(bystander.filter(|_| causes.is_empty()));
        if causes.is_empty() { Ok(()) } else { Err(Undecoded::Invalid(capped(causes.into_iter()))) }
    }

    /// The complaints with one change to a member, if the arguments still decode.
    fn survives(&self, member: &Droppable<'_>, item: Item<'_>, change: Change) -> Option<Log> {
        let (outcome, log) = self.trial.read(&self.trial.pass(&self.genuine).focused(member.value, item, change));
        outcome.ok().map(|()| log)
    }

    /// A member of a flattened `Option` that was dropped because another is missing.
    fn lacking_a_partner(&self, member: &Droppable<'_>) -> Option<Problem> {
        let spoilt = self.survives(member, member.value, Change::Repeat)?;
        let sound = self.survives(member, member.value, Change::None).filter(|sound| spoilt.count <= sound.count)?;
        if spoilt.repeats == 0 {
            return self.never_read(member, &sound);
        }
        // If both belong to one struct, it stops at the partner's poison and never comes to the repeat.
        let is_partner = |name: &&&'static str| {
            let log = member.may_need(name).then(|| self.survives(member, member.value, Change::RepeatAfter(name)));
            log.flatten().is_some_and(|log| log.repeats < spoilt.repeats)
        };
        let partner = vanished(&sound.missing, &spoilt.missing).find(is_partner)?;
        let place = member.value.parent()?.pointer() + &pointer_step(partner);
        Some(Problem::new(place, format!("required when `{}` is given", member.value.key().string())))
    }

    /// A member of a flattened `Option` within another, which failed before it came to the inner one.
    fn never_read(&self, member: &Droppable<'_>, sound: &Log) -> Option<Problem> {
        let is_ignored = |spoilt: &Log| spoilt == sound && sound.refusals.is_empty();
        self.survives(member, member.value, Change::Poison).filter(is_ignored)?;
        let needed: Vec<_> =
            sound.missing.keys().filter(|name| member.may_need(name)).map(|name| format!("`{name}`")).collect();
        let message = format!("cannot be used without {}", needed.join(" or "));
        (!needed.is_empty()).then(|| Problem::new(member.value.pointer(), message))
    }

    /// A member that was dropped because a parser refused something, and whether that is known to be this member.
    fn refused(&self, member: &Droppable<'_>) -> Option<(Problem, bool)> {
        // Poison at the very end leaves the complaints about all before it as they were.
        let is_opened = |item: &Item<'_>| !matches!(self.trial.plan.hints.get(&item.at()), Some(Hint::Json));
        let inward = |item: &Item<'_>| is_opened(item).then(|| item.children().last().map(Item::at)).flatten();
        let end =
            std::iter::successors(Some(member.value), |item| inward(item).map(|at| self.trial.tape.item(at))).last()?;
        let spoilt = self.survives(member, end, Change::Poison)?;
        let sound = self.survives(member, end, Change::None).filter(|sound| spoilt.count <= sound.count)?;
        if !member.is_contested && vanished(&sound.missing, &spoilt.missing).next().is_some() {
            return None;
        }
        let place = member.value.pointer();
        Some(match vanished(&sound.refusals, &spoilt.refusals).next() {
            Some(words) => (Problem::new(place, words), true),
            None => {
                let words = sound.refusals.keys().next()?;
                (Problem::new(place, format!("a value in or beside it is refused: {words}")), false)
            }
        })
    }
}
