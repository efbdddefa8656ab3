//! A run's row, and what it means. Each database reads the columns in its own way, and all decode them here.

use crate::RunId;
use crate::journal::error::JournalError;
use crate::journal::listing::{Ownership, RunQuery, RunStatus, RunSummary};
use crate::record::Timestamp;

pub(super) struct RunRow<'a> {
    pub id: RunId,
    pub serial: u64,
    pub status: &'a str,
    pub calls: u64,
    /// `None` once the lease is given up.
    pub lease_ends_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl RunRow<'_> {
    /// Fails, with the reason, on a row that no version has written.
    pub fn summary(self, now: Timestamp) -> Result<RunSummary, String> {
        let Self { id, serial, status, calls, lease_ends_at, created_at, updated_at } = self;
        let Some(&status) = RunStatus::ALL.iter().find(|known| known.as_str() == status) else {
            return Err(format!("run `{id}` has the unknown status {status:?}"));
        };
        Ok(RunSummary { id, serial, status, ownership: ownership(lease_ends_at, now), calls, created_at, updated_at })
    }
}

pub(super) fn ownership(lease_ends_at: Option<Timestamp>, now: Timestamp) -> Ownership {
    match lease_ends_at {
        None => Ownership::Free,
        Some(end) if now < end => Ownership::Held,
        Some(_) => Ownership::Orphaned,
    }
}

/// The row that a search for `run` has found, unless there is none or only its id is left.
pub(super) fn present<T>(run: &RunId, row: Option<T>, status: impl Fn(&T) -> RunStatus) -> Result<T, JournalError> {
    match row {
        None => Err(JournalError::NotFound(run.clone())),
        Some(row) if status(&row) == RunStatus::Pruned => Err(JournalError::Pruned(run.clone())),
        Some(row) => Ok(row),
    }
}

pub(super) fn is_listed(query: &RunQuery, status: RunStatus) -> bool {
    query.status.map_or(status != RunStatus::Pruned, |only| only == status)
}
