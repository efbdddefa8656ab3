#![doc = include_str!("overview.md")]

mod activity;
mod error;
mod message;
mod progress;
mod queue;
mod remote;
mod service;
mod worker;

pub use self::error::TemporalError;
pub use self::queue::{TaskQueue, TaskQueueBuilder};
pub use self::worker::Worker;
