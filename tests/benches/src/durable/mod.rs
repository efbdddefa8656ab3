//! What the SQLite journal costs, with full sync.

pub mod dbos;
pub mod growth;
pub mod rate;

use std::path::Path;

use anyhow::{Context, ensure};
use tempfile::TempDir;
use toolwright::{Call, Journal, Runtime, tool};

/// Do nothing, as a write.
#[tool(effects(write))]
async fn touch(number: u32) -> u32 {
    number
}

/// Beside the build, since the temporary folder may be in memory, where a sync costs nothing.
fn folder_on_disk() -> anyhow::Result<TempDir> {
    Ok(tempfile::tempdir_in(std::env::current_exe()?.parent().context("no build folder")?)?)
}

async fn runtime(journal: &Path) -> anyhow::Result<Runtime> {
    Ok(Runtime::builder().tools([touch_tool()]).journal(Journal::sqlite(journal).await?).build()?)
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

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
