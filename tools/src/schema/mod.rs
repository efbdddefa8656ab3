//! Checking arguments against a tool's schema, and repairing those that are nearly right.

mod report;

pub use report::{Problem, Repair, RepairKind};

use crate::Limits;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;
use std::borrow::Cow;

pub(crate) fn input_of<T: JsonSchema>() -> Value {
    SchemaSettings::draft2020_12()
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

pub(crate) fn output_of<T: JsonSchema>() -> Value {
    SchemaSettings::draft2020_12()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// A JSON Schema, ready to check text against.
#[derive(Debug)]
pub(crate) struct Schema {
    json: Value,
    validator: jsonschema::Validator,
}

/// Arguments that fit their schema.
#[derive(Debug)]
pub(crate) struct Admitted<'t> {
    pub text: Cow<'t, str>,
    pub repairs: Vec<Repair>,
}

/// Arguments that do not.
#[derive(Debug)]
pub(crate) struct Rejected {
    pub problems: Vec<Problem>,
    /// The text, if it was valid JSON.
    pub parsed: Option<String>,
}

impl Schema {
    pub fn compile_input(json: Value) -> Result<Self, Vec<Problem>> {
        if json.get("type").is_some_and(|kind| kind != "object") {
            return Err(vec![Problem::new("/type", "the root must be an object")]);
        }
        Self::compile_output(json)
    }

    pub fn compile_output(json: Value) -> Result<Self, Vec<Problem>> {
        match jsonschema::options().offline().build(&json) {
            Ok(validator) => Ok(Self { json, validator }),
            Err(error) => Err(vec![Problem::new(
                error.instance_path().as_str(),
                error.to_string(),
            )]),
        }
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    pub fn admit<'t>(
        &self,
        text: &'t str,
        limits: &Limits,
        repair: bool,
    ) -> Result<Admitted<'t>, Rejected> {
        if text.len() > limits.argument_bytes {
            return Err(Rejected {
                problems: vec![Problem::new("", "larger than `argument_bytes`")],
                parsed: None,
            });
        }
        let (text, repairs) = match text.trim() {
            "" | "null" if repair => ("{}", vec![Repair::new("", RepairKind::EmptyArguments)]),
            _ => (text, Vec::new()),
        };
        match self.check(text) {
            Ok(()) => Ok(Admitted {
                text: text.into(),
                repairs,
            }),
            Err(problems) => Err(Rejected {
                problems,
                parsed: serde_json::from_str::<Value>(text)
                    .ok()
                    .map(|_| text.into()),
            }),
        }
    }

    pub fn check(&self, text: &str) -> Result<(), Vec<Problem>> {
        let value: Value = serde_json::from_str(text)
            .map_err(|error| vec![Problem::new("", error.to_string())])?;
        let problems: Vec<_> = self
            .validator
            .iter_errors(&value)
            .map(|error| Problem::new(error.instance_path().as_str(), error.masked().to_string()))
            .collect();
        if problems.is_empty() {
            Ok(())
        } else {
            Err(problems)
        }
    }

    pub fn has_secrets(&self) -> bool {
        !self.secret_pointers("").is_empty()
    }

    pub fn secret_pointers(&self, _text: &str) -> Vec<String> {
        let properties = self.json["properties"].as_object().into_iter().flatten();
        properties
            .filter(|(_, schema)| schema["x-secret"] == true)
            .map(|(name, _)| format!("/{name}"))
            .collect()
    }
}
