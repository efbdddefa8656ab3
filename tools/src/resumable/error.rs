use crate::{ErrorKind, Record, Status, ToolError};

/// Why an inner call, a wait or a sleep gave its body nothing. It never means that the outcome is in doubt,
/// nor that the run is being suspended: then the body does not go on at all.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    message: String,
    status: Status,
    record: Option<Record>,
    /// What a step's own error was.
    kind: ErrorKind,
}

impl CallError {
    pub(crate) fn new(status: Status, message: impl Into<String>) -> Self {
        Self { message: message.into(), status, record: None, kind: ErrorKind::Unclassified }
    }

    pub(crate) fn with_record(self, record: Option<Record>) -> Self {
        Self { record, ..self }
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub(super) fn into_step_error(self) -> ToolError {
        ToolError::failed(self.message).with_kind(self.kind)
    }

    /// How it ended. A wait that expired is a [`Status::Timeout`].
    pub fn status(&self) -> Status {
        self.status
    }

    /// The inner call's record, if there was a call.
    pub fn record(&self) -> Option<&Record> {
        self.record.as_ref()
    }
}
