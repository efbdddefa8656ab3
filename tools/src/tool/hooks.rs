//! A tool's functions with their types erased: JSON text in, JSON text out.
//!
//! What is generic here is compiled anew for each tool, so it uses `match` in place of combinators.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::json::pointer_step;
use crate::output::{Payload, ToolOutput};
use crate::schema::Problem;
use crate::sync::BoxFuture;
use crate::{Context, ToolError};

/// What the receiving system says became of a call whose outcome was lost.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reconciled<O> {
    /// It has no trace of the call.
    Absent,
    /// It has the call and has not finished it.
    Pending,
    /// The effect was made, with this output.
    Committed(O),
    /// It refused the call, for this reason.
    Rejected(String),
}

/// Every way in which a tool's function can fail to give a value.
#[derive(Debug)]
pub(crate) enum Mishap {
    /// The arguments fit the schema but not the Rust type, so the function never ran.
    Undecodable(Problem),
    Error(ToolError),
    /// The function succeeded and its output cannot be written as JSON.
    Unencodable(String),
    /// The function succeeded elsewhere and its output cannot be sent here. The text follows "its output".
    #[cfg_attr(not(feature = "temporal"), expect(dead_code))]
    Undeliverable(String),
    Panic(String),
    Timeout(Duration),
    Cancelled,
    ProcessDied,
}

pub(crate) type Pending<T> = BoxFuture<'static, Result<T, Mishap>>;
pub(crate) type InputHook<T> = Arc<dyn Fn(&str, Context) -> Pending<T> + Send + Sync>;
pub(crate) type OutputHook = Arc<dyn Fn(&str, &Payload, Context) -> Pending<()> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Hooks {
    pub run: InputHook<Payload>,
    pub decodes: fn(&str) -> Result<(), Mishap>,
    pub validate: Option<InputHook<()>>,
    pub approval_if: Option<InputHook<bool>>,
    pub verify: Option<OutputHook>,
    pub compensate: Option<OutputHook>,
    pub reconcile: Option<InputHook<Reconciled<Payload>>>,
    /// For attempts that outlive their caller: waits for the one with this context's key and number.
    pub attach: Option<Arc<dyn Fn(Context) -> Pending<Payload> + Send + Sync>>,
}

impl Hooks {
    pub fn new(run: InputHook<Payload>, decodes: fn(&str) -> Result<(), Mishap>) -> Self {
        let (validate, approval_if, verify, compensate, reconcile, attach) = Default::default();
        Self { run, decodes, validate, approval_if, verify, compensate, reconcile, attach }
    }
}

pub(super) fn decodes<A: DeserializeOwned>(text: &str) -> Result<(), Mishap> {
    match decode::<A>(text) {
        Ok(_) => Ok(()),
        Err(mishap) => Err(mishap),
    }
}

fn decode<A: DeserializeOwned>(text: &str) -> Result<A, Mishap> {
    if let Ok(arguments) = serde_json::from_str(text) {
        return Ok(arguments);
    }
    // Tracking the path is slow, so it is done on a second pass, and only to explain a failure.
    match serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)) {
        Ok(arguments) => Ok(arguments),
        Err(error) => Err(undecodable(error)),
    }
}

fn undecodable(error: serde_path_to_error::Error<serde_json::Error>) -> Mishap {
    use serde_path_to_error::Segment;
    let steps = error.path().iter().filter_map(|segment| match segment {
        Segment::Seq { index } => Some(format!("/{index}")),
        Segment::Map { key } | Segment::Enum { variant: key } => Some(pointer_step(key)),
        Segment::Unknown => None,
    });
    let inner = error.inner();
    let message = inner.to_string();
    let place = format!(" at line {} column {}", inner.line(), inner.column());
    Mishap::Undecodable(Problem::new(steps.collect::<String>(), message.trim_end_matches(&place)))
}

pub(super) fn encode<O: ToolOutput>(output: Result<O, ToolError>) -> Result<Payload, Mishap> {
    Payload::encode(&output.map_err(Mishap::Error)?).map_err(|error| Mishap::Unencodable(error.to_string()))
}

