//! What can go wrong with the file, and how it is told.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Error, ErrorCode};

use crate::journal::JournalError;

pub(super) const LOCK_WAIT: Duration = Duration::from_secs(5);

const WAY_BACK: &str = "`toolwright journal restore` can put a backup in its place";

#[derive(Debug)]
pub(super) enum Fault {
    /// The journal's rules say no.
    Refused(JournalError),
    /// Completes the sentence that begins with the file's name.
    Unreadable(String),
    /// Commits may be missing. It too completes that sentence.
    Lost(String),
    /// Something was done to the files of the open journal, so its connection is of no more use.
    Disturbed(String),
    Locked,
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
        Self::Unreadable(format!("is damaged: {cause}; {WAY_BACK}"))
    }

    pub fn not_a_database() -> Self {
        Self::Unreadable(format!(
            "is not a journal: it is no SQLite database, or its header is damaged, and {WAY_BACK}"
        ))
    }

    pub fn disturbed(file: &Path, how: &str) -> Self {
        Self::Disturbed(format!("{file:?} was {how} while the journal was open: open the journal again"))
    }

    pub fn is(&self, code: ErrorCode) -> bool {
        matches!(self, Self::Database(error) if error.sqlite_error_code() == Some(code))
    }

    pub fn in_file(self, path: &Path) -> JournalError {
        let locked = || format!("{path:?}: another connection has kept the database locked for {LOCK_WAIT:?}");
        match self {
            Self::Refused(error) => error,
            Self::Unreadable(what) => JournalError::Unreadable(format!("{path:?} {what}")),
            Self::Lost(what) => JournalError::Lost(format!("{path:?} {what}")),
            Self::Disturbed(what) => JournalError::storage(what),
            Self::Locked => JournalError::storage(locked()),
            Self::Io(error) => JournalError::caused_by(format!("{path:?}: {error}"), error),
            Self::Database(
                error @ (Error::FromSqlConversionFailure(..)
                | Error::InvalidColumnType(..)
                | Error::Utf8Error(..)
                | Error::QueryReturnedNoRows),
            ) => Self::damaged(error).in_file(path),
            Self::Database(error) => match error.sqlite_error_code() {
                Some(ErrorCode::NotADatabase) => Self::not_a_database().in_file(path),
                Some(ErrorCode::DatabaseCorrupt) => Self::damaged(error).in_file(path),
                Some(ErrorCode::DatabaseBusy) => JournalError::caused_by(locked(), error),
                Some(ErrorCode::SystemIoFailure) => {
                    JournalError::caused_by(format!("{path:?}: {error}; the disk may be full or failing"), error)
                }
                _ => JournalError::caused_by(format!("{path:?}: {error}"), error),
            },
        }
    }
}
