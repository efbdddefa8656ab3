//! Why a loop or an operation stopped short.

use std::error::Error;
use std::fmt;

use super::model::ModelError;
use crate::error::BoxError;
use crate::journal::JournalError;
use crate::wire::Turn;
use crate::{DispatchError, Record, Rollback, RunError};

/// Why an [`Agent`](super::Agent) or an [`Operation`](super::Operation) stopped short.
///
/// Unless the run was rolled back, running it again goes on from what is stored.
pub struct AgentError(Box<Details>);

struct Details {
    kind: AgentErrorKind,
    message: String,
    cause: Option<BoxError>,
    record: Option<Record>,
    rollback: Option<Rollback>,
    turn: Option<Turn>,
}

/// The cause of an [`AgentError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentErrorKind {
    /// The model gave no turn. See [`AgentError::model_error`].
    Model,
    /// The run could not go on, as when its journal is down. See [`AgentError::run_error`].
    Run,
    /// The conversation store could not be reached.
    Store,
    /// The host cancelled the run.
    Cancelled,
    /// The run, or an earlier one of its conversation, is under way or waits. The message was not stored.
    Busy,
    /// The message is blank, or has an attachment that the provider would refuse. It was not stored.
    Input,
    /// The run began with other input, or in another conversation.
    InputChanged,
    /// A later message of the conversation has gone ahead, so this run cannot go on.
    Superseded,
    /// The [budget](super::Budget) is spent.
    Budget,
    /// The model was still calling tools at the iteration limit.
    IterationLimit,
    /// The model kept making the same call, or its turns kept being cut off or losing their calls.
    Stuck,
    /// The model or a filter declined the request. See [`AgentError::turn`].
    Refused,
    /// The model stopped because the conversation has filled its context window.
    WindowFull,
    /// The run's tools cannot serve: the provider asks for what none answers, or an operation has none admitted,
    /// or one without `verify`.
    Tools,
    /// The model's plan was refused. It was not stored.
    PlanRefused,
    /// The planned call did not succeed. See [`AgentError::record`].
    CallFailed,
    /// The report is stored but could not be published.
    Publication,
}

impl AgentErrorKind {
    /// The name that the kind has in JSON, such as `input_changed`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Run => "run",
            Self::Store => "store",
            Self::Cancelled => "cancelled",
            Self::Busy => "busy",
            Self::Input => "input",
            Self::InputChanged => "input_changed",
            Self::Superseded => "superseded",
            Self::Budget => "budget",
            Self::IterationLimit => "iteration_limit",
            Self::Stuck => "stuck",
            Self::Refused => "refused",
            Self::WindowFull => "window_full",
            Self::Tools => "tools",
            Self::PlanRefused => "plan_refused",
            Self::CallFailed => "call_failed",
            Self::Publication => "publication",
        }
    }
}

impl AgentError {
    pub(super) fn new(kind: AgentErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            cause: None,
            record: None,
            rollback: None,
            turn: None,
        }))
    }

    pub(super) fn caused_by(kind: AgentErrorKind, cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        let mut error = Self::new(kind, &cause);
        error.0.cause = Some(cause);
        error
    }

    pub(super) fn with_record(mut self, record: Option<Record>) -> Self {
        self.0.record = record;
        self
    }

    pub(super) fn with_turn(mut self, turn: &Turn) -> Self {
        self.0.turn = Some(turn.clone());
        self
    }

    pub(super) fn is_rate_limit(&self) -> bool {
        self.model_error().is_some_and(ModelError::is_rate_limit)
    }

    pub(super) fn with_rollback(mut self, rollback: Result<Rollback, RunError>) -> Self {
        match &rollback {
            Ok(rollback) if rollback.is_complete() => self.0.message += "; the run was rolled back",
            Ok(_) => self.0.message += "; the run was rolled back only in part",
            Err(error) => self.0.message += &format!("; the run could not be rolled back: {error}"),
        }
        self.0.rollback = rollback.ok();
        self
    }

    /// The cause.
    pub fn kind(&self) -> AgentErrorKind {
        self.0.kind
    }

    /// The record of the call that failed, or of the plan that was refused if it was one call.
    pub fn record(&self) -> Option<&Record> {
        self.0.record.as_ref()
    }

    /// The turn that the loop could not go on from, with its usage and its [details](Turn::stop_details). It is not
    /// stored, so running the agent again asks the model again.
    pub fn turn(&self) -> Option<&Turn> {
        self.0.turn.as_ref()
    }

    /// What was undone, if the agent [rolls back on failure](super::Agent::rollback_on_failure).
    pub fn rollback(&self) -> Option<&Rollback> {
        self.0.rollback.as_ref()
    }

    /// The model's error, if that is the cause.
    pub fn model_error(&self) -> Option<&ModelError> {
        self.0.cause.as_ref()?.downcast_ref()
    }

    /// The run's error, if that is the cause.
    pub fn run_error(&self) -> Option<&RunError> {
        self.0.cause.as_ref()?.downcast_ref()
    }
}

/// Short, since it is what `main` prints.
impl fmt::Debug for AgentError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, message, .. } = &*self.0;
        formatter.debug_struct("AgentError").field("kind", kind).field("message", message).finish_non_exhaustive()
    }
}

impl fmt::Display for AgentError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl Error for AgentError {
    /// The message already quotes the cause, so the chain goes on below it.
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.cause.as_ref()?.source()
    }
}

impl From<ModelError> for AgentError {
    fn from(error: ModelError) -> Self {
        Self::caused_by(AgentErrorKind::Model, error)
    }
}

impl From<RunError> for AgentError {
    fn from(error: RunError) -> Self {
        let kind = if matches!(error, RunError::Busy(_)) { AgentErrorKind::Busy } else { AgentErrorKind::Run };
        Self::caused_by(kind, error)
    }
}

impl From<JournalError> for AgentError {
    fn from(error: JournalError) -> Self {
        RunError::from(error).into()
    }
}

impl From<DispatchError> for AgentError {
    fn from(error: DispatchError) -> Self {
        RunError::from(error).into()
    }
}
