//! Tools for LLM agents.

mod json;
mod limits;
pub mod schema;
pub mod wire;

pub use limits::Limits;
pub use wire::Dialect;
pub use {schemars, serde, serde_json};
