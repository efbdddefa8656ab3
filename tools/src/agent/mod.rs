//! Letting a model drive a run.
//!
//! An [`Agent`] asks, dispatches and replies until the model has an answer. [`Agent::send`] does that for a message of a
//! [`Conversation`], and gives a [`Feed`] of events. An [`Operation`] has the model choose one call, and publishes a report
//! once that call is verified. Both store what the model said as steps of the run, so running them again asks nothing twice.

mod answer_type;
#[cfg(feature = "http")]
mod client;
mod conversation;
mod earlier;
mod error;
mod exchange;
mod feed;
mod handle;
mod input;
mod looping;
mod messages;
mod mirror;
mod model;
mod narrator;
mod offer;
mod opening;
mod operation;
mod outcome;
mod place;
mod prepare;
mod publish;
#[cfg(feature = "redis")]
mod redis;
mod repeats;
mod report;
mod session;
mod setup;
mod steps;
mod sub_agent;

#[cfg(feature = "http")]
pub use client::{Client, ClientBuilder};
pub use conversation::{Conversation, WhileWaiting};
pub use error::{AgentError, AgentErrorKind};
pub use exchange::Exchange;
pub use feed::Feed;
pub use handle::Agent;
pub use input::Input;
pub use mirror::Conversations;
pub use model::{BoxedModel, Model, ModelError, Request};
pub use operation::Operation;
pub use outcome::Outcome;
pub use prepare::NextTurn;
pub use report::{OperationOutcome, Plan, Report};

pub use crate::journal::spending::Budget;
pub use crate::provider::endpoint::ToolChoice;
