//! What a [`Journal`] tells about its runs, and what an operator can tell it.

mod call_log;
mod clock;
mod entry;
mod error;
pub(crate) mod handle;
mod history;
mod ledger;
mod listing;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub(crate) mod migrate;
mod report;
mod rfc3339;
mod settle;
mod store;

pub(crate) use self::call_log::{CallLog, PhaseLog};
pub(crate) use self::entry::{Contract, Fact, Given, Phase};
pub use self::error::JournalError;
pub(crate) use self::handle::Journal;
pub(crate) use self::history::History;
pub(crate) use self::ledger::{EXPIRED, Ledger};
pub use self::listing::{Ownership, RunOutcome, RunQuery, RunStatus, RunSummary};
pub use self::report::{
    ApprovalDetails, ApprovalState, Attempt, CallDetails, CallState, Execution, RunDetails, RunReport, StepDetails,
};
pub use self::settle::Settlement;
#[cfg(feature = "sqlite")]
pub use self::store::SqliteFile;
pub(crate) use self::store::{MemoryStore, intercept};
