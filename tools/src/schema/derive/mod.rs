//! The schemas of Rust types. schemars describes a type loosely; this says what its decoder takes.

mod constraints;
mod flatten;
mod numbers;
mod untagged;

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

pub(crate) use self::numbers::{F32_MAX, is_128_bits, take_number_range};
use super::Problem;
use super::keywords::{Keywords, names, transform, visit};
use super::kinds::Kinds;
use super::normal::{fold_constants, normal_form};
use super::prose::for_a_model;
use super::query::kinds;

pub(super) type Describe = fn(SchemaGenerator) -> schemars::Schema;

/// The schema of what a tool returns, as it is serialised.
pub(crate) fn output_of<T: JsonSchema>() -> Value {
    output(SchemaGenerator::into_root_schema_for::<T>)
}

/// The schema of a tool's arguments, in which objects are closed and numbers have their type's range; and the places
/// where the type would not do what that schema says.
pub(super) fn input(describe: Describe) -> (Value, Vec<Problem>) {
    let mut schema = generate(SchemaSettings::draft2020_12(), describe);
    let definitions = schema["$defs"].clone();
    let mut faults = Vec::new();
    visit(&schema, "", &mut |pointer, schema| {
        let found = constraints::idle(schema, &definitions).into_iter().chain(untagged::shadowed(schema, &definitions));
        faults.extend(found.map(|message| Problem::new(pointer, message)));
    });
    transform(&mut schema, &mut |schema| {
        fold_constants(schema);
        numbers::bound_number(schema);
        constraints::cover_digits(schema, &definitions);
        flatten::share_fields(schema, &definitions);
        close(schema);
        drop_unwritable_default(schema, &definitions);
    });
    (schema, faults)
}

fn output(describe: Describe) -> Value {
    let mut schema = generate(SchemaSettings::draft2020_12().for_serialize(), describe);
    let definitions = schema["$defs"].clone();
    transform(&mut schema, &mut |schema| {
        fold_constants(schema);
        // The widest formats stay, since an export must know that a `Value` would round such a number.
        if !is_128_bits(schema) {
            take_number_range(schema);
        }
        drop_unwritable_default(schema, &definitions);
    });
    schema
}

fn generate(settings: SchemaSettings, describe: Describe) -> Value {
    let mut schema = describe(settings.into_generator());
    // The root's title is the name of a Rust type, which tells a model nothing.
    schema.remove("title");
    let schema = schema.to_value();
    // A schema without a normal form is left for compiling to report.
    let mut schema = normal_form(&schema).unwrap_or(schema);
    transform(&mut schema, &mut |schema| {
        numbers::narrow_floats(schema);
        if let Some(Value::String(description)) = schema.get_mut("description") {
            *description = for_a_model(description).text;
        }
    });
    schema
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
}

/// schemars writes a default of NaN or infinity as `null`.
fn drop_unwritable_default(schema: &mut Keywords, definitions: &Value) {
    let is_null = schema.get("default").is_some_and(Value::is_null);
    if is_null && !kinds(&schema.clone().into(), definitions).meets(Kinds::NULL) {
        schema.remove("default");
    }
}
