//! Tool definitions as each API wants them: one true schema, and a view of it for each dialect.

mod deferred;
mod entry;
mod options;
mod provider_tool;

use std::fmt;

use serde_json::Value;

pub use self::deferred::Deferred;
use self::entry::Entry;
pub use self::options::ExportOptions;
pub use self::provider_tool::ProviderTool;
use crate::provider::contract::Runner;
use crate::schema::Problem;
use crate::schema::view::budget::Budget;
use crate::search::Found;
use crate::wire::Turn;
use crate::{BuildError, Dialect, Tool, ToolSet};

/// A request's tool list in one dialect, and what that dialect could not express.
///
/// Tools are sorted and properties keep their declared order, so the same tools give the same bytes in every process and a
/// provider's prompt cache keeps working. Calls are checked against the full schemas whatever
/// the list shows.
///
/// ```
/// use toolwright::{Dialect, Export, ExportOptions, ToolSet, tool};
///
/// /// Roll dice.
/// #[tool]
/// async fn roll(#[arg(range(min = 1, max = 6))] dice: u8) -> u8 { dice }
///
/// let options = ExportOptions::new(Dialect::Anthropic).strict(true);
/// let export = Export::new(&ToolSet::from([roll_tool()]), options)?;
/// assert_eq!(export.tools()[0]["strict"], true);
/// assert_eq!(export.warnings()[0].pointer(), "/properties/dice");
/// # Ok::<(), toolwright::ExportError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Export {
    dialect: Dialect,
    offered: ToolSet,
    entries: Vec<Entry>,
    /// Each with the name that its calls are read under, if the host runs it.
    providers_own: Vec<(ProviderTool, Option<String>)>,
    warnings: Vec<ExportWarning>,
}

impl Export {
    /// Exports a set of tools.
    pub fn new(tools: &ToolSet, options: impl Into<ExportOptions>) -> Result<Self, ExportError> {
        Self::of(tools, options.into())
    }

    fn of(tools: &ToolSet, options: ExportOptions) -> Result<Self, ExportError> {
        tools.check().map_err(ExportError)?;
        let dialect = options.dialect;
        let rules = dialect.provider().rules();
        let mut sorted: Vec<_> = tools.iter().map(|tool| (tools.wire_name(tool), tool)).collect();
        // Those that are found later come last, and so take nothing from the others' allowance for strictness.
        sorted.sort_by_key(|(name, tool)| (tool.is_on_demand(), *name));

        let mut warnings = Vec::new();
        let mut budget = Budget::default();
        let mut entries = Vec::new();
        for (name, tool) in sorted {
            let mut notes = Vec::new();
            entries.push(Entry::new(name, tool, options, &mut budget, &mut notes));
            warnings.extend(notes.into_iter().map(|problem| ExportWarning { tool: Some(tool.name().into()), problem }));
        }
        let count = entries.len();
        let too_many = rules.most_tools.filter(|most| count > *most).map(|most| {
            Problem::new("", format!("there are {count} tools, and {dialect} takes at most {most} in a request"))
        });
        let of_the_set = too_many.into_iter().chain(
            (options.output_schemas && !rules.has_output_schemas)
                .then(|| Problem::new("", format!("{dialect} has no place for output schemas"))),
        );
        warnings.extend(of_the_set.map(|problem| ExportWarning { tool: None, problem }));
        Ok(Self { dialect, offered: tools.clone(), entries, providers_own: Vec::new(), warnings })
    }

    /// Adds tools that the provider defines. A turn then needs [`resolve`](Self::resolve).
    ///
    /// # Errors
    ///
    /// One that the host runs is not bound, one that the provider runs is, or two tools would have one name.
    pub fn with(mut self, tools: impl IntoIterator<Item = ProviderTool>) -> Result<Self, ExportError> {
        let mut faults = Vec::new();
        for own in tools {
            let label = format!("the provider's tool `{}`", own.label().escape_debug());
            let name = match (self.dialect.provider().runner(&own.definition), &own.tool) {
                _ if !own.definition.is_object() => Err("its definition is no JSON object"),
                (Runner::Provider, None) => Ok(None),
                (Runner::Host(name), Some(_)) => Ok(Some(name)),
                (Runner::Provider, Some(_)) => Err("it is not known as one that the host runs, so it cannot be bound"),
                (Runner::Host(_), None) => Err("the host runs it, so it needs `bound_to`"),
                (Runner::Unknown, _) => Err("the host would run it, and its calls cannot be answered"),
            };
            match (name, &own.tool) {
                (Err(fault), _) => faults.push(format!("{label}: {fault}")),
                (_, Some(tool)) if self.offered.get(tool).is_none() => {
                    let problem = Problem::new("", format!("it is not offered, so {label} is left out"));
                    self.warnings.push(ExportWarning { tool: Some(tool.clone()), problem });
                }
                (Ok(name), tool) => {
                    self.entries.retain(|entry| Some(&entry.tool) != tool.as_ref());
                    self.warnings.retain(|warning| tool.is_none() || warning.tool != *tool);
                    self.providers_own.push((own, name));
                }
            }
        }
        let mut names: Vec<_> = self.entries.iter().map(|entry| entry.wire_name.as_str()).collect();
        for name in
            self.providers_own.iter().filter_map(|(own, name)| name.as_deref().or(own.definition["name"].as_str()))
        {
            faults.extend(
                names.contains(&name).then(|| format!("the provider's tool `{name}`: another tool has this name")),
            );
            names.push(name);
        }
        BuildError::unless_none(faults).map_err(ExportError)?;
        Ok(self)
    }

