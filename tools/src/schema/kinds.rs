//! Sets of JSON types.

use super::keywords::names;
use crate::json::{Decimal, Item, Kind};
use serde_json::Value;
use std::ops::{BitAnd, BitOr};

/// A set of types in which whole numbers and fractions are apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const FRACTION: Self = Self(8);
    pub const NUMBER: Self = Self(4 | 8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ANY: Self = Self(127);

    const NAMED: [(&str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    /// What the value of a `type` keyword allows.
    pub fn of_type(value: &Value) -> Self {
        let given = names(Some(value));
        let named = Self::NAMED.iter().filter(|(name, _)| given.contains(name));
        named.fold(Self::NONE, |all, (_, kinds)| all | *kinds)
    }

    pub fn of_values(values: &[Value]) -> Self {
        let kind = |value: &Value| match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) => Self::of_number(&number.to_string()),
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        };
        values.iter().map(kind).fold(Self::NONE, BitOr::bitor)
    }

    pub fn of_item(item: Item<'_>) -> Self {
        match item.kind() {
            Kind::Null => Self::NULL,
            Kind::Boolean => Self::BOOLEAN,
            Kind::Number => Self::of_number(item.text()),
            Kind::String => Self::STRING,
            Kind::Array => Self::ARRAY,
            Kind::Object => Self::OBJECT,
        }
    }

    fn of_number(literal: &str) -> Self {
        let whole = !literal.contains(['.', 'e', 'E']) || Decimal::new(literal).is_whole();
        if whole { Self::INTEGER } else { Self::FRACTION }
    }

    pub fn covers(self, other: Self) -> bool {
        self & other == other
    }

    pub fn meets(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    /// The fewest `type` names that cover the set.
    pub fn type_names(self) -> Vec<&'static str> {
        let unwanted = if self.meets(Self::FRACTION) { "integer" } else { "number" };
        let named = Self::NAMED.iter().filter(|(name, kinds)| self.meets(*kinds) && *name != unwanted);
        named.map(|(name, _)| *name).collect()
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
