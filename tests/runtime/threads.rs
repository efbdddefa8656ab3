//! Plain functions whose threads outlive their attempts, or have not begun when those end.
//!
//! The paused clock stands still while a thread runs, so these tests move it by hand.

use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, RwLock};

use futures_util::future::{Either, select};
use tokio::sync::Semaphore;
use tokio::time::advance;
use toolwright::{Context, Journal, Reconciled, Run, Runtime, RuntimeBuilder, Status, Tool, ToolError, tool};

use crate::scripted::*;

/// Each thread waits at the gate, and then makes its effect.
struct Bank {
    gate: RwLock<()>,
    arrived: Semaphore,
    started: AtomicU32,
    paid: AtomicU32,
    refunded: AtomicU32,
}

impl Bank {
    fn new() -> Arc<Self> {
        let (gate, started, paid, refunded) = Default::default();
        Arc::new(Self { gate, arrived: Semaphore::new(0), started, paid, refunded })
    }

    fn work(&self) {
        self.started.fetch_add(1, SeqCst);
        self.arrived.add_permits(1);
        drop(self.gate.read().unwrap());
        self.paid.fetch_add(1, SeqCst);
    }

    fn runtime(self: &Arc<Self>, tool: Tool) -> RuntimeBuilder {
        Runtime::builder().tools([tool]).state(Arc::clone(self)).journal(Journal::memory())
    }

    /// Runs `call`, and lets time pass once its thread has started.
    async fn outlast<T>(&self, call: impl Future<Output = T>) -> T {
        ticking_after(async { self.arrived.acquire().await.unwrap().forget() }, call).await
    }
}

async fn ticking_after<T>(start: impl Future, work: impl Future<Output = T>) -> T {
    let tick = async {
        start.await;
        for _ in 0..100 {
            advance(seconds(1)).await;
        }
    };
    match select(pin!(work), pin!(tick)).await {
        Either::Left((done, _)) => done,
        Either::Right(_) => panic!("it did not end in time"),
    }
}

/// The paused clock moves by itself only once every thread has returned.
async fn threads_returned() {
    tokio::time::sleep(seconds(1)).await;
}

/// Pay.
#[tool(timeout = "1s", reconcile = find_payment, compensate = refund)]
fn pay(#[state] bank: &Bank) {
    bank.work();
}

async fn find_payment(_: &PayArgs, context: &Context) -> Result<Reconciled<()>, ToolError> {
    Ok(if context.state::<Bank>()?.paid.load(SeqCst) > 0 { Reconciled::Committed(()) } else { Reconciled::Absent })
}

async fn refund(_: &PayArgs, _: &(), context: &Context) -> Result<(), ToolError> {
    context.state::<Bank>()?.refunded.fetch_add(1, SeqCst);
    Ok(())
}

/// Look.
#[tool(timeout = "1s", effects(read), max_concurrency = 1, retry = false)]
fn look(#[state] bank: &Bank) {
    bank.work();
}

#[tokio::test(start_paused = true)]
#[expect(clippy::await_holding_lock, reason = "the lock is the gate at which the thread waits")]
async fn a_write_stays_in_doubt_and_nothing_of_it_starts_until_its_thread_returns() {
    for tool in [pay_tool(), pay_tool().to_builder().idempotent().build()] {
        let bank = Bank::new();
        let (runtime, closed) = (bank.runtime(tool).build().unwrap(), bank.gate.write().unwrap());
        let run = runtime.run("r").open().await.unwrap();
        let record = bank.outlast(done(&run, calls(&["pay"]))).await.remove(0);
        assert_eq!((record.status(), record.is_in_doubt(), record.duration()), (Status::Timeout, true, seconds(1)));

        advance(seconds(20)).await;
        run.close().await.unwrap();
        let run = runtime.run("r").open().await.unwrap();
        assert!(run.records()[0].is_in_doubt(), "absent counts for nothing while the thread runs");
        assert!(run.retry(record.slot()).await.unwrap_err().to_string().contains("thread is still running"));
        assert_eq!((run.rollback().await.unwrap().in_doubt.len(), bank.refunded.load(SeqCst)), (1, 0));

        drop(closed);
        threads_returned().await;
        assert!(run.rollback().await.unwrap().is_complete());
        assert_eq!([&bank.started, &bank.paid, &bank.refunded].map(|count| count.load(SeqCst)), [1; 3]);
    }
}

