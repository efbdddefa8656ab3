//! What bringing a journal up to date means, whichever the database.
//!
//! Entries are never rewritten: today's code reads those of every format. What changes is the tables
//! around them, and what these tell of a run without reading it.

use super::error::JournalError;
use super::listing::RunStatus;
use super::store::{NewWait, Stored};

/// The one format that this code writes.
pub(crate) const FORMAT: i32 = 2;

/// The runs of format 1 that [`restate`] has something to say about.
pub(super) const TO_RESTATE: &str = "status IN ('waiting', 'rolled_back')";

/// What opening may do to a database that is not a journal of today's format.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Opening {
    CreateOrMigrate,
    Migrate,
    #[allow(dead_code, reason = "for programs that only look")]
    Inspect,
}

/// A run's status and waits, as format 2 lists them. A damaged run has neither: it stays
/// as it is, to be refused when it is read, and does not keep the others from being migrated.
pub(super) fn restate(run: &Stored) -> Option<(RunStatus, Vec<NewWait>)> {
    // Those that are answered too, so that a late answer is told what stands.
    let history = run.fold().ok()?;
    let waits = history.open_questions().map(|(log, question)| NewWait::of(log, question).ok());
    Some((history.status(), waits.collect::<Option<_>>()?))
}

/// `journal` names the file or the schema.
pub(super) fn outdated(journal: &str, format: i32, obstacle: &str) -> JournalError {
    JournalError::Outdated(format!("{journal} has format {format}, and {obstacle}"))
}

pub(super) const ONLY_INSPECTING: &str = "looking at a journal never changes it";
