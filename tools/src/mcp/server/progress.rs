//! A tool's progress updates as MCP's, whose numbers must rise.

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use serde_json::Value;

#[derive(Default)]
pub(super) struct Meter {
    last: Option<f64>,
}

impl Meter {
    /// `None` for a number that does not rise, as when a retry starts over.
    pub fn read(&mut self, token: ProgressToken, update: &Value) -> Option<ProgressNotificationParam> {
        let number = update.as_f64().or_else(|| update["progress"].as_f64());
        let progress = number.unwrap_or_else(|| self.last.unwrap_or(0.0) + 1.0);
        if self.last.is_some_and(|last| progress <= last) {
            return None;
        }
        self.last = Some(progress);
        let words = update.as_str().or_else(|| update["message"].as_str()).map(str::to_owned);
        let mut notification = ProgressNotificationParam::new(token, progress);
        notification.total = number.and(update["total"].as_f64());
        notification.message = words.or_else(|| number.is_none().then(|| update.to_string()));
        Some(notification)
    }
}
