use serde_json::Value;

use super::entry::{Fact, Phase};
use super::history::CallLog;
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact, Timestamp};
use crate::{Slot, Status};

/// An operator's word on what became of a call, or of its undo.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Settlement {
    /// It took effect, with this output. A later undo gets the output, so give the tool's real one.
    ///
    /// For an undo, give null. Any other value corrects the call's output and leaves the undo open.
    Happened(Value),
    /// It had no effect.
    DidNotHappen,
}

impl Settlement {
    /// `None` if neither the call nor its undo is in question. A failed undo is, since the operator
    /// may have done it by hand.
    pub(crate) fn phase(&self, log: &CallLog) -> Option<Phase> {
        if log.undo.is_under_way() || log.undo.impact().is_some_and(|impact| impact != Impact::Made) {
            // An undo has no output, so one that is given can only be the call's.
            Some(if matches!(self, Self::Happened(output) if !output.is_null()) { Phase::Call } else { Phase::Undo })
        } else {
            (log.is_write_under_way() || log.forward.impact() == Some(Impact::InDoubt)).then_some(Phase::Call)
        }
    }

    pub(super) fn into_fact(self, slot: Slot, log: &CallLog, now: Timestamp) -> Option<Fact> {
        let phase = self.phase(log)?;
        let mut ending = match self {
            Self::Happened(output) => Ending::new(Impact::Made, Some(Payload::plain(output.to_string())), None),
            Self::DidNotHappen => {
                Ending::without_effect(Failure::new(Status::Failed, "an operator found that it had no effect"))
            }
        };
        let tries = log.of(phase);
        // The operator speaks of the attempt in doubt, not of an earlier one that is known to have landed.
        if let Some(made) = tries
            .reopened_from
            .as_ref()
            .filter(|earlier| earlier.impact == Impact::Made && ending.impact == Impact::None)
        {
            (ending.impact, ending.output) = (made.impact, made.output.clone());
        }
        (ending.attempts, ending.settled) = (tries.count(), true);
        ending.started_at = tries.attempts.first().map_or(now, |first| first.started_at);
        ending.duration = tries.ending.as_ref().map_or(now.since(ending.started_at), |earlier| earlier.duration);
        Some(Fact::Ended { slot, phase, ending })
    }
}
