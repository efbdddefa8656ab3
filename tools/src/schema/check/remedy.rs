//! Words for a schema that is not valid, with the cure where the mistake is a common one.

use crate::schema::Problem;
use jsonschema::{ValidationError, error::ValidationErrorKind as Broken};
use serde_json::Value;

const TYPES: &str = "`type` is one of string, number, integer, boolean, array, object and null, or a list of them";
const REQUIRED: &str = "`required` is a list of names, beside `properties`";
const PATTERN: &str = "a pattern is read strictly, much as under JavaScript's `u` flag: escape a `-` beside a class \
                       (`[\\w\\-.]`) and a literal bracket or brace, and write `[\\s\\S]` for `[^]`";

pub(super) fn invalid_schema(schema: &Value, error: &ValidationError<'_>) -> Problem {
    let pointer = error.instance_path().as_str();
    let mut steps = pointer.rsplit('/');
    // Under `properties` these words are the names of parameters.
    let keyword = steps.next().filter(|_| steps.next() != Some("properties"));
    let remedy = match (error.kind(), keyword, schema.pointer(pointer)) {
        (Broken::Format { format }, ..) if format == "regex" => Some(PATTERN),
        (_, Some("type"), _) => Some(TYPES),
        (_, Some("required"), Some(Value::Bool(_))) => Some(REQUIRED),
        _ => None,
    };
    let remedy = remedy.map(|remedy| format!("; {remedy}")).unwrap_or_default();
    Problem::new(pointer, format!("not a valid schema: {error}{remedy}"))
}
