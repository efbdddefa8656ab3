//! Durable runs: one contract for every journal, and what is particular to each.

#[macro_use]
mod contract;
mod costs;
mod crashes;
mod deadlines;
mod depot;
#[cfg(feature = "sqlite")]
mod files;
#[cfg(feature = "sqlite")]
mod format;
#[cfg(feature = "sqlite")]
mod format_2;
#[cfg(feature = "sqlite")]
mod losses;
#[cfg(feature = "sqlite")]
mod migration;
mod reopening;
mod sagas;
#[cfg(feature = "sqlite")]
mod sharing;
mod shop;
mod site;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "sandbox")]
mod two_users;
mod waiting;

contract!(in_memory, Site::memory());
#[cfg(feature = "sqlite")]
contract!(in_sqlite, Site::sqlite());
#[cfg(feature = "services")]
contract!(in_postgres, Site::postgres());
