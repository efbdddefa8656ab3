//! JSON without loss: its canonical form, fingerprints, and a view of text that keeps what
//! `serde_json::Value` forgets (the digits of numbers, repeated keys).

mod decimal;
mod finite;
mod lex;
mod tape;

pub(crate) use decimal::Decimal;
pub(crate) use finite::to_text;
pub(crate) use lex::{lexemes, nests_deeper};
pub(crate) use tape::{Item, Kind, MAX_NESTING, Tape, pointer_step};

use serde_json::{Number, Value};
use sha2::{Digest, Sha256};
use std::fmt::Write;

/// Compact text with sorted keys, the same whichever features serde_json was built with.
pub(crate) fn canonical(value: &Value) -> String {
    Tape::of_valid(&sorted(value).to_string()).root().canonical()
}

/// The canonical form of JSON text. Numbers keep every significant digit.
pub(crate) fn canonical_text(text: &str) -> Result<String, serde_json::Error> {
    Ok(Tape::parse(text)?.root().canonical())
}

/// `Value` reads an object with such a key as something else: a number, or the JSON inside its string.
/// Hooks, approvers and tools would then see other arguments than were checked.
#[inline]
pub(crate) fn is_reserved_key(key: &str) -> bool {
    key.starts_with("$serde_json::")
}

/// A copy whose keys are in order and whose numbers have one spelling.
pub(crate) fn sorted(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_unstable_by_key(|(key, _)| *key);
            members.into_iter().map(|(key, value)| (key.clone(), sorted(value))).collect()
        }
        Value::Array(items) => items.iter().map(sorted).collect(),
        Value::Number(number) => respelt(number),
        other => other.clone(),
    }
}

fn respelt(number: &Number) -> Value {
    const EXACT: f64 = (1u64 << 53) as f64;
    match (number.as_i64(), number.as_u64(), number.as_f64()) {
        (Some(integer), ..) => integer.into(),
        (_, Some(integer), _) => integer.into(),
        (.., Some(float)) if float.fract() == 0.0 && float.abs() <= EXACT => (float as i64).into(),
        (.., Some(float)) => float.into(),
        _ => number.clone().into(),
    }
}

/// Hex SHA-256 of the parts. Each is prefixed with its length, so no two lists share an input.
pub(crate) fn fingerprint(parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    hash.finalize().iter().fold(String::with_capacity(64), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}
