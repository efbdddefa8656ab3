//! Reads tool definitions as any API, or a person, writes them.

use serde_json::{Value, json};

use super::openapi;
use crate::json::pointer_step;
use crate::schema::keywords::{Keywords, is_annotation};
use crate::schema::{Kinds, Problem};

const DECLARATIONS: [&str; 2] = ["functionDeclarations", "function_declarations"];
const INPUTS: [&str; 5] =
    ["parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"];
const OUTPUTS: [&str; 5] = ["output_schema", "outputSchema", "responseJsonSchema", "response_json_schema", "response"];

/// One function tool, whatever its dialect.
#[derive(Debug, Clone)]
pub struct Definition {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    /// The object that holds the name, for whatever else it says: `strict`, `annotations`.
    pub fields: Value,
}

#[derive(Debug, Default)]
pub struct Definitions {
    pub tools: Vec<Definition>,
    /// Entries that are not function tools, such as a provider's own web search.
    pub skipped: Vec<Problem>,
    /// Entries that could not be read.
    pub broken: Vec<Problem>,
}

/// Reads an array of definitions, or an object that has one under `tools`.
pub fn definitions(document: &Value) -> Result<Definitions, Problem> {
    let places = ["/tools", "/toolConfig/tools", "/result/tools"];
    let place = places.into_iter().find(|place| document.pointer(place).is_some()).unwrap_or_default();
    let mut found = Definitions::default();
    match document.pointer(place) {
        Some(list @ Value::Array(_)) => found.list(list, place, false)?,
        Some(entry) if DECLARATIONS.iter().any(|key| entry.get(key).is_some()) => found.entry(entry, place, false)?,
        _ => {
            return Err(Problem::new(
                place,
                "expected an array of tool definitions, or an object with one under `tools`",
            ));
        }
    }
    Ok(found)
}

impl Definitions {
    fn list(&mut self, list: &Value, place: &str, is_gemini: bool) -> Result<(), Problem> {
        let entries = list.as_array().ok_or_else(|| Problem::new(place, "expected an array of tool definitions"))?;
        for (index, entry) in entries.iter().enumerate() {
            let read = self.entry(entry, &format!("{place}/{index}"), is_gemini);
            self.broken.extend(read.err());
        }
        Ok(())
    }

    fn entry(&mut self, entry: &Value, place: &str, is_gemini: bool) -> Result<(), Problem> {
        let fields =
            entry.as_object().ok_or_else(|| Problem::new(place, "expected a tool definition, which is an object"))?;
        let first = |keys: &[&'static str]| {
            keys.iter().find_map(|key| Some((*key, fields.get(*key).filter(|value| !value.is_null())?)))
        };
        if let Some((key, list)) = first(&DECLARATIONS).or(first(&["tools"])) {
            return self.list(list, &format!("{place}/{key}"), key != "tools");
        }
        if let Some((key, inner)) = first(&["function", "toolSpec"]) {
            return self.entry(inner, &format!("{place}/{key}"), is_gemini);
        }
        let is_other_kind = entry["type"].as_str().is_some_and(|kind| !matches!(kind, "function" | "object"));
        let is_bare_switch =
            fields.values().any(Value::is_object) && fields.values().all(|value| value.is_object() || value.is_null());
        // A provider's own tool may have a name or parameters, and does not have both.
        let is_nameless_kind = is_other_kind && first(&["name"]).is_none();
        if is_nameless_kind || (first(&INPUTS).is_none() && (is_other_kind || is_bare_switch)) {
            self.skipped.push(Problem::new(place, "not a function tool"));
            return Ok(());
        }
        let text =
            |key: &str| entry[key].as_str().ok_or_else(|| Problem::new(format!("{place}/{key}"), "expected a string"));
        let schema = |(key, schema): (&str, &Value)| match schema.get("json") {
            Some(wrapped) if key == "inputSchema" => wrapped.clone(),
            _ if matches!(key, "parameters" | "response") && (is_gemini || openapi::has_capital_types(schema)) => {
                openapi::translated(schema)
            }
            _ => schema.clone(),
        };
        let name = text("name")?.into();
        let input = first(&INPUTS).map(|found| (found.0, schema(found)));
        match &input {
            Some((key, schema)) => refuse_bare_fields(schema, &format!("{place}/{key}"))?,
            None => refuse_stray_schema(fields, place)?,
        }
        self.tools.push(Definition {
            name,
            description: if entry["description"].is_null() { "" } else { text("description")? }.into(),
            input_schema: input.map_or_else(|| json!({ "type": "object", "properties": {} }), |(_, schema)| schema),
            output_schema: first(&OUTPUTS).map(schema),
            fields: entry.clone(),
        });
        Ok(())
    }
}

/// A definition whose schema is under some other key would take any arguments at all.
fn refuse_stray_schema(fields: &Keywords, place: &str) -> Result<(), Problem> {
    let is_stray = |(key, value): &(&String, &Value)| {
        let sounds_so =
            ["param", "schema", "args", "argument", "properties"].iter().any(|word| key.to_lowercase().contains(word));
        let looks_so = value["properties"].is_object() || value["type"] == "object";
        let holds_fields =
            value.is_object() || value.is_array() || value.as_str().is_some_and(|text| text.starts_with('{'));
        !OUTPUTS.contains(&key.as_str()) && holds_fields && (sounds_so || looks_so)
    };
    fields.iter().find(is_stray).map_or(Ok(()), |(key, _)| {
        let message = "this key is not read; the schema of the arguments belongs under `parameters`";
        Err(Problem::new(format!("{place}{}", pointer_step(key)), message))
    })
}

/// So would one that lists its fields where keywords belong, as unknown keywords are passed over.
fn refuse_bare_fields(schema: &Value, place: &str) -> Result<(), Problem> {
    let is_field = |(key, value): &(&String, &Value)| {
        let is_known =
            matches!(key.as_str(), "$defs" | "definitions" | "default" | "example" | "title" | "description");
        let is_typed = Kinds::of_type(value) != Kinds::NONE
            || ["type", "enum", "anyOf", "$ref", "description"].iter().any(|keyword| value.get(keyword).is_some());
        is_annotation(key) && !is_known && !key.starts_with("x-") && is_typed
    };
    let has_fields = ["properties", "$ref", "allOf", "anyOf", "oneOf"].iter().any(|key| schema.get(key).is_some());
    let keywords = schema.as_object().filter(|_| !has_fields);
    keywords.into_iter().flatten().find(is_field).map_or(Ok(()), |(key, _)| {
        let message = "this is no keyword of JSON Schema; a parameter belongs under `properties`";
        Err(Problem::new(format!("{place}{}", pointer_step(key)), message))
    })
}
