//! Asks a type's decoder, once, for what schemars leaves out of its schema: whether `null` differs from absence, which
//! keys a map takes, and whether serde buffers values and so can lose them.
//!
//! Each question is a small document that leads to one place and has poison there.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};

use super::complaint::{Complaint, Log};
use super::pass::{Change, Pass, Seen};
use super::plan::Hint;
use super::reader::{Attempt, Reader};
use crate::json::Tape;
use crate::schema::check::formats::Format;
use crate::schema::keywords::{AS_DECIMAL, DIGITS, Keywords, NULL_IS_VALUE, names};
use crate::schema::kinds::Kinds;
use crate::schema::normal::{DEFINITIONS, names_null};
use crate::schema::query::{branches, constant, kinds};

/// Marks a property whose default has no JSON form, and so is not `null`.
pub(crate) const UNWRITTEN_DEFAULT: &str = "x-unwritten-default";

/// A key that suits maps of text and of integers, and that no enum is likely to know.
const ANY_KEY: &str = "0";

/// Completes the schema, and says whether serde_json could lose something that fits it.
pub(super) fn complete(schema: &mut Value, attempt: Attempt) -> bool {
    let definitions = schema.get_mut("$defs").and_then(Value::as_object_mut).map(std::mem::take).unwrap_or_default();
    let unvisited = definitions.keys().cloned().collect();
    let mut prober = Prober { attempt, definitions, unvisited, may_lose: false };
    prober.walk(schema, &Place::default());
    if let Some(place) = schema.get_mut("$defs") {
        *place = prober.definitions.into();
    }
    prober.may_lose
}

/// The text around one value of a document.
#[derive(Default)]
struct Place {
    before: String,
    after: String,
}

impl Place {
    fn within(&self, before: &str, after: &str) -> Self {
        Self { before: format!("{}{before}", self.before), after: format!("{after}{}", self.after) }
    }

    /// Tags come before the member, since they choose the type. Other samples follow it, since they may be refused.
    fn member(&self, object: &Keywords, key: &str) -> Self {
        let (mut before, mut after) = (String::new(), String::new());
        for name in names(object.get("required")).into_iter().filter(|name| *name != key) {
            let field = object.get("properties").map_or(&Value::Null, |fields| &fields[name]);
            match constant(field) {
                Some(tag) => before += &format!("{}:{tag},", json!(name)),
                None => after += &format!(",{}:{}", json!(name), sample(field)),
            }
        }
        self.within(&format!("{{{before}{}:", json!(key)), &format!("{after}}}"))
    }
}

/// A value that the type will probably take.
fn sample(schema: &Value) -> Value {
    if let Some(branch) = ["oneOf", "anyOf"].iter().find_map(|union| branches(schema, union).first()) {
        return sample(branch);
    }
    let listed = schema.get("const").or(branches(schema, "enum").first()).cloned();
    listed.unwrap_or_else(|| match names(schema.get("type")).first().copied() {
        Some("string") => schema["format"].as_str().and_then(Format::named).map_or("1", |format| format.example).into(),
        Some("integer" | "number") => 1.into(),
        Some("boolean") => true.into(),
        Some("array") => branches(schema, "prefixItems").iter().map(sample).collect(),
        Some("object") => {
            names(schema.get("required")).into_iter().map(|name| (name, sample(&schema["properties"][name]))).collect()
        }
        _ => Value::Null,
    })
}

struct Prober {
    attempt: Attempt,
    definitions: Keywords,
    unvisited: Vec<String>,
    may_lose: bool,
}

/// What became of one question.
#[derive(Default)]
struct Answer {
    seen: Seen,
    complaint: Option<Complaint>,
    /// Those that serde discarded count too.
    complaints: usize,
}

impl Prober {
    /// Has the type read poison at a place or, with a hint, `null`.
    fn ask(&self, place: &Place, hint: Option<Hint>) -> Answer {
        let text = format!("{}null{}", place.before, place.after);
        let Ok(tape) = Tape::parse(&text) else { return Answer::default() };
        let start = text[place.before.len()..].as_ptr();
        let Some(item) = tape.root().descendants().find(|item| item.text().as_ptr() == start) else {
            return Answer::default();
        };
        let hints = hint.map(|hint| (item.at(), hint)).into_iter().collect();
        let change = if hint.is_none() { Change::Poison } else { Change::None };
        let pass = Pass { focus: vec![item], change, ..Pass::new(&hints) };
        // A decoder that panics is a fault of the calls that reach it, not of building the tool.
        let (outcome, log) =
            Log::during(|| catch_unwind(AssertUnwindSafe(|| (self.attempt)(Reader::new(tape.root(), &pass)))));
        Answer { seen: pass.seen.get(), complaint: outcome.ok().and_then(Result::err), complaints: log.count }
    }

