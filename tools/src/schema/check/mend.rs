//! The changes that repair makes to text: first to its syntax, then to the values that were noted.

use super::explain::MAX_POINTER_BYTES;
use super::inspect::{Finding, Note};
use crate::json::{Decimal, Item, Kind, Tape, lexemes};
use crate::schema::{Problem, Repair, RepairKind};
use serde_json::error::Category;
use std::collections::BTreeMap;

/// A longer list would tell nobody more, and every record of the call would carry it.
const MAX_RECORDED: usize = 1000;

/// Text that strict parsing refused, without the slips whose meaning is certain.
pub(super) fn syntax(text: &str, repairs: &mut Vec<Repair>) -> String {
    let mut record = |kind| {
        let repair = Repair::new("", kind);
        if !repairs.contains(&repair) {
            repairs.push(repair);
        }
    };
    let text = unfenced(text).inspect(|_| record(RepairKind::CodeFence)).unwrap_or(text);
    let mut mended = String::with_capacity(text.len());
    let mut lexemes = lexemes(text).peekable();
    let (mut previous, mut copied) = (",", 0);
    while let Some((start, lexeme)) = lexemes.next() {
        // White space stays, so that `1 2` does not become `12` and errors keep their place.
        mended.push_str(text.get(copied..start).unwrap_or_default());
        copied = start + lexeme.len();
        let after_value = !matches!(previous, "," | ":" | "[" | "{");
        if lexeme == "," && after_value && matches!(lexemes.peek(), Some((_, "]" | "}"))) {
            record(RepairKind::TrailingComma);
            mended.push(' ');
        } else if lexeme.contains(['\n', '\r', '\t']) {
            record(RepairKind::RawWhitespace);
            escape_whitespace(lexeme, &mut mended);
        } else {
            mended.push_str(lexeme);
        }
        previous = lexeme;
    }
    mended
}

fn unfenced(text: &str) -> Option<&str> {
    let inside = text.trim().strip_prefix("```")?.strip_suffix("```")?.trim_matches('`');
    let body = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').trim();
    body.starts_with('{').then_some(body)
}

fn escape_whitespace(string: &str, out: &mut String) {
    let mut escaped = false;
    for character in string.chars() {
        match character {
            // After a backslash it is a bad escape, and stays one.
            '\n' if !escaped => out.push_str("\\n"),
            '\r' if !escaped => out.push_str("\\r"),
            '\t' if !escaped => out.push_str("\\t"),
            other => out.push(other),
        }
        escaped = character == '\\' && !escaped;
    }
}

/// What to tell a model whose text is not JSON. serde_json's syntax errors quote nothing.
pub(super) fn syntax_problem(error: &serde_json::Error) -> Problem {
    let cause = error.to_string();
    let message = if error.classify() == Category::Eof {
        format!("the arguments are cut off ({cause}); send the whole call again, shorter if it was long")
    } else if cause.starts_with("trailing characters") {
        format!("the arguments go on after the first JSON value ({cause}); send one object for each call")
    } else {
        format!("the arguments are not valid JSON: {cause}")
    };
    Problem::new("", message)
}

/// The text with the noted changes made, or `None` if there are none.
pub(super) fn values(tape: &Tape<'_>, findings: &[Finding], repairs: &mut Vec<Repair>) -> Option<String> {
    let mut changes = BTreeMap::new();
    for finding in findings {
        if let Note::Mend(kind) = finding.note {
            changes.entry(finding.at).or_insert(kind);
        }
    }
    if changes.is_empty() {
        return None;
    }
    let room = MAX_POINTER_BYTES.saturating_sub(repairs.iter().map(|repair| repair.pointer().len()).sum());
    let mut writer = Writer { changes, repairs, room, text: String::new() };
    writer.write(tape.root());
    Some(writer.text)
}

struct Writer<'r> {
    changes: BTreeMap<u32, RepairKind>,
    repairs: &'r mut Vec<Repair>,
    /// How many more bytes of pointers may be recorded.
    room: usize,
    text: String,
}

impl Writer<'_> {
    /// Records the change at an item if `wanted` picks it.
    fn take(&mut self, item: Item<'_>, wanted: impl Fn(RepairKind) -> bool) -> Option<RepairKind> {
        let kind = *self.changes.get(&item.at()).filter(|kind| wanted(**kind))?;
        if self.room > 0 && self.repairs.len() < MAX_RECORDED {
            let pointer = item.pointer();
            self.room = self.room.saturating_sub(pointer.len());
            self.repairs.push(Repair::new(pointer, kind));
        }
        Some(kind)
    }

    fn write(&mut self, item: Item<'_>) {
        match (self.take(item, |_| true), item.kind()) {
            (Some(RepairKind::DecodedString), _) => self.text += &item.string(),
            (Some(RepairKind::WholeNumber), _) => self.text += &Decimal::new(item.text()).to_string(),
            (_, Kind::Array) => {
                self.text.push('[');
                for (index, item) in item.children().enumerate() {
                    self.text += if index > 0 { "," } else { "" };
                    self.write(item);
                }
                self.text.push(']');
            }
            (_, Kind::Object) => {
                self.text.push('{');
                let mut separator = "";
                for (key, value) in item.members() {
                    let removes = |kind| matches!(kind, RepairKind::DroppedNull | RepairKind::DuplicateKey);
                    if self.take(value, removes).is_none() {
                        self.text.extend([separator, key.text(), ":"]);
                        self.write(value);
                        separator = ",";
                    }
                }
                self.text.push('}');
            }
            _ => self.text += item.text(),
        }
    }
}
