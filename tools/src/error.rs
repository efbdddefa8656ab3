//! How a tool reports failure.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io, iter};

use serde_json::Value;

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
    /// It ran and failed, as a command that exits with 2. The outcome is known, but effects may stand.
    Failed,
    /// The effect may or may not have happened, as when a reply is lost.
    Unknown,
    /// Nobody said. This is the kind of an error that arrived through `?`.
    Unclassified,
}

/// Lets an error type say once what its values mean, for every tool that returns it.
///
/// `#[tool]` applies it where the type is the declared error of a tool or a hook. Where the error
/// is first converted, as by `?` or anyhow, call [`classified`](ResultExt::classified) on the result.
///
/// ```
/// use toolwright::{Classify, ErrorKind, ResultExt, ToolError};
///
/// #[derive(Debug, thiserror::Error)]
/// enum StockError {
///     #[error("no such article")]
///     NoSuchArticle,
///     #[error("the warehouse is busy")]
///     Busy,
/// }
///
/// impl Classify for StockError {
///     fn kind(&self) -> ErrorKind {
///         match self {
///             Self::NoSuchArticle => ErrorKind::Permanent,
///             Self::Busy => ErrorKind::Transient,
///         }
///     }
/// }
///
/// fn reserve() -> Result<(), ToolError> {
///     Ok(Err(StockError::Busy).classified()?)
/// }
/// assert_eq!(reserve().unwrap_err().kind(), ErrorKind::Transient);
/// ```
pub trait Classify {
    /// What the error says about the world.
    fn kind(&self) -> ErrorKind;

    /// Whether it [aborts the run](ToolError::fatal).
    fn is_fatal(&self) -> bool {
        false
    }

    /// How long to wait [before the next attempt](ToolError::retry_after).
    fn retry_after(&self) -> Option<Duration> {
        None
    }

    /// For a protocol's error, whose `Display` is not what a model should read.
    #[doc(hidden)]
    fn as_error(&self) -> Option<ToolError> {
        None
    }
}

/// Carries what [`Classify`] says through a conversion.
pub trait ResultExt<T> {
    /// Converts the error to one that keeps its kind through `?`, also inside `anyhow::Error`.
    fn classified(self) -> Result<T, ToolFailure>;
}

impl<T, E: Classify + Into<ToolError>> ResultExt<T> for Result<T, E> {
    fn classified(self) -> Result<T, ToolFailure> {
        self.map_err(|error| Stated::by(&error).onto(error.into()).into_error())
    }
}

/// What [`Classify`] says of an error, kept while that error is converted.
#[doc(hidden)]
#[derive(Debug)]
pub struct Stated {
    instead: Option<ToolError>,
    kind: ErrorKind,
    is_fatal: bool,
    wait: Option<Duration>,
}

impl Stated {
    pub(crate) fn by(error: &impl Classify) -> Self {
        Self { instead: error.as_error(), kind: error.kind(), is_fatal: error.is_fatal(), wait: error.retry_after() }
    }

    pub(crate) fn onto(self, error: ToolError) -> ToolError {
        let mut error = self.instead.unwrap_or(error);
        error.0.is_fatal |= self.is_fatal;
        error.0.wait = self.wait.or(error.0.wait);
        if self.kind == ErrorKind::Unclassified { error } else { error.with_kind(self.kind) }
    }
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
    is_fatal: bool,
    incurable: bool,
    data: Option<Value>,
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
            is_fatal: false,
            incurable: false,
            data: None,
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

    /// The tool ran and failed, and what it did until then may stand. It is neither retried nor in doubt.
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Failed, message)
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

    /// Makes the error abort the run: no other attempt or call starts. Its kind still says what
    /// became of this call.
    #[must_use]
    pub fn fatal(mut self) -> Self {
        self.0.is_fatal = true;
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

    /// Whether the error [aborts the run](Self::fatal).
    pub fn is_fatal(&self) -> bool {
        self.0.is_fatal
    }

    /// The text that the model reads.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The wait given to [`retry_after`](Self::retry_after).
    pub(crate) fn asked_delay(&self) -> Option<Duration> {
        self.0.wait
    }

    /// Converts to a type that implements [`Error`].
    pub fn into_error(self) -> ToolFailure {
        ToolFailure(self.0)
    }

    /// Attaches the failure as a protocol had it, for a server to pass on.
    #[allow(dead_code, reason = "for servers")]
    pub(crate) fn with_data(mut self, data: Value) -> Self {
        self.0.data = Some(data);
        self
    }

    pub(crate) fn data(&self) -> Option<&Value> {
        self.0.data.as_ref()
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
            (converted.0.is_fatal, converted.0.incurable) = (inner.is_fatal, inner.incurable);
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
            ErrorKind::Failed => "a failure whose effects may stand",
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
