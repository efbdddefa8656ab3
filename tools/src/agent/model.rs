//! What the loop and operations need from a model.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::provider::endpoint::ToolChoice;
use crate::sync::BoxFuture;
use crate::wire::error::Outlook;
use crate::wire::{Delta, ReadError, Turn};
use crate::{Dialect, Limits};

/// A model that answers a conversation with one [`Turn`].
///
/// To use another client library, send the request with it and hand the response's bytes to
/// [`Turn::read`], or build the turn with [`Turn::from_calls`].
pub trait Model: Send + Sync {
    /// The dialect of the requests it takes and the turns it gives.
    fn dialect(&self) -> Dialect;

    /// Asks for the next turn. Dropping the future abandons the request.
    fn ask(&self, request: Request<'_>) -> impl Future<Output = Result<Turn, ModelError>> + Send;

    /// Hides the model's type, so that it can be chosen at run time.
    fn boxed(self) -> BoxedModel
    where
        Self: Sized + 'static,
    {
        BoxedModel(Arc::new(self))
    }
}

/// Any [`Model`], from [`Model::boxed`]. Clones share it.
#[derive(Clone)]
pub struct BoxedModel(Arc<dyn DynModel>);

/// What the loop takes, so that it is compiled once for all models.
pub(super) trait DynModel: Send + Sync {
    fn its_dialect(&self) -> Dialect;
    fn ask_boxed<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Turn, ModelError>>;
}

impl<M: Model> DynModel for M {
    fn its_dialect(&self) -> Dialect {
        self.dialect()
    }

    fn ask_boxed<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Turn, ModelError>> {
        Box::pin(self.ask(request))
    }
}

impl Model for BoxedModel {
    fn dialect(&self) -> Dialect {
        (*self.0).its_dialect()
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        (*self.0).ask_boxed(request).await
    }
}

impl fmt::Debug for BoxedModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("BoxedModel").field(&self.dialect()).finish()
    }
}

impl<M: Model> Model for &M {
    fn dialect(&self) -> Dialect {
        M::dialect(self)
    }

    fn ask(&self, request: Request<'_>) -> impl Future<Output = Result<Turn, ModelError>> + Send {
        M::ask(self, request)
    }
}

impl<M: Model> Model for Arc<M> {
    fn dialect(&self) -> Dialect {
        M::dialect(self)
    }

    fn ask(&self, request: Request<'_>) -> impl Future<Output = Result<Turn, ModelError>> + Send {
        M::ask(self, request)
    }
}

/// One question to a [`Model`]. Messages and tools are already in its dialect.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The standing instructions.
    pub system: Option<&'a str>,
    /// The conversation so far.
    pub messages: &'a [Value],
    /// The request's tool list.
    pub tools: &'a [Value],
    /// Only a turn with exactly one call will be accepted. Tell the provider, if it can be told.
    pub wants_one_call: bool,
    /// The limits to read the response under.
    pub limits: Limits,
    /// Which tool to call, by its name in `tools`. Tell the provider, if it can be told.
    pub choice: &'a ToolChoice,
    pub(super) follower: Option<&'a (dyn Fn(Delta<'_>) + Sync)>,
}

impl<'a> Request<'a> {
    /// A request with no instructions and no tools.
    pub fn new(messages: &'a [Value]) -> Self {
        let (limits, choice) = (Limits::default(), &ToolChoice::Auto);
        Self { system: None, messages, tools: &[], wants_one_call: false, limits, choice, follower: None }
    }

    /// Whether anyone reads what is [shown](Self::show), so that a stream is worth asking for.
    pub fn is_followed(&self) -> bool {
        self.follower.is_some()
    }

    /// Passes on a piece of the response as it arrives, such as one from
    /// [`StreamReader::feed_with`](crate::wire::StreamReader::feed_with). A model need not: its text then comes whole.
    pub fn show(&self, delta: Delta<'_>) {
        self.follower.into_iter().for_each(|follower| follower(delta));
    }
}

/// Leaves out the conversation, which holds arguments unmasked.
impl fmt::Debug for Request<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Request")
            .field("messages", &self.messages.len())
            .field("tools", &self.tools.len())
            .field("wants_one_call", &self.wants_one_call)
            .finish_non_exhaustive()
    }
}

/// A model could not be set up, or gave no turn.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    message: String,
    status: Option<u16>,
    is_rate_limit: bool,
    retry_after: Option<Duration>,
    source: Option<Box<dyn Error + Send + Sync>>,
}

impl ModelError {
    /// An error with this message.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), status: None, is_rate_limit: false, retry_after: None, source: None }
    }

    /// Sets the HTTP status that the server answered with.
    #[must_use]
    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), is_rate_limit: status == 429, ..self }
    }

    pub(super) fn with_rate_limit(self, is_rate_limit: bool, retry_after: Option<Duration>) -> Self {
        Self { is_rate_limit, retry_after, ..self }
    }

    /// Attaches an underlying error.
    #[must_use]
    pub fn with_cause(self, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { source: Some(cause.into()), ..self }
    }

    /// The HTTP status, if the server answered with one that is no success.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// Whether the provider only wants to be asked later. An account that is out of credit is not that.
    pub fn is_rate_limit(&self) -> bool {
        self.is_rate_limit
    }

    /// Whether the request was refused for its length. No provider has a code for that which others share.
    pub(super) fn is_too_long(&self) -> bool {
        const WORDS: [&str; 7] = [
            "context length",
            "context_length",
            "context size",
            "context window",
            "prompt is too long",
            "input is too long",
            "input token count",
        ];
        let message = self.message.to_ascii_lowercase();
        self.status == Some(413) || !self.is_rate_limit && WORDS.iter().any(|words| message.contains(words))
    }

    /// How long the provider asked to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}

impl From<ReadError> for ModelError {
    fn from(error: ReadError) -> Self {
        Self::new(&error).with_rate_limit(error.outlook() == Outlook::RateLimit, error.retry_after())
    }
}
