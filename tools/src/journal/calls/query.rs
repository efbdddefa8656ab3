//! Which calls to list.

use std::time::SystemTime;

use wildmatch::WildMatch;

use super::line::{CallSummary, Kind, Place};
use crate::Effect;
use crate::journal::report::state::CallState;
use crate::record::Timestamp;

/// Which calls to list. By default the 50 that ended last, of all scopes.
#[derive(Debug, Clone)]
#[must_use]
pub struct CallQuery {
    tool: Option<WildMatch>,
    state: Option<CallState>,
    effect: Option<Effect>,
    pub(super) since: Timestamp,
    pub(super) before: Place,
    pub(super) limit: u32,
}

impl Default for CallQuery {
    fn default() -> Self {
        let (since, before) = (Timestamp::default(), (Timestamp::from(u64::MAX), i64::MAX.cast_unsigned()));
        Self { tool: None, state: None, effect: None, since, before, limit: 50 }
    }
}

impl CallQuery {
    /// The 50 calls that ended last.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only calls that ended at this time or later.
    pub fn since(self, time: SystemTime) -> Self {
        Self { since: time.into(), ..self }
    }

    /// Only calls of the tools that fit this name or pattern, such as `files__*`.
    pub fn tool(self, pattern: &str) -> Self {
        Self { tool: Some(WildMatch::new(pattern)), ..self }
    }

    /// Only calls that ended so, or are in doubt.
    pub fn state(self, state: CallState) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Only calls that have this effect, or may have it since their tool declares none.
    pub fn effect(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }

    /// The page that follows `last`.
    pub fn after(self, last: &CallSummary) -> Self {
        Self { before: last.place(), ..self }
    }

    /// At most this many calls.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }

    pub(super) fn takes_any_kind(&self) -> bool {
        self.tool.is_none() && self.state.is_none() && self.effect.is_none()
    }

    pub(super) fn takes(&self, kind: &Kind) -> bool {
        let may_have = |effect| kind.effects.as_ref().is_some_and(|all| all.is_empty() || all.contains(&effect));
        self.tool.as_ref().is_none_or(|pattern| pattern.matches(&kind.tool))
            && self.state.is_none_or(|state| state == kind.state())
            && self.effect.is_none_or(may_have)
    }
}
