//! A schema as it was given: which draft it speaks, where its references lead, and whether
//! following them is affordable.

use super::Problem;
use super::keywords::{IN_PLACE, all_schemas, holds_schemas, is_annotation, subschemas};
use serde_json::Value;
use std::collections::HashMap;

/// How deeply schemas may nest, references followed.
const MAX_DEPTH: usize = 160;
/// How many schemas may apply to one value through each other.
const MAX_CHAIN: usize = 48;
/// How many schemas may apply to one value in all, counting each way of getting there.
const MAX_APPLYING: usize = 50_000;
/// References may not multiply a schema by more than `MAX_GROWTH` to more than `MAX_WEIGHT`.
const MAX_WEIGHT: usize = 4 << 20;
const MAX_GROWTH: usize = 4;
/// Past this weight references are worth keeping, as every copy costs the model tokens.
const INLINE_WEIGHT: usize = 128 << 10;
/// What a schema weighs beside the bytes of its keywords.
const SCHEMA_WEIGHT: usize = 32;

/// Tells the schemas of one document apart.
pub(super) type Address = *const Value;

pub(super) struct Document<'s> {
    pub root: &'s Value,
    /// Some reference depends on `$id` or on the path taken, so only the validator can follow it.
    pub has_scoped_references: bool,
    /// The schemas that stay behind a reference when the rest is inlined, with a name for each.
    pub kept: Vec<(&'s Value, String)>,
    before_2019: bool,
    anchors: HashMap<&'s str, &'s Value>,
}

impl<'s> Document<'s> {
    /// Comes before any walk that recurses.
    pub fn check_depth(root: &Value) -> Result<(), Problem> {
        if all_schemas(root).any(|(depth, _)| depth > MAX_DEPTH) { Err(too_deep()) } else { Ok(()) }
    }

    pub fn read(root: &'s Value) -> Result<Self, Problem> {
        Self::check_depth(root)?;
        let draft = root["$schema"].as_str().unwrap_or_default();
        let mut document = Self {
            root,
            has_scoped_references: false,
            kept: Vec::new(),
            before_2019: draft.contains("draft-0"),
            anchors: HashMap::new(),
        };
        let (mut any_id, mut inner_id, mut any_reference, mut by_address) = (false, false, false, false);
        for (depth, schema) in all_schemas(root) {
            let id = schema["$id"].as_str();
            let anchor = schema["$anchor"].as_str().or(schema["$dynamicAnchor"].as_str());
            if let Some(anchor) = anchor.or(id.and_then(|id| id.strip_prefix('#'))) {
                document.anchors.insert(anchor, schema);
            }
            let rebases = id.is_some_and(|id| !id.starts_with('#'));
            any_id |= rebases;
            inner_id |= rebases && depth > 0;
            if let Some(reference) = schema["$ref"].as_str() {
                any_reference = true;
                by_address |= !reference.starts_with('#');
            }
            document.has_scoped_references |= schema.get("$dynamicRef").or(schema.get("$recursiveRef")).is_some();
        }
        document.has_scoped_references |= (inner_id && any_reference) || (any_id && by_address);
        document.kept = Survey::of(&document)?;
        Ok(document)
    }

    /// The schema that a `$ref` names, unless the document has scoped references.
    pub fn resolve(&self, reference: &Value) -> Option<&'s Value> {
        let fragment = reference.as_str()?.strip_prefix('#').filter(|_| !self.has_scoped_references)?;
        let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?;
        let target = self.root.pointer(&fragment).or(self.anchors.get(&*fragment).copied())?;
        (target.is_object() || target.is_boolean()).then_some(target)
    }

    /// The keywords that apply, sorted and under their 2020-12 names, without definitions.
    pub fn keywords(&self, schema: &'s Value) -> Vec<(&'s str, &'s Value)> {
        let given = schema.as_object().into_iter().flatten();
        let mut keywords: Vec<_> =
            given.filter_map(|(keyword, value)| Some((self.modern(schema, keyword, value)?, value))).collect();
        keywords.sort_unstable_by_key(|(keyword, _)| *keyword);
        keywords
    }

    fn modern(&self, schema: &Value, keyword: &'s str, value: &Value) -> Option<&'s str> {
        let hidden_by_reference = self.before_2019 && schema.get("$ref").is_some();
        match keyword {
            "$defs" | "definitions" | "$schema" | "$id" | "$anchor" | "$dynamicAnchor" => None,
            _ if hidden_by_reference && keyword != "$ref" && !is_annotation(keyword) => None,
            "prefixItems"
            | "dependentRequired"
            | "dependentSchemas"
            | "unevaluatedItems"
            | "unevaluatedProperties"
            | "minContains"
            | "maxContains"
                if self.before_2019 =>
            {
                None
            }
            "items" if value.is_array() => Some("prefixItems"),
            "additionalItems" => schema["items"].is_array().then_some("items"),
            "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => None,
            "minimum" if schema["exclusiveMinimum"] == true => Some("exclusiveMinimum"),
            "maximum" if schema["exclusiveMaximum"] == true => Some("exclusiveMaximum"),
            _ => Some(keyword),
        }
    }
}

/// What a schema would come to with its references inlined.
#[derive(Clone, Copy, Default)]
struct Extent {
    weight: usize,
    height: usize,
}

impl Extent {
    fn add(&mut self, part: Self) {
        self.weight = self.weight.saturating_add(part.weight);
        self.height = self.height.max(part.height + 1);
    }
}

