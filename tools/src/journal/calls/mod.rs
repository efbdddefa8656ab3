//! Calls across runs. Each is listed beside the entry that ends it, in the same commit, so no query reads a run's log.

pub(super) mod line;
pub(super) mod query;
mod reading;
pub(super) mod totals;
