//! Other MCP servers as tools.

mod config;
mod connect;
mod endpoint;
mod gaps;
mod link;
mod listing;
mod overrides;
mod request;
mod stderr;

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;

pub use self::config::ConfigError;
pub use self::endpoint::Endpoint;
use self::gaps::{CurrentGaps, Gaps};
use self::link::Link;
use self::listing::Listing;
use super::OwnedTask;
use crate::ToolSet;
use crate::policy::Policy;
use crate::printable::printable;
use crate::sync::lock;
use crate::tool::Origin;

/// The least time between two readings of a server's list, however often it says that it changed.
const REST: Duration = Duration::from_millis(100);

/// Connections to MCP servers, and their tools. Clones share everything.
///
/// The tools are like any others: give them to a runtime, and its checks, timeouts, policy and
/// records apply. They keep their server running, also after the client is dropped.
///
/// ```no_run
/// use toolwright::Runtime;
/// use toolwright::mcp::{Client, Endpoint};
///
/// # async fn connect() -> Result<(), Box<dyn std::error::Error>> {
/// let client = Client::connect(Endpoint::parse_all(&std::fs::read_to_string("mcp.json")?)?).await;
/// let runtime = Runtime::builder().tools(client.tools()).build()?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Client {
    catalog: Arc<Catalog>,
    _followers: Arc<[OwnedTask]>,
}

struct Catalog {
    sources: Vec<Source>,
    offer: watch::Sender<Offer>,
    gaps: Arc<CurrentGaps>,
}

struct Source {
    link: Arc<Link>,
    listing: Mutex<Listing>,
    /// Keeps an older reading of the list from replacing a newer one.
    reading: tokio::sync::Mutex<()>,
}

pub(super) type Changes = watch::Receiver<Offer>;

/// The listings of all servers together.
#[derive(Default)]
pub(super) struct Offer {
    tools: ToolSet,
    skipped: Vec<Skipped>,
}

impl Client {
    /// Starts or reaches all servers at once and reads their tools. A server or tool that cannot
    /// be used is left out, and [`skipped`](Self::skipped) says why.
    pub async fn connect(endpoints: impl IntoIterator<Item = Endpoint>) -> Self {
        let source =
            |endpoint| Source { link: Link::new(endpoint), listing: Mutex::default(), reading: Default::default() };
        let sources = endpoints.into_iter().map(source).collect();
        let catalog = Arc::new(Catalog { sources, offer: Default::default(), gaps: Arc::default() });
        catalog.refresh().await;
        let follower = |position| OwnedTask::spawn(Arc::clone(&catalog).follow(position));
        Self { _followers: (0..catalog.sources.len()).map(follower).collect(), catalog }
    }

    /// The tools as the servers list them now. Each is named `SERVER__TOOL` unless its endpoint has
    /// another [prefix](Endpoint::prefix), and is tagged `mcp` and `mcp:SERVER`.
    pub fn tools(&self) -> ToolSet {
        self.catalog.offer.borrow().tools.clone()
    }

    /// The servers and tools that are left out now.
    pub fn skipped(&self) -> Vec<Skipped> {
        self.catalog.offer.borrow().skipped.clone()
    }

    /// Marks as [meant for later tools](crate::policy::Rule::for_later_tools) whatever in the policy
    /// fits one of these tools, or may fit one of a server that is down. The rest is still checked.
    ///
    /// A runtime needs this if it has tools of its own, and none of these when it is built: because
    /// they are [forwarded](super::Server::forwarding), or because every server is down.
    pub fn vouch_for(&self, policy: Policy) -> Policy {
        policy.expecting(&self.tools(), &|name| self.catalog.gaps.may_bring(name))
    }

    /// Resolves at the first change of the tools after this method was called.
    pub fn changed(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut changes = self.changes();
        async move {
            if changes.changed().await.is_err() {
                std::future::pending().await
            }
        }
    }

    /// Reads every list again, and tries again to reach the servers that are down. Changes that a
    /// server announces are followed without this.
    pub async fn refresh(&self) {
        self.catalog.refresh().await;
    }

