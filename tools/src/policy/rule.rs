use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use super::condition::{Condition, not_null};
use super::when::{Reading, When};
use crate::{Effect, Tool};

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
    pub(super) permission: Permission,
    #[serde(default, deserialize_with = "pattern")]
    pub(super) pattern: Option<WildMatch>,
    #[serde(default, deserialize_with = "not_null")]
    pub(super) tag: Option<String>,
    #[serde(default, deserialize_with = "not_null")]
    pub(super) effect: Option<Effect>,
    #[serde(default)]
    pub(super) when: When,
    pub(super) reason: Option<String>,
    pub(super) max_calls_per_run: Option<u32>,
    #[serde(default)]
    pub(super) for_later_tools: bool,
    /// A condition that was set twice, so that the first is lost.
    #[serde(skip)]
    pub(super) repeated: Option<&'static str>,
}

impl Rule {
    fn new(permission: Permission) -> Self {
        let (pattern, tag, effect, when, reason, max_calls_per_run, for_later_tools, repeated) = Default::default();
        Self { permission, pattern, tag, effect, when, reason, max_calls_per_run, for_later_tools, repeated }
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
        let repeated = self.repeated.or(self.pattern.and(Some("pattern")));
        Self { pattern: Some(WildMatch::new(pattern)), repeated, ..self }
    }

    /// Only tools with this tag.
    pub fn tag(self, tag: impl Into<String>) -> Self {
        let repeated = self.repeated.or(self.tag.and(Some("tag")));
        Self { tag: Some(tag.into()), repeated, ..self }
    }

    /// Only tools with this effect. A restriction also covers tools that declare no effects, and one
    /// on `Write` those that execute. To allow `Read` is not to allow a tool that also writes, nor to
    /// allow `Write` one that also executes.
    pub fn effect(self, effect: Effect) -> Self {
        let repeated = self.repeated.or(self.effect.and(Some("effect")));
        Self { effect: Some(effect), repeated, ..self }
    }

    /// Only calls whose argument at this JSON pointer meets the condition. A step `*` stands for the
    /// items of a list. With several, all must hold.
    ///
    /// Doubt goes against the call: a restriction covers it if any item meets the condition or cannot be
    /// judged, and a permission only if every item meets it. An absent argument is judged by its default.
    ///
    /// ```
    /// use toolwright::policy::{Condition, Rule};
    ///
    /// let large = Rule::ask().pattern("refund").when("/cents", Condition::above(10_000));
    /// let forced = Rule::deny().pattern("git").when("/args/*", Condition::matches("^--force"));
    /// ```
    pub fn when(mut self, pointer: &str, condition: Condition) -> Self {
        self.when.add(pointer, condition);
        self
    }

    /// What the model, or the approver, is told.
    pub fn reason(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    /// Denies calls once a run has made this many of the covered tools together. Invalid and
    /// denied calls do not count. An MCP server counts for each client.
    pub fn max_calls_per_run(self, calls: u32) -> Self {
        Self { max_calls_per_run: Some(calls), ..self }
    }

    /// Says that the rule is meant for tools that the runtime may not have when it is built. Without
    /// this, a restriction whose pattern or tag fits no tool is taken for a mistake.
    pub fn for_later_tools(self) -> Self {
        Self { for_later_tools: true, ..self }
    }

    /// A resumable tool's effects are those of its inner calls, so a cap on an effect counts only these.
    pub(crate) fn caps_calls_of(&self, tool: &Tool) -> bool {
        self.effect.is_none() || !tool.is_resumable()
    }

    /// Whether its permission is the call's. Without arguments, it is the most that any call can get.
    pub(super) fn applies_to(&self, tool: &Tool, arguments: Option<&str>) -> bool {
        match self.permission {
            Permission::Allow => self.grants(tool) && self.is_met(tool, arguments, Reading::Narrow),
            _ => self.covers(tool) && self.is_met(tool, arguments, Reading::Wide),
        }
    }

    /// Under a default of `Deny` even asking is a permission, so a former name or a graver effect does not count.
    pub(super) fn replaces_default_of(&self, tool: &Tool, arguments: Option<&str>) -> bool {
        let may_have = |effect| tool.effects().is_empty() || tool.effects().contains(&effect);
        let fits = match self.permission {
            Permission::Allow => self.grants(tool),
            Permission::Deny if !self.when.is_empty() => false,
            _ => self.fits_present_name(tool) && self.effect.is_none_or(may_have),
        };
        fits && self.is_met(tool, arguments, Reading::Narrow)
    }

    #[inline]
    fn is_met(&self, tool: &Tool, arguments: Option<&str>, reading: Reading) -> bool {
        self.when.is_empty() || arguments.map_or(reading == Reading::Narrow, |it| self.when.holds(tool, it, reading))
    }

    /// Whether a call counts against its cap.
    pub(crate) fn counts(&self, tool: &Tool, arguments: &str) -> bool {
        self.covers(tool) && self.is_met(tool, Some(arguments), Reading::Wide)
    }

    pub(crate) fn reads_arguments(&self) -> bool {
        !self.when.is_empty()
    }

    /// The wide reading, for whatever restricts: by any name that the tool has had, and any effect that it may have.
    pub(crate) fn covers(&self, tool: &Tool) -> bool {
        let effects = tool.effects();
        let may_have = |effect| {
            effects.is_empty()
                || effects.contains(&effect)
                || effect == Effect::Write && effects.contains(&Effect::Execute)
        };
        self.names(tool) && self.effect.is_none_or(may_have)
    }

    /// The narrow reading, for a permission: by the tool's present name, and if it does nothing graver than is allowed.
    fn grants(&self, tool: &Tool) -> bool {
        let is_within = |effect| match effect {
            Effect::Read => tool.is_read_only(),
            Effect::Write if tool.effects().contains(&Effect::Execute) => false,
            other => tool.effects().contains(&other),
        };
        self.fits_present_name(tool) && self.effect.is_none_or(is_within)
    }

    fn fits_present_name(&self, tool: &Tool) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.matches(tool.name())) && self.tags(tool)
    }

    /// Whether its pattern and tag fit, and the tool has the arguments that it looks at.
    pub(super) fn is_about(&self, tool: &Tool) -> bool {
        self.names(tool) && self.when.stray_pointer(tool).is_none()
    }

    /// Whether its pattern and tag fit.
    pub(super) fn names(&self, tool: &Tool) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| tool.names().any(|name| pattern.matches(name))) && self.tags(tool)
    }

    fn tags(&self, tool: &Tool) -> bool {
        self.tag.as_ref().is_none_or(|tag| tool.tags().contains(tag))
    }
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<WildMatch>, D::Error> {
    Ok(Some(WildMatch::new(&String::deserialize(deserializer)?)))
}
