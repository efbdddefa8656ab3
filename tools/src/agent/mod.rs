//! Letting a model drive a run.
//!
//! An [`Agent`] asks, dispatches and replies until the model has an answer. An [`Operation`] has
//! the model choose one call, and publishes a report once that call is verified. Both store what
//! the model said as steps of the run, so running them again asks nothing twice.

#[cfg(feature = "http")]
mod client;
mod conversations;
mod error;
mod looping;
mod model;
mod operation;
mod publish;
#[cfg(feature = "redis")]
mod redis;
mod repeats;
mod report;
mod session;

#[cfg(feature = "http")]
pub use client::{Client, ClientBuilder};
pub use conversations::Conversations;
pub use error::{AgentError, AgentErrorKind};
pub use looping::{Agent, Outcome};
pub use model::{Model, ModelError, Request};
pub use operation::Operation;
pub use report::{OperationOutcome, Plan, Report};
