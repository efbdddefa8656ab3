use serde_json::Value;

use crate::Limits;
use crate::output::Payload;
use crate::schema::{Admitted, Aliases, Problem, Rejected, Schema};

/// A tool's two schemas. One that does not compile is kept, to be reported with all other faults.
pub(crate) struct Schemas {
    input: Result<Schema, Broken>,
    output: Option<Result<Schema, Broken>>,
}

struct Broken {
    json: Value,
    problems: Vec<Problem>,
}

fn json(schema: &Result<Schema, Broken>) -> &Value {
    schema.as_ref().map_or_else(|broken| &broken.json, Schema::json)
}

impl Schemas {
    pub fn compile(input: Value, output: Option<Value>) -> Self {
        let keep = |compile: fn(Value) -> Result<Schema, Vec<Problem>>, json: Value| {
            compile(json.clone()).map_err(|problems| Broken { json, problems })
        };
        Self {
            input: keep(Schema::compile_input, input),
            output: output.map(|json| keep(Schema::compile_output, json)),
        }
    }

    pub fn input_json(&self) -> &Value {
        json(&self.input)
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
    #[allow(dead_code, reason = "masking does not call it yet")]
    pub fn secret_defaults(&self) -> &[Value] {
        self.input.as_ref().map_or(&[], Schema::secret_defaults)
    }

    pub fn output_has_secrets(&self) -> bool {
        matches!(&self.output, Some(Ok(schema)) if schema.has_secrets())
    }

    /// Where the JSON text that the output schema describes holds secrets.
    #[allow(dead_code, reason = "masking does not call it yet")]
    pub fn output_secret_pointers(&self, text: &str) -> Vec<String> {
        match &self.output {
            Some(Ok(schema)) => schema.secret_pointers(text),
            _ => Vec::new(),
        }
    }

    pub fn check_output(&self, output: &Payload) -> Result<(), Vec<Problem>> {
        let Some(schema) = &self.output else { return Ok(()) };
        let schema = schema.as_ref().map_err(|broken| broken.problems.clone())?;
        if !output.has_parts {
            return schema.check(&output.json);
        }
        match output.to_output().first_json() {
            Some(value) => schema.check(&value.to_string()),
            None => Err(vec![Problem::new("", "expected a JSON part, since the tool has an output schema")]),
        }
    }
}

/// A heading followed by one line for each bad place.
pub(crate) fn list_problems(heading: &str, problems: &[Problem]) -> String {
    problems.iter().fold(format!("{heading}:"), |text, problem| format!("{text}\n- {problem}"))
}
