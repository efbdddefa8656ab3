//! Other MCP servers as tools.

mod catalog;
mod child;
mod config;
mod connect;
mod endpoint;
mod fault;
mod forward;
mod gaps;
mod handle;
mod http;
mod link;
mod listener;
mod listing;
mod pages;
mod pins;
mod pipe;
mod request;
mod standing;
mod stderr;
mod tool;
mod upstream;

pub use self::catalog::Skipped;
pub use self::config::ConfigError;
#[allow(unused_imports, reason = "for the command line")]
pub(crate) use self::config::without_comments;
pub use self::endpoint::Endpoint;
pub use self::handle::Client;
pub use self::pins::{Change, Pins};
pub(super) use self::upstream::Upstream;
