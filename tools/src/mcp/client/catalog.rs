//! The tools of several servers together, kept up to date.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use wildmatch::WildMatch;

use super::endpoint::{Address, Endpoint};
use super::gaps::{CurrentGaps, Gaps};
use super::link::Link;
use super::listing::Listing;
use super::pages::{self, List};
use crate::ToolSet;
use crate::mcp::relay::Guest;
use crate::printable::printable;
use crate::sync::lock;
use crate::tool::Identity;

/// The least time between two readings of a server's list, however often it says that it changed.
const REST: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(super) struct Catalog {
    pub sources: Vec<Source>,
    pub offer: watch::Sender<Offer>,
    pub gaps: Arc<CurrentGaps>,
    /// How far each server has come since it was first tried.
    pub stages: watch::Sender<Vec<Stage>>,
}

pub(super) struct Source {
    pub link: Arc<Link>,
    listing: Mutex<Listing>,
    /// Keeps an older reading of the list from replacing a newer one.
    reading: tokio::sync::Mutex<()>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Stage {
    Starting,
    Connected,
    Listed,
    Down,
}

/// The listings of all servers together.
#[derive(Default)]
pub(in crate::mcp) struct Offer {
    pub(super) tools: ToolSet,
    pub(super) skipped: Vec<Skipped>,
    /// For a guest: each tool's place in the list, and its entry.
    pub(super) entries: HashMap<Identity, (usize, Arc<Value>)>,
    /// Every server has listed its tools.
    pub(super) is_whole: bool,
}

impl Catalog {
    pub fn new(endpoints: impl IntoIterator<Item = Endpoint>, guest: Option<&Arc<Guest>>) -> Arc<Self> {
        let link = |endpoint| Link::new(endpoint, guest.cloned());
        let source = |link| Source { link, listing: Mutex::default(), reading: Default::default() };
        let sources: Vec<_> = endpoints.into_iter().map(link).map(source).collect();
        let stages = watch::Sender::new(vec![Stage::Starting; sources.len()]);
        let catalog = Self { sources, offer: Default::default(), gaps: Arc::default(), stages };
        catalog.offer.send_replace(catalog.gather());
        Arc::new(catalog)
    }

    /// Reads a server's list, and again whenever there is reason to.
    pub async fn follow(self: Arc<Self>, position: usize) {
        let Source { link, listing, .. } = &self.sources[position];
        let (mut pause, mut lasts) = (FIRST_PAUSE, self.read(position).await);
        while !link.is_closed() && !matches!(link.endpoint.address, Address::Unusable(_)) {
            let has_failed = lock(listing).failure.is_some();
            let withholds = lock(listing).withholds();
            // A list that is stale at once is no reason to ask without end.
            let expiry = lasts.map(|lasts| if lasts.is_zero() { LONGEST_PAUSE } else { lasts.max(FIRST_PAUSE) });
            let due = if has_failed { Some(pause) } else { expiry };
            pause = if has_failed { LONGEST_PAUSE.min(pause * 2) } else { FIRST_PAUSE };
            tokio::select! {
                () = link.listener.list_changed.notified() => {}
                () = tokio::time::sleep(due.unwrap_or_default()), if due.is_some() => {}
                () = tokio::time::sleep(FIRST_PAUSE), if withholds && !has_failed => {
                    let _reading = self.sources[position].reading.lock().await;
                    let definitions = lock(listing).definitions();
                    self.update(position, Ok(definitions)).await;
                    continue;
                }
                () = link.listener.hung_up.notified() => {
                    if !has_failed && !link.is_closed() {
                        link.tell("exited or hung up");
                    }
                    continue;
                }
            }
            // Only a request starts a dead server again, so one that keeps dying is not kept spinning.
            if link.live_peer().is_some() || !lock(listing).has_been_read() {
                lasts = self.read(position).await;
            }
            tokio::time::sleep(REST).await;
        }
    }

    /// Says how long the list lasts, if the server does.
    pub async fn read(&self, position: usize) -> Option<Duration> {
        let Source { link, reading, .. } = &self.sources[position];
        let _reading = reading.lock().await;
        let read = match link.peer().await {
            Ok(_) if link.info().is_some_and(|server| server.capabilities.tools.is_none()) => Ok(List::default()),
            Ok(_) => {
                self.stages.send_modify(|stages| {
                    stages[position] =
                        if stages[position] == Stage::Starting { Stage::Connected } else { stages[position] };
                });
                let read = pages::read(link, "tools/list", "tools").await;
                read.map_err(|reason| format!("its tools could not be listed: {reason}"))
            }
            Err(fault) => Err(fault.explain()),
        };
        let (lasts, stage) = read.as_ref().map_or((None, Stage::Down), |list| (list.lasts, Stage::Listed));
        self.update(position, read.map(|list| list.items)).await;
        self.stages.send_modify(|stages| stages[position] = stage);
        lasts
    }

