//! Gemini's older `parameters`, a subset of OpenAPI, as JSON Schema.

use serde_json::Value;

use crate::schema::Kinds;
use crate::schema::keywords::{BOUNDS, Keywords, all_schemas, transform};
use crate::schema::modern::allow_null;

/// The API's own spellings, and those of its SDKs.
const RESPELT: [(&str, &str); 10] = [
    ("ref", "$ref"),
    ("defs", "$defs"),
    ("any_of", "anyOf"),
    ("additional_properties", "additionalProperties"),
    ("min_items", "minItems"),
    ("max_items", "maxItems"),
    ("min_length", "minLength"),
    ("max_length", "maxLength"),
    ("min_properties", "minProperties"),
    ("max_properties", "maxProperties"),
];

pub(super) fn has_capital_types(schema: &Value) -> bool {
    all_schemas(schema).any(|(_, schema)| schema["type"] == "OBJECT")
}

pub(super) fn translated(schema: &Value) -> Value {
    let mut schema = schema.clone();
    transform(&mut schema, &mut |schema: &mut Keywords| {
        let nullable = schema.remove("nullable") == Some(true.into());
        // An SDK's dump lists every keyword that is not set.
        schema.retain(|keyword, value| !value.is_null() || keyword == "const" || (nullable && keyword == "default"));
        respell(schema);
        unquote(schema);
        if nullable {
            allow_null(schema);
        }
    });
    schema
}

fn respell(schema: &mut Keywords) {
    if let Some(name) = schema.get("ref").and_then(Value::as_str).and_then(|target| target.strip_prefix("#/defs/")) {
        schema.insert("ref".into(), format!("#/$defs/{name}").into());
    }
    for (theirs, ours) in RESPELT {
        let value = schema.remove(theirs);
        schema.extend(value.map(|value| (ours.into(), value)));
    }
    if let Some(Value::String(name)) = schema.get_mut("type") {
        name.make_ascii_lowercase();
    }
    schema.retain(|keyword, value| {
        !matches!((keyword.as_str(), value.as_str()), ("type", Some("type_unspecified")) | ("format", Some("enum")))
    });
}

/// Counts are written as strings, and so are the values of an `enum` of any type.
fn unquote(schema: &mut Keywords) {
    let kinds = schema.get("type").map_or(Kinds::ANY, Kinds::of_type);
    let unquote = |value: &mut Value, wanted: Kinds| {
        let held = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        if let Some(held) = held.filter(|held| wanted.covers(Kinds::of_values(std::slice::from_ref(held)))) {
            *value = held;
        }
    };
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("enum", Value::Array(values)) if !kinds.meets(Kinds::STRING) => {
                values.iter_mut().for_each(|value| unquote(value, kinds));
            }
            (keyword, count) if keyword != "pattern" && BOUNDS.contains(&keyword) => unquote(count, Kinds::INTEGER),
            _ => {}
        }
    }
}
