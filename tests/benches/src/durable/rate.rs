//! Journaled writes a second, beside bare commits on the same disk.

use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use futures_util::future::try_join_all;
use rusqlite::Connection;
use tokio::sync::oneshot;
use toolwright::{Journal, Runtime};

use super::checks::Checks;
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

    fn commit(&self) -> anyhow::Result<()> {
        Ok(self.0.prepare_cached("INSERT INTO t VALUES (randomblob(200))")?.execute([]).map(drop)?)
    }
}

/// Commits on a thread of its own, as anything must that keeps the disk off the async threads.
fn on_a_thread(commit: impl Fn() -> anyhow::Result<()> + Send + 'static) -> impl AsyncFn() -> anyhow::Result<()> {
    let (queue, requests) = mpsc::channel::<oneshot::Sender<_>>();
    std::thread::spawn(move || requests.iter().for_each(|reply| drop(reply.send(commit()))));
    async move || {
        let (reply, replied) = oneshot::channel();
        queue.send(reply)?;
        replied.await?
    }
}

/// Microseconds for each of the writes that `work` makes.
async fn time(writes: u32, work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<f64> {
    let began = Instant::now();
    work.await?;
    Ok(began.elapsed().as_secs_f64() * 1e6 / f64::from(writes))
}

/// A write needs two commits: "started" and "ended".
async fn time_commits(writes: u32, commit: impl AsyncFn() -> anyhow::Result<()>) -> anyhow::Result<f64> {
    let commits = async {
        for _ in 0..2 * writes {
            commit().await?;
        }
        Ok(())
    };
    time(writes, commits).await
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
    let (bare, threaded) = (Bare::open(&path("bare.db"))?, Bare::open(&path("threaded.db"))?);
    let threaded = on_a_thread(move || threaded.commit());
    let checked = Bare::open(&path("checked.db"))?;
    let checks = Checks::of(&checked.0, &path("checked.db"))?;
    let checked = on_a_thread(move || checks.around(&checked.0, || checked.commit()));
    let in_memory = Runtime::builder().tools([touch_tool()]).journal(Journal::memory()).build()?;
    let on_disk = runtime(&path("rate.journal")).await?;

    let mut rounds = Vec::new();
    for round in 0..ROUNDS {
        // In short turns, since their difference is small beside the disk's moods.
        let (mut without_checks, mut with_checks) = (Vec::new(), Vec::new());
        for _ in 0..WRITES / 10 {
            without_checks.push(time_commits(10, &threaded).await?);
            with_checks.push(time_commits(10, &checked).await?);
        }
        rounds.push([
            time_commits(WRITES, async || bare.commit()).await?,
            median(without_checks),
            median(with_checks),
            time_runs(&in_memory, round, 1, WRITES).await?,
            time_runs(&on_disk, round, 1, WRITES).await?,
            time_runs(&on_disk, round, 64, 50).await?,
        ]);
    }
    let typical = |figure: &dyn Fn([f64; 6]) -> f64| median(rounds.iter().copied().map(figure).collect());
    let rows = [
        "two bare commits",
        "the same on another thread",
        "and with the checks",
        "one run, in memory",
        "one run",
        "64 runs at once",
    ];
    for (row, name) in rows.into_iter().enumerate() {
        println!("{name:<27} {:>5.0} µs a write", typical(&|times| times[row]));
    }
    println!("one run makes {:.2} of what the disk allows", typical(&|[bare, .., one, _]| bare / one));
    let share = typical(&|[_, threaded, checked, _, one, _]| (checked - threaded) / one);
    println!("the checks of the files are {share:.2} of its time");
    println!("64 runs make {:.1} times the writes of one", typical(&|[.., one, many]| one / many));
    Ok(())
}
