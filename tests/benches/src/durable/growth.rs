//! Opening, reopening and listing as the journal grows. It needs 1.5 GB of disk for a while.

use std::path::Path;

use rusqlite::Connection;
use toolwright::Journal;
use toolwright::journal::{RunQuery, RunStatus};

use super::{compare, folder_on_disk, runtime, write};

const CALLS_PER_RUN: u32 = 10;

/// Writes one real run and copies its rows: a million durable commits would take hours.
async fn fill(path: &Path, runs: u32) -> anyhow::Result<()> {
    write(&runtime(path).await?, "1".into(), CALLS_PER_RUN).await?;
    Ok(Connection::open(path)?.execute_batch(&format!(
        "BEGIN;
         CREATE TEMP TABLE copies AS WITH RECURSIVE copy(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copy WHERE n < {runs})
             SELECT runs.* FROM copy, runs;
         UPDATE copies SET serial = rowid + 1, id = CAST(rowid + 1 AS TEXT), newest_entry = (rowid + 1) * entries;
         INSERT INTO runs SELECT * FROM copies;
         INSERT INTO entries SELECT first.serial + shift, previous + shift, copy, number, checksum, json
             FROM (SELECT serial AS copy, newest_entry - entries AS shift FROM runs WHERE serial > 1)
             CROSS JOIN (SELECT * FROM entries) AS first;
         COMMIT; PRAGMA wal_checkpoint(TRUNCATE)"
    ))?)
}

#[tokio::main]
pub async fn report() -> anyhow::Result<()> {
    let folder = folder_on_disk()?;
    let sizes =
        [100_000, 1_000_000].map(|calls| (folder.path().join(format!("{calls}.journal")), calls / CALLS_PER_RUN));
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
