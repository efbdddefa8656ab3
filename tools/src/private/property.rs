//! Builds the schema of a generated argument struct.

use super::docs::unindented;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::{Map, Value};

/// The keywords that bound a length, by the type they apply to.
const LENGTHS: [(&str, &str, &str); 3] = [
    ("string", "minLength", "maxLength"),
    ("array", "minItems", "maxItems"),
    ("object", "minProperties", "maxProperties"),
];

/// How far references and unions are followed to learn a type; recursive types never end.
const MAX_DEPTH: usize = 8;

/// One parameter, with what its doc comment and `#[arg]` add to the schema of its type.
pub struct Property {
    name: &'static str,
    required: bool,
    of_type: fn(&mut SchemaGenerator) -> Schema,
    keywords: Map<String, Value>,
    min_length: Option<usize>,
    max_length: Option<usize>,
}

#[diagnostic::on_unimplemented(message = "`range` takes numbers, not `{Self}`", label = "write an integer or a float")]
pub trait Bound: Serialize {}

macro_rules! bounds {
    ($($number:ty)*) => { $(#[diagnostic::do_not_recommend] impl Bound for $number {})* };
}
bounds!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

impl Property {
    pub(super) fn new(name: &'static str, required: bool, of_type: fn(&mut SchemaGenerator) -> Schema) -> Self {
        Self { name, required, of_type, keywords: Map::new(), min_length: None, max_length: None }
    }

    pub fn description(self, lines: &[&str]) -> Self {
        self.with("description", unindented(lines))
    }

    pub fn secret(self) -> Self {
        self.with("x-secret", true)
    }

    /// Makes the property optional, and shows the value if it has a JSON form. A secret one is
    /// taken out again when the schema is compiled.
    pub fn default(mut self, value: Option<Value>) -> Self {
        self.required = false;
        match value {
            Some(value) => self.with("default", value),
            None => self.with(crate::schema::UNWRITTEN_DEFAULT, true),
        }
    }

    pub fn minimum(self, bound: impl Bound) -> Self {
        self.with("minimum", bound)
    }

    pub fn maximum(self, bound: impl Bound) -> Self {
        self.with("maximum", bound)
    }

    pub fn min_length(self, length: usize) -> Self {
        Self { min_length: Some(length), ..self }
    }

    pub fn max_length(self, length: usize) -> Self {
        Self { max_length: Some(length), ..self }
    }

    pub fn pattern(self, pattern: &str) -> Self {
        self.with("pattern", pattern)
    }

    pub fn example(self, example: impl Serialize) -> Self {
        self.with("examples", [example])
    }

    /// A value with no JSON form, such as a bound of NaN, becomes `null`: the runtime reports that.
    fn with(mut self, keyword: &str, value: impl Serialize) -> Self {
        self.keywords.insert(keyword.into(), json(&value).unwrap_or_default());
        self
    }

    fn schema(&self, generator: &mut SchemaGenerator) -> Value {
        let mut schema = (self.of_type)(generator);
        let mut keywords = self.keywords.clone();
        let fitting = LENGTHS.into_iter().filter(|(kind, ..)| admits(schema.as_value(), kind, generator, MAX_DEPTH));
        let fitting: Vec<_> = fitting.collect();
        // A length that fits no type is written all the same, so that building the runtime reports it.
        for &(_, min, max) in if fitting.is_empty() { &LENGTHS[..1] } else { &fitting } {
            let bounds = [(min, self.min_length), (max, self.max_length)];
            keywords.extend(bounds.into_iter().filter_map(|(keyword, length)| Some((keyword.into(), length?.into()))));
        }
        for (keyword, value) in keywords {
            narrow(schema.ensure_object(), keyword, value);
        }
        schema.to_value()
    }
}

pub fn object(generator: &mut SchemaGenerator, properties: &[Property]) -> Schema {
    let schemas = properties.iter().map(|property| (property.name.to_owned(), property.schema(generator)));
    let mut object = json_schema!({ "type": "object", "properties": schemas.collect::<Map<_, _>>() });
    let required: Vec<_> =
        properties.iter().filter(|property| property.required).map(|property| property.name).collect();
    if !required.is_empty() {
        object.insert("required".into(), required.into());
    }
    object
}

/// Goes through text, because `to_value` widens an `f32` and so turns 0.7 into 0.699999988.
pub(super) fn json(value: &impl Serialize) -> Option<Value> {
    serde_json::from_str(&crate::json::to_text(value).ok()?).ok()
}

/// Adds a keyword without loosening what the type itself demands, which the decoder enforces.
fn narrow(schema: &mut Map<String, Value>, keyword: String, value: Value) {
    let looser = match (schema.get(&keyword).and_then(Value::as_f64), value.as_f64()) {
        (Some(old), Some(new)) if keyword.starts_with("min") => new < old,
        (Some(old), Some(new)) if keyword.starts_with("max") => new > old,
        _ => false,
    };
    if keyword == "pattern" && schema.contains_key("pattern") {
        if let Value::Array(all) = schema.entry("allOf").or_insert(Value::Array(Vec::new())) {
            all.push(serde_json::json!({ "pattern": value }));
        }
    } else if !looser {
        schema.insert(keyword, value);
    }
}

/// Whether a value of this JSON type may fit the schema.
fn admits(schema: &Value, kind: &str, generator: &SchemaGenerator, depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return true };
    let admits = |schema| admits(schema, kind, generator, depth);
    if let Some(Value::String(reference)) = schema.get("$ref") {
        let definition = reference.rsplit('/').next().and_then(|name| generator.definitions().get(name));
        return definition.is_none_or(admits);
    }
    match (schema.get("type"), schema.get("anyOf").or(schema.get("oneOf"))) {
        (Some(Value::Array(kinds)), _) => kinds.iter().any(|one| one == kind),
        (Some(one), _) => one == kind,
        (None, Some(Value::Array(branches))) => branches.iter().any(admits),
        _ => true,
    }
}
