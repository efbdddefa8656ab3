//! The differences between two exports, each judged by whether it can break a caller.
//!
//! A change to the input breaks if a call that was valid may now be refused. A change to the output
//! breaks if a reader may now meet something new, or miss something. Doubt counts as breaking.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Value, json};

use super::read::Definition;
use super::unions::{branches, constant, kinds};
use crate::json::{canonical, pointer_step};
use crate::schema::Kinds;
use crate::schema::keywords::{is_annotation, names};
use crate::schema::normal::{is_less, names_null, normal_form};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Change {
    pub tool: String,
    /// `input` or `output` and then a pointer into that schema; empty for the tool itself.
    pub place: String,
    pub message: String,
    pub breaking: bool,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.breaking { "breaking" } else { "compatible" };
        let gap = if self.place.is_empty() { "" } else { " " };
        write!(f, "{verdict}: tool `{}`{gap}{}: {}", self.tool, self.place, self.message)
    }
}

/// Every change from `saved` to `current`. The order of tools and of keys does not count.
pub(crate) fn changes(saved: &[Definition], current: &[Definition]) -> Vec<Change> {
    let mut pairs = BTreeMap::<&str, [Option<&Definition>; 2]>::new();
    for (side, definitions) in [saved, current].into_iter().enumerate() {
        for definition in definitions {
            pairs.entry(&definition.name).or_default()[side] = Some(definition);
        }
    }
    let of_tool = |(tool, pair): (&str, [Option<&Definition>; 2])| {
        let mut diff = Diff { tool, is_output: false, is_strict: false, changes: Vec::new() };
        match pair {
            [Some(old), Some(new)] => diff.definition(old, new),
            [Some(_), None] => diff.push("", true, "removed"),
            [None, _] => diff.push("", false, "added"),
        }
        diff.changes
    };
    pairs.into_iter().flat_map(of_tool).collect()
}

/// What a change does to the set of valid values.
#[derive(Clone, Copy)]
enum Drift {
    Narrower,
    Wider,
    Either,
    Same,
}

struct Diff<'a> {
    tool: &'a str,
    is_output: bool,
    is_strict: bool,
    changes: Vec<Change>,
}

