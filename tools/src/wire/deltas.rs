//! Joins the deltas of a message, for the APIs that stream one as partial copies of itself.

use std::mem;

use serde_json::{Map, Value, json};

/// Members whose strings arrive in pieces. Any other string is repeated whole.
const PIECEWISE: [&str; 9] = [
    "content",
    "reasoning",
    "reasoning_content",
    "reasoning_text",
    "refusal",
    "summary",
    "text",
    "thinking",
    "transcript",
];

/// Adds a delta to what has come so far. It recurses no deeper than serde_json parses.
pub(crate) fn merge(whole: &mut Map<String, Value>, delta: Map<String, Value>) {
    for (key, piece) in delta {
        let is_piecewise = PIECEWISE.contains(&key.as_str());
        if piece.is_null() {
            continue;
        }
        match (whole.entry(key).or_insert(Value::Null), piece) {
            (Value::String(text), Value::String(piece)) if is_piecewise => text.push_str(&piece),
            (Value::Object(members), Value::Object(piece)) => merge(members, piece),
            (Value::Array(items), Value::Array(pieces)) => merge_items(items, pieces),
            (known, piece) if piece == "" && !known.is_null() => {}
            // Mistral goes back and forth between plain text and a list of parts.
            (Value::Array(items), text @ Value::String(_)) => merge_items(items, text_parts(text)),
            (known @ Value::String(_), Value::Array(pieces)) => {
                let mut items = text_parts(mem::take(known));
                merge_items(&mut items, pieces);
                *known = items.into();
            }
            (known, piece) => *known = piece,
        }
    }
}

fn merge_items(items: &mut Vec<Value>, pieces: Vec<Value>) {
    for piece in pieces {
        match (items.last_mut(), piece) {
            (Some(Value::Object(last)), Value::Object(piece)) if continues(last, &piece) => {
                merge(last, piece);
            }
            (_, piece) => items.push(piece),
        }
    }
}

/// Whether a part goes on where the last one stopped, as a block of reasoning does until it is signed.
fn continues(last: &Map<String, Value>, piece: &Map<String, Value>) -> bool {
    let is_same = |key| agree(known(last, key), known(piece, key)) != Some(false);
    let is_prose = PIECEWISE.iter().any(|key| last.contains_key(*key));
    is_prose && known(last, "signature").is_none() && ["type", "index", "id"].into_iter().all(is_same)
}

fn known<'p>(part: &'p Map<String, Value>, key: &str) -> Option<&'p Value> {
    part.get(key).filter(|member| !member.is_null() && *member != "")
}

fn text_parts(text: Value) -> Vec<Value> {
    let part = (text != "").then(|| json!({"type": "text", "text": text}));
    part.into_iter().collect()
}

/// The text of a `content`, which is a string or a list of parts.
pub(crate) fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part.get("text")?.as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    }
}

/// Whether two labels are equal, if both are known.
pub(crate) fn agree<T: PartialEq>(one: Option<T>, other: Option<T>) -> Option<bool> {
    Some(one? == other?)
}
