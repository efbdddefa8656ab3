//! Finds the values that a schema marks as secret.

use super::explain::MAX_POINTER_BYTES;
use super::shape::{NodeId, Shape};
use crate::json::{Item, Kind, Tape};
use crate::schema::document::Address;
use crate::schema::keywords::map_subschemas;
use serde_json::Value;
use std::collections::{BTreeSet, HashSet};

/// Pointers that between them cover every secret in valid text. In doubt they cover all of it.
pub(super) fn pointers(shape: &Shape, text: &str) -> Vec<String> {
    let whole = || vec![String::new()];
    let Ok(tape) = Tape::parse(text) else { return whole() };
    let mut secrets = Vec::new();
    find(shape, vec![shape.root], tape.root(), &mut secrets);
    let mut room = Some(MAX_POINTER_BYTES);
    let affordable = secrets.into_iter().map(Item::pointer).map(|pointer| {
        room = room?.checked_sub(pointer.len());
        Some(pointer)
    });
    affordable.collect::<Option<_>>().unwrap_or_else(whole)
}

/// The schema without the defaults that hold a secret, and those secrets.
pub(super) fn take_defaults(shape: &Shape, root: &Value, schemas: &[(NodeId, &Value)]) -> (Value, Vec<Value>) {
    let mut enclosed = HashSet::new();
    let mut pending: Vec<_> = schemas.iter().map(|(id, _)| *id).filter(|id| is_secret(shape, vec![*id])).collect();
    while let Some(id) = pending.pop() {
        if enclosed.insert(id) {
            pending.extend(shape[id].in_place().chain(shape[id].within()));
        }
    }
    let (mut holders, mut values) = (HashSet::new(), Vec::new());
    for (id, schema) in schemas.iter().filter(|(_, schema)| !schema["default"].is_null()) {
        let text = schema["default"].to_string();
        let mut secrets = Vec::new();
        let Ok(tape) = Tape::parse(&text) else { continue };
        if enclosed.contains(id) {
            secrets.push(tape.root());
        } else {
            find(shape, vec![*id], tape.root(), &mut secrets);
        }
        secrets.retain(|secret| secret.kind() != Kind::Null);
        holders.extend((!secrets.is_empty()).then_some(Address::from(*schema)));
        values.extend(secrets.into_iter().map(Item::to_value));
    }
    (without_defaults(root, &holders), values)
}

fn without_defaults(schema: &Value, holders: &HashSet<Address>) -> Value {
    let Value::Object(keywords) = schema else { return schema.clone() };
    let is_holder = holders.contains(&Address::from(schema));
    let kept = keywords.iter().filter(|(keyword, _)| !(is_holder && *keyword == "default"));
    kept.map(|(keyword, value)| (keyword, map_subschemas(keyword, value, |child| without_defaults(child, holders))))
        .collect()
}

fn is_secret(shape: &Shape, nodes: Vec<NodeId>) -> bool {
    in_place(shape, nodes).iter().any(|id| shape[*id].secret)
}

/// These nodes, and all that may apply to the same value through them.
fn in_place(shape: &Shape, mut pending: Vec<NodeId>) -> BTreeSet<NodeId> {
    let mut seen = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            pending.extend(shape[id].in_place());
        }
    }
    seen
}

/// Follows every node that may apply at once, so a secret in any branch of a union counts.
fn find<'a>(shape: &Shape, pending: Vec<NodeId>, item: Item<'a>, secrets: &mut Vec<Item<'a>>) {
    if !pending.iter().any(|id| shape[*id].guards_secret) {
        return;
    }
    let seen = in_place(shape, pending);
    let nodes = || seen.iter().map(|id| &shape[*id]);
    if nodes().any(|node| node.secret) {
        return secrets.push(item);
    }
    let anywhere = || nodes().flat_map(|node| node.maybe_within.iter().copied());
    match item.kind() {
        Kind::Array => {
            for (index, item) in item.children().enumerate() {
                find(shape, nodes().map(|node| node.item(index)).chain(anywhere()).collect(), item, secrets);
            }
        }
        Kind::Object => {
            for (key, value) in item.members() {
                let key = key.string();
                let mut applying: Vec<_> = anywhere().collect();
                for node in nodes() {
                    let declared = node.property(&key).map(|property| property.node);
                    let before = applying.len();
                    applying.extend(declared.into_iter().chain(node.matching(&key)));
                    if applying.len() == before {
                        applying.push(node.additional);
                    }
                }
                find(shape, applying, value, secrets);
            }
        }
        _ => {}
    }
}
