//! Rewrites a true schema into what one target accepts, noting all that it cannot say.

pub(crate) mod budget;
mod fields;
mod notes;
pub(crate) mod root;
pub(crate) mod target;
mod unions;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use self::notes::Notes;
use self::target::{Fate, Target, TypeLists};
use crate::json::{canonical, sorted};
use crate::schema::keywords::{
    DIGITS, Keywords, SECRET, holds_schemas, is_annotation, names, subschemas_mut, transform, type_value,
};
use crate::schema::normal::{conjoin, describe, fold_constants, normal_form};
use crate::schema::query::{kinds, resolved};
use crate::schema::{Aliases, F32_MAX, Kinds, Problem, take_number_range, weigh};

/// How much may be copied into the branches of unions; nested ones multiply it.
const MOST_COPIED: usize = 1 << 20;
const MOST_UNROLLED: usize = 3;

pub(crate) struct View {
    pub schema: Value,
    pub notes: Vec<Problem>,
    /// For a strict target, the first thing that rules it out. The schema is then of no use.
    pub obstacle: Option<Problem>,
}

impl View {
    pub fn of_input(schema: &Value, target: Target, aliases: Option<&Aliases>) -> Self {
        Self::of(schema, target, true, aliases)
    }

    pub fn of_output(schema: &Value, target: Target) -> Self {
        Self::of(schema, target, false, None)
    }

    fn of(given: &Value, target: Target, is_input: bool, aliases: Option<&Aliases>) -> Self {
        let mut given = given.clone();
        transform(&mut given, &mut |schema| {
            schema.retain(|keyword, _| keyword != DIGITS && (keyword != SECRET || target.is_relayed));
        });
        let mut normal = normal_form(&given);
        if let Some(aliases) = aliases {
            aliases.apply(normal.as_mut().unwrap_or(&mut given));
        }
        let definitions = normal.as_ref().map_or(Value::Null, |schema| schema["$defs"].clone());
        let mut rewriter =
            Rewriter { target, is_input, definitions, notes: Notes::new(target), copied: 0, unrolled: Vec::new() };
        let mut schema = match normal {
            Some(mut schema) => {
                rewriter.root(&mut schema);
                schema
            }
            None => rewriter.untouched(given),
        };
        transform(&mut schema, &mut put_in_order);
        Self { schema, notes: rewriter.notes.listed, obstacle: rewriter.notes.obstacle }
    }
}

struct Rewriter {
    target: Target,
    is_input: bool,
    definitions: Value,
    notes: Notes,
    copied: usize,
    /// The references written out on the way to this place.
    unrolled: Vec<Value>,
}

impl Rewriter {
    fn untouched(&mut self, mut schema: Value) -> Value {
        let message = "its references depend on `$id` or are dynamic, so the schema goes out as it was written";
        self.notes.obstruct("", message);
        if !self.target.is_relayed {
            self.notes.note("", message);
        }
        if let (true, Value::Object(root)) = (self.is_input, &mut schema) {
            root.insert("type".into(), "object".into());
        }
        schema
    }

    fn root(&mut self, schema: &mut Value) {
        let is_object = kinds(schema, &self.definitions) == Kinds::OBJECT;
        if let Value::Object(root) = schema {
            if self.is_input
                && let Some(loosened) = root::make_plain(root, &self.definitions)
            {
                self.notes.obstruct(loosened.pointer(), "a union or other rule at the root cannot be expressed");
                self.notes.listed.push(loosened);
            }
            if is_object && !self.target.is_restricted {
                root.insert("type".into(), "object".into());
            }
        }
        self.schema(schema);
    }

