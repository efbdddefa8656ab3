//! Letting a model drive a run.

#[cfg(feature = "http")]
mod client;
mod model;

#[cfg(feature = "http")]
pub use client::{Client, ClientBuilder};
pub use model::{Model, ModelError, Request};
