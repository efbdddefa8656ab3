//! Rewrites what servers and frameworks send for JSON Schema, where it can be meant in only one way.

use serde_json::{Value, json};

use super::keywords::{Keywords, names, respelt, transform};
use super::normal::names_null;

/// Keywords that hold an object, which PHP writes as `[]` when it is empty.
const MAPS: [&str; 5] = ["properties", "patternProperties", "$defs", "definitions", "additionalProperties"];

/// Leaves a schema that is valid as it stands alone, but for `nullable` and keywords in another spelling.
pub(super) fn modernise(root: &mut Value) {
    if root.as_array().is_some_and(Vec::is_empty) {
        *root = json!({});
    }
    let draft = root["$schema"].as_str().unwrap_or_default().to_owned();
    if let (true, Value::Object(root)) = (draft.contains("spec.openapis.org"), &mut *root) {
        root.shift_remove("$schema");
    }
    let has_own_tuples = draft.contains("draft-0") || draft.contains("2019-09");
    let mut moved_tuples = false;
    transform(root, &mut |schema| {
        respell(schema);
        fill_blanks(schema);
        moved_tuples |= !has_own_tuples && move_tuple(schema);
        if !draft.contains("draft-04") {
            move_exclusive_bounds(schema);
        }
        if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
            *pattern = with_plain_anchors(pattern);
        }
        if schema.get("nullable") == Some(&Value::Bool(true)) {
            schema.shift_remove("nullable");
            allow_null(schema);
        }
    });
    if moved_tuples {
        transform(root, &mut |schema| {
            if let Some(Value::String(reference)) = schema.get_mut("$ref") {
                *reference = following_tuples(reference);
            }
        });
    }
}

fn respell(schema: &mut Keywords) {
    let others: Vec<_> = schema.keys().filter_map(|key| Some((key.clone(), respelt(key)?))).collect();
    for (key, keyword) in others {
        if !schema.contains_key(keyword)
            && let Some(value) = schema.shift_remove(&key)
        {
            schema.insert(keyword.into(), value);
        }
    }
}

/// `null` for a keyword that is not set, and `[]` for an empty object.
fn fill_blanks(schema: &mut Keywords) {
    // `"type": null` may mean the type "null", so it stays to be refused.
    let takes_null = |keyword: &str| matches!(keyword, "const" | "default" | "type") || keyword.starts_with("x-");
    schema.retain(|keyword, value| !value.is_null() || takes_null(keyword));
    let fill = |value: &mut Value| {
        if value.as_array().is_some_and(Vec::is_empty) {
            *value = json!({});
        }
    };
    for (keyword, value) in schema {
        if MAPS.contains(&keyword.as_str()) || (keyword == "items") {
            fill(value);
        }
        if let ("properties", Value::Object(fields)) = (keyword.as_str(), value) {
            fields.values_mut().for_each(fill);
        }
    }
}

fn move_tuple(schema: &mut Keywords) -> bool {
    let is_tuple = schema.get("items").is_some_and(Value::is_array) && !schema.contains_key("prefixItems");
    for (old, new) in [("items", "prefixItems"), ("additionalItems", "items")].into_iter().filter(|_| is_tuple) {
        let value = schema.shift_remove(old);
        schema.extend(value.map(|value| (new.into(), value)));
    }
    is_tuple
}

/// A reference to a position of a tuple, after the tuple has moved.
fn following_tuples(reference: &str) -> String {
    let mut steps: Vec<_> = reference.split('/').collect();
    for at in 1..steps.len() {
        if steps[at - 1] == "items" && steps[at].parse::<usize>().is_ok() {
            steps[at - 1] = "prefixItems";
        }
    }
    steps.join("/")
}

fn move_exclusive_bounds(schema: &mut Keywords) {
    for (inclusive, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        match schema.get(exclusive).and_then(Value::as_bool) {
            Some(false) => drop(schema.shift_remove(exclusive)),
            // Without a bound beside it, nobody can tell what is excluded, and it stays to be refused.
            Some(true) if let Some(bound) = schema.shift_remove(inclusive) => schema[exclusive] = bound,
            _ => {}
        }
    }
}

/// Python and Ruby write the ends of the text as `\A` and `\Z` or `\z`.
fn with_plain_anchors(pattern: &str) -> String {
    let (mut plain, mut characters, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(character) = characters.next() {
        match (character, (character == '\\').then(|| characters.next()).flatten()) {
            (_, Some('A')) if !in_class => plain.push('^'),
            (_, Some('Z' | 'z')) if !in_class => plain.push('$'),
            (_, escaped) => plain.extend([character].into_iter().chain(escaped)),
        }
        in_class = (in_class || character == '[') && character != ']';
    }
    plain
}

/// What OpenAPI 3.0 means by `nullable`.
pub(crate) fn allow_null(schema: &mut Keywords) {
    let null = json!({ "type": "null" });
    let types = names(schema.get("type"));
    if !types.is_empty() && !types.contains(&"null") {
        let types = types.into_iter().chain(["null"]).collect();
        schema.insert("type".into(), types);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum").filter(|values| !names_null(&json!({ "enum": values })))
    {
        values.push(Value::Null);
    }
    for union in ["anyOf", "oneOf"] {
        if let Some(Value::Array(branches)) = schema.get_mut(union)
            && !branches.iter().any(|branch| names_null(branch) || branch["nullable"] == true)
        {
            branches.push(null.clone());
        }
    }
    let others: Keywords =
        ["$ref", "allOf", "const"].iter().filter_map(|key| schema.shift_remove_entry(*key)).collect();
    if !others.is_empty() {
        let either = Value::from(vec![others.into(), null]);
        match schema.contains_key("anyOf") {
            true => schema.insert("allOf".into(), json!([{ "anyOf": either }])),
            false => schema.insert("anyOf".into(), either),
        };
    }
}
