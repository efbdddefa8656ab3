//! What checking tells its caller: the places that are wrong, and the places that were mended.

use serde::{Deserialize, Serialize};
use std::fmt;

/// One bad place in a JSON document, and what was expected there.
///
/// A problem with arguments quotes no value, unless it is in the words of a type's own parser. Secrets are masked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pointer: String,
    message: String,
}

impl Problem {
    /// A problem at a JSON pointer; `""` is the document as a whole.
    pub(crate) fn new(pointer: impl Into<String>, message: impl Into<String>) -> Self {
        Self { pointer: pointer.into(), message: message.into() }
    }

    /// The place, as a JSON pointer. A missing or unknown key is named by its own pointer.
    pub fn pointer(&self) -> &str {
        &self.pointer
    }

    /// What is wrong there.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The same problem, seen from further out.
    pub(super) fn under(mut self, steps: &str) -> Self {
        self.pointer.insert_str(0, steps);
        self
    }

    /// Whether the problem is at or below a place.
    pub(super) fn is_within(&self, pointer: &str) -> bool {
        self.pointer.strip_prefix(pointer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.pointer.is_empty() {
            f.write_str(&self.message)
        } else {
            write!(f, "{}: {}", self.pointer, self.message)
        }
    }
}

/// One lossless change made to a call before it ran.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    pointer: String,
    kind: RepairKind,
}

impl Repair {
    /// A repair at a JSON pointer; `""` is the call as a whole.
    pub(crate) fn new(pointer: impl Into<String>, kind: RepairKind) -> Self {
        Self { pointer: pointer.into(), kind }
    }

    /// The place in the arguments, as a JSON pointer.
    pub fn pointer(&self) -> &str {
        &self.pointer
    }

    /// What was done there.
    pub fn kind(&self) -> RepairKind {
        self.kind
    }
}

/// The changes that repair can make.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RepairKind {
    /// The tool's name differed by case, separator or prefix.
    Name,
    /// Blank text or `null` was read as `{}`.
    EmptyArguments,
    /// A Markdown fence around the arguments was removed.
    CodeFence,
    /// A comma before a closing bracket was removed.
    TrailingComma,
    /// A raw line break or tab inside a string was kept as itself.
    RawWhitespace,
    /// A string held the JSON text of the value that the schema wants.
    DecodedString,
    /// `null` for an optional field that cannot be null was read as absence.
    DroppedNull,
    /// A whole number such as `5.0` was delivered as `5`.
    WholeNumber,
    /// A key appeared more than once with equal values.
    DuplicateKey,
}
