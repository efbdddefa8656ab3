//! Where the working conversation of a run is kept between turns.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::{AgentError, AgentErrorKind};
use crate::Run;
use crate::sync::lock;

const MEMORY_BYTES: u64 = 64 << 20;

/// Keeps each run's conversation exactly as the model has seen it. Clones share their entries.
///
/// The journal is the record, and this is a working copy: an entry that has expired is rebuilt from
/// the journal. So is one that could not be written. A store that cannot be read is an error. Entries hold arguments unmasked, so
/// keep the store as private as the journal.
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
    token: Cow<'a, str>,
    turns: u32,
    /// How many messages come before these.
    #[serde(default)]
    after: usize,
    messages: Cow<'a, [Value]>,
}

#[derive(Default)]
pub(super) struct Entry {
    /// Ties the entry to one journal's run, whatever else has gone by the same id.
    pub token: String,
    /// How many of the model's turns, with their replies, `messages` holds.
    pub turns: u32,
    pub messages: Vec<Value>,
    text: Text,
    /// The store had all of `text` when it was last read or written.
    #[cfg_attr(not(feature = "redis"), allow(dead_code))]
    is_stored: bool,
}

impl Entry {
    pub fn new(token: String) -> Self {
        Self { token, ..Self::default() }
    }

    /// Text that does not parse, or has a gap, is as good as expired.
    fn parse(text: Vec<u8>) -> Option<Self> {
        let mut entry = Self::default();
        for piece in serde_json::Deserializer::from_slice(&text).into_iter::<Piece>() {
            let piece = piece.ok().filter(|piece| piece.after == entry.messages.len())?;
            (entry.token, entry.turns) = (piece.token.into_owned(), piece.turns);
            entry.messages.extend(piece.messages.into_owned());
        }
        Some(Self { text: Arc::new(text.into()), is_stored: true, ..entry })
    }
}

impl Conversations {
    /// A store in this process, which drops the least used entries beyond 64 MiB. It is the default.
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
        Ok(self.entry(run).await?.map(|entry| entry.messages))
    }

    /// Drops the run's entry, as its expiry would.
    ///
    /// # Errors
    ///
    /// The store cannot be reached.
    pub async fn forget(&self, run: &Run) -> Result<(), AgentError> {
        match &self.backend {
            Backend::Memory(cache) => drop(cache.remove(&key(run))),
            #[cfg(feature = "redis")]
            Backend::Redis(redis) => redis.delete(&key(run)).await?,
        }
        Ok(())
    }

    pub(super) async fn entry(&self, run: &Run) -> Result<Option<Entry>, AgentError> {
        let text = match &self.backend {
            Backend::Memory(cache) => {
                let is_live = |held: &Held| held.expires_at.is_none_or(|end| Instant::now() < end);
                cache.get(&key(run)).filter(is_live).map(|held| lock(&held.text).clone())
            }
            #[cfg(feature = "redis")]
            Backend::Redis(redis) => redis.get(&key(run)).await?,
        };
        Ok(text.and_then(Entry::parse))
    }

    /// Adds `messages` to the entry, which then has `turns` of the model's turns, and stores them.
    pub(super) async fn extend(
        &self,
        run: &Run,
        entry: &mut Entry,
        turns: u32,
        messages: Vec<Value>,
    ) -> Result<(), AgentError> {
        let piece =
            Piece { token: (&entry.token).into(), turns, after: entry.messages.len(), messages: (&messages).into() };
        let piece = serde_json::to_vec(&piece).map_err(|error| AgentError::caused_by(AgentErrorKind::Store, error))?;
        entry.turns = turns;
        entry.messages.extend(messages);
        let bytes = {
            let mut text = lock(&entry.text);
            text.extend_from_slice(&piece);
            text.len()
        };
        match &self.backend {
            Backend::Memory(cache) => {
                let expires_at = Instant::now().checked_add(self.lifetime);
                cache.insert(key(run), Held { text: Arc::clone(&entry.text), bytes, expires_at });
            }
            #[cfg(feature = "redis")]
            Backend::Redis(redis) => {
                let end = entry.is_stored.then_some(&piece[..]);
                entry.is_stored = redis.extend(&key(run), &entry.text, end, self.lifetime).await;
            }
        }
        Ok(())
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
