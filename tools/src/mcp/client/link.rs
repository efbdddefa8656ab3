//! The connection to one server, made again when it is needed after a loss.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientConfig, Implementation, ProgressNotificationParam, SubscriptionFilter};
use rmcp::service::NotificationContext;
use rmcp::{ClientHandler, RoleClient};
use tokio::sync::{Mutex, Notify, broadcast};

use super::Endpoint;
use super::connect::{Connection, connect};
use crate::mcp::{OwnedTask, is_stateless};
use crate::sync::{Signal, unless};

pub(super) type Peer = rmcp::Peer<RoleClient>;

const PROGRESS_BACKLOG: usize = 256;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(super) struct Link {
    pub endpoint: Endpoint,
    pub notices: Arc<Notices>,
    session: Mutex<Option<Session>>,
    closed: Signal,
}

struct Session {
    connection: Connection,
    _subscription: OwnedTask,
}

/// What the server says unasked.
pub(super) struct Notices {
    pub list_changed: Notify,
    pub progress: broadcast::Sender<ProgressNotificationParam>,
}

impl Link {
    pub fn new(endpoint: Endpoint) -> Arc<Self> {
        let notices =
            Arc::new(Notices { list_changed: Notify::new(), progress: broadcast::Sender::new(PROGRESS_BACKLOG) });
        Arc::new(Self { endpoint, notices, session: Mutex::default(), closed: Signal::default() })
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_raised()
    }

    pub async fn live_peer(&self) -> Option<Peer> {
        self.session.lock().await.as_ref().and_then(Session::live_peer)
    }

    pub async fn peer(&self) -> Result<Peer, String> {
        let mut session = self.session.lock().await;
        if let Some(peer) = session.as_ref().and_then(Session::live_peer) {
            return Ok(peer);
        }
        let closed = || "the connection has been closed".to_owned();
        if self.is_closed() {
            return Err(closed());
        }
        let limit = self.endpoint.startup_timeout;
        let connecting = tokio::time::timeout(limit, Box::pin(connect(&self.endpoint, &self.notices)));
        let late = |_| format!("it did not answer within {}", humantime::format_duration(limit));
        let connection = unless(Some(&self.closed), connecting).await.ok_or_else(closed)?.map_err(late)??;
        let peer = connection.peer().clone();
        let subscription = OwnedTask::spawn(subscribe(peer.clone(), Arc::clone(&self.notices)));
        if session.replace(Session { connection, _subscription: subscription }).is_some() {
            self.notices.list_changed.notify_one();
        }
        Ok(peer)
    }

    pub async fn close(&self) {
        self.closed.raise();
        let mut session = self.session.lock().await;
        if let Some(Session { connection, _subscription: subscription }) = session.take() {
            drop(subscription);
            drop(connection.cancel().await);
        }
    }
}

impl Session {
    fn live_peer(&self) -> Option<Peer> {
        Some(self.connection.peer()).filter(|peer| !peer.is_transport_closed()).cloned()
    }
}

/// Without a handshake, a server announces changes only to those who ask.
async fn subscribe(peer: Peer, notices: Arc<Notices>) {
    let announces = peer.peer_info().is_some_and(|server| {
        let tools = server.capabilities.tools.as_ref();
        is_stateless(&server.protocol_version) && tools.is_some_and(|tools| tools.list_changed == Some(true))
    });
    let mut filter = SubscriptionFilter::new();
    filter.tools_list_changed = Some(true);
    let mut pause = FIRST_PAUSE;
    while announces && !peer.is_transport_closed() {
        if let Ok(mut subscription) = peer.listen(filter.clone()).await {
            // The list may have changed while nobody listened.
            notices.list_changed.notify_one();
            while let Ok(Some(_)) = subscription.next().await {
                notices.list_changed.notify_one();
                pause = FIRST_PAUSE;
            }
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Our side of a connection. It declares no capability, so a server can ask nothing of the host.
pub(super) struct Listener(pub Arc<Notices>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
    }

    async fn on_progress(&self, update: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        drop(self.0.progress.send(update));
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.list_changed.notify_one();
    }
}
