//! A schema compiled into a graph of its common keywords.
//!
//! The graph states necessary conditions only: what it refuses is invalid, and what it does not
//! know is left to the validator. It guides repair, finds secrets and words most problems.

use super::formats::Format;
use super::pattern::Pattern;
use crate::json::{Decimal, canonical};
use crate::schema::kinds::Kinds;
use serde_json::Value;
use std::collections::HashSet;
use std::ops::{Index, RangeInclusive};

pub type NodeId = u32;

/// The schemas `true` and `false`.
pub const ANYTHING: NodeId = 0;
pub const NOTHING: NodeId = 1;

#[derive(Debug)]
pub struct Shape {
    nodes: Vec<Node>,
    pub root: NodeId,
}

#[derive(Debug)]
pub struct Node {
    /// What this node's own keywords allow.
    pub kinds: Kinds,
    /// What remains of `kinds` once `all` and `unions` have their say.
    pub reach: Kinds,
    pub allowed: Option<Allowed>,
    pub bounds: Vec<Bound>,
    pub length: RangeInclusive<usize>,
    pub pattern: Option<Pattern>,
    pub format: Option<&'static Format>,
    /// Text that spells a number must be within the bounds.
    pub bounds_text: bool,
    /// The value is a decimal, whose digits must meet the rules for text even when it is sent as a number.
    pub is_decimal: bool,
    pub null_is_value: bool,
    pub count: RangeInclusive<usize>,
    pub prefix: Vec<NodeId>,
    pub items: NodeId,
    /// Sorted by name.
    pub properties: Vec<Property>,
    pub required: Vec<String>,
    pub patterned: Vec<(Pattern, NodeId)>,
    pub additional: NodeId,
    /// `$ref` and `allOf`.
    pub all: Vec<NodeId>,
    /// `anyOf` and `oneOf`; whether only one branch fits is the validator's concern.
    pub unions: Vec<Vec<NodeId>>,
    /// The first union is an `anyOf`, which for a Rust type means that serde tries each branch in turn.
    pub is_untagged: bool,
    /// Schemas that may apply to the value, and to its members, under conditions not followed here.
    pub maybe: Vec<NodeId>,
    pub maybe_within: Vec<NodeId>,
    /// It has keywords that only the validator or the full path knows.
    pub opaque: bool,
    /// It has keywords of its own that assert something, beside `all` and `unions`.
    pub asserts: bool,
    /// It is the target of a reference, so one value can meet it more than once.
    pub shared: bool,
    pub secret: bool,
    /// It is secret, or leads to a node that is.
    pub guards_secret: bool,
}

#[derive(Debug)]
pub struct Property {
    pub name: String,
    pub node: NodeId,
    pub required: bool,
}

/// The values of `enum` or `const`.
#[derive(Debug)]
pub struct Allowed {
    /// Canonical text, in the schema's order.
    pub listed: Vec<String>,
    pub canonical: HashSet<String>,
    /// Unquoted and sorted.
    pub strings: Vec<String>,
}

#[derive(Debug)]
pub struct Bound {
    pub lower: bool,
    pub exclusive: bool,
    pub written: String,
    float: f64,
    /// The last integer that it admits.
    integer: i128,
}

impl Bound {
    pub fn new(keyword: &str, value: &Value) -> Option<Self> {
        let (lower, exclusive) = (keyword.ends_with("inimum"), keyword.starts_with("exclusive"));
        let float = value.as_f64()?;
        let rounded = if lower == exclusive { float.floor() } else { float.ceil() };
        let step = if lower { i128::from(exclusive) } else { -i128::from(exclusive) };
        let integer = value.as_number()?.as_i128().unwrap_or(rounded as i128).saturating_add(step);
        Some(Self { lower, exclusive, written: canonical(value), float, integer })
    }

    pub fn admits_integer(&self, value: i128) -> bool {
        if self.lower { value >= self.integer } else { value <= self.integer }
    }

    pub fn admits_digits(&self, value: &Decimal) -> bool {
        let order = value.compare(&Decimal::new(&self.written));
        if order.is_eq() { !self.exclusive } else { order.is_gt() == self.lower }
    }

    pub fn admits_float(&self, value: f64) -> bool {
        if value == self.float { !self.exclusive } else { (value > self.float) == self.lower }
    }
}