    /// The JSON array for the request's `tools` (on Bedrock, `toolConfig.tools`).
    pub fn tools(&self) -> Value {
        self.list(self.entries.iter()).into()
    }

    fn list<'a>(&self, entries: impl Iterator<Item = &'a Entry>) -> Vec<Value> {
        let ours = self.dialect.provider().list(entries.map(|entry| entry.definition.clone()).collect());
        ours.into_iter().chain(self.providers_own.iter().map(|(own, _)| own.definition.clone())).collect()
    }

    /// Moves each tool that a [search](crate::search) in `messages` has found to that place, so that the request
    /// begins as the last one did and the provider's cache holds.
    ///
    /// It gives `None` if nothing is on demand, or the dialect is neither Anthropic's nor OpenAI Responses.
    pub fn defer(&self, messages: &[Value]) -> Option<Deferred> {
        let deferral = self.dialect.provider().deferral().filter(|_| self.offered.iter().any(Tool::searches))?;
        let (mut listed, mut moved) = (Vec::from_iter(&self.entries), Vec::new());
        let messages = deferral.messages(messages, &mut |content| {
            let (found, before) = (content.as_str().and_then(Found::read), moved.len());
            let tools = found.iter().flat_map(Found::names).filter_map(|name| self.offered.resolve_exactly(name));
            for tool in tools.map(|found| found.tool).filter(|tool| tool.is_on_demand()) {
                moved.extend(listed.extract_if(.., |entry| entry.tool == tool.name()).map(|it| it.definition.clone()));
            }
            moved[before..].to_vec()
        });
        let mut tools = self.list(listed.into_iter());
        tools.extend(deferral.tools(moved));
        Some(Deferred { tools, messages })
    }

    /// Reads a turn in the light of the list that it answers. Calls of a [bound](ProviderTool::bound_to) tool become
    /// calls of ours, and a text that is nothing but a call becomes a [fault](Turn::fault). The turn keeps this when stored.
    #[must_use]
    pub fn resolve(&self, turn: Turn) -> Turn {
        let mut turn = turn.among(&self.offered);
        for call in turn.sent_calls() {
            let bound = self.providers_own.iter().find(|(_, name)| name.as_ref() == Some(&call.name));
            call.tool = bound.and_then(|(own, _)| own.tool.clone()).or(call.tool.take());
            call.wants_json |= self.entries.iter().any(|entry| entry.has_output_schema && entry.wire_name == call.name);
        }
        turn
    }

    pub(crate) fn has_custom_tools(&self) -> bool {
        self.entries.iter().any(|entry| entry.is_custom)
    }

    /// What the dialect could not express, and which tools could not be strict.
    pub fn warnings(&self) -> &[ExportWarning] {
        &self.warnings
    }
}

impl PartialEq for Export {
    fn eq(&self, other: &Self) -> bool {
        (&self.entries, &self.providers_own, &self.warnings) == (&other.entries, &other.providers_own, &other.warnings)
    }
}

impl Eq for Export {}

/// Something that an export could not express. Calls are still checked against it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExportWarning {
    tool: Option<String>,
    problem: Problem,
}

impl ExportWarning {
    /// The tool's own name, unless the warning is about the whole list.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// The place in the tool's schema with its references inlined, as a JSON pointer.
    pub fn pointer(&self) -> &str {
        self.problem.pointer()
    }

    /// What could not be expressed, and what was done instead.
    pub fn message(&self) -> &str {
        self.problem.message()
    }
}

impl fmt::Display for ExportWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.tool {
            Some(tool) => write!(f, "tool `{tool}`: {}", self.problem),
            None => self.problem.fmt(f),
        }
    }
}

/// Tools that cannot be exported, because a runtime would refuse them too.
#[derive(Debug, Clone, thiserror::Error)]
#[error(transparent)]
pub struct ExportError(BuildError);

impl ExportError {
    /// One line for each fault, naming the tool and the place.
    pub fn faults(&self) -> &[String] {
        self.0.faults()
    }
}
