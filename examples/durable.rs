//! A run that survives its process. Start it twice: the second time, nothing is done again.
//!
//! `cargo run --example durable --features sqlite [-- JOURNAL]`

use std::error::Error;
use std::path::PathBuf;

use toolwright::{Call, Journal, RunError, Runtime, tool};

/// Charge the customer's card.
#[tool(effects(write, network))]
async fn charge(cents: u32) -> String {
    println!("  the card is charged {cents} cents");
    "payment-7".into()
}

/// Send the customer a receipt.
#[tool(irreversible)]
async fn send_receipt(to: &str) -> String {
    println!("  a receipt is sent to {to}");
    "sent".into()
}

/// Stands where a request to a model would be.
async fn plan() -> Result<Vec<Call>, RunError> {
    println!("  the plan is made");
    Ok(vec![Call::new("charge", r#"{"cents":1999}"#), Call::new("send_receipt", r#"{"to":"customer@example.com"}"#)])
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).map_or_else(|| "example.journal".into(), PathBuf::from);
    let journal = Journal::sqlite(&path).await?;
    let runtime = Runtime::builder().tools([charge_tool(), send_receipt_tool()]).journal(journal).build()?;

    let run = runtime.run("order-1042").open().await?;
    println!("{} holds {} finished calls of {}", path.display(), run.records().len(), run.id());
    let calls = run.step("plan", plan).await?;
    for record in run.dispatch(calls).await?.into_records()? {
        println!("{}: {}", record.name(), record.text());
    }
    Ok(run.close().await?)
}