impl Node {
    pub fn new(kinds: Kinds) -> Self {
        Self {
            kinds,
            reach: kinds,
            allowed: None,
            bounds: Vec::new(),
            length: 0..=usize::MAX,
            pattern: None,
            format: None,
            bounds_text: false,
            is_decimal: false,
            null_is_value: false,
            count: 0..=usize::MAX,
            prefix: Vec::new(),
            items: ANYTHING,
            properties: Vec::new(),
            required: Vec::new(),
            patterned: Vec::new(),
            additional: ANYTHING,
            all: Vec::new(),
            unions: Vec::new(),
            is_untagged: false,
            maybe: Vec::new(),
            maybe_within: Vec::new(),
            opaque: false,
            asserts: kinds != Kinds::ANY,
            shared: false,
            secret: false,
            guards_secret: false,
        }
    }

    /// The position of a declared property.
    #[inline]
    pub fn position(&self, name: &str) -> Option<usize> {
        // Among a few names, comparing lengths first beats bisecting.
        if self.properties.len() <= 16 {
            self.properties.iter().position(|property| property.name == name)
        } else {
            self.properties.binary_search_by(|property| property.name.as_str().cmp(name)).ok()
        }
    }

    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties.get(self.position(name)?)
    }

    /// The schemas of `patternProperties` that apply to a key.
    pub fn matching<'n>(&'n self, key: &'n str) -> impl Iterator<Item = NodeId> + 'n {
        self.patterned.iter().filter(move |(pattern, _)| pattern.matches(key)).map(|(_, node)| *node)
    }

    pub fn item(&self, index: usize) -> NodeId {
        self.prefix.get(index).copied().unwrap_or(self.items)
    }

    pub fn admits_length(&self, text: &str) -> bool {
        // A character takes one to four bytes, which often settles it without counting.
        (self.length.contains(&text.len()) && self.length.contains(&text.len().div_ceil(4)))
            || self.length.contains(&text.chars().count())
    }

    /// The nodes that may apply to the same value.
    pub fn in_place(&self) -> impl Iterator<Item = NodeId> {
        self.all.iter().chain(self.unions.iter().flatten()).chain(&self.maybe).copied()
    }

    /// The nodes that may apply to an array's items or an object's members.
    pub fn within(&self) -> impl Iterator<Item = NodeId> {
        let named = self.properties.iter().map(|property| property.node);
        let patterned = self.patterned.iter().map(|(_, node)| *node);
        let listed = self.prefix.iter().chain(&self.maybe_within).copied();
        named.chain(patterned).chain(listed).chain([self.items, self.additional])
    }

    pub fn allow(&mut self, values: &[Value]) {
        let still_allowed =
            |value: &&Value| self.allowed.as_ref().is_none_or(|before| before.canonical.contains(&canonical(value)));
        let values: Vec<Value> = values.iter().filter(still_allowed).cloned().collect();
        let listed: Vec<_> = values.iter().map(canonical).collect();
        let mut strings: Vec<_> = values.iter().filter_map(|value| value.as_str().map(String::from)).collect();
        strings.sort_unstable();
        self.kinds = self.kinds & Kinds::of_values(&values);
        self.allowed = Some(Allowed { canonical: listed.iter().cloned().collect(), listed, strings });
    }
}

impl Index<NodeId> for Shape {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }
}

impl Shape {
    pub fn new(nodes: Vec<Node>, root: NodeId) -> Self {
        let mut shape = Self { nodes, root };
        let mut settled = vec![false; shape.nodes.len()];
        for id in 0..shape.nodes.len() {
            shape.settle_reach(id, &mut settled);
        }
        shape.spread_secrets();
        shape
    }

    pub fn is_partial(&self) -> bool {
        self.nodes.iter().any(|node| node.opaque)
    }

    /// The recursion is short, since reading the document refused long chains and cycles.
    fn settle_reach(&mut self, id: usize, settled: &mut [bool]) -> Kinds {
        if !std::mem::replace(&mut settled[id], true) {
            let node = &self.nodes[id];
            let mut reach = node.kinds;
            let choices: Vec<_> = node.all.iter().map(|part| vec![*part]).chain(node.unions.clone()).collect();
            for branches in choices {
                reach = reach
                    & branches
                        .iter()
                        .fold(Kinds::NONE, |any, branch| any | self.settle_reach(*branch as usize, settled));
            }
            self.nodes[id].reach = reach;
        }
        self.nodes[id].reach
    }

    fn spread_secrets(&mut self) {
        let mut pending: Vec<_> = (0..self.nodes.len()).filter(|id| self.nodes[*id].secret).collect();
        if pending.is_empty() {
            return;
        }
        let mut parents = vec![Vec::new(); self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            node.in_place().chain(node.within()).for_each(|child| parents[child as usize].push(id));
        }
        while let Some(id) = pending.pop() {
            self.nodes[id].guards_secret = true;
            pending.append(&mut parents[id]);
        }
    }
}
