use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use futures_util::future::join_all;

use super::catalog::{Catalog, Skipped, Stage};
use super::endpoint::Endpoint;
use crate::ToolSet;
use crate::mcp::relay::Guest;
use crate::mcp::task::OwnedTask;
use crate::policy::Policy;
use crate::sync::lock;
use crate::tool::Origin;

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
    pub(super) catalog: Arc<Catalog>,
    _followers: Arc<[OwnedTask]>,
    /// The connections that were made to the same servers for the clients of a guard. `None` once closed.
    copies: Arc<Mutex<Option<Vec<Weak<Catalog>>>>>,
}

impl Client {
    /// Starts or reaches all servers at once and reads their tools. A server or tool that cannot
    /// be used is left out, and [`skipped`](Self::skipped) says why. A server that is down is tried
    /// again, after a second at first and then at least once a minute.
    pub async fn connect(endpoints: impl IntoIterator<Item = Endpoint>) -> Self {
        let client = Self::following(Catalog::new(endpoints, None));
        drop(client.catalog.stages.subscribe().wait_for(|all| all.iter().all(|stage| *stage >= Stage::Listed)).await);
        client
    }

    /// One that only says which servers a guard connects its clients to.
    pub(crate) fn unconnected(endpoints: impl IntoIterator<Item = Endpoint>) -> Self {
        let copies = Arc::new(Mutex::new(Some(Vec::new())));
        Self { catalog: Catalog::new(endpoints, None), _followers: Arc::default(), copies }
    }

    fn following(catalog: Arc<Catalog>) -> Self {
        let follower = |position| OwnedTask::spawn(Arc::clone(&catalog).follow(position));
        Self { _followers: (0..catalog.sources.len()).map(follower).collect(), catalog, ..Self::unconnected([]) }
    }

    /// Begins to make new connections to the same servers.
    pub(super) fn copy_for(&self, guest: &Arc<Guest>) -> Self {
        let mut copies = lock(&self.copies);
        let Some(copies) = &mut *copies else { return Self::unconnected([]) };
        let catalog = Catalog::new(self.catalog.sources.iter().map(|it| it.link.endpoint.clone()), Some(guest));
        copies.retain(|copy| copy.strong_count() > 0);
        copies.push(Arc::downgrade(&catalog));
        Self::following(catalog)
    }

    pub(crate) fn has_had_guests(&self) -> bool {
        lock(&self.copies).as_ref().is_none_or(|copies| !copies.is_empty())
    }

    fn copies(&self) -> Vec<Arc<Catalog>> {
        lock(&self.copies).iter().flatten().filter_map(Weak::upgrade).collect()
    }

    /// The tools as the servers list them now. Each is named `SERVER__TOOL` unless its endpoint has
    /// another [prefix](Endpoint::prefix), and is tagged `mcp` and `mcp:SERVER`.
    pub fn tools(&self) -> ToolSet {
        self.catalog.offer.borrow().tools.clone()
    }

    /// The newest connections that a guard has made and that have tools, for where it is not known which client asks.
    pub(crate) fn as_a_client_has_it(&self) -> Self {
        let newest = self.copies().into_iter().rev().find(|copy| !copy.offer.borrow().tools.is_empty());
        Self { catalog: newest.unwrap_or_else(|| Arc::clone(&self.catalog)), ..self.clone() }
    }

    /// The servers and tools that are left out now.
    pub fn skipped(&self) -> Vec<Skipped> {
        self.catalog.offer.borrow().skipped.clone()
    }

    /// Has a guard's clients told that their tools have changed.
    pub(crate) fn announce_change(&self) {
        self.copies().iter().for_each(|copy| copy.offer.send_modify(|_| {}));
    }

    /// Whether every server has listed its tools.
    pub(crate) fn is_whole(&self) -> bool {
        self.catalog.offer.borrow().is_whole
    }

    /// Marks as [meant for later tools](crate::policy::Rule::for_later_tools) whatever in the policy
    /// fits one of these tools, or may fit one of a server that is down. The rest is still checked.
    ///
    /// A runtime needs this if it has tools of its own, and none of these when it is built: because
    /// they are [forwarded](crate::mcp::Server::forwarding), or because every server is down.
    pub fn vouch_for(&self, policy: Policy) -> Policy {
        policy.expecting(&self.tools(), &|name| self.catalog.gaps.may_bring(name))
    }

    /// Resolves at the first change of the tools after this method was called.
    pub fn changed(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut changes = self.catalog.offer.subscribe();
        async move {
            if changes.changed().await.is_err() {
                std::future::pending().await
            }
        }
    }

    /// Reads every list again, and tries at once to reach the servers that are down. Changes that a
    /// server announces are followed without this.
    pub async fn refresh(&self) {
        let all: Vec<_> = self.copies().into_iter().chain([Arc::clone(&self.catalog)]).collect();
        let readings: Vec<_> =
            all.iter().flat_map(|it| (0..it.sources.len()).map(|position| it.read(position))).collect();
        join_all(readings).await;
    }

    /// Ends the connections for good, also those that a guard has made for its clients, and waits for
    /// the servers that were started to exit.
    pub async fn close(&self) {
        let copies = lock(&self.copies).take().unwrap_or_default();
        let all: Vec<_> = copies.iter().filter_map(Weak::upgrade).chain([Arc::clone(&self.catalog)]).collect();
        let closings: Vec<_> = all.iter().flat_map(|it| &it.sources).map(|source| source.link.close()).collect();
        join_all(closings).await;
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("tools", &self.tools()).field("skipped", &self.skipped()).finish()
    }
}
