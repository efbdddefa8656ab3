//! The shortcut for valid text: one pass of serde_json along the shape, building nothing.
//!
//! It only ever says "certainly valid, and needs no change". Anything else, from a wrong type to a
//! keyword it does not know, goes the full way.

use super::shape::{Bound, Node, NodeId, Shape};
use crate::schema::kinds::Kinds;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::{fmt, hash::BuildHasher};

/// From here on an `f64` may stand for more than one integer.
const EXACT_FLOATS: f64 = (1u64 << 53) as f64;

/// Whether the text is certainly valid and nested at most `depth` deep.
pub(super) fn passes(shape: &Shape, text: &str, depth: usize) -> bool {
    let mut json = serde_json::Deserializer::from_str(text);
    Expect { shape, id: shape.root, depth }.deserialize(&mut json).is_ok() && json.end().is_ok()
}

#[derive(Clone, Copy)]
struct Expect<'s> {
    shape: &'s Shape,
    id: NodeId,
    depth: usize,
}

#[cold]
fn unsure<E: Error>() -> E {
    E::custom("")
}

#[inline]
fn sure<E: Error>(holds: bool) -> Result<(), E> {
    if holds { Ok(()) } else { Err(unsure()) }
}

impl<'s> Expect<'s> {
    /// The one node that decides on a value of this kind.
    #[inline]
    fn node<E: Error>(self, kind: Kinds) -> Result<&'s Node, E> {
        let node = &self.shape[self.id];
        if node.all.is_empty() && node.unions.is_empty() && !node.opaque && node.kinds.covers(kind) {
            Ok(node)
        } else {
            self.follow(node, kind).ok_or_else(unsure)
        }
    }

    /// Goes through bare references, and unions in which the kind leaves one branch.
    fn follow(self, mut node: &'s Node, kind: Kinds) -> Option<&'s Node> {
        while !node.opaque {
            let choices = match (&node.all[..], &node.unions[..]) {
                ([], []) => return node.kinds.covers(kind).then_some(node),
                (one @ [_], []) if !node.asserts => one,
                ([], [branches]) if !node.asserts => &branches[..],
                _ => break,
            };
            let mut possible = choices.iter().map(|id| &self.shape[*id]).filter(|node| node.reach.meets(kind));
            node = possible.next().filter(|_| possible.next().is_none())?;
        }
        None
    }

    #[inline]
    fn integer<E: Error>(self, value: i128) -> Result<(), E> {
        let node = self.node(Kinds::INTEGER)?;
        sure(node.allowed.is_none() && node.bounds.iter().all(|bound| bound.admits_integer(value)))
    }

    #[inline]
    fn inside<E: Error>(self) -> Result<Self, E> {
        Ok(Self { depth: self.depth.checked_sub(1).ok_or_else(unsure)?, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Expect<'_> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Expect<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.node(Kinds::NULL).map(drop)
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<(), E> {
        sure(self.node(Kinds::BOOLEAN)?.allowed.is_none())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.integer(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.integer(value.into())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        // Only the digits tell whether it is whole, so the node must take both.
        let node = self.node(Kinds::NUMBER)?;
        let bounded = |bound: &Bound| value.abs() < EXACT_FLOATS && bound.admits_float(value);
        sure(node.allowed.is_none() && node.bounds.iter().all(bounded))
    }

    #[inline]
    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        let node = self.node(Kinds::STRING)?;
        let listed = |strings: &[String]| strings.binary_search_by(|one| one.as_str().cmp(text)).is_ok();
        sure(
            node.admits_length(text)
                && node.allowed.as_ref().is_none_or(|allowed| listed(&allowed.strings))
                && node.pattern.as_ref().is_none_or(|pattern| pattern.matches(text)),
        )
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (node, inside) = (self.node(Kinds::ARRAY)?, self.inside()?);
        let mut count = 0;
        while items.next_element_seed(Self { id: node.item(count), ..inside })?.is_some() {
            count += 1;
        }
        sure(node.allowed.is_none() && node.count.contains(&count))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let (node, inside) = (self.node(Kinds::OBJECT)?, self.inside()?);
        sure(node.allowed.is_none() && node.patterned.is_empty())?;
        let mut keys = Keys { node, declared: 0, required: 0, others: None };
        while let Some(id) = members.next_key_seed(&mut keys)? {
            members.next_value_seed(Self { id, ..inside })?;
        }
        sure(keys.required == node.required.len())
    }
}

/// The keys of one object so far. Reading a key gives the node for its value.
struct Keys<'s> {
    node: &'s Node,
    /// A bit for each of the first 64 properties.
    declared: u64,
    required: usize,
    /// Hashes of the rest; a collision only costs the shortcut.
    others: Option<foldhash::HashSet<u64>>,
}

impl Keys<'_> {
    fn is_new_other(&mut self, key: &str) -> bool {
        let others = self.others.get_or_insert_default();
        // With serde_json's `arbitrary_precision`, a number poses as an object with such a key.
        !crate::json::is_reserved_key(key) && others.insert(others.hasher().hash_one(key))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Keys<'_> {
    type Value = NodeId;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<NodeId, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for &mut Keys<'_> {
    type Value = NodeId;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    #[inline]
    fn visit_str<E: Error>(self, key: &str) -> Result<NodeId, E> {
        let position = self.node.position(key);
        match position {
            Some(position @ ..64) => {
                sure(self.declared & (1 << position) == 0)?;
                self.declared |= 1 << position;
            }
            _ => sure(self.is_new_other(key))?,
        }
        let property = position.and_then(|position| self.node.properties.get(position));
        self.required += usize::from(property.is_some_and(|property| property.required));
        Ok(property.map_or(self.node.additional, |property| property.node))
    }
}
