//! What bringing a journal up to date means, whichever the database.
//!
//! Entries are never rewritten: today's code reads those of every format. What changes is the tables
//! around them, and what these tell of a run without reading it.

use super::error::JournalError;
use super::listing::RunStatus;
use super::store::{ListedCall, NewWait, Stored};

/// The one format that this code writes.
pub(crate) const FORMAT: i32 = 2;

/// The runs of format 1 that [`restate`] has something to say about.
pub(super) const TO_RESTATE: &str = "status <> 'pruned'";

/// What opening may do to a database that is not a journal of today's format.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Opening {
    CreateOrMigrate,
    Migrate,
    #[allow(dead_code, reason = "for programs that only look")]
    Inspect,
}

/// What format 2 lists of a run.
pub(super) struct Restated {
    pub status: RunStatus,
    /// Those that are answered too, so that a late answer is told what stands.
    pub waits: Vec<NewWait>,
    pub calls: Vec<ListedCall>,
}

/// A damaged run stays as it is, to be refused when it is read, and does not keep the others from being migrated.
pub(super) fn restate(run: &Stored) -> Option<Restated> {
    let history = run.fold().ok()?;
    let waits = history.open_questions().map(|(log, question)| NewWait::of(log, question).ok());
    let (waits, calls) = (waits.collect::<Option<_>>()?, ListedCall::all(history.calls()).ok()?);
    Some(Restated { status: history.status(), waits, calls })
}

/// `journal` names the file or the schema.
pub(super) fn outdated(journal: &str, format: i32, obstacle: &str) -> JournalError {
    JournalError::Outdated(format!("{journal} has format {format}, and {obstacle}"))
}

pub(super) const ONLY_INSPECTING: &str = "looking at a journal never changes it";
