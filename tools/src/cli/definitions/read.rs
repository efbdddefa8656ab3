//! Reads tool definitions as any API, or a person, writes them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::openapi;
use super::unread::{self, INPUTS, OUTPUTS};
use crate::json::Tape;
use crate::schema::Problem;

pub const TEXT: &str = "input";
const TWICE: &str = "the key appears more than once, with different values";
const WRAPPERS: [&str; 2] = ["function", "toolSpec"];
const DECLARATIONS: [&str; 2] = ["functionDeclarations", "function_declarations"];

/// One function tool, whatever its dialect.
#[derive(Debug, Clone)]
pub struct Definition {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    /// It takes plain text, as its one property [`TEXT`].
    pub is_freeform: bool,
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
    /// The pointers of keys that came twice, less those already blamed on an entry.
    twice: BTreeSet<String>,
}

/// Reads an array of definitions, an object that has one under `tools`, or a single definition.
pub fn file(text: &str) -> Result<Definitions, Problem> {
    let tape = Tape::parse(text).map_err(|error| Problem::new("", error.to_string()))?;
    let found = read(&tape.root().to_value(), tape.conflicting_keys().collect())?;
    match found.twice.first() {
        Some(pointer) => Err(Problem::new(pointer, TWICE)),
        None => Ok(found),
    }
}

pub fn definitions(document: &Value) -> Result<Definitions, Problem> {
    read(document, BTreeSet::new())
}

fn read(document: &Value, twice: BTreeSet<String>) -> Result<Definitions, Problem> {
    let places = ["/tools", "/toolConfig/tools", "/result/tools"];
    let place = places.into_iter().find(|place| document.pointer(place).is_some()).unwrap_or_default();
    let mut found = Definitions { twice, ..Definitions::default() };
    match document.pointer(place) {
        Some(list @ Value::Array(_)) => found.list(list, place, false)?,
        Some(entry) if DECLARATIONS.iter().chain(&WRAPPERS).chain(&INPUTS).any(|key| entry.get(key).is_some()) => {
            found.entry(entry, place, false)?
        }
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
        // `0` is the character after `/`.
        let twice: Vec<_> = self.twice.extract_if(format!("{place}/")..format!("{place}0"), |_| true).collect();
        if let Some(pointer) = twice.first() {
            return Err(Problem::new(pointer, TWICE));
        }
        if let Some((key, inner)) = first(&WRAPPERS) {
            unread::refuse_strays_beside(key, fields, place)?;
            return self.entry(inner, &format!("{place}/{key}"), is_gemini);
        }
        if entry["type"] == "custom" && first(&INPUTS).is_none() {
            self.tools.push(custom(entry.get("custom").unwrap_or(entry), place)?);
            return Ok(());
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
            Some((key, schema)) => {
                unread::refuse_bare_fields(schema, &format!("{place}/{key}"))?;
                unread::refuse_misspelt_keywords(schema, &format!("{place}/{key}"))?;
            }
            None => unread::refuse_stray_schema(fields, place)?,
        }
        unread::refuse_strays_beside(input.as_ref().map_or("parameters", |(key, _)| key), fields, place)?;
        self.tools.push(Definition {
            name,
            description: if entry["description"].is_null() { "" } else { text("description")? }.into(),
            input_schema: input.map_or_else(|| json!({ "type": "object", "properties": {} }), |(_, schema)| schema),
            output_schema: first(&OUTPUTS).map(schema),
            is_freeform: false,
            fields: entry.clone(),
        });
        Ok(())
    }
}

/// OpenAI's custom tool. Its grammar stands in the property's description, so that a comparison notices a change.
fn custom(entry: &Value, place: &str) -> Result<Definition, Problem> {
    let name = entry["name"].as_str().ok_or_else(|| Problem::new(place, "expected a custom tool with a `name`"))?;
    let grammar = entry["format"].get("grammar").unwrap_or(&entry["format"])["definition"].as_str();
    let text = json!({ "type": "string", "description": grammar.unwrap_or_default() });
    Ok(Definition {
        name: name.into(),
        description: entry["description"].as_str().unwrap_or_default().into(),
        input_schema: json!({ "type": "object", "properties": { TEXT: text }, "required": [TEXT] }),
        output_schema: None,
        is_freeform: true,
        fields: entry.clone(),
    })
}
