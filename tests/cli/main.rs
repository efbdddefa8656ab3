//! The command line, through real processes: the `toolwright` binary and a user's own (`shop.rs`).

mod audit;
mod calls;
mod check;
mod desk;
mod files;
mod guard;
mod journal;
#[cfg(feature = "data")]
mod recorded;
mod runs;
mod schema;
mod search;
mod secrets;
mod servers;
#[cfg(target_os = "linux")]
mod terminal;
mod timeline;
mod usage;
mod waits;
