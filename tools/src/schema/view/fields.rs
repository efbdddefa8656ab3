//! How each target is told that a field is required, or may be left out.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::notes::Notes;
use super::target::needs_escapes;
use super::unions;
use crate::json::pointer_step;
use crate::schema::keywords::{Keywords, all_schemas, names};
use crate::schema::normal::{describe, names_null};

/// Settles how each field says that it may be left out, and gives the optional ones.
pub(super) fn settle(schema: &mut Keywords, is_input: bool, notes: &mut Notes) -> Vec<String> {
    let target = notes.target;
    let mut required: BTreeSet<String> = names(schema.get("required")).into_iter().map(Into::into).collect();
    let takes_others = !schema.contains_key("patternProperties")
        && schema.get("additionalProperties").is_none_or(|rest| *rest == true);
    if !required.iter().all(|name| schema.get("properties").is_some_and(|fields| fields.get(name).is_some())) {
        notes.obstruct("/required", "a required field has no schema");
    }
    let Some(Value::Object(fields)) = schema.get_mut("properties") else { return Vec::new() };
    for name in required.iter().filter(|_| takes_others && target.is_restricted) {
        fields.entry(name).or_insert(json!({}));
    }
    let (mut optional, before) = (Vec::new(), required.len());
    for (name, field) in fields {
        let step = format!("/properties{}", pointer_step(name));
        if target.refuses_escapes && needs_escapes(name) {
            notes.obstruct(&step, "a name with a quote, a backslash or a line break cannot be expressed");
        }
        let is_recursive = || all_schemas(field).any(|(_, schema)| schema.get("$ref").is_some());
        if !required.contains(name) {
            optional.push(name.clone());
            if is_input && names_null(field) {
                optional_and_nullable(&step, field, notes);
            }
        } else if target.refuses_required_recursion && notes.pointer.starts_with("/$defs") && is_recursive() {
            required.remove(name);
            field.as_object_mut().into_iter().for_each(|field| describe(field, "(required)"));
            notes.note(&step, "a recursive field cannot be required; that it is moved into the description");
        }
    }
    if required.len() < before {
        schema.insert("required".into(), required.into_iter().collect());
    }
    optional
}

/// Where `null` is the default it means the same as absence, and one type travels better than two. Anywhere else it
/// may mean "clear this", and the model needs both.
fn optional_and_nullable(step: &str, field: &mut Value, notes: &mut Notes) {
    let means_absence = field.get("default").is_some_and(Value::is_null);
    match (notes.target.requires_all, means_absence, field) {
        (true, false, _) => {
            notes.obstruct(step, "`null` differs from leaving this field out, which cannot be expressed")
        }
        (false, true, Value::Object(field)) => unions::without_null(field),
        _ => {}
    }
}

/// Where no field is optional, the model writes `null`, which is read as absence.
pub(super) fn require_all(schema: &mut Keywords, optional: &[String]) {
    let Some(Value::Object(fields)) = schema.get_mut("properties") else { return };
    for name in optional {
        fields.get_mut(name).into_iter().for_each(unions::with_null);
    }
    let all = fields.keys().cloned().collect();
    schema.insert("required".into(), all);
}
