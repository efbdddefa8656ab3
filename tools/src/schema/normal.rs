//! The normal form of a schema: draft 2020-12, references inlined, `allOf` merged. It accepts
//! exactly the values that the original does.

use super::document::{Address, Document};
use super::keywords::{Keywords, SECRET, is_annotation, map_subschemas, names, negates_all, type_value};
use super::kinds::Kinds;
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};

/// How the references that remain begin.
pub(crate) const DEFINITIONS: &str = "#/$defs/";

/// Each merge copies what was merged before it, so a longer `allOf` stays as it is.
const MOST_MERGED: usize = 64;

/// Keywords that are read together, so two schemas cannot each bring some.
const GROUPS: &[&[&str]] =
    &[&["items", "prefixItems"], &["if", "then", "else"], &["contains", "minContains", "maxContains"]];

/// The normal form, or `None` if the schema is broken or has references that cannot be moved.
pub(crate) fn normal_form(schema: &Value) -> Option<Value> {
    let document = Document::read(schema).ok().filter(|document| !document.has_scoped_references)?;
    let mut taken = HashSet::new();
    let mut kept = HashMap::new();
    for (index, (schema, name)) in document.kept.iter().enumerate() {
        let mut name = name.clone();
        while !taken.insert(name.clone()) {
            name = format!("{name}_{index}");
        }
        kept.insert(Address::from(*schema), name);
    }
    let inliner = Inliner { document: &document, kept };
    // A root that only names a recursive type still shows that type's fields.
    let mut root = inliner.expand(schema, true);
    let definitions: Keywords = (document.kept.iter())
        .filter_map(|(schema, _)| {
            Some((inliner.kept.get(&Address::from(*schema))?.clone(), inliner.expand(schema, false)))
        })
        .collect();
    if let (Value::Object(root), false) = (&mut root, definitions.is_empty()) {
        root.insert("$defs".into(), definitions.into());
    }
    Some(root)
}

struct Inliner<'d, 's> {
    document: &'d Document<'s>,
    kept: HashMap<Address, String>,
}

impl<'s> Inliner<'_, 's> {
    fn inline(&self, schema: &'s Value) -> Value {
        match self.kept.get(&Address::from(schema)) {
            Some(name) => json!({ "$ref": format!("{DEFINITIONS}{name}") }),
            None => self.expand(schema, false),
        }
    }

    /// With `open`, references at this level are inlined even if they are kept elsewhere.
    fn expand(&self, schema: &'s Value, open: bool) -> Value {
        if schema.is_boolean() {
            return schema.clone();
        }
        let part = |schema| if open { self.expand(schema, true) } else { self.inline(schema) };
        let mut own = Keywords::new();
        let mut parts = Vec::new();
        for (keyword, value) in self.document.keywords(schema) {
            match keyword {
                "$ref" => parts.extend(self.document.resolve(value).map(part)),
                "allOf" => parts.extend(value.as_array().into_iter().flatten().map(part)),
                "anyOf" | "oneOf" if let Some(branches) = self.without_dead_branches(value) => match branches[..] {
                    [only] => parts.push(part(only)),
                    _ => drop(own.insert(keyword.into(), branches.iter().map(|branch| self.inline(branch)).collect())),
                },
                _ => {
                    let inlined = map_subschemas(keyword, value, |child| self.inline(child));
                    own.insert(keyword.into(), inlined);
                }
            }
        }
        let mut apart = Vec::new();
        let merging = parts.len() <= MOST_MERGED;
        for part in parts.into_iter().filter(|part| *part != true) {
            match part.as_object().filter(|_| merging).and_then(|part| conjoin(&own, part)) {
                Some(both) => own = both,
                None => apart.push(part),
            }
        }
        if !apart.is_empty() {
            apart.extend(own.remove("allOf").iter().filter_map(Value::as_array).flatten().cloned());
            own.insert("allOf".into(), apart.into());
        }
        own.into()
    }

    /// The branches that a value could fit, if those are some and not all.
    fn without_dead_branches(&self, union: &'s Value) -> Option<Vec<&'s Value>> {
        let refuses = |(keyword, value): (&str, &Value)| keyword == "not" && negates_all(value);
        let is_dead = |branch: &'s Value| *branch == false || self.document.keywords(branch).into_iter().any(refuses);
        let all = union.as_array()?;
        let live: Vec<_> = all.iter().filter(|branch| !is_dead(branch)).collect();
        (!live.is_empty() && live.len() < all.len()).then_some(live)
    }
}

/// One schema that means both, if there is one without `allOf`. The first one's annotations win.
pub(crate) fn conjoin(first: &Keywords, second: &Keywords) -> Option<Keywords> {
    let asserts = |schema: &Keywords| schema.keys().any(|keyword| !is_annotation(keyword));
    let splits = |group: &&[&str]| {
        let uses = |schema: &Keywords| group.iter().any(|keyword| schema.contains_key(*keyword));
        uses(first) && uses(second) && group.iter().any(|keyword| first.get(*keyword) != second.get(*keyword))
    };
    let entangled = GROUPS.iter().any(splits) || would_admit_more(first, second) || would_admit_more(second, first);
    if entangled && asserts(first) && asserts(second) {
        return None;
    }
    let mut both = first.clone();
    for (keyword, theirs) in second {
        let value = match first.get(keyword) {
            None => theirs.clone(),
            Some(ours) if keyword == SECRET => (*ours == true || *theirs == true).into(),
            Some(ours) if ours == theirs || is_annotation(keyword) => continue,
            Some(ours) => conjoin_keyword(keyword, ours, theirs)?,
        };
        both.insert(keyword.clone(), value);
    }
    Some(both)
}

