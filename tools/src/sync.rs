//! Small synchronisation pieces that several layers share.

use std::pin::{Pin, pin};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use futures_util::future::{Either, select};
use tokio::runtime::Handle;
use tokio::sync::SetOnce;

pub(crate) use futures_util::future::BoxFuture;

/// No user code runs under our locks, so a poisoned one still guards consistent data.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A flag that is raised once and can be awaited.
#[derive(Debug, Default)]
pub(crate) struct Signal(SetOnce<()>);

impl Signal {
    pub fn raise(&self) {
        self.0.set(()).ok();
    }

    pub fn is_raised(&self) -> bool {
        self.0.initialized()
    }

    pub async fn raised(&self) {
        self.0.wait().await;
    }
}

/// Runs `work` until it ends or `signal` is raised. Finished work wins a tie.
pub(crate) async fn unless<T>(signal: Option<&Signal>, work: impl Future<Output = T>) -> Option<T> {
    let Some(signal) = signal else { return Some(work.await) };
    match select(pin!(work), pin!(signal.raised())).await {
        Either::Left((done, _)) => Some(done),
        Either::Right(_) => None,
    }
}

/// Polls `work` in place and, if dropped before the end, lets it finish in a task of its own.
pub(crate) fn run_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> RunOn<T> {
    run_on_if(true, work)
}

/// As [`run_on`] if `must_finish`. Otherwise dropping it drops the work.
#[inline]
pub(crate) fn run_on_if<T: Send + 'static>(
    must_finish: bool,
    work: impl Future<Output = T> + Send + 'static,
) -> RunOn<T> {
    RunOn { work: Some(Box::pin(work)), must_finish, runtime: None }
}

pub(crate) struct RunOn<T: Send + 'static> {
    work: Option<BoxFuture<'static, T>>,
    must_finish: bool,
    /// Where it was polled, since it may be dropped outside any runtime.
    runtime: Option<Handle>,
}

impl<T: Send> Future for RunOn<T> {
    type Output = T;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        // Taken out for the poll, so that work which panicked is not resumed by `drop`.
        let Some(mut work) = self.work.take() else { return Poll::Pending };
        let polled = work.as_mut().poll(cx);
        if polled.is_pending() {
            self.work = Some(work);
            if self.must_finish && self.runtime.is_none() {
                self.runtime = Handle::try_current().ok();
            }
        }
        polled
    }
}

impl<T: Send> Drop for RunOn<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(work) = self.work.take().filter(|_| self.must_finish)
            && let Some(runtime) = self.runtime.take().or_else(|| Handle::try_current().ok())
        {
            runtime.spawn(work);
        }
    }
}
