//! What a server keeps for each client.
//!
//! A client is its stream or its session. Without one it is its scope, else its token, else everyone.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::time::Instant;

use super::order::Queue;
use crate::mcp::client::Upstream;
use crate::sync::lock;

/// After this, a client without a session loses its connections to the forwarded servers.
const IDLE: Duration = Duration::from_secs(300);
const MOST_SETS_OF_CAPABILITIES: usize = 4;

#[derive(Default)]
pub(super) struct Visitor {
    pub queue: Queue,
    /// One for each set of capabilities, which without a handshake each request declares anew.
    upstreams: Mutex<Vec<(String, Arc<Upstream>)>>,
    last_seen: Mutex<Option<Instant>>,
}

impl Visitor {
    pub fn upstream(&self, capabilities: String, start: impl FnOnce() -> Upstream) -> Arc<Upstream> {
        let mut upstreams = lock(&self.upstreams);
        if let Some((_, upstream)) = upstreams.iter().find(|(known, _)| *known == capabilities) {
            return Arc::clone(upstream);
        }
        let upstream = Arc::new(start());
        upstreams.insert(0, (capabilities, Arc::clone(&upstream)));
        upstreams.truncate(MOST_SETS_OF_CAPABILITIES);
        upstream
    }

    pub fn upstreams(&self) -> Vec<Arc<Upstream>> {
        lock(&self.upstreams).iter().map(|(_, upstream)| Arc::clone(upstream)).collect()
    }

    pub fn is_connected(&self) -> bool {
        !lock(&self.upstreams).is_empty()
    }

    pub fn disconnect(&self) {
        lock(&self.upstreams).clear();
    }

    /// Only the table of visitors holds it.
    fn is_away(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) == 1
    }
}

/// Whatever lives as long as a client's connection.
pub(super) type Connection = Weak<dyn Any + Send + Sync>;

/// The clients that no handler of ours stands for. One is kept only while there is something to keep.
#[derive(Default)]
pub(super) struct Visitors(Mutex<HashMap<String, Known>>);

type Known = (Arc<Visitor>, Option<Connection>);

impl Visitors {
    pub fn of(&self, client: String, connection: Option<Connection>) -> Arc<Visitor> {
        let mut all = lock(&self.0);
        // Swept only when full and then left half empty, so the sweeps cost each call a constant.
        if all.len() == all.capacity() && !all.contains_key(&client) {
            all.retain(|_, (visitor, connection)| {
                let may_return = connection.as_ref().is_none_or(|connection| connection.strong_count() > 0);
                !visitor.is_away() || may_return && (visitor.queue.has_counts() || visitor.is_connected())
            });
            let in_use = all.len();
            all.reserve(in_use);
        }
        let (visitor, _) = all.entry(client).or_insert_with(|| (Arc::default(), connection));
        *lock(&visitor.last_seen) = Some(Instant::now());
        Arc::clone(visitor)
    }

    /// Disconnects the client that has been away longest, if `most` are connected. Says whether one more fits.
    pub fn make_room(&self, most: usize) -> bool {
        let all = lock(&self.0);
        let connected = || all.values().map(|(visitor, _)| visitor).filter(|visitor| visitor.is_connected());
        let longest_away = || connected().filter(|visitor| visitor.is_away()).min_by_key(|it| *lock(&it.last_seen));
        connected().count() < most || longest_away().inspect(|visitor| visitor.disconnect()).is_some()
    }
}

pub(super) fn disconnect_when_idle(visitor: &Arc<Visitor>) {
    let visitor = Arc::downgrade(visitor);
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(IDLE / 4).await;
            let is_away = visitor.strong_count() == 1;
            let Some(visitor) = visitor.upgrade().filter(|visitor| visitor.is_connected()) else { return };
            let mut last_seen = lock(&visitor.last_seen);
            match *last_seen {
                Some(seen) if is_away && seen.elapsed() >= IDLE => visitor.disconnect(),
                _ if is_away => {}
                _ => *last_seen = Some(Instant::now()),
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_that_have_left_take_no_room() {
        let visitors = Visitors::default();
        let busy = visitors.of("busy".into(), None);
        (0..10_000).for_each(|client| drop(visitors.of(client.to_string(), None)));
        assert!(lock(&visitors.0).capacity() < 16);
        assert!(Arc::ptr_eq(&busy, &visitors.of("busy".into(), None)));
    }
}
