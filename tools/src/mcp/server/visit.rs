//! Finds the client behind a request, and its connections to the forwarded servers.

use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{ClientConfig, ProtocolVersion};
use serde_json::json;

use super::bearer;
use super::request::{Request, has_connection, has_handshake, head};
use super::settings::Settings;
use super::shared::Shared;
use super::visitors::{self, Visitor};
use crate::json::{canonical, fingerprint};
use crate::mcp::client::Upstream;
use crate::mcp::relay::Guest;
use crate::{RunBuilder, ToolSet};

/// A request that the host has let in.
pub(super) struct Visit {
    pub run: RunBuilder,
    pub visitor: Arc<Visitor>,
    pub upstream: Option<Arc<Upstream>>,
}

/// Whose request it is.
pub(super) enum Whose<'a> {
    /// That of the client whose stream or session has a handler of ours.
    Connection(&'a Arc<Visitor>),
    /// It has to be told from the request.
    Unknown,
}

impl Visit {
    /// The run has only the runtime's own tools so far.
    pub fn begin(settings: &Settings, shared: &Shared, whose: Whose<'_>, request: &Request) -> Result<Self, ErrorData> {
        let run = settings.describe_run(request, ToolSet::new())?;
        let (visitor, is_ours) = match whose {
            Whose::Connection(visitor) => (Arc::clone(visitor), true),
            Whose::Unknown => (identify(shared, run.id().scope(), request), false),
        };
        let Some(servers) = &settings.upstream else { return Ok(Self { run, visitor, upstream: None }) };
        let is_new = !is_ours && !visitor.is_connected();
        if is_new && !shared.visitors.make_room(settings.most_clients()) {
            return Err(ErrorData::internal_error("the server has as many clients as it may", None));
        }
        let declared =
            if has_handshake(request) { String::new() } else { canonical(&json!(request.client_capabilities())) };
        let upstream = visitor
            .upstream(declared, || Upstream::start(servers, Guest::new(hello(request), settings.forwarded_chars())));
        if is_new {
            visitors::disconnect_when_idle(&visitor);
        }
        Ok(Self { run, visitor, upstream: Some(upstream) })
    }

    /// Adds the forwarded tools, which the host's hooks then see.
    pub async fn with_all_tools(mut self, settings: &Settings, request: &Request) -> Result<Self, ErrorData> {
        if let Some(upstream) = &self.upstream {
            upstream.until_listed().await;
            settings.judge(&upstream.client);
            self.run = settings.describe_run(request, upstream.client.tools())?;
        }
        Ok(self)
    }
}

fn identify(shared: &Shared, scope: &str, request: &Request) -> Arc<Visitor> {
    // A handshake leaves one value for as long as its connection lasts. While it is pointed to, no other has its address.
    match request.peer.peer_info().filter(|_| has_connection(request)) {
        Some(hello) => shared.visitors.of(format!("{:p}", Arc::as_ptr(&hello)), Some(Arc::downgrade(&hello) as _)),
        None => {
            let token = bearer::presented(&head(request).headers).filter(|_| scope.is_empty());
            shared.visitors.of(fingerprint(&[scope, token.unwrap_or_default()]), None)
        }
    }
}

fn hello(request: &Request) -> ClientConfig {
    let (capabilities, name) = (request.client_capabilities(), request.client_info());
    let mut hello = ClientConfig::new(capabilities.unwrap_or_default(), name.unwrap_or_default());
    hello.protocol_version = request.protocol_version().unwrap_or(ProtocolVersion::V_2025_11_25);
    hello
}
