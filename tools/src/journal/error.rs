use std::error::Error;
use std::sync::Arc;

use super::listing::RunStatus;
use crate::schema::Problem;
use crate::tool::list_problems;
use crate::{Answer, RunId, Slot};

/// Why a journal could not do what was asked.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    /// Someone else has the run open.
    #[error("run `{0}` is busy: another owner has it open")]
    Busy(RunId),
    /// This owner was silent for longer than its lease, and another took the run over.
    #[error("the lease on run `{0}` has passed to another owner, so this one may write no more")]
    LeaseLost(RunId),
    /// This owner has closed the run.
    #[error("run `{0}` is closed: open it again to go on")]
    Closed(RunId),
    /// The journal has no such run.
    #[error("there is no run `{0}`")]
    NotFound(RunId),
    /// The run was settled and then pruned. Its id cannot be used again.
    #[error("run `{0}` was settled and has been pruned")]
    Pruned(RunId),
    /// The run still has something open, so it cannot be pruned.
    #[error("run `{0}` is not settled: its status is {1}")]
    Unsettled(RunId, RunStatus),
    /// The run's owner died, and may have had more to do, so the run cannot be pruned.
    #[error("run `{0}` lost its owner, which may have had more to do: resume it or roll it back first")]
    Orphaned(RunId),
    /// The later messages of this conversation are derived from the run, so it cannot be pruned alone.
    #[error("run `{0}` is part of the conversation {1:?}, which can only be deleted whole")]
    InConversation(RunId, String),
    /// The run never had an approval or another wait with this id.
    #[error("run `{0}` has no wait {1:?}")]
    NoSuchApproval(RunId, String),
    /// No wait was given this ticket, or its run has been pruned.
    #[error("no wait has this ticket")]
    NoSuchTicket,
    /// Another answer came first, or the wait has expired or is void. That stands, and the
    /// [report](crate::journal::WaitDetails::late) keeps the one that came too late.
    #[error("it is too late for this answer: the wait was already {0}")]
    AlreadyAnswered(Box<Answer>),
    /// The answer is of the wrong kind or shape, in each of these places. The wait is still open.
    #[error("{}", list_problems("the answer does not fit the wait", .0))]
    Unfit(Vec<Problem>),
    /// The call has nothing for an operator to settle.
    #[error("call {1} of run `{0}` is not in doubt")]
    NotInDoubt(RunId, Slot),
    /// The call's own outcome is known, and what is in question is its undo.
    #[error("call {1} of run `{0}` is not in doubt, but its undo is open: settle that with `settle_undo` or `--undo`")]
    UndoInQuestion(RunId, Slot),
    /// The call has no undo that has failed or is in doubt.
    #[error("call {1} of run `{0}` has no undo that has failed or is in doubt")]
    NoUndoInQuestion(RunId, Slot),
    /// The journal is in an older format, and this opening may not migrate it. It was left untouched.
    #[error("{0}: run `toolwright journal migrate`")]
    Outdated(String),
    /// The data is damaged, in a newer format, or not a journal. It was left untouched.
    #[error("cannot read the journal: {0}")]
    Unreadable(String),
    /// Commits may be missing from a SQLite journal, so going on could repeat effects. It was left untouched.
    #[error(
        "the journal {0}. Effects that it has forgotten would be made again: put its files back, or restore a backup \
         with `toolwright journal restore`, or go on without them with `toolwright journal accept-loss`"
    )]
    Lost(String),
    /// The database failed, as when the disk is full or the server is down.
    #[error("the journal failed: {0}")]
    Storage(#[source] Arc<dyn Error + Send + Sync>),
}

impl JournalError {
    pub(crate) fn storage(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Storage(cause.into().into())
    }

    /// Keeps the system's or the driver's own error at the end of the chain of sources.
    #[allow(dead_code, reason = "for the journals that have a database")]
    pub(crate) fn caused_by(message: String, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::storage(Caused { message, source: source.into() })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Caused {
    message: String,
    source: Box<dyn Error + Send + Sync>,
}
