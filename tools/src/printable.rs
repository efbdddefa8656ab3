//! Text from a model, a tool or a server, made fit for terminals, pages and logs.
//!
//! Ordinary writing stays as it is written, in any script. A character that a terminal would obey,
//! that reorders its neighbours, or that shows as nothing is spelt out as an escape.

use std::fmt::Write;

/// The text on one line, with escapes such as `\n` and `\u{1b}`.
pub(crate) fn printable(text: &str) -> String {
    escaped(text, |character, shown| shown.extend(character.escape_default()))
}

/// The same, with its line breaks kept.
#[allow(dead_code, reason = "for terminals and pages")]
pub(crate) fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// The same JSON value. But for line breaks, such characters stand only in its strings, where `\u` spells them.
pub(crate) fn printable_json(json: &str) -> String {
    escaped(json, |character, shown| {
        if character == '\n' {
            return shown.push(character);
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            write!(shown, "\\u{unit:04x}").ok();
        }
    })
}

/// At most `limit` characters, the last an ellipsis if some are missing.
pub(crate) fn shortened(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// England, Scotland and Wales: the only ordinary use of tag characters, which can spell out a hidden message.
const FLAGS: [&str; 3] = [
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

fn escaped(mut text: &str, escape: fn(char, &mut String)) -> String {
    let mut shown = String::with_capacity(text.len());
    while let Some(character) = text.chars().next() {
        let length = FLAGS.iter().find(|flag| text.starts_with(**flag)).map_or(character.len_utf8(), |flag| flag.len());
        let (written, rest) = text.split_at(length);
        if !is_unseen(character) || shapes_neighbours(shown.chars().next_back(), character, rest.chars().next()) {
            shown.push_str(written);
        } else {
            escape(character, &mut shown);
        }
        text = rest;
    }
    shown
}

/// Controls, separators of lines, annotation marks, and Unicode's `Default_Ignorable_Code_Point`.
fn is_unseen(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// Whether an unseen character stands where writing needs it. None counts after another, so a run
/// of them, which could carry a message, is always shown.
fn shapes_neighbours(before: Option<char>, character: char, after: Option<char>) -> bool {
    let Some(before) = before else { return false };
    match character {
        '\u{200c}' | '\u{200d}' if has_joining_forms(before) => true,
        '\u{200d}' => (is_pictograph(before) || before == '\u{fe0f}') && after.is_some_and(is_pictograph),
        '\u{fe0e}' | '\u{fe0f}' => {
            is_pictograph(before) || matches!(before, '0'..='9' | '#' | '*') && after == Some('\u{20e3}')
        }
        '\u{180b}'..='\u{180f}' => matches!(before, '\u{1820}'..='\u{18aa}'),
        // The variants of a Chinese character, as in Japanese names.
        '\u{e0100}'..='\u{e010f}' => {
            matches!(before, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
        }
        _ => false,
    }
}

/// Arabic and its relatives, the scripts of India, Myanmar, Khmer and Mongolian.
fn has_joining_forms(character: char) -> bool {
    !is_unseen(character)
        && matches!(character, '\u{620}'..='\u{dff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{18aa}')
}

/// The blocks that hold emoji.
fn is_pictograph(character: char) -> bool {
    matches!(character,
        '©' | '®' | '‼' | '⁉' | '™' | 'ℹ' | '\u{2194}'..='\u{2bff}' | '〰' | '〽' | '㊗' | '㊙' | '\u{1f000}'..='\u{1faff}')
}
