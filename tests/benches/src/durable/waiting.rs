//! What runs cost while they wait. It needs Linux, and 1.5 GB of disk for a while.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context as _, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use rusqlite::Connection;
use toolwright::journal::{RunStatus, WaitQuery};
use toolwright::{Answer, Journal, Runtime};

use super::{RESUMER, begin_saga, compare, folder_on_disk, runtime};

const RUNS: u32 = 100_000;

async fn begin(runtime: &Runtime, numbers: Range<u32>) -> anyhow::Result<()> {
    let runs = stream::iter(numbers).map(async |number| begin_saga(runtime, number.to_string(), 0).await.map(drop));
    runs.buffer_unordered(64).try_collect().await
}

/// Asks the system, since SQLite's memory does not pass through Rust's allocator.
fn print_holdings(runs: u32) -> anyhow::Result<()> {
    let status = fs::read_to_string("/proc/self/status")?;
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim).context(name);
    let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
    println!("{runs:>7} runs wait: {} resident, {} threads, {tasks} tasks", field("RssAnon:")?, field("Threads:")?);
    Ok(())
}

/// Makes a copy with ten rows for each run and wait. The added runs are never opened, so they get no entries.
fn copy_tenfold(from: &Path, to: &Path) -> anyhow::Result<()> {
    Connection::open(from)?.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
    fs::copy(from, to)?;
    fs::copy(format!("{}-mark", from.display()), format!("{}-mark", to.display()))?;
    let db = Connection::open(to)?;
    db.execute_batch(
        "CREATE TEMP TABLE more_runs AS SELECT * FROM runs; CREATE TEMP TABLE more_waits AS SELECT * FROM waits",
    )?;
    for _ in 1..10 {
        db.execute_batch(&format!(
            "UPDATE more_runs SET serial = serial + {RUNS}, id = '+' || id, entries = 0, newest_entry = NULL;
             UPDATE more_waits SET serial = serial + {RUNS}, run = run + {RUNS};
             INSERT INTO runs SELECT * FROM more_runs;
             INSERT INTO waits SELECT * FROM more_waits;
             PRAGMA wal_checkpoint(TRUNCATE)"
        ))?;
    }
    let timers: u32 = db.query_row("SELECT count(due_at) FROM runs", [], |row| row.get(0))?;
    ensure!(timers == 10 * RUNS, "only {timers} runs have a timer");
    Ok(())
}

async fn finish_the_ready(runtime: &Runtime) -> anyhow::Result<()> {
    let resumer = runtime.resumer(RESUMER, |ready| async move {
        let run = ready.run().open().await?;
        run.resume().await?.into_records()?;
        Ok(run.close().await?)
    });
    Ok(resumer.run_due().await?)
}

#[tokio::main(flavor = "current_thread")]
pub async fn report() -> anyhow::Result<()> {
    let folder = folder_on_disk()?;
    let [small, large] = ["small.journal", "large.journal"].map(|name| folder.path().join(name));
    let first = runtime(&small).await?;
    for numbers in [0..1_000, 1_000..10_000, 10_000..RUNS] {
        begin(&first, numbers.clone()).await?;
        tokio::task::yield_now().await;
        print_holdings(numbers.end)?;
    }
    copy_tenfold(&small, &large)?;
    let runtimes = [first, runtime(&large).await?];
    let journals = [Journal::sqlite(&small).await?, Journal::sqlite(&large).await?];

    println!("median of 201             100,000 runs   1,000,000 runs  ratio");
    compare("find that none is ready", async |size| finish_the_ready(&runtimes[size]).await).await?;
    compare("list 50 waits", async |size| {
        ensure!(journals[size].waits(WaitQuery::new()).await?.len() == 50, "the page is not whole");
        Ok(())
    })
    .await?;
    let mut chosen = [(), ()].map(|()| (0..RUNS).step_by(491).map(|number| number.to_string()));
    compare("answer, find and finish", async |size| {
        let (journal, run) = (&journals[size], chosen[size].next().context("too few runs")?);
        journal.answer(&journal.report(&run).await?.waits()[0], Answer::value(1)).await?;
        finish_the_ready(&runtimes[size]).await?;
        ensure!(journal.report(&run).await?.status() == RunStatus::Settled, "run {run} was not found");
        Ok(())
    })
    .await
}
