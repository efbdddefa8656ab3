//! How a tool reports failure.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io, iter};

pub(crate) type BoxError = Box<dyn Error + Send + Sync>;

/// What an error says about the world, which decides whether the call is repeated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// Nothing happened, and trying again will not help.
    Permanent,
    /// Nothing happened, and trying again may help.
    Transient,
    /// The effect may or may not have happened, as when a reply is lost.
    Unknown,
    /// Nobody said. This is the kind of an error that arrived through `?`.
    Unclassified,
}

/// A tool's failure. The model reads the message; the causes are for the operator.
///
/// `?` converts any standard error, `anyhow::Error` or string. That is why this type cannot
/// implement [`Error`] itself: [`into_error`](Self::into_error) gives one that does.
///
/// ```
/// use std::time::Duration;
/// use toolwright::{ErrorKind, ToolError};
///
/// let busy = ToolError::transient("rate limited").retry_after(Duration::from_secs(2));
/// assert_eq!(busy.kind(), ErrorKind::Transient);
/// ```
pub struct ToolError(Box<Details>);

/// A [`ToolError`] as a standard [`Error`]. It keeps its kind when it is converted back, also
/// from inside `anyhow::Error` or another error's source chain.
#[derive(Debug)]
pub struct ToolFailure(Box<Details>);

/// Sits one level down the source chain, because anyhow hides the top level from downcasts.
#[derive(Debug)]
struct Details {
    message: String,
    kind: ErrorKind,
    wait: Option<Duration>,
    incurable: bool,
    cause: Option<BoxError>,
    /// The message was taken from `cause`, which therefore adds nothing to it.
    quotes_cause: bool,
}

impl ToolError {
    fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            message: message.to_string(),
            kind,
            wait: None,
            incurable: false,
            cause: None,
            quotes_cause: false,
        }))
    }

    /// Nothing happened, and trying again will not help.
    pub fn permanent(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Permanent, message)
    }

    /// Nothing happened, and trying again may help. Every tool is retried on this.
    pub fn transient(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Transient, message)
    }

    /// The effect may or may not have happened.
    pub fn unknown(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unknown, message)
    }

    /// Replaces the backoff before the next attempt. A wait beyond the retry policy's
    /// `max_delay` ends the call instead.
    #[must_use]
    pub fn retry_after(mut self, wait: Duration) -> Self {
        self.0.wait = Some(wait);
        self
    }

    /// Classifies the error.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Attaches an underlying error, which the operator sees and the model does not.
    #[must_use]
    pub fn with_cause(mut self, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.0.cause = Some(cause.into());
        self.0.quotes_cause = false;
        self
    }

    /// What the error says about the world.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The text that the model reads.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The wait given to [`retry_after`](Self::retry_after).
    pub fn wait(&self) -> Option<Duration> {
        self.0.wait
    }

    /// Converts to a type that implements [`Error`].
    pub fn into_error(self) -> ToolFailure {
        ToolFailure(self.0)
    }

    /// An unclassified I/O error that waiting cannot cure, such as a missing file.
    pub(crate) fn is_incurable(&self) -> bool {
        self.0.incurable && self.0.kind == ErrorKind::Unclassified
    }

    pub(crate) fn causes(&self) -> Vec<String> {
        let below = self.0.source().into_iter().flat_map(chain);
        below.filter(|cause| !cause.is::<Details>()).map(ToString::to_string).collect()
    }
}

/// An error and its sources. The bound stops an error that names itself as its source.
fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| error.source()).take(32)
}

fn waiting_cannot_cure(error: &io::Error) -> bool {
    use io::ErrorKind::*;
    matches!(
        error.kind(),
        NotFound
            | PermissionDenied
            | InvalidInput
            | InvalidData
            | InvalidFilename
            | AlreadyExists
            | IsADirectory
            | NotADirectory
            | Unsupported
    )
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::from_boxed(error.into())
    }
}

impl ToolError {
    fn from_boxed(error: BoxError) -> Self {
        let mut converted = Self::new(ErrorKind::Unclassified, &error);
        if let Some(inner) = chain(&*error).find_map(|link| link.downcast_ref::<Details>()) {
            (converted.0.kind, converted.0.wait) = (inner.kind, inner.wait);
            converted.0.incurable = inner.incurable;
        }
        converted.0.incurable |= chain(&*error).filter_map(|link| link.downcast_ref()).any(waiting_cannot_cure);
        converted.0.cause = Some(error);
        converted.0.quotes_cause = true;
        converted
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolError")
            .field("kind", &self.kind())
            .field("message", &self.message())
            .field("causes", &self.causes())
            .finish()
    }
}

impl fmt::Display for ToolFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl Error for ToolFailure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0)
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            ErrorKind::Permanent => "a permanent failure",
            ErrorKind::Transient => "a transient failure",
            ErrorKind::Unknown => "a failure with an unknown outcome",
            ErrorKind::Unclassified => "an unclassified failure",
        })
    }
}

impl Error for Details {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        let cause = self.cause.as_deref()?;
        if self.quotes_cause { cause.source() } else { Some(cause) }
    }
}
