//! Tool definitions as each API wants them: one true schema, and a view of it for each dialect.

use std::fmt;

use serde_json::Value;

use crate::json::pointer_step;
use crate::provider::contract::Definition;
use crate::schema::Problem;
use crate::schema::view::View;
use crate::schema::view::budget::Budget;
use crate::{BuildError, Dialect, Tool, ToolSet};

/// What to export. A [`Dialect`] alone converts into the defaults: not strict, no output schemas.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExportOptions {
    dialect: Dialect,
    strict: bool,
    output_schemas: bool,
}

impl ExportOptions {
    /// The defaults for a dialect.
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, strict: false, output_schemas: false }
    }

    /// Asks the API to hold the model to the schemas, where it can: OpenAI, Anthropic and Bedrock.
    /// A tool that cannot be strict goes out as it otherwise would, with a warning.
    #[must_use]
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Includes output schemas, where the API has a place for them: OpenAI Responses, Gemini and MCP.
    #[must_use]
    pub fn output_schemas(mut self, include: bool) -> Self {
        self.output_schemas = include;
        self
    }
}

impl From<Dialect> for ExportOptions {
    fn from(dialect: Dialect) -> Self {
        Self::new(dialect)
    }
}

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
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Export {
    tools: Value,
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
        let (provider, rules) = (dialect.provider(), dialect.provider().rules());
        let mut sorted: Vec<_> = tools.iter().map(|tool| (tools.wire_name(tool), tool)).collect();
        sorted.sort_by_key(|(name, _)| *name);

        let mut warnings = Vec::new();
        let mut budget = Budget::default();
        let mut entries = Vec::new();
        for (name, tool) in sorted {
            let mut notes = Vec::new();
            let (input, strict) = input_view(tool, options, &mut budget, &mut notes);
            notes.extend(doubtful_names(dialect, &input));
            let output = output_view(tool, options, &mut notes);
            entries.push(provider.define(Definition { name, tool, input, output, strict }));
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
        Ok(Self { tools: provider.list(entries).into(), warnings })
    }

    /// The JSON array for the request's `tools` (on Bedrock, `toolConfig.tools`).
    pub fn tools(&self) -> Value {
        self.tools.clone()
    }

    /// What the dialect could not express, and which tools could not be strict.
    pub fn warnings(&self) -> &[ExportWarning] {
        &self.warnings
    }
}

/// The view of a tool's arguments and, if strictness was asked for and exists, whether it has it.
fn input_view(
    tool: &Tool,
    options: ExportOptions,
    budget: &mut Budget,
    notes: &mut Vec<Problem>,
) -> (Value, Option<bool>) {
    let rules = options.dialect.provider().rules();
    let aliases = tool.schemas().aliases().filter(|_| rules.needs_aliases);
    for (name, alias) in aliases.iter().flat_map(|aliases| aliases.iter()) {
        let message = format!("goes out as `{alias}`, and is mapped back");
        notes.push(Problem::new(format!("/properties{}", pointer_step(name)), message));
    }
    let strict_target = rules.strict.filter(|_| options.strict);
    if let Some(target) = strict_target
        && let Some(allowance) = target.allowance
    {
        let mut view = View::of_input(tool.input_schema(), target, aliases);
        match view.obstacle.map_or_else(|| budget.spend(&view.schema, allowance), Err) {
            Ok(()) => {
                notes.append(&mut view.notes);
                return (view.schema, Some(true));
            }
            Err(why) => notes.push(Problem::new(why.pointer(), format!("not strict: {}", why.message()))),
        }
    }
    let mut view = View::of_input(tool.input_schema(), rules.lenient, aliases);
    notes.append(&mut view.notes);
    (view.schema, strict_target.map(|_| false))
}

fn doubtful_names(dialect: Dialect, schema: &Value) -> impl Iterator<Item = Problem> {
    let doubts = dialect.provider().rules().doubts_name;
    let names = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
    names.filter(move |name| doubts(name)).map(move |name| {
        Problem::new(format!("/properties{}", pointer_step(name)), format!("{dialect} may refuse this name"))
    })
}

fn output_view(tool: &Tool, options: ExportOptions, notes: &mut Vec<Problem>) -> Option<Value> {
    let provider = options.dialect.provider();
    let rules = provider.rules();
    let schema = tool.output_schema().filter(|_| options.output_schemas && rules.has_output_schemas)?;
    let view = View::of_output(schema, rules.lenient);
    let has_secrets = tool.schemas().output_has_secrets().then_some("a masked secret would not fit it");
    if let Some(why) = has_secrets.or_else(|| provider.refuses_output(schema, &view.schema)) {
        notes.push(Problem::new("", format!("the output schema is left out, as {why}")));
        return None;
    }
    notes.extend(
        view.notes.iter().map(|note| Problem::new(note.pointer(), format!("in the output: {}", note.message()))),
    );
    Some(view.schema)
}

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