impl Diff<'_> {
    fn push(&mut self, place: &str, breaking: bool, message: impl Into<String>) {
        self.changes.push(Change { tool: self.tool.into(), place: place.into(), message: message.into(), breaking });
    }

    fn drift(&mut self, place: &str, drift: Drift, message: impl Into<String>) {
        let breaking = match drift {
            Drift::Narrower => !self.is_output,
            Drift::Wider => self.is_output,
            Drift::Either => true,
            Drift::Same => false,
        };
        self.push(place, breaking, message);
    }

    fn definition(&mut self, old: &Definition, new: &Definition) {
        for key in ["description", "strict", "annotations"] {
            if differ(&old.fields[key], &new.fields[key]) {
                self.push("", false, format!("`{key}` changed"));
            }
        }
        let normal = |schema: &Value| normal_form(schema).unwrap_or_else(|| schema.clone());
        self.is_strict = new.fields["strict"] == true;
        self.schema("input", &normal(&old.input_schema), &normal(&new.input_schema));
        self.is_output = true;
        match (&old.output_schema, &new.output_schema) {
            (Some(old), Some(new)) => self.schema("output", &normal(old), &normal(new)),
            (Some(_), None) => self.push("output", true, "schema removed"),
            (None, Some(_)) => self.push("output", false, "schema added"),
            (None, None) => {}
        }
        if self.changes.is_empty() && differ(&old.fields, &new.fields) {
            self.push("", false, "written differently, with the same meaning");
        }
    }

    fn schema(&mut self, place: &str, old: &Value, new: &Value) {
        if !differ(old, new) {
            return;
        }
        if *old == false || *new == false {
            let (drift, now) = if *new == false { (Drift::Narrower, "no longer") } else { (Drift::Wider, "now") };
            return self.drift(place, drift, format!("{now} allowed"));
        }
        if let Some(union) =
            ["anyOf", "oneOf"].into_iter().find(|union| old.get(union).is_some() != new.get(union).is_some())
        {
            // One side is a single form: compare it as a union of one.
            let as_union =
                |schema: &Value| if schema.get(union).is_some() { schema.clone() } else { json!({ union: [schema] }) };
            if ["anyOf", "oneOf"]
                .iter()
                .all(|other| *other == union || (old.get(other).is_none() && new.get(other).is_none()))
            {
                return self.schema(place, &as_union(old), &as_union(new));
            }
        }
        self.properties(place, old, new);
        for keyword in keys(old, new) {
            let (before, after) = (old.get(keyword), new.get(keyword));
            if before.map(canonical) != after.map(canonical) {
                self.keyword(place, keyword, old, new);
            }
        }
    }

    fn keyword(&mut self, place: &str, keyword: &str, old: &Value, new: &Value) {
        let (before, after) = (old.get(keyword), new.get(keyword));
        let inside = format!("{place}/{keyword}");
        let anything = json!({});
        let drift = match (keyword, before, after) {
            ("properties" | "required", ..) => return,
            ("items" | "additionalProperties", ..) => {
                return self.schema(&inside, before.unwrap_or(&anything), after.unwrap_or(&anything));
            }
            ("$defs", Some(before), Some(after)) => {
                let shared = keys(before, after)
                    .into_iter()
                    .filter_map(|name| Some((name, before.get(name)?, after.get(name)?)));
                return shared
                    .for_each(|(name, before, after)| self.schema(&format!("{inside}/{name}"), before, after));
            }
            ("anyOf" | "oneOf", Some(_), Some(_)) => {
                return self.union(&inside, branches(old, keyword), branches(new, keyword));
            }
            ("enum", Some(Value::Array(before)), Some(Value::Array(after))) => {
                return self.values(place, before, after);
            }
            ("default", Some(_), Some(_)) => Drift::Same,
            ("description", ..) if differ(&described_rules(before), &described_rules(after)) => {
                return self.schema(place, &described_rules(before), &described_rules(after));
            }
            _ if is_annotation(keyword) => return self.drift(place, Drift::Same, format!("`{keyword}` changed")),
            (_, None, _) => Drift::Narrower,
            (_, _, None) => Drift::Wider,
            ("type", Some(before), Some(after)) => match (Kinds::of_type(before), Kinds::of_type(after)) {
                (before, after) if before == after => Drift::Same,
                (before, after) if after.covers(before) => Drift::Wider,
                (before, after) if before.covers(after) => Drift::Narrower,
                _ => Drift::Either,
            },
            (_, Some(before), Some(after)) => {
                let is_lower = keyword.starts_with("min") || keyword == "exclusiveMinimum";
                match is_less(before, after).filter(|_| keyword != "multipleOf" && keyword != "const") {
                    Some(rose) if rose == is_lower => Drift::Narrower,
                    Some(_) => Drift::Wider,
                    None => Drift::Either,
                }
            }
        };
        let shown = |value: Option<&Value>| value.map_or("nothing".into(), |value| format!("{:.80}", canonical(value)));
        self.drift(place, drift, format!("`{keyword}` went from {} to {}", shown(before), shown(after)));
    }

    fn properties(&mut self, place: &str, old: &Value, new: &Value) {
        let required = |schema| names(Value::get(schema, "required")).into_iter().collect::<BTreeSet<_>>();
        let (was_required, is_required) = (required(old), required(new));
        let (before, after) = (&old["properties"], &new["properties"]);
        for name in keys(before, after).into_iter().chain(&was_required | &is_required).collect::<BTreeSet<_>>() {
            let place = format!("{place}/properties{}", pointer_step(name));
            // OpenAI's strict mode writes an optional field as required and nullable.
            let needed = is_required.contains(name) && !(self.is_strict && names_null(&after[name]));
            match (before.get(name), after.get(name)) {
                (Some(_), None) => self.push(&place, true, "removed"),
                (None, Some(_)) if needed => self.drift(&place, Drift::Narrower, "added, and required"),
                (None, Some(_)) => self.push(&place, false, "added"),
                (before, after) => {
                    match (was_required.contains(name), is_required.contains(name)) {
                        (false, true) => {
                            self.drift(&place, if needed { Drift::Narrower } else { Drift::Same }, "now required")
                        }
                        (true, false) => self.drift(&place, Drift::Wider, "now optional"),
                        _ => {}
                    }
                    before.zip(after).into_iter().for_each(|(before, after)| self.schema(&place, before, after));
                }
            }
        }
    }

    fn values(&mut self, place: &str, before: &[Value], after: &[Value]) {
        let [before, after] = [before, after].map(|values| values.iter().map(canonical).collect::<BTreeSet<_>>());
        before
            .difference(&after)
            .for_each(|value| self.drift(place, Drift::Narrower, format!("the value {value} was removed")));
        after
            .difference(&before)
            .for_each(|value| self.drift(place, Drift::Wider, format!("the value {value} was added")));
    }

    /// Pairs each old branch with the new one that is equal, or else has its type and tags.
    fn union(&mut self, place: &str, before: &[Value], after: &[Value]) {
        let mut unpaired: Vec<_> =
            after.iter().enumerate().map(|(index, new)| (index, new, canonical(new), likeness(new))).collect();
        let mut changed = Vec::new();
        for (index, old) in before.iter().enumerate() {
            let text = canonical(old);
            match unpaired.iter().position(|(_, _, new, _)| *new == text) {
                Some(equal) => drop(unpaired.remove(equal)),
                None => changed.push((index, old, likeness(old))),
            }
        }
        for (index, old, like) in changed {
            match unpaired.iter().position(|(.., new)| *new == like).map(|alike| unpaired.remove(alike)) {
                Some((index, new, ..)) => self.schema(&format!("{place}/{index}"), old, new),
                None => self.drift(&format!("{place}/{index}"), Drift::Narrower, "this form was removed"),
            }
        }
        for (index, ..) in unpaired {
            self.drift(&format!("{place}/{index}"), Drift::Wider, "this form was added");
        }
    }
}

