//! Why a response could not be read.

use std::fmt::Display;

/// The most characters of a server's own words that an error repeats.
const QUOTED_CHARS: usize = 1000;

/// A response that holds no turn. The message gives the cause and, where there is one, the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ReadError {
    kind: ReadErrorKind,
    message: String,
}

/// The cause of a [`ReadError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReadErrorKind {
    /// The provider sent an error in place of a turn.
    Provider,
    /// The response is not in the dialect it was read as.
    WrongDialect,
    /// The response is broken.
    Malformed,
    /// The response passes one of the [`Limits`](crate::Limits).
    Limit,
}

impl ReadError {
    /// The cause.
    pub fn kind(&self) -> ReadErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ReadErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    pub(crate) fn malformed(cause: impl Display) -> Self {
        let message = format!("the response is malformed: {cause}");
        Self::new(ReadErrorKind::Malformed, message)
    }

    pub(crate) fn provider(words: &str) -> Self {
        let message = format!("the provider reported an error: {}", quote(words));
        Self::new(ReadErrorKind::Provider, message)
    }

    pub(crate) fn limit(what: &str, name: &str, value: usize) -> Self {
        let message = format!("the response has more than {value} {what} (the limit `{name}`)");
        Self::new(ReadErrorKind::Limit, message)
    }
}

/// A server's words, short and on one line, with nothing in them that a terminal would act on.
pub(crate) fn quote(words: &str) -> String {
    let mut characters = words.trim().chars();
    let mut quoted = String::new();
    for character in characters.by_ref().take(QUOTED_CHARS) {
        if character.is_control() {
            quoted.extend(character.escape_default());
        } else {
            quoted.push(character);
        }
    }
    if characters.next().is_some() {
        quoted.push('…');
    }
    quoted
}
