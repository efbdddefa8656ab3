//! What a server says besides its answers: progress, notices and questions.

use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use rmcp::model::{
    ClientConfig, ClientJsonRpcMessage, ClientResult, CustomResult, ErrorCode, GetExtensions, GetMeta, Implementation,
    ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext, Service};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::Context;
use crate::mcp::protocol::{OUTPUT, leave_connection};
use crate::mcp::relay::{Caller, Guest, Message};
use crate::sync::BoxFuture;

/// Our side of a connection. Without a guest it declares no capability, so a server can ask nothing of the host.
#[derive(Clone)]
pub(super) struct Listener {
    pub guest: Option<Arc<Guest>>,
    pub has_only_tools: bool,
    pub list_changed: Arc<Notify>,
    pub hung_up: Arc<Notify>,
}

/// Who waits for a request.
#[derive(Default)]
pub(super) struct Audience {
    pub caller: Option<Arc<Caller>>,
    /// If there is one, progress goes here and not to the caller.
    pub attempt: Option<Context>,
}

impl Audience {
    fn wants_progress(&self) -> bool {
        self.caller.as_ref().map_or(self.attempt.is_some(), |caller| caller.wants_progress)
    }

    async fn progress(&self, update: Value) {
        match (&self.attempt, &self.caller, update["message"].as_str()) {
            (Some(attempt), _, Some(written)) if update["_meta"][OUTPUT] == true => attempt.write(written).await,
            (Some(attempt), ..) => attempt
                .progress(Value::from_iter(["progress", "total", "message"].map(|key| (key, update[key].clone())))),
            (None, Some(caller), _) => caller.progress(update).await,
            (None, None, _) => {}
        }
    }
}

impl Service<RoleClient> for Listener {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let mut question = Message::of(&request);
        let guest = match &self.guest {
            _ if question.method == "ping" => return Ok(ClientResult::empty(())),
            Some(guest) if !self.has_only_tools && !question.method.starts_with("tasks/") => guest,
            _ => return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, question.method, None)),
        };
        if !context.meta.is_empty() && (question.params.is_object() || question.params.is_null()) {
            question.params["_meta"] = json!(context.meta);
        }
        leave_connection(&mut question.params);
        let during = context.extensions.get::<Arc<Caller>>().map(Arc::as_ref);
        let answer = context.ct.run_until_cancelled(guest.ask(question, during)).await;
        let withdrawn = || Err(ErrorData::internal_error("the question was withdrawn", None));
        answer.unwrap_or_else(withdrawn).map(|result| ClientResult::CustomResult(CustomResult(result)))
    }

    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let ours = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let mut hello =
            self.guest.as_ref().map_or_else(|| ClientConfig::new(Default::default(), ours), |it| it.hello.clone());
        if !self.guest.as_ref().is_some_and(|guest| guest.has_handshake()) {
            hello.protocol_version = ProtocolVersion::V_2025_11_25;
        }
        if self.has_only_tools {
            hello.capabilities = Default::default();
        }
        hello
    }
}

/// Takes the notifications out of a transport and delivers each before it reads on. The protocol
/// layer would give each a task, so that they could overtake each other and the answer.
pub(super) struct InOrder<T> {
    transport: T,
    listener: Listener,
    /// The requests under way, oldest first, with their progress tokens.
    requests: Vec<(RequestId, Value, Weak<Audience>)>,
    delivery: Option<BoxFuture<'static, ()>>,
    /// Until then its end is a failure to connect, and is reported as that.
    has_answered: bool,
}

impl<T> InOrder<T> {
    pub fn new(transport: T, listener: Listener) -> Self {
        Self { transport, listener, requests: Vec::new(), delivery: None, has_answered: false }
    }

    /// A message does not say which request caused it, and all of them are for one client.
    fn newest_caller(&self) -> Option<Arc<Caller>> {
        self.requests.iter().rev().find_map(|(.., audience)| audience.upgrade()?.caller.clone())
    }

    fn deliver(&self, mut notice: Message) -> Option<BoxFuture<'static, ()>> {
        match notice.method.as_str() {
            "notifications/progress" => {
                let (.., audience) =
                    self.requests.iter().find(|(_, token, _)| *token == notice.params["progressToken"])?;
                let audience = audience.upgrade()?;
                Some(async move { audience.progress(notice.params).await }.boxed())
            }
            // The client is told once the new list has been read.
            "notifications/tools/list_changed" => {
                self.listener.list_changed.notify_one();
                None
            }
            method if self.listener.has_only_tools || method.starts_with("notifications/tasks") => None,
            _ => {
                leave_connection(&mut notice.params);
                let (guest, caller) = (self.listener.guest.clone()?, self.newest_caller());
                Some(async move { guest.tell(notice, caller.as_deref()).await }.boxed())
            }
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for InOrder<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let ClientJsonRpcMessage::Request(sent) = &mut message
            && let Some(audience) = sent.request.extensions_mut().remove::<Weak<Audience>>()
        {
            let meta = sent.request.get_meta_mut();
            let token = json!(meta.get_progress_token());
            if !audience.upgrade().is_some_and(|audience| audience.wants_progress()) {
                meta.remove("progressToken");
            }
            if meta.is_empty() {
                sent.request.extensions_mut().remove::<rmcp::model::RequestMetaObject>();
            }
            self.requests.retain(|(.., audience)| audience.strong_count() > 0);
            self.requests.push((sent.id.clone(), token, audience));
        }
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if let Some(delivery) = &mut self.delivery {
                delivery.await;
                self.delivery = None;
            }
            let Some(mut message) = self.transport.receive().await else {
                self.has_answered.then(|| self.listener.hung_up.notify_one());
                return None;
            };
            match &mut message {
                ServerJsonRpcMessage::Notification(sent) => match &sent.notification {
                    ServerNotification::CancelledNotification(_)
                    | ServerNotification::SubscriptionsAcknowledgedNotification(_) => {}
                    other => {
                        self.delivery = self.deliver(Message::of(other));
                        continue;
                    }
                },
                ServerJsonRpcMessage::Request(sent) => {
                    if let Some(caller) = self.newest_caller() {
                        sent.request.extensions_mut().insert(caller);
                    }
                }
                ServerJsonRpcMessage::Response(sent) => {
                    self.has_answered = true;
                    self.requests.retain(|(id, ..)| *id != sent.id);
                }
                ServerJsonRpcMessage::Error(sent) => self.requests.retain(|(id, ..)| Some(id) != sent.id.as_ref()),
            }
            return Some(message);
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
