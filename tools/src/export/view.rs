//! Rewrites a true schema into what one target accepts, noting all that it cannot say.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::target::{Fate, Target};
use super::{root, unions};
use crate::json::{canonical, pointer_step};
use crate::schema::keywords::{Keywords, all_schemas, is_annotation, names, subschemas_mut, type_value};
use crate::schema::normal::{describe, fold_constants, names_null, normal_form};
use crate::schema::{F32_MAX, Kinds, Problem, take_number_range, weigh};

/// How much may be copied into the branches of unions; nested ones multiply it.
const MOST_COPIED: usize = 1 << 20;
const MOST_NOTES: usize = 200;

pub(super) struct View {
    pub schema: Value,
    pub notes: Vec<Problem>,
    /// For a strict target, the first thing that rules it out. The schema is then of no use.
    pub obstacle: Option<Problem>,
}

impl View {
    pub fn of_input(schema: &Value, target: Target) -> Self {
        Self::of(schema, target, true)
    }

    pub fn of_output(schema: &Value, target: Target) -> Self {
        Self::of(schema, target, false)
    }

    fn of(given: &Value, target: Target, is_input: bool) -> Self {
        let normal = normal_form(given);
        let definitions = normal.as_ref().map_or(Value::Null, |schema| schema["$defs"].clone());
        let mut rewriter = Rewriter {
            target,
            is_input,
            definitions,
            pointer: String::new(),
            notes: Vec::new(),
            obstacle: None,
            copied: 0,
        };
        let schema = match normal {
            Some(mut schema) => {
                rewriter.root(&mut schema);
                schema
            }
            None => rewriter.untouched(given.clone()),
        };
        Self { schema, notes: rewriter.notes, obstacle: rewriter.obstacle }
    }
}

struct Rewriter {
    target: Target,
    is_input: bool,
    definitions: Value,
    /// The place being rewritten.
    pointer: String,
    notes: Vec<Problem>,
    obstacle: Option<Problem>,
    copied: usize,
}

impl Rewriter {
    fn note(&mut self, step: &str, message: &str) {
        if self.notes.len() < MOST_NOTES {
            self.notes.push(Problem::new(format!("{}{step}", self.pointer), message));
        }
    }

    fn obstruct(&mut self, step: &str, message: &str) {
        if self.target.is_strict() && self.obstacle.is_none() {
            self.obstacle = Some(Problem::new(format!("{}{step}", self.pointer), message));
        }
    }

    fn untouched(&mut self, mut schema: Value) -> Value {
        let message = "its references depend on `$id` or are dynamic, so the schema goes out as it was written";
        self.obstruct("", message);
        if self.target != Target::Mcp {
            self.note("", message);
        }
        if let (true, Value::Object(root)) = (self.is_input, &mut schema) {
            root.insert("type".into(), "object".into());
        }
        schema
    }

