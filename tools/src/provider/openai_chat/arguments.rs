//! A call's argument text, which a server may send in pieces, anew with each piece, or twice.

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::json::lexemes;

#[derive(Default)]
pub(super) struct Arguments {
    /// All pieces, end to end.
    text: String,
    /// Where the last piece stands that began with all that came before it.
    restart: usize,
    /// It is not known to be JSON, or came whole, and so has only one reading.
    is_literal: bool,
    brackets: Brackets,
    /// Those of the text from `restart` on.
    latest: Brackets,
}

/// Follows text far enough to know whether its outermost bracket has closed.
#[derive(Default)]
struct Brackets {
    depth: usize,
    has_opened: bool,
    in_string: bool,
    is_escaped: bool,
}

impl Arguments {
    pub fn literal(text: String) -> Self {
        Self { text, is_literal: true, ..Self::default() }
    }

    pub fn streamed(piece: &str) -> Self {
        let mut arguments = Self::default();
        arguments.push(piece);
        arguments
    }

    pub fn as_sent(&self) -> &str {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Whether the outermost bracket of the latest copy is open.
    pub fn is_open(&self) -> bool {
        self.latest.depth > 0
    }

    /// Whether a bracket is open in either reading.
    pub fn may_be_open(&self) -> bool {
        self.is_open() || self.brackets.depth > 0
    }

    pub fn is_closed(&self) -> bool {
        self.brackets.has_opened && !self.may_be_open()
    }

    pub fn push(&mut self, piece: &str) {
        if !self.is_literal && !piece.is_empty() {
            if piece.starts_with(&self.text[self.restart..]) {
                (self.restart, self.latest) = (self.text.len(), Brackets::default());
            }
            self.brackets.scan(piece);
            self.latest.scan(piece);
        }
        self.text.push_str(piece);
    }

    /// The pieces end to end, unless that is no JSON and there is one other reading.
    pub fn reading(&self) -> &str {
        if self.is_literal || serde_json::from_str::<IgnoredAny>(&self.text).is_ok() {
            return &self.text;
        }
        let latest = Some(&self.text[self.restart..]).filter(|_| self.restart > 0);
        latest.and_then(only_object).or_else(|| only_object(&self.text)).unwrap_or(&self.text)
    }

    pub fn into_text(self) -> String {
        if self.reading().len() == self.text.len() { self.text } else { self.reading().to_owned() }
    }
}

impl Brackets {
    fn scan(&mut self, piece: &str) {
        for byte in piece.bytes() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.is_escaped = byte == b'\\',
                b'{' | b'[' => (self.depth, self.has_opened) = (self.depth + 1, true),
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }
}

/// The object that the text holds once or more, perhaps after the `{}` with which some servers announce a call.
fn only_object(text: &str) -> Option<&str> {
    let words = |text| lexemes(text).map(|(_, lexeme)| lexeme);
    let mut only: Option<&str> = None;
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.ok()?.get();
        let agrees = |earlier| words(earlier).eq(["{", "}"]) || words(earlier).eq(words(value));
        if !value.starts_with('{') || !only.is_none_or(agrees) {
            return None;
        }
        only = Some(value);
    }
    only
}
