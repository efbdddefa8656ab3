//! One replay of a body, as its history grows.

use std::time::Instant;

use anyhow::ensure;
use toolwright::{Answer, Journal, Runtime};

use super::{begin_saga, saga_tool};
use crate::timing::{least_of, one_thread};

/// The milliseconds and allocations that it takes to open a run that has waited, replay its body and end it.
fn replay(calls: u32) -> anyhow::Result<(f64, u64)> {
    let (tokio, journal) = (one_thread()?, Journal::memory());
    let runtime = Runtime::builder().tools([saga_tool()]).journal(journal.clone()).build()?;
    let wait = tokio.block_on(begin_saga(&runtime, "bench".into(), calls))?;
    tokio.block_on(journal.answer(&wait, Answer::value(1)))?;

    let resume = async || {
        let run = runtime.run("bench").open().await?;
        let records = run.resume().await?.into_records()?;
        ensure!(records[0].text() == (calls + 1).to_string(), "{records:?}");
        Ok(run.close().await?)
    };
    let (began, mut outcome) = (Instant::now(), Ok(()));
    let allocations = allocation_counter::measure(|| outcome = tokio.block_on(resume())).count_total;
    outcome.map(|()| (began.elapsed().as_secs_f64() * 1e3, allocations))
}

pub fn report() -> anyhow::Result<()> {
    let [few, many] = least_of(100, [&|| Ok(replay(100)?.0), &|| Ok(replay(1_000)?.0)])?;
    println!("one replay of 100 inner calls takes {few:.2} ms, and of 1,000 {many:.2} ms: {:.1} times", many / few);
    let (few, many) = (replay(100)?.1, replay(1_000)?.1);
    println!("they make {few} and {many} allocations: {:.1} times", many as f64 / few as f64);
    Ok(())
}
