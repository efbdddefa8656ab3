//! Keeps the values of `secret` arguments out of everything that leaves the journal.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde_json::Value;

use super::Failure;
use crate::output::Payload;
use crate::schema::Problem;

pub(crate) const MASK: &str = "[secret]";

/// A shorter secret is masked only where it stands alone, or it would shred ordinary text.
const DISTINCTIVE_LENGTH: usize = 6;

/// A longer secret is found piece by piece, which bounds what a near match can cost.
const PIECE_BYTES: usize = 1024;

/// The secret values of one call, in every spelling that we expect to meet.
#[derive(Default)]
pub(crate) struct Secrets {
    pointers: Vec<String>,
    distinctive: Finder,
    short: Finder,
}

/// Finds any of many spellings in one pass, since a secret list may be as long as the arguments.
#[derive(Default)]
enum Finder {
    #[default]
    Nothing,
    Some(AhoCorasick),
    /// There were too many to index, so all text is masked.
    Everything,
}

impl Finder {
    fn new(spellings: &[String]) -> Self {
        if spellings.is_empty() {
            return Self::Nothing;
        }
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA));
        builder.build(spellings).map_or(Self::Everything, Self::Some)
    }

    /// Masks each find that `counts`, given the text before and after it.
    fn mask(&self, text: String, counts: fn(&str, &str) -> bool) -> String {
        match self {
            Self::Nothing => text,
            Self::Everything => MASK.to_owned(),
            Self::Some(finder) => {
                let mut masked = String::with_capacity(text.len());
                finder.replace_all_with(&text, &mut masked, |at, found, masked| {
                    masked.push_str(if counts(&text[..at.start()], &text[at.end()..]) { MASK } else { found });
                    true
                });
                masked
            }
        }
    }
}

impl Secrets {
    pub fn find(input: &str, pointers: &[String]) -> Self {
        if pointers.is_empty() {
            return Self::default();
        }
        let input: Value = serde_json::from_str(input).unwrap_or_default();
        let mut spellings = Vec::new();
        for secret in pointers.iter().filter_map(|pointer| input.pointer(pointer)) {
            collect_spellings(secret, &mut spellings);
        }
        spellings.dedup();
        let (distinctive, short): (Vec<_>, Vec<_>) =
            spellings.into_iter().partition(|text| text.len() >= DISTINCTIVE_LENGTH);
        Self { pointers: pointers.to_vec(), distinctive: Finder::new(&distinctive), short: Finder::new(&short) }
    }

    pub fn is_empty(&self) -> bool {
        self.pointers.is_empty()
    }

    /// Masks only the secret places. Masking by value would let a model hide any other argument
    /// from an approver, by sending it as the secret too.
    pub fn mask_input(&self, input: String) -> String {
        if self.is_empty() {
            return input;
        }
        let mut value: Value = serde_json::from_str(&input).unwrap_or_default();
        for pointer in &self.pointers {
            if let Some(secret) = value.pointer_mut(pointer) {
                *secret = MASK.into();
            }
        }
        value.to_string()
    }

    pub fn scrub(&self, text: String) -> String {
        let stands_alone = |before: &str, after: &str| {
            !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
        };
        self.short.mask(self.distinctive.mask(text, |_, _| true), stands_alone)
    }

    pub fn scrub_output(&self, output: &mut Payload) {
        let mut value: Value = serde_json::from_str(&output.json).unwrap_or_else(|_| MASK.into());
        if output.has_parts {
            self.scrub_parts(&mut value)
        } else {
            self.scrub_value(&mut value)
        }
        output.json = value.to_string();
    }

    /// Leaves the keys of a serialised `Output` alone, so that it can still be read.
    fn scrub_parts(&self, value: &mut Value) {
        match value {
            Value::Array(parts) => parts.iter_mut().for_each(|part| self.scrub_parts(part)),
            Value::Object(members) => members.iter_mut().for_each(|(key, member)| match key.as_str() {
                "json" | "details" | "structured" => self.scrub_value(member),
                _ => self.scrub_parts(member),
            }),
            other => self.scrub_value(other),
        }
    }

    pub fn scrub_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.scrub(std::mem::take(text)),
            Value::Number(number) if self.scrub(number.to_string()) == MASK => *value = MASK.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_value(item)),
            Value::Object(members) => {
                let scrubbed = std::mem::take(members).into_iter().map(|(key, mut member)| {
                    self.scrub_value(&mut member);
                    let is_distinctive = key.len() >= DISTINCTIVE_LENGTH;
                    (if is_distinctive { self.scrub(key) } else { key }, member)
                });
                *members = scrubbed.collect();
            }
            _ => {}
        }
    }

    pub fn scrub_failure(&self, failure: &mut Failure) {
        if self.is_empty() {
            return;
        }
        for text in failure.causes.iter_mut().chain([&mut failure.message]) {
            *text = self.scrub(std::mem::take(text));
        }
        for problem in &mut failure.problems {
            *problem = Problem::new(self.scrub(problem.pointer().into()), self.scrub(problem.message().into()));
        }
    }
}

fn collect_spellings(secret: &Value, spellings: &mut Vec<String>) {
    match secret {
        Value::String(text) => {
            let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
            for spelling in [text.clone(), unquoted(secret.to_string()), unquoted(format!("{text:?}"))] {
                let mut rest = spelling.as_str();
                while !rest.is_empty() {
                    let piece;
                    (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
                    spellings.push(piece.to_owned());
                }
            }
        }
        Value::Number(number) => spellings.push(number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| collect_spellings(item, spellings)),
        Value::Object(members) => members.values().for_each(|member| collect_spellings(member, spellings)),
        Value::Null | Value::Bool(_) => {}
    }
}
