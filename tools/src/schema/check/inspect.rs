//! Walks a value along its shape and notes every place that is wrong or can be mended.

use super::shape::{ANYTHING, NOTHING, Node, NodeId, Shape};
use crate::json::{Decimal, Item, Kind, Tape, is_reserved_key};
use crate::schema::RepairKind;
use crate::schema::kinds::Kinds;
use foldhash::{HashMap, HashSet};
use std::collections::hash_map::Entry;

/// How many nodes may be open at once; nesting times the longest chain could exhaust the stack.
const MAX_OPEN_NODES: usize = 600;

/// Something noted about the value at one position of a tape.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Finding {
    pub at: u32,
    pub note: Note,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Note {
    Mend(RepairKind),
    /// The wrong type, or not a listed value.
    Expected(NodeId),
    /// One of several things that would each have been right.
    Either(NodeId),
    Range(NodeId),
    Length(NodeId),
    Pattern(NodeId),
    /// Matching the pattern used up the budget.
    SlowPattern(NodeId),
    Count(NodeId),
    /// The object lacks some of the node's required properties.
    Missing(NodeId),
    /// The value's key is not one of the node's.
    Unknown(NodeId),
    Repeated,
    Conflict,
    /// The value's key is one that serde_json gives a meaning.
    Reserved,
    TooIntricate,
}

impl Finding {
    fn new(item: Item<'_>, note: Note) -> Self {
        Self { at: item.at(), note }
    }

    pub fn is_fault(&self) -> bool {
        !matches!(self.note, Note::Mend(_))
    }
}

/// The findings in document order. Without `repair`, only whole numbers are mended.
pub(super) fn inspect(shape: &Shape, tape: &Tape<'_>, repair: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for object in tape.objects() {
        repeated_keys(object, repair, &mut findings);
        let reserved = object.members().filter(|(key, _)| is_reserved_key(&key.string()));
        findings.extend(reserved.map(|(_, value)| Finding::new(value, Note::Reserved)));
    }
    Inspector::new(shape, tape, repair).visit(shape.root, tape.root(), &mut findings);
    findings.sort_by_key(|finding| finding.at);
    findings
}

fn repeated_keys(object: Item<'_>, repair: bool, out: &mut Vec<Finding>) {
    if object.members().nth(1).is_none() {
        return;
    }
    let mut seen = HashMap::default();
    for (key, value) in object.members() {
        match seen.entry(key.string()) {
            Entry::Vacant(entry) => {
                entry.insert((value, None));
            }
            Entry::Occupied(mut entry) => {
                let (first, canonical) = entry.get_mut();
                let equal = *canonical.get_or_insert_with(|| first.canonical()) == value.canonical();
                let note = match (equal, repair) {
                    (false, _) => Note::Conflict,
                    (true, false) => Note::Repeated,
                    (true, true) => Note::Mend(RepairKind::DuplicateKey),
                };
                out.push(Finding::new(value, note));
            }
        }
    }
}

pub struct Inspector<'a> {
    shape: &'a Shape,
    tape: &'a Tape<'a>,
    repair: bool,
    open: usize,
    /// How many open nodes send a value down more than one path.
    forks: usize,
    /// Under a fork a value can meet a shared node again, and would do so exponentially often.
    memo: HashMap<(NodeId, u32), Vec<Finding>>,
}

impl<'a> Inspector<'a> {
    pub fn new(shape: &'a Shape, tape: &'a Tape<'a>, repair: bool) -> Self {
        Self { shape, tape, repair, open: 0, forks: 0, memo: HashMap::default() }
    }

    /// Whether a value has no fault against a node. What is learnt is kept for the next question.
    pub fn fits(&mut self, id: NodeId, item: Item<'a>) -> bool {
        let mut findings = Vec::new();
        self.forks = 1;
        self.visit(id, item, &mut findings);
        !findings.iter().any(Finding::is_fault)
    }

    fn visit(&mut self, id: NodeId, item: Item<'a>, out: &mut Vec<Finding>) {
        if id == ANYTHING {
            return;
        }
        if self.open >= MAX_OPEN_NODES {
            return out.push(Finding::new(item, Note::TooIntricate));
        }
        let memoised = self.forks > 0 && self.shape[id].shared;
        if let Some(known) = memoised.then(|| self.memo.get(&(id, item.at()))).flatten() {
            return out.extend(known);
        }
        let start = out.len();
        self.open += 1;
        self.evaluate(id, item, out);
        self.open -= 1;
        if memoised {
            self.memo.insert((id, item.at()), out[start..].to_vec());
        }
    }

