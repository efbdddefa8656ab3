//! Many tools, two threads, many waiting calls, and many finished ones.

use std::sync::Barrier;
use std::time::Instant;

use anyhow::anyhow;
use futures_util::FutureExt;
use toolwright::{Runtime, tool};

use crate::contenders::{Contender, Floor, Ours};
use crate::timing::{least_of, one_thread, time_calls};
use crate::workload::ADD;

const WAITING: i64 = 100_000;

/// Wait for ever.
#[tool]
async fn wait(ticket: i64) -> i64 {
    std::future::pending::<()>().await;
    ticket
}

pub fn report() -> anyhow::Result<()> {
    let (tokio, few, many) = (one_thread()?, Ours::with_tools(2)?, Ours::with_tools(1000)?);
    let [with_few, with_many] =
        least_of(300, [&|| time_calls(&tokio, &few, &ADD, 2000), &|| time_calls(&tokio, &many, &ADD, 2000)])?;
    println!("1,000 tools against 2: {:.2} times the time", with_many / with_few);

    println!("two threads against one: {:.2} times the calls", thread_gain(&few, 100_000)?);
    println!("  the floor, which shares nothing: {:.2}", thread_gain(&Floor, 600_000)?);
    println!("{WAITING} calls waiting, each in its own task: {} bytes each", bytes_per_waiting_call()?);

    let kept = allocation_counter::measure(|| drop(time_calls(&tokio, &few, &ADD, 10_000_000))).bytes_current;
    println!("memory kept after 10,000,000 finished calls: {kept} bytes");
    Ok(())
}

fn thread_gain(contender: &(impl Contender + Sync), calls: u32) -> anyhow::Result<f64> {
    let seconds_with = |threads: usize| {
        let start = Barrier::new(threads);
        let work = || {
            let tokio = one_thread()?;
            start.wait();
            let began = Instant::now();
            time_calls(&tokio, contender, &ADD, calls).map(|_| (began, Instant::now()))
        };
        let spans = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().map_err(|_| anyhow!("a thread panicked"))?)
                .collect::<anyhow::Result<Vec<_>>>()
        })?;
        let (began, ended) =
            spans.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).ok_or(anyhow!("no thread"))?;
        Ok((ended - began).as_secs_f64())
    };
    let [one, two] = least_of(40, [&|| seconds_with(1), &|| seconds_with(2)])?;
    Ok(2.0 * one / two)
}

fn bytes_per_waiting_call() -> anyhow::Result<i64> {
    let (tokio, runtime) = (one_thread()?, Runtime::builder().tools([wait_tool()]).build()?);
    let held = allocation_counter::measure(|| {
        tokio.block_on(async {
            for ticket in 0..WAITING {
                let runtime = runtime.clone();
                tokio::spawn(async move { runtime.call("wait", format!(r#"{{"ticket":{ticket}}}"#)).map(drop).await });
            }
            // Tasks start in order, so when this one has run, all the others wait.
            drop(tokio::spawn(async {}).await);
        });
    });
    Ok(held.bytes_current / WAITING)
}
