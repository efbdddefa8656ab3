//! The root of a tool's arguments. APIs want a plain object there, and refuse a union.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Value, json};

use crate::json::canonical;
use crate::schema::keywords::{Keywords, names};
use crate::schema::normal::describe;
use crate::schema::query::{branches, constant, kinds, resolved};
use crate::schema::{Kinds, Problem};

pub(crate) const EXACTLY_ONE: &str = "Give exactly one of these forms:";
pub(crate) const AT_LEAST_ONE: &str = "Give at least one of these forms:";
pub(crate) const OPTIONAL: &str = " (optional)";

/// Makes the root a plain object. If that loosens it, the description says what was lost, and so
/// does the returned problem.
pub(super) fn make_plain(root: &mut Keywords, definitions: &Value) -> Option<Problem> {
    let lost =
        ["oneOf", "anyOf", "allOf", "not", "enum", "const"].into_iter().find(|keyword| root.contains_key(*keyword));
    if let Some(lost) = lost {
        let whole = Value::from(root.clone());
        let fields = Fields::of(&whole, definitions);
        for keyword in ["oneOf", "anyOf", "allOf", "not", "enum", "const"] {
            let Some(value) = root.remove(keyword) else { continue };
            let forms =
                || value.as_array().into_iter().flatten().map(|branch| form(branch, definitions)).collect::<String>();
            let line = match keyword {
                "oneOf" => format!("{EXACTLY_ONE}{}", forms()),
                "anyOf" => format!("{AT_LEAST_ONE}{}", forms()),
                _ => format!("{keyword}: {}", canonical(&value)),
            };
            describe(root, &line);
        }
        fields.write(root);
        root.insert("type".into(), "object".into());
        let message = "the root must be a plain object, so its fields are merged and the rule is in the description";
        return Some(Problem::new(format!("/{lost}"), message));
    }
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert(json!({}));
    None
}

/// One line on a branch: its required fields, the optional ones, and its description.
fn form(branch: &Value, definitions: &Value) -> String {
    let fields = Fields::of(branch, definitions);
    let field = |name: &&str| match fields.properties.get(name).map(Vec::as_slice) {
        Some([only]) if let Some(value) = constant(only) => format!("{name} = {}", canonical(value)),
        _ if fields.required.contains(name) => (*name).to_owned(),
        _ => format!("{name}{OPTIONAL}"),
    };
    let optional = fields.properties.keys().filter(|name| !fields.required.contains(*name));
    let listed: Vec<_> = fields.required.iter().chain(optional).map(field).collect();
    let meaning = branch["description"].as_str().map(|text| format!(": {text}")).unwrap_or_default();
    format!("\n- {{{}}}{meaning}", listed.join(", "))
}

/// The fields of all forms of an object.
#[derive(Default)]
struct Fields<'s> {
    /// Each with the schemas that some form gives it.
    properties: BTreeMap<&'s str, Vec<&'s Value>>,
    /// Their names, as first declared.
    order: Vec<&'s str>,
    /// Those that every form requires.
    required: BTreeSet<&'s str>,
    closed: bool,
}

impl<'s> Fields<'s> {
    fn of(schema: &'s Value, definitions: &'s Value) -> Self {
        let declared: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
        let mut fields = Self {
            order: declared.iter().map(|(name, _)| name.as_str()).collect(),
            properties: declared.into_iter().map(|(name, schema)| (name.as_str(), vec![schema])).collect(),
            required: names(schema.get("required")).into_iter().collect(),
            closed: schema["additionalProperties"] == false && schema.get("patternProperties").is_none(),
        };
        for part in branches(schema, "allOf").iter().chain(resolved(schema, definitions)) {
            fields.and(Self::of(part, definitions));
        }
        for union in ["oneOf", "anyOf"] {
            let objects =
                branches(schema, union).iter().filter(|branch| kinds(branch, definitions).meets(Kinds::OBJECT));
            if let Some(any) = objects.map(|branch| Self::of(branch, definitions)).reduce(Self::or) {
                fields.and(any);
            }
        }
        fields
    }

    fn list_new(&mut self, other: &Self) {
        self.order.extend(other.order.iter().filter(|name| !self.properties.contains_key(*name)));
    }

    fn and(&mut self, other: Self) {
        self.list_new(&other);
        for (name, schemas) in other.properties {
            self.properties.entry(name).or_insert(schemas);
        }
        self.required.extend(other.required);
        self.closed |= other.closed;
    }

    fn or(mut self, other: Self) -> Self {
        self.list_new(&other);
        for (name, schemas) in other.properties {
            self.properties.entry(name).or_default().extend(schemas);
        }
        self.required.retain(|name| other.required.contains(name));
        self.closed &= other.closed;
        self
    }

    fn write(mut self, root: &mut Keywords) {
        let either = |(name, mut schemas): (&'s str, Vec<&Value>)| {
            let mut seen = HashSet::new();
            schemas.retain(|schema| seen.insert(canonical(schema)));
            (name, if let [only] = schemas[..] { only.clone() } else { json!({ "anyOf": schemas }) })
        };
        let declared = self.order.iter().filter_map(|name| self.properties.remove_entry(name));
        root.insert("properties".into(), declared.map(either).collect());
        if !self.required.is_empty() {
            root.insert("required".into(), self.required.into_iter().collect());
        }
        if self.closed {
            root.insert("additionalProperties".into(), false.into());
        }
    }
}
