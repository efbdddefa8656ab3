//! Bounds the JSON values that are built from a response. Each costs up to a hundred times its text.

use serde_json::Value;

use super::error::ReadError;
use crate::json::lexemes;

/// Counts keys and values as they are built. What is merged into an earlier one is given back.
pub(crate) struct Meter {
    left: usize,
    limit: usize,
}

impl Meter {
    pub fn new(limit: usize) -> Self {
        Self { left: limit, limit }
    }

    pub fn spend(&mut self, values: usize) -> Result<(), ReadError> {
        let left = self.left.checked_sub(values);
        self.left = left.ok_or_else(|| ReadError::limit("keys and values to keep", "response_values", self.limit))?;
        Ok(())
    }

    /// Pays for the value of this text before it is built.
    pub fn spend_on(&mut self, text: &str) -> Result<(), ReadError> {
        if !text.trim_start().starts_with(['[', '{']) {
            return self.spend(1);
        }
        let values = lexemes(text).filter(|(_, lexeme)| !matches!(*lexeme, "," | ":" | "]" | "}"));
        self.spend(values.take(self.left.saturating_add(1)).count())
    }

    pub fn refund(&mut self, values: usize) {
        self.left = self.left.saturating_add(values).min(self.limit);
    }

    /// The value of text that was put together from pieces, or `{}` if it is broken or there is no room for it.
    pub fn value_or_empty(&mut self, text: &str) -> Value {
        let value = self.spend_on(text).ok().and_then(|()| serde_json::from_str(text).ok());
        value.unwrap_or_else(|| Value::Object(Default::default()))
    }
}
