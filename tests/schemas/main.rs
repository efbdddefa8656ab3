//! Schemas of Rust types, the checking and repair of arguments, and exports.

mod arguments;
mod brought;
mod budgets;
mod constraints;
mod derived;
mod exports;
mod foreign;
mod gallery;
mod generated;
mod losses;
mod outputs;
mod properties;
#[cfg(feature = "data")]
mod recorded;
mod rules;
mod secrets;
mod support;
