//! The `tool_usage` format: a JSON array of `{"name", "args"}`.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::Record;
use crate::encoding::unmarked;
use crate::json::Tape;

/// Tool calls in the order they were made. It serialises as a `tool_usage` array.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct UsageLog {
    uses: Vec<ToolUse>,
    warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
struct ToolUse {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Map<String, Value>>,
}

/// Text that is not a usage log.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct UsageError(Fault);

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("tool_usage is not valid JSON: {0}")]
    Syntax(serde_json::Error),
    #[error(r#"tool_usage must be an array such as [{{"name":"read_file"}}], not {0}"#)]
    NotAnArray(&'static str),
    #[error("tool_usage has the key {0:?} twice, with different values")]
    Twice(String),
    #[error("the tool_usage item at index {index} {fault}")]
    Item { index: usize, fault: String },
}

impl UsageLog {
    /// Reads a `tool_usage` array, or an object that has one under that key.
    ///
    /// The deprecated keys `tool` and `params` are read as `name` and `args`, with a
    /// [warning](Self::warnings). Other keys are ignored.
    pub fn parse(json: &str) -> Result<Self, UsageError> {
        let json = unmarked(json);
        let mut root: Value = serde_json::from_str(json).map_err(|error| UsageError(Fault::Syntax(error)))?;
        let twice = Tape::parse(json).ok().and_then(|tape| tape.conflicting_keys().next());
        if let Some(pointer) = twice {
            return Err(UsageError(Fault::Twice(pointer)));
        }
        let items = match root.get_mut("tool_usage").map(Value::take).unwrap_or(root) {
            Value::Array(items) => items,
            other => return Err(UsageError(Fault::NotAnArray(kind(&other)))),
        };
        let mut log = Self::default();
        for (index, item) in items.into_iter().enumerate() {
            log.push(index, item).map_err(|fault| UsageError(Fault::Item { index, fault }))?;
        }
        Ok(log)
    }

    /// One item for each record, whatever its status, with secret arguments masked.
    ///
    /// A call that came without a name is left out, since the format cannot hold it.
    pub fn from_records<'a>(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let named = records.into_iter().filter(|record| !record.is_undo() && !record.name().trim().is_empty());
        let uses = named.map(|record| ToolUse {
            name: record.name().to_owned(),
            args: match record.input() {
                Value::Object(args) => Some(args),
                _ => None,
            },
        });
        Self { uses: uses.collect(), warnings: Vec::new() }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.uses.iter().map(|item| item.name.as_str())
    }

    /// One sentence for each item that was read from deprecated keys.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn push(&mut self, index: usize, item: Value) -> Result<(), String> {
        let Value::Object(mut item) = item else { return Err(format!("is {}, not an object", kind(&item))) };
        item.retain(|_, value| !value.is_null());
        let mut renames = Vec::new();
        let mut take = |key: &'static str, deprecated: &'static str| {
            item.remove(key).map(|value| (key, value)).or_else(|| {
                let value = item.remove(deprecated)?;
                renames.push(format!("`{key}` for `{deprecated}`"));
                Some((deprecated, value))
            })
        };
        let name = match take("name", "tool") {
            Some((_, Value::String(name))) if !name.trim().is_empty() => name,
            Some((key, Value::String(_))) => return Err(format!("has an empty `{key}`")),
            Some((key, other)) => return Err(format!("has {} for `{key}`, not a string", kind(&other))),
            None => return Err("has no `name`".into()),
        };
        let args = match take("args", "params") {
            Some((_, Value::Object(args))) => Some(args),
            Some((key, other)) => return Err(format!("has {} for `{key}`, not an object", kind(&other))),
            None => None,
        };
        if !renames.is_empty() {
            let renames = renames.join(" and ");
            self.warnings
                .push(format!("the tool_usage item at index {index} is in a deprecated form: write {renames}"));
        }
        self.uses.push(ToolUse { name, args });
        Ok(())
    }
}

impl Serialize for UsageLog {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.uses.serialize(serializer)
    }
}

impl UsageError {
    /// The index of the faulty item, counted from 0, unless the text as a whole is at fault.
    pub fn index(&self) -> Option<usize> {
        match self.0 {
            Fault::Item { index, .. } => Some(index),
            _ => None,
        }
    }
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}
