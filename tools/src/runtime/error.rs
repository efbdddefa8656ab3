use super::halt::Halt;
use crate::journal::JournalError;
use crate::record::Failure;
use crate::{BuildError, Record, RunId, Slot, Status, Wait};

/// Why a run could not go on. This is for the operator: a tool's failure is a [`Record`].
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// Someone else has the run open. Try again when they have closed it or their lease has expired.
    #[error("run `{0}` is busy: another owner has it open")]
    Busy(RunId),
    /// The run was closed, through this handle or a clone.
    #[error("run `{0}` is closed: open it again to go on")]
    Closed(RunId),
    /// The run was reopened without these things of its own, so it runs no tool or hook. It can
    /// still be read, replayed and answered.
    #[error("run `{0}` runs nothing until it is opened with {list}", list = .1.join(" and "))]
    Missing(RunId, Vec<String>),
    /// The journal failed or refused. After a failed write, open the run again to go on.
    #[error(transparent)]
    Journal(JournalError),
    /// What was asked needs a journal, and the runtime has none.
    #[error("the runtime has no journal")]
    NoJournal,
    /// The run's tools cannot be used.
    #[error(transparent)]
    Tools(#[from] BuildError),
    /// The id is empty, longer than 512 bytes with its scope, or holds a control character.
    #[error("a run id and its scope have 1 to 512 bytes and no control character")]
    InvalidId,
    /// The id belongs to a run with another request.
    #[error("run `{0}` was opened before with another request")]
    RequestChanged(RunId),
    /// The run has another call in this place.
    #[error("the run has another call stored at {0}: dispatch the same calls again, or `resume` it first")]
    CallChanged(Slot),
    /// Records were [asked for](crate::Dispatched::into_records), and the turn waits for these.
    #[error("the turn has no records yet: it waits for an answer")]
    Waiting(Vec<Wait>),
    /// The body of this call does not do what it did before, in this way. Nothing new was made and
    /// nothing has ended: code that fits the history resumes it.
    #[error(
        "call {0} is parked, because {1}. Resume it with the code that began it, or put the change behind `context.changed(..)`"
    )]
    Parked(Slot, String),
    /// A rollback has begun, which ends the run for good.
    #[error("the run has been rolled back")]
    RolledBack,
    /// An approver or a fatal error stopped the run, for this reason.
    #[error("the run was aborted: {0}")]
    Aborted(String),
    /// The call may not be made again, for this reason.
    #[error("call {0} cannot be retried: {1}")]
    NotRetryable(Slot, &'static str),
    /// A request or a step's result does not convert to or from JSON.
    #[error("{0}")]
    Json(String),
}

impl RunError {
    /// Leaves out paths, hosts and other runs' names.
    pub(super) fn for_model(&self) -> &'static str {
        match self {
            Self::RolledBack => "the run has been rolled back",
            Self::Closed(_) => "the run is closed",
            Self::Missing(..) => "the run is not set up",
            Self::Parked(..) => "the tool has changed, and the run is parked",
            Self::Aborted(_) => Halt::Aborted.as_str(),
            Self::CallChanged(_) => "it differs from the call that the run has stored",
            _ => Halt::Unrecorded.as_str(),
        }
    }

    /// For the record of a call that was not even looked at.
    pub(super) fn to_failure(&self) -> Box<Failure> {
        let mut failure = Failure::new(Status::Failed, format!("the call was not dispatched: {}", self.for_model()));
        failure.causes.push(self.to_string());
        failure
    }
}

impl From<JournalError> for RunError {
    fn from(error: JournalError) -> Self {
        match error {
            JournalError::Busy(run) => Self::Busy(run),
            JournalError::Closed(run) => Self::Closed(run),
            other => Self::Journal(other),
        }
    }
}

/// A [`RunError`] during a turn. It still has a record for each call, since a provider refuses
/// a conversation in which a call has no result.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{error}")]
pub struct DispatchError {
    pub(super) error: RunError,
    pub(super) records: Vec<Record>,
}

impl DispatchError {
    /// What went wrong.
    pub fn error(&self) -> &RunError {
        &self.error
    }

    /// One record for each call, in call order.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// One record for each call, in call order.
    pub fn into_records(self) -> Vec<Record> {
        self.records
    }
}

impl From<DispatchError> for RunError {
    fn from(failed: DispatchError) -> Self {
        failed.error
    }
}
