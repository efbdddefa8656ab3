//! Notices a model that is going round in circles.

use std::collections::HashMap;

use super::{AgentError, AgentErrorKind};
use crate::Call;
use crate::wire::{Turn, quote};

/// Telling the model twice that it was cut off is enough.
const MAX_CUT_OFFS: u32 = 2;

pub(super) struct Repeats {
    allowed: u32,
    /// For each call of the last turn, how many turns in a row have had it.
    streaks: HashMap<String, u32>,
    cut_offs: u32,
}

impl Repeats {
    pub fn new(allowed: u32) -> Self {
        Self { allowed: allowed.max(1), streaks: HashMap::new(), cut_offs: 0 }
    }

    /// The turn's calls. The first repeat too many is refused, so that the model can think again;
    /// the next one is an error.
    pub fn screen(&mut self, turn: &Turn) -> Result<Vec<Call>, AgentError> {
        self.cut_offs = if turn.is_cut_off() { self.cut_offs + 1 } else { 0 };
        if let Some(reason) = turn.cut_off_reason().filter(|_| self.cut_offs > MAX_CUT_OFFS) {
            return Err(stuck(format!("{} turns in a row were cut off. {reason}", self.cut_offs)));
        }
        let earlier = std::mem::take(&mut self.streaks);
        let screen = |call: Call| {
            let fingerprint = call.fingerprint();
            let streak = earlier.get(&fingerprint).map_or(1, |streak| streak.saturating_add(1));
            self.streaks.insert(fingerprint, streak);
            match streak.saturating_sub(self.allowed) {
                0 => Ok(call),
                1 => Ok(call.refused(format!(
                    "This call was not run: you have made it, with the same arguments, in each of your last {} turns. \
                     Use the result you have, or do something else.",
                    self.allowed
                ))),
                _ => Err(stuck(format!(
                    "the model made the same call of `{}` in {streak} turns in a row",
                    quote(call.name())
                ))),
            }
        };
        turn.calls().into_iter().map(screen).collect()
    }
}

fn stuck(message: String) -> AgentError {
    AgentError::new(AgentErrorKind::Stuck, message)
}
