use serde_json::Value;

use super::call_log::CallLog;
use super::entry::{Fact, Phase};
use super::error::JournalError;
use super::history::History;
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact, Timestamp};
use crate::{RunId, Slot, Status};

/// An operator's word on what became of a call, or of its undo.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Settlement {
    /// It took effect, with this output. A later undo gets the output, so give the tool's real one.
    ///
    /// An undo has no output: give null.
    Happened(Value),
    /// It had no effect.
    DidNotHappen,
}

/// Whether nobody knows if the call took effect.
pub(super) fn is_in_question(log: &CallLog) -> bool {
    !log.is_resumable() && (log.is_write_under_way() || log.forward.impact() == Some(Impact::InDoubt))
}

impl Settlement {
    /// The fact that records this word, if the call or undo is in question.
    pub(super) fn on(&self, history: &History, slot: Slot, phase: Phase, now: Timestamp) -> Result<Fact, JournalError> {
        let run = || RunId::clone(&history.run);
        let log = history.call(slot).ok_or_else(|| JournalError::NotInDoubt(run(), slot))?;
        let is_call_open = is_in_question(log);
        // A failed undo is in question too, since the operator may have done it by hand.
        let is_undo_open = log.undo().is_under_way() || log.undo().impact().is_some_and(|it| it != Impact::Made);
        // An undo may have failed for want of the right output.
        let corrects_output = matches!(self, Self::Happened(output) if !output.is_null());
        match phase {
            Phase::Call if is_call_open || (is_undo_open && corrects_output) => Ok(self.fact(log, phase, now)),
            Phase::Call if is_undo_open => Err(JournalError::UndoInQuestion(run(), slot)),
            Phase::Call => Err(JournalError::NotInDoubt(run(), slot)),
            Phase::Undo if is_undo_open => Ok(self.fact(log, phase, now)),
            Phase::Undo => Err(JournalError::NoUndoInQuestion(run(), slot)),
        }
    }

    fn fact(&self, log: &CallLog, phase: Phase, now: Timestamp) -> Fact {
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
        // Of an undo the operator has the last word, or one that failed partway could never be made again.
        if phase == Phase::Call {
            tries.carry_into(&mut ending);
        }
        Fact::Ended { slot: log.slot, phase, ending, undelivered: true }
    }
}
