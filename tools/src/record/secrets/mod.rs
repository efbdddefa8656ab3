//! Keeps the values that a schema marks as secret out of everything that leaves the journal.
//!
//! A secret is masked in its own place, and wherever its value is quoted. A short value may turn up
//! by chance, as a card's month does in a date. An error is then masked all the same; a result,
//! which a model will act on, only if the value is plainly the secret.

mod finder;
mod learnt;
mod mask;
mod places;
mod stream;
mod urls;

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use self::finder::{Finder, Found};
pub(crate) use self::learnt::Learnt;
use self::mask::{MASK, masked};
use self::places::{leaves, marked, spliced};
pub(crate) use self::places::{mask_places, unmask_places};
pub(crate) use self::stream::StreamMask;
use self::urls::{Queries, mask_urls};
use super::Failure;
use crate::json::{Decimal, Item, Kind, Tape};
use crate::output::Payload;
use crate::schema::Problem;

/// From this length a value does not turn up by chance.
const DISTINCTIVE_BYTES: usize = 6;

/// From this length a text that is a secret by itself, such as a PIN, seldom makes a word by chance.
const TELLING_BYTES: usize = 4;

/// The secret values of one call.
#[derive(Default)]
pub(crate) struct Secrets {
    distinctive: Finder,
    short: Finder,
    telling: HashSet<String>,
    /// Each short value with the name of its place, in lower case.
    named: HashSet<(String, String)>,
    /// The values of the other arguments, which a record shows anyway.
    ordinary: HashSet<String>,
}

/// JSON text, and the pointers to its secrets.
pub(crate) type Marked<'a> = (&'a str, &'a [String]);