    fn root(&mut self, schema: &mut Value) {
        let is_object = unions::kinds(schema, &self.definitions) == Kinds::OBJECT;
        if let Value::Object(root) = schema {
            if self.is_input
                && let Some(loosened) = root::make_plain(root, &self.definitions)
            {
                self.obstruct(loosened.pointer(), "a union or other rule at the root cannot be expressed");
                self.notes.push(loosened);
            }
            if is_object && !self.target.is_restricted() {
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
        let (Value::Object(schema), None) = (schema, &self.obstacle) else { return };
        fold_constants(schema);
        drop_rust_widths(schema);
        if schema.get("items") == Some(&Value::Bool(false)) {
            schema.remove("items");
            let listed = schema.get("prefixItems").and_then(Value::as_array).map_or(0, Vec::len) as u64;
            let most = schema.get("maxItems").and_then(Value::as_u64).map_or(listed, |most| most.min(listed));
            schema.insert("maxItems".into(), most.into());
        }
        if self.target.is_restricted() {
            self.respell(schema);
        }
        let items = missing_items(schema);
        self.sort_out_keywords(schema);
        self.check_type(schema);
        let optional = self.fields(schema);
        for (keyword, value) in sorted_mut(schema) {
            if !(value.is_boolean() && keyword.ends_with("Properties")) {
                for (step, child) in subschemas_mut(keyword, value) {
                    let length = self.pointer.len();
                    self.pointer.extend(["/", keyword, &step]);
                    self.schema(child);
                    self.pointer.truncate(length);
                }
            }
        }
        schema.extend(items.map(|items| ("items".into(), items)));
        if self.target == Target::OpenAiStrict {
            require_all(schema, &optional);
        }
        if self.target.is_restricted() && schema.contains_key("$ref") && schema.len() > 1 {
            unions::wrap(schema, None);
        }
    }

    /// Says the same in the few keywords that a restricted target knows.
    fn respell(&mut self, schema: &mut Keywords) {
        if self.target == Target::Ollama
            && let Some(reference) = schema.remove_entry("$ref")
        {
            let kinds = unions::kinds(&Value::from_iter([reference]), &self.definitions);
            schema.entry("type").or_insert(type_value(&kinds.type_names()));
            describe(schema, "Nests recursively.");
            self.note("", "a reference cannot be expressed, so only its type is shown");
        }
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
                self.note("", "`oneOf` became `anyOf`; that only one branch may fit is in the description");
            }
            schema.insert("anyOf".into(), branches);
        }
        let types = names(schema.get("type"));
        let is_simply_nullable = types.len() == 2 && types.contains(&"null") && !schema.contains_key("enum");
        if self.target != Target::Ollama && !(self.target == Target::OpenAiStrict && is_simply_nullable) {
            unions::split_types(schema);
        }
        if let Some(Value::Array(branches)) = schema.get("anyOf").filter(|_| self.target.is_strict()) {
            let beside = schema.iter().filter(|(keyword, _)| *keyword != "anyOf" && !is_annotation(keyword));
            self.copied += branches.len() * beside.map(|(_, value)| weigh(value)).sum::<usize>();
            match (self.copied < MOST_COPIED).then(|| unions::distribute(schema)).flatten() {
                Some(distributed) => *schema = distributed,
                None => self.obstruct("", "this union cannot be combined with the keywords beside it"),
            }
        }
        unions::drop_idle_keywords(schema);
        if schema.get("enum") == Some(&json!([null])) {
            schema.remove("enum");
        }
    }

