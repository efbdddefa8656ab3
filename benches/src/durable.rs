//! Journaled writes on SQLite with full sync, beside raw commits and the Python library dbos.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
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
    let seconds = least_of(
        7,
        [
            &|| fresh(&raw_commit),
            &|| fresh(&|path| journaled_write(path, 1)),
            &|| fresh(&|path| journaled_write(path, 64)),
            &|| fresh(&dbos_step),
        ],
    )?;
    let [raw, one, many, dbos] = seconds.map(f64::recip);
    println!("raw commits:      {raw:>7.0} a second");
    println!("writes, one run:  {one:>7.0} a second, {:.2} of half the raw commits", one / (raw / 2.0));
    println!("writes, 64 runs:  {many:>7.0} a second, {:.1} times one run", many / one);
    println!("dbos steps:       {dbos:>7.0} a second; one run makes {:.1} times as many writes", one / dbos);
    Ok(())
}

fn raw_commit(path: &Path) -> anyhow::Result<f64> {
    let database = rusqlite::Connection::open(path)?;
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (body)")?;
    let mut insert = database.prepare("INSERT INTO rows VALUES (zeroblob(200))")?;
    let began = Instant::now();
    for _ in 0..2 * WRITES {
        insert.execute([])?;
    }
    Ok(began.elapsed().as_secs_f64() / f64::from(2 * WRITES))
}

fn journaled_write(path: &Path, runs: u32) -> anyhow::Result<f64> {
    one_thread()?.block_on(async {
        let runtime = Runtime::builder().tools([write_tool()]).journal(Journal::sqlite(path).await?).build()?;
        let opened = try_join_all((0..runs).map(|id| runtime.run(id.to_string()).open())).await?;
        let began = Instant::now();
        try_join_all(opened.iter().map(async |run| {
            for number in 0..WRITES {
                let records =
                    run.dispatch([Call::new("write", format!(r#"{{"number":{number}}}"#))]).await?.into_records();
                ensure!(records[0].is_success(), "{records:?}");
            }
            Ok(())
        }))
        .await?;
        Ok(began.elapsed().as_secs_f64() / f64::from(WRITES * runs))
    })
}

fn dbos_step(path: &Path) -> anyhow::Result<f64> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/dbos_steps.py");
    let output = Command::new("python3").arg(script).arg(path).arg(WRITES.to_string()).output()?;
    ensure!(output.status.success(), "dbos failed (is it installed?): {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
