//! One policy as it was written, and what it says of a tool.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::rule::{Permission, Rule};
use crate::Tool;

#[derive(Debug, Clone, Default)]
pub(super) struct Part {
    /// Cline's map, by `*` or exact name.
    pub entries: BTreeMap<String, Entry>,
    pub rules: Vec<Rule>,
    pub default: Permission,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Entry {
    enabled: Option<bool>,
    auto_approve: Option<bool>,
    #[serde(default)]
    pub for_later_tools: bool,
}

#[derive(Default)]
pub(crate) struct Ruling<'a> {
    pub permission: Permission,
    pub reason: Option<&'a str>,
}

impl Part {
    pub fn rule_on(&self, tool: &Tool, arguments: Option<&str>) -> Ruling<'_> {
        let own = self.entries.get(tool.name());
        // A former name keeps a tool's restrictions, and never gains it a permission.
        let inherited = tool.settings().former_names.iter().map(|name| Entry::merged(None, self.entries.get(name)));
        let by_map = inherited.fold(Entry::merged(self.entries.get("*"), own), Permission::max);
        let rules = self.rules.iter().filter(|rule| rule.applies_to(tool, arguments));
        let by_rule =
            Ruling::strictest(rules.map(|rule| Ruling { permission: rule.permission, reason: rule.reason.as_deref() }));
        let is_named = self.default == Permission::Allow
            || own.is_some()
            || self.rules.iter().any(|rule| rule.replaces_default_of(tool, arguments));
        let unnamed = if is_named { Permission::Allow } else { self.default };
        let permission = by_map.max(unnamed);
        by_rule.filter(|ruling| ruling.permission >= permission).unwrap_or(Ruling { permission, reason: None })
    }
}

impl Entry {
    /// Field by field, a tool's own entry overrides `*`.
    pub fn merged(all: Option<&Self>, own: Option<&Self>) -> Permission {
        let is_off = |field: fn(&Self) -> Option<bool>| own.and_then(field).or(all.and_then(field)) == Some(false);
        if is_off(|entry| entry.enabled) {
            Permission::Deny
        } else if is_off(|entry| entry.auto_approve) {
            Permission::Ask
        } else {
            Permission::Allow
        }
    }
}

impl Ruling<'_> {
    /// Of equally strict ones, the first that gives a reason.
    #[inline]
    pub(super) fn strictest(rulings: impl DoubleEndedIterator<Item = Self>) -> Option<Self> {
        rulings.rev().max_by_key(|ruling| (ruling.permission, ruling.reason.is_some()))
    }
}
