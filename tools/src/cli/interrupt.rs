//! Ctrl-C and, on Unix, SIGTERM.

use std::future::pending;
use std::pin::pin;

use futures_util::future::{Either, select};

use super::console::Console;
use super::outcome::Stop;

/// Waits for the next signal to stop. Where none can be caught, it waits for ever.
pub(super) async fn signalled() {
    let interrupted = async {
        if tokio::signal::ctrl_c().await.is_err() {
            pending::<()>().await;
        }
    };
    select(pin!(interrupted), pin!(terminated())).await;
}

async fn terminated() {
    #[cfg(unix)]
    if let Ok(mut signals) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        signals.recv().await;
        return;
    }
    pending().await
}

/// Drops `work` at the next signal.
pub(super) async fn unless_signalled<T>(work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(signalled()), pin!(work)).await {
        Either::Left(_) => None,
        Either::Right((done, _)) => Some(done),
    }
}

/// Runs `work`. A first signal calls `cancel` and lets it wind up; a second gives up on it.
pub(super) async fn cancellable<T>(
    work: impl Future<Output = T>,
    cancel: impl FnOnce(),
    console: &Console,
) -> Result<T, Stop> {
    let signalled_twice = async {
        signalled().await;
        console.tell("cancelling; interrupt again to stop waiting");
        cancel();
        signalled().await;
    };
    match select(pin!(signalled_twice), pin!(work)).await {
        Either::Left(_) => Err("interrupted before the calls were recorded".into()),
        Either::Right((done, _)) => Ok(done),
    }
}
