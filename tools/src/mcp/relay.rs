//! The way from a forwarded server back to the client that it works for.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{ClientConfig, CustomNotification, CustomRequest, ProgressToken, ServerNotification, ServerRequest};
use rmcp::service::{RequestContext, RequestHandle};
use rmcp::{ErrorData, RoleServer, ServiceError};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{SetOnce, broadcast, mpsc, oneshot};

use super::protocol::{LOG_LEVEL, OF_THE_CONNECTION, Reply, is_stateless, to_json};
use crate::sync::lock;

type Peer = rmcp::Peer<RoleServer>;

/// How long a client has to answer a question, where nothing else would end the wait.
pub(super) const PATIENCE: Duration = Duration::from_secs(600);
const BACKLOG: usize = 256;

/// A request or a notification, whatever its method. Absent parameters are null.
#[derive(Clone, Default, Deserialize)]
pub(super) struct Message {
    pub method: String,
    #[serde(default)]
    pub params: Value,
}

impl Message {
    pub fn new(method: impl Into<String>, params: Value) -> Self {
        Self { method: method.into(), params }
    }

    pub fn of(typed: &impl serde::Serialize) -> Self {
        serde_json::from_value(to_json(typed)).unwrap_or_default()
    }

    pub fn into_request(self) -> CustomRequest {
        CustomRequest::new(self.method, Some(self.params))
    }

    pub fn into_notification(self) -> CustomNotification {
        CustomNotification::new(self.method, Some(self.params))
    }

    /// For where `rmcp` picks the stream by the type.
    pub fn into_typed_notification(self) -> Option<ServerNotification> {
        serde_json::from_value(to_json(&self.into_notification())).ok()
    }
}

/// A request on its way to the client. Dropping it says that the client could not be asked.
pub(super) struct Question {
    /// Its name in `inputRequests`.
    pub key: String,
    pub request: Message,
    pub answer: oneshot::Sender<Reply>,
}

impl Question {
    /// Asks with a request of our own. The future passes the answer on, or gives the request to
    /// withdraw if nobody waits for it any more.
    pub async fn send(self, peer: &Peer) -> impl Future<Output = Option<RequestHandle<RoleServer>>> + Send + use<> {
        let Self { request, mut answer, .. } = self;
        let request = ServerRequest::CustomRequest(request.into_request());
        let sent = peer.send_cancellable_request(request, Default::default()).await;
        async move {
            let mut sent = sent.ok()?;
            let reply = tokio::select! {
                reply = &mut sent.rx => reply.ok()?,
                () = answer.closed() => return Some(sent),
            };
            match reply {
                Ok(result) => drop(answer.send(Ok(to_json(&result)))),
                Err(ServiceError::McpError(error)) => drop(answer.send(Err(error))),
                Err(_) => {}
            }
            None
        }
    }
}

pub(super) async fn withdraw(unwanted: Option<RequestHandle<RoleServer>>) {
    if let Some(request) = unwanted {
        drop(request.cancel(None).await);
    }
}

pub(super) fn nobody_to_ask() -> ErrorData {
    ErrorData::internal_error("the client could not be asked", None)
}

/// The client's side of one request.
pub(super) struct Caller {
    /// What the client sent as `_meta` for the server to read.
    pub meta: serde_json::Map<String, Value>,
    pub wants_progress: bool,
    is_stateless: bool,
    /// `None` between two requests for one call.
    line: Mutex<Option<(Peer, Option<ProgressToken>)>>,
    questions: mpsc::UnboundedSender<Question>,
}

impl Caller {
    pub fn new(request: &RequestContext<RoleServer>) -> (Arc<Self>, mpsc::UnboundedReceiver<Question>) {
        let (questions, asked) = mpsc::unbounded_channel();
        let meta = request.meta.iter().filter(|(key, _)| !OF_THE_CONNECTION.contains(&key.as_str()));
        let caller = Self {
            meta: meta.map(|(key, value)| (key.clone(), value.clone())).collect(),
            wants_progress: request.meta.get_progress_token().is_some(),
            is_stateless: request.protocol_version().as_ref().is_some_and(is_stateless),
            line: Mutex::default(),
            questions,
        };
        caller.speak_through(Some(request));
        (Arc::new(caller), asked)
    }

    pub fn speak_through(&self, request: Option<&RequestContext<RoleServer>>) {
        *lock(&self.line) = request.map(|request| (request.peer.clone(), request.meta.get_progress_token()));
    }

