//! Tools for LLM agents.

mod json;
mod limits;
pub mod schema;

pub use limits::Limits;
pub use {schemars, serde, serde_json};
