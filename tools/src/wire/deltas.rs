//! Joins the deltas of a message, for the APIs that stream one as partial copies of itself.

use std::mem;

use serde_json::{Map, Value, json};

use super::meter::Meter;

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

/// Adds a delta to what has come so far, and gives back what that did not grow by.
/// It recurses no deeper than serde_json parses.
pub(crate) fn merge(whole: &mut Map<String, Value>, delta: Map<String, Value>, meter: &mut Meter) {
    meter.refund(1);
    for (key, piece) in delta {
        let is_piecewise = PIECEWISE.contains(&key.as_str());
        let Some(known) = whole.get_mut(&key).filter(|known| !known.is_null()) else {
            meter.refund(if piece.is_null() { 2 } else { 0 });
            whole.extend((!piece.is_null()).then_some((key, piece)));
            continue;
        };
        meter.refund(if piece.is_object() && known.is_object() { 1 } else { 2 });
        match (known, piece) {
            (Value::String(text), Value::String(piece)) if is_piecewise => text.push_str(&piece),
            (Value::Object(members), Value::Object(piece)) => merge(members, piece, meter),
            (Value::Array(items), Value::Array(pieces)) => merge_items(items, pieces, meter),
            (_, piece) if piece.is_null() || piece == "" => {}
            // Mistral goes back and forth between plain text and a list of parts.
            (Value::Array(items), Value::String(text)) => match items.last_mut().and_then(open_text) {
                Some(last) => last.push_str(&text),
                None => items.extend(text_parts(text.into())),
            },
            (known @ Value::String(_), Value::Array(pieces)) => {
                let mut items = text_parts(mem::take(known));
                merge_items(&mut items, pieces, meter);
                *known = items.into();
            }
            (known, piece) => *known = piece,
        }
    }
}

fn merge_items(items: &mut Vec<Value>, pieces: Vec<Value>, meter: &mut Meter) {
    for piece in pieces {
        match (items.last_mut(), piece) {
            (Some(Value::Object(last)), Value::Object(piece)) if continues(last, &piece) => merge(last, piece, meter),
            (_, piece) => items.push(piece),
        }
    }
}

fn open_text(part: &mut Value) -> Option<&mut String> {
    let is_text = part.get("type").is_none_or(|kind| kind == "text");
    match part.get_mut("text") {
        Some(Value::String(text)) if is_text => Some(text),
        _ => None,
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

/// What a message holds in the members where servers put reasoning.
pub(crate) fn reasoning_of(message: &Map<String, Value>) -> impl Iterator<Item = String> {
    let members = ["reasoning", "reasoning_content", "reasoning_text", "reasoning_details", "thinking"];
    let parts = message.get("content").and_then(Value::as_array).into_iter().flatten();
    let members = members.into_iter().filter_map(|key| message.get(key));
    members.chain(parts.filter_map(|part| part.get("thinking"))).map(text_of)
}

/// Some servers send the same reasoning under two names.
pub(crate) fn first_reasoning(message: &Map<String, Value>) -> Option<String> {
    reasoning_of(message).find(|reasoning| !reasoning.is_empty())
}
