//! What an API makes of each keyword. Each provider fills this in for itself.

use serde_json::Value;

use super::budget::Allowance;
use crate::schema::keywords::{BOUNDS, is_annotation};

/// One API's rules for schemas, in its strict mode or out of it.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    /// Whether it takes the keyword with this value.
    pub knows: fn(&str, &Value) -> bool,
    /// It knows only part of JSON Schema, so the rest is said in that part where it can be.
    pub is_restricted: bool,
    /// What a strict mode allows in size. Any other has none.
    pub allowance: Option<Allowance>,
    pub type_lists: TypeLists,
    /// It has no optional fields: the model writes `null`, which is read as absence.
    pub requires_all: bool,
    /// It refuses a name that JSON has to escape.
    pub refuses_escapes: bool,
    pub loses_references: bool,
    pub refuses_required_recursion: bool,
    /// Its reader is a program that passes the schema on, and so gets the marks of secrets too.
    pub is_relayed: bool,
}

/// Which lists of types a restricted target takes. The others become unions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TypeLists {
    None,
    OneAndNull,
    Any,
}

/// What becomes of a keyword in a view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Keep,
    /// It says nothing about valid values, and the API does not know it.
    Drop,
    /// It moves into the description.
    Describe,
    /// It shapes the value in a way that a strict grammar cannot.
    Obstruct,
}

/// The formats that every strict mode knows.
pub(crate) const STRICT_FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

impl Target {
    /// Takes any schema, as a hint.
    pub const HINTED: Self = Self { is_restricted: false, ..Self::restricted(|_, _| true) };

    pub const fn restricted(knows: fn(&str, &Value) -> bool) -> Self {
        Self {
            knows,
            is_restricted: true,
            allowance: None,
            type_lists: TypeLists::None,
            requires_all: false,
            refuses_escapes: false,
            loses_references: false,
            refuses_required_recursion: false,
            is_relayed: false,
        }
    }

    pub fn is_strict(self) -> bool {
        self.allowance.is_some()
    }

    pub fn fate(self, keyword: &str, value: &Value) -> Fate {
        // A list of plain values shapes nothing, so it need not cost a tool its strictness.
        let is_bound = BOUNDS.contains(&keyword) || (keyword == "enum" && is_basic(keyword, value));
        if (self.knows)(keyword, value) {
            Fate::Keep
        } else if keyword == "default" && value.is_null() {
            Fate::Drop
        } else if is_bound || matches!(keyword, "format" | "default" | "examples") {
            Fate::Describe
        } else if is_annotation(keyword) || (keyword == "additionalProperties" && value.is_boolean()) {
            Fate::Drop
        } else if self.is_strict() {
            Fate::Obstruct
        } else {
            Fate::Describe
        }
    }
}

/// The keywords that every API knows.
pub(crate) fn is_basic(keyword: &str, value: &Value) -> bool {
    match keyword {
        "enum" => lists_only(value, |value| !value.is_array() && !value.is_object()),
        _ => matches!(keyword, "type" | "description" | "properties" | "required" | "items" | "anyOf"),
    }
}

pub(crate) fn lists_only(list: &Value, fits: fn(&Value) -> bool) -> bool {
    list.as_array().is_some_and(|values| values.iter().all(fits))
}

pub(crate) fn needs_escapes(text: &str) -> bool {
    text.contains(|c: char| matches!(c, '"' | '\\') || c.is_ascii_control())
}

/// Several APIs compile a pattern as Python does, which lacks these parts of JavaScript's.
pub(crate) fn is_javascript_only(pattern: &str) -> bool {
    let unescaped = pattern.replace(r"\\", "");
    let names_group = |after: &str| !after.starts_with(['=', '!']);
    [r"\p{", r"\P{", r"\u{", r"\k<", r"\c"].iter().any(|escape| unescaped.contains(escape))
        || unescaped.split("(?<").skip(1).any(names_group)
}
