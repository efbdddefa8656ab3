//! Names every text of a call that its type's parser refuses, with the form wanted.
//!
//! A decoder stops at the first. So all are replaced by their formats' examples, and then put back half by half.

use super::losses::decode_whole;
use super::pass::Change;
use super::plan::Hint;
use super::trial::{Trial, Undecoded};
use crate::json::Item;
use crate::schema::Problem;
use crate::schema::check::explain::capped;
use crate::schema::check::formats::Format;

/// The problems of a call, given those that decoding found first.
pub(super) fn explain(trial: &Trial<'_>, first: Vec<Problem>) -> Vec<Problem> {
    let formatted = |item| match trial.plan.hints.get(&Item::at(item)) {
        Some(Hint::Formatted(format)) => Some((item, *format)),
        _ => None,
    };
    let texts: Vec<(Item<'_>, &Format)> = trial.tape.root().descendants().filter_map(formatted).collect();
    if texts.is_empty() {
        return first;
    }
    trial.begin_explaining();
    let problems_with = |genuine| match decode_whole(trial, genuine, &mut { trial.attempt }) {
        Err(Undecoded::Invalid(problems)) => problems,
        _ => Vec::new(),
    };
    let mut others = problems_with(0..0);
    let (mut pending, mut found) = (vec![&texts[..]], Vec::new());
    while let Some(texts) = pending.pop().filter(|_| trial.afford(1).is_ok()) {
        let Some(((text, format), (last, _))) = texts.first().zip(texts.last()) else { continue };
        let problems = problems_with(text.at()..last.at() + 1);
        let Some(problem) = problems.iter().find(|problem| !others.contains(problem)) else { continue };
        if texts.len() > 1 {
            let (earlier, later) = texts.split_at(texts.len() / 2);
            pending.extend([later, earlier]);
        } else if problem.pointer() == text.pointer() {
            found.push(Problem::new(text.pointer(), format!("expected {format}")));
        } else if is_buffered(trial, *text) {
            // The place is out of sight, so it could be a rule on several fields, which its own words then tell.
            found.push(Problem::new(text.pointer(), format!("expected {format} ({})", problem.message())));
        }
    }
    let places: Vec<_> = texts.iter().map(|(text, _)| Problem::new(text.pointer(), "")).collect();
    // A parser that refuses the example has a format of its own, and its words tell more.
    if others.iter().any(|other| places.iter().any(|place| place.pointer() == other.pointer())) {
        return first;
    }
    if found.is_empty() {
        // The budget may have run out before the first text was reached.
        let worded = |problem: Problem| match places.iter().position(|place| place.pointer() == problem.pointer()) {
            Some(at) => Problem::new(problem.pointer(), format!("expected {}", texts[at].1)),
            None => problem,
        };
        return first.into_iter().map(worded).collect();
    }
    // A rule on several fields may be broken by the examples alone.
    others.retain(|other| !places.iter().any(|place| place.is_within(other.pointer())));
    capped(found.into_iter().chain(others))
}

fn is_buffered(trial: &Trial<'_>, text: Item<'_>) -> bool {
    let pass = trial.pass(&(0..0)).focused(text, text, Change::Poison);
    drop(trial.read(&pass));
    !pass.seen.get().refused
}
