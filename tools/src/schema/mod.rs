//! Checking arguments against a tool's schema, and repairing those that are nearly right.
//!
//! A record lists the [`Repair`]s made to a call, and an invalid call's [`Problem`]s.

mod aliases;
mod check;
mod decode;
mod derive;
mod document;
pub(crate) mod keywords;
mod kinds;
pub(crate) mod modern;
pub(crate) mod normal;
pub(crate) mod prose;
pub(crate) mod query;
mod report;
pub(crate) mod view;

pub use report::{Problem, Repair, RepairKind};

pub(crate) use aliases::Aliases;
pub(crate) use check::{Admitted, Rejected, Schema};
pub(crate) use decode::{Decoder, UNWRITTEN_DEFAULT, Undecoded};
pub(crate) use derive::{F32_MAX, is_128_bits, output_of, take_number_range};
pub(crate) use document::weigh;
pub(crate) use kinds::Kinds;