    /// A server that has gone down keeps its tools, whose calls fail.
    async fn update(&self, position: usize, read: Result<Vec<Value>, String>) {
        let Source { link, listing, .. } = &self.sources[position];
        let read = match (read, link.endpoint.pins.clone()) {
            (Ok(definitions), Some(pins)) => {
                let server = link.endpoint.name().to_owned();
                let judged = tokio::task::spawn_blocking(move || (pins.judge(&server, &definitions), definitions));
                judged.await.map_err(|error| error.to_string())
            }
            (read, _) => read.map(|definitions| (Default::default(), definitions)),
        };
        let failure = read.as_ref().err().cloned();
        let earlier = std::mem::replace(&mut lock(listing).failure, failure.clone());
        match failure {
            _ if link.is_closed() => {}
            Some(reason) if earlier.as_ref() != Some(&reason) => link.tell(format_args!("is not available: {reason}")),
            None if earlier.is_some() => link.tell("is available again"),
            _ => {}
        }
        let mut news = Vec::new();
        self.offer.send_if_modified(|offer| {
            let update = |(withheld, definitions)| lock(listing).update(link, &self.gaps, definitions, withheld);
            let has_changed = read.is_ok_and(update);
            let earlier: HashSet<_> = std::mem::replace(offer, self.gather()).skipped.into_iter().collect();
            news.extend(offer.skipped.iter().filter(|it| it.tool.is_some() && !earlier.contains(it)).cloned());
            has_changed
        });
        news.into_iter().for_each(|skipped| link.endpoint.log.tell(skipped));
    }

    /// Of two tools with one name, the first stays.
    fn gather(&self) -> Offer {
        let (mut tools, mut skipped, mut names, mut entries) = (Vec::new(), Vec::new(), HashSet::new(), HashMap::new());
        let mut gaps = Gaps::default();
        for Source { link, listing, .. } in &self.sources {
            let (listing, endpoint) = (lock(listing), &link.endpoint);
            let (server, prefix) = (endpoint.name(), &endpoint.prefix);
            if listing.has_been_read() { &mut gaps.listed } else { &mut gaps.unlisted }.push(prefix.clone());
            gaps.faults.extend(listing.never_fitted().iter().map(|pattern| {
                let (server, pattern) = (printable(server), printable(&pattern.to_string()));
                let remedy = r#"correct it, or add `"forLaterTools": true`"#;
                format!(
                    "MCP server `{server}`: `overrides` asks approval for `{pattern}`, which fits no tool: {remedy}"
                )
            }));
            let has_none =
                link.info().is_some_and(|it| it.capabilities.tools.is_none() && link.listener.guest.is_none());
            let failure = listing.failure.as_deref().filter(|_| !listing.has_been_read());
            skipped.extend(
                failure.or(has_none.then_some("it offers no tools")).map(|why| Skipped::new(server, None, why)),
            );
            for (name, defined) in listing.entries() {
                if defined.is_err() || endpoint.leaves_out(name) {
                    gaps.skipped.extend([name.to_owned(), format!("{prefix}{name}")]);
                }
                match defined.map(|defined| (&defined.tool, &defined.entry)) {
                    _ if endpoint.leaves_out(name) => {}
                    Ok((tool, entry)) if names.insert(tool.name().to_owned()) => {
                        entries.extend(entry.clone().map(|entry| (tool.identity(), (tools.len(), entry))));
                        tools.push(tool.clone());
                    }
                    Ok((tool, _)) => {
                        skipped.push(Skipped::new(server, Some(name), &format!("the name `{}` is taken", tool.name())));
                    }
                    Err(reason) => skipped.push(Skipped::new(server, Some(name), reason)),
                }
            }
            let is_left_out_as_prefixed = |pattern: &WildMatch| {
                listing
                    .entries()
                    .any(|(name, _)| endpoint.leaves_out(name) && pattern.matches(&format!("{prefix}{name}")))
            };
            for pattern in
                endpoint.expected.iter().filter(|pattern| listing.lacks(pattern) && !is_left_out_as_prefixed(pattern))
            {
                let reason = "the file names it, but the server has no such tool";
                skipped.push(Skipped::new(server, Some(&pattern.to_string()), reason));
            }
        }
        let is_whole = gaps.unlisted.is_empty();
        self.gaps.set(gaps);
        Offer { tools: tools.into_iter().collect(), skipped, entries, is_whole }
    }
}

/// A server, or one of its tools, that cannot be used. `Display` is safe for a terminal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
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
