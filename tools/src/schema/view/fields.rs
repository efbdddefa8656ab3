//! How each target is told that a field is required, or may be left out.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::target::Target;
use super::unions;
use super::{Rewriter, sorted_mut};
use crate::json::pointer_step;
use crate::schema::keywords::{Keywords, all_schemas, names};
use crate::schema::normal::{describe, names_null};

impl Rewriter {
    /// Settles how each field says that it may be left out, and gives the optional ones.
    pub fn fields(&mut self, schema: &mut Keywords) -> Vec<String> {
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

/// OpenAI's strict mode has no optional fields: the model writes `null`, which is read as absence.
pub(super) fn require_all(schema: &mut Keywords, optional: &[String]) {
    let Some(Value::Object(fields)) = schema.get_mut("properties") else { return };
    for name in optional {
        fields.get_mut(name).into_iter().for_each(unions::with_null);
    }
    let all = sorted_mut(fields).map(|(name, _)| name).collect();
    schema.insert("required".into(), all);
}
