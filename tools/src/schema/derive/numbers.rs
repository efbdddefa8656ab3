//! The ranges and precision of Rust's number types.

use serde_json::Value;

use crate::schema::keywords::{Keywords, all_schemas, holds_schemas};
use crate::schema::normal::is_less;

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

pub(super) fn bound_number(schema: &mut Keywords) {
    let Some([least, most]) = take_number_range(schema) else { return };
    if schema.get("minimum").is_none_or(|given| is_less(given, &least) == Some(true)) {
        schema.insert("minimum".into(), least);
    }
    if schema.get("maximum").is_none_or(|given| is_less(&most, given) == Some(true)) {
        schema.insert("maximum".into(), most);
    }
}

/// Writes an `f32` as its author did. schemars widens it, which turns 0.7 into 0.699999988079071.
pub(super) fn narrow_floats(schema: &mut Keywords) {
    let mut data = schema.iter().filter(|(keyword, _)| !holds_schemas(keyword));
    if !data.any(|(_, value)| narrowed(value) != *value) {
        return;
    }
    if all_schemas(&schema.clone().into()).any(|(_, schema)| schema["format"] == "float") {
        for (_, value) in schema.iter_mut().filter(|(keyword, _)| !holds_schemas(keyword)) {
            *value = narrowed(value);
        }
    }
}

fn narrowed(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(narrowed).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key, narrowed(value))).collect(),
        _ => {
            let wide = value.as_f64().filter(|wide| value.is_f64() && f64::from(*wide as f32) == *wide);
            let short = wide.and_then(|wide| (wide as f32).to_string().parse::<f64>().ok());
            short.map_or_else(|| value.clone(), Value::from)
        }
    }
}

pub(crate) fn is_128_bits(schema: &Keywords) -> bool {
    schema.get("format").is_some_and(|format| format == "int128" || format == "uint128")
}
