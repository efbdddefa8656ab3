//! Journaled writes on SQLite with full sync, beside the Python library dbos.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use toolwright::{Call, Journal, Runtime, tool};

use crate::timing::{least_of, one_thread};

const WRITES: u32 = 300;

/// Stand for an effect.
#[tool(effects(write))]
async fn write(number: u32) -> u32 {
    number
}

pub fn report() -> anyhow::Result<()> {
    // Beside the build, since the temporary folder may be in memory, where a sync costs nothing.
    let beside_build = std::env::current_exe()?.parent().context("no build folder")?.to_owned();
    let fresh = |sample: &dyn Fn(&Path) -> anyhow::Result<f64>| {
        sample(&tempfile::tempdir_in(&beside_build)?.path().join("bench.db"))
    };
    let [ours, dbos] = least_of(7, [&|| fresh(&journaled_write), &|| fresh(&dbos_step)])?.map(f64::recip);
    println!("{ours:.0} writes a second, against {dbos:.0} dbos steps: {:.1} times", ours / dbos);
    Ok(())
}

fn journaled_write(path: &Path) -> anyhow::Result<f64> {
    one_thread()?.block_on(async {
        let runtime = Runtime::builder().tools([write_tool()]).journal(Journal::sqlite(path).await?).build()?;
        let run = runtime.run("bench").open().await?;
        let began = Instant::now();
        for number in 0..WRITES {
            let call = Call::new("write", format!(r#"{{"number":{number}}}"#));
            let records = run.dispatch([call]).await?.into_records();
            ensure!(records[0].is_success(), "{records:?}");
        }
        Ok(began.elapsed().as_secs_f64() / f64::from(WRITES))
    })
}

fn dbos_step(path: &Path) -> anyhow::Result<f64> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/dbos_steps.py");
    let output = Command::new("python3").arg(script).arg(path).arg(WRITES.to_string()).output()?;
    ensure!(output.status.success(), "dbos failed (is it installed?): {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
