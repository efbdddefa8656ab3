//! Ten operations in which a model picks one call, and a report is published only once the
//! outcome has been verified.
//!
//! [`examples`] holds the tools, a file each, and [`support`] the little that they share. [`Host`]
//! wires one of them to a runtime. [`services`] stands in for the systems that you already have.

mod catalogue;
pub mod examples;
mod folder;
mod host;
pub mod services;
pub mod support;

pub use catalogue::Example;
pub use folder::Folder;
pub use host::Host;
