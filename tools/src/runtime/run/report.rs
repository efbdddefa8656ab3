//! What a rollback tells its caller.

use std::fmt;

use serde::Serialize;

use crate::Slot;
use crate::journal::CallLog;
use crate::record::{Ending, Impact};

/// What a rollback did about each call that had, or may have had, an effect. Each list is newest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rollback {
    /// The calls that were undone.
    pub compensated: Vec<Undo>,
    /// The calls whose effects stand: they are irreversible, have no undo, or `failed` halfway.
    pub skipped: Vec<Undo>,
    /// The calls whose undo failed, or whose tool has changed. Rolling back again tries them again.
    pub failed: Vec<Undo>,
    /// The calls, or undos, that may or may not have happened.
    pub in_doubt: Vec<Undo>,
}

/// One call in a [`Rollback`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Undo {
    /// The call.
    pub slot: Slot,
    /// Its tool's name.
    pub tool: String,
    /// Why it was not undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Rollback {
    /// Whether every effect has been undone: nothing was skipped, failed or is in doubt.
    pub fn is_complete(&self) -> bool {
        self.skipped.is_empty() && self.failed.is_empty() && self.in_doubt.is_empty()
    }

    pub(super) fn add(&mut self, log: &CallLog) {
        let (slot, resolved) = (log.slot, log.resolved());
        let failure = |ending: &Option<Ending>| Some(ending.as_ref()?.failure.as_ref()?.message.clone());
        let (list, reason) = match (log.forward.impact(), log.undo().impact()) {
            (Some(Impact::InDoubt), _) => (&mut self.in_doubt, failure(&log.forward.ending)),
            (_, Some(Impact::Made)) => (&mut self.compensated, None),
            (_, Some(Impact::None | Impact::MayStand)) => (&mut self.failed, failure(&log.undo().ending)),
            (_, Some(Impact::InDoubt)) => (
                &mut self.in_doubt,
                failure(&log.undo().ending).map(|why| format!("the undo may have happened: {why}")),
            ),
            (_, None) => (&mut self.skipped, log.why_no_undo().map(str::to_owned)),
        };
        let reason = reason.map(|reason| resolved.secrets().scrub(reason));
        list.push(Undo { slot, tool: resolved.tool.into_owned(), reason });
    }
}

impl fmt::Display for Rollback {
    /// A line for each call, with control characters escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [
            ("compensated", &self.compensated),
            ("skipped", &self.skipped),
            ("failed", &self.failed),
            ("in doubt", &self.in_doubt),
        ];
        let line = |outcome: &str, Undo { slot, tool, reason }: &Undo| {
            let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            crate::printable::printable(&format!("{outcome} {tool} (call {slot}){reason}"))
        };
        let lines: Vec<_> =
            lists.iter().flat_map(|(outcome, list)| list.iter().map(|undo| line(outcome, undo))).collect();
        if lines.is_empty() { f.write_str("nothing to undo") } else { f.write_str(&lines.join("\n")) }
    }
}
