//! Progress travels in heartbeats. Temporal keeps only the latest of those, so each repeats the recent updates.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Context;

const WINDOW_BYTES: usize = 16 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Updates {
    /// How many came before `recent`.
    earlier: usize,
    /// Each as JSON text.
    recent: VecDeque<String>,
    #[serde(skip)]
    bytes: usize,
}

impl Updates {
    pub fn push(&mut self, update: &Value) {
        let text = update.to_string();
        if text.len() > WINDOW_BYTES {
            tracing::warn!(target: "toolwright", "a progress update of over {WINDOW_BYTES} bytes was left out");
            return;
        }
        self.bytes += text.len();
        self.recent.push_back(text);
        while self.bytes > WINDOW_BYTES
            && let Some(oldest) = self.recent.pop_front()
        {
            self.bytes -= oldest.len();
            self.earlier += 1;
        }
    }

    /// Reports those beyond the first `seen`, and counts them in.
    pub fn deliver(&self, seen: &mut usize, context: &Context) {
        let fresh = self.recent.iter().skip(seen.saturating_sub(self.earlier));
        fresh.filter_map(|text| serde_json::from_str::<Value>(text).ok()).for_each(|update| context.progress(update));
        *seen = self.earlier.saturating_add(self.recent.len()).max(*seen);
    }
}
