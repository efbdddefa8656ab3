//! A run's row, and what it means. Each database reads the columns in its own way, and all decode them here.

use std::time::Duration;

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
    /// Not known of a lease taken in format 1.
    pub lease_length: Option<Duration>,
    /// How often its resumer has been handed it since it last came to rest.
    pub tries: u32,
    pub conversation: Option<(String, u64)>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl RunRow<'_> {
    /// Fails, with the reason, on a row that no version has written.
    pub fn summary(self, now: Timestamp) -> Result<RunSummary, String> {
        let Self { id, serial, status, calls, lease_ends_at, lease_length, tries, created_at, updated_at, .. } = self;
        let Some(&status) = RunStatus::ALL.iter().find(|known| known.as_str() == status) else {
            return Err(format!("run `{id}` has the unknown status {status:?}"));
        };
        let ownership = ownership(lease_ends_at, lease_length, now);
        let failed_tries = tries.saturating_sub(u32::from(ownership == Ownership::Held));
        Ok(RunSummary {
            id,
            serial,
            status,
            ownership,
            calls,
            failed_tries,
            conversation: self.conversation,
            created_at,
            updated_at,
        })
    }
}

/// A lease that ends more than twice its length from now dates from before the clock was set back.
/// A live owner soon renews it, and a dead one must not keep the run until the clock has caught up.
pub(super) fn ownership(lease_ends_at: Option<Timestamp>, length: Option<Duration>, now: Timestamp) -> Ownership {
    match lease_ends_at {
        None => Ownership::Free,
        Some(end) if now < end && length.is_none_or(|length| end.since(now) / 2 <= length) => Ownership::Held,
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
