//! Results of `cacheable` tools, bounded in bytes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use quick_cache::Weighter;
use tokio::time::Instant;

use crate::Tool;
use crate::json::{canonical_text, fingerprint};
use crate::output::Payload;
use crate::record::{Ending, Impact};
use crate::sync::{Signal, lock, unless};

/// What an entry costs beside its text: the key and the cache's own bookkeeping.
const OVERHEAD_BYTES: u64 = 192;

pub(crate) struct Cache {
    capacity_bytes: u64,
    entries: OnceLock<quick_cache::sync::Cache<String, Arc<Kept>, ByBytes>>,
    /// Part of each key. Raising one hides older entries at once, also those still being computed.
    generations: Mutex<HashMap<Label, u64>>,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Label {
    Tool(String),
    Tag(String),
}

struct Kept {
    output: Payload,
    kept_at: Instant,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<String, Arc<Kept>> for ByBytes {
    fn weight(&self, _key: &String, kept: &Arc<Kept>) -> u64 {
        kept.output.json.len() as u64 + OVERHEAD_BYTES
    }
}

impl Cache {
    pub fn new(capacity_bytes: u64) -> Self {
        Self { capacity_bytes, entries: OnceLock::new(), generations: Mutex::default() }
    }

    pub fn invalidate(&self, label: Label) {
        *lock(&self.generations).entry(label).or_default() += 1;
    }

    pub fn key(&self, scope: &str, tool: &Tool, input: &str) -> String {
        let labels = tool.tags().iter().cloned().map(Label::Tag).chain([Label::Tool(tool.name().to_owned())]);
        let generations = lock(&self.generations);
        let generation: u64 = labels.filter_map(|label| generations.get(&label)).sum();
        drop(generations);
        let arguments = canonical_text(input);
        let arguments = arguments.as_deref().unwrap_or(input);
        fingerprint(&[scope, tool.name(), tool.version().unwrap_or_default(), &generation.to_string(), arguments])
    }

    /// A fresh result if there is one, or else the ending of `run`. While one caller runs, others
    /// with its key wait; if it fails or is dropped, the next one runs. `None` if cancelled while waiting.
    pub async fn get_or(
        &self,
        key: String,
        ttl: Duration,
        cancel: Option<&Signal>,
        run: impl Future<Output = Ending>,
    ) -> Option<Ending> {
        let entries = self.entries.get_or_init(|| {
            // Shards divide the capacity. A low estimate keeps them few, so that a large result fits in one.
            let expected_entries = 32;
            quick_cache::sync::Cache::with_weighter(expected_entries, self.capacity_bytes, ByBytes)
        });
        entries.remove_if(&key, |kept| kept.kept_at.elapsed() >= ttl);
        Some(match unless(cancel, entries.get_value_or_guard_async(&key)).await? {
            Ok(kept) => Ending { cache_hit: true, ..Ending::new(Impact::None, Some(kept.output.clone()), None) },
            Err(vacancy) => {
                let ending = run.await;
                if let (Some(output), None) = (&ending.output, &ending.failure) {
                    // This fails only if the entry was removed meanwhile, which is as good as eviction.
                    drop(vacancy.insert(Arc::new(Kept { output: output.clone(), kept_at: Instant::now() })));
                }
                ending
            }
        })
    }
}
