//! Reads back the rules that a view moved into a description. They are still enforced.

use serde_json::{Value, json};

use crate::schema::keywords::is_annotation;
use crate::schema::view::root::{AT_LEAST_ONE, EXACTLY_ONE, OPTIONAL};

/// The rules as a schema, good only for comparing with another from here.
pub(super) fn rules(description: Option<&Value>) -> Value {
    let text = description.and_then(Value::as_str).unwrap_or_default();
    let mut rules = json!({});
    root_rules(text, &mut rules);
    keywords(text, &mut rules);
    rules
}

/// Those at the end, as `(minimum: 1, maximum: 9)`.
fn keywords(text: &str, rules: &mut Value) {
    let mut text = text.strip_suffix(')').unwrap_or_default();
    for (colon, _) in text.rmatch_indices(": ") {
        let Some((head, value)) = text.get(..colon).zip(text.get(colon + 2..)) else { continue };
        let lead = head.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let Some(rest) = lead.strip_suffix(", ").or(lead.strip_suffix('(')) else { continue };
        if let Some(keyword) = head.strip_prefix(lead).filter(|keyword| !is_annotation(keyword)) {
            rules[keyword] = serde_json::from_str(value).unwrap_or_else(|_| value.into());
        }
        text = rest;
    }
}

/// Those that cannot stand at the root: a union as a list of forms, and any other on a line of its own.
fn root_rules(text: &str, rules: &mut Value) {
    let mut union = None;
    for line in text.lines() {
        if let Some(keyword) = [(EXACTLY_ONE, "oneOf"), (AT_LEAST_ONE, "anyOf")].iter().find(|(head, _)| *head == line)
        {
            union = Some(keyword.1);
            rules[keyword.1] = json!([]);
        } else if let Some((fields, _)) = line.strip_prefix("- {").and_then(|form| form.split_once('}')) {
            let required = fields.split(", ").filter(|field| !field.is_empty() && !field.ends_with(OPTIONAL));
            if let Some(forms) = union.and_then(|union| rules[union].as_array_mut()) {
                forms.push(json!({ "required": required.collect::<Vec<_>>() }));
            }
        } else if let Some((keyword @ ("allOf" | "not" | "enum" | "const"), value)) = line.split_once(": ")
            && let Ok(value) = serde_json::from_str(value)
        {
            rules[keyword] = value;
        }
    }
}
