//! The host. Each request is served by a process of its own, which exits as soon as the return has to wait.

use std::time::Duration;

use serde_json::json;
use toolwright::journal::RunStatus;
use toolwright::{Answer, Call, Decision, Dispatched, Journal, Run, RunError, Runtime, WaitId};

use crate::tools::return_order_tool;
use crate::world::World;

const RESUMER: &str = "returns";

/// From this line on, whoever answered need not do so again.
pub const RECEIPT: &str = "  the answer is stored";

#[derive(clap::Subcommand)]
pub enum Request {
    /// Begin to take an order back.
    Begin { order: String },
    /// As the customer, pick Monday, Wednesday or Friday.
    Pick { order: String, wait: String, day: String },
    /// As the courier, say what the parcel is worth.
    Webhook { ticket: String, cents: u32 },
    /// As finance, approve the refund with this amount.
    Approve { order: String, wait: String, cents: u32 },
    /// As finance, decline the refund. The return then undoes its own steps.
    Decline { order: String, wait: String },
    /// Roll the whole run back, wherever it stands.
    Withdraw { order: String },
    /// Go on with every return whose timer is due or whose process has died.
    Resume,
}

pub async fn serve(request: Request, journal: Journal, world: World) -> anyhow::Result<()> {
    let builder = Runtime::builder().tools([return_order_tool()]).state(world).journal(journal.clone());
    let runtime = builder.settling_time(Duration::from_millis(500)).build()?;
    let (wait, answer) = match request {
        Request::Begin { order } => {
            let run = runtime.run(order).resumed_by(RESUMER).open().await?;
            show(run.dispatch([Call::new("return_order", "{}")]).await?);
            return Ok(run.close().await?);
        }
        Request::Withdraw { order } => return Ok(roll_back(runtime.run(order).existing().open().await?).await?),
        Request::Resume => return Ok(go_on(&runtime).await?),
        Request::Pick { order, wait, day } => (WaitId::new(order, wait), Answer::value(day).by("customer")),
        Request::Webhook { ticket, cents } => (WaitId::ticket(ticket), Answer::value(cents).by("courier")),
        Request::Approve { order, wait, cents } => {
            (WaitId::new(order, wait), Decision::ApproveWith(json!({ "cents": cents })).by("finance"))
        }
        Request::Decline { order, wait } => (WaitId::new(order, wait), Decision::deny("it is worn").by("finance")),
    };
    journal.answer(wait, answer).await?;
    println!("{RECEIPT}");
    Ok(go_on(&runtime).await?)
}

/// One pass over the runs that can go on. A service would spawn `resumer.run()` once.
async fn go_on(runtime: &Runtime) -> Result<(), RunError> {
    let resumer = runtime.resumer(RESUMER, |ready| async move {
        let run = ready.run().open().await?;
        if ready.status() == RunStatus::RollingBack {
            return Ok(roll_back(run).await?);
        }
        show(run.resume().await?);
        Ok(run.close().await?)
    });
    resumer.run_due().await
}

async fn roll_back(run: Run) -> Result<(), RunError> {
    println!("{}", run.rollback().await?);
    run.close().await
}

fn show(dispatched: Dispatched) {
    match dispatched {
        Dispatched::Waiting(waits) => waits.iter().for_each(|it| println!("  waits for {} as {}", it.tool(), it.id())),
        Dispatched::Done(records) => records.iter().for_each(|it| println!("  {}: {}", it.status(), it.text())),
    }
}
