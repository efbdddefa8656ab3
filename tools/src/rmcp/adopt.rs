//! Tools that are written on rmcp, behind our runtime. They are reached over a pipe in memory,
//! since only a connection can make the context that they take.

use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use rmcp::handler::server::tool::{ToolCallContext, ToolRouter};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientNotification, ClientRequest, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig, ServerResult,
};
use rmcp::service::{NotificationContext, RequestContext, Service};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use crate::mcp::failure::LOST;
use crate::mcp::{Client, Endpoint};
use crate::{BuildError, ToolSet};

/// The tools of a router, under their own names, with their annotations as effects. It fails if
/// one of them cannot be used, as with a broken schema.
///
/// They get a runtime's checks, timeouts, policy and records. Their progress reaches the run's events, their
/// cancellation token is cancelled with the call, and a panic ends in a record.
pub async fn tools<S: Send + Sync + 'static>(router: ToolRouter<S>, service: S) -> Result<ToolSet, BuildError> {
    let client = Client::connect([endpoint("router", Routed { router, service })]).await;
    BuildError::unless_none(client.skipped().iter().map(ToString::to_string)).map(|()| client.tools())
}

/// A server of this process as an [`Endpoint`], with no prefix and with its hints trusted.
///
/// Give it to [`Client::connect`] for its tools, and [adjust](Endpoint::adjust) them as any others. A
/// [guard](crate::mcp::Server::forwarding) in front of it keeps its prompts, resources and questions
/// to the user. All connections share the one `server`.
pub fn endpoint(name: impl Into<String>, server: impl ServerHandler) -> Endpoint {
    let server = Arc::new(server);
    let serve = move |pipe| {
        let starting = rmcp::serve_server(Unwinding(Arc::clone(&server)), pipe).boxed();
        tokio::spawn(async move { starting.await.ok()?.waiting().await.ok() });
    };
    Endpoint::local(name.into(), serve).prefix("").trust_hints()
}

struct Routed<S> {
    router: ToolRouter<S>,
    service: S,
}

type Request = RequestContext<RoleServer>;

impl<S: Send + Sync + 'static> ServerHandler for Routed<S> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Request) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.router.list_all()))
    }

    async fn call_tool(&self, call: CallToolRequestParams, request: Request) -> Result<CallToolResponse, ErrorData> {
        self.router.call(ToolCallContext::new(&self.service, call, request)).await
    }
}

/// Answers a request whose handler panics, which rmcp leaves unanswered.
struct Unwinding<S>(S);

impl<S: Service<RoleServer>> Service<RoleServer> for Unwinding<S> {
    async fn handle_request(&self, sent: ClientRequest, request: Request) -> Result<ServerResult, ErrorData> {
        let handled = AssertUnwindSafe(self.0.handle_request(sent, request)).catch_unwind().await;
        handled.unwrap_or_else(|_| Err(ErrorData::new(LOST, "it panicked", None)))
    }

    async fn handle_notification(
        &self,
        sent: ClientNotification,
        context: NotificationContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.0.handle_notification(sent, context).await
    }

    fn get_info(&self) -> ServerConfig {
        self.0.get_info()
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        self.0.supported_protocol_versions()
    }
}
