//! The answer to each kind of request.
#![expect(deprecated, reason = "a guard forwards logging and subscriptions for as long as clients use them")]

use std::sync::{Arc, OnceLock};

use rmcp::model::{self as mcp, ErrorCode, ServerConfig, SubscriptionFilter};
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::request::{Request, has_connection, has_handshake};
use super::running::Running;
use super::settings::Settings;
use super::shared::Shared;
use super::suspended::Identity;
use super::visit::{Visit, Whose};
use super::visitors::Visitor;
use super::{call, list};
use crate::json::canonical;
use crate::mcp::client::Upstream;
use crate::mcp::protocol::{Reply, take, to_json};
use crate::mcp::relay::{Caller, Message};
use crate::mcp::verbatim;
use crate::sync::{Signal, unless};

/// Serves one connection, or one request that belongs to none.
pub(super) struct Handler {
    settings: Arc<Settings>,
    shared: Arc<Shared>,
    visitor: OnceLock<Arc<Visitor>>,
    hung_up: Arc<Signal>,
}

impl Handler {
    pub fn new(settings: Arc<Settings>, shared: Arc<Shared>) -> Self {
        Self { settings, shared, visitor: OnceLock::new(), hung_up: Arc::default() }
    }

    /// To be raised when the client will send no more.
    pub fn hang_up(&self) -> Arc<Signal> {
        Arc::clone(&self.hung_up)
    }

    /// The client of this connection.
    pub fn visitor(&self) -> Arc<Visitor> {
        Arc::clone(self.visitor.get_or_init(Arc::default))
    }

    async fn visit(&self, request: &Request) -> Result<Visit, ErrorData> {
        let own = has_connection(request).then(|| self.visitor());
        let whose = own.as_ref().map_or(Whose::Unknown, Whose::Connection);
        let visit = Visit::begin(&self.settings, &self.shared, whose, request)?;
        if let Some(upstream) = &visit.upstream {
            upstream.guest.welcome(&request.peer).await;
        }
        Ok(visit)
    }

    async fn describe(&self, info: &mut ServerConfig, whose: Whose<'_>, request: &Request) -> Result<(), ErrorData> {
        let Settings { upstream: Some(_), name, runtime, .. } = &*self.settings else { return Ok(()) };
        let is_connection = matches!(whose, Whose::Connection(_));
        let Visit { upstream: Some(upstream), visitor, .. } =
            Visit::begin(&self.settings, &self.shared, whose, request)?
        else {
            return Ok(());
        };
        upstream.until_connected().await;
        if upstream.needs_handshake() {
            // The client is answered as that server would, and so comes back with one.
            if is_connection {
                visitor.disconnect();
                upstream.client.close().await;
            }
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "server/discover", None));
        }
        upstream.describe(info, name.is_none() && runtime.tools().is_empty());
        Ok(())
    }

    /// Every request that is not about tools comes here, and is answered by a forwarded server.
    async fn forward(&self, method: &str, mut params: Value, request: &Request) -> Reply {
        let unknown = || ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method.to_owned(), None);
        self.settings.upstream.as_ref().ok_or_else(unknown)?;
        let Visit { run, visitor, upstream } = self.visit(request).await?;
        let upstream = upstream.ok_or_else(unknown)?;
        let (state, answers) = (take(&mut params, "requestState"), take(&mut params, "inputResponses"));
        let identity = Identity::new(run.id().scope(), &[method, &canonical(&params)]);
        let mut result = match state.as_ref().and_then(Value::as_str) {
            Some(state) => self.shared.suspended.resume(state, &answers.unwrap_or_default(), identity, request).await,
            None => {
                let ((caller, questions), message) = (Caller::new(request), Message::new(method, params));
                let forwarded = Arc::clone(&caller);
                let work = move |given_up| async move {
                    let _held = visitor;
                    tokio::select! {
                        reply = upstream.forward(message, Some(forwarded)) => reply,
                        _ = given_up => Ok(Value::Null),
                    }
                };
                self.shared.suspended.follow(Running::spawn(caller, questions, None, work), identity, request).await
            }
        }?;
        // The guard may answer another client otherwise, so nothing of it is for a shared cache.
        take(&mut result, "cacheScope");
        if has_handshake(request) {
            take(&mut result, "ttlMs");
        }
        Ok(result)
    }

    async fn tell(&self, notice: Message) {
        for upstream in self.visitor.get().map(|visitor| visitor.upstreams()).unwrap_or_default() {
            upstream.tell(notice.clone()).await;
        }
    }
}

/// The protocol layer has a method for each of these, which differ only in their types.
macro_rules! forwarded {
    ($($function:ident($params:ty): $method:literal => $result:ty, $finish:expr;)*) => {$(
        async fn $function(&self, params: $params, request: Request) -> Result<$result, ErrorData> {
            self.forward($method, to_json(&params), &request).await.and_then($finish)
        }
    )*};
}

type Page = Option<mcp::PaginatedRequestParams>;

impl ServerHandler for Handler {
    /// A subscription is narrowed to this, before it is known what the forwarded servers can do.
    fn get_info(&self) -> ServerConfig {
        let mut info = self.settings.info();
        if self.settings.upstream.is_some() {
            let resources = info.capabilities.resources.insert(Default::default());
            (resources.subscribe, resources.list_changed) = (Some(true), Some(true));
            info.capabilities.prompts.insert(Default::default()).list_changed = Some(true);
        }
        info
    }

