//! A tool's functions with their types erased: JSON text in, JSON text out.
//!
//! What is generic here is compiled anew for each tool, so it uses `match` in place of combinators.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::function_error::FunctionError;
use crate::output::Payload;
use crate::schema::Decoder;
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

pub(crate) type Pending<T> = BoxFuture<'static, Result<T, FunctionError>>;
pub(crate) type InputHook<T> = Arc<dyn Fn(&str, Context) -> Pending<T> + Send + Sync>;
pub(crate) type OutputHook = Arc<dyn Fn(&str, &Payload, Context) -> Pending<()> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Hooks {
    pub run: InputHook<Payload>,
    /// Of the type that `run` takes.
    pub decoder: Arc<Decoder>,
    pub validate: Option<InputHook<()>>,
    pub approval_if: Option<InputHook<bool>>,
    pub verify: Option<OutputHook>,
    pub compensate: Option<OutputHook>,
    pub reconcile: Option<InputHook<Reconciled<Payload>>>,
    /// For attempts that outlive their caller: waits for the one with this context's key and number.
    pub attach: Option<Arc<dyn Fn(Context) -> Pending<Payload> + Send + Sync>>,
}

impl Hooks {
    pub fn new(run: InputHook<Payload>, decoder: Arc<Decoder>) -> Self {
        let (validate, approval_if, verify, compensate, reconcile, attach) = Default::default();
        Self { run, decoder, validate, approval_if, verify, compensate, reconcile, attach }
    }
}

pub(super) fn encode<O: Serialize + 'static>(
    output: Result<O, ToolError>,
    reads_back: fn(&O) -> bool,
) -> Result<Payload, FunctionError> {
    let output = output.map_err(FunctionError::Error)?;
    match Payload::encode(&output) {
        Ok(payload) => Ok(Payload { is_lossy: !reads_back(&output), ..payload }),
        Err(error) => Err(FunctionError::Unencodable(error.to_string())),
    }
}

pub(super) fn encode_reconciled<O: Serialize + 'static>(
    answer: Result<Reconciled<O>, ToolError>,
    reads_back: fn(&O) -> bool,
) -> Result<Reconciled<Payload>, FunctionError> {
    Ok(match answer.map_err(FunctionError::Error)? {
        Reconciled::Absent => Reconciled::Absent,
        Reconciled::Pending => Reconciled::Pending,
        Reconciled::Committed(output) => Reconciled::Committed(encode(Ok(output), reads_back)?),
        Reconciled::Rejected(reason) => Reconciled::Rejected(reason),
    })
}

fn failed<T: Send + 'static>(error: FunctionError) -> Pending<T> {
    Box::pin(std::future::ready(Err(error)))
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

pub(super) fn checked(result: Result<(), ToolError>) -> Result<(), FunctionError> {
    result.map_err(FunctionError::Error)
}

pub(super) fn on_input<A, F, T>(
    decoder: Arc<Decoder>,
    hook: impl Fn(A, Context) -> F + Send + Sync + 'static,
    finish: impl Fn(F::Output) -> Result<T, FunctionError> + Copy + Send + Sync + 'static,
) -> InputHook<T>
where
    A: DeserializeOwned,
    F: Future + Send + 'static,
    T: Send + 'static,
{
    Arc::new(move |input, context| match decoder.decode(input) {
        Ok(arguments) => Box::pin(Finishing { work: hook(arguments, context), finish }),
        Err(error) => failed(error.into()),
    })
}

pub(super) fn on_output<A, O, F>(
    decoder: Arc<Decoder>,
    hook: impl Fn(A, O, Context) -> F + Send + Sync + 'static,
) -> OutputHook
where
    A: DeserializeOwned,
    O: DeserializeOwned,
    F: Future<Output = Result<(), ToolError>> + Send + 'static,
{
    Arc::new(move |input, output, context| match (decoder.decode(input), serde_json::from_str(&output.json)) {
        (Ok(arguments), Ok(output)) => Box::pin(Finishing { work: hook(arguments, output, context), finish: checked }),
        (Err(error), _) => failed(error.into()),
        (_, Err(error)) => {
            let error = ToolError::permanent("the recorded output does not fit the tool's type").with_cause(error);
            failed(FunctionError::Error(error))
        }
    })
}
