//! Schemas of Rust types. schemars describes a type loosely; this says what its decoder takes.

use super::keywords::{Keywords, is_annotation, names, transform};
use super::normal::{DEFINITIONS, conjoin, fold_constants, is_less, names_null, normal_form};
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

type Describe = fn(SchemaGenerator) -> schemars::Schema;

/// The schema of a tool's arguments: objects are closed and numbers have their type's range.
pub(crate) fn input_of<T: JsonSchema>() -> Value {
    input(SchemaGenerator::into_root_schema_for::<T>)
}

/// The schema of what a tool returns, as it is serialised.
pub(crate) fn output_of<T: JsonSchema>() -> Value {
    output(SchemaGenerator::into_root_schema_for::<T>)
}

fn input(describe: Describe) -> Value {
    let mut schema = generate(SchemaSettings::draft2020_12(), describe);
    let definitions = schema["$defs"].clone();
    transform(&mut schema, &mut |schema| {
        fold_constants(schema);
        bound_number(schema);
        share_fields(schema, &definitions);
        close(schema);
    });
    schema
}

fn output(describe: Describe) -> Value {
    let mut schema = generate(SchemaSettings::draft2020_12().for_serialize(), describe);
    transform(&mut schema, &mut |schema| {
        fold_constants(schema);
        take_number_range(schema);
    });
    schema
}

fn generate(settings: SchemaSettings, describe: Describe) -> Value {
    let mut schema = describe(settings.into_generator());
    // The root's title is the name of a Rust type, which tells a model nothing.
    schema.remove("title");
    let schema = schema.to_value();
    // A schema without a normal form is left for compiling to report.
    normal_form(&schema).unwrap_or(schema)
}

/// Removes a Rust number format, which no client knows, and gives the range that it stood for.
pub(crate) fn take_number_range(schema: &mut Keywords) -> Option<[Value; 2]> {
    let range = match schema.get("format")?.as_str()? {
        "int32" => Some([i32::MIN.into(), i32::MAX.into()]),
        "int64" => Some([i64::MIN.into(), i64::MAX.into()]),
        "int" => Some([isize::MIN.into(), isize::MAX.into()]),
        "uint32" => Some([0.into(), u32::MAX.into()]),
        "uint64" => Some([0.into(), u64::MAX.into()]),
        "uint" => Some([0.into(), usize::MAX.into()]),
        "float" => Some([(-F32_MAX).into(), F32_MAX.into()]),
        "int8" => Some([i8::MIN.into(), i8::MAX.into()]),
        "int16" => Some([i16::MIN.into(), i16::MAX.into()]),
        "uint8" => Some([0.into(), u8::MAX.into()]),
        "uint16" => Some([0.into(), u16::MAX.into()]),
        "int128" | "uint128" | "double" => None,
        _ => return None,
    };
    schema.remove("format");
    range
}

/// The largest `f32` as it is printed, which is a little more than its exact value.
pub(crate) const F32_MAX: f64 = 3.402_823_5e38;

fn bound_number(schema: &mut Keywords) {
    let Some([least, most]) = take_number_range(schema) else { return };
    if schema.get("minimum").is_none_or(|given| is_less(given, &least) == Some(true)) {
        schema.insert("minimum".into(), least);
    }
    if schema.get("maximum").is_none_or(|given| is_less(&most, given) == Some(true)) {
        schema.insert("maximum".into(), most);
    }
}

/// Copies the fields that stand beside a union (`flatten`, a tag) into each of its branches, so that
/// each branch can be closed by itself.
fn share_fields(schema: &mut Keywords, definitions: &Value) {
    let is_object = names(schema.get("type")) == ["object"];
    if is_object && schema.contains_key("$ref") {
        *schema = merge(&Keywords::new(), &schema.clone().into(), definitions).unwrap_or_else(|| schema.clone());
    }
    // Several flattened enums arrive as `allOf`; taking one leaves the others to each branch.
    if let Some(Value::Array(parts)) = schema.get("allOf").filter(|_| is_object).cloned() {
        schema.remove("allOf");
        let mut apart = Vec::new();
        for part in parts {
            let collides =
                ["oneOf", "anyOf"].iter().any(|union| schema.contains_key(*union) && part.get(union).is_some());
            match merge(schema, &part, definitions).filter(|_| !collides) {
                Some(both) => *schema = both,
                None => apart.push(part),
            }
        }
        if !apart.is_empty() {
            schema.insert("allOf".into(), apart.into());
        }
    }
    let Some(union) = ["oneOf", "anyOf"].into_iter().find(|union| is_object && schema.contains_key(*union)) else {
        return;
    };
    let (notes, mut shared): (Keywords, Keywords) =
        std::mem::take(schema).into_iter().partition(|(keyword, _)| is_annotation(keyword));
    let branches = shared.remove(union).unwrap_or_default();
    let branches = branches.as_array().into_iter().flatten();
    // A unit variant that is a string cannot be flattened into an object.
    let objects =
        branches.filter(|branch| branch.get("type").is_none_or(|kinds| names(Some(kinds)).contains(&"object")));
    let merged: Value = objects
        .map(|branch| {
            merge(&shared, branch, definitions).map_or_else(|| json!({ "allOf": [shared, branch] }), Value::from)
        })
        .collect();
    *schema = notes;
    schema.insert("type".into(), "object".into());
    schema.insert(union.into(), merged);
}

/// Joins two descriptions of one Rust value, each of which knows only some of its fields.
fn merge(outer: &Keywords, inner: &Value, definitions: &Value) -> Option<Keywords> {
    let mut outer = outer.clone();
    let mut inner =
        if *inner == true { json!({ "additionalProperties": true }) } else { inner.clone() }.as_object()?.clone();
    if let Some(reference) = inner.remove("$ref") {
        let target = &definitions[reference.as_str()?.strip_prefix(DEFINITIONS)?];
        inner = merge(&inner, target, definitions)?;
    }
    let mut for_the_rest = None;
    for schema in [&mut outer, &mut inner] {
        for keyword in ["additionalProperties", "unevaluatedProperties"] {
            for_the_rest = schema.remove(keyword).filter(|rest| *rest != false).or(for_the_rest);
        }
    }
    let mut postponed = Vec::new();
    for union in ["oneOf", "anyOf"] {
        if inner.contains_key(union) {
            postponed.extend(outer.remove(union).map(|branches| json!({ union: branches })));
        }
    }
    let mut both = conjoin(&inner, &outer)?;
    if !postponed.is_empty() {
        postponed.extend(both.remove("allOf").iter().filter_map(Value::as_array).flatten().cloned());
        both.insert("allOf".into(), postponed.into());
    }
    both.extend(for_the_rest.map(|rest| ("additionalProperties".into(), rest)));
    Some(both)
}

fn close(schema: &mut Keywords) {
    let composed = ["oneOf", "anyOf", "allOf", "$ref"].iter().any(|keyword| schema.contains_key(*keyword));
    if composed || !names(schema.get("type")).contains(&"object") {
        return;
    }
    let rest = schema.remove("unevaluatedProperties").unwrap_or(false.into());
    if *schema.entry("additionalProperties").or_insert(rest) == false && !schema.contains_key("patternProperties") {
        schema.entry("properties").or_insert(json!({}));
    }
    // An `Option` reads absence as `null`. Saying so lets an export offer just one of the two.
    let required: Vec<String> = names(schema.get("required")).into_iter().map(Into::into).collect();
    for (name, field) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        if let (true, Value::Object(field)) = (names_null(field) && !required.contains(name), field) {
            field.entry("default").or_insert(Value::Null);
        }
    }
}