    fn walk(&mut self, schema: &mut Value, place: &Place) {
        let Value::Object(schema) = schema else { return };
        self.may_lose |= schema.get(DIGITS).is_some_and(|rule| rule == AS_DECIMAL);
        self.follow(schema, place);
        self.name_keys(schema, place);
        let outline: Keywords = schema.clone();
        for (keyword, value) in schema {
            match (keyword.as_str(), value) {
                ("anyOf" | "oneOf" | "allOf", Value::Array(parts)) => {
                    let holds_values = |part: &&Value| kinds(part, &Value::Null).meets(Kinds::OBJECT | Kinds::ARRAY);
                    self.may_lose |= keyword == "anyOf" && parts.iter().filter(holds_values).count() > 1;
                    parts.iter_mut().for_each(|part| self.walk(part, place));
                }
                ("prefixItems", Value::Array(items)) => {
                    let mut before = "[".to_owned();
                    for item in items {
                        self.walk(item, &place.within(&before, "]"));
                        before += &format!("{},", sample(item));
                    }
                }
                ("items", item) => self.walk(item, &place.within("[", "]")),
                ("additionalProperties", rest @ Value::Object(_)) => self.walk(rest, &place.member(&outline, ANY_KEY)),
                ("patternProperties", Value::Object(rest)) => {
                    rest.values_mut().for_each(|value| self.walk(value, &place.member(&outline, ANY_KEY)));
                }
                ("properties", Value::Object(fields)) => {
                    let required = names(outline.get("required"));
                    for (name, field) in fields {
                        let place = place.member(&outline, name);
                        if !required.contains(&name.as_str()) {
                            self.optional(field, &place);
                        }
                        self.walk(field, &place);
                    }
                }
                _ => {}
            }
        }
    }

    /// A definition is probed at the first place that refers to it.
    fn follow(&mut self, schema: &Keywords, place: &Place) {
        let name = schema.get("$ref").and_then(Value::as_str).and_then(|target| target.strip_prefix(DEFINITIONS));
        let Some(at) = self.unvisited.iter().position(|unvisited| Some(unvisited.as_str()) == name) else { return };
        let name = self.unvisited.swap_remove(at);
        let mut definition = self.definitions[&name].take();
        self.walk(&mut definition, place);
        self.definitions[&name] = definition;
    }

    /// schemars lists the keys of a map over an enum only while no variant has a doc comment.
    fn name_keys(&mut self, map: &mut Keywords, place: &Place) {
        let is_map = !map.contains_key("properties") && !map.contains_key("patternProperties");
        let Some(value) = map.get("additionalProperties").filter(|value| is_map && **value != false).cloned() else {
            return;
        };
        let complaint = self.ask(&place.member(map, ANY_KEY), None).complaint;
        let about_key = complaint.filter(|found| found.message.starts_with(&format!("unknown variant `{ANY_KEY}`")));
        let keys = about_key.map_or(&[][..], |complaint| complaint.variants);
        if !keys.is_empty() {
            map.insert("properties".into(), keys.iter().map(|key| (*key, value.clone())).collect());
            map.insert("additionalProperties".into(), false.into());
        }
    }

    /// Gives a field the default `null` exactly if that is the same as leaving it out, so that a view need offer only
    /// one of the two.
    fn optional(&mut self, field: &mut Value, place: &Place) {
        let Answer { seen, complaints, .. } = self.ask(place, None);
        self.may_lose |= !seen.refused || seen.options > 1;
        let is_nullable = names_null(field);
        let Value::Object(field) = field else { return };
        let has_default = field.remove(UNWRITTEN_DEFAULT).is_some();
        if !is_nullable || has_default || field.get("default").is_some_and(|default| !default.is_null()) {
            return;
        }
        // Only two `Option`s in a row take `Some(None)` more readily than poison.
        if !seen.refused && self.ask(place, Some(Hint::PresentNull)).complaints < complaints {
            field.remove("default");
            field.insert(NULL_IS_VALUE.into(), true.into());
            return;
        }
        // A buffer hides any other third state. That needs `#[serde(default)]` though, which shows.
        match if seen.refused { seen.is_bare_option && seen.options == 1 } else { !field.contains_key("default") } {
            true => field.insert("default".into(), Value::Null),
            false => field.remove("default"),
        };
    }
}