    fn evaluate(&mut self, id: NodeId, item: Item<'a>, out: &mut Vec<Finding>) {
        let node = &self.shape[id];
        if !node.kinds.covers(Kinds::of_item(item)) {
            let decodes = self.repair && held_kind(item).is_some_and(|kind| node.reach.covers(kind));
            let note = if decodes { Note::Mend(RepairKind::DecodedString) } else { Note::Expected(id) };
            return out.push(Finding::new(item, note));
        }
        if node.allowed.as_ref().is_some_and(|allowed| !allowed.canonical.contains(&item.canonical())) {
            return out.push(Finding::new(item, Note::Expected(id)));
        }
        let paths = usize::from(node.asserts) + node.all.len() + node.patterned.len() + node.unions.len();
        let forks = paths > 1 || !node.unions.is_empty();
        let start = out.len();
        self.forks += usize::from(forks);
        match item.kind() {
            Kind::Number => number(id, node, item, out),
            Kind::String => string(id, node, item, &item.string(), out),
            Kind::Array => self.array(id, node, item, out),
            Kind::Object => self.object(id, node, item, out),
            Kind::Null | Kind::Boolean => {}
        }
        for part in &node.all {
            self.visit(*part, item, out);
        }
        for branches in &node.unions {
            self.union(branches, item, out);
        }
        self.forks -= usize::from(forks);
        if paths > 1 && out.len() > start + 1 {
            let mut seen = HashSet::default();
            let found = out.split_off(start);
            out.extend(found.into_iter().filter(|finding| seen.insert(*finding)));
        }
        if self.forks == 0 && !self.memo.is_empty() {
            self.memo = HashMap::default();
        }
    }

    fn array(&mut self, id: NodeId, node: &Node, array: Item<'a>, out: &mut Vec<Finding>) {
        let mut count = 0;
        for item in array.children() {
            self.visit(node.item(count), item, out);
            count += 1;
        }
        if !node.count.contains(&count) {
            out.push(Finding::new(array, Note::Count(id)));
        }
    }

    fn object(&mut self, id: NodeId, node: &Node, object: Item<'a>, out: &mut Vec<Finding>) {
        if !node.asserts {
            return;
        }
        for (key, value) in object.members() {
            let key = key.string();
            let mut declared = false;
            if let Some(property) = node.property(&key) {
                declared = true;
                let start = out.len();
                self.visit(property.node, value, out);
                let stands_for_absence = !property.required && matches!(value.text(), "null" | "\"null\"");
                if self.repair && stands_for_absence && out[start..].iter().any(Finding::is_fault) {
                    out.truncate(start);
                    out.push(Finding::new(value, Note::Mend(RepairKind::DroppedNull)));
                    continue;
                }
            }
            for pattern in node.matching(&key) {
                declared = true;
                self.visit(pattern, value, out);
            }
            match node.additional {
                _ if declared => {}
                NOTHING => out.push(Finding::new(value, Note::Unknown(id))),
                additional => self.visit(additional, value, out),
            }
        }
        if !missing(node, object).is_empty() {
            out.push(Finding::new(object, Note::Missing(id)));
        }
    }

    fn union(&mut self, branches: &[NodeId], item: Item<'a>, out: &mut Vec<Finding>) {
        let mut trials = Vec::new();
        for branch in branches {
            let mut findings = Vec::new();
            self.visit(*branch, item, &mut findings);
            if findings.is_empty() {
                return;
            }
            trials.push((*branch, findings));
        }
        // A branch that the value fits as it is needs nothing but whole numbers, and so comes first.
        let changes =
            |findings: &[Finding]| findings.iter().filter(|f| f.note != Note::Mend(RepairKind::WholeNumber)).count();
        let mendable =
            trials.iter().map(|(_, findings)| findings).filter(|findings| !findings.iter().any(Finding::is_fault));
        match mendable.min_by_key(|findings| changes(findings)) {
            Some(findings) => out.extend(findings),
            None => out.extend(self.closest(trials, item)),
        }
    }

