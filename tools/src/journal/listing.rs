use std::fmt;
use std::time::SystemTime;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::record::Timestamp;
use crate::{RunId, Wait};

/// Where a run stands, as of its last write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunStatus {
    /// A call has not ended, or the agent or operation that drives the run has no outcome yet.
    Unfinished,
    /// A call waits for an answer or a timer, or for the run to be resumed after the answer.
    Waiting,
    /// A call or an undo may or may not have happened.
    InDoubt,
    /// Every call has ended and none is in doubt.
    Settled,
    /// The agent or operation that drives the run has failed. Running it again goes on from there.
    Failed,
    /// The agent or operation that drives the run was cancelled.
    Cancelled,
    /// An approver or a fatal error stopped the run.
    Aborted,
    /// A rollback has begun and not ended.
    RollingBack,
    /// The rollback has ended, and an undo failed.
    UndoFailed,
    /// The rollback has ended, and effects stand that nothing can undo.
    EffectsStand,
    /// Every effect has been undone.
    RolledBack,
    /// Only the id is left.
    Pruned,
}

impl RunStatus {
    /// Every status.
    pub const ALL: &[Self] = &[
        Self::Unfinished,
        Self::Waiting,
        Self::InDoubt,
        Self::Settled,
        Self::Failed,
        Self::Cancelled,
        Self::Aborted,
        Self::RollingBack,
        Self::UndoFailed,
        Self::EffectsStand,
        Self::RolledBack,
        Self::Pruned,
    ];

    /// Whether nothing is left open, so that the run may be pruned.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Unfinished | Self::Waiting | Self::InDoubt | Self::RollingBack | Self::UndoFailed)
    }

    /// The name that the status has in JSON and in the database.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unfinished => "unfinished",
            Self::Waiting => "waiting",
            Self::InDoubt => "in_doubt",
            Self::Settled => "settled",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Aborted => "aborted",
            Self::RollingBack => "rolling_back",
            Self::UndoFailed => "undo_failed",
            Self::EffectsStand => "effects_stand",
            Self::RolledBack => "rolled_back",
            Self::Pruned => "pruned",
        }
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// How the agent or operation that drives a run has stopped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunOutcome {
    /// It has its answer, or has published its report.
    Answered,
    /// It failed, with this error.
    Failed(String),
    /// The host cancelled it.
    Cancelled,
}

/// Who has a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ownership {
    /// Nobody: its last owner closed it.
    Free,
    /// Someone has it open.
    Held,
    /// Its owner went silent without closing it. Opening it takes it over.
    Orphaned,
}

/// One line about a run. It serialises as `toolwright runs list --json` prints it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunSummary {
    pub(crate) id: RunId,
    /// Grows with each run created in the journal; pages are cut by it.
    pub(crate) serial: u64,
    pub(crate) status: RunStatus,
    pub(crate) ownership: Ownership,
    pub(crate) calls: u64,
    pub(crate) failed_tries: u32,
    /// With its place there, counted from 1.
    pub(crate) conversation: Option<(String, u64)>,
    pub(crate) created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
}

impl RunSummary {
    /// The run's scope and id.
    pub fn id(&self) -> &RunId {
        &self.id
    }

    /// Where it stands.
    pub fn status(&self) -> RunStatus {
        self.status
    }

    /// Who has it.
    pub fn ownership(&self) -> Ownership {
        self.ownership
    }

    /// How many calls it has.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// How often in a row its [resumer](crate::Runtime::resumer) has failed to bring it to a wait or an end.
    pub fn failed_tries(&self) -> u32 {
        self.failed_tries
    }

    /// The id of the [conversation](crate::agent::Conversation) that it is a message of.
    pub fn conversation(&self) -> Option<&str> {
        self.conversation.as_ref().map(|(id, _)| id.as_str())
    }

    /// When it was first opened.
    pub fn created_at(&self) -> SystemTime {
        self.created_at.to_system_time()
    }

    /// When an entry was last added.
    pub fn updated_at(&self) -> SystemTime {
        self.updated_at.to_system_time()
    }
}

impl Serialize for RunSummary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut line = serializer.serialize_struct("RunSummary", 7)?;
        line.serialize_field("id", self.id.id())?;
        line.serialize_field("scope", self.id.scope())?;
        line.serialize_field("status", &self.status)?;
        line.serialize_field("ownership", &self.ownership)?;
        line.serialize_field("callCount", &self.calls)?;
        line.serialize_field("createdAt", &self.created_at.to_string())?;
        line.serialize_field("updatedAt", &self.updated_at.to_string())?;
        if self.failed_tries > 0 {
            line.serialize_field("failedTries", &self.failed_tries)?;
        }
        if let Some(id) = self.conversation() {
            line.serialize_field("conversationId", id)?;
        }
        line.end()
    }
}

/// Which runs to list. By default the newest 50 that have not been pruned.
#[derive(Debug, Clone)]
#[must_use]
pub struct RunQuery {
    pub(crate) scope: Option<String>,
    /// `None` means any status but `Pruned`.
    pub(crate) status: Option<RunStatus>,
    pub(crate) orphaned: bool,
    pub(crate) before_serial: Option<u64>,
    pub(crate) limit: u32,
}

impl Default for RunQuery {
    fn default() -> Self {
        Self { scope: None, status: None, orphaned: false, before_serial: None, limit: 50 }
    }
}

impl RunQuery {
    /// The newest 50 runs that have not been pruned.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only runs of this scope.
    pub fn scope(self, scope: impl Into<String>) -> Self {
        Self { scope: Some(scope.into()), ..self }
    }

    /// Only runs with this status.
    pub fn status(self, status: RunStatus) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Only runs whose owner died.
    pub fn orphaned(self) -> Self {
        Self { orphaned: true, ..self }
    }

    /// The page that follows `last`.
    pub fn after(self, last: &RunSummary) -> Self {
        Self { before_serial: Some(last.serial), ..self }
    }

    /// At most this many runs.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }
}

/// Which open waits to list. By default the oldest 50, of all scopes.
#[derive(Debug, Clone)]
#[must_use]
pub struct WaitQuery {
    pub(crate) scope: Option<String>,
    pub(crate) after: Option<(RunId, String)>,
    pub(crate) limit: u32,
}

impl Default for WaitQuery {
    fn default() -> Self {
        Self { scope: None, after: None, limit: 50 }
    }
}

impl WaitQuery {
    /// The oldest 50 open waits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only waits of this scope.
    pub fn scope(self, scope: impl Into<String>) -> Self {
        Self { scope: Some(scope.into()), ..self }
    }

    /// The page that follows `last`. If its run has been pruned meanwhile, the list starts again.
    pub fn after(self, last: &Wait) -> Self {
        Self { after: Some((last.run_id().clone(), last.id().to_owned())), ..self }
    }

    /// At most this many waits.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }
}
