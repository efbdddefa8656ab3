//! One entry of a request's tool list.

use serde_json::Value;

use super::options::ExportOptions;
use crate::json::pointer_step;
use crate::provider::contract::{Definition, Members};
use crate::schema::Problem;
use crate::schema::normal::describe;
use crate::schema::view::View;
use crate::schema::view::budget::Budget;
use crate::{Dialect, Grammar, Tool};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Entry {
    pub tool: String,
    pub wire_name: String,
    pub definition: Value,
    pub is_custom: bool,
    pub has_output_schema: bool,
}

impl Entry {
    pub fn new(name: &str, tool: &Tool, options: ExportOptions, budget: &mut Budget, notes: &mut Vec<Problem>) -> Self {
        let provider = options.dialect.provider();
        let entry = |definition, is_custom, has_output_schema| Self {
            tool: tool.name().to_owned(),
            wire_name: name.to_owned(),
            definition,
            is_custom,
            has_output_schema,
        };
        let custom = tool.freeform().filter(|_| options.custom_tools);
        if let Some(custom) =
            custom.and_then(|text| provider.define_freeform(Members::naming(name, tool), text.grammar()))
        {
            return entry(custom, true, false);
        }
        let (mut input, strict) = input_view(tool, options, budget, notes);
        notes.extend(doubtful_names(options.dialect, &input));
        if let Some(grammar) = tool.freeform().and_then(|text| text.grammar()) {
            describe_grammar(&mut input, grammar, notes);
        }
        let output = output_view(tool, options, notes);
        let has_output_schema = output.is_some();
        entry(provider.define(Definition { name, tool, input, output, strict }), false, has_output_schema)
    }
}

/// The model cannot keep to a grammar that it is not shown.
fn describe_grammar(input: &mut Value, grammar: &Grammar, notes: &mut Vec<Problem>) {
    let Some((name, Value::Object(text))) = input["properties"].as_object_mut().and_then(|only| only.iter_mut().next())
    else {
        return;
    };
    describe(
        text,
        &match grammar {
            Grammar::Lark(grammar) => format!("It must follow this Lark grammar:\n{}", grammar.trim()),
            Grammar::Regex(pattern) => format!("All of it must match this regular expression: {pattern}"),
        },
    );
    notes.push(Problem::new(format!("/properties{}", pointer_step(name)), "the grammar moved into the description"));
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
