//! Notices a model that is going round in circles, or whose turns keep failing.

use std::collections::{HashMap, VecDeque};

use super::{AgentError, AgentErrorKind};
use crate::wire::ending::Ending;
use crate::wire::{Turn, quote};
use crate::{Call, Record, ToolSet, json};

/// Telling the model twice that it was cut off is enough.
const MAX_CUT_OFFS: u32 = 2;
/// The most turns in a circle that is noticed.
const LONGEST_CIRCLE: usize = 4;

pub(super) struct Repeats {
    allowed: u32,
    cut_offs: u32,
    /// For each call of the last turn, how many turns in a row have had it.
    streaks: HashMap<String, u32>,
    /// The calls of the last turns, newest first.
    recent: VecDeque<Vec<String>>,
    /// For each of those, how many turns in a row have repeated the turn that far back.
    laps: [u32; LONGEST_CIRCLE],
    /// What each read gave last.
    results: HashMap<String, String>,
}

impl Repeats {
    pub fn new(allowed: u32) -> Self {
        let (streaks, recent, results) = Default::default();
        Self { allowed: allowed.max(1), cut_offs: 0, streaks, recent, laps: [0; LONGEST_CIRCLE], results }
    }

    /// Fails if the model has been told already, and does the same again.
    pub fn judge(&self, turn: &Turn, tools: &ToolSet) -> Result<(), AgentError> {
        let stuck = |message| Err(AgentError::new(AgentErrorKind::Stuck, message).with_turn(turn));
        if is_lost(turn) && self.cut_offs >= MAX_CUT_OFFS {
            return stuck(why_lost(turn, self.cut_offs + 1));
        }
        let calls = turn.calls();
        match self.times(&calls, tools).zip(&calls).find(|(times, _)| times.saturating_sub(self.allowed) > 1) {
            Some((times, call)) => stuck(format!(
                "the model made the same call of `{}` {times} times with nothing new between",
                quote(call.name())
            )),
            None => Ok(()),
        }
    }

    /// The turn's calls. A repeat too many is refused, so that the model can think again.
    pub fn screen(&self, turn: &Turn, tools: &ToolSet) -> Vec<Call> {
        let refusal = format!(
            "This call was not run: you have made it {} times, with the same arguments and nothing new between. \
             Use the result you have, or do something else.",
            self.allowed
        );
        let calls = turn.calls();
        let screen = |(times, call): (u32, &Call)| {
            if times > self.allowed { call.clone().refused(&*refusal) } else { call.clone() }
        };
        self.times(&calls, tools).zip(&calls).map(screen).collect()
    }

    /// How often each call will have been made: in turns in a row, or in laps of a circle.
    fn times<'a>(&'a self, calls: &'a [Call], tools: &'a ToolSet) -> impl Iterator<Item = u32> + 'a {
        let laps = self.laps_after(&signature(calls)).into_iter().zip(1..).skip(1);
        let circled = laps.filter(|(turns, length)| turns >= length).map(|(turns, length)| turns.div_ceil(length) + 1);
        let circled = circled.max().unwrap_or(1);
        calls.iter().map(move |call| if is_repeatable(call, tools) { 1 } else { self.streak_after(call).max(circled) })
    }

    fn streak_after(&self, call: &Call) -> u32 {
        self.streaks.get(&call.fingerprint()).map_or(1, |streak| streak.saturating_add(1))
    }

    fn laps_after(&self, signature: &[String]) -> [u32; LONGEST_CIRCLE] {
        let repeats = |back| !signature.is_empty() && self.recent.get(back).is_some_and(|earlier| earlier == signature);
        std::array::from_fn(|back| if repeats(back) { self.laps[back].saturating_add(1) } else { 0 })
    }

    /// Counts a turn that has ended. A read with a new result is progress, however often it was made.
    pub fn note(&mut self, turn: &Turn, records: &[Record], tools: &ToolSet) {
        self.cut_offs = if is_lost(turn) { self.cut_offs + 1 } else { 0 };
        let calls = turn.calls();
        let signature = signature(&calls);
        self.laps = self.laps_after(&signature);
        self.recent.push_front(signature);
        self.recent.truncate(LONGEST_CIRCLE);
        self.streaks = calls.iter().map(|call| (call.fingerprint(), self.streak_after(call))).collect();
        for (call, record) in calls.iter().zip(records) {
            let Some(output) = record.output_json().filter(|_| record.had_no_effect() || is_repeatable(call, tools))
            else {
                continue;
            };
            let result = json::fingerprint(&[output]);
            if self.results.insert(call.fingerprint(), result.clone()).is_some_and(|last| last != result) {
                self.streaks.insert(call.fingerprint(), 1);
                self.laps = [0; LONGEST_CIRCLE];
            }
        }
    }
}

fn signature(calls: &[Call]) -> Vec<String> {
    let mut signature: Vec<_> = calls.iter().map(Call::fingerprint).collect();
    signature.sort_unstable();
    signature
}

fn is_repeatable(call: &Call, tools: &ToolSet) -> bool {
    tools.resolve(call.name(), true).is_some_and(|found| found.tool.is_repeatable())
}

/// A call that the provider rejected is an invalid call like any other.
fn is_lost(turn: &Turn) -> bool {
    turn.is_cut_off() && (turn.fault().is_some() || !matches!(turn.ending(), Ending::Rejected(_)))
}

fn why_lost(turn: &Turn, count: u32) -> String {
    match (turn.fault(), turn.ending()) {
        (Some(fault), _) => format!("{count} turns in a row had neither a call nor an answer: {fault}"),
        (None, Ending::OutOfRoom(reason)) => format!(
            "{count} turns in a row were cut off at the limit on output ({}), which reasoning counts towards: raise {}",
            quote(reason),
            turn.dialect().provider().output_limit()
        ),
        (None, Ending::Misfit(told)) => format!("{count} answers in a row were not of the type asked for. {told}"),
        (None, _) => format!("{count} turns in a row were cut off. {}", turn.cut_off_reason().unwrap_or_default()),
    }
}
