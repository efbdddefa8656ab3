//! Whether the files still hold all that was committed to them.

use std::fs;

use rusqlite::Connection;

use super::fault::Fault;
use super::file::pragma;
use super::mark::{Mark, Progress};
use super::paths::{Paths, has_contents};
use crate::journal::migrate::FORMAT;

/// Comes before SQLite opens the database, which would create it, and delete the log of an empty one.
/// Returns the mark, which is older than anything that is read afterwards.
pub(super) fn check_database_exists(paths: &Paths) -> Result<Option<Mark>, Fault> {
    let (mark, has_log) = (Mark::peek(paths)?, has_contents(&paths.log));
    if (mark.is_some() || has_log) && !has_contents(&paths.database) {
        return Err(Fault::Lost(format!("is missing or empty, but was in use{}", until(mark))));
    }
    Ok(mark)
}

/// Holds the database against its mark.
pub(super) fn check(db: &Connection, paths: &Paths, format: i32, mark: Option<Mark>) -> Result<(), Fault> {
    let state = (format == FORMAT).then(|| Progress::of(db)).transpose()?;
    let Some(mark) = mark else {
        return match state {
            Some((_, false)) => Err(Fault::Lost(format!(
                "is a backup, or was in use when it was parted from {:?}, so it may lack the newest commits",
                paths.mark
            ))),
            _ => Ok(()),
        };
    };
    if is_cut(db, fs::metadata(&paths.database)?.len(), mark)? {
        return Err(Fault::damaged("it is shorter than it was, as when an older copy is put beside a newer log"));
    }
    match state {
        Some((progress, _)) if progress.includes(mark.progress) => Ok(()),
        Some((progress, _)) if progress.journal == mark.progress.journal => Err(Fault::Lost(format!(
            "lacks the newest of the commits made{}: it is an older copy, or its log is damaged or missing",
            until(Some(mark))
        ))),
        _ => Err(Fault::Lost(format!("is not the journal that was in use there{}", until(Some(mark))))),
    }
}

/// Whether the database's file has lost pages that its log builds on. Someone's `VACUUM` may shorten it too.
pub(super) fn is_cut(db: &Connection, file_bytes: u64, mark: Mark) -> Result<bool, Fault> {
    Ok(file_bytes < mark.file_bytes
        && file_bytes < pragma(db, "page_count")?.saturating_mul(pragma(db, "page_size")?).cast_unsigned())
}

fn until(mark: Option<Mark>) -> String {
    mark.map(|mark| format!(" until {}", mark.at)).unwrap_or_default()
}
