//! The Model Context Protocol, in both directions: a [`Server`] offers a runtime's tools, and a
//! [`Client`] turns other servers into tools.
//!
//! Both speak the revisions with a handshake (2024-11-05 to 2025-11-25) and 2026-07-28, over
//! standard input and output or Streamable HTTP.

mod client;
mod content;
mod server;

pub use self::client::{Client, ConfigError, Endpoint, Skipped};
pub use self::server::{HttpBody, HttpService, Server};

use rmcp::model::ProtocolVersion;

/// Whether the revision is one without a handshake, in which a server sends no requests.
fn is_stateless(revision: &ProtocolVersion) -> bool {
    *revision >= ProtocolVersion::V_2026_07_28
}

/// A task that ends with its owner.
struct OwnedTask(tokio::task::JoinHandle<()>);

impl OwnedTask {
    fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }
}

impl Drop for OwnedTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}