impl Secrets {
    pub fn find<'a>(input: Marked<'a>, others: impl IntoIterator<Item = Marked<'a>>) -> Self {
        let (mut secrets, mut spellings) = (Self::default(), Vec::new());
        for (json, pointers) in others.into_iter().chain([input]).filter(|(_, pointers)| !pointers.is_empty()) {
            let Ok(tape) = Tape::parse(json) else { continue };
            for (name, place) in marked(&tape, pointers) {
                leaves(place, &name, &mut |name, leaf| {
                    let value = plain(leaf);
                    if value.len() < DISTINCTIVE_BYTES {
                        secrets.named.insert((name.to_lowercase(), value.clone()));
                        if place.kind() == Kind::String && value.len() >= TELLING_BYTES {
                            secrets.telling.insert(value.clone());
                        }
                    }
                    spellings.extend(finder::spellings(value));
                    if leaf.kind() == Kind::Number {
                        spellings.push(leaf.text().to_owned());
                    }
                });
            }
        }
        if spellings.is_empty() {
            return secrets;
        }
        if let Ok(tape) = Tape::parse(&mask_places(input.0, input.1)) {
            leaves(tape.root(), "", &mut |_, leaf| secrets.ordinary.extend([plain(leaf)]));
        }
        spellings.dedup();
        let (distinctive, short) = spellings.into_iter().partition(|text| text.len() >= DISTINCTIVE_BYTES);
        Self { distinctive: Finder::new(distinctive), short: Finder::new(short), ..secrets }
    }

    pub fn is_empty(&self) -> bool {
        self.distinctive.is_empty() && self.short.is_empty()
    }

    /// For the text of an error. Besides the secrets, it loses the passwords and query values of its URLs.
    pub fn scrub(&self, text: String) -> String {
        mask_urls(&self.scrub_words(text), Queries::All)
    }

    /// For words whose reader must be able to judge the URLs in them.
    pub fn scrub_words(&self, text: String) -> String {
        let short = self.short.find(&text).into_iter().filter(|found| found.is_apart(char::is_alphanumeric));
        let quoted = self.distinctive.find(&text).into_iter().chain(short).map(|found| found.at).collect();
        masked(&text, quoted).unwrap_or(text)
    }

    pub fn scrub_failure(&self, failure: &mut Failure) {
        for text in failure.causes.iter_mut().chain([&mut failure.message]) {
            *text = self.scrub_words(std::mem::take(text));
        }
        for problem in failure.problems.iter_mut().filter(|_| !self.is_empty()) {
            let (pointer, message) = (problem.pointer().into(), problem.message().into());
            *problem = Problem::new(self.scrub_words(pointer), self.scrub_words(message));
        }
        if let Some(data) = &mut failure.data {
            self.scrub_error_data(data, if failure.is_relayed { Queries::All } else { Queries::Credentials });
        }
        // After the secrets, which could not be recognised with a part of them masked.
        let message = mask_urls(&failure.message, if failure.is_relayed { Queries::All } else { Queries::Credentials });
        if message != failure.message {
            failure.causes.insert(0, std::mem::replace(&mut failure.message, message));
        }
    }

    /// Each text in it is the text of an error.
    fn scrub_error_data(&self, data: &mut Value, queries: Queries) {
        self.scrub_value(data);
        let mut unvisited = vec![data];
        while let Some(value) = unvisited.pop() {
            match value {
                Value::String(text) => *text = mask_urls(&self.scrub_words(std::mem::take(text)), queries),
                Value::Array(items) => unvisited.extend(items),
                Value::Object(members) => unvisited.extend(members.values_mut()),
                _ => {}
            }
        }
    }

    pub fn scrub_output(&self, output: &mut Payload) {
        let json = mask_places(&output.json, output.secrets());
        output.json = if self.is_empty() { json } else { self.scrub_json(&json, output.has_parts) };
    }

    pub fn scrub_value(&self, value: &mut Value) {
        if !self.is_empty() {
            *value = serde_json::from_str(&self.scrub_json(&value.to_string(), false)).unwrap_or_default();
        }
    }

    /// It goes from text to text, so that all else stays as it was, to the last digit.
    fn scrub_json(&self, json: &str, has_parts: bool) -> String {
        let Ok(tape) = Tape::parse(json) else { return Value::from(MASK).to_string() };
        let mut edits = Vec::new();
        self.scrub_item(tape.root(), "", has_parts, &mut edits);
        spliced(json, edits)
    }

    /// The keys of a serialised `Output` are `ours`, and are left alone so that it can still be read.
    fn scrub_item<'a>(&self, item: Item<'a>, name: &str, ours: bool, edits: &mut Vec<(Item<'a>, String)>) {
        match item.kind() {
            Kind::Array => item.children().for_each(|item| self.scrub_item(item, name, ours, edits)),
            Kind::Object => {
                for (key, member) in item.members() {
                    let name = key.string();
                    if !ours && name.len() >= DISTINCTIVE_BYTES {
                        edits.extend(self.scrub_result(&name).map(|text| (key, text)));
                    }
                    let ours = ours && !matches!(&*name, "json" | "details" | "structured" | "protocol");
                    self.scrub_item(member, &name, ours, edits);
                }
            }
            Kind::String | Kind::Number if self.is_named(name, &plain(item)) => edits.push((item, MASK.to_owned())),
            Kind::String => edits.extend(self.scrub_result(&item.string()).map(|text| (item, text))),
            Kind::Number if item.text().len() >= DISTINCTIVE_BYTES => {
                edits.extend(self.scrub_result(&plain(item)).filter(|text| text == MASK).map(|text| (item, text)));
            }
            Kind::Number | Kind::Boolean | Kind::Null => {}
        }
    }

    fn scrub_result(&self, text: &str) -> Option<String> {
        masked(text, self.places_in_result(text))
    }

    fn places_in_result(&self, text: &str) -> Vec<Range<usize>> {
        let is_unshown = |found: &Found<'_>| !self.ordinary.contains(found.spelling);
        let is_whole = |found: &Found<'_>| {
            let is_number = found.spelling.bytes().all(|byte| byte.is_ascii_digit());
            !is_number || found.spelling.len() > 2 * DISTINCTIVE_BYTES || found.is_apart(|next| next.is_ascii_digit())
        };
        let is_plain = |found: &Found<'_>| {
            let is_telling = self.telling.contains(found.spelling) && is_unshown(found);
            found.is_apart(char::is_alphanumeric)
                && (self.is_named(found.label(), found.spelling) || is_telling && !found.is_part_of_a_figure())
        };
        let distinctive = self.distinctive.find(text).into_iter().filter(is_unshown).filter(is_whole);
        distinctive.chain(self.short.find(text).into_iter().filter(is_plain)).map(|it| it.at).collect()
    }

    fn is_named(&self, name: &str, value: &str) -> bool {
        value.len() < DISTINCTIVE_BYTES && !name.is_empty() && self.named.contains(&(name.to_lowercase(), value.into()))
    }
}

fn plain(leaf: Item<'_>) -> String {
    if leaf.kind() == Kind::Number { Decimal::new(leaf.text()).to_string() } else { leaf.string().into_owned() }
}
