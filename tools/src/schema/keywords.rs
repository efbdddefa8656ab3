//! What each JSON Schema keyword holds. Walking by this, never by key name alone, keeps a parameter
//! called `title` or a default that looks like a schema out of harm's way.

use crate::json::pointer_step;
use serde_json::{Map, Value};

pub(crate) type Keywords = Map<String, Value>;

/// The annotation that marks a value, and all within it, as secret.
pub(crate) const SECRET: &str = "x-secret";

/// The annotation that makes rules hold for a number and for its text alike. With [`AS_BOUNDS`], text that spells
/// a number must be within the bounds. With [`AS_DECIMAL`], a number's digits must also meet the rules for text.
pub(crate) const DIGITS: &str = "x-digits";
pub(super) const AS_BOUNDS: &str = "bounds";
pub(super) const AS_DECIMAL: &str = "decimal";

/// Marks a field that serde buffers and whose `null` is `Some(None)`. Only the decoder's own schema has it.
pub(super) const NULL_IS_VALUE: &str = "x-null-is-value";

/// Keywords that constrain a value which no subschema of theirs describes.
pub(crate) const BOUNDS: &[&str] = &[
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
];

/// Keywords whose subschemas apply to the value itself rather than to a part of it.
pub(super) const IN_PLACE: &[&str] =
    &["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"];

enum Holds {
    /// A schema, or a list of them.
    Schemas,
    NamedSchemas,
    Data,
}

fn holds(keyword: &str) -> Holds {
    match keyword {
        "items"
        | "prefixItems"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else" => Holds::Schemas,
        "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs" | "definitions" => {
            Holds::NamedSchemas
        }
        _ => Holds::Data,
    }
}

pub(super) fn holds_schemas(keyword: &str) -> bool {
    !matches!(holds(keyword), Holds::Data)
}

/// Whether a keyword has no bearing on which values are valid.
pub(crate) fn is_annotation(keyword: &str) -> bool {
    let asserts = matches!(
        keyword,
        "type"
            | "enum"
            | "const"
            | "required"
            | "dependentRequired"
            | "minContains"
            | "maxContains"
            | "$ref"
            | "$dynamicRef"
            | "$recursiveRef"
    );
    matches!(keyword, "$defs" | "definitions") || !(asserts || BOUNDS.contains(&keyword) || holds_schemas(keyword))
}

/// Whether this value of `not` refuses everything. zod writes an optional value as a union with such a branch.
pub(super) fn negates_all(not: &Value) -> bool {
    *not == true || not.as_object().is_some_and(Map::is_empty)
}

fn is_schema(value: &Value) -> bool {
    value.is_object() || value.is_boolean()
}

/// The schemas under one keyword, each with its pointer from that keyword.
pub(crate) fn subschemas<'s>(keyword: &str, value: &'s Value) -> Vec<(String, &'s Value)> {
    let mut found: Vec<_> = match (holds(keyword), value) {
        (Holds::Schemas, Value::Array(list)) => {
            list.iter().enumerate().map(|(i, schema)| (format!("/{i}"), schema)).collect()
        }
        (Holds::Schemas, schema) => vec![(String::new(), schema)],
        (Holds::NamedSchemas, Value::Object(named)) => {
            named.iter().map(|(name, schema)| (pointer_step(name), schema)).collect()
        }
        _ => Vec::new(),
    };
    found.retain(|(_, schema)| is_schema(schema));
    found
}

/// The schemas under one keyword, to be changed.
pub(crate) fn subschemas_mut<'s>(keyword: &str, value: &'s mut Value) -> Vec<(String, &'s mut Value)> {
    let mut found: Vec<_> = match (holds(keyword), value) {
        (Holds::Schemas, Value::Array(list)) => {
            list.iter_mut().enumerate().map(|(i, schema)| (format!("/{i}"), schema)).collect()
        }
        (Holds::Schemas, schema) => vec![(String::new(), schema)],
        (Holds::NamedSchemas, Value::Object(named)) => {
            named.iter_mut().map(|(name, schema)| (pointer_step(name), schema)).collect()
        }
        _ => Vec::new(),
    };
    found.retain(|(_, schema)| is_schema(schema));
    found
}

