//! Objects that several Rust types describe together, through `flatten` or a tag.

use serde_json::{Value, json};

use crate::schema::keywords::{Keywords, is_annotation, names};
use crate::schema::normal::{DEFINITIONS, conjoin};

/// Copies the fields that stand beside a union (`flatten`, a tag) into each of its branches, so that
/// each branch can be closed by itself.
pub(super) fn share_fields(schema: &mut Keywords, definitions: &Value) {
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
    // The outer type's own fields come first.
    if let (Some(Value::Object(fields)), Some(Value::Object(own))) =
        (both.get_mut("properties"), outer.get("properties"))
    {
        let first: Keywords = own.keys().filter_map(|name| fields.shift_remove_entry(name)).collect();
        *fields = first.into_iter().chain(std::mem::take(fields)).collect();
    }
    if !postponed.is_empty() {
        postponed.extend(both.remove("allOf").iter().filter_map(Value::as_array).flatten().cloned());
        both.insert("allOf".into(), postponed.into());
    }
    both.extend(for_the_rest.map(|rest| ("additionalProperties".into(), rest)));
    Some(both)
}
