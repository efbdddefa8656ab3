//! Settings that a file lays over a server's tools.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::mcp::client::endpoint::Draft;
use crate::{Effect, Retry};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object of settings")]
pub(super) struct Override {
    description: Option<String>,
    timeout: Option<Span>,
    max_attempts: Option<u32>,
    effects: Option<Vec<Effect>>,
    idempotent: Option<bool>,
    pub approval: Option<bool>,
    concurrent: Option<bool>,
    on_demand: Option<bool>,
    cache_for: Option<Span>,
    max_concurrency: Option<usize>,
    max_output: Option<usize>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    pub for_later_tools: bool,
}

impl Override {
    pub fn apply(&self, mut tool: Draft) -> Draft {
        fn set<T>(tool: Draft, value: Option<T>, setter: impl FnOnce(Draft, T) -> Draft) -> Draft {
            match value {
                Some(value) => setter(tool, value),
                None => tool,
            }
        }
        tool = set(tool, self.description.clone(), Draft::description);
        tool = set(tool, self.timeout.map(|span| span.0), Draft::timeout);
        tool = set(tool, self.max_attempts.map(|count| Retry::default().with_max_attempts(count)), Draft::retry);
        tool = set(tool, self.effects.clone(), Draft::effects);
        tool = set(tool, self.cache_for.map(|span| span.0), Draft::cacheable_for);
        tool = set(tool, self.max_concurrency, Draft::max_concurrency);
        tool = set(tool, self.max_output, Draft::max_output);
        let settings = tool.settings_mut();
        settings.idempotent = self.idempotent.unwrap_or(settings.idempotent);
        settings.approval = self.approval.unwrap_or(settings.approval);
        settings.concurrent = self.concurrent.unwrap_or(settings.concurrent);
        settings.on_demand = self.on_demand.unwrap_or(settings.on_demand);
        tool.tags(&self.tags)
    }
}

/// A duration with its unit. A bare number is refused: other programs disagree on what it counts.
#[derive(Clone, Copy)]
pub(super) struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = serde_json::Value::deserialize(deserializer)?;
        let parsed = written.as_str().and_then(|text| humantime::parse_duration(text).ok());
        let expected = || D::Error::custom(r#"expected a duration above zero, with its unit, such as "30s""#);
        parsed.filter(|span| !span.is_zero()).map(Self).ok_or_else(expected)
    }
}
