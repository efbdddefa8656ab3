//! The answer to each kind of request.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ErrorCode, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, SubscriptionFilter, ToolsCapability,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Map, json};

use super::order::{Arrival, Queue};
use super::{Server, bearer, list};
use crate::RunBuilder;
use crate::json::fingerprint;
use crate::mcp::client::Changes;
use crate::mcp::{Client, OwnedTask, is_stateless};
use crate::record::Secrets;
use crate::sync::{Signal, unless};
use crate::tool::unique_token;

pub(super) type Request = RequestContext<RoleServer>;

/// Serves one connection, or one request that belongs to none.
pub(super) struct Handler {
    server: Arc<Server>,
    queue: Queue,
    hung_up: Arc<Signal>,
    /// Taken before the client is told that it will hear of changes, so that it misses none.
    changes: Option<Changes>,
    announcer: OnceLock<OwnedTask>,
}

/// Logs the cause, which may name paths and hosts, and tells the client only what failed.
pub(super) fn internal(what: &'static str, cause: impl Display) -> ErrorData {
    tracing::error!(target: "toolwright", %cause, "{what}");
    ErrorData::internal_error(what, None)
}

impl Handler {
    pub fn new(server: Arc<Server>) -> Self {
        let changes = server.upstream.as_ref().map(Client::changes);
        Self { server, changes, queue: Queue::default(), hung_up: Arc::default(), announcer: OnceLock::new() }
    }

    /// To be raised when the client will send no more.
    pub fn hang_up(&self) -> Arc<Signal> {
        Arc::clone(&self.hung_up)
    }

    fn describe_run(&self, request: &Request) -> Result<RunBuilder, ErrorData> {
        self.server.check().map_err(|fault| internal("the server is not set up correctly", fault))?;
        let run = self.server.runtime.run(format!("mcp-{}", unique_token(24))).runtime_tools(self.server.tools());
        let (of_a_stream, ()) = http::Request::new(()).into_parts();
        let head = request.extensions.get::<Parts>().unwrap_or(&of_a_stream);
        catch_unwind(AssertUnwindSafe(|| self.server.per_request.iter().try_fold(run, |run, adapt| adapt(run, head))))
            .map_err(|_| internal("the request could not be checked", "the `per_request` hook panicked"))?
            .map_err(|refusal| ErrorData::invalid_request(Secrets::default().scrub(refusal.to_string()), None))
    }

    /// A client is its stream or its session. Without one it is its scope, else its token, else everyone.
    fn queue_of(&self, run: &RunBuilder, request: &Request) -> Queue {
        let Some(head) = request.extensions.get::<Parts>() else { return self.queue.clone() };
        if head.headers.contains_key("mcp-session-id") && !request.protocol_version().as_ref().is_some_and(is_stateless)
        {
            return self.queue.clone();
        }
        let scope = run.id().scope();
        let token = bearer::presented(&head.headers).filter(|_| scope.is_empty());
        self.server.calls.queues.of(fingerprint(&[scope, token.unwrap_or_default()]))
    }

    fn check_capabilities(&self, run: &RunBuilder, name: &str, request: &Request) -> Result<(), ErrorData> {
        if self.server.requirements.is_empty() {
            return Ok(());
        }
        let (tools, declared) = (run.offered(), json!(request.client_capabilities()));
        let called = tools.resolve(name, true).map(|found| found.tool.name());
        let is_missing =
            |(tool, capability): &&(String, String)| called == Some(tool) && declared[capability].is_null();
        let missing = self.server.requirements.iter().filter(is_missing);
        let missing: Map<_, _> = missing.map(|(_, capability)| (capability.clone(), json!({}))).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let data = json!({ "requiredCapabilities": missing });
        let message = "the tool needs a capability that the client has not declared";
        Err(ErrorData::new(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY, message, Some(data)))
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut tools = ToolsCapability::default();
        tools.list_changed = self.server.upstream.is_some().then_some(true);
        let mut info = ServerConfig::new(ServerCapabilities::default());
        info.capabilities.tools = Some(tools);
        info.server_info = Implementation::new(&self.server.name, &self.server.version);
        info.instructions = self.server.instructions.clone();
        info
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.and_then(|page| page.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("unknown cursor: the list has one page", None));
        }
        let run = self.describe_run(&request)?;
        // A client rejects a result that breaks the schema, as the host's replacement might.
        let tools = list::describe(&run.offered(), !run.may_replace_results())?;
        Ok(ListToolsResult::with_all_items(tools))
    }

    /// The transport asks, to compare `Mcp-Param-*` headers with the arguments.
    fn get_tool(&self, name: &str) -> Option<rmcp::model::Tool> {
        let tools = self.server.tools();
        let schema = tools.resolve(name, true)?.tool.input_schema().as_object()?.clone();
        Some(rmcp::model::Tool::new(name.to_owned(), "", schema))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        mut request: Request,
    ) -> Result<CallToolResponse, ErrorData> {
        let ticket = request.extensions.remove();
        let run = self.describe_run(&request)?;
        self.check_capabilities(&run, &call.name, &request)?;
        let arrival = Arrival { queue: self.queue_of(&run, &request), ticket };
        super::call::answer(&self.server.calls, run, call, arrival, &request).await
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let Some(mut changes) = self.changes.clone() else { return };
        self.announcer.get_or_init(|| {
            OwnedTask::spawn(async move {
                while changes.changed().await.is_ok() && context.peer.notify_tool_list_changed().await.is_ok() {}
            })
        });
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let is_wanted = subscription.accepted().tools_list_changed == Some(true);
        let changes = self.changes.clone().filter(|_| is_wanted);
        let announce = async {
            if let Some(mut changes) = changes {
                while changes.changed().await.is_ok() && subscription.sink().notify_tool_list_changed().await.is_ok() {}
            }
            std::future::pending().await
        };
        let until_cancelled = async {
            tokio::select! {
                () = announce => {}
                () = subscription.cancelled() => {}
            }
        };
        unless(Some(&self.hung_up), until_cancelled).await;
        Ok(())
    }
}
