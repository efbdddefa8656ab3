//! Why a response could not be read.

use std::fmt::{self, Display};
use std::time::Duration;

use crate::printable::{printable, shortened};

/// The most characters of a server's own words that an error repeats.
const QUOTED_CHARS: usize = 1000;

/// A response that holds no turn. The message gives the cause and, where there is one, the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ReadError {
    kind: ReadErrorKind,
    message: String,
    outlook: Outlook,
    retry_after: Option<Duration>,
    rejection: Option<Box<Rejection>>,
}

/// What an error's code says about sending the request again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outlook {
    Unknown,
    Passing,
    RateLimit,
    Lasting,
}

/// What the model wrote, where the provider checks calls itself and answers a bad one with an error.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Rejection {
    pub message: String,
    pub generation: String,
}

/// Leaves out the generation, which holds arguments unmasked.
impl fmt::Debug for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Rejection").finish_non_exhaustive()
    }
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

    /// Whether the provider's code says that waiting cures this, as it does an overload or a rate limit.
    pub fn is_transient(&self) -> bool {
        matches!(self.outlook, Outlook::Passing | Outlook::RateLimit)
    }

    /// The wait that the provider asks for in the body of its error.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    pub(crate) fn new(kind: ReadErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message, outlook: Outlook::Unknown, retry_after: None, rejection: None }
    }

    pub(super) fn with_advice(
        self,
        outlook: Outlook,
        retry_after: Option<Duration>,
        rejection: Option<Rejection>,
    ) -> Self {
        Self { outlook, retry_after, rejection: rejection.map(Box::new), ..self }
    }

    pub(crate) fn outlook(&self) -> Outlook {
        self.outlook
    }

    pub(super) fn rejection(&self) -> Option<&Rejection> {
        self.rejection.as_deref()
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
    printable(&shortened(words.trim(), QUOTED_CHARS + 1))
}