#[tokio::test(start_paused = true)]
#[expect(clippy::await_holding_lock, reason = "the lock is the gate at which the thread waits")]
async fn a_thread_keeps_its_permit_until_it_returns() {
    let bank = Bank::new();
    let (runtime, closed) = (bank.runtime(look_tool()).build().unwrap(), bank.gate.write().unwrap());
    assert_eq!(bank.outlast(runtime.call("look", "{}")).await.status(), Status::Timeout);

    let mut second = pin!(runtime.call("look", "{}"));
    ticking_after(async {}, tokio::time::timeout(seconds(20), &mut second)).await.unwrap_err();
    assert_eq!(bank.started.load(SeqCst), 1);
    drop(closed);
    assert!(second.await.is_success());
}

#[test]
fn work_that_is_still_queued_when_its_attempt_ends_never_starts() {
    for (ends_as, attempts) in [(Status::Timeout, 3), (Status::Cancelled, 1)] {
        let mut tokio = tokio::runtime::Builder::new_current_thread();
        tokio.max_blocking_threads(1).enable_time().start_paused(true).build().unwrap().block_on(async {
            let (bank, (free, is_freed)) = (Bank::new(), std::sync::mpsc::channel::<()>());
            tokio::task::spawn_blocking(move || is_freed.recv());
            let run: Run = open(bank.runtime(pay_tool())).await;
            let start = async { (ends_as == Status::Cancelled).then(|| run.cancel()) };
            let record = ticking_after(start, done(&run, calls(&["pay"]))).await.remove(0);
            assert_eq!((record.status(), record.attempts(), record.had_no_effect()), (ends_as, attempts, true));
            assert!(run.rollback().await.unwrap().is_complete());

            drop(free);
            threads_returned().await;
            assert_eq!(bank.started.load(SeqCst), 0);
        });
    }
}

#[tokio::test(start_paused = true)]
#[expect(clippy::await_holding_lock, reason = "the lock is the gate at which the thread waits")]
async fn a_retry_does_not_wait_for_ever_for_the_permit_of_its_own_thread() {
    let (bank, tool) = (Bank::new(), look_tool().to_builder().retry(toolwright::Retry::default()).build());
    let (runtime, _closed) = (bank.runtime(tool).build().unwrap(), bank.gate.write().unwrap());
    let record = bank.outlast(runtime.call("look", "{}")).await;
    assert_eq!((record.status(), record.attempts(), bank.started.load(SeqCst)), (Status::Timeout, 3, 1));
}

#[tokio::test(start_paused = true)]
#[expect(
    clippy::await_holding_lock,
    clippy::readonly_write_lock,
    reason = "the lock is the gate at which the thread waits"
)]
async fn an_undo_behind_a_hung_thread_fails_and_can_be_made_later() {
    let bank = Bank::new();
    let run = open(bank.runtime(pay_tool().to_builder().max_concurrency(1).build())).await;
    done(&run, calls(&["pay"])).await;
    bank.arrived.acquire().await.unwrap().forget();
    let closed = bank.gate.write().unwrap();
    bank.outlast(done(&run, calls(&["pay"]))).await;

    let rollback = ticking_after(async {}, run.rollback()).await.unwrap();
    assert_eq!((rollback.in_doubt.len(), rollback.failed.len(), bank.refunded.load(SeqCst)), (1, 1, 0));
    drop(closed);
    threads_returned().await;
    assert!(run.rollback().await.unwrap().is_complete());
    assert_eq!(bank.refunded.load(SeqCst), 2);
}

/// Count the payments.
#[tool(effects(read), cacheable)]
async fn payments(#[state] bank: &Bank) -> u32 {
    bank.paid.load(SeqCst)
}

#[tokio::test(start_paused = true)]
#[expect(
    clippy::await_holding_lock,
    clippy::readonly_write_lock,
    reason = "the lock is the gate at which the thread waits"
)]
async fn a_write_that_lands_late_drops_what_was_cached_meanwhile() {
    let bank = Bank::new();
    let runtime = bank.runtime(pay_tool()).tools([payments_tool()]).build().unwrap();
    let closed = bank.gate.write().unwrap();
    assert!(bank.outlast(runtime.call("pay", "{}")).await.is_in_doubt());
    assert_eq!(runtime.call("payments", "{}").await.text(), "0");
    drop(closed);
    threads_returned().await;
    assert_eq!(runtime.call("payments", "{}").await.text(), "1");
}
