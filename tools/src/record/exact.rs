//! JSON text shown and serialised without rounding a number, as a `Value` would round one of many digits.

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

use crate::json::{Decimal, Item, Kind, Tape, lexemes};

/// Serialises JSON text as the value that it spells. Text nested too deeply for the parser is handed over as text.
pub(crate) struct Exact<T>(pub T);

impl<T: AsRef<str>> Exact<T> {
    /// A number that a `Value` cannot hold becomes a string of its digits.
    pub fn to_value(&self) -> Value {
        let json = self.0.as_ref();
        let parsed = if long_numbers(json).next().is_some() {
            Tape::parse(json).map(|tape| value_of(tape.root()))
        } else {
            serde_json::from_str(json)
        };
        parsed.unwrap_or_else(|_| json.into())
    }

    /// The numbers that a `Value` would round.
    pub fn unholdable_numbers(&self) -> impl Iterator<Item = &str> {
        long_numbers(self.0.as_ref()).filter(|literal| held(literal).is_none())
    }
}

/// An `f64` holds any fifteen digits, unless an exponent takes them out of its range.
fn is_short(literal: &str) -> bool {
    literal.len() <= 15 && !literal.contains(['e', 'E'])
}

fn long_numbers(json: &str) -> impl Iterator<Item = &str> {
    let is_number = |lexeme: &str| lexeme.starts_with(|first: char| first == '-' || first.is_ascii_digit());
    lexemes(json).map(|(_, lexeme)| lexeme).filter(move |lexeme| is_number(lexeme) && !is_short(lexeme))
}

/// The number, if it is written again with the same value, and an integer as an integer.
fn held(literal: &str) -> Option<Number> {
    let is_integer = |literal: &str| !literal.contains(['.', 'e', 'E']);
    let is_same = |number: &Number| {
        let written = number.to_string();
        is_short(literal)
            || is_integer(&written) == is_integer(literal)
                && Decimal::new(&written).to_string() == Decimal::new(literal).to_string()
    };
    literal.parse().ok().filter(is_same)
}

fn value_of(item: Item<'_>) -> Value {
    match item.kind() {
        Kind::Array => item.children().map(value_of).collect(),
        Kind::Object => item.members().map(|(key, value)| (key.string(), value_of(value))).collect(),
        Kind::Number => held(item.text()).map_or_else(|| item.text().into(), Value::Number),
        _ => item.to_value(),
    }
}

impl<T: AsRef<str>> Serialize for Exact<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match Tape::parse(self.0.as_ref()) {
            Ok(tape) => Written(tape.root()).serialize(serializer),
            Err(_) => serializer.serialize_str(self.0.as_ref()),
        }
    }
}

struct Written<'a>(Item<'a>);

impl Serialize for Written<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(item) = *self;
        // Collected, since some formats must know a length in advance.
        match item.kind() {
            Kind::Array => serializer.collect_seq(Vec::from_iter(item.children().map(Self))),
            Kind::Object => {
                serializer.collect_map(Vec::from_iter(item.members().map(|(key, value)| (key.string(), Self(value)))))
            }
            Kind::Number => match held(item.text()) {
                Some(number) => number.serialize(serializer),
                None => RawValue::from_string(item.text().into()).map_err(S::Error::custom)?.serialize(serializer),
            },
            Kind::String => serializer.serialize_str(&item.string()),
            Kind::Boolean => serializer.serialize_bool(item.text() == "true"),
            Kind::Null => serializer.serialize_unit(),
        }
    }
}
