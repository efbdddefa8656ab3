//! One order from the top. The same code places it and resumes it.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use rustix::process::{Signal, getpid, kill_process};
use serde_json::json;
use toolwright::testing::intercept;
use toolwright::{Call, Journal, Run, RunError, Runtime};

use crate::services::Services;
use crate::tools;

pub const STEPS: [&str; 4] = ["reserve", "charge", "ship", "send_mail"];

#[derive(clap::Args)]
pub struct Options {
    /// The order's number, which is also the run's id.
    order: String,
    /// A file, or a PostgreSQL URL.
    #[arg(long)]
    journal: String,
    /// The address that `services` printed.
    #[arg(long)]
    services: SocketAddr,
    /// Undo the order.
    #[arg(long)]
    roll_back: bool,
    /// How long the run stays busy after this process has died. Also the timeout of a charge.
    #[arg(long, default_value_t = 30_000)]
    lease_ms: u64,
    /// Die by SIGKILL at this journal boundary, counted from 1.
    #[arg(long)]
    kill_at: Option<u32>,
    /// Pause by SIGSTOP at this journal boundary. It can be given several times.
    #[arg(long)]
    stop_at: Vec<u32>,
    /// Read every file in the journal's folder at each boundary, as a tool that searches it would.
    #[arg(long)]
    read_the_files: bool,
    /// Pass the mail off as read-only, so that "started" is not stored before it is sent.
    #[arg(long)]
    without_started: bool,
}

pub async fn place(options: Options) -> anyhow::Result<()> {
    let lease = Duration::from_millis(options.lease_ms);
    let journal = crate::connect(&options.journal).await?.with_lease(lease);
    let mut tools = tools::all(lease);
    if options.without_started {
        tools.pop();
        tools.push(tools::mislabelled_mail_tool());
    }
    let runtime = Runtime::builder()
        .tools(tools)
        .state(Services(options.services))
        .journal(narrated(&journal, &options))
        .settling_time(Duration::from_millis(500))
        .build()?;

    let run = open(&runtime, &options.order).await?;
    if options.roll_back {
        println!("{}", run.rollback().await?);
    } else {
        check_out(&run, &options.order).await?;
    }
    println!("order {}: {}", options.order, run.status());
    Ok(run.close().await?)
}

/// Waits for another owner to finish, or for a dead one's lease to expire.
async fn open(runtime: &Runtime, order: &str) -> Result<Run, RunError> {
    loop {
        match runtime.run(order).open().await {
            Err(RunError::Busy(_)) => tokio::time::sleep(Duration::from_millis(200)).await,
            opened => return opened,
        }
    }
}

/// Stops at the first step that is not known to have succeeded.
async fn check_out(run: &Run, order: &str) -> Result<(), RunError> {
    for step in STEPS {
        let call = Call::new(step, json!({ "order": order }).to_string());
        for record in run.dispatch([call]).await?.into_records()? {
            println!("{step}: {}", record.text());
            if !record.is_success() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Prints each journal boundary, and sends this process the signal that was asked for there.
fn narrated(journal: &Journal, options: &Options) -> Journal {
    let (kill_at, stop_at) = (options.kill_at, options.stop_at.clone());
    let folder = Path::new(&options.journal).parent().filter(|_| options.read_the_files).map(Path::to_owned);
    let passed = AtomicU32::new(0);
    intercept(journal, move |boundary| {
        let number = passed.fetch_add(1, Ordering::Relaxed) + 1;
        println!("  #{number} {boundary}");
        for file in folder.iter().flat_map(std::fs::read_dir).flatten().flatten() {
            drop(std::fs::read(file.path()));
        }
        for (is_due, signal) in [(kill_at == Some(number), Signal::KILL), (stop_at.contains(&number), Signal::STOP)] {
            if is_due {
                kill_process(getpid(), signal)?;
            }
        }
        Ok(())
    })
}
