use std::collections::BTreeSet;

use serde_json::Value;

use crate::output::Payload;
use crate::schema::{Admitted, Aliases, Problem, Rejected, Schema};
use crate::{Limits, Part};

/// A tool's two schemas. One that does not compile is kept, to be reported with all other faults.
pub(crate) struct Schemas {
    input: Result<Schema, Broken>,
    /// The input schema with the defaults of its secrets, if it has any.
    input_as_given: Option<Value>,
    output: Option<Result<Schema, Broken>>,
    pub is_output_derived: bool,
}

struct Broken {
    json: Value,
    problems: Vec<Problem>,
}

fn json(schema: &Result<Schema, Broken>) -> &Value {
    schema.as_ref().map_or_else(|broken| &broken.json, Schema::json)
}

impl Schemas {
    pub fn compile(input: Value, output: Option<Value>, is_output_derived: bool) -> Self {
        let keep = |compile: fn(Value) -> Result<Schema, Vec<Problem>>, json: Value| {
            compile(json.clone()).map_err(|problems| Broken { json, problems })
        };
        let compiled = keep(Schema::compile_input, input.clone());
        Self {
            input_as_given: compiled.as_ref().is_ok_and(|schema| !schema.secret_defaults().is_empty()).then_some(input),
            input: compiled,
            is_output_derived,
            output: output.map(|json| keep(Schema::compile_output, json)),
        }
    }

    pub fn input_json(&self) -> &Value {
        json(&self.input)
    }

    /// What compiles to the same input schema again. It is not for showing.
    pub fn input_as_given(&self) -> &Value {
        self.input_as_given.as_ref().unwrap_or(self.input_json())
    }

    pub fn output_json(&self) -> Option<&Value> {
        self.output.as_ref().map(json)
    }

    /// The second names of parameters whose own some API refuses.
    pub fn aliases(&self) -> Option<&Aliases> {
        self.input.as_ref().ok().map(Schema::aliases).filter(|aliases| !aliases.is_empty())
    }

    pub fn faults(&self) -> impl Iterator<Item = String> {
        let sides = [("input", Some(&self.input)), ("output", self.output.as_ref())];
        let broken = sides.into_iter().filter_map(|(side, schema)| Some((side, schema?.as_ref().err()?)));
        broken.flat_map(|(side, broken)| broken.problems.iter().map(move |problem| format!("{side} schema: {problem}")))
    }

    pub fn admit<'t>(&self, text: &'t str, limits: &Limits, repair: bool) -> Result<Admitted<'t>, Rejected> {
        match &self.input {
            Ok(schema) => schema.admit(text, limits, repair),
            Err(broken) => Err(Rejected { problems: broken.problems.clone(), parsed: None }),
        }
    }

    pub fn has_secrets(&self) -> bool {
        self.input.as_ref().is_ok_and(Schema::has_secrets)
    }

    pub fn secret_pointers(&self, text: &str) -> Vec<String> {
        match &self.input {
            Ok(schema) if schema.has_secrets() => schema.secret_pointers(text),
            _ => Vec::new(),
        }
    }

    /// The values that the input's secret places have when they are not sent.
    pub fn secret_defaults(&self) -> &[Value] {
        self.input.as_ref().map_or(&[], Schema::secret_defaults)
    }

    pub fn output_has_secrets(&self) -> bool {
        matches!(&self.output, Some(Ok(schema)) if schema.has_secrets())
    }

    /// Adds the places that the output schema marks to the output's secrets.
    pub fn mark_secrets(&self, output: &mut Payload) {
        let Some(Ok(schema)) = &self.output else { return };
        let pointers = if output.has_parts {
            let whole = output.to_output();
            let parts = whole.parts().iter().enumerate().filter_map(|(index, part)| match part {
                Part::Json(data) => Some((format!("/parts/{index}/json"), data)),
                _ => None,
            });
            let places = parts.chain(whole.structured.iter().map(|data| ("/structured".to_owned(), data)));
            let within = |(place, data): (String, &Value)| {
                schema.secret_pointers(&data.to_string()).into_iter().map(move |pointer| format!("{place}{pointer}"))
            };
            places.flat_map(within).collect()
        } else {
            schema.secret_pointers(&output.json)
        };
        let all: BTreeSet<_> = pointers.into_iter().chain(output.secrets().iter().cloned()).collect();
        output.secrets = (!all.is_empty()).then(|| all.into_iter().collect());
    }

    pub fn check_output(&self, output: &Payload) -> Result<(), Vec<Problem>> {
        let Some(schema) = &self.output else { return Ok(()) };
        let schema = schema.as_ref().map_err(|broken| broken.problems.clone())?;
        if !output.has_parts {
            return schema.check(&output.json).map_err(|problems| self.advised(problems));
        }
        match output.to_output().first_json() {
            Some(value) => schema.check(&value.to_string()),
            None => Err(vec![Problem::new("", "expected a JSON part, since the tool has an output schema")]),
        }
    }

    /// A Rust value has the wrong type for its own schema only if it is written in a way that schemars did not see.
    #[cold]
    fn advised(&self, mut problems: Vec<Problem>) -> Vec<Problem> {
        if self.is_output_derived && problems.iter().any(|problem| problem.message().starts_with("expected ")) {
            let advice =
                "a field with `serialize_with` needs `#[schemars(with = \"..\")]` to name the type that it writes";
            problems.push(Problem::new("", advice));
        }
        problems
    }
}

/// A heading followed by one line for each bad place.
pub(crate) fn list_problems(heading: &str, problems: &[Problem]) -> String {
    problems.iter().fold(format!("{heading}:"), |text, problem| format!("{text}\n- {problem}"))
}
