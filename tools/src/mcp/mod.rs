//! The Model Context Protocol, in both directions: a [`Server`] offers a runtime's tools, and a
//! [`Client`] turns other servers into tools.
//!
//! Both speak the revisions with a handshake (2024-11-05 to 2025-11-25) and 2026-07-28, over
//! standard input and output or Streamable HTTP. For code that is written on `rmcp`, see [`crate::rmcp`].

mod client;
pub(crate) mod content;
pub(crate) mod failure;
mod lines;
mod log;
mod protocol;
mod relay;
mod server;
mod task;
mod verbatim;

#[allow(unused_imports, reason = "for the command line")]
pub(crate) use self::client::without_comments;
pub use self::client::{Change, Client, ConfigError, Endpoint, Pins, Skipped};
pub(crate) use self::protocol::to_json;
pub use self::server::{HttpBody, HttpService, Server};
