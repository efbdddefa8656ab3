//! Results of `cacheable` tools, bounded in bytes.
//!
//! Nothing is searched for when entries go stale. Each key holds the counts of what its result
//! depends on, so raising a count hides older entries at once, also those still being computed.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use quick_cache::sync::{DefaultLifecycle, PlaceholderGuard};
use quick_cache::{DefaultHashBuilder, Weighter};
use tokio::time::Instant;

use crate::json::{canonical_text, fingerprint};
use crate::output::Payload;
use crate::tool::{Environment, Identity};
use crate::{Tool, ToolSet};

/// What an entry costs beside its text: the key and the cache's own bookkeeping.
const OVERHEAD_BYTES: u64 = 224;
/// Dependencies share this many counts, so that scopes without number take no more room. Two that
/// share one only drop each other's entries.
const COUNTS: usize = 1 << 14;

pub(crate) struct Cache {
    capacity_bytes: u64,
    /// Made by the first cacheable call. Until then, a write has nothing to drop.
    store: OnceLock<Store>,
}

struct Store {
    entries: quick_cache::sync::Cache<Key, Arc<Kept>, ByBytes>,
    counts: Box<[AtomicU64]>,
}

type Key = (Identity, String);

/// Something whose change makes results stale.
#[derive(Hash)]
pub(crate) enum Dependency<'a> {
    Tool(&'a str),
    Tag(&'a str),
    /// For all of a scope's entries.
    Scope(&'a str),
    /// For those of a scope's entries whose tools have no tags.
    Untagged(&'a str),
}

struct Kept {
    output: Payload,
    kept_at: Instant,
}

/// The right to make a result for which equal calls wait. If it is dropped, the next of them gets it.
pub(crate) struct Vacancy<'a>(
    PlaceholderGuard<'a, Key, Arc<Kept>, ByBytes, DefaultHashBuilder, DefaultLifecycle<Key, Arc<Kept>>>,
);

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Arc<Kept>> for ByBytes {
    fn weight(&self, _: &Key, kept: &Arc<Kept>) -> u64 {
        kept.output.json.len() as u64 + OVERHEAD_BYTES
    }
}

impl Store {
    fn count(&self, dependency: &Dependency<'_>) -> &AtomicU64 {
        &self.counts[foldhash::quality::FixedState::default().hash_one(dependency) as usize % COUNTS]
    }
}

impl Vacancy<'_> {
    pub fn fill(self, output: Payload) {
        // This fails only if the entry was removed meanwhile, which is as good as eviction.
        drop(self.0.insert(Arc::new(Kept { output, kept_at: Instant::now() })));
    }
}

impl Cache {
    pub fn new(capacity_bytes: u64) -> Self {
        Self { capacity_bytes, store: OnceLock::new() }
    }

    pub fn invalidate(&self, dependency: &Dependency<'_>) {
        if let Some(store) = self.store.get() {
            store.count(dependency).fetch_add(1, Ordering::SeqCst);
        }
    }

    /// Until the first cacheable call, not even the tool is looked up.
    #[inline]
    pub fn after_call_of(&self, name: &str, tools: &ToolSet, scope: &str) {
        if self.store.get().is_some() {
            self.after_call(tools.get(name), scope);
        }
    }

    /// A write drops its scope's entries, unless both tools have tags and share none. A shared tag
    /// drops them in every scope.
    pub fn after_call(&self, tool: Option<&Tool>, scope: &str) {
        match tool {
            Some(tool) if tool.is_read_only() => {}
            Some(tool) if !tool.tags().is_empty() => {
                self.invalidate(&Dependency::Untagged(scope));
                tool.tags().iter().for_each(|tag| self.invalidate(&Dependency::Tag(tag)));
            }
            _ => self.invalidate(&Dependency::Scope(scope)),
        }
    }

    /// A fresh result or, once no equal call is making one, the vacancy.
    pub async fn entry(
        &self,
        environment: &Environment,
        tool: &Tool,
        input: &str,
        ttl: Duration,
    ) -> Result<Payload, Vacancy<'_>> {
        let store = self.store.get_or_init(|| {
            // Shards divide the capacity. A low estimate keeps them few, so that a large result fits in one.
            let expected_entries = 32;
            let entries = quick_cache::sync::Cache::with_weighter(expected_entries, self.capacity_bytes, ByBytes);
            Store { entries, counts: (0..COUNTS).map(|_| AtomicU64::new(0)).collect() }
        });
        let key = key(store, environment, tool, input);
        store.entries.remove_if(&key, |kept| kept.kept_at.elapsed() >= ttl);
        store.entries.get_value_or_guard_async(&key).await.map(|kept| kept.output.clone()).map_err(Vacancy)
    }
}

/// All that the tool can see of its caller is in the key, or one user could get another's result.
fn key(store: &Store, environment: &Environment, tool: &Tool, input: &str) -> Key {
    let Environment { scope, agent_id, conversation_id, metadata, private_to, .. } = environment;
    let untagged = tool.tags().is_empty().then_some(Dependency::Untagged(scope));
    let tags = tool.tags().iter().map(|tag| Dependency::Tag(tag));
    let dependencies =
        [Dependency::Tool(tool.name()), Dependency::Scope(scope)].into_iter().chain(untagged).chain(tags);
    let count: u64 = dependencies.map(|dependency| store.count(&dependency).load(Ordering::SeqCst)).sum();
    let caller = serde_json::json!([scope, agent_id, conversation_id, metadata, private_to, count]).to_string();
    let arguments = canonical_text(input);
    (tool.identity(), fingerprint(&[&caller, tool.name(), arguments.as_deref().unwrap_or(input)]))
}
