//! The differences between two exports, each judged by whether it can break a caller.
//!
//! A change to the input breaks if a call that was valid may now be refused. A change to the output
//! breaks if a reader may now meet something new, or miss something. Doubt counts as breaking.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Value, json};

use super::described;
use super::read::Definition;
use crate::Dialect;
use crate::json::{canonical, pointer_step};
use crate::schema::keywords::{is_annotation, names, transform, type_value};
use crate::schema::normal::{is_less, names_null, normal_form};
use crate::schema::query::{branches, constant, kinds};
use crate::schema::{Kinds, weigh};

const MOST_RECOMPARED: usize = 1 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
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
pub fn changes(saved: &[Definition], current: &[Definition], dialect: Dialect) -> Vec<Change> {
    let mut pairs = BTreeMap::<&str, [Option<&Definition>; 2]>::new();
    for (side, definitions) in [saved, current].into_iter().enumerate() {
        for definition in definitions {
            pairs.entry(&definition.name).or_default()[side] = Some(definition);
        }
    }
    let of_tool = |(tool, pair): (&str, [Option<&Definition>; 2])| {
        let is_strict = pair[1].is_some_and(|new| new.fields["strict"] == true);
        let null_is_absence = is_strict && dialect.provider().rules().strict.is_some_and(|target| target.requires_all);
        let mut diff = Diff { tool, is_output: false, null_is_absence, changes: Vec::new() };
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
    /// OpenAI's strict mode writes an optional field as required and nullable.
    null_is_absence: bool,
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
        let asserts = |schema: &Value| keys(schema, schema).into_iter().any(|keyword| !is_annotation(keyword));
        if let Some(union) =
            ["anyOf", "oneOf"].into_iter().find(|union| old.get(union).is_some() != new.get(union).is_some())
            && asserts(old)
            && asserts(new)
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
            ("prefixItems", ..) => return self.tuple(&inside, old, new),
            ("patternProperties", ..) => return self.patterns(&inside, old, new),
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
            ("description", ..) if differ(&described::rules(before), &described::rules(after)) => {
                return self.schema(place, &described::rules(before), &described::rules(after));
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
            let needed = is_required.contains(name) && !(self.null_is_absence && names_null(&after[name]));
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

    /// A position that is not listed falls to `items`.
    fn tuple(&mut self, place: &str, old: &Value, new: &Value) {
        let (before, after) = (branches(old, "prefixItems"), branches(new, "prefixItems"));
        let (old_rest, new_rest) = (rest(old, "items"), rest(new, "items"));
        for index in 0..before.len().max(after.len()) {
            let (before, after) = (before.get(index).unwrap_or(&old_rest), after.get(index).unwrap_or(&new_rest));
            self.schema(&format!("{place}/{index}"), before, after);
        }
    }

    /// A key that no pattern matches falls to `additionalProperties`.
    fn patterns(&mut self, place: &str, old: &Value, new: &Value) {
        let (before, after) = (&old["patternProperties"], &new["patternProperties"]);
        let (old_rest, new_rest) = (rest(old, "additionalProperties"), rest(new, "additionalProperties"));
        for pattern in keys(before, after) {
            let place = format!("{place}{}", pointer_step(pattern));
            if before.get(pattern).is_none() && old["properties"].as_object().is_some_and(|fields| !fields.is_empty()) {
                self.drift(&place, Drift::Narrower, "added, and may match a listed field");
            }
            self.schema(&place, before.get(pattern).unwrap_or(&old_rest), after.get(pattern).unwrap_or(&new_rest));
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

/// The normal form, with one spelling for listed values: an `enum` and its `type`.
fn normal(schema: &Value) -> Value {
    let mut schema = normal_form(schema).unwrap_or_else(|| schema.clone());
    transform(&mut schema, &mut |schema| {
        if !schema.contains_key("enum")
            && let Some(value) = schema.remove("const")
        {
            schema.insert("enum".into(), json!([value]));
        }
        if let Some(Value::Array(values)) = schema.get("enum") {
            let implied = type_value(&Kinds::of_values(values).type_names());
            schema.entry("type").or_insert(implied);
        }
    });
    schema
}

/// The schema for what is not listed. A large one stands as a rule that equals no other, so that
/// it is not compared anew for each entry.
fn rest(schema: &Value, keyword: &str) -> Value {
    match schema.get(keyword) {
        Some(rest) if weigh(rest) > MOST_RECOMPARED => json!({ "$ref": keyword }),
        Some(rest) => rest.clone(),
        None => json!({}),
    }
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
