//! Walks arguments along their type's schema, to learn what the reader cannot see in the text.

use foldhash::HashMap;

use crate::json::{Item, Kind, Tape};
use crate::schema::check::formats::Format;
use crate::schema::check::inspect::Inspector;
use crate::schema::check::shape::{Node, NodeId, Shape};
use crate::schema::kinds::Kinds;

/// What the schema says of one value or key.
#[derive(Clone, Copy)]
pub(super) enum Hint {
    /// A decimal, handed over as text even if it came as a number, since an `f64` would round it.
    Decimal,
    /// A `null` that has to pass through a buffer as `Some(None)`.
    PresentNull,
    /// A key that stands for an integer.
    Integer,
    /// A list or map, whose members are decoded each by itself.
    Collection,
    /// Any JSON, left to serde_json.
    Json,
    Formatted(&'static Format),
}

/// A member that serde might drop without a word.
pub(super) struct Droppable<'a> {
    pub value: Item<'a>,
    /// The object's node, if the member is optional there and so may belong to a flattened `Option`.
    pub optional_in: Option<&'a Node>,
    /// It is within a variant of an `untagged` enum that has rivals.
    pub is_contested: bool,
}

impl Droppable<'_> {
    /// Whether a field of this name could be in the same flattened `Option`.
    pub fn may_need(&self, name: &str) -> bool {
        self.optional_in.and_then(|node| node.property(name)).is_some_and(|property| !property.required)
    }
}

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub hints: HashMap<u32, Hint>,
    pub droppable: Vec<Droppable<'a>>,
    /// How many values serde may visit, counting each variant that it tries.
    pub effort: usize,
}

struct Planner<'a> {
    shape: &'a Shape,
    inspector: Inspector<'a>,
    plan: Plan<'a>,
    efforts: HashMap<(NodeId, u32), usize>,
}

impl<'a> Plan<'a> {
    pub fn of(shape: &'a Shape, tape: &'a Tape<'a>) -> Self {
        let inspector = Inspector::new(shape, tape, false);
        let mut planner = Planner { shape, inspector, plan: Self::default(), efforts: HashMap::default() };
        planner.walk(shape.root, tape.root(), false);
        Self { effort: planner.effort(shape.root, tape.root()), ..planner.plan }
    }
}

/// Whether serde has more than one variant to try for an object or array.
fn has_rivals(shape: &Shape, node: &Node) -> bool {
    let holds_values = |id: &&NodeId| shape[**id].reach.meets(Kinds::OBJECT | Kinds::ARRAY);
    node.is_untagged && node.unions.iter().flatten().filter(holds_values).count() > 1
}

/// The node of each item or member that has one of its own.
fn parts<'a>(node: &'a Node, item: Item<'a>) -> Vec<(NodeId, Item<'a>)> {
    let of_key = |key: &str| node.property(key).map(|found| found.node).or_else(|| node.matching(key).next());
    match item.kind() {
        _ if !node.asserts => Vec::new(),
        Kind::Array => item.children().enumerate().map(|(index, item)| (node.item(index), item)).collect(),
        _ => item.members().map(|(key, value)| (of_key(&key.string()).unwrap_or(node.additional), value)).collect(),
    }
}

impl<'a> Planner<'a> {
    /// The branch that a value belongs to.
    fn choose(&mut self, branches: &[NodeId], item: Item<'a>) -> Option<usize> {
        let shape = self.shape;
        let possible = || (0..branches.len()).filter(|at| shape[branches[*at]].reach.covers(Kinds::of_item(item)));
        match possible().nth(1) {
            None => possible().next(),
            Some(_) => possible().find(|at| self.inspector.fits(branches[*at], item)),
        }
    }

    fn walk(&mut self, id: NodeId, item: Item<'a>, is_contested: bool) {
        let node = &self.shape[id];
        let is_composed = !node.all.is_empty() || !node.unions.is_empty();
        let is_collection = !is_composed && node.properties.is_empty() && node.prefix.is_empty();
        let hint = match item.kind() {
            Kind::Number | Kind::String if node.is_decimal => Some(Hint::Decimal),
            Kind::Null if node.null_is_value => Some(Hint::PresentNull),
            Kind::Null | Kind::Boolean => None,
            Kind::String => node.format.map(Hint::Formatted),
            _ if !node.asserts && !is_composed => Some(Hint::Json),
            Kind::Number => None,
            _ => (is_collection && node.count.start() != node.count.end()).then_some(Hint::Collection),
        };
        if let Some(hint) = hint {
            self.plan.hints.entry(item.at()).or_insert(hint);
        }
        if item.kind() == Kind::Object && !is_composed {
            self.keys(node, item, is_contested);
        }
        for (id, part) in parts(node, item).into_iter().filter(|_| node.unions.is_empty()) {
            self.walk(id, part, is_contested);
        }
        for part in &node.all {
            self.walk(*part, item, is_contested);
        }
        for branches in &node.unions {
            if let Some(chosen) = self.choose(branches, item) {
                self.walk(branches[chosen], item, is_contested || has_rivals(self.shape, node));
            }
        }
    }

    fn keys(&mut self, node: &'a Node, object: Item<'a>, is_contested: bool) {
        // These are the patterns that schemars writes for integer keys.
        let has_integers = node.patterned.iter().any(|(key, _)| matches!(&*key.source, r"^\d+$" | r"^-?\d+$"));
        for (key, value) in object.members() {
            match node.property(&key.string()) {
                // A tag only chooses the variant.
                Some(property) if property.required && self.shape[property.node].allowed.is_some() => {}
                Some(property) if is_contested || !property.required => {
                    let optional_in = (!property.required).then_some(node);
                    self.plan.droppable.push(Droppable { value, optional_in, is_contested });
                }
                None if has_integers => drop(self.plan.hints.insert(key.at(), Hint::Integer)),
                _ => {}
            }
        }
    }

    /// serde decodes a value anew for each variant of an `untagged` enum, so under recursion its work multiplies.
    fn effort(&mut self, id: NodeId, item: Item<'a>) -> usize {
        let node = &self.shape[id];
        if !node.reach.covers(Kinds::of_item(item)) || item.children().next().is_none() {
            return 1;
        }
        if let Some(known) = self.efforts.get(&(id, item.at())) {
            return *known;
        }
        let mut visits = parts(node, item);
        // A variant is given up at the first member that is plainly another's.
        let wrong = visits.iter().position(|(id, part)| {
            let listed = self.shape[*id].allowed.as_ref().filter(|_| part.kind() == Kind::String);
            let is_known = self.shape[*id].reach != Kinds::NONE;
            (is_known && !self.shape[*id].reach.covers(Kinds::of_item(*part)))
                || listed.is_some_and(|allowed| !allowed.canonical.contains(&part.canonical()))
        });
        visits.truncate(wrong.unwrap_or(usize::MAX));
        visits.extend(node.all.iter().map(|part| (*part, item)));
        for branches in &node.unions {
            let tried = match (self.choose(branches, item), node.is_untagged) {
                (Some(chosen), true) => &branches[..=chosen],
                (Some(chosen), false) => &branches[chosen..=chosen],
                (None, _) => branches,
            };
            visits.extend(tried.iter().map(|branch| (*branch, item)));
        }
        let own = if node.is_untagged { item.size() } else { 1 };
        let effort = visits.into_iter().fold(own, |sum, (id, part)| sum.saturating_add(self.effort(id, part)));
        if node.shared {
            self.efforts.insert((id, item.at()), effort);
        }
        effort
    }
}
