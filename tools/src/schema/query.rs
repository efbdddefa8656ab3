//! Questions about a schema in normal form.

use serde_json::Value;

use super::kinds::Kinds;
use super::normal::DEFINITIONS;

pub(crate) fn branches<'s>(schema: &'s Value, keyword: &str) -> &'s [Value] {
    schema[keyword].as_array().map_or(&[], Vec::as_slice)
}

/// The definition that a schema in normal form refers to.
pub(crate) fn resolved<'s>(schema: &Value, definitions: &'s Value) -> Option<&'s Value> {
    definitions.get(schema["$ref"].as_str()?.strip_prefix(DEFINITIONS)?)
}

/// The only value that a schema allows.
pub(crate) fn constant(schema: &Value) -> Option<&Value> {
    schema.get("const").or(if let [only] = branches(schema, "enum") { Some(only) } else { None })
}

/// The types that a schema may allow.
pub(crate) fn kinds(schema: &Value, definitions: &Value) -> Kinds {
    let any_of = |union| {
        let each = branches(schema, union).iter().map(|branch| kinds(branch, definitions));
        each.reduce(|all, one| all | one)
    };
    let limits = [
        schema.get("type").map(Kinds::of_type),
        schema.get("const").map(|value| Kinds::of_values(std::slice::from_ref(value))),
        schema["enum"].as_array().map(|values| Kinds::of_values(values)),
        resolved(schema, definitions).map(|target| kinds(target, definitions)),
        any_of("anyOf"),
        any_of("oneOf"),
    ];
    limits.into_iter().flatten().fold(Kinds::ANY, |all, one| all & one)
}
