//! A copy of a run's messages, for others to read.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::AgentError;
use crate::Run;
use crate::sync::lock;

const MEMORY_BYTES: u64 = 64 << 20;

/// Mirrors each run's messages, for others to read. Clones share their entries.
///
/// The journal is the record, and an entry is written anew from it whenever its run goes on. A store that cannot be reached
/// is an error, and a later write that fails is logged. Entries hold arguments unmasked, so keep the store as private as the journal.
#[derive(Clone)]
pub struct Conversations {
    backend: Backend,
    lifetime: Duration,
}

#[derive(Clone)]
enum Backend {
    Memory(Arc<Cache<String, Held, BySize>>),
    #[cfg(feature = "redis")]
    Redis(Arc<super::redis::Redis>),
}

#[derive(Clone)]
struct Held {
    text: Text,
    bytes: usize,
    expires_at: Option<Instant>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<String, Held> for BySize {
    fn weight(&self, key: &String, held: &Held) -> u64 {
        (key.len() + held.bytes) as u64
    }
}

/// An entry as it is stored: one JSON object for each write, so that a turn costs only its own size.
type Text = Arc<Mutex<Vec<u8>>>;

#[derive(Serialize, Deserialize)]
struct Piece<'a> {
    /// How many messages come before these.
    #[serde(default)]
    after: usize,
    messages: Cow<'a, [Value]>,
}

/// Text that does not parse, or has a gap, is as good as expired.
fn parse(text: &[u8]) -> Option<Vec<Value>> {
    let mut messages = Vec::new();
    for piece in serde_json::Deserializer::from_slice(text).into_iter::<Piece>() {
        messages.extend(piece.ok().filter(|piece| piece.after == messages.len())?.messages.into_owned());
    }
    Some(messages)
}

/// The entry of a run that is at work.
pub(super) struct Mirror<'a> {
    store: &'a Conversations,
    key: String,
    text: Text,
    /// How many messages `text` holds.
    messages: usize,
    /// The store had all of `text` when it was last written.
    #[cfg_attr(not(feature = "redis"), allow(dead_code))]
    is_stored: bool,
}

impl Mirror<'_> {
    /// Stores those of the messages that are new.
    pub async fn catch_up(&mut self, messages: &[Value]) {
        let Some(new) = messages.get(self.messages..).filter(|new| !new.is_empty()) else { return };
        let Ok(piece) = serde_json::to_vec(&Piece { after: self.messages, messages: new.into() }) else { return };
        self.messages = messages.len();
        let bytes = {
            let mut text = lock(&self.text);
            text.extend_from_slice(&piece);
            text.len()
        };
        match &self.store.backend {
            Backend::Memory(cache) => {
                let expires_at = Instant::now().checked_add(self.store.lifetime);
                cache.insert(self.key.clone(), Held { text: Arc::clone(&self.text), bytes, expires_at });
            }
            #[cfg(feature = "redis")]
            Backend::Redis(redis) => {
                let end = self.is_stored.then_some(&piece[..]);
                self.is_stored = redis.extend(&self.key, &self.text, end, self.store.lifetime).await;
            }
        }
    }
}

impl Conversations {
    /// A store in this process, which drops the least used entries beyond 64 MiB.
    pub fn memory() -> Self {
        Self::new(Backend::Memory(Arc::new(Cache::with_weighter(16, MEMORY_BYTES, BySize))))
    }

    /// A store in Redis, at a `redis://` or `rediss://` URL. It connects on first use, and again after a loss.
    ///
    /// # Errors
    ///
    /// The URL is malformed.
    #[cfg(feature = "redis")]
    pub fn redis(url: impl AsRef<str>) -> Result<Self, AgentError> {
        Ok(Self::new(Backend::Redis(Arc::new(super::redis::Redis::new(url.as_ref())?))))
    }

    fn new(backend: Backend) -> Self {
        Self { backend, lifetime: Duration::from_secs(3600) }
    }

    /// Sets how long an entry lasts after it was last written. One hour by default.
    #[must_use]
    pub fn expire_after(self, lifetime: Duration) -> Self {
        Self { lifetime, ..self }
    }

    /// The run's messages, unless it has none or they have expired.
    ///
    /// # Errors
    ///
    /// The store cannot be reached.
    pub async fn load(&self, run: &Run) -> Result<Option<Vec<Value>>, AgentError> {
        let text = match &self.backend {
            Backend::Memory(cache) => {
                let is_live = |held: &Held| held.expires_at.is_none_or(|end| Instant::now() < end);
                cache.get(&key(run)).filter(is_live).map(|held| lock(&held.text).clone())
            }
            #[cfg(feature = "redis")]
            Backend::Redis(redis) => redis.get(&key(run)).await?,
        };
        Ok(text.and_then(|text| parse(&text)))
    }

    /// Fails if the store cannot be reached.
    pub(super) async fn mirror(&self, run: &Run) -> Result<Mirror<'_>, AgentError> {
        #[cfg(feature = "redis")]
        if let Backend::Redis(redis) = &self.backend {
            redis.get(&key(run)).await?;
        }
        Ok(Mirror { store: self, key: key(run), text: Text::default(), messages: 0, is_stored: false })
    }
}

/// The scope's length keeps `a:b` and `c` apart from `a` and `b:c`.
fn key(run: &Run) -> String {
    let (scope, id) = (run.id().scope(), run.id().id());
    format!("toolwright:conversation:{}:{scope}:{id}", scope.len())
}

impl Default for Conversations {
    fn default() -> Self {
        Self::memory()
    }
}

impl fmt::Debug for Conversations {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let backend = match self.backend {
            Backend::Memory(_) => "memory",
            #[cfg(feature = "redis")]
            Backend::Redis(_) => "redis",
        };
        formatter.debug_struct("Conversations").field("backend", &backend).field("lifetime", &self.lifetime).finish()
    }
}