    async fn initialize(
        &self,
        mut hello: mcp::InitializeRequestParams,
        request: Request,
    ) -> Result<ServerConfig, ErrorData> {
        let mut info = self.settings.info();
        info.protocol_version = self.negotiate_initialize(&hello)?.protocol_version;
        hello.protocol_version = info.protocol_version.clone();
        request.peer.set_peer_info(hello);
        self.describe(&mut info, Whose::Connection(&self.visitor()), &request).await?;
        Ok(info)
    }

    async fn discover(&self, request: Request) -> Result<mcp::DiscoverResult, ErrorData> {
        let (mut info, own) = (self.settings.info(), has_connection(&request).then(|| self.visitor()));
        self.describe(&mut info, own.as_ref().map_or(Whose::Unknown, Whose::Connection), &request).await?;
        Ok(mcp::DiscoverResult::from_server_info(ServerHandler::supported_protocol_versions(self).into_owned(), info))
    }

    async fn list_tools(&self, page: Page, request: Request) -> Result<mcp::ListToolsResult, ErrorData> {
        if page.and_then(|page| page.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("unknown cursor: the list has one page", None));
        }
        let visit = self.visit(&request).await?;
        if let Some(upstream) = &visit.upstream {
            upstream.refresh().await;
        }
        let visit = visit.with_all_tools(&self.settings, &request).await?;
        verbatim::wrap(Value::from_iter([("tools", list::describe(&visit.run, visit.upstream.as_deref())?)]))
    }

    /// The transport asks, to compare `Mcp-Param-*` headers with the arguments.
    fn get_tool(&self, name: &str) -> Option<mcp::Tool> {
        let tools = self
            .settings
            .tools(self.settings.upstream.as_ref().map(|it| it.as_a_client_has_it().tools()).unwrap_or_default());
        let schema = tools.resolve(name, true)?.tool.input_schema().as_object()?.clone();
        Some(mcp::Tool::new(name.to_owned(), "", schema))
    }

    async fn call_tool(
        &self,
        sent: mcp::CallToolRequestParams,
        mut request: Request,
    ) -> Result<mcp::CallToolResponse, ErrorData> {
        let ticket = request.extensions.remove();
        let visit = self.visit(&request).await?.with_all_tools(&self.settings, &request).await?;
        let result = call::answer(&self.settings, &self.shared, visit, ticket, sent, &request).await?;
        verbatim::wrap(result).map(mcp::CallToolResponse::Complete)
    }

    forwarded! {
        list_prompts(Page): "prompts/list" => mcp::ListPromptsResult, verbatim::wrap;
        list_resources(Page): "resources/list" => mcp::ListResourcesResult, verbatim::wrap;
        list_resource_templates(Page): "resources/templates/list" => mcp::ListResourceTemplatesResult, verbatim::wrap;
        complete(mcp::CompleteRequestParams): "completion/complete" => mcp::CompleteResult, verbatim::wrap;
        get_prompt(mcp::GetPromptRequestParams): "prompts/get" => mcp::GetPromptResponse,
            |it| verbatim::wrap(it).map(mcp::GetPromptResponse::Complete);
        read_resource(mcp::ReadResourceRequestParams): "resources/read" => mcp::ReadResourceResponse,
            |it| verbatim::wrap(it).map(mcp::ReadResourceResponse::Complete);
        subscribe(mcp::SubscribeRequestParams): "resources/subscribe" => (), |_| Ok(());
        unsubscribe(mcp::UnsubscribeRequestParams): "resources/unsubscribe" => (), |_| Ok(());
        set_level(mcp::SetLevelRequestParams): "logging/setLevel" => (), |_| Ok(());
    }

    async fn on_custom_request(
        &self,
        sent: mcp::CustomRequest,
        request: Request,
    ) -> Result<mcp::CustomResult, ErrorData> {
        let result = self.forward(&sent.method, sent.params.unwrap_or_default(), &request).await?;
        let shell = if has_handshake(&request) { json!({}) } else { json!({ "resultType": "complete" }) };
        Ok(mcp::CustomResult(verbatim::wrap_in(shell, result)))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        for upstream in self.visitor().upstreams() {
            upstream.guest.welcome(&context.peer).await;
        }
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.tell(Message::new("notifications/roots/list_changed", Value::Null)).await;
    }

    async fn on_custom_notification(&self, sent: mcp::CustomNotification, _: NotificationContext<RoleServer>) {
        // A server might run a `tools/call` that has no id.
        if sent.method.starts_with("notifications/") && !sent.method.starts_with("notifications/tasks") {
            self.tell(Message::of(&sent)).await;
        }
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let visit = match self.settings.upstream {
            Some(_) => Some(self.visit(subscription.request_context()).await?),
            None => None,
        };
        let until_cancelled = async {
            let upstream = visit.as_ref().and_then(|visit| visit.upstream.as_deref());
            tokio::select! {
                Some(()) = async { pass_on(upstream?, &subscription).await } => {}
                () = subscription.cancelled() => {}
            }
        };
        unless(Some(&self.hung_up), until_cancelled).await;
        Ok(())
    }
}

/// The subscription lets through only what it asked for. It ends if the client falls behind, who then knows to look again.
async fn pass_on(upstream: &Upstream, subscription: &SubscriptionContext) -> Option<()> {
    let mut notices = upstream.guest.subscribe();
    upstream.until_listed().await;
    for uri in subscription.accepted().resource_subscriptions.iter().flatten() {
        drop(upstream.forward(Message::new("resources/subscribe", json!({ "uri": uri })), None).await);
    }
    loop {
        match notices.recv().await.map(Message::into_typed_notification) {
            Ok(Some(notice)) => drop(subscription.sink().send(notice).await),
            Ok(None) => {}
            Err(RecvError::Lagged(_) | RecvError::Closed) => return Some(()),
        }
    }
}
