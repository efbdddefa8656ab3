//! The settings of tools that wait for their result, or are made of calls.

use std::time::Duration;

use super::{Retry, Settings, Tool, ToolBuilder, ToolSet};

/// A [`Tool`], or any collection of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a tool nor a collection of tools",
    label = "write `name_tool()`"
)]
pub trait IntoTools {
    /// The tools, in order.
    fn into_tools(self) -> Vec<Tool>;
}

impl IntoTools for Tool {
    fn into_tools(self) -> Vec<Tool> {
        vec![self]
    }
}

#[diagnostic::do_not_recommend]
impl<I: IntoIterator<Item = Tool>> IntoTools for I {
    fn into_tools(self) -> Vec<Tool> {
        self.into_iter().collect()
    }
}

impl<A, O> ToolBuilder<A, O> {
    /// Makes each call [wait](crate::Wait) for someone else to supply its result, at most until it
    /// `expires`. The function is never run.
    pub fn external(mut self, expires: impl Into<Option<Duration>>) -> Self {
        (self.draft.settings.external, self.draft.settings.output_always_fits) = (Some(expires.into()), false);
        self.retry(Retry::never())
    }

    /// Lets the function [call](crate::Context::call) tools and wait. It is run again from the top after each
    /// wait or crash, so it must make effects only through calls.
    pub fn resumable(mut self) -> Self {
        self.draft.settings.resumable = true;
        self
    }

    /// Gives a [resumable](Self::resumable) function these tools to call, which no model need be offered. Its effects are theirs.
    pub fn uses(mut self, tools: impl IntoTools) -> Self {
        let settings = &mut self.draft.settings;
        settings.uses = settings.uses.with(tools.into_tools());
        settings.effects.clear();
        self.resumable()
    }

    /// Undoes the inner calls of a [resumable](Self::resumable) function if it fails.
    pub fn rollback_on_failure(mut self) -> Self {
        self.draft.settings.rollback_on_failure = true;
        self
    }
}

impl Settings {
    /// Fills in what follows for a resumable tool from the tools that it uses.
    pub(super) fn compose(&mut self) {
        let is_declared = self.uses.iter().all(|tool| !tool.effects().is_empty());
        let mut effects: Vec<_> = self.uses.iter().filter(|_| is_declared).flat_map(Tool::effects).copied().collect();
        effects.sort();
        effects.dedup();
        if !self.effects.is_empty() && self.effects != effects {
            self.faults.push("a resumable tool has the effects of the tools that it uses, and declares none".into());
        }
        self.effects = effects;
        self.timeout = *self.own.timeout.get_or_insert(None);
    }
}

impl Tool {
    /// Whether someone else supplies its results.
    pub fn is_external(&self) -> bool {
        self.settings().external.is_some()
    }

    /// Whether its function can call tools and wait.
    pub fn is_resumable(&self) -> bool {
        self.settings().resumable
    }

    /// The tools that its function was given to call.
    pub fn uses(&self) -> &ToolSet {
        &self.settings().uses
    }

    pub(super) fn faults_of_composition(&self) -> impl Iterator<Item = String> {
        let leaves_it_to_inner_calls =
            !(self.can_compensate() || self.can_reconcile() || self.is_idempotent() || self.is_irreversible());
        let checks = [
            (self.is_resumable() && self.is_external(), "it is external and resumable: keep one"),
            (
                self.is_resumable()
                    && (!leaves_it_to_inner_calls
                        || self.cache_ttl().is_some()
                        || self.settings().effects_for.is_some()),
                "what is safe to repeat, undo or cache is said of a resumable tool's inner calls, not of itself",
            ),
            (
                self.settings().rollback_on_failure && !self.is_resumable(),
                "`rollback_on_failure` is for a resumable tool",
            ),
            (self.is_external() && self.cache_ttl().is_some(), "an external tool cannot be cacheable"),
            (
                self.is_external() && self.output_schema().is_none(),
                "an external tool needs an output schema, which its answers must fit",
            ),
        ];
        checks.into_iter().filter(|(failed, _)| *failed).map(|(_, fault)| fault.to_owned())
    }
}
