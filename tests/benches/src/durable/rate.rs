//! Journaled writes a second, beside bare commits on the same disk.

use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use futures_util::future::try_join_all;
use rusqlite::Connection;
use tokio::sync::oneshot;
use toolwright::{Journal, Runtime};

use super::{folder_on_disk, median, runtime, touch_tool, write};

const ROUNDS: u32 = 15;
const WRITES: u32 = 300;

/// A table that takes a row of 200 bytes with each commit.
struct Bare(Connection);

impl Bare {
    fn open(path: &Path) -> rusqlite::Result<Self> {
        let db = Connection::open(path)?;
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; CREATE TABLE t (x)",
        )?;
        Ok(Self(db))
    }

    fn commit(&self) -> rusqlite::Result<()> {
        self.0.prepare_cached("INSERT INTO t VALUES (randomblob(200))")?.execute([]).map(drop)
    }

    /// Commits on a thread of its own, as anything must that keeps the disk off the async threads.
    fn on_a_thread(self) -> impl AsyncFn() -> anyhow::Result<()> {
        let (queue, requests) = mpsc::channel::<oneshot::Sender<_>>();
        std::thread::spawn(move || requests.iter().for_each(|reply| drop(reply.send(self.commit()))));
        async move || {
            let (reply, replied) = oneshot::channel();
            queue.send(reply)?;
            Ok(replied.await??)
        }
    }
}

/// Microseconds for each of the writes that `work` makes.
async fn time(writes: u32, work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<f64> {
    let began = Instant::now();
    work.await?;
    Ok(began.elapsed().as_secs_f64() * 1e6 / f64::from(writes))
}

/// A write needs two commits: "started" and "ended".
async fn time_commits(commit: impl AsyncFn() -> anyhow::Result<()>) -> anyhow::Result<f64> {
    let commits = async {
        for _ in 0..2 * WRITES {
            commit().await?;
        }
        Ok(())
    };
    time(WRITES, commits).await
}

async fn time_runs(runtime: &Runtime, round: u32, runs: u32, calls: u32) -> anyhow::Result<f64> {
    let all = try_join_all((0..runs).map(|run| write(runtime, format!("{round}-{runs}-{run}"), calls)));
    time(runs * calls, async { all.await.map(drop) }).await
}

/// Everything is measured once in each round, so that a busy disk slows all alike.
#[tokio::main]
pub async fn report() -> anyhow::Result<()> {
    let folder = folder_on_disk()?;
    let path = |name: &str| folder.path().join(name);
    let (bare, threaded) = (Bare::open(&path("bare.db"))?, Bare::open(&path("threaded.db"))?.on_a_thread());
    let in_memory = Runtime::builder().tools([touch_tool()]).journal(Journal::memory()).build()?;
    let on_disk = runtime(&path("rate.journal")).await?;

    let mut rounds = Vec::new();
    for round in 0..ROUNDS {
        rounds.push([
            time_commits(async || Ok(bare.commit()?)).await?,
            time_commits(&threaded).await?,
            time_runs(&in_memory, round, 1, WRITES).await?,
            time_runs(&on_disk, round, 1, WRITES).await?,
            time_runs(&on_disk, round, 64, 50).await?,
        ]);
    }
    let typical = |figure: &dyn Fn([f64; 5]) -> f64| median(rounds.iter().copied().map(figure).collect());
    let rows = ["two bare commits", "the same on another thread", "one run, in memory", "one run", "64 runs at once"];
    for (row, name) in rows.into_iter().enumerate() {
        println!("{name:<27} {:>5.0} µs a write", typical(&|times| times[row]));
    }
    println!("one run makes {:.2} of what the disk allows", typical(&|[bare, _, _, one, _]| bare / one));
    println!("64 runs make {:.1} times the writes of one", typical(&|[.., one, many]| one / many));
    Ok(())
}
