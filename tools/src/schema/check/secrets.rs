//! Finds the values that a schema marks as secret.

use super::explain::MAX_POINTER_BYTES;
use super::shape::{NodeId, Shape};
use crate::json::{Item, Kind, Tape};
use std::collections::BTreeSet;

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

/// Follows every node that may apply at once, so a secret in any branch of a union counts.
fn find<'a>(shape: &Shape, mut pending: Vec<NodeId>, item: Item<'a>, secrets: &mut Vec<Item<'a>>) {
    if !pending.iter().any(|id| shape[*id].guards_secret) {
        return;
    }
    let mut seen = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            pending.extend(shape[id].in_place());
        }
    }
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
