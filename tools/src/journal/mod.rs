//! What a [`Journal`] tells about its runs, and what an operator can tell it.

mod clock;
mod entry;
mod error;
pub(crate) mod handle;
mod history;
pub(crate) mod intercept;
mod ledger;
mod listing;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod report;
mod settle;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;

pub(crate) use self::entry::{Contract, Fact, Phase};
pub use self::error::JournalError;
pub(crate) use self::handle::Journal;
pub(crate) use self::history::{CallLog, Effort, History};
pub(crate) use self::ledger::{EXPIRED, Ledger};
pub use self::listing::{Ownership, RunQuery, RunStatus, RunSummary};
pub(crate) use self::memory::MemoryStore;
pub use self::report::RunReport;
pub use self::settle::Settlement;
pub(crate) use self::store::Store;
