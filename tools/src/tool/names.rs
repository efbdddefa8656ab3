//! The spellings of a tool's name: its own, the one providers accept, and what models make of it.

use crate::json::fingerprint;

const LONGEST: usize = 256;
const LONGEST_ON_WIRE: usize = 64;

/// What models put in front of a name because their training format did.
const PREFIXES: [&str; 5] = ["functions", "function", "tools", "tool", "default_api"];

pub(super) fn is_legal(name: &str) -> bool {
    (1..=LONGEST).contains(&name.chars().count()) && !name.chars().any(char::is_control)
}

fn is_safe_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

fn starts_safely(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

pub(super) fn is_wire_safe(name: &str) -> bool {
    name.len() <= LONGEST_ON_WIRE && starts_safely(name) && name.chars().all(is_safe_char)
}

/// A name that every provider accepts and that is not `taken`, as close to `name` as can be.
pub(super) fn wire_safe(name: &str, taken: impl Fn(&str) -> bool) -> String {
    let lead = if starts_safely(name) { "" } else { "t_" };
    let plain: String = lead.chars().chain(name.chars().map(|c| if is_safe_char(c) { c } else { '_' })).collect();
    let mut candidate = plain.clone();
    while candidate.len() > LONGEST_ON_WIRE || taken(&candidate) {
        candidate = format!("{plain:.55}_{:.8}", fingerprint(&[name, &candidate]));
    }
    candidate
}

/// Drops differences of case and separator.
pub(super) fn fold(name: &str) -> String {
    name.trim().to_lowercase().replace('-', "_")
}

/// The folded readings of a name that a model sent, the most literal first.
pub(super) fn readings(sent: &str) -> Vec<String> {
    if !is_legal(sent.trim()) {
        return Vec::new();
    }
    let folded = fold(sent);
    let bare = PREFIXES.iter().find_map(|prefix| folded.strip_prefix(prefix)?.strip_prefix(['.', ':', '/']));
    let bare = bare.map(str::to_owned);
    [folded].into_iter().chain(bare).collect()
}
