//! A server's tool list, judged tool by tool.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use wildmatch::WildMatch;

use super::gaps::CurrentGaps;
use super::link::Link;
use super::pins::Withheld;
use super::tool::{Defined, define};

/// The last list that could be read.
#[derive(Default)]
pub(super) struct Listing {
    entries: Option<Vec<Entry>>,
    /// Why the last reading failed, if it did.
    pub failure: Option<String>,
    withheld: Withheld,
    /// The guarded patterns that no list has had a tool for. A tool that went away since is no fault.
    never_fitted: Vec<WildMatch>,
}

struct Entry {
    definition: Value,
    name: String,
    tool: Result<Defined, String>,
}

impl Listing {
    pub fn has_been_read(&self) -> bool {
        self.entries.is_some()
    }

    pub fn withholds(&self) -> bool {
        !self.withheld.is_empty()
    }

    pub fn definitions(&self) -> Vec<Value> {
        self.entries.iter().flatten().map(|entry| entry.definition.clone()).collect()
    }

    /// Each name with its tool, or why that cannot be used.
    pub fn entries(&self) -> impl Iterator<Item = (&str, Result<&Defined, &String>)> {
        let entries = self.entries.iter().flatten();
        entries.map(|entry| (entry.name.as_str(), self.withheld.get(&entry.name).map_or(entry.tool.as_ref(), Err)))
    }

    /// Whether there is a list, and no name in it fits.
    pub fn lacks(&self, pattern: &WildMatch) -> bool {
        self.entries.as_ref().is_some_and(|entries| !entries.iter().any(|entry| pattern.matches(&entry.name)))
    }

    pub fn never_fitted(&self) -> &[WildMatch] {
        &self.never_fitted
    }

    /// Says whether the tools changed.
    pub fn update(
        &mut self,
        link: &Arc<Link>,
        gaps: &Arc<CurrentGaps>,
        definitions: Vec<Value>,
        withheld: Withheld,
    ) -> bool {
        let withholds_others = std::mem::replace(&mut self.withheld, withheld) != self.withheld;
        if self.entries.as_ref().is_some_and(|old| old.iter().map(|entry| &entry.definition).eq(&definitions)) {
            return withholds_others;
        }
        let unfitted = if self.entries.is_none() { &link.endpoint.guarded } else { &self.never_fitted }.clone();
        let old = self.entries.take().unwrap_or_default();
        let old: HashMap<_, _> = old.iter().map(|entry| (entry.name.as_str(), entry)).collect();
        let entries = definitions.into_iter().enumerate().map(|(position, definition)| {
            let name = definition["name"].as_str().map_or_else(|| format!("#{position}"), str::to_owned);
            // A tool that has not changed is kept, and with it what is cached for it.
            let kept = old.get(name.as_str()).filter(|entry| entry.definition == definition);
            let tool = kept.map_or_else(|| define(link, gaps, &definition), |entry| entry.tool.clone());
            Entry { definition, name, tool }
        });
        self.entries = Some(entries.collect());
        self.never_fitted = unfitted.into_iter().filter(|pattern| self.lacks(pattern)).collect();
        true
    }
}
