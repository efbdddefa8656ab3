//! Schemas of Rust types, the checking and repair of arguments, and exports.

mod arguments;
mod budgets;
mod derived;
mod exports;
mod foreign;
mod gallery;
mod generated;
mod properties;
#[cfg(feature = "data")]
mod recorded;
mod rules;
mod secrets;
mod support;
