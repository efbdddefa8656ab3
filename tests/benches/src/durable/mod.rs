//! What the SQLite journal costs, with full sync.

mod checks;
pub mod dbos;
pub mod growth;
pub mod rate;
pub mod replay;
pub mod waiting;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail, ensure};
use tempfile::TempDir;
use toolwright::{Call, Context, Dispatched, Journal, Runtime, ToolError, Wait, tool};

const RESUMER: &str = "bench";

/// Do nothing, as a write.
#[tool(effects(write))]
async fn touch(number: u32) -> u32 {
    number
}

/// Make so many inner calls, and then wait for an answer.
#[tool(uses(touch_tool()))]
async fn saga(calls: u32, #[context] context: &Context) -> Result<u32, ToolError> {
    let mut made = 0;
    while made < calls {
        made = context.call(TouchArgs { number: made + 1 }).await?;
    }
    Ok(made + context.wait_for::<u32>("answer").expires("14d").await?.arrival().await?)
}

/// Beside the build, since the temporary folder may be in memory, where a sync costs nothing.
fn folder_on_disk() -> anyhow::Result<TempDir> {
    Ok(tempfile::tempdir_in(std::env::current_exe()?.parent().context("no build folder")?)?)
}

async fn runtime(journal: &Path) -> anyhow::Result<Runtime> {
    Ok(Runtime::builder().tools([touch_tool(), saga_tool()]).journal(Journal::sqlite(journal).await?).build()?)
}

/// Opens a run, makes each write in a turn of its own, and closes it.
async fn write(runtime: &Runtime, id: String, calls: u32) -> anyhow::Result<()> {
    let run = runtime.run(id).open().await?;
    for number in 0..calls {
        let records = run.dispatch([Call::new("touch", format!(r#"{{"number":{number}}}"#))]).await?.into_records()?;
        ensure!(matches!(&records[..], [record] if record.is_success()), "{records:?}");
    }
    Ok(run.close().await?)
}

/// Opens a run, takes a saga up to its wait, and closes it.
async fn begin_saga(runtime: &Runtime, id: String, calls: u32) -> anyhow::Result<Wait> {
    let run = runtime.run(id).resumed_by(RESUMER).open().await?;
    let dispatched = run.dispatch([Call::new("saga", format!(r#"{{"calls":{calls}}}"#))]).await?;
    run.close().await?;
    match dispatched {
        Dispatched::Waiting(mut waits) => waits.pop().context("no wait"),
        Dispatched::Done(records) => bail!("{records:?}"),
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Times `work` on the small and the large journal by turns.
async fn compare(name: &str, mut work: impl AsyncFnMut(usize) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut times = [Vec::new(), Vec::new()];
    for size in [0, 1].repeat(201) {
        let began = Instant::now();
        work(size).await?;
        times[size].push(began.elapsed().div_duration_f64(Duration::from_millis(1)));
    }
    let [small, large] = times.map(median);
    println!("{name:<24} {small:>10.3} ms {large:>13.3} ms {:>6.2}", large / small);
    Ok(())
}
