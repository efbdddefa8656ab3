//! What a client has asked a server to keep telling it. It outlasts a restart of the server, and
//! is put in the terms of the server's revision.

use std::collections::BTreeSet;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ClientRequest, SubscriptionFilter};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::listener::Listener;
use crate::mcp::protocol::is_stateless;
use crate::mcp::relay::Message;

type Peer = rmcp::Peer<RoleClient>;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub(super) struct Standing {
    pub log_level: Option<Value>,
    resources: BTreeSet<String>,
}

pub(super) fn has_no_handshake(peer: &Peer) -> bool {
    peer.peer_info().is_some_and(|server| is_stateless(&server.protocol_version))
}

impl Standing {
    /// Says whether the request is one of those that stand.
    pub fn note(&mut self, request: &Message) -> bool {
        match (request.method.as_str(), request.params["uri"].as_str()) {
            ("logging/setLevel", _) => self.log_level = Some(request.params["level"].clone()),
            ("resources/subscribe", Some(uri)) => _ = self.resources.insert(uri.to_owned()),
            ("resources/unsubscribe", Some(uri)) => _ = self.resources.remove(uri),
            _ => return false,
        }
        true
    }

    /// Tells a new session what the last one knew.
    pub async fn restore(self, peer: &Peer) {
        let level = self.log_level.map(|level| Message::new("logging/setLevel", json!({ "level": level })));
        let resources =
            self.resources.into_iter().map(|uri| Message::new("resources/subscribe", json!({ "uri": uri })));
        let requests: Vec<_> = level.into_iter().chain(resources).filter(|_| !has_no_handshake(peer)).collect();
        for request in requests {
            drop(peer.send_request(ClientRequest::CustomRequest(request.into_request())).await);
        }
    }
}

/// Without a handshake, a server announces changes only to those who ask. They reach the listener as any others do.
pub(super) async fn listen(peer: Peer, listener: Listener, mut standing: watch::Receiver<Standing>) {
    let Some(server) = peer.peer_info().filter(|_| has_no_handshake(&peer)) else { return };
    let mut pause = FIRST_PAUSE;
    while !peer.is_transport_closed() {
        let mut wanted = SubscriptionFilter::new();
        wanted.tools_list_changed = Some(true);
        let resources = Vec::from_iter(standing.borrow_and_update().resources.clone());
        if listener.guest.is_some() {
            (wanted.prompts_list_changed, wanted.resources_list_changed) = (Some(true), Some(true));
            wanted.resource_subscriptions = Some(resources).filter(|resources| !resources.is_empty());
        }
        let wanted = wanted.supported_by(&server.capabilities);
        let until_it_ends = async {
            if wanted == SubscriptionFilter::new() {
                return std::future::pending().await;
            }
            if let Ok(mut subscription) = peer.listen(wanted).await {
                // The list may have changed while nobody listened.
                listener.list_changed.notify_one();
                let began = tokio::time::Instant::now();
                while let Ok(Some(_)) = subscription.next().await {}
                pause = if began.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { pause };
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        };
        tokio::select! {
            () = until_it_ends => {}
            Ok(()) = standing.changed() => {}
        }
    }
}
