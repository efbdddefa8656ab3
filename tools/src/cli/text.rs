//! Text for people. What a model or a tool wrote cannot steer the terminal or hide anything.

use std::fmt::Write;
use std::time::Duration;

use comfy_table::{Table, presets};

/// Controls, and what reorders text or is invisible. Joiners and accents are ordinary writing.
fn is_deceptive(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{feff}' | '\u{e0000}'..='\u{e01ef}')
}

fn escape(text: &str, keeps_lines: bool, write_escaped: fn(char, &mut String)) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_deceptive(character) && !(keeps_lines && character == '\n') {
            write_escaped(character, &mut escaped);
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// The text on one line, with escapes such as `\n` and `\u{1b}`.
pub(super) fn inert(text: &str) -> String {
    escape(text, false, |character, escaped| escaped.extend(character.escape_default()))
}

pub(super) fn inert_lines(text: &str) -> String {
    escape(text, true, |character, escaped| escaped.extend(character.escape_default()))
}

/// The same JSON value. Such characters can stand only in its strings, where `\u` spells them.
pub(super) fn inert_json(json: &str) -> String {
    escape(json, true, |character, escaped| {
        for unit in character.encode_utf16(&mut [0; 2]) {
            write!(escaped, "\\u{unit:04x}").ok();
        }
    })
}

/// At most `limit` characters, the last an ellipsis if some are missing.
pub(super) fn shortened(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// Such as `250ms`, `1.2s` or, with the two largest units, `2days 3h`.
pub(super) fn duration(duration: Duration) -> String {
    match duration.as_millis() {
        0 => "<1ms".into(),
        millis @ ..1000 => format!("{millis}ms"),
        millis @ ..60_000 => format!("{}s", (millis / 100) as f64 / 10.0),
        _ => {
            let units = humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string();
            units.split(' ').take(2).collect::<Vec<_>>().join(" ")
        }
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Aligned columns with a line for each row. A column that is empty in every row is left out.
pub(super) fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    const WIDEST_CELL: usize = 1000;
    let rows: Vec<_> = rows.into_iter().collect();
    let is_used = |column: &usize| rows.is_empty() || rows.iter().any(|row| !row[*column].is_empty());
    let columns: Vec<_> = (0..N).filter(is_used).collect();
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(columns.iter().map(|column| headings[*column]));
    for row in &rows {
        table.add_row(columns.iter().map(|column| inert(&shortened(&row[*column], WIDEST_CELL))));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}
