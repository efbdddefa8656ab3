//! Runs users' code under a deadline, a cancellation signal and a panic guard.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::{self, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{timeout, timeout_at};

use crate::Context;
use crate::sync::{Signal, unless};
use crate::tool::{FunctionError, Pending};

#[derive(Clone, Copy)]
pub(crate) struct Bounds<'a> {
    /// Only for the message: the deadline itself is the context's.
    pub timeout: Option<Duration>,
    pub cancel: Option<&'a Signal>,
    pub grace: Duration,
}

fn panicked(payload: Box<dyn Any + Send>) -> FunctionError {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    FunctionError::Panic(text.unwrap_or("a value that is not text").to_owned())
}

pub(super) fn caught<T>(act: impl FnOnce() -> T) -> Result<T, FunctionError> {
    catch_unwind(AssertUnwindSafe(act)).map_err(panicked)
}

/// The panic guard alone, for the host's own hooks.
pub(super) async fn catching<F: Future>(start: impl FnOnce() -> F) -> Result<F::Output, FunctionError> {
    AssertUnwindSafe(caught(start)?).catch_unwind().await.map_err(panicked)
}

/// A future of user code, which may panic when it is polled and when it is dropped.
pub(super) struct Work<'a, T> {
    future: Option<Pending<T>>,
    context: &'a Context,
    has_ended: bool,
}

impl<'a, T> Work<'a, T> {
    pub fn new(future: Pending<T>, context: &'a Context) -> Self {
        Self { future: Some(future), context, has_ended: false }
    }

    pub fn poll(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<T, FunctionError>> {
        let Some(future) = &mut self.future else { return Poll::Pending };
        let polled = caught(|| future.as_mut().poll(cx)).unwrap_or_else(|panic| Poll::Ready(Err(panic)));
        self.has_ended = polled.is_ready();
        polled
    }
}

impl<T> Drop for Work<'_, T> {
    fn drop(&mut self) {
        if !self.has_ended {
            // Reaches what the tool has spawned, also when it is our caller who gives up.
            self.context.end();
        }
        drop(caught(|| self.future = None));
    }
}

/// Runs `work` until it ends or, after a cancellation, the grace period does.
pub(super) async fn after_grace<T>(
    cancel: Option<&Signal>,
    grace: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    let mut work = pin!(work);
    match unless(cancel, &mut work).await {
        Some(done) => Some(done),
        None => timeout(grace, work).await.ok(),
    }
}

#[inline]
pub(crate) async fn guarded<T>(
    start: impl FnOnce() -> Pending<T>,
    context: &Context,
    bounds: Bounds<'_>,
) -> Result<T, FunctionError> {
    let mut work = Work::new(caught(start)?, context);
    // Many tools end at their first poll, and then no timer is needed.
    match poll_fn(|cx| Poll::Ready(work.poll(cx))).await {
        Poll::Ready(result) => result,
        Poll::Pending => Box::pin(wait(work, bounds)).await,
    }
}

async fn wait<T>(mut work: Work<'_, T>, bounds: Bounds<'_>) -> Result<T, FunctionError> {
    let context = work.context;
    let in_time = async {
        let result = poll_fn(|cx| work.poll(cx));
        match context.deadline() {
            Some(deadline) => timeout_at(deadline, result).await.ok(),
            None => Some(result.await),
        }
    };
    let mishap = match unless(bounds.cancel, in_time).await {
        Some(Some(result)) => return result,
        Some(None) => FunctionError::Timeout(bounds.timeout.unwrap_or_default()),
        None => FunctionError::Cancelled,
    };
    context.end();
    if context.is_listening() {
        // What it returns now is not a second result.
        drop(timeout(bounds.grace, poll_fn(|cx| work.poll(cx))).await);
    }
    Err(mishap)
}
