//! The servers behind a guard, as one of its clients has them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use rmcp::model::{ClientNotification, ServerConfig};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::catalog::{Offer, Stage};
use super::forward::Router;
use super::handle::Client;
use super::link::Link;
use crate::Tool;
use crate::mcp::protocol::{Reply, is_stateless, take, to_json};
use crate::mcp::relay::{Caller, Guest, Message};
use crate::mcp::task::OwnedTask;
use crate::sync::Signal;

/// How long the servers that are ready wait for those that are not.
const STRAGGLING: Duration = Duration::from_secs(3);

/// Dropping it ends the connections.
pub(in crate::mcp) struct Upstream {
    pub client: Client,
    pub guest: Arc<Guest>,
    router: Router,
    connected: Signal,
    listed: Signal,
    announcer: std::sync::OnceLock<OwnedTask>,
}

impl Upstream {
    pub fn start(servers: &Client, guest: Guest) -> Self {
        let guest = Arc::new(guest);
        let client = servers.copy_for(&guest);
        let links = client.catalog.sources.iter().map(|source| Arc::clone(&source.link));
        let router = Router::new(links.filter(|link| !link.endpoint.has_only_tools).collect());
        let (connected, listed, announcer) = Default::default();
        Self { client, guest, router, connected, listed, announcer }
    }

    pub async fn until_connected(&self) {
        self.until(Stage::Connected, &self.connected).await;
    }

    /// The client hears of the changes after the first list that it can have seen.
    pub async fn until_listed(&self) {
        self.until(Stage::Listed, &self.listed).await;
        self.announcer
            .get_or_init(|| OwnedTask::spawn(announce(self.client.catalog.offer.subscribe(), Arc::clone(&self.guest))));
    }

    async fn until(&self, wanted: Stage, done: &Signal) {
        if done.is_raised() {
            return;
        }
        let mut stages = self.client.catalog.stages.subscribe();
        // One that has been waited for in vain is not waited for again.
        let is_given_up = |stage: &Stage| *stage == Stage::Starting && self.connected.is_raised();
        let are_all = |all: &Vec<Stage>| all.iter().all(|stage| *stage >= wanted || is_given_up(stage));
        let is_any = |all: &Vec<Stage>| all.iter().any(|stage| (wanted..Stage::Down).contains(stage));
        drop(stages.wait_for(|all| are_all(all) || is_any(all)).await);
        drop(tokio::time::timeout(STRAGGLING, async { stages.wait_for(are_all).await.is_ok() }).await);
        done.raise();
    }

    /// Reads the lists of the servers that are up, since not every server announces its changes.
    pub async fn refresh(&self) {
        if !self.listed.is_raised() {
            return self.until_listed().await;
        }
        let catalog = &self.client.catalog;
        let is_up = |position: &usize| catalog.sources[*position].link.live_peer().is_some();
        let readings = (0..catalog.sources.len()).filter(is_up).map(|position| {
            let catalog = Arc::clone(catalog);
            tokio::spawn(async move { catalog.read(position).await })
        });
        drop(tokio::time::timeout(STRAGGLING, join_all(readings)).await);
    }

    /// The tool's place among those of the servers, and its entry as its server wrote it.
    pub fn entry_of(&self, tool: &Tool) -> Option<(usize, Arc<Value>)> {
        self.client.catalog.offer.borrow().entries.get(&tool.identity()).cloned()
    }

    /// Whether a server would miss the client's roots. It asks for them outside any request, when a client without
    /// a handshake cannot be asked, and may confine itself by them.
    pub fn needs_handshake(&self) -> bool {
        let has_one = |link: &Arc<Link>| link.info().is_some_and(|server| !is_stateless(&server.protocol_version));
        !self.guest.has_handshake()
            && self.guest.hello.capabilities.roots.is_some()
            && self.router.links().iter().any(has_one)
    }

    /// Adds what the servers can do, and their instructions. With `may_pass_as_one`, an only server gives its name too.
    pub fn describe(&self, info: &mut ServerConfig, may_pass_as_one: bool) {
        let sources = &self.client.catalog.sources;
        let (mut capabilities, mut instructions) = (json!({}), Vec::from_iter(info.instructions.take()));
        for link in self.router.links() {
            let Some(server) = link.info() else {
                // It may come later, and a client asks only for what it was told of now.
                let lists = json!({ "listChanged": true });
                let all = json!({ "prompts": lists, "resources": lists, "completions": {}, "logging": {} });
                merge(&mut capabilities, all);
                continue;
            };
            merge(&mut capabilities, to_json(&server.capabilities));
            let heading = if sources.len() > 1 { format!("# {}\n\n", link.endpoint.name()) } else { String::new() };
            instructions.extend(server.instructions.iter().map(|text| format!("{heading}{text}")));
            if let Some(name) = server.server_info.clone().filter(|_| may_pass_as_one && sources.len() == 1) {
                info.server_info = name;
            }
        }
        take(&mut capabilities, "tasks");
        capabilities.get_mut("extensions").map(|extensions| take(extensions, "io.modelcontextprotocol/tasks"));
        merge(&mut capabilities, to_json(&info.capabilities));
        info.capabilities = serde_json::from_value(capabilities).unwrap_or_else(|_| info.capabilities.clone());
        info.instructions = (!instructions.is_empty()).then(|| instructions.join("\n\n"));
    }

    /// Answers any request that is not about tools.
    pub async fn forward(&self, request: Message, caller: Option<Arc<Caller>>) -> Reply {
        self.until_connected().await;
        self.router.forward(request, caller).await
    }

    /// Passes a notification of the client's on to every server.
    pub async fn tell(&self, notice: Message) {
        for peer in self.router.links().iter().filter_map(|link| link.live_peer()) {
            drop(
                peer.send_notification(ClientNotification::CustomNotification(notice.clone().into_notification()))
                    .await,
            );
        }
    }
}

/// A server that comes late brings its prompts and resources as well.
async fn announce(mut offers: watch::Receiver<Offer>, guest: Arc<Guest>) {
    let mut was_whole = offers.borrow().is_whole;
    while offers.changed().await.is_ok() {
        let lists = if was_whole { &["tools"][..] } else { &["tools", "prompts", "resources"] };
        was_whole = offers.borrow().is_whole;
        for list in lists {
            guest.tell(Message::new(format!("notifications/{list}/list_changed"), Value::Null), None).await;
        }
    }
}

/// What either of two sets of capabilities has.
fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(known), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(known.entry(key).or_insert(Value::Null), value));
        }
        (known @ (Value::Null | Value::Bool(false)), more) => *known = more,
        _ => {}
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let client = self.client.clone();
            runtime.spawn(async move { client.close().await });
        }
    }
}
