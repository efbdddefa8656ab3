//! A refund service for any number of replicas, which share nothing but PostgreSQL.
//! `docs/deployment.md` shows how to run it.

mod api;
mod runs;
mod shop;

use std::env;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use toolwright::temporal::TaskQueue;
use toolwright::{Journal, Runtime};

use crate::shop::Shop;

const USAGE: &str = "usage: refunds serve ADDRESS | refunds work

  DATABASE_URL   the PostgreSQL server of the journal and the shop
  TEMPORAL_URL   if set, `serve` leaves the tools to the processes that run `work`
  SILENCE_MS     how long a silent replica or worker counts as alive (default 10000)
  APPROVAL_MS    how long a large refund waits for approval (default three days)
  LOOK_MS        how often an idle replica looks for runs that can go on (default 250)";

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve", address] => serve(address).await,
        ["work"] => work().await,
        _ => bail!(USAGE),
    }
}

async fn serve(address: &str) -> Result<()> {
    let database = required("DATABASE_URL")?;
    let journal = Journal::postgres(&database).await?.with_lease(silence()?);
    let patience = milliseconds("APPROVAL_MS", 3 * 24 * 3_600_000)?;
    let builder = Runtime::builder().journal(journal.clone()).approval_expiry(patience);
    let runtime = match env::var("TEMPORAL_URL") {
        Ok(url) => builder.tools(task_queue(url).await?.remote(shop::tools())),
        Err(_) => builder.tools(shop::tools()).state(Shop::open(&database).await?),
    };
    let service = api::Service { runtime: runtime.build()?, journal };

    let resumer = runs::resumer(&service.runtime).every(milliseconds("LOOK_MS", 250)?);
    let resuming = tokio::spawn(resumer.run_until(termination()?));
    let (listener, shutdown) = (TcpListener::bind(address).await?, termination()?);
    println!("listening on http://{}", listener.local_addr()?);
    axum::serve(listener, api::routes(service)).with_graceful_shutdown(shutdown).await?;
    Ok(resuming.await??)
}

async fn work() -> Result<()> {
    let shop = Shop::open(&required("DATABASE_URL")?).await?;
    let (queue, shutdown) = (task_queue(required("TEMPORAL_URL")?).await?, termination()?);
    println!("working");
    Ok(queue.worker(shop::tools()).state(shop).serve(shutdown).await?)
}

async fn task_queue(url: String) -> Result<TaskQueue> {
    Ok(TaskQueue::builder(url, "refunds").heartbeat_timeout(silence()?).connect().await?)
}

fn termination() -> Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        terminate.recv().await;
    })
}

fn required(name: &str) -> Result<String> {
    env::var(name).ok().with_context(|| format!("{name} is not set\n\n{USAGE}"))
}

fn silence() -> Result<Duration> {
    milliseconds("SILENCE_MS", 10_000)
}

fn milliseconds(name: &str, default: u64) -> Result<Duration> {
    let number = env::var(name).map_or(Ok(default), |text| text.parse());
    Ok(Duration::from_millis(number.with_context(|| format!("{name} must be a number of milliseconds"))?))
}
