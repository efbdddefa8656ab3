//! The single-place subset of JSONPath (RFC 9535) that Gemini's split arguments are addressed with.

use serde_json::{Map, Value};

/// Keeps the value within what serde_json can write and drop without running out of stack.
const MAX_STEPS: usize = 120;

const BAD_PATH: &str = "`jsonPath` is not a path to one place";
const CONFLICT: &str = "`jsonPath` contradicts the arguments so far";

enum Step {
    Member(String),
    Item(usize),
}

/// The place that `path` names, made as `null` if it is new. An array grows by one item at most.
pub(super) fn place<'v>(mut value: &'v mut Value, path: &str) -> Result<&'v mut Value, &'static str> {
    let mut rest = path.strip_prefix('$').ok_or(BAD_PATH)?;
    for _ in 0..=MAX_STEPS {
        if rest.is_empty() {
            return Ok(value);
        }
        let step;
        (step, rest) = next_step(rest).ok_or(BAD_PATH)?;
        value = descend(value, step).ok_or(CONFLICT)?;
    }
    Err("`jsonPath` nests too deeply")
}

fn descend(value: &mut Value, step: Step) -> Option<&mut Value> {
    if value.is_null() {
        *value = match step {
            Step::Member(_) => Value::Object(Map::new()),
            Step::Item(_) => Value::Array(Vec::new()),
        };
    }
    match (value, step) {
        (Value::Object(members), Step::Member(key)) => Some(members.entry(key).or_insert(Value::Null)),
        (Value::Array(items), Step::Item(index)) => {
            if index == items.len() {
                items.push(Value::Null);
            }
            items.get_mut(index)
        }
        _ => None,
    }
}

fn next_step(path: &str) -> Option<(Step, &str)> {
    if let Some(rest) = path.strip_prefix('.') {
        let (key, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        return (!key.is_empty()).then(|| (Step::Member(key.to_owned()), rest));
    }
    let rest = path.strip_prefix('[')?;
    if rest.starts_with(['\'', '"']) {
        let (key, rest) = quoted(rest)?;
        return Some((Step::Member(key), rest.strip_prefix(']')?));
    }
    let (index, rest) = rest.split_once(']')?;
    Some((Step::Item(index.parse().ok()?), rest))
}

/// A name in either kind of quotes, decoded as the JSON string it is but for the quotes.
fn quoted(text: &str) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let quote = characters.next()?;
    let mut json = String::from('"');
    loop {
        match characters.next()? {
            closing if closing == quote => break,
            '"' => json.push_str("\\\""),
            '\\' => match characters.next()? {
                '\'' => json.push('\''),
                escaped => json.extend(['\\', escaped]),
            },
            other => json.push(other),
        }
    }
    json.push('"');
    Some((serde_json::from_str(&json).ok()?, characters.as_str()))
}