    /// Sends the parameters of a progress notification under the client's own token.
    pub async fn progress(&self, mut params: Value) {
        let Some((peer, Some(token))) = lock(&self.line).clone().filter(|_| params.is_object()) else { return };
        params["progressToken"] = json!(token);
        if let Some(notification) = Message::new("notifications/progress", params).into_typed_notification() {
            drop(peer.send_notification(notification).await);
        }
    }

    /// Without a handshake, a request says which log messages it wants, and gets them itself.
    async fn log(&self, entry: Message) {
        const LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
        let rank = |level: &Value| LEVELS.iter().position(|known| level == known);
        let is_wanted = self.meta.get(LOG_LEVEL).is_some_and(|least| rank(&entry.params["level"]) >= rank(least));
        let Some((peer, _)) = lock(&self.line).clone().filter(|_| is_wanted) else { return };
        drop(peer.send_notification(ServerNotification::CustomNotification(entry.into_notification())).await);
    }

    /// The receiver fails if the client could not be asked.
    pub fn put(&self, key: impl Into<String>, request: Message) -> oneshot::Receiver<Reply> {
        let (answer, reply) = oneshot::channel();
        drop(self.questions.send(Question { key: key.into(), request, answer }));
        reply
    }

    pub async fn ask(&self, key: impl Into<String>, request: Message) -> Reply {
        let reply = self.put(key, request);
        // A client without a connection cannot say that it has left.
        let reply =
            if self.is_stateless { tokio::time::timeout(PATIENCE, reply).await.ok() } else { Some(reply.await) };
        reply.and_then(Result::ok).unwrap_or_else(|| Err(nobody_to_ask()))
    }
}

/// The client for which a set of connections was made.
pub(super) struct Guest {
    /// What the servers are told in place of our own name and capabilities.
    pub hello: ClientConfig,
    /// The `max_output` of tools that are given none.
    pub shown_chars: Option<usize>,
    peer: SetOnce<Peer>,
    /// What the servers said before the client had finished its handshake.
    early: tokio::sync::Mutex<Vec<Message>>,
    subscriptions: broadcast::Sender<Message>,
}

impl Guest {
    pub fn new(mut hello: ClientConfig, shown_chars: Option<usize>) -> Self {
        hello.capabilities.extra.remove("tasks");
        if let Some(extensions) = &mut hello.capabilities.extensions {
            extensions.remove("io.modelcontextprotocol/tasks");
        }
        Self {
            hello,
            shown_chars,
            peer: SetOnce::new(),
            early: Default::default(),
            subscriptions: broadcast::Sender::new(BACKLOG),
        }
    }

    pub fn has_handshake(&self) -> bool {
        !is_stateless(&self.hello.protocol_version)
    }

    /// From now on the client can be spoken to.
    pub async fn welcome(&self, peer: &Peer) {
        if self.has_handshake() && !self.peer.initialized() {
            let mut early = self.early.lock().await;
            for notice in early.drain(..) {
                drop(peer.send_notification(ServerNotification::CustomNotification(notice.into_notification())).await);
            }
            self.peer.set(peer.clone()).ok();
        }
    }

    /// The notifications for a client without a handshake, which has to ask for them.
    pub fn subscribe(&self) -> broadcast::Receiver<Message> {
        self.subscriptions.subscribe()
    }

    /// Returns once the notification is sent, so that a client that is slow to read slows the server.
    pub async fn tell(&self, notice: Message, during: Option<&Caller>) {
        if !self.has_handshake() {
            return match during {
                Some(caller) if notice.method == "notifications/message" => caller.log(notice).await,
                _ => drop(self.subscriptions.send(notice)),
            };
        }
        let mut early = self.early.lock().await;
        match self.peer.get() {
            Some(peer) => {
                drop(peer.send_notification(ServerNotification::CustomNotification(notice.into_notification())).await);
            }
            None if early.len() < BACKLOG => early.push(notice),
            None => {}
        }
    }

    /// A question goes with a request that is under way, since the client may listen nowhere else.
    pub async fn ask(&self, request: Message, during: Option<&Caller>) -> Reply {
        let key = request.method.clone();
        match during.filter(|caller| !caller.questions.is_closed()) {
            Some(caller) => caller.ask(key, request).await,
            None if self.has_handshake() => {
                let (answer, reply) = oneshot::channel();
                let asked = Question { key, request, answer }.send(self.peer.wait().await).await;
                tokio::spawn(async { withdraw(asked.await).await });
                reply.await.unwrap_or_else(|_| Err(nobody_to_ask()))
            }
            None => Err(nobody_to_ask()),
        }
    }
}
