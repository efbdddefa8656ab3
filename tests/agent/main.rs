//! The model clients, the agent loop and operations.

#[cfg(feature = "http")]
mod client;
mod conversations;
mod costs;
mod format;
mod looping;
mod operations;
mod outcomes;
#[cfg(feature = "services")]
mod redis;
#[cfg(feature = "http")]
mod server;
mod support;
