//! Refuses the parts of a definition that would be passed over, so that it checks less than its author thinks.

use serde_json::Value;

use crate::json::pointer_step;
use crate::schema::keywords::{Keywords, common_rules, is_annotation, respelt, visit};
use crate::schema::{Kinds, Problem};

pub const INPUTS: [&str; 5] =
    ["parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"];
pub const OUTPUTS: [&str; 5] =
    ["output_schema", "outputSchema", "responseJsonSchema", "response_json_schema", "response"];

/// What validation libraries and people write for a bound.
const OTHER_NAMES: [(&str, &str); 8] = [
    ("min", "minimum"),
    ("max", "maximum"),
    ("ge", "minimum"),
    ("le", "maximum"),
    ("gt", "exclusiveMinimum"),
    ("lt", "exclusiveMaximum"),
    ("regex", "pattern"),
    ("choices", "enum"),
];

/// A schema, or a rule of one, beside the key that is read.
pub fn refuse_strays_beside(read: &str, fields: &Keywords, place: &str) -> Result<(), Problem> {
    let is_stray = |(key, value): &(&String, &Value)| {
        let is_rule = *key != "type" && (!is_annotation(key) || respelt(key).is_some_and(|rule| rule != "type"));
        let is_schema = INPUTS.contains(&key.as_str()) && fields.get(read) != Some(value);
        (is_rule || is_schema) && !value.is_null()
    };
    fields.iter().find(is_stray).map_or(Ok(()), |(key, _)| {
        let message = format!("this key is not read; what it says belongs inside `{read}`");
        Err(Problem::new(format!("{place}{}", pointer_step(key)), message))
    })
}

/// A keyword that JSON Schema does not know is no error to it.
pub fn refuse_misspelt_keywords(schema: &Value, place: &str) -> Result<(), Problem> {
    let mut first = None;
    visit(schema, place, &mut |place, schema| {
        let unknown =
            schema.as_object().into_iter().flatten().filter(|(key, value)| is_annotation(key) && !value.is_null());
        for (key, _) in unknown {
            let is_slip = |rule: &&str| rule.len() > 5 && strsim::damerau_levenshtein(rule, key) == 1;
            let other = OTHER_NAMES.iter().find(|(name, _)| name == key).map(|(_, rule)| *rule);
            let meant = respelt(key).or(other).or_else(|| common_rules().find(is_slip));
            if let Some(rule) = meant.filter(|rule| schema.get(rule).is_none()) {
                let message = format!("this is no keyword of JSON Schema; write `{rule}`");
                first.get_or_insert(Problem::new(format!("{place}{}", pointer_step(key)), message));
            }
        }
    });
    first.map_or(Ok(()), Err)
}

/// A definition whose schema is under some other key would take any arguments at all.
pub fn refuse_stray_schema(fields: &Keywords, place: &str) -> Result<(), Problem> {
    let is_stray = |(key, value): &(&String, &Value)| {
        let sounds_so =
            ["param", "schema", "args", "argument", "properties"].iter().any(|word| key.to_lowercase().contains(word));
        let looks_so = value["properties"].is_object() || value["type"] == "object";
        let holds_fields =
            value.is_object() || value.is_array() || value.as_str().is_some_and(|text| text.starts_with('{'));
        !OUTPUTS.contains(&key.as_str()) && holds_fields && (sounds_so || looks_so)
    };
    fields.iter().find(is_stray).map_or(Ok(()), |(key, _)| {
        let message = "this key is not read; the schema of the arguments belongs under `parameters`";
        Err(Problem::new(format!("{place}{}", pointer_step(key)), message))
    })
}

/// So would one that lists its fields where keywords belong, as unknown keywords are passed over.
pub fn refuse_bare_fields(schema: &Value, place: &str) -> Result<(), Problem> {
    let is_field = |(key, value): &(&String, &Value)| {
        let is_known =
            matches!(key.as_str(), "$defs" | "definitions" | "default" | "example" | "title" | "description");
        let is_typed = Kinds::of_type(value) != Kinds::NONE
            || ["type", "enum", "anyOf", "$ref", "description"].iter().any(|keyword| value.get(keyword).is_some());
        is_annotation(key) && !is_known && !key.starts_with("x-") && is_typed
    };
    let has_fields = ["properties", "$ref", "allOf", "anyOf", "oneOf"].iter().any(|key| schema.get(key).is_some());
    let keywords = schema.as_object().filter(|_| !has_fields);
    keywords.into_iter().flatten().find(is_field).map_or(Ok(()), |(key, _)| {
        let message = "this is no keyword of JSON Schema; a parameter belongs under `properties`";
        Err(Problem::new(format!("{place}{}", pointer_step(key)), message))
    })
}
