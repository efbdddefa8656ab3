//! Schemas of Rust types, the checking and repair of arguments, and exports.

mod arguments;
mod derived;
mod exports;
mod gallery;
mod generated;
mod properties;
#[cfg(feature = "data")]
mod recorded;
mod rules;
mod secrets;
mod support;
