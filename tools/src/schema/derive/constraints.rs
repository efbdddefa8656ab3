//! Makes each constraint on a Rust type hold in full, or finds that it cannot hold at all.
//!
//! JSON Schema passes over a keyword that does not suit the value's type.

use serde_json::Value;

use crate::schema::keywords::{AS_BOUNDS, AS_DECIMAL, DIGITS, Keywords};
use crate::schema::kinds::Kinds;
use crate::schema::query::{branches, kinds};

const RANGE: [&str; 4] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];

/// The keywords that each constraint may have become, and the types that they speak of.
const CONSTRAINTS: [(&str, &[&str], Kinds); 5] = [
    ("range", &RANGE, Kinds::NUMBER),
    ("pattern", &["pattern"], Kinds::STRING),
    ("length", &["minLength", "maxLength"], Kinds::STRING),
    ("length", &["minItems", "maxItems"], Kinds::ARRAY),
    ("length", &["minProperties", "maxProperties"], Kinds::OBJECT),
];

/// A message for each constraint that no value of the type would be held to.
pub(super) fn idle(schema: &Value, definitions: &Value) -> Vec<String> {
    let subject = |constraint: &str| {
        let used = CONSTRAINTS.iter().filter(|(name, keywords, _)| {
            *name == constraint && keywords.iter().any(|keyword| schema.get(keyword).is_some())
        });
        used.map(|(.., subject)| *subject).reduce(|all, one| all | one)
    };
    let message = |constraint| {
        let (subject, allowed) = (subject(constraint)?, kinds(schema, definitions));
        (!subject.meets(allowed)).then(|| {
            let types = allowed.type_names().join(" or ");
            format!(
                "`{constraint}` does nothing to a value of type {types}: remove it, or check the value in `validate`"
            )
        })
    };
    ["range", "pattern", "length"].into_iter().filter_map(message).collect()
}

/// Marks a value that may come as a number or as text, so that neither form escapes the rules for the other.
pub(super) fn cover_digits(schema: &mut Keywords, definitions: &Value) {
    let uses = |keywords: &[&str]| keywords.iter().any(|keyword| schema.contains_key(*keyword));
    let has_range = uses(&RANGE);
    if !has_range && !uses(&["pattern", "minLength", "maxLength"]) {
        return;
    }
    let whole = Value::from(schema.clone());
    if is_decimal(&whole) {
        // A second pattern stands in a part of its own.
        let parts = schema.get_mut("allOf").and_then(Value::as_array_mut).into_iter().flatten();
        parts.filter_map(Value::as_object_mut).for_each(|part| drop(part.insert(DIGITS.into(), AS_DECIMAL.into())));
        schema.insert(DIGITS.into(), AS_DECIMAL.into());
    } else if has_range && kinds(&whole, definitions).meets(Kinds::STRING) {
        schema.entry(DIGITS).or_insert(AS_BOUNDS.into());
    }
}

/// Whether every value but `null` is a decimal: a number, or text with a pattern of digits.
fn is_decimal(schema: &Value) -> bool {
    let types = schema.get("type").map_or(Kinds::NONE, Kinds::of_type);
    let has_digits =
        schema["pattern"].as_str().is_some_and(|pattern| pattern.contains(r"\d") || pattern.contains("0-9"));
    let choices = || branches(schema, "anyOf").iter().filter(|branch| branch["type"] != "null");
    (types | Kinds::NULL == Kinds::STRING | Kinds::NUMBER | Kinds::NULL && has_digits)
        || branches(schema, "allOf").iter().any(is_decimal)
        || (choices().next().is_some() && choices().all(is_decimal))
}
