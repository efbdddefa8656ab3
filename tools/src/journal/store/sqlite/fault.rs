//! What can go wrong with the file, and how it is told.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Error, ErrorCode};

use crate::journal::JournalError;

pub(super) const LOCK_WAIT: Duration = Duration::from_secs(5);

pub(super) enum Fault {
    /// The journal's rules say no.
    Refused(JournalError),
    /// Completes the sentence that begins with the file's name.
    Unreadable(String),
    Database(Error),
    Io(std::io::Error),
}

impl From<JournalError> for Fault {
    fn from(error: JournalError) -> Self {
        Self::Refused(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Database(error)
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}

impl Fault {
    pub fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::Unreadable(format!("is damaged: {cause}"))
    }

    pub fn not_a_database() -> Self {
        Self::Unreadable("is not a journal: it is no SQLite database, or its header is damaged".into())
    }

    pub fn in_file(self, path: &Path) -> JournalError {
        let failed = |cause: &dyn std::fmt::Display| JournalError::storage(format!("{path:?}: {cause}"));
        match self {
            Self::Refused(error) => error,
            Self::Unreadable(what) => JournalError::Unreadable(format!("{path:?} {what}")),
            Self::Io(error) => failed(&error),
            Self::Database(
                error @ (Error::FromSqlConversionFailure(..) | Error::InvalidColumnType(..) | Error::Utf8Error(..)),
            ) => Self::damaged(error).in_file(path),
            Self::Database(error) => match error.sqlite_error_code() {
                Some(ErrorCode::NotADatabase) => Self::not_a_database().in_file(path),
                Some(ErrorCode::DatabaseCorrupt) => Self::damaged(error).in_file(path),
                Some(ErrorCode::DatabaseBusy) => {
                    failed(&format_args!("another connection has kept the database locked for {LOCK_WAIT:?}"))
                }
                Some(ErrorCode::SystemIoFailure) => failed(&format_args!("{error}; the disk may be full or failing")),
                _ => failed(&error),
            },
        }
    }
}