/// A copy of a keyword's value with each schema in it replaced.
pub(super) fn map_subschemas<'s>(
    keyword: &str,
    value: &'s Value,
    mut replace: impl FnMut(&'s Value) -> Value,
) -> Value {
    let mut each = |value: &'s Value| if is_schema(value) { replace(value) } else { value.clone() };
    match (holds(keyword), value) {
        (Holds::Schemas, Value::Array(list)) => list.iter().map(each).collect(),
        (Holds::Schemas, schema) => each(schema),
        (Holds::NamedSchemas, Value::Object(named)) => {
            named.iter().map(|(name, schema)| (name.clone(), each(schema))).collect()
        }
        _ => value.clone(),
    }
}

/// Changes a schema and then every schema that the change left within it.
pub(crate) fn transform(schema: &mut Value, change: &mut impl FnMut(&mut Keywords)) {
    let Value::Object(keywords) = schema else { return };
    change(keywords);
    for (keyword, value) in keywords {
        for (_, child) in subschemas_mut(keyword, value) {
            transform(child, change);
        }
    }
}

/// Every schema in a document, in no particular order, with how many others enclose it.
pub(crate) fn all_schemas(root: &Value) -> impl Iterator<Item = (usize, &Value)> {
    let mut pending = vec![(0, root)];
    std::iter::from_fn(move || {
        let (depth, schema) = pending.pop()?;
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            pending.extend(subschemas(keyword, value).into_iter().map(|(_, child)| (depth + 1, child)));
        }
        Some((depth, schema))
    })
}

/// The strings of a keyword such as `type` or `required`, which holds one or a list.
pub(crate) fn names(value: Option<&Value>) -> Vec<&str> {
    match value {
        Some(Value::Array(list)) => list.iter().filter_map(Value::as_str).collect(),
        other => other.and_then(Value::as_str).into_iter().collect(),
    }
}

/// The value of `type` for these names.
pub(crate) fn type_value(names: &[&str]) -> Value {
    match names {
        [only] => (*only).into(),
        several => several.into(),
    }
}

/// The keyword that another spelling stands for, such as `maxLength` for `max_length` or `type` for `type_`.
pub(crate) fn respelt(key: &str) -> Option<&'static str> {
    let letters = |word: &str| word.to_ascii_lowercase().replace(['_', '-', ' '], "");
    let wanted = is_annotation(key).then(|| letters(key))?;
    common_rules().find(|keyword| keyword.eq_ignore_ascii_case(&wanted))
}

/// The keywords that people write to refuse a value.
pub(crate) fn common_rules() -> impl Iterator<Item = &'static str> {
    const OTHERS: &str = "type enum const required properties additionalProperties patternProperties propertyNames \
                          dependentRequired items prefixItems allOf anyOf oneOf";
    BOUNDS.iter().copied().chain(OTHERS.split(' '))
}

/// Whether a pattern may have look-around, back-references or word boundaries. It errs towards `true`.
pub(crate) fn needs_backtracking(pattern: &str) -> bool {
    let special_escape = |after: &str| after.starts_with(|c| matches!(c, '1'..='9' | 'b' | 'B' | 'k'));
    ["(?=", "(?!", "(?<"].iter().any(|group| pattern.contains(group)) || pattern.split('\\').skip(1).any(special_escape)
}

/// Shows `look` a schema and every one within it, each with its pointer.
pub(crate) fn visit(schema: &Value, pointer: &str, look: &mut impl FnMut(&str, &Value)) {
    look(pointer, schema);
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        for (step, child) in subschemas(keyword, value) {
            visit(child, &format!("{pointer}/{keyword}{step}"), look);
        }
    }
}
