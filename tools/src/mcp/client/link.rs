//! The connection to one server, made again when it is needed after a loss.

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::ServerPeerInfo;
use tokio::sync::{Mutex, watch};

use super::connect::{Connection, connect};
use super::endpoint::Endpoint;
use super::fault::{Fault, too_late};
use super::listener::Listener;
use super::standing::{self, Standing};
use crate::mcp::relay::Guest;
use crate::mcp::task::OwnedTask;
use crate::sync::{Signal, lock, unless};

pub(super) type Peer = rmcp::Peer<RoleClient>;

pub(super) struct Link {
    pub endpoint: Endpoint,
    pub listener: Listener,
    pub standing: watch::Sender<Standing>,
    /// Held while connecting. Inside is whether there has been a session.
    connecting: Mutex<bool>,
    session: std::sync::Mutex<Option<Session>>,
    /// What the server last said of itself.
    info: std::sync::Mutex<Option<Arc<ServerPeerInfo>>>,
    closed: Signal,
}

struct Session {
    connection: Connection,
    _upkeep: OwnedTask,
}

impl Link {
    pub fn new(endpoint: Endpoint, guest: Option<Arc<Guest>>) -> Arc<Self> {
        let listener = Listener {
            guest,
            has_only_tools: endpoint.has_only_tools,
            list_changed: Arc::default(),
            hung_up: Arc::default(),
        };
        let (standing, connecting, session, info, closed) = Default::default();
        Arc::new(Self { endpoint, listener, standing, connecting, session, info, closed })
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_raised()
    }

    pub fn info(&self) -> Option<Arc<ServerPeerInfo>> {
        lock(&self.info).clone()
    }

    pub fn tell(&self, what: impl std::fmt::Display) {
        self.endpoint.log.tell(format_args!("MCP server `{}` {what}", self.endpoint.name()));
    }

    pub fn live_peer(&self) -> Option<Peer> {
        let session = lock(&self.session);
        session.as_ref().map(|session| session.connection.peer()).filter(|peer| !peer.is_transport_closed()).cloned()
    }

    pub async fn peer(&self) -> Result<Peer, Fault> {
        if let Some(peer) = self.live_peer() {
            return Ok(peer);
        }
        let mut has_been_up = self.connecting.lock().await;
        match self.live_peer() {
            Some(peer) => return Ok(peer),
            None if self.is_closed() => return Err(Fault::Closed),
            None => {}
        }
        let limit = self.endpoint.startup_timeout;
        let connecting = Box::pin(async {
            let connection = connect(&self.endpoint, &self.listener).await?;
            let standing = self.standing.borrow().clone();
            standing.restore(connection.peer()).await;
            Ok(connection)
        });
        let connected =
            unless(Some(&self.closed), tokio::time::timeout(limit, connecting)).await.ok_or(Fault::Closed)?;
        let connection: Connection = connected.unwrap_or_else(|_| Err(too_late(limit))).map_err(Fault::Unreachable)?;
        let peer = connection.peer().clone();
        let _upkeep =
            OwnedTask::spawn(standing::listen(peer.clone(), self.listener.clone(), self.standing.subscribe()));
        (*lock(&self.info), *lock(&self.session)) = (peer.peer_info(), Some(Session { connection, _upkeep }));
        if std::mem::replace(&mut *has_been_up, true) {
            self.tell("is connected again");
            self.listener.list_changed.notify_one();
        }
        Ok(peer)
    }

    /// Drops the session of `peer`, unless another has replaced it already.
    pub fn forget(&self, peer: &Peer) {
        let address = |peer: &Peer| peer.peer_info().as_ref().map(Arc::as_ptr);
        lock(&self.session).take_if(|session| address(session.connection.peer()) == address(peer));
    }

    pub async fn close(&self) {
        self.closed.raise();
        let _connecting = self.connecting.lock().await;
        let session = lock(&self.session).take();
        if let Some(Session { connection, _upkeep: upkeep }) = session {
            drop(upkeep);
            drop(connection.cancel().await);
        }
    }
}
