//! Durable runs: one contract for every journal, and what is particular to each.

#[macro_use]
mod contract;
mod crashes;
#[cfg(feature = "sqlite")]
mod format;
mod shop;
mod site;
#[cfg(feature = "sqlite")]
mod sqlite;
mod waiting;

contract!(in_memory, Site::memory());
#[cfg(feature = "sqlite")]
contract!(in_sqlite, Site::sqlite());
#[cfg(feature = "services")]
contract!(in_postgres, Site::postgres());
