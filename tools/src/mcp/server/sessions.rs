//! Keeps the number of HTTP sessions within a bound.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::HeaderMap;
use rmcp::transport::streamable_http_server::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use crate::sync::lock;

pub(super) struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    places: Arc<Semaphore>,
    known: Mutex<HashMap<Arc<str>, Session>>,
}

struct Session {
    last_used: Arc<Mutex<Instant>>,
    _place: OwnedSemaphorePermit,
}

/// Held while a response is open. A session with one is not idle.
pub(super) struct InUse(Arc<Mutex<Instant>>);

impl Drop for InUse {
    fn drop(&mut self) {
        *lock(&self.0) = Instant::now();
    }
}

/// The place for a session that is being opened.
pub(super) struct Opening<'a>(&'a Sessions, OwnedSemaphorePermit);

fn id(headers: &HeaderMap) -> Option<&str> {
    headers.get("mcp-session-id")?.to_str().ok()
}

impl Sessions {
    pub fn new(most: usize) -> Self {
        let mut manager = LocalSessionManager::default();
        // It goes through all the answers that it keeps for each message, so a busy session would slow down.
        manager.session_config.completed_cache_ttl = Duration::ZERO;
        let places = Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)));
        Self { manager: Arc::new(manager), places, known: Mutex::default() }
    }

    pub fn in_use(&self, request: &HeaderMap) -> Option<InUse> {
        lock(&self.known).get(id(request)?).map(|session| InUse(Arc::clone(&session.last_used)))
    }

    /// Ends the session that has been idle longest, if there is no other room.
    pub async fn make_room(&self) -> Option<Opening<'_>> {
        let free = || Arc::clone(&self.places).try_acquire_owned().ok().map(|place| Opening(self, place));
        if let Some(opening) = free() {
            return Some(opening);
        }
        let (ended, session) = {
            let alive = self.manager.sessions.read().await;
            let mut known = lock(&self.known);
            known.retain(|id, _| alive.contains_key(id));
            if let Some(opening) = free() {
                return Some(opening);
            }
            let idle = known.iter().filter(|(_, session)| Arc::strong_count(&session.last_used) == 1);
            let oldest = Arc::clone(idle.min_by_key(|(_, session)| *lock(&session.last_used))?.0);
            known.remove_entry(&oldest)?
        };
        drop(self.manager.close_session(&ended).await);
        Some(Opening(self, session._place))
    }
}

impl Opening<'_> {
    pub fn opened(self, response: &HeaderMap) -> Option<InUse> {
        let session = Session { last_used: Arc::new(Mutex::new(Instant::now())), _place: self.1 };
        let in_use = InUse(Arc::clone(&session.last_used));
        lock(&self.0.known).entry(id(response)?.into()).or_insert(session);
        Some(in_use)
    }
}
