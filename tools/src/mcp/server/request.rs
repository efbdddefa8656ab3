//! What every request has, whatever it asks for.

use std::fmt::Display;
use std::sync::LazyLock;

use http::request::Parts;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};

use crate::mcp::protocol::is_stateless;

pub(super) type Request = RequestContext<RoleServer>;

/// A request that came over a stream has no headers or extensions.
pub(super) fn head(request: &Request) -> &Parts {
    static OF_A_STREAM: LazyLock<Parts> = LazyLock::new(|| http::Request::new(()).into_parts().0);
    request.extensions.get().unwrap_or(&OF_A_STREAM)
}

pub(super) fn has_handshake(request: &Request) -> bool {
    !request.protocol_version().as_ref().is_some_and(is_stateless)
}

/// Whether it came over a stream or in an HTTP session.
pub(super) fn has_connection(request: &Request) -> bool {
    request.extensions.get::<Parts>().is_none()
        || has_handshake(request) && head(request).headers.contains_key("mcp-session-id")
}

/// Logs the cause, which may name paths and hosts, and tells the client only what failed.
pub(super) fn internal(what: &'static str, cause: impl Display) -> ErrorData {
    tracing::error!(target: "toolwright", %cause, "{what}");
    ErrorData::internal_error(what, None)
}