    /// What to say of a value that fits no branch: the faults of the one it was meant for, if its
    /// type or tag tells which, and otherwise the choices.
    fn closest(&self, mut trials: Vec<(NodeId, Vec<Finding>)>, item: Item<'a>) -> Vec<Finding> {
        let wrong_value = |finding: &Finding, _: NodeId| finding.at == item.at();
        let wrong_tag = |finding: &Finding, node: NodeId| {
            let is_constant = self.shape[node].allowed.as_ref().is_some_and(|allowed| allowed.listed.len() == 1);
            is_constant && self.tape.item(finding.at).parent().is_some_and(|parent| parent.at() == item.at())
        };
        for rules_out in [&wrong_value as &dyn Fn(&Finding, NodeId) -> bool, &wrong_tag] {
            let choice = |finding: &Finding| match finding.note {
                Note::Expected(node) | Note::Either(node) if rules_out(finding, node) => {
                    Some(Finding { at: finding.at, note: Note::Either(node) })
                }
                _ => None,
            };
            // A branch without the tag, as a flattened `Option` has, is no better than one with the wrong tag.
            let places: HashSet<_> =
                trials.iter().flat_map(|(_, findings)| findings).filter_map(choice).map(|found| found.at).collect();
            let lacks_tag =
                |finding: &Finding| matches!(finding.note, Note::Unknown(_)) && places.contains(&finding.at);
            let ruled_out =
                |findings: &[Finding]| findings.iter().any(|finding| choice(finding).is_some() || lacks_tag(finding));
            if trials.iter().all(|(_, findings)| ruled_out(findings)) {
                let mut seen = HashSet::default();
                let choices = trials.iter().flat_map(|(_, findings)| findings).filter_map(choice);
                return choices.filter(|finding| seen.insert(*finding)).collect();
            }
            trials.retain(|(_, findings)| !ruled_out(findings));
        }
        // The branch that knows the most of the keys was the one meant.
        let is_stray = |finding: &&Finding| {
            let is_member = self.tape.item(finding.at).parent().is_some_and(|parent| parent.at() == item.at());
            matches!(finding.note, Note::Unknown(_)) && is_member
        };
        let faults = |findings: &[Finding]| {
            (findings.iter().filter(is_stray).count(), findings.iter().filter(|finding| finding.is_fault()).count())
        };
        let fewest = trials.iter().map(|(_, findings)| faults(findings)).min();
        trials.retain(|(_, findings)| Some(faults(findings)) == fewest);
        if trials.windows(2).all(|pair| pair[0].1 == pair[1].1) {
            return trials.swap_remove(0).1;
        }
        trials.iter().map(|(branch, _)| Finding::new(item, Note::Either(*branch))).collect()
    }
}

/// The required properties that an object lacks.
pub(super) fn missing<'n>(node: &'n Node, object: Item<'_>) -> Vec<&'n str> {
    if node.required.is_empty() {
        return Vec::new();
    }
    let present: HashSet<_> = object.members().map(|(key, _)| key.string()).collect();
    node.required.iter().map(String::as_str).filter(|name| !present.contains(*name)).collect()
}

/// The kind of value whose JSON text a string holds. A number or a word must be all of it.
fn held_kind(item: Item<'_>) -> Option<Kinds> {
    let text = (item.kind() == Kind::String).then(|| item.string())?;
    let tape = Tape::parse(&text).ok()?;
    let exact = match tape.root().kind() {
        Kind::Array | Kind::Object => true,
        Kind::String => false,
        _ => tape.root().text() == text,
    };
    exact.then(|| Kinds::of_item(tape.root()))
}

fn number(id: NodeId, node: &Node, item: Item<'_>, out: &mut Vec<Finding>) {
    let text = item.text();
    if node.is_decimal {
        return string(id, node, item, &Decimal::plain(text), out);
    }
    // serde_json reads `-0` as a float too.
    let respelt =
        (text.contains(['.', 'e', 'E']) || text == "-0").then(|| Decimal::new(text)).filter(Decimal::is_whole);
    let respelt = respelt.map(|whole| whole.to_string()).filter(|digits| !digits.contains('e'));
    if respelt.is_some() && !node.kinds.meets(Kinds::FRACTION) {
        out.push(Finding::new(item, Note::Mend(RepairKind::WholeNumber)));
    }
    let in_range = match (respelt.as_deref().unwrap_or(text).parse(), text.parse()) {
        (Ok(integer), _) => node.bounds.iter().all(|bound| bound.admits_integer(integer)),
        (_, Ok(float)) => node.bounds.iter().all(|bound| bound.admits_float(float)),
        _ => false,
    };
    if !in_range {
        out.push(Finding::new(item, Note::Range(id)));
    }
}

fn string(id: NodeId, node: &Node, item: Item<'_>, text: &str, out: &mut Vec<Finding>) {
    if !node.admits_length(text) {
        out.push(Finding::new(item, Note::Length(id)));
    }
    match node.pattern.as_ref().map(|pattern| pattern.verdict(text)) {
        Some(Some(false)) => out.push(Finding::new(item, Note::Pattern(id))),
        Some(None) => out.push(Finding::new(item, Note::SlowPattern(id))),
        _ => {}
    }
    let number = node.bounds_text.then(|| Decimal::spelt(text)).flatten();
    if number.is_some_and(|number| !node.bounds.iter().all(|bound| bound.admits_digits(&number))) {
        out.push(Finding::new(item, Note::Range(id)));
    }
}
