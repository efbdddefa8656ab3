//! What a response says about itself.

use std::iter::Sum;
use std::ops::Add;

use serde::{Deserialize, Serialize};

/// The tokens that a response took, counted alike in every dialect. Usages add up with `+` and `sum`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Usage {
    /// All that the model read, from a cache or not.
    pub input_tokens: u64,
    /// All that the model wrote, its reasoning included.
    pub output_tokens: u64,
    /// The part of the input that was read from a cache.
    pub cache_read_tokens: u64,
    /// The part of the input that was written to a cache.
    pub cache_write_tokens: u64,
    /// The part of the output that was reasoning.
    pub reasoning_tokens: u64,
}

impl Usage {
    /// A usage with no cache and no reasoning.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// Input and output together.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub(crate) fn cached_tokens(&self) -> u64 {
        self.cache_read_tokens.saturating_add(self.cache_write_tokens)
    }

    /// For the APIs that count cached tokens apart from the input.
    pub(crate) fn with_cache_in_input(self) -> Self {
        Self { input_tokens: self.input_tokens.saturating_add(self.cached_tokens()), ..self }
    }

    /// For the APIs that count reasoning apart from the output.
    pub(crate) fn with_reasoning_in_output(self) -> Self {
        Self { output_tokens: self.output_tokens.saturating_add(self.reasoning_tokens), ..self }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cache_read_tokens: self.cache_read_tokens.saturating_add(other.cache_read_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(other.cache_write_tokens),
            reasoning_tokens: self.reasoning_tokens.saturating_add(other.reasoning_tokens),
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct About {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

impl About {
    /// The first id stands, as some servers make one up for each event, and the last model, as a router may switch.
    pub fn name(&mut self, id: Option<String>, model: Option<String>) {
        self.id = self.id.take().or(id);
        self.model = model.or(self.model.take());
    }

    /// Counts in a stream are running totals, and some servers fill every other event with zeros.
    pub fn count(&mut self, usage: Usage) {
        if usage != Usage::default() || self.usage.is_none() {
            self.usage = Some(usage);
        }
    }
}
