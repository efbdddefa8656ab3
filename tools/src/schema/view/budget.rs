//! The sizes past which an API refuses strict schemas.

use serde_json::Value;

use crate::schema::Problem;
use crate::schema::keywords::{all_schemas, names, subschemas};

/// Says which limit one more strict tool would pass, given the tool and what the request would then have spent.
pub(crate) type Allowance = fn(&Tally, &Budget) -> Result<(), Problem>;

/// What the strict tools of one request have spent.
#[derive(Default)]
pub(crate) struct Budget {
    pub tools: usize,
    pub optional: usize,
    pub unions: usize,
}

/// The sizes of one schema.
#[derive(Default)]
pub(crate) struct Tally {
    pub properties: usize,
    pub levels: usize,
    pub optional: usize,
    pub unions: usize,
    pub enum_values: usize,
    pub characters: usize,
    /// The most characters in any enum of over 250 values.
    pub long_enum_characters: usize,
}

impl Budget {
    /// Admits one more strict tool, or says which limit it would pass.
    pub fn spend(&mut self, schema: &Value, allowance: Allowance) -> Result<(), Problem> {
        let tally = Tally::of(schema);
        let after = Self {
            tools: self.tools + 1,
            optional: self.optional + tally.optional,
            unions: self.unions + tally.unions,
        };
        allowance(&tally, &after)?;
        *self = after;
        Ok(())
    }
}

/// Takes each count with its limit, and what it counts.
pub(crate) fn within(limits: &[(usize, usize, &str)]) -> Result<(), Problem> {
    match limits.iter().find(|(count, most, _)| count > most) {
        Some((count, most, what)) => {
            Err(Problem::new("", format!("it would make {count} {what}, and the limit is {most}")))
        }
        None => Ok(()),
    }
}

impl Tally {
    fn of(schema: &Value) -> Self {
        let mut tally = Self { levels: levels(schema), ..Self::default() };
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
