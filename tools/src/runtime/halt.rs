use crate::Status;
use crate::record::Failure;

/// Why a run starts no more attempts.
#[derive(Clone, Copy)]
pub(crate) enum Halt {
    Unrecorded,
    Cancelled,
    Aborted,
}

impl Halt {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unrecorded => "the run could not be recorded",
            Self::Cancelled => "the run was cancelled",
            Self::Aborted => "the run was aborted",
        }
    }

    fn status(self) -> Status {
        match self {
            Self::Unrecorded => Status::Failed,
            Self::Cancelled | Self::Aborted => Status::Cancelled,
        }
    }

    pub fn before_start(self) -> Box<Failure> {
        Failure::never_started(self.status(), self.as_str())
    }

    pub fn after(self, last: &Failure) -> Box<Failure> {
        Failure::new(self.status(), format!("{}\nIt was not tried again: {}", last.message, self.as_str()))
    }
}
