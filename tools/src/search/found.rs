//! A search's result, which is also the only record of what has been found.

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Tool, ToolSet};

/// Beyond this, those that were found longest ago are hidden again. Some providers refuse a long list.
const MOST_SHOWN: usize = 64;

const KEY: &str = "foundTools";

/// The names of tools to show from now on. The search tool returns it, and so may any tool of yours.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Found {
    found_tools: Vec<String>,
}

impl Found {
    /// These tools. A name that the run does not offer shows nothing.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { found_tools: names.into_iter().map(Into::into).collect() }
    }

    /// The names, the best match first.
    pub fn names(&self) -> &[String] {
        &self.found_tools
    }

    /// The result that this JSON text is, if it is one.
    pub(crate) fn read(text: &str) -> Option<Self> {
        text.strip_prefix("{\"")?.starts_with(KEY).then(|| serde_json::from_str(text).ok())?
    }

    /// The results in a conversation, oldest first. Each dialect has its own place for one, as text or as JSON.
    pub(crate) fn in_messages(messages: &[Value]) -> Vec<Self> {
        let (mut results, mut pending) = (Vec::new(), Vec::from_iter(messages.iter().rev()));
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) => results.extend(Self::read(text)),
                Value::Object(members) if members.contains_key(KEY) => results.extend(Self::deserialize(value).ok()),
                Value::Object(members) => pending.extend(members.values().rev()),
                Value::Array(items) => pending.extend(items.iter().rev()),
                _ => {}
            }
        }
        results
    }
}

/// What a model is shown of `all` the tools, given which are offered and what it has `found`.
pub(crate) fn shown(all: &ToolSet, offered: ToolSet, found: impl FnOnce() -> Vec<Found>) -> ToolSet {
    if !all.iter().any(Tool::searches) || !offered.iter().any(Tool::is_on_demand) {
        return offered;
    }
    let (found, mut latest) = (found(), HashSet::default());
    for name in found.iter().rev().flat_map(Found::names) {
        if latest.len() < MOST_SHOWN {
            latest.extend(offered.resolve_exactly(name).map(|it| it.tool.name()));
        }
    }
    let is_shown = |tool: &Tool| !tool.is_on_demand() || latest.contains(tool.name());
    all.filter(|tool| tool.searches() || is_shown(tool) && offered.get(tool.name()).is_some())
}
