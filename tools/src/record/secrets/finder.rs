//! Finds any of many values in a text in one pass, since a list of secrets may be as long as the arguments.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde_json::Value;

/// A longer value is found piece by piece, which bounds what a near match can cost.
const PIECE_BYTES: usize = 1024;

/// How far before a value its name is looked for.
pub(super) const LABEL_BYTES: usize = 80;

/// A value as it is, inside JSON, in `Debug` output, and as [`decoded`] leaves it.
pub(super) fn spellings(value: String) -> Vec<String> {
    let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let as_decoded = |text: &str| String::from_utf8_lossy(&Vec::from_iter(decoded(text).map(|it| it.1))).into_owned();
    let written = [unquoted(Value::from(&*value).to_string()), unquoted(format!("{value:?}")), value.clone()];
    let mut whole = Vec::from(written.each_ref().map(|text| as_decoded(text)));
    // Encoded once, a `%` of its own comes back as it was.
    whole.push(value.replace('+', " ").replace('\\', ""));
    whole.extend(written);
    whole.sort_unstable();
    whole.dedup();
    let mut pieces = Vec::new();
    for mut rest in whole.iter().map(String::as_str) {
        while !rest.is_empty() {
            // The last piece is never so short that it could turn up by chance.
            let length = if rest.len() < 2 * PIECE_BYTES { rest.len() } else { rest.floor_char_boundary(PIECE_BYTES) };
            pieces.push(rest[..length].to_owned());
            rest = &rest[length..];
        }
    }
    pieces
}

/// The bytes of a text with their offsets, percent escapes read and backslashes dropped. Encoders
/// differ in what they escape, and quoted text is quoted again, so the text is decoded rather than
/// the secret encoded.
fn decoded(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (bytes, mut next) = (text.as_bytes(), 0);
    let digit = |at: usize| char::from(*bytes.get(at)?).to_digit(16);
    std::iter::from_fn(move || {
        let start = next;
        let at = start + bytes[start..].iter().position(|byte| *byte != b'\\')?;
        let (byte, length) = match (bytes[at], digit(at + 1), digit(at + 2)) {
            (b'%', Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
            (byte, ..) => (byte, 1),
        };
        next = at + length;
        Some((start, if byte == b'+' { b' ' } else { byte }))
    })
    .filter(|(_, byte)| *byte != b'\\')
}

#[derive(Default)]
pub(super) struct Finder {
    spellings: Vec<String>,
    /// `None` beside spellings if there were too many to index. Then all text is taken for one.
    index: Option<AhoCorasick>,
}

/// One place where a value stands.
pub(super) struct Found<'a> {
    text: &'a str,
    pub at: Range<usize>,
    pub spelling: &'a str,
}

impl Finder {
    pub fn new(spellings: Vec<String>) -> Self {
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA));
        Self { index: (!spellings.is_empty()).then(|| builder.build(&spellings).ok()).flatten(), spellings }
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    pub fn spellings(&self) -> &[String] {
        &self.spellings
    }

    pub fn find<'a>(&'a self, text: &'a str) -> Vec<Found<'a>> {
        let found = |at, pattern: usize| Found { text, at, spelling: &self.spellings[pattern] };
        let Some(index) = &self.index else {
            return Vec::from_iter((!self.is_empty()).then(|| found(0..text.len(), 0)));
        };
        let mut all: Vec<_> = index.find_iter(text).map(|hit| found(hit.range(), hit.pattern().as_usize())).collect();
        if text.contains(['%', '+', '\\']) {
            let plain: Vec<u8> = decoded(text).map(|(_, byte)| byte).collect();
            let mut offsets = decoded(text).map(|(at, _)| at).enumerate().peekable();
            let mut offset = |position: usize| {
                while offsets.next_if(|(passed, _)| *passed < position).is_some() {}
                offsets.peek().map_or(text.len(), |(_, at)| *at)
            };
            let hits = index.find_iter(&plain);
            let hits = hits.map(|hit| found(offset(hit.start())..offset(hit.end()), hit.pattern().as_usize()));
            // What stands there as it is was found above, without the backslashes around it.
            all.extend(hits.filter(|hit| text[hit.at.clone()].trim_matches('\\') != hit.spelling));
        }
        all
    }
}

impl Found<'_> {
    fn before(&self) -> &str {
        &self.text[..self.at.start]
    }

    fn after(&self) -> &str {
        &self.text[self.at.end..]
    }

    /// Whether neither neighbour would `continue` it. The digits of an escape such as `%20` do not.
    pub fn is_apart(&self, continues: fn(char) -> bool) -> bool {
        let follows_escape = self.before().bytes().nth_back(2) == Some(b'%');
        (follows_escape || !self.before().ends_with(continues)) && !self.after().starts_with(continues)
    }

    /// As in a date, a time or an amount with a fraction.
    pub fn is_part_of_a_figure(&self) -> bool {
        fn goes_on(mut side: impl Iterator<Item = u8>) -> bool {
            side.next().is_some_and(|mark| b"-/.,:".contains(&mark))
                && side.next().is_some_and(|it| it.is_ascii_digit())
        }
        goes_on(self.before().bytes().rev()) || goes_on(self.after().bytes())
    }

    /// The word before it, as in `pin=12` or `pin: Some("12")`.
    pub fn label(&self) -> &str {
        let is_gap = |character: char| !character.is_alphanumeric() && character != '_';
        let near = &self.before()[self.text.ceil_char_boundary(self.at.start.saturating_sub(LABEL_BYTES))..];
        near.rsplit(is_gap).find(|word| !matches!(*word, "" | "Some")).unwrap_or_default()
    }
}
