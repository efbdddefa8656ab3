//! What a [`Journal`] tells about its runs, and what an operator can tell it.

pub(crate) mod answering;
mod call_log;
mod calls;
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
pub(crate) mod spending;
mod store;

pub(crate) use self::call_log::{CallLog, PhaseLog, WaitLog};
pub use self::calls::line::CallSummary;
pub use self::calls::query::CallQuery;
pub use self::calls::totals::{CallTotals, ToolTotals};
pub(crate) use self::entry::{Contract, Fact, Given, Phase, Role};
pub use self::error::JournalError;
pub(crate) use self::handle::Journal;
pub(crate) use self::history::History;
pub(crate) use self::ledger::Ledger;
pub use self::listing::{Ownership, RunOutcome, RunQuery, RunStatus, RunSummary, WaitQuery};
pub use self::report::{
    AnswerDetails, Attempt, CallDetails, CallState, Execution, RunDetails, RunReport, StepDetails, WaitDetails,
    WaitState,
};
pub use self::settle::Settlement;
#[cfg(feature = "sqlite")]
pub use self::store::SqliteFile;
pub(crate) use self::store::{Due, MemoryStore, intercept};
