//! Progress and output travel in heartbeats. Temporal keeps only the latest of those, so each repeats the recent updates.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Context;

const WINDOW_BYTES: usize = 16 << 10;
const OUTPUT_BYTES: usize = 32 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Updates {
    /// How many came before `recent`.
    earlier: usize,
    /// Each as JSON text.
    recent: VecDeque<String>,
    #[serde(skip)]
    bytes: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    output: Option<Written>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Written {
    /// How many bytes came before `end`.
    earlier: usize,
    end: String,
}

/// How much the caller has passed on.
#[derive(Default)]
pub(super) struct Seen {
    updates: usize,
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

    pub fn write(&mut self, text: &str) {
        let Written { earlier, end } = self.output.get_or_insert_default();
        end.push_str(text);
        // Only at twice the size, so that each byte is moved once.
        if end.len() > 2 * OUTPUT_BYTES {
            let dropped = end.ceil_char_boundary(end.len() - OUTPUT_BYTES);
            end.drain(..dropped);
            *earlier += dropped;
        }
    }

    /// Passes on what is not `seen` yet, and counts it in.
    pub async fn deliver(&self, seen: &mut Seen, context: &Context) {
        let fresh = self.recent.iter().skip(seen.updates.saturating_sub(self.earlier));
        fresh.filter_map(|text| serde_json::from_str::<Value>(text).ok()).for_each(|update| context.progress(update));
        seen.updates = self.earlier.saturating_add(self.recent.len()).max(seen.updates);

        let Some(Written { earlier, end }) = &self.output else { return };
        if *earlier > seen.bytes {
            context.write(format!("\n[{} bytes omitted]\n", earlier - seen.bytes)).await;
        }
        context.write(end.as_bytes().get(seen.bytes.saturating_sub(*earlier)..).unwrap_or_default()).await;
        seen.bytes = earlier.saturating_add(end.len()).max(seen.bytes);
    }
}
