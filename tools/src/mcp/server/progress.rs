//! A tool's progress updates and its output as MCP's progress, whose numbers must rise.

use serde_json::{Value, json};

use crate::Event;
use crate::mcp::protocol::{MISSED_BYTES, OUTPUT};

/// Output says nothing of how far the work has come, so it must not use up the numbers that do.
const OUTPUT_STEP: f64 = 1.0 / (1u64 << 20) as f64;

#[derive(Default)]
pub(super) struct Meter {
    last: Option<f64>,
}

impl Meter {
    /// The parameters of the notification for an event, if it has one.
    pub fn read(&mut self, event: Event) -> Option<Value> {
        match event {
            Event::Progress { update, .. } => self.update(&update),
            Event::Output { text, .. } => Some(self.output(text, json!({ OUTPUT: true }))),
            Event::MissedOutput { bytes, .. } => {
                Some(self.output(format!("\n[{bytes} bytes omitted]\n"), json!({ OUTPUT: true, MISSED_BYTES: bytes })))
            }
            _ => None,
        }
    }

    fn output(&mut self, message: String, meta: Value) -> Value {
        let last = self.last.unwrap_or(0.0);
        json!({ "progress": self.last.insert(last.next_up().max(last + OUTPUT_STEP)), "message": message, "_meta": meta })
    }

    /// `None` for a number that does not rise, as when a retry starts over.
    fn update(&mut self, update: &Value) -> Option<Value> {
        let number = update.as_f64().or_else(|| update["progress"].as_f64());
        let progress = number.unwrap_or_else(|| self.last.unwrap_or(0.0).floor() + 1.0);
        if self.last.is_some_and(|last| progress <= last) {
            return None;
        }
        self.last = Some(progress);
        let words = update.as_str().or_else(|| update["message"].as_str()).map(str::to_owned);
        let message = words.or_else(|| number.is_none().then(|| update.to_string()));
        Some(json!({ "progress": progress, "total": number.and(update["total"].as_f64()), "message": message }))
    }
}
