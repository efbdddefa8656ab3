//! Ctrl-C and, on Unix, SIGTERM and SIGHUP.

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

#[cfg(unix)]
async fn terminated() {
    use tokio::signal::unix::{SignalKind, signal};
    let received = async |kind: Option<SignalKind>| match kind.map(signal) {
        Some(Ok(mut signals)) => drop(signals.recv().await),
        _ => pending().await,
    };
    let hangup = (!ignores_hangups()).then(SignalKind::hangup);
    select(pin!(received(Some(SignalKind::terminate()))), pin!(received(hangup))).await;
}

#[cfg(not(unix))]
async fn terminated() {
    pending().await
}

/// Whether the process was started by `nohup`, which listening for the signal would undo. Where that
/// cannot be told, the signal is left alone.
#[cfg(unix)]
fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_none_or(|signals| signals & 1 == 1)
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
