//! One order from the top. The same code places it and resumes it.

use std::net::SocketAddr;
use std::time::Duration;

use serde_json::json;
use toolwright::{Call, Run, RunError, Runtime};
use toolwright_harness::Signals;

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
    /// Pass the mail off as read-only, so that "started" is not stored before it is sent.
    #[arg(long)]
    without_started: bool,
    #[command(flatten)]
    signals: Signals,
}

pub async fn place(options: Options) -> anyhow::Result<()> {
    let mut tools = tools::all(options.signals.lease());
    if options.without_started {
        tools.pop();
        tools.push(tools::mislabelled_mail_tool());
    }
    let runtime = Runtime::builder()
        .tools(tools)
        .state(Services(options.services))
        .journal(options.signals.connect(&options.journal).await?)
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