/// Whether merging would exempt the other's properties from what `closed` says of unknown ones.
fn would_admit_more(closed: &Keywords, other: &Keywords) -> bool {
    let restricts = |keyword| closed.get(keyword).is_some_and(|schema| *schema != true);
    let declares_more = |keyword| {
        let mut theirs = other.get(keyword).and_then(Value::as_object).into_iter().flatten();
        theirs.any(|(name, _)| closed.get(keyword).and_then(|ours| ours.get(name)).is_none())
    };
    restricts("unevaluatedProperties")
        || restricts("unevaluatedItems")
        || (restricts("additionalProperties") && (declares_more("properties") || declares_more("patternProperties")))
}

fn conjoin_keyword(keyword: &str, ours: &Value, theirs: &Value) -> Option<Value> {
    match keyword {
        "required" => {
            let mut seen = HashSet::new();
            Some(names(Some(ours)).into_iter().chain(names(Some(theirs))).filter(|name| seen.insert(*name)).collect())
        }
        "type" => {
            let shared = (Kinds::of_type(ours) & Kinds::of_type(theirs)).type_names();
            (!shared.is_empty()).then(|| type_value(&shared))
        }
        "properties" => {
            let mut both = ours.as_object()?.clone();
            for (name, schema) in theirs.as_object()? {
                let merged = match both.get(name) {
                    Some(ours) => conjoin(ours.as_object()?, schema.as_object()?)?.into(),
                    None => schema.clone(),
                };
                both.insert(name.clone(), merged);
            }
            Some(both.into())
        }
        "minimum" | "exclusiveMinimum" | "minLength" | "minItems" => {
            Some(if is_less(ours, theirs)? { theirs } else { ours }.clone())
        }
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" => {
            Some(if is_less(ours, theirs)? { ours } else { theirs }.clone())
        }
        _ => None,
    }
}

/// Compares two numbers, exactly if both are integers.
pub(crate) fn is_less(left: &Value, right: &Value) -> Option<bool> {
    let (left, right) = (left.as_number()?, right.as_number()?);
    match left.as_i128().zip(right.as_i128()) {
        Some((left, right)) => Some(left < right),
        None => Some(left.as_f64()? < right.as_f64()?),
    }
}

/// Adds a line to a schema's description.
pub(crate) fn describe(schema: &mut Keywords, line: &str) {
    let description = match schema.get("description").and_then(Value::as_str) {
        Some(before) if !before.is_empty() => format!("{before}\n{line}"),
        _ => line.to_owned(),
    };
    schema.insert("description".into(), description.into());
}

/// Turns a union of constants, which is how a documented enum arrives, into one `enum`. What each
/// constant means moves into the description.
pub(crate) fn fold_constants(schema: &mut Keywords) {
    for union in ["oneOf", "anyOf"] {
        let Some((values, lines)) = schema.get(union).and_then(constants) else { continue };
        let mut folded = Keywords::new();
        folded.insert("type".into(), type_value(&Kinds::of_values(&values).type_names()));
        folded.insert("enum".into(), values.into());
        let mut rest = schema.clone();
        rest.remove(union);
        if let Some(both) = conjoin(&rest, &folded) {
            *schema = both;
            if !lines.is_empty() {
                describe(schema, &lines.join("\n"));
            }
        }
    }
}

fn constants(branches: &Value) -> Option<(Vec<Value>, Vec<String>)> {
    let (mut values, mut lines, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for branch in branches.as_array()? {
        let listed = match (branch.get("const"), branch.get("enum")) {
            (Some(one), None) => std::slice::from_ref(one),
            (None, Some(Value::Array(several))) if !several.is_empty() => several,
            _ => return None,
        };
        let plain =
            |keyword: &String| matches!(&**keyword, "const" | "enum" | "type" | "description" | "title" | "deprecated");
        let typed = branch.get("type").map_or(Kinds::ANY, Kinds::of_type);
        let distinct = listed.iter().all(|value| seen.insert(crate::json::canonical(value)));
        if !(branch.as_object()?.keys().all(plain) && typed.covers(Kinds::of_values(listed)) && distinct) {
            return None;
        }
        if let Some(meaning) = branch["description"].as_str().or(branch["title"].as_str()) {
            let spelt: Vec<_> = listed.iter().map(crate::json::canonical).collect();
            lines.push(format!("{}: {meaning}", spelt.join(", ")));
        }
        values.extend_from_slice(listed);
    }
    (!values.is_empty()).then_some((values, lines))
}

/// Whether a schema says in so many words that `null` is valid.
pub(crate) fn names_null(schema: &Value) -> bool {
    let union = schema.get("anyOf").or(schema.get("oneOf")).and_then(Value::as_array);
    let listed = schema["enum"].as_array().map(|values| values.contains(&Value::Null));
    let verdicts = [
        schema.get("type").map(|kinds| Kinds::of_type(kinds).covers(Kinds::NULL)),
        schema.get("const").map(Value::is_null),
        listed,
        union.map(|branches| branches.iter().any(names_null)),
    ];
    verdicts.contains(&Some(true)) && !verdicts.contains(&Some(false))
}