    fn sort_out_keywords(&mut self, schema: &mut Keywords) {
        let fates: Vec<_> =
            sorted_mut(schema).map(|(keyword, value)| (keyword.to_owned(), self.target.fate(keyword, value))).collect();
        let (mut phrases, mut unenforced) = (Vec::new(), Vec::new());
        for (keyword, fate) in fates.into_iter().filter(|(_, fate)| *fate != Fate::Keep) {
            let value = schema.remove(&keyword).unwrap_or_default();
            match fate {
                Fate::Obstruct if keyword == "$ref" => {
                    self.obstruct("", "a recursive or very large type cannot be expressed")
                }
                Fate::Obstruct if keyword == "prefixItems" => self.obstruct("", "a tuple cannot be expressed"),
                Fate::Obstruct => self.obstruct("", &format!("`{keyword}` cannot be expressed")),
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
            self.note("", &format!("{} moved into the description", unenforced.join(", ")));
        }
    }

    fn check_type(&mut self, schema: &mut Keywords) {
        if self.target.is_restricted() && !["type", "anyOf", "$ref"].iter().any(|keyword| schema.contains_key(*keyword))
        {
            self.obstruct("", "a value of any type cannot be expressed");
            self.note("", "a value of any type has no `type`, which some models insist on");
        }
        if schema.contains_key("$ref") && schema.keys().any(|keyword| keyword != "$ref" && !is_annotation(keyword)) {
            self.obstruct("", "a recursive type cannot be combined with other keywords");
        }
        let types = names(schema.get("type"));
        if types.contains(&"array") && !schema.contains_key("items") {
            self.obstruct("/items", "a value of any type cannot be expressed");
        }
        if self.target.is_strict() && types.contains(&"object") {
            let has_fields = schema.entry("properties").or_insert(json!({})) != &json!({});
            // An object that lists its fields and says no more is closed; that only narrows what
            // the model writes. Closing a map would leave it empty for good.
            let is_map = schema
                .get("additionalProperties")
                .map_or(!has_fields && !self.pointer.is_empty(), |rest| *rest != false);
            if is_map {
                self.obstruct("", "a map, or an object with free keys, cannot be expressed");
            }
            schema.insert("additionalProperties".into(), false.into());
        }
    }

    /// Settles how each field says that it may be left out, and gives the optional ones.
    fn fields(&mut self, schema: &mut Keywords) -> Vec<String> {
        let mut required: BTreeSet<String> = names(schema.get("required")).into_iter().map(Into::into).collect();
        let takes_others = !schema.contains_key("patternProperties")
            && schema.get("additionalProperties").is_none_or(|rest| *rest == true);
        if self.target.is_strict()
            && !required.iter().all(|name| schema.get("properties").is_some_and(|fields| fields.get(name).is_some()))
        {
            self.obstruct("/required", "a required field has no schema");
        }
        let Some(Value::Object(fields)) = schema.get_mut("properties") else { return Vec::new() };
        for name in required.iter().filter(|_| takes_others && self.target.is_restricted()) {
            fields.entry(name).or_insert(json!({}));
        }
        let (mut optional, before) = (Vec::new(), required.len());
        for (name, field) in sorted_mut(fields) {
            let step = format!("/properties{}", pointer_step(name));
            let is_recursive = || all_schemas(field).any(|(_, schema)| schema.get("$ref").is_some());
            if !required.contains(name) {
                optional.push(name.to_owned());
                self.optional_field(&step, field);
            } else if self.target == Target::Gemini && self.pointer.starts_with("/$defs") && is_recursive() {
                required.remove(name);
                field.as_object_mut().into_iter().for_each(|field| describe(field, "(required)"));
                self.note(&step, "a recursive field cannot be required; that it is moved into the description");
            }
        }
        if required.len() < before {
            schema.insert("required".into(), required.into_iter().collect());
        }
        optional
    }

    /// Where `null` is the default it means the same as absence, and one type travels better than two.
    fn optional_field(&mut self, step: &str, field: &mut Value) {
        let means_absence = field.get("default").is_some_and(Value::is_null);
        let wanted = self.target == Target::Gemini || (means_absence && self.target != Target::OpenAiStrict);
        if let (true, Value::Object(field)) = (self.is_input && wanted && names_null(field), field) {
            unions::without_null(field);
            if !means_absence {
                self.note(step, "`null` is not offered for this optional field, though it is accepted");
            }
        }
    }
}

/// The entries in one order, whichever map serde_json was built with.
fn sorted_mut(map: &mut Keywords) -> impl Iterator<Item = (&str, &mut Value)> {
    map.sort_keys();
    map.iter_mut().map(|(key, value)| (key.as_str(), value))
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

/// The `items` for an array that has none, which several APIs refuse. It changes no verdict.
fn missing_items(schema: &Keywords) -> Option<Value> {
    if schema.contains_key("items") || !names(schema.get("type")).contains(&"array") {
        return None;
    }
    let listed = schema.get("prefixItems").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let kinds = listed.iter().fold(Kinds::NONE, |all, item| all | unions::kinds(item, &Value::Null));
    let is_tuple = schema.get("maxItems").and_then(Value::as_u64).is_some_and(|most| most <= listed.len() as u64);
    let types: Vec<_> = kinds.type_names().into_iter().map(|name| json!({ "type": name })).collect();
    Some(match &types[..] {
        _ if !is_tuple || types.is_empty() || kinds.meets(Kinds::ARRAY | Kinds::OBJECT) => json!({}),
        [only] => only.clone(),
        several => json!({ "anyOf": several }),
    })
}

/// OpenAI's strict mode has no optional fields: the model writes `null`, which is read as absence.
fn require_all(schema: &mut Keywords, optional: &[String]) {
    let Some(Value::Object(fields)) = schema.get_mut("properties") else { return };
    for name in optional {
        fields.get_mut(name).into_iter().for_each(unions::with_null);
    }
    let all = sorted_mut(fields).map(|(name, _)| name).collect();
    schema.insert("required".into(), all);
}
