//! The places in JSON text that pointers name.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::mask::MASK;
use crate::json::{Item, Kind, Tape, pointer_step};

/// Masks only the secret places. Masking arguments by value would let a model hide any of them
/// from an approver, by sending it as the secret too.
pub(crate) fn mask_places(json: &str, pointers: &[String]) -> String {
    if pointers.is_empty() {
        return json.to_owned();
    }
    let Ok(tape) = Tape::parse(json) else { return Value::from(MASK).to_string() };
    spliced(json, marked(&tape, pointers).into_iter().map(|(_, place)| (place, MASK.to_owned())))
}

/// `edited` with the values of `original` in those secret places that still hold the mask.
pub(crate) fn unmask_places(edited: &str, original: &str, pointers: &[String]) -> String {
    let (Ok(edits), Ok(originals)) = (Tape::parse(edited), Tape::parse(original)) else { return edited.to_owned() };
    let values: HashMap<_, _> = located(&originals, pointers).into_iter().map(|it| (it.pointer, it.item)).collect();
    let masked =
        located(&edits, pointers).into_iter().filter(|it| it.item.kind() == Kind::String && it.item.string() == MASK);
    splice_json(edited, masked.filter_map(|it| Some((it.item, values.get(&it.pointer)?.text().to_owned()))))
}

/// The places in the order of the text, each with the key that it stands under.
pub(super) fn marked<'a>(tape: &'a Tape<'a>, pointers: &[String]) -> Vec<(String, Item<'a>)> {
    located(tape, pointers).into_iter().map(|place| (place.name, place.item)).collect()
}

struct Place<'a> {
    pointer: String,
    name: String,
    item: Item<'a>,
}

fn located<'a>(tape: &'a Tape<'a>, pointers: &[String]) -> Vec<Place<'a>> {
    let mut search = Search {
        wanted: pointers.iter().map(String::as_str).collect(),
        longest: pointers.iter().map(String::len).max().unwrap_or(0),
        path: String::new(),
        found: Vec::new(),
    };
    search.visit(tape.root(), "");
    search.found
}

struct Search<'p, 'a> {
    wanted: HashSet<&'p str>,
    longest: usize,
    path: String,
    found: Vec<Place<'a>>,
}

impl<'a> Search<'_, 'a> {
    fn visit(&mut self, item: Item<'a>, name: &str) {
        match item.kind() {
            _ if self.path.len() > self.longest => {}
            _ if self.wanted.contains(&*self.path) => {
                self.found.push(Place { pointer: self.path.clone(), name: name.to_owned(), item })
            }
            Kind::Array => {
                item.children().zip(0..).for_each(|(item, index)| self.enter(&index.to_string(), item, name))
            }
            Kind::Object => item.members().for_each(|(key, member)| self.enter(&key.string(), member, &key.string())),
            _ => {}
        }
    }

    fn enter(&mut self, step: &str, item: Item<'a>, name: &str) {
        let length = self.path.len();
        self.path.push_str(&pointer_step(step));
        self.visit(item, name);
        self.path.truncate(length);
    }
}

/// Every string and number, with the key that it stands under.
pub(super) fn leaves<'a>(item: Item<'a>, name: &str, take: &mut impl FnMut(&str, Item<'a>)) {
    match item.kind() {
        Kind::Array => item.children().for_each(|item| leaves(item, name, take)),
        Kind::Object => item.members().for_each(|(key, member)| leaves(member, &key.string(), take)),
        Kind::String | Kind::Number => take(name, item),
        Kind::Boolean | Kind::Null => {}
    }
}

/// The text with a string in place of each item. They are items of this text, in its order.
pub(super) fn spliced<'a>(json: &str, edits: impl IntoIterator<Item = (Item<'a>, String)>) -> String {
    splice_json(json, edits.into_iter().map(|(item, text)| (item, Value::from(text).to_string())))
}

fn splice_json<'a>(json: &str, edits: impl Iterator<Item = (Item<'a>, String)>) -> String {
    let (mut edited, mut end) = (String::new(), 0);
    for (item, replacement) in edits {
        let start = item.text().as_ptr().addr() - json.as_ptr().addr();
        edited.extend([&json[end..start], &replacement]);
        end = start + item.text().len();
    }
    edited + &json[end..]
}

/// The pointer of each string and number for which `is_wanted` holds.
pub(super) fn pointers_to<'a>(item: Item<'a>, path: &str, is_wanted: &mut impl FnMut(Item<'a>) -> bool) -> Vec<String> {
    let steps: Vec<_> = match item.kind() {
        Kind::Array => item.children().zip(0..).map(|(item, index)| (format!("/{index}"), item)).collect(),
        Kind::Object => item.members().map(|(key, member)| (pointer_step(&key.string()), member)).collect(),
        Kind::String | Kind::Number => return Vec::from_iter(is_wanted(item).then(|| path.to_owned())),
        Kind::Boolean | Kind::Null => Vec::new(),
    };
    steps.into_iter().flat_map(|(step, item)| pointers_to(item, &format!("{path}{step}"), is_wanted)).collect()
}
