//! The reader's error. Each one is logged as it is made, because serde discards some: an `untagged` enum tries the
//! next variant, and a flattened `Option` becomes `None`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::de::Error;

/// How serde begins to say that a value has another form than a type's. Anything else comes from a parser.
const OF_FORM: [&str; 8] = [
    "missing field",
    "duplicate field",
    "invalid type",
    "invalid length",
    "unknown variant",
    "unknown field",
    "data did not match any variant",
    "no variant of enum",
];
/// How many different refusals a log keeps.
const MOST_KEPT: usize = 256;

thread_local! {
    // serde makes errors through functions that get no state.
    static LOG: RefCell<Log> = RefCell::default();
}

#[derive(Debug)]
pub(crate) struct Complaint {
    pub(super) message: String,
    /// The position of the innermost value that was being read.
    pub(super) at: Option<u32>,
    /// The variants of the enum that did not know a name.
    pub(super) variants: &'static [&'static str],
}

/// The complaints made during one decoding.
#[derive(Default, PartialEq)]
pub(super) struct Log {
    pub count: usize,
    pub missing: BTreeMap<&'static str, usize>,
    /// How many structs came to a field for the second time.
    pub repeats: usize,
    /// What parsers said of values that had the right form.
    pub refusals: BTreeMap<String, usize>,
}

impl Log {
    pub fn during<T>(decode: impl FnOnce() -> T) -> (T, Self) {
        let outer = LOG.take();
        (decode(), LOG.replace(outer))
    }
}

impl Complaint {
    pub(super) fn placed(mut self, at: u32) -> Self {
        self.at.get_or_insert(at);
        self
    }

    /// serde_json's place is within a fragment, and so tells nothing.
    pub(super) fn of_json(error: serde_json::Error) -> Self {
        let place = format!(" at line {} column {}", error.line(), error.column());
        Self::custom(error.to_string().trim_end_matches(&place))
    }
}

impl Error for Complaint {
    fn custom<T: Display>(message: T) -> Self {
        let message = message.to_string();
        LOG.with_borrow_mut(|log| {
            log.count += 1;
            if log.refusals.len() < MOST_KEPT && !OF_FORM.iter().any(|start| message.starts_with(start)) {
                *log.refusals.entry(message.clone()).or_default() += 1;
            }
        });
        Self { message, at: None, variants: &[] }
    }

    fn missing_field(field: &'static str) -> Self {
        LOG.with_borrow_mut(|log| *log.missing.entry(field).or_default() += 1);
        Self::custom(format_args!("missing field `{field}`"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        LOG.with_borrow_mut(|log| log.repeats += 1);
        Self::custom(format_args!("duplicate field `{field}`"))
    }

    fn unknown_variant(variant: &str, variants: &'static [&'static str]) -> Self {
        Self { variants, ..Self::custom(serde::de::value::Error::unknown_variant(variant, variants)) }
    }
}

impl Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Complaint {}
