//! What the expansion of `#[tool]` calls. None of it is public API: it may change in any release.

#![allow(missing_docs, missing_debug_implementations, reason = "hidden from users")]

mod call;
mod decode;
mod docs;
mod hooks;
mod probe;
mod property;
mod read_back;
mod rmcp;

pub use self::call::{
    Input, blocking, builder, classified, hook_result, no_body, on_a_thread, settled, text, unchecked,
};
pub use self::decode::{Arguments, FromText, Parameter, decode, next_field, write_field};
pub use self::docs::{doc, document};
pub use self::hooks::{Approval, Compensate, EffectsFor, Reconcile, TimeoutFor, Validate, Verify, compensate, verify};
pub use self::probe::{Foreign, Masked, Probe, debug, probes};
pub use self::property::object;
pub use crate::resumable::Callable;
pub use crate::{__rmcp_parameters as rmcp_parameters, __rmcp_type as rmcp_type};
pub use crate::{Backoff, Context, Effect, Freeform, Grammar, Icon, Retry};
#[cfg(feature = "mcp")]
pub use ::rmcp::handler::server::wrapper::Parameters;
pub use schemars::{JsonSchema, Schema, SchemaGenerator};
pub use serde::Serialize;
pub use serde::de::{Deserialize, Deserializer, MapAccess};
pub use serde_json::Result as JsonResult;

/// Stands in for a value that a mistake keeps the macro from writing.
pub fn refused<T>() -> T {
    unreachable!("only emitted beside a compile error")
}
