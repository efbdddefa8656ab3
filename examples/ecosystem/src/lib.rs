//! The same tools under two other libraries, with traces.

pub mod telemetry;
pub mod tools;
pub mod with_async_openai;
pub mod with_rig;

const MAX_TURNS: usize = 8;

/// Only this package builds both of the libraries that the page is about.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/migrating.md")]
mod migrating {}