    fn schema(&mut self, schema: &mut Value) {
        if *schema == true {
            *schema = json!({});
        } else if *schema == false {
            // Some clients take no boolean where a schema stands.
            *schema = json!({ "not": {} });
        }
        let (Value::Object(schema), None) = (schema, &self.notes.obstacle) else { return };
        let unrolled = self.unrolled.len();
        if self.target.loses_references {
            self.unroll(schema);
        }
        fold_constants(schema);
        drop_rust_widths(schema);
        if schema.get("items") == Some(&Value::Bool(false)) {
            schema.remove("items");
            let listed = schema.get("prefixItems").and_then(Value::as_array).map_or(0, Vec::len) as u64;
            let most = schema.get("maxItems").and_then(Value::as_u64).map_or(listed, |most| most.min(listed));
            schema.insert("maxItems".into(), most.into());
        }
        if self.target.is_restricted {
            self.respell(schema);
        }
        let items = fallback_items(schema);
        self.sort_out_keywords(schema);
        self.check_type(schema);
        let optional = fields::settle(schema, self.is_input, &mut self.notes);
        schema.sort_keys();
        for (keyword, value) in schema.iter_mut() {
            if !(value.is_boolean() && keyword.ends_with("Properties")) {
                for (step, child) in subschemas_mut(keyword, value) {
                    let length = self.notes.pointer.len();
                    self.notes.pointer.extend(["/", keyword, &step]);
                    self.schema(child);
                    self.notes.pointer.truncate(length);
                }
            }
        }
        self.unrolled.truncate(unrolled);
        if let Some(items) = items {
            schema.entry("items").or_insert(items);
        }
        if self.target.requires_all {
            fields::require_all(schema, &optional);
        }
        if self.target.is_restricted && schema.contains_key("$ref") && schema.len() > 1 {
            unions::wrap(schema, None);
        }
    }

    /// Where references are lost, a type is written out once and only its recursion is cut.
    fn unroll(&mut self, schema: &mut Keywords) {
        while let Some(entry) = schema.remove_entry("$ref") {
            let reference = Value::from_iter([entry]);
            let affordable =
                !self.unrolled.contains(&reference) && self.unrolled.len() < MOST_UNROLLED && self.copied < MOST_COPIED;
            let target = resolved(&reference, &self.definitions).filter(|_| affordable);
            self.copied += target.map_or(0, weigh);
            if let Some(both) = target.and_then(Value::as_object).and_then(|target| conjoin(schema, target)) {
                *schema = both;
                self.unrolled.push(reference);
                continue;
            }
            let types = kinds(&reference, &self.definitions).type_names();
            if !types.is_empty() {
                schema.entry("type").or_insert(type_value(&types));
            }
            describe(schema, "Nests in the same way.");
            self.notes.note("", "a reference cannot be expressed, so only its type is shown");
        }
    }

    /// Says the same in the few keywords that a restricted target knows.
    fn respell(&mut self, schema: &mut Keywords) {
        if !schema.contains_key("enum")
            && let Some(value) = schema.remove("const")
        {
            schema.insert("enum".into(), json!([value]));
        }
        if let Some(Value::Array(values)) = schema.get("enum").filter(|values| **values != json!([])) {
            let implied = type_value(&Kinds::of_values(values).type_names());
            schema.entry("type").or_insert(implied);
        }
        if !schema.contains_key("anyOf")
            && let Some(branches) = schema.remove("oneOf")
        {
            if !unions::are_apart(branches.as_array().map_or(&[], Vec::as_slice), &self.definitions) {
                describe(schema, "Must fit exactly one of the alternatives.");
                self.notes.note("", "`oneOf` became `anyOf`; that only one branch may fit is in the description");
            }
            schema.insert("anyOf".into(), branches);
        }
        let types = names(schema.get("type"));
        let is_simply_nullable = types.len() == 2 && types.contains(&"null") && !schema.contains_key("enum");
        let lists = self.target.type_lists;
        if lists == TypeLists::None || (lists == TypeLists::OneAndNull && !is_simply_nullable) {
            unions::split_types(schema);
        }
        if let Some(Value::Array(branches)) = schema.get("anyOf").filter(|_| self.target.is_strict()) {
            let beside = schema.iter().filter(|(keyword, _)| *keyword != "anyOf" && !is_annotation(keyword));
            self.copied += branches.len() * beside.map(|(_, value)| weigh(value)).sum::<usize>();
            match (self.copied < MOST_COPIED).then(|| unions::distribute(schema)).flatten() {
                Some(distributed) => *schema = distributed,
                None => self.notes.obstruct("", "this union cannot be combined with the keywords beside it"),
            }
        }
        unions::drop_idle_keywords(schema);
        if schema.get("enum") == Some(&json!([null])) {
            schema.remove("enum");
        }
    }

