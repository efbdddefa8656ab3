//! The spellings of "one of these", `null` among them, and how one turns into another.

use serde_json::{Value, json};

use crate::schema::Kinds;
use crate::schema::keywords::{Keywords, is_annotation, names, type_value};
use crate::schema::normal::{conjoin, describe, names_null};
use crate::schema::query::{constant, kinds, resolved};

/// Proving branches apart takes time with the square of their number.
const MOST_COMPARED_BRANCHES: usize = 128;

/// Whether it is certain that no value fits two branches, so that `anyOf` means what `oneOf` does.
pub(super) fn are_apart(branches: &[Value], definitions: &Value) -> bool {
    let excludes = |a: &Value, b: &Value| {
        names(a.get("required")).into_iter().any(|name| match b["properties"].get(name) {
            Some(theirs) => {
                constant(&a["properties"][name]).zip(constant(theirs)).is_some_and(|(a, b)| a.is_string() && a != b)
            }
            None => b["additionalProperties"] == false && b.get("patternProperties").is_none(),
        })
    };
    let strings =
        |schema: &Value| schema["enum"].as_array().cloned().or(schema.get("const").map(|one| vec![one.clone()]));
    let known: Vec<_> = (branches.iter().take(MOST_COMPARED_BRANCHES))
        .map(|branch| (resolved(branch, definitions).unwrap_or(branch), kinds(branch, definitions)))
        .collect();
    let apart = |(a, ours): &(&Value, Kinds), (b, theirs): &(&Value, Kinds)| match *ours & *theirs {
        Kinds::NONE => true,
        Kinds::OBJECT => excludes(a, b) || excludes(b, a),
        Kinds::STRING => strings(a)
            .zip(strings(b))
            .is_some_and(|(a, b)| a.len() * b.len() < 10_000 && !a.iter().any(|one| b.contains(one))),
        _ => false,
    };
    known.len() == branches.len() && known.iter().enumerate().all(|(at, a)| known.iter().take(at).all(|b| apart(a, b)))
}

/// The type of value that a keyword speaks of; it says nothing of other values.
fn subject(keyword: &str) -> Option<Kinds> {
    Some(match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => Kinds::NUMBER,
        "minLength" | "maxLength" | "pattern" | "format" => Kinds::STRING,
        "items" | "prefixItems" | "minItems" | "maxItems" | "uniqueItems" => Kinds::ARRAY,
        "properties" | "required" | "additionalProperties" | "patternProperties" => Kinds::OBJECT,
        _ => return None,
    })
}

/// Leaves a schema only the keywords that speak of its types.
pub(super) fn drop_idle_keywords(schema: &mut Keywords) {
    if let Some(allowed) = schema.get("type").map(Kinds::of_type) {
        schema.retain(|keyword, _| subject(keyword).is_none_or(|subject| subject.meets(allowed)));
    }
}

/// Turns a list of types into `anyOf`, with each keyword in the branch that it speaks of.
pub(super) fn split_types(schema: &mut Keywords) {
    let Some(allowed) = schema.get("type").filter(|types| types.is_array()).map(Kinds::of_type) else { return };
    if schema.contains_key("anyOf") {
        return;
    }
    let listed = schema.remove("enum");
    schema.remove("type");
    let mut branches = Vec::new();
    for name in allowed.type_names() {
        let kind = Kinds::of_type(&name.into());
        let own: Vec<_> = schema
            .keys()
            .filter(|keyword| subject(keyword).is_some_and(|subject| subject.meets(kind)))
            .cloned()
            .collect();
        let mut branch: Keywords = own.iter().filter_map(|keyword| schema.remove_entry(keyword)).collect();
        branch.insert("type".into(), name.into());
        if let Some(Value::Array(listed)) = &listed {
            let fitting = listed.iter().filter(|value| kind.covers(Kinds::of_values(std::slice::from_ref(value))));
            match fitting.cloned().collect::<Vec<_>>() {
                none if none.is_empty() => continue,
                _ if kind == Kinds::NULL => {}
                values => branch.extend([("enum".into(), values.into())]),
            }
        }
        branches.push(Value::from(branch));
    }
    if branches.is_empty() {
        // No listed value has an allowed type, so nothing is valid.
        branches.push(false.into());
    }
    set_branches(schema, "anyOf", branches);
}

/// Sets a union's branches, and does without the union if there is just one.
fn set_branches(schema: &mut Keywords, union: &str, branches: Vec<Value>) {
    schema.remove(union);
    match &branches[..] {
        [Value::Object(only)] if let Some(both) = conjoin(schema, only) => {
            *schema = both;
            // The branch may say what an enum's values mean, and the field what it is for.
            if let Some(more @ Value::String(line)) = only.get("description")
                && schema.get("description") != Some(more)
            {
                describe(schema, line);
            }
        }
        _ => schema.extend([(union.into(), branches.into())]),
    }
}

/// Moves what stands beside `anyOf` into each branch, and lifts the branches of a bare inner
/// `anyOf`. It gives `None` if some branch cannot take it.
pub(super) fn distribute(schema: &Keywords) -> Option<Keywords> {
    let (mut notes, mut shared): (Keywords, Keywords) =
        schema.clone().into_iter().partition(|(keyword, _)| is_annotation(keyword));
    let mut merged = Vec::new();
    for branch in shared.remove("anyOf")?.as_array()? {
        let branch = conjoin(branch.as_object()?, &shared)?;
        match branch.get("anyOf") {
            Some(Value::Array(inner)) if branch.len() == 1 => merged.extend_from_slice(inner),
            _ => merged.push(branch.into()),
        }
    }
    notes.insert("anyOf".into(), merged.into());
    Some(notes)
}

/// Takes `null` out of what a schema allows, unless nothing else would be left.
pub(super) fn without_null(schema: &mut Keywords) {
    let others: Vec<_> = names(schema.get("type")).into_iter().filter(|name| *name != "null").collect();
    if !others.is_empty() {
        schema.insert("type".into(), type_value(&others));
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum").filter(|values| **values != json!([null])) {
        values.retain(|value| !value.is_null());
    }
    for union in ["anyOf", "oneOf"] {
        let given = schema.get(union).and_then(Value::as_array).into_iter().flatten();
        let mut others: Vec<_> = given.filter(|branch| kinds(branch, &Value::Null) != Kinds::NULL).cloned().collect();
        if union == "anyOf" {
            others.iter_mut().filter_map(Value::as_object_mut).for_each(without_null);
        }
        if !others.is_empty() {
            set_branches(schema, union, others);
        }
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
}

/// Lets a strict view's schema be `null` too.
pub(super) fn with_null(schema: &mut Value) {
    let (false, Value::Object(schema)) = (names_null(schema), schema) else { return };
    let null = json!({ "type": "null" });
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.push(null);
    } else if let (Some(Value::String(name)), None) = (schema.get("type"), schema.get("enum")) {
        schema.insert("type".into(), json!([name, "null"]));
    } else {
        wrap(schema, Some(null));
    }
}

/// Puts all but the description into `anyOf`, with another branch or alone.
pub(super) fn wrap(schema: &mut Keywords, other: Option<Value>) {
    let description = schema.remove_entry("description");
    let branches = [Value::from(std::mem::take(schema))].into_iter().chain(other).collect();
    schema.extend(description.into_iter().chain([("anyOf".into(), branches)]));
}
