//! What a model may call, and when a person is asked.

mod file;
mod hook;
mod terminal;

use std::collections::BTreeMap;

use serde::Deserialize;
use wildmatch::WildMatch;

pub use self::hook::{CheckedCall, Verdict};
pub use self::terminal::{ask_on, ask_on_terminal};
use crate::{Effect, Tool, ToolSet};

/// Rules about which tools may run, written in code or deserialised from a file.
///
/// Of all that applies to a tool, the strictest wins: deny, then ask, then allow. The default
/// permission applies to a tool that no rule and no entry of its own names.
///
/// ```
/// use toolwright::Effect;
/// use toolwright::policy::{Policy, Rule};
///
/// let in_code = Policy::new()
///     .rule(Rule::ask().effect(Effect::Write).reason("it changes something"))
///     .rule(Rule::deny().pattern("admin_*"))
///     .rule(Rule::allow().tag("search").max_calls_per_run(20));
///
/// let from_a_file: Policy = serde_json::from_str(
///     r#"{ "*": { "autoApprove": false }, "read_file": { "autoApprove": true } }"#,
/// )?;
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// Cline's map, by `*` or exact name.
    entries: BTreeMap<String, file::Entry>,
    rules: Vec<Rule>,
    default: Permission,
}

/// Whether a tool may run, from the most lenient to the strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Permission {
    /// It runs. A tool's own `approval` still applies.
    #[default]
    Allow,
    /// It waits for approval. A file may also say `escalate`.
    #[serde(alias = "escalate")]
    Ask,
    /// It is left out of exports, and refused if called anyway.
    Deny,
}

/// A permission for the tools that meet all of its conditions. With none, it covers every tool.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[must_use]
pub struct Rule {
    permission: Permission,
    #[serde(default, deserialize_with = "file::pattern")]
    pattern: Option<WildMatch>,
    #[serde(default, deserialize_with = "file::not_null")]
    tag: Option<String>,
    #[serde(default, deserialize_with = "file::not_null")]
    effect: Option<Effect>,
    reason: Option<String>,
    max_calls_per_run: Option<u32>,
}

pub(crate) struct Ruling<'a> {
    pub permission: Permission,
    pub reason: Option<&'a str>,
}

impl Policy {
    /// A policy that allows everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a rule. Order does not matter.
    #[must_use]
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Sets the permission of tools that nothing names.
    #[must_use]
    pub fn default_permission(self, default: Permission) -> Self {
        Self { default, ..self }
    }

    /// What this policy says about a tool.
    pub fn permission(&self, tool: &Tool) -> Permission {
        self.rule_on(tool).permission
    }

    /// A line for each name, pattern and tag in this policy that fits none of `tools`. A misspelt
    /// one restricts nothing, so assert in a test that there are none.
    pub fn unmatched(&self, tools: &ToolSet) -> Vec<String> {
        let is_named = |fits: &dyn Fn(&str) -> bool| tools.iter().any(|tool| tool.names().any(fits));
        let names = self.entries.keys().filter(|name| *name != "*" && !is_named(&|known| known == *name));
        let names = names.map(|name| match tools.nearest(name, 1).first() {
            Some(nearest) => format!("no tool is named {name:?}; the nearest is {nearest:?}"),
            None => format!("no tool is named {name:?}"),
        });
        let patterns = self.rules.iter().filter_map(|rule| rule.pattern.as_ref());
        let patterns = patterns.filter(|pattern| !is_named(&|known| pattern.matches(known)));
        let tags = self.rules.iter().filter_map(|rule| rule.tag.as_ref());
        let tags = tags.filter(|tag| !tools.iter().any(|tool| tool.tags().contains(tag)));
        names
            .chain(patterns.map(|pattern| format!("no tool's name fits {:?}", pattern.to_string())))
            .chain(tags.map(|tag| format!("no tool has the tag {tag:?}")))
            .collect()
    }

    pub(crate) fn rule_on(&self, tool: &Tool) -> Ruling<'_> {
        let own = self.entries.get(tool.name());
        let inherited =
            tool.settings().former_names.iter().map(|name| file::Entry::merged(None, self.entries.get(name)));
        let by_map = inherited.fold(file::Entry::merged(self.entries.get("*"), own), Permission::max);
        let matching = self.rules.iter().filter(|rule| rule.covers(tool));
        // Of equally strict rules, the first that gives a reason.
        let strictest = matching.rev().max_by_key(|rule| (rule.permission, rule.reason.is_some()));
        let unnamed = if own.is_none() && strictest.is_none() { self.default } else { Permission::Allow };
        let permission = by_map.max(unnamed).max(strictest.map_or(Permission::Allow, |rule| rule.permission));
        let reason = strictest.filter(|rule| rule.permission == permission).and_then(|rule| rule.reason.as_deref());
        Ruling { permission, reason }
    }

    /// The rules that cap calls of this tool, each with its cap.
    pub(crate) fn caps(&self, tool: &Tool) -> impl Iterator<Item = (&Rule, u32)> {
        self.rules.iter().filter_map(|rule| Some((rule, rule.max_calls_per_run.filter(|_| rule.covers(tool))?)))
    }
}

impl Rule {
    fn new(permission: Permission) -> Self {
        Self { permission, pattern: None, tag: None, effect: None, reason: None, max_calls_per_run: None }
    }

    /// Lets the tools run, unless something stricter applies too.
    pub fn allow() -> Self {
        Self::new(Permission::Allow)
    }

    /// Makes the tools wait for approval.
    pub fn ask() -> Self {
        Self::new(Permission::Ask)
    }

    /// Disables the tools.
    pub fn deny() -> Self {
        Self::new(Permission::Deny)
    }

    /// Only tools whose name fits; `*` stands for any run of characters and `?` for one.
    pub fn pattern(self, pattern: &str) -> Self {
        Self { pattern: Some(WildMatch::new(pattern)), ..self }
    }

    /// Only tools with this tag.
    pub fn tag(self, tag: impl Into<String>) -> Self {
        Self { tag: Some(tag.into()), ..self }
    }

    /// Only tools with this effect. A tool that declares no effects might have any, so a rule that
    /// asks or denies covers it too.
    pub fn effect(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }

    /// What the model, or the approver, is told.
    pub fn reason(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    /// Denies calls once a run has made this many of the covered tools together. Invalid and
    /// denied calls do not count.
    pub fn max_calls_per_run(self, calls: u32) -> Self {
        Self { max_calls_per_run: Some(calls), ..self }
    }

    pub(crate) fn covers(&self, tool: &Tool) -> bool {
        let suspects_undeclared = tool.effects().is_empty() && self.permission != Permission::Allow;
        // A prefix keeps a tool's restrictions, and never gains it a permission.
        let mut names = tool.names().filter(|name| self.permission != Permission::Allow || *name == tool.name());
        self.pattern.as_ref().is_none_or(|pattern| names.any(|name| pattern.matches(name)))
            && self.tag.as_ref().is_none_or(|tag| tool.tags().contains(tag))
            && self.effect.is_none_or(|effect| suspects_undeclared || tool.effects().contains(&effect))
    }
}
