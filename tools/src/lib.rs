//! Tools for LLM agents: checked, limited in time, retried when that is safe, recorded and undone.
//!
//! This page is the first of the [guide](manual::guide), which takes about half an hour. The [`manual`] has the rest.
//!
#![cfg_attr(all(doc, not(doctest)), doc = toolwright_macros::manual_page!("guide/1-first-tool.md"))]
//!
//! # Finding your way
//!
//! | To | Start at |
//! |---|---|
//! | write a tool | [`#[tool]`](macro@tool), or [`Tool::builder`]; [`Context`], [`ToolError`], [`Output`] |
//! | run a model's calls | [`Runtime`], [`Run`], [`Record`] |
//! | talk to a provider | [`Runtime::export`], [`Runtime::read`], [`wire`] |
//! | say what may run | [`policy`], [`Approval`] |
//! | wait for a person or a webhook | [`Wait`], [`Answer`], [`Resumer`] |
//! | survive a crash | [`Journal`], [`testing`] |
//! | let a model drive | [`agent`] |
//!
//! The features `sandbox`, `sqlite`, `postgres`, `redis`, `http`, `mcp`, `search`, `chat`, `temporal` and `cli` are off by default.

#![warn(missing_docs, missing_debug_implementations)]
#![cfg_attr(docsrs, feature(doc_cfg))]

// Lets `#[tool]` work inside this crate.
extern crate self as toolwright;

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;
pub mod agent;
mod cache;
#[cfg(feature = "chat")]
pub mod chat;
#[cfg(feature = "cli")]
pub mod cli;
mod dialect;
mod effect;
mod encoding;
mod error;
mod export;
mod grants;
pub mod journal;
mod json;
mod limits;
#[cfg(doc)]
pub mod manual;
#[cfg(feature = "mcp")]
pub mod mcp;
mod output;
pub mod policy;
mod printable;
mod provider;
mod record;
mod resumable;
#[cfg(feature = "mcp")]
pub mod rmcp;
mod runtime;
#[cfg(feature = "sandbox")]
pub mod sandbox;
pub mod schema;
pub mod search;
pub mod sink;
mod sync;
#[cfg(feature = "temporal")]
pub mod temporal;
pub mod testing;
#[cfg(any(feature = "http", feature = "mcp", feature = "postgres", feature = "redis"))]
mod tls;
mod tool;
pub mod usage;
pub mod wire;

pub use dialect::{Dialect, ParseDialectError};
pub use effect::Effect;
pub use error::{Classify, ErrorKind, ResultExt, ToolError, ToolFailure};
pub use export::{Deferred, Export, ExportError, ExportOptions, ExportWarning, ProviderTool};
pub use journal::answering::WaitId;
pub use journal::handle::Journal;
pub use limits::Limits;
pub use output::{Audience, Document, Media, Output, Part, Resource, ToolOutput};
pub use record::{Answer, Approval, Call, Decision, ParseSlotError, Record, RunId, Slot, Status, Wait, WaitKind};
pub use resumable::{CallError, Expected, InnerCall, IntoDuration, WaitFor};
pub use runtime::builder::RuntimeBuilder;
pub use runtime::{
    DispatchError, Dispatched, Event, Events, Finish, Preview, Ready, Resumer, Rollback, Run, RunBuilder, RunError,
    Runtime, Undo,
};
pub use tool::{
    Backoff, BuildError, Context, ContextBuilder, Freeform, Grammar, Icon, IntoTools, Next, Reconciled, Retry,
    Returned, Tool, ToolBuilder, ToolSet,
};
/// Turns a function, or the marked methods of an `impl` block, into tools that a model can call.
///
/// ```
/// use toolwright::{Context, serde_json::json, tool};
///
/// /// Repeat a word.
/// #[tool(timeout = "1s", effects(read))]
/// async fn repeat(word: &str, #[arg(range(max = 5), default = 2)] times: usize) -> String {
///     word.repeat(times)
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let output = repeat_tool().call(json!({ "word": "ha" }), &Context::builder().build()).await;
/// assert_eq!(output.unwrap(), "haha");
/// # }
/// ```
///
/// The function stays callable. Beside it come `fn repeat_tool() -> Tool` and `RepeatArgs`, the
/// struct of its arguments. [Writing tools](manual::tools) covers parameters, results, hooks and methods.
///
#[cfg_attr(all(doc, not(doctest)), doc = toolwright_macros::manual_page!("attributes.md"))]
pub use toolwright_macros::tool;
pub use {schemars, serde, serde_json};