    fn sort_out_keywords(&mut self, schema: &mut Keywords) {
        let mut fates: BTreeMap<_, _> =
            schema.iter().map(|(keyword, value)| (keyword.to_owned(), self.target.fate(keyword, value))).collect();
        // These speak of "the rest", which would grow to take in what the other keyword covered.
        for (rest, other) in [("additionalProperties", "patternProperties"), ("items", "prefixItems")] {
            if fates.get(other) == Some(&Fate::Describe) {
                fates.entry(rest.into()).and_modify(|fate| *fate = Fate::Describe);
            }
        }
        let (mut phrases, mut unenforced) = (Vec::new(), Vec::new());
        for (keyword, fate) in fates.into_iter().filter(|(_, fate)| *fate != Fate::Keep) {
            let value = schema.remove(&keyword).unwrap_or_default();
            match fate {
                Fate::Obstruct if keyword == "$ref" => {
                    self.notes.obstruct("", "a recursive or very large type cannot be expressed")
                }
                Fate::Obstruct if keyword == "prefixItems" => self.notes.obstruct("", "a tuple cannot be expressed"),
                Fate::Obstruct => self.notes.obstruct("", &format!("`{keyword}` cannot be expressed")),
                Fate::Describe => {
                    phrases.push(format!(
                        "{keyword}: {}",
                        value.as_str().filter(|_| keyword != "default").map_or_else(|| canonical(&value), Into::into)
                    ));
                    unenforced.extend((!is_annotation(&keyword)).then(|| format!("`{keyword}`")));
                }
                Fate::Keep | Fate::Drop => {}
            }
        }
        if !phrases.is_empty() {
            describe(schema, &format!("({})", phrases.join(", ")));
        }
        if !unenforced.is_empty() {
            self.notes.note("", &format!("{} moved into the description", unenforced.join(", ")));
        }
    }

    fn check_type(&mut self, schema: &mut Keywords) {
        if self.target.is_restricted && !["type", "anyOf", "$ref"].iter().any(|keyword| schema.contains_key(*keyword)) {
            self.notes.obstruct("", "a value of any type cannot be expressed");
            self.notes.note("", "a value of any type has no `type`, which some models insist on");
        }
        if schema.contains_key("$ref") && schema.keys().any(|keyword| keyword != "$ref" && !is_annotation(keyword)) {
            self.notes.obstruct("", "a recursive type cannot be combined with other keywords");
        }
        let types = names(schema.get("type"));
        if types.contains(&"array") && !schema.contains_key("items") {
            self.notes.obstruct("/items", "a value of any type cannot be expressed");
        }
        if self.target.is_strict() && types.contains(&"object") {
            let has_fields = schema.entry("properties").or_insert(json!({})) != &json!({});
            // An object that lists its fields and says no more is closed; that only narrows what
            // the model writes. Closing a map would leave it empty for good.
            let is_map = schema
                .get("additionalProperties")
                .map_or(!has_fields && !self.notes.pointer.is_empty(), |rest| *rest != false);
            if is_map {
                self.notes.obstruct("", "a map, or an object with free keys, cannot be expressed");
            }
            schema.insert("additionalProperties".into(), false.into());
        }
    }
}

/// Sorts keywords and the keys of data, and leaves properties as they were declared.
fn put_in_order(schema: &mut Keywords) {
    schema.sort_keys();
    for (_, value) in schema.iter_mut().filter(|(keyword, _)| !holds_schemas(keyword)) {
        *value = sorted(value);
    }
}

/// Drops number formats that clients do not know, and the ends of the widest types, which
/// JavaScript would round and no model needs to read.
fn drop_rust_widths(schema: &mut Keywords) {
    take_number_range(schema);
    schema.retain(|keyword, value| match keyword.as_str() {
        "minimum" => *value != i64::MIN && *value != -F32_MAX,
        "maximum" => *value != i64::MAX && *value != u64::MAX && *value != F32_MAX,
        _ => true,
    });
}

/// The `items` for an array that is left with none, which several APIs refuse. It changes no verdict.
fn fallback_items(schema: &Keywords) -> Option<Value> {
    if !names(schema.get("type")).contains(&"array") {
        return None;
    }
    let listed = schema.get("prefixItems").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let allowed = listed.iter().fold(Kinds::NONE, |all, item| all | kinds(item, &Value::Null));
    let is_tuple = schema.get("maxItems").and_then(Value::as_u64).is_some_and(|most| most <= listed.len() as u64);
    let types: Vec<_> = allowed.type_names().into_iter().map(|name| json!({ "type": name })).collect();
    Some(match &types[..] {
        _ if !is_tuple || types.is_empty() || allowed.meets(Kinds::ARRAY | Kinds::OBJECT) => json!({}),
        [only] => only.clone(),
        several => json!({ "anyOf": several }),
    })
}
