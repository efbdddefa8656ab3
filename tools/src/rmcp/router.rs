//! Our tools in a server that is built on rmcp.

use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::handler::server::tool::{ToolCallContext, ToolRoute, ToolRouter};
use rmcp::model::{CallToolRequestParams, CallToolResponse};
use serde::Deserialize;

use crate::mcp::Server;
use crate::{BuildError, Runtime};

/// Adds the tools that `runtime` offers to a router. It fails if the router has one of their names.
///
/// Their calls are served as a [`Server`] serves them: each is a run, with progress, output,
/// cancellation and approval by the client's user, and a client's writes never overlap. Routers that
/// were joined with clones of one runtime share that order and the calls that wait for approval.
///
/// ```
/// use rmcp::handler::server::tool::ToolRouter;
/// use toolwright::{Runtime, tool};
///
/// /// Add two numbers.
/// #[tool(effects(read))]
/// async fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// # struct Calculator;
/// let runtime = Runtime::builder().tools([add_tool()]).build()?;
/// let router = toolwright::rmcp::join(ToolRouter::<Calculator>::new(), runtime)?;
/// assert!(router.has_route("add"));
/// # Ok::<(), toolwright::BuildError>(())
/// ```
pub fn join<S: Send + Sync + 'static>(router: ToolRouter<S>, runtime: Runtime) -> Result<ToolRouter<S>, BuildError> {
    join_server(router, Server::one_for(runtime))
}

/// As [`join`], for a server's [`per_request`](Server::per_request) hooks and its
/// [`shutdown`](Server::shutdown). A router has one list for all clients, so the hooks see only calls.
pub fn join_server<S: Send + Sync + 'static>(
    mut router: ToolRouter<S>,
    server: Server,
) -> Result<ToolRouter<S>, BuildError> {
    let (server, mut faults) = (Arc::new(server), Vec::new());
    faults.extend(
        server
            .forwards()
            .then(|| "a server that forwards cannot be joined: give the client's tools to its runtime".to_owned()),
    );
    for entry in server.entries().map_err(|error| faults.push(error.message.into())).unwrap_or_default() {
        match rmcp::model::Tool::deserialize(&entry) {
            Ok(tool) if router.map.contains_key(&tool.name) => {
                faults.push(format!("tool `{}`: the router has a tool of this name: remove or rename one", tool.name));
            }
            Ok(tool) => {
                let server = Arc::clone(&server);
                router.add_route(ToolRoute::new_dyn(tool, move |call| Box::pin(answer(Arc::clone(&server), call))));
            }
            Err(error) => faults.push(format!("tool {}: rmcp cannot list it: {error}", entry["name"])),
        }
    }
    BuildError::unless_none(faults).map(|()| router)
}

async fn answer<S>(server: Arc<Server>, call: ToolCallContext<'_, S>) -> Result<CallToolResponse, ErrorData> {
    let mut sent = CallToolRequestParams::new(call.name);
    (sent.arguments, sent.request_state, sent.input_responses) =
        (call.arguments, call.request_state, call.input_responses);
    let result = server.answer(sent, &call.request_context).await?;
    let typed = match result.get("resultType") {
        Some(_) => serde_json::from_value(result).map(CallToolResponse::InputRequired),
        None => serde_json::from_value(result).map(CallToolResponse::Complete),
    };
    typed.map_err(|error| {
        ErrorData::internal_error(format!("the tool ran, but rmcp cannot send its result: {error}"), None)
    })
}
