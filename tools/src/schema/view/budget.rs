//! The sizes past which an API refuses strict schemas.

use serde_json::Value;

use super::target::Target;
use crate::schema::Problem;
use crate::schema::keywords::{all_schemas, names, subschemas};

/// Anthropic gives up compiling one tool that spends a whole budget (16 unions, or 24 optional
/// parameters), though it takes the same spread over many. The true cap is not published.
const CLAUDE_CHOICES_IN_ONE_TOOL: usize = 12;

/// What the strict tools of one request have spent of Anthropic's budgets.
#[derive(Default)]
pub(crate) struct Budget {
    tools: usize,
    optional: usize,
    unions: usize,
}

#[derive(Default)]
struct Tally {
    properties: usize,
    optional: usize,
    unions: usize,
    enum_values: usize,
    characters: usize,
    /// The most characters in any enum of over 250 values.
    long_enum_characters: usize,
}

impl Budget {
    /// Admits one more strict tool, or says which limit it would pass.
    pub fn spend(&mut self, schema: &Value, target: Target) -> Result<(), Problem> {
        let tally = Tally::of(schema);
        if target == Target::OpenAiStrict {
            return within(&[
                (tally.properties, 5000, "properties in a schema"),
                (levels(schema), 10, "levels of nesting"),
                (tally.enum_values, 1000, "enum values in a schema"),
                (tally.characters, 120_000, "characters of names and values in a schema"),
                (tally.long_enum_characters, 15_000, "characters in an enum of over 250 values"),
            ]);
        }
        let after = Self {
            tools: self.tools + 1,
            optional: self.optional + tally.optional,
            unions: self.unions + tally.unions,
        };
        within(&[
            (tally.optional + tally.unions, CLAUDE_CHOICES_IN_ONE_TOOL, "optional and union parameters in one tool"),
            (after.tools, 20, "strict tools in the request"),
            (after.optional, 24, "optional parameters in the request's strict tools"),
            (after.unions, 16, "union parameters in the request's strict tools"),
        ])?;
        *self = after;
        Ok(())
    }
}

fn within(limits: &[(usize, usize, &str)]) -> Result<(), Problem> {
    match limits.iter().find(|(count, most, _)| count > most) {
        Some((count, most, what)) => {
            Err(Problem::new("", format!("it would make {count} {what}, and the limit is {most}")))
        }
        None => Ok(()),
    }
}

impl Tally {
    fn of(schema: &Value) -> Self {
        let mut tally = Self::default();
        for (_, schema) in all_schemas(schema) {
            let keys = |keyword: &str| schema[keyword].as_object().into_iter().flat_map(|named| named.keys());
            let values = schema["enum"].as_array().map_or(&[][..], Vec::as_slice);
            let enum_characters = values.iter().map(|value| value.as_str().map_or(8, str::len)).sum();
            let properties = keys("properties").count();
            tally.properties += properties;
            tally.optional += properties.saturating_sub(names(schema.get("required")).len());
            tally.unions += usize::from(schema.get("anyOf").is_some() || schema["type"].is_array());
            tally.enum_values += values.len();
            tally.characters +=
                enum_characters + keys("properties").chain(keys("$defs")).map(String::len).sum::<usize>();
            if values.len() > 250 {
                tally.long_enum_characters = tally.long_enum_characters.max(enum_characters);
            }
        }
        tally
    }
}

/// How deeply objects and arrays nest, references not followed.
fn levels(schema: &Value) -> usize {
    let below = schema.as_object().into_iter().flatten().flat_map(|(keyword, value)| subschemas(keyword, value));
    let is_container = schema.get("properties").or(schema.get("items")).is_some();
    usize::from(is_container) + below.map(|(_, child)| levels(child)).max().unwrap_or(0)
}
