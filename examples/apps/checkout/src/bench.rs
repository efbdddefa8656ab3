//! What the SQLite journal costs: beside bare commits on the same disk, and as it grows.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Parser;
use futures_util::future::try_join_all;
use rusqlite::Connection;
use toolwright::journal::{RunQuery, RunStatus};
use toolwright::{Call, Journal, Runtime, tool};

const CALLS_PER_RUN: u32 = 10;

#[derive(Parser)]
struct Options {
    #[arg(value_enum)]
    measure: Measure,
    /// A folder on the disk to measure. `growth` needs 1.5 GB in it for a while.
    #[arg(long, default_value = ".")]
    folder: PathBuf,
}

#[derive(Clone, clap::ValueEnum)]
enum Measure {
    /// Journaled writes a second, from one run and from 64.
    Rate,
    /// Reopening a run and listing a page, with 100,000 and with 1,000,000 stored calls.
    Growth,
}

/// Do nothing, as a write.
#[tool(effects(write))]
async fn touch(number: u32) -> u32 {
    number
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let folder = tempfile::tempdir_in(options.folder)?;
    match options.measure {
        Measure::Rate => rate(folder.path()).await,
        Measure::Growth => growth(folder.path()).await,
    }
}

async fn runtime(path: &Path) -> anyhow::Result<Runtime> {
    Ok(Runtime::builder().tools([touch_tool()]).journal(Journal::sqlite(path).await?).build()?)
}

async fn write(runtime: &Runtime, id: String, calls: u32) -> anyhow::Result<()> {
    let run = runtime.run(id).open().await?;
    for number in 0..calls {
        let records = run.dispatch([Call::new("touch", format!(r#"{{"number":{number}}}"#))]).await?.into_records();
        anyhow::ensure!(records.iter().all(|record| record.is_success()), "{records:?}");
    }
    Ok(run.close().await?)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The three are measured in turn in each round, so that a busy disk slows them alike.
async fn rate(folder: &Path) -> anyhow::Result<()> {
    let runtime = runtime(&folder.join("rate.journal")).await?;
    let bare = Connection::open(folder.join("bare.db"))?;
    bare.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; CREATE TABLE t (x)",
    )?;
    let mut insert = bare.prepare("INSERT INTO t VALUES (zeroblob(200))")?;

    let mut rounds = Vec::new();
    for round in 0..9 {
        let began = Instant::now();
        (0..600).try_for_each(|_| insert.execute([]).map(drop))?;
        let commits = 600.0 / began.elapsed().as_secs_f64();
        let writes = async |runs: u32, calls: u32| {
            let began = Instant::now();
            try_join_all((0..runs).map(|run| write(&runtime, format!("{round}-{runs}-{run}"), calls))).await?;
            anyhow::Ok(f64::from(runs * calls) / began.elapsed().as_secs_f64())
        };
        rounds.push([commits, writes(1, 300).await?, writes(64, 50).await?]);
    }
    let typical = |figure: fn(&[f64; 3]) -> f64| median(rounds.iter().map(figure).collect());
    println!("bare commits {:>7.0} a second", typical(|r| r[0]));
    println!(
        "one run      {:>7.0} writes a second, {:.2} of half that",
        typical(|r| r[1]),
        typical(|r| r[1] * 2.0 / r[0])
    );
    println!("64 runs      {:>7.0} writes a second, {:.1} times one run", typical(|r| r[2]), typical(|r| r[2] / r[1]));
    Ok(())
}

/// Writes one real run and copies its rows: a million durable commits would take hours.
async fn fill(path: &Path, runs: u32) -> anyhow::Result<()> {
    write(&runtime(path).await?, "1".into(), CALLS_PER_RUN).await?;
    Ok(Connection::open(path)?.execute_batch(&format!(
        "BEGIN;
         WITH RECURSIVE copy(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copy WHERE n < {runs})
         INSERT INTO runs SELECT n, scope, CAST(n AS TEXT), status, shelf, calls, entries, epoch, leased_until,
             created_at, updated_at FROM copy, runs WHERE serial = 1;
         INSERT INTO entries SELECT serial, number, checksum, json FROM runs CROSS JOIN entries WHERE run = 1 AND serial > 1;
         COMMIT; PRAGMA wal_checkpoint(TRUNCATE)"
    ))?)
}

async fn growth(folder: &Path) -> anyhow::Result<()> {
    let sizes = [100_000, 1_000_000].map(|calls| (folder.join(format!("{calls}.journal")), calls / CALLS_PER_RUN));
    let mut journals = Vec::new();
    for (path, runs) in &sizes {
        fill(path, *runs).await?;
        journals.push((runtime(path).await?, Journal::sqlite(path).await?));
    }
    println!("median of 201            100,000 calls  1,000,000 calls  ratio");
    compare("open the file", async |size| Ok(Journal::sqlite_existing(&sizes[size].0).await.map(drop)?)).await?;
    let mut random = fastrand::Rng::with_seed(1);
    compare("reopen and close a run", async |size| {
        let run = journals[size].0.run(random.u32(1..=sizes[size].1).to_string()).existing().open().await?;
        anyhow::ensure!(run.records().len() == CALLS_PER_RUN as usize, "the run is not whole");
        Ok(run.close().await?)
    })
    .await?;
    let pages = [
        ("list 50 runs", RunQuery::new(), 50),
        ("list by a rare status", RunQuery::new().status(RunStatus::InDoubt), 0),
    ];
    for (name, query, length) in pages {
        compare(name, async |size| {
            anyhow::ensure!(journals[size].1.runs(query.clone()).await?.len() == length, "the page is not whole");
            Ok(())
        })
        .await?;
    }
    Ok(())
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
