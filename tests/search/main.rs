//! Tools on demand: what a request shows, what a search finds, and how providers are told.

mod agents;
mod deferring;
#[cfg(feature = "data")]
mod recorded;
mod showing;
mod support;
#[cfg(feature = "search")]
mod words;
