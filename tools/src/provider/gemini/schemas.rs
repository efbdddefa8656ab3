//! What Gemini takes in a schema.

use serde_json::Value;

use crate::provider::contract::Rules;
use crate::schema::view::target::{Target, is_basic, lists_only};

pub(super) const RULES: Rules = Rules {
    needs_aliases: true,
    has_output_schemas: true,
    most_tools: Some(512),
    doubts_name,
    ..Rules::of(Target { refuses_required_recursion: true, ..Target::restricted(knows) })
};

/// Gemini has refused requests whose `maxItems` add up to several hundred.
const MOST_ITEMS: u64 = 32;

fn knows(keyword: &str, value: &Value) -> bool {
    match keyword {
        "type" => value.is_string(),
        "enum" => lists_only(value, |value| value.is_string() || value.is_number()),
        "additionalProperties" | "$ref" | "$defs" | "minimum" | "maximum" | "format" | "prefixItems" => true,
        "minItems" | "maxItems" => value.as_u64().is_some_and(|count| count <= MOST_ITEMS),
        _ => is_basic(keyword, value),
    }
}

fn doubts_name(name: &str) -> bool {
    name.contains(['.', '-']) || name.starts_with(|c: char| c.is_ascii_digit())
}
