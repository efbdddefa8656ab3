//! Tool definitions as each API wants them: one true schema, and a view of it for each dialect.

mod entry;

use std::fmt;

use serde_json::{Value, json};

use self::entry::Entry;
use crate::json::pointer_step;
use crate::schema::keywords::{all_schemas, names};
use crate::schema::view::View;
use crate::schema::view::budget::Budget;
use crate::schema::view::target::{self, Target};
use crate::schema::{Problem, is_128_bits};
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
        let mut sorted: Vec<_> = tools.iter().map(|tool| (tools.wire_name(tool), tool)).collect();
        sorted.sort_by_key(|(name, _)| *name);

        let mut warnings = Vec::new();
        let mut budget = Budget::default();
        let mut entries = Vec::new();
        for (name, tool) in sorted {
            let mut notes = Vec::new();
            let (input, strict) = input_view(tool, options, &mut budget, &mut notes);
            notes.extend(target::doubtful_names(dialect, &input));
            let output = output_view(tool, options, &mut notes);
            entries.push(Entry { name, tool, input, output, strict }.write(dialect));
            warnings.extend(notes.into_iter().map(|problem| ExportWarning { tool: Some(tool.name().into()), problem }));
        }
        let of_the_set = target::too_many_tools(dialect, entries.len()).into_iter().chain(
            (options.output_schemas && !entry::takes_output_schemas(dialect))
                .then(|| Problem::new("", format!("{dialect} has no place for output schemas"))),
        );
        warnings.extend(of_the_set.map(|problem| ExportWarning { tool: None, problem }));
        let list = match dialect {
            Dialect::Gemini if !entries.is_empty() => json!([{ "functionDeclarations": entries }]),
            _ => entries.into(),
        };
        Ok(Self { tools: list, warnings })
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
    let aliases = tool.schemas().aliases().filter(|_| target::needs_aliases(options.dialect));
    for (name, alias) in aliases.iter().flat_map(|aliases| aliases.iter()) {
        let message = format!("goes out as `{alias}`, and is mapped back");
        notes.push(Problem::new(format!("/properties{}", pointer_step(name)), message));
    }
    let strict_target = Target::strict(options.dialect).filter(|_| options.strict);
    if let Some(target) = strict_target {
        let mut view = View::of_input(tool.input_schema(), target, aliases);
        match view.obstacle.map_or_else(|| budget.spend(&view.schema, target), Err) {
            Ok(()) => {
                notes.append(&mut view.notes);
                return (view.schema, Some(true));
            }
            Err(why) => notes.push(Problem::new(why.pointer(), format!("not strict: {}", why.message()))),
        }
    }
    let mut view = View::of_input(tool.input_schema(), Target::lenient(options.dialect), aliases);
    notes.append(&mut view.notes);
    (view.schema, strict_target.map(|_| false))
}

fn output_view(tool: &Tool, options: ExportOptions, notes: &mut Vec<Problem>) -> Option<Value> {
    let schema =
        tool.output_schema().filter(|_| options.output_schemas && entry::takes_output_schemas(options.dialect))?;
    if tool.schemas().output_has_secrets() {
        notes.push(Problem::new("", "the output schema is left out, as a masked secret would not fit it"));
        return None;
    }
    if options.dialect == Dialect::Mcp && all_schemas(schema).filter_map(|(_, part)| part.as_object()).any(is_128_bits)
    {
        notes.push(Problem::new(
            "",
            "the output schema is left out, as structured content would round a 128-bit integer",
        ));
        return None;
    }
    let view = View::of_output(schema, Target::lenient(options.dialect));
    // Before the revision of 2026, clients refuse the whole list over any other root.
    if options.dialect == Dialect::Mcp && names(view.schema.get("type")) != ["object"] {
        notes.push(Problem::new("", "the output schema is left out, as its root is not an object"));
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
