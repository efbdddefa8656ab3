use anyhow::Context;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{CallToolRequestParams, CallToolResponse, RequestId};
use rmcp::service::{RequestContext, RunningService, serve_directly};
use rmcp::{RoleServer, ServerHandler, tool, tool_router};
use tokio::io::DuplexStream;

use super::Contender;
use crate::workload::{AddArguments, Found, SearchArguments, find};

struct Server;

#[tool_router]
impl Server {
    /// Add two numbers.
    #[tool]
    async fn add(&self, Parameters(AddArguments { a, b }): Parameters<AddArguments>) -> String {
        (a + b).to_string()
    }

    /// Search the catalogue.
    #[tool]
    async fn search(&self, Parameters(arguments): Parameters<SearchArguments>) -> Json<Found> {
        Json(find(&arguments.query, arguments.limit, arguments.category, &arguments.filters))
    }
}

impl ServerHandler for Server {}

/// The in-process router. No message is sent; the service is there only because a call needs a peer.
pub struct Rmcp {
    router: ToolRouter<Server>,
    service: RunningService<RoleServer, Server>,
    _client: DuplexStream,
}

impl Rmcp {
    pub fn new() -> Self {
        let (ours, theirs) = tokio::io::duplex(64);
        Self { router: Server::tool_router(), service: serve_directly(Server, ours, None), _client: theirs }
    }
}

impl Contender for Rmcp {
    const NAME: &str = "rmcp";

    async fn call<T>(&self, tool: &'static str, arguments: &str, read: impl FnOnce(&str) -> T) -> anyhow::Result<T> {
        let request = CallToolRequestParams::new(tool).with_arguments(serde_json::from_str(arguments)?);
        let context = RequestContext::new(RequestId::Number(1), self.service.peer().clone());
        let CallToolResponse::Complete(result) =
            self.router.call(ToolCallContext::new(&Server, request, context)).await?
        else {
            anyhow::bail!("the call did not complete");
        };
        Ok(read(&result.content.first().and_then(|content| content.as_text()).context("no text")?.text))
    }
}
