//! Checking arguments against a tool's schema, and repairing those that are nearly right.
//!
//! A record lists the [`Repair`]s made to a call, and an invalid call's [`Problem`]s.

mod checker;
mod compile;
mod derive;
mod document;
mod explain;
mod inspect;
pub(crate) mod keywords;
mod kinds;
mod mend;
pub(crate) mod normal;
mod quick;
mod remedy;
mod report;
mod secrets;
mod shape;

pub use report::{Problem, Repair, RepairKind};

pub(crate) use checker::{Admitted, Rejected, Schema};
pub(crate) use derive::{F32_MAX, input_of, output_of, take_number_range};
pub(crate) use document::weigh;
pub(crate) use kinds::Kinds;
