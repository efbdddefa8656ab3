//! The tools of a request. Exporting them is costly, so it is done again only when they change.

use serde_json::Value;

use super::messages::estimate;
use super::place::Place;
use super::setup::Setup;
use super::{AgentError, AgentErrorKind, ToolChoice};
use crate::search::{Found, shown};
use crate::wire::Turn;
use crate::{Dialect, Export, ExportOptions, Tool, ToolSet};

pub(super) struct Offer {
    /// All of the place's tools, and those of them that the policy and the sandbox allow.
    all: ToolSet,
    allowed: ToolSet,
    /// Those that the host has kept for this turn.
    pub kept: ToolSet,
    /// Those again, with the search tool in place of any that are on demand and not found.
    shown: ToolSet,
    pub export: Export,
    pub list: Vec<Value>,
    pub tokens: u64,
}

pub(super) struct Offers<'a> {
    place: Place<'a>,
    setup: &'a Setup,
    options: ExportOptions,
    last: Option<Offer>,
}

impl<'a> Offers<'a> {
    pub fn new(place: Place<'a>, setup: &'a Setup, dialect: Dialect) -> Self {
        Self { place, setup, options: ExportOptions::new(dialect).strict(setup.strict).custom_tools(true), last: None }
    }

    /// For a server that refuses them, which most that are only compatible do.
    pub fn do_without_custom_tools(&mut self) {
        (self.options, self.last) = (self.options.custom_tools(false), None);
    }

    /// The tools that are allowed now, and that pass `keep` if there is one. Without `found`, none is hidden.
    pub fn current(
        &mut self,
        keep: Option<&dyn Fn(&Tool) -> bool>,
        found: Option<&dyn Fn() -> Vec<Found>>,
    ) -> Result<&Offer, AgentError> {
        let (all, run) = (self.place.tools(), self.place.run.state());
        let last = self.last.take().filter(|last| last.all.is_same(&all));
        let allowed = last.as_ref().map_or_else(|| run.config.offered(&all, &run.environment), |it| it.allowed.clone());
        let kept = keep.map_or_else(|| allowed.clone(), |keep| allowed.filter(keep));
        let shown = found.map_or_else(|| kept.clone(), |found| shown(&all, kept.clone(), found));
        let is_alike = |last: &Offer| {
            last.shown.is_same(&shown) || last.shown.iter().map(Tool::name).eq(shown.iter().map(Tool::name))
        };
        let offer = match last.filter(is_alike) {
            Some(last) => Offer { kept, ..last },
            None => self.export(all, allowed, kept, shown)?,
        };
        Ok(self.last.insert(offer))
    }

    fn export(&self, all: ToolSet, allowed: ToolSet, kept: ToolSet, shown: ToolSet) -> Result<Offer, AgentError> {
        let Setup { provider_tools, answer_type, .. } = self.setup;
        for tool in provider_tools.iter().filter_map(|own| own.tool.as_deref()).filter(|tool| all.get(tool).is_none()) {
            tracing::warn!(tool, "a provider's tool is left out, as it is bound to a tool that the run does not have");
        }
        let listed = answer_type.as_ref().map_or_else(|| shown.clone(), |answer| shown.with([answer.tool.clone()]));
        let export = Export::new(&listed, self.options).and_then(|export| export.with(provider_tools.iter().cloned()));
        let export = export.map_err(|error| AgentError::caused_by(AgentErrorKind::Tools, error))?;
        let list = export.tools();
        let (tokens, list) = (estimate(&list), if let Value::Array(list) = list { list } else { Vec::new() });
        Ok(Offer { all, allowed, kept, shown, export, list, tokens })
    }
}

impl Offer {
    /// The choice as a request has it.
    pub fn on_the_wire(&self, choice: &ToolChoice, setup: &Setup) -> Result<ToolChoice, AgentError> {
        if let (ToolChoice::None, Some(answer_type)) = (choice, &setup.answer_type) {
            return Ok(ToolChoice::Tool(answer_type.tool.name().to_owned()));
        }
        let ToolChoice::Tool(name) = choice else { return Ok(choice.clone()) };
        let message = || format!("`prepare` chose the tool `{}`, which is not offered", name.escape_debug());
        let tool = self.shown.get(name).ok_or_else(|| AgentError::new(AgentErrorKind::Tools, message()))?;
        Ok(ToolChoice::Tool(self.shown.wire_name(tool).to_owned()))
    }

    /// Marks the calls that the host has ruled out for this turn. The marks are stored with it.
    pub fn enforce(&self, choice: &ToolChoice, turn: &mut Turn) {
        for call in turn.sent_calls() {
            let found = self.allowed.resolve(call.tool.as_ref().unwrap_or(&call.name), true);
            let Some(name) = found.map(|found| found.tool.name()) else { continue };
            call.refusal = match choice {
                ToolChoice::None => Some("This call was not run: answer without a tool now.".to_owned()),
                ToolChoice::Tool(chosen) if chosen != name => {
                    Some(format!("This call was not run: call `{chosen}` now."))
                }
                _ if self.kept.get(name).is_none() => Some(format!("`{name}` is not available now.")),
                _ => None,
            };
        }
    }
}