pub(super) fn encode_reconciled<O: ToolOutput>(
    answer: Result<Reconciled<O>, ToolError>,
) -> Result<Reconciled<Payload>, Mishap> {
    Ok(match answer.map_err(Mishap::Error)? {
        Reconciled::Absent => Reconciled::Absent,
        Reconciled::Pending => Reconciled::Pending,
        Reconciled::Committed(output) => Reconciled::Committed(encode(Ok(output))?),
        Reconciled::Rejected(reason) => Reconciled::Rejected(reason),
    })
}

fn failed<T: Send + 'static>(mishap: Mishap) -> Pending<T> {
    Box::pin(std::future::ready(Err(mishap)))
}

pin_project_lite::pin_project! {
    /// `FutureExt::map`, in a fifth of the functions.
    struct Finishing<F, G> {
        #[pin]
        work: F,
        finish: G,
    }
}

impl<T, F: Future, G: Fn(F::Output) -> T> Future for Finishing<F, G> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<T> {
        let this = self.project();
        Poll::Ready((this.finish)(ready!(this.work.poll(cx))))
    }
}

pub(super) fn checked(result: Result<(), ToolError>) -> Result<(), Mishap> {
    result.map_err(Mishap::Error)
}

pub(super) fn on_input<A, F, T>(
    hook: impl Fn(A, Context) -> F + Send + Sync + 'static,
    finish: impl Fn(F::Output) -> Result<T, Mishap> + Copy + Send + Sync + 'static,
) -> InputHook<T>
where
    A: DeserializeOwned,
    F: Future + Send + 'static,
    T: Send + 'static,
{
    Arc::new(move |input, context| match decode(input) {
        Ok(arguments) => Box::pin(Finishing { work: hook(arguments, context), finish }),
        Err(mishap) => failed(mishap),
    })
}

pub(super) fn on_output<A, O, F>(hook: impl Fn(A, O, Context) -> F + Send + Sync + 'static) -> OutputHook
where
    A: DeserializeOwned,
    O: DeserializeOwned,
    F: Future<Output = Result<(), ToolError>> + Send + 'static,
{
    Arc::new(move |input, output, context| match (decode(input), serde_json::from_str(&output.json)) {
        (Ok(arguments), Ok(output)) => Box::pin(Finishing { work: hook(arguments, output, context), finish: checked }),
        (Err(mishap), _) => failed(mishap),
        (_, Err(error)) => {
            let error = ToolError::permanent("the recorded output does not fit the tool's type").with_cause(error);
            failed(Mishap::Error(error))
        }
    })
}

impl std::fmt::Display for Mishap {
    /// The text for the model, which leaves out what a panic said.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Undecodable(problem) => write!(f, "invalid arguments: {problem}"),
            Self::Error(error) => error.fmt(f),
            Self::Unencodable(_) => f.write_str("the tool ran, but its output cannot be written as JSON"),
            Self::Undeliverable(why) => write!(f, "the tool ran, but its output {why}"),
            Self::Panic(_) => f.write_str("the tool crashed"),
            Self::Timeout(limit) => write!(f, "timed out after {}", humantime::format_duration(*limit)),
            Self::Cancelled => f.write_str("cancelled while running"),
            Self::ProcessDied => f.write_str("the process stopped while the tool was running"),
        }
    }
}

impl Mishap {
    /// The text for the operator.
    pub fn causes(&self) -> Vec<String> {
        match self {
            Self::Error(error) => error.causes(),
            Self::Unencodable(text) => vec![text.clone()],
            Self::Panic(text) => vec![format!("panicked: {text}")],
            Self::Undecodable(_) | Self::Undeliverable(_) | Self::Timeout(_) | Self::Cancelled | Self::ProcessDied => {
                Vec::new()
            }
        }
    }

    pub fn into_error(self) -> ToolError {
        match self {
            Self::Error(error) => error,
            Self::Undecodable(_) => ToolError::permanent(self),
            other => ToolError::unknown(other),
        }
    }
}