/// One pass over all that the root reaches, visiting each schema once.
struct Survey<'d, 's> {
    document: &'d Document<'s>,
    /// `None` while a schema's own parts are being visited.
    extents: HashMap<Address, Option<Extent>>,
    chains: HashMap<Address, Extent>,
    /// Every target of a reference, and whether it leads back to itself.
    targets: Vec<(&'s Value, String, bool)>,
    target_index: HashMap<Address, usize>,
    written_weight: usize,
}

impl<'d, 's> Survey<'d, 's> {
    fn of(document: &'d Document<'s>) -> Result<Vec<(&'s Value, String)>, Problem> {
        let mut survey = Self {
            document,
            extents: HashMap::new(),
            chains: HashMap::new(),
            targets: Vec::new(),
            target_index: HashMap::new(),
            written_weight: 0,
        };
        let weight = survey.visit(document.root, 0)?.weight;
        if weight > MAX_WEIGHT && weight / MAX_GROWTH > survey.written_weight {
            let message = format!("the references would expand to more than {} MiB when inlined", MAX_WEIGHT >> 20);
            return Err(Problem::new("", message));
        }
        let kept = survey.targets.into_iter().filter(|(.., recursive)| *recursive || weight > INLINE_WEIGHT);
        Ok(kept.map(|(schema, name, _)| (schema, name)).collect())
    }

    fn visit(&mut self, schema: &'s Value, depth: usize) -> Result<Extent, Problem> {
        match self.extents.get(&Address::from(schema)) {
            Some(Some(extent)) if depth + extent.height <= MAX_DEPTH => return Ok(*extent),
            Some(None) => {
                *self.target(schema, "") = true;
                return Ok(Extent::default());
            }
            None if depth <= MAX_DEPTH => self.extents.insert(schema, None),
            _ => return Err(too_deep()),
        };
        self.chain(schema, 0)?;
        let mut extent = Extent::default();
        let mut own_weight = SCHEMA_WEIGHT;
        for (keyword, value) in self.document.keywords(schema) {
            own_weight += keyword.len() + if holds_schemas(keyword) { 0 } else { weigh(value) };
            for (step, child) in self.below(keyword, value)? {
                if keyword == "$ref" {
                    self.target(child, value.as_str().unwrap_or_default());
                }
                let part =
                    self.visit(child, depth + 1).map_err(|problem| problem.under(&format!("/{keyword}{step}")))?;
                own_weight += step.len();
                extent.add(part);
            }
        }
        self.written_weight += own_weight;
        extent.weight = extent.weight.saturating_add(own_weight);
        self.extents.insert(schema, Some(extent));
        Ok(extent)
    }

    /// Measures the schemas that apply to one value, each with a weight of one. A cycle has no end.
    fn chain(&mut self, schema: &'s Value, before: usize) -> Result<Extent, Problem> {
        let known = self.chains.get(&Address::from(schema)).copied();
        if before + known.unwrap_or_default().height > MAX_CHAIN {
            let message = format!(
                "references go round in a circle, or on for over {MAX_CHAIN} steps, without reaching a property or an item"
            );
            return Err(Problem::new("", message));
        }
        if let Some(extent) = known {
            return Ok(extent);
        }
        let mut extent = Extent { weight: 1, height: 0 };
        for (keyword, value) in self.document.keywords(schema) {
            if keyword == "$ref" || IN_PLACE.contains(&keyword) {
                // A broken reference is reported by `visit`, which knows its place.
                for (step, child) in self.below(keyword, value).unwrap_or_default() {
                    let placed = |problem: Problem| {
                        if before == 0 { problem.under(&format!("/{keyword}{step}")) } else { problem }
                    };
                    extent.add(self.chain(child, before + 1).map_err(placed)?);
                }
            }
        }
        if extent.weight > MAX_APPLYING {
            return Err(Problem::new(
                "",
                format!("the references would expand to over {MAX_APPLYING} schemas for one value"),
            ));
        }
        self.chains.insert(schema, extent);
        Ok(extent)
    }

    fn below(&self, keyword: &str, value: &'s Value) -> Result<Vec<(String, &'s Value)>, Problem> {
        if keyword != "$ref" || self.document.has_scoped_references {
            return Ok(subschemas(keyword, value));
        }
        let target = self.document.resolve(value).ok_or_else(|| {
            let why = match value.as_str() {
                Some(outside) if !outside.starts_with('#') => "is outside this schema, and nothing is ever fetched",
                _ => "leads to no schema",
            };
            Problem::new("/$ref", format!("the reference {value} {why}"))
        })?;
        Ok(vec![(String::new(), target)])
    }

    /// Notes a target under the last step of its reference, and gives its "recursive" flag.
    fn target(&mut self, schema: &'s Value, reference: &str) -> &mut bool {
        let index = *self.target_index.entry(schema).or_insert_with(|| {
            let last_step = reference.rsplit('/').next().unwrap_or_default();
            let name: String = last_step.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(64).collect();
            self.targets.push((schema, if name.is_empty() { "Root".into() } else { name }, false));
            self.targets.len() - 1
        });
        &mut self.targets[index].2
    }
}

fn too_deep() -> Problem {
    Problem::new("", format!("schemas nest more than {MAX_DEPTH} deep"))
}

/// About how many bytes a value takes as text.
pub(crate) fn weigh(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 4,
        Value::Array(items) => 4 + items.iter().map(weigh).sum::<usize>(),
        Value::Object(members) => {
            SCHEMA_WEIGHT + members.iter().map(|(key, value)| key.len() + weigh(value)).sum::<usize>()
        }
        _ => 4,
    }
}