/// The rules that a view moved to the end of a description, as `(minimum: 1, maximum: 9)`. They are still enforced.
fn described_rules(description: Option<&Value>) -> Value {
    let mut text = description.and_then(Value::as_str).and_then(|text| text.strip_suffix(')')).unwrap_or_default();
    let mut rules = json!({});
    for (colon, _) in text.rmatch_indices(": ") {
        let Some((head, value)) = text.get(..colon).zip(text.get(colon + 2..)) else { continue };
        let lead = head.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let Some(rest) = lead.strip_suffix(", ").or(lead.strip_suffix('(')) else { continue };
        if let Some(keyword) = head.strip_prefix(lead).filter(|keyword| !is_annotation(keyword)) {
            rules[keyword] = serde_json::from_str(value).unwrap_or_else(|_| value.into());
        }
        text = rest;
    }
    rules
}

/// What tells a branch from its siblings: its types, and its fields that are constants.
fn likeness(branch: &Value) -> (Kinds, BTreeSet<String>) {
    let fields = branch["properties"].as_object().into_iter().flatten();
    let tags = fields.filter_map(|(name, field)| Some(format!("{name}={}", canonical(constant(field)?))));
    (kinds(branch, &Value::Null), tags.collect())
}

fn keys<'v>(old: &'v Value, new: &'v Value) -> BTreeSet<&'v str> {
    [old, new].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys().map(String::as_str)).collect()
}

fn differ(old: &Value, new: &Value) -> bool {
    canonical(old) != canonical(new)
}