    /// Ends the connections for good, and waits for the servers that were started to exit.
    pub async fn close(&self) {
        join_all(self.catalog.sources.iter().map(|source| source.link.close())).await;
    }

    pub(super) fn changes(&self) -> Changes {
        self.catalog.offer.subscribe()
    }
}

impl Catalog {
    async fn refresh(&self) {
        let refreshed = self.sources.iter().map(|source| async {
            let _reading = source.reading.lock().await;
            let read = match source.link.peer().await {
                Ok(peer) => listing::read(&peer, &source.link.endpoint).await,
                Err(reason) => Err(reason),
            };
            self.update(source, read);
        });
        join_all(refreshed).await;
    }

    async fn follow(self: Arc<Self>, position: usize) {
        let Some(source) = self.sources.get(position) else { return };
        loop {
            source.link.notices.list_changed.notified().await;
            // Only a call starts a dead server again, so one that keeps dying is not kept spinning.
            if let Some(peer) = source.link.live_peer().await {
                let _reading = source.reading.lock().await;
                self.update(source, listing::read(&peer, &source.link.endpoint).await);
            }
            tokio::time::sleep(REST).await;
        }
    }

    fn update(&self, source: &Source, read: Result<Vec<serde_json::Value>, String>) {
        self.offer.send_if_modified(|offer| {
            let has_changed = lock(&source.listing).update(&source.link, &self.gaps, read);
            *offer = self.gather();
            has_changed
        });
    }

    /// Of two tools with one name, the first stays.
    fn gather(&self) -> Offer {
        let (mut tools, mut skipped, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        let mut gaps = Gaps::default();
        for source in &self.sources {
            let (listing, endpoint) = (lock(&source.listing), &source.link.endpoint);
            let (server, prefix) = (endpoint.name(), &endpoint.prefix);
            if listing.failure().is_some() { &mut gaps.unlisted } else { &mut gaps.listed }.push(prefix.clone());
            gaps.faults.extend(listing.never_fitted().map(|pattern| {
                let (server, pattern) = (printable(server), printable(&pattern.to_string()));
                let remedy = r#"correct it, or add `"forLaterTools": true`"#;
                format!(
                    "MCP server `{server}`: `overrides` asks approval for `{pattern}`, which fits no tool: {remedy}"
                )
            }));
            skipped.extend(listing.failure().map(|reason| Skipped::new(server, None, reason)));
            for (name, tool) in listing.entries() {
                if tool.is_err() || endpoint.leaves_out(name) {
                    gaps.skipped.extend([name.to_owned(), format!("{prefix}{name}")]);
                }
                match tool {
                    _ if endpoint.leaves_out(name) => {}
                    Ok(tool) if names.insert(tool.name().to_owned()) => tools.push(tool.clone()),
                    Ok(tool) => {
                        skipped.push(Skipped::new(server, Some(name), &format!("the name `{}` is taken", tool.name())));
                    }
                    Err(reason) => skipped.push(Skipped::new(server, Some(name), reason)),
                }
            }
            for pattern in endpoint.expected.iter().filter(|pattern| listing.lacks(pattern)) {
                let reason = "the file names it, but the server has no such tool";
                skipped.push(Skipped::new(server, Some(&pattern.to_string()), reason));
            }
        }
        self.gaps.set(gaps);
        Offer { tools: tools.into_iter().collect(), skipped }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("tools", &self.tools()).field("skipped", &self.skipped()).finish()
    }
}

/// A server, or one of its tools, that cannot be used. `Display` is safe for a terminal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skipped {
    server: String,
    tool: Option<String>,
    reason: String,
}

impl Skipped {
    fn new(server: &str, tool: Option<&str>, reason: &str) -> Self {
        Self { server: server.to_owned(), tool: tool.map(str::to_owned), reason: reason.to_owned() }
    }

    /// The name of the server's [`Endpoint`].
    pub fn server(&self) -> &str {
        &self.server
    }

    /// The tool as the server names it, or `None` if the whole server is left out.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// Why it is left out.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(tool) = &self.tool {
            write!(f, "tool `{}` of ", printable(tool))?;
        }
        write!(f, "MCP server `{}` is skipped: {}", printable(&self.server), printable(&self.reason))
    }
}
