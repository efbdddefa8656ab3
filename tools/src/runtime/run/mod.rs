//! A run: turns of calls that are stored, resumed and rolled back together.

pub(super) mod event;
pub(crate) mod events;
mod given;
pub(super) mod handle;
pub(super) mod open;
pub(super) mod preview;
pub(super) mod report;
mod retry;
mod rollback;
pub(crate) mod state;
mod step;
pub(super) mod turn;
