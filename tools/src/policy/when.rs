//! A rule's conditions on the arguments of a call: where it looks, and how doubt is settled.

use std::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::condition::{Condition, Finding};
use crate::Tool;
use crate::json::{Item, Kind, Tape};

/// Which way doubt falls.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// For what restricts: any item will do, and so will one that cannot be judged.
    Wide,
    /// For what permits: every item must be known to fit.
    Narrow,
}

#[derive(Debug, Clone, Default)]
pub(super) struct When(Vec<Clause>);

#[derive(Debug, Clone)]
struct Clause {
    pointer: String,
    steps: Vec<String>,
    condition: Condition,
}

impl When {
    pub fn add(&mut self, pointer: &str, condition: Condition) {
        let steps = pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        self.0.push(Clause { pointer: pointer.to_owned(), steps, condition });
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn faults(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|Clause { pointer, condition, .. }| {
            let unrooted =
                (!pointer.starts_with('/')).then(|| format!("a pointer starts with a slash: write \"/{pointer}\""));
            Some(format!("`when` {pointer:?}: {}", unrooted.or_else(|| condition.fault())?))
        })
    }

    /// A pointer at which the tool's schema has nothing.
    pub fn stray_pointer(&self, tool: &Tool) -> Option<&str> {
        let root = tool.schemas().input_as_given();
        self.0.iter().find(|clause| schemas_along(root, &clause.steps).is_none()).map(|clause| clause.pointer.as_str())
    }

    /// `arguments` have passed the tool's schema.
    pub fn holds(&self, tool: &Tool, arguments: &str, reading: Reading) -> bool {
        let Ok(tape) = Tape::parse(arguments) else { return reading == Reading::Wide };
        self.0.iter().all(|clause| {
            let schemas = schemas_along(tool.schemas().input_as_given(), &clause.steps).unwrap_or_default();
            let default = |schema: &&Value| Some(&schema["default"]).filter(|it| !it.is_null()).map(Value::to_string);
            let defaults = schemas.iter().map(|schemas| schemas.iter().filter_map(default).collect()).collect();
            Search { clause, defaults, reading }.within(tape.root(), 0)
        })
    }
}

struct Search<'a> {
    clause: &'a Clause,
    /// For each step, the JSON of what the schema says an absent value stands for.
    defaults: Vec<Vec<String>>,
    reading: Reading,
}

impl Search<'_> {
    fn among(&self, mut verdicts: impl Iterator<Item = bool>) -> bool {
        if self.reading == Reading::Wide { verdicts.any(|holds| holds) } else { verdicts.all(|holds| holds) }
    }

    /// `item` is what the first `depth` steps lead to.
    fn within(&self, item: Item<'_>, depth: usize) -> bool {
        let is_wide = self.reading == Reading::Wide;
        let Some(step) = self.clause.steps.get(depth) else {
            return self
                .clause
                .condition
                .findings(item)
                .all(|it| it == Finding::Met || it == Finding::Doubt && is_wide);
        };
        let deeper = |item| self.within(item, depth + 1);
        match (item.kind(), step.parse::<usize>()) {
            (Kind::Array, _) if step == "*" => self.among(item.children().map(deeper)),
            (Kind::Object, _) if step == "*" => self.among(item.members().map(|(_, value)| deeper(value))),
            (Kind::Array, Ok(index)) => item.children().nth(index).map_or_else(|| self.absent(depth), deeper),
            (Kind::Object, _) => {
                // Some servers read a key in any case, so each spelling may be the one that counts.
                let folded = |key: &str| key.to_uppercase().to_lowercase();
                let (wanted, is_there) = (folded(step), item.members().any(|(key, _)| key.string() == *step));
                let spellings = item.members().filter(|(key, _)| folded(&key.string()) == wanted);
                self.among(spellings.map(|(_, value)| deeper(value)).chain((!is_there).then(|| self.absent(depth))))
            }
            (Kind::Null, _) => self.absent(depth),
            _ => is_wide,
        }
    }

    /// The step at `depth` leads to nothing.
    fn absent(&self, depth: usize) -> bool {
        let mut all = self.defaults.iter().enumerate().skip(depth);
        match all.find(|(_, defaults)| !defaults.is_empty()) {
            Some((depth, defaults)) => self
                .among(defaults.iter().map(|text| Tape::parse(text).is_ok_and(|it| self.within(it.root(), depth + 1)))),
            // A tool that is given no path chooses one itself.
            None => self.reading == Reading::Wide && self.clause.condition.is_only_about_paths(),
        }
    }
}

/// The schemas that may describe the value after each step. `None` if they rule a step out.
fn schemas_along<'s>(root: &'s Value, steps: &[String]) -> Option<Vec<Vec<&'s Value>>> {
    let mut here = in_place(root, vec![root]);
    let mut along = Vec::new();
    for step in steps {
        let inner = |schema: &&'s Value| {
            let named = schema["properties"].as_object().into_iter().flatten();
            let named = named.filter(|(name, _)| step == "*" || *name == step).map(|(_, property)| property);
            let items = [&schema["items"], &schema["prefixItems"]]
                .into_iter()
                .filter(|_| step == "*" || step.parse::<usize>().is_ok());
            let items = items.flat_map(|items| items.as_array().map_or(std::slice::from_ref(items), Vec::as_slice));
            let others = schema["patternProperties"].as_object().into_iter().flat_map(|it| it.values());
            let unnamed =
                others.chain([&schema["additionalProperties"]]).filter(|_| schema["properties"].get(step).is_none());
            named.chain(items.chain(unnamed).filter(|schema| schema.is_object())).collect::<Vec<_>>()
        };
        let next: Vec<_> = here.iter().flat_map(inner).collect();
        let says_what_it_holds = |schema: &&Value| {
            let is_scalar = ["string", "number", "integer", "boolean"].iter().any(|kind| schema["type"] == *kind);
            is_scalar || schema.get("properties").or(schema.get("items")).is_some()
        };
        if next.is_empty() && here.iter().any(says_what_it_holds) {
            return None;
        }
        here = in_place(root, next);
        along.push(here.clone());
    }
    Some(along)
}

/// These schemas, and all that may apply to the same value through them.
fn in_place<'s>(root: &'s Value, mut pending: Vec<&'s Value>) -> Vec<&'s Value> {
    let (mut found, mut seen) = (Vec::new(), std::collections::HashSet::new());
    while let Some(schema) = pending.pop() {
        if seen.insert(std::ptr::from_ref(schema)) {
            found.push(schema);
            pending.extend(schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?)));
            pending.extend(["allOf", "anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten());
        }
    }
    found
}

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for When {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"an object of pointers and conditions, such as { "/cents": { "above": 100 } }"#)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((pointer, condition)) = map.next_entry::<String, _>()? {
            if self.0.iter().any(|clause| clause.pointer == pointer) {
                return Err(A::Error::custom(format_args!("the pointer {pointer:?} appears twice")));
            }
            self.add(&pointer, condition);
        }
        let fault = self.faults().next().or_else(|| self.is_empty().then(|| "`when` has no condition".to_owned()));
        fault.map_or(Ok(self), |fault| Err(A::Error::custom(fault)))
    }
}
