//! Reads tool definitions as any API, or a person, writes them.

use serde_json::{Value, json};

use crate::schema::Problem;
use crate::schema::keywords::{BOUNDS, Keywords, all_schemas, transform};

const DECLARATIONS: [&str; 2] = ["functionDeclarations", "function_declarations"];
const INPUTS: [&str; 5] =
    ["parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"];
const OUTPUTS: [&str; 5] = ["output_schema", "outputSchema", "responseJsonSchema", "response_json_schema", "response"];

/// One function tool, whatever its dialect.
#[derive(Debug, Clone)]
pub(crate) struct Definition {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    /// The object that holds the name, for whatever else it says: `strict`, `annotations`.
    pub fields: Value,
}

#[derive(Debug, Default)]
pub(crate) struct Definitions {
    pub tools: Vec<Definition>,
    /// Entries that are not function tools, such as a provider's own web search.
    pub skipped: Vec<Problem>,
    /// Entries that could not be read.
    pub broken: Vec<Problem>,
}

/// Reads an array of definitions, or an object that has one under `tools`.
pub(crate) fn definitions(document: &Value) -> Result<Definitions, Problem> {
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
        let is_bare_switch = !fields.is_empty() && fields.values().all(Value::is_object);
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
            _ if matches!(key, "parameters" | "response") && (is_gemini || has_capital_types(schema)) => {
                from_openapi(schema)
            }
            _ => schema.clone(),
        };
        self.tools.push(Definition {
            name: text("name")?.into(),
            description: if entry["description"].is_null() { "" } else { text("description")? }.into(),
            input_schema: first(&INPUTS).map_or_else(|| json!({ "type": "object", "properties": {} }), schema),
            output_schema: first(&OUTPUTS).map(schema),
            fields: entry.clone(),
        });
        Ok(())
    }
}

fn has_capital_types(schema: &Value) -> bool {
    all_schemas(schema).any(|(_, schema)| schema["type"] == "OBJECT")
}

/// Gemini's older `parameters`: types in capitals, `nullable`, and counts written as strings.
fn from_openapi(schema: &Value) -> Value {
    let mut schema = schema.clone();
    transform(&mut schema, &mut |schema: &mut Keywords| {
        for (theirs, ours) in [
            ("any_of", "anyOf"),
            ("min_items", "minItems"),
            ("max_items", "maxItems"),
            ("min_length", "minLength"),
            ("max_length", "maxLength"),
        ] {
            let value = schema.remove(theirs);
            schema.extend(value.map(|value| (ours.into(), value)));
        }
        for (_, bound) in
            schema.iter_mut().filter(|(keyword, _)| *keyword != "pattern" && BOUNDS.contains(&keyword.as_str()))
        {
            if let Some(count) = bound.as_str().and_then(|count| count.parse::<u64>().ok()) {
                *bound = count.into();
            }
        }
        let nullable = schema.remove("nullable") == Some(true.into());
        if let Some(Value::String(name)) = schema.get("type") {
            let name = name.to_ascii_lowercase();
            schema.insert("type".into(), if nullable && name != "null" { json!([name, "null"]) } else { name.into() });
        }
        for (keyword, null) in [("enum", Value::Null), ("anyOf", json!({ "type": "null" }))] {
            if let (true, Some(Value::Array(choices))) = (nullable, schema.get_mut(keyword)) {
                choices.push(null);
            }
        }
    });
    schema
}
