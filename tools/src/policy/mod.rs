//! What a model may call, and when a person is asked.

mod condition;
mod file;
mod fit;
mod hook;
mod part;
mod paths;
mod rule;
mod terminal;
mod when;

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

pub use self::condition::Condition;
pub use self::hook::{CheckedCall, Verdict};
use self::part::{Part, Ruling};
pub use self::rule::{Permission, Rule};
pub use self::terminal::ask_on_terminal;
use crate::{Tool, ToolSet};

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
    /// One for each policy that a runtime was given. Each is judged alone.
    parts: Vec<Part>,
    /// The policy that has taken this one's place, for a process that follows a file.
    successor: Option<Arc<OnceLock<Self>>>,
}

impl Policy {
    /// A policy that allows everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a rule. Order does not matter.
    #[must_use]
    pub fn rule(self, rule: Rule) -> Self {
        self.edited(|part| part.rules.push(rule))
    }

    /// Sets the permission of tools that nothing names.
    #[must_use]
    pub fn default_permission(self, default: Permission) -> Self {
        self.edited(|part| part.default = default)
    }

    /// Marks all that the policy now holds as [meant for later tools](Rule::for_later_tools), as
    /// for a file that several programs share. A misspelt name then shows only in [`unmatched`](Self::unmatched).
    #[must_use]
    pub fn for_later_tools(self) -> Self {
        self.expecting(&ToolSet::new(), &|_| true)
    }

    fn edited(mut self, edit: impl FnOnce(&mut Part)) -> Self {
        let mut part = self.parts.pop().unwrap_or_default();
        edit(&mut part);
        self.parts.push(part);
        self
    }

    /// What this policy says about a tool. If that depends on the arguments, it is the most that a call can get.
    pub fn permission(&self, tool: &Tool) -> Permission {
        self.rule_on(tool, None).permission
    }

    /// A line for each name, pattern and tag in this policy that fits none of `tools`, also of those
    /// that allow or are meant for later tools, which a runtime accepts.
    pub fn unmatched(&self, tools: &ToolSet) -> Vec<String> {
        self.parts.iter().flat_map(|part| fit::misfits(part, tools)).map(|misfit| misfit.words).collect()
    }

    pub(crate) fn join(&mut self, other: Self) {
        self.parts.extend(other.parts);
    }

    #[inline]
    fn current(&self) -> &Self {
        std::iter::successors(Some(self), |policy| policy.successor.as_ref()?.get()).last().unwrap_or(self)
    }

    /// `arguments` have been checked and repaired.
    #[inline]
    pub(crate) fn rule_on(&self, tool: &Tool, arguments: Option<&str>) -> Ruling<'_> {
        Ruling::strictest(self.current().parts.iter().map(|part| part.rule_on(tool, arguments))).unwrap_or_default()
    }

    /// The rules that cap this call, each with its cap.
    #[inline]
    pub(crate) fn caps(&self, tool: &Tool, arguments: &str) -> impl Iterator<Item = (&Rule, u32)> {
        let rules = self.current().parts.iter().flat_map(|part| &part.rules);
        rules.filter_map(move |rule| Some((rule, rule.max_calls_per_run.filter(|_| rule.counts(tool, arguments))?)))
    }

    /// What would restrict less than it was meant to.
    pub(crate) fn faults(&self, tools: &ToolSet) -> Vec<String> {
        self.parts.iter().flat_map(|part| fit::faults(part, tools)).collect()
    }

    /// What would allow less than it was meant to, which is safe.
    pub(crate) fn idle_permissions(&self, tools: &ToolSet) -> Vec<String> {
        let misfits = self.parts.iter().flat_map(|part| fit::misfits(part, tools));
        let idle = misfits.filter(|it| !it.restricts && !it.is_for_later_tools && !tools.is_empty());
        idle.map(|misfit| misfit.words).collect()
    }

    /// Marks what fits one of `tools`, or a tool that `may_come`, as meant for later tools.
    pub(crate) fn expecting(mut self, tools: &ToolSet, may_come: &dyn Fn(Option<&WildMatch>) -> bool) -> Self {
        self.parts.iter_mut().for_each(|part| fit::expect(part, tools, may_come));
        self
    }
}

#[allow(dead_code, reason = "for servers")]
impl Policy {
    pub(crate) fn asks_for_effects_of(&self, tool: &Tool) -> bool {
        self.parts.iter().flat_map(|part| &part.rules).any(|rule| rule.effect.is_some() && rule.names(tool))
    }

    pub(crate) fn replaceable(self) -> Self {
        Self { successor: Some(Arc::default()), ..self }
    }

    /// Takes effect for this policy and its clones, if it was made replaceable.
    pub(crate) fn replace_by(&self, next: Self) {
        self.current().successor.as_ref().map(|place| place.set(next.replaceable()));
    }
}

impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { parts: vec![file::read(deserializer)?], successor: None })
    }
}
