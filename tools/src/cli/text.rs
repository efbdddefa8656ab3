//! Text for people.

use std::time::{Duration, SystemTime};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use comfy_table::{Table, presets};
use serde_json::Value;

use crate::Dialect;
use crate::printable::{printable, shortened};

/// Reads an option as one of `all`, by its name.
pub(super) fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(&T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |given: String| all.iter().find(|it| name(it) == given).copied().ok_or("it is not one of these");
    PossibleValuesParser::new(all.iter().map(name)).try_map(find)
}

pub(super) fn dialects() -> impl TypedValueParser<Value = Dialect> {
    one_of(Dialect::ALL, |dialect| dialect.as_str())
}

/// The start of its text, and nothing for null.
pub(super) fn excerpt(value: &Value, limit: usize) -> String {
    if value.is_null() { String::new() } else { shortened(&value.to_string(), limit) }
}

pub(super) fn one_line(text: &str) -> String {
    text.lines().collect::<Vec<_>>().join(" ")
}

/// Zero if `to` is the earlier.
pub(super) fn between(from: SystemTime, to: SystemTime) -> Duration {
    to.duration_since(from).unwrap_or_default()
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
        table.add_row(columns.iter().map(|column| printable(&shortened(&row[*column], WIDEST_CELL))));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}
