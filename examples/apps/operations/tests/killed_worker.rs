//! Carries out an operation and sends itself SIGKILL part of the way through.
//!
//! Arguments: `plan`, `effect` or `result` (what it dies after), the model's URL, and a `Host` as JSON.

use anyhow::bail;
use rustix::process::{Signal, getpid, kill_process};
use toolwright::agent::Client;
use toolwright::{Dialect, Tool};
use toolwright_operations::Host;

fn die() -> ! {
    kill_process(getpid(), Signal::KILL).expect("a process may signal itself");
    unreachable!("SIGKILL cannot be survived")
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [moment, model, host] = arguments.as_slice() else { bail!("expected a moment, a URL and a host") };
    let host: Host = serde_json::from_str(host)?;
    let model = Client::builder(Dialect::Ollama).base_url(model).model("replay").stream(false).build()?;
    let (mut tools, mut operation) = (host.example.tools(), host.operation(model)?);
    match moment.as_str() {
        "plan" => operation = operation.stop_after_plan(true),
        // `verify` runs after the effect and before the result is stored.
        "effect" => {
            let doomed = |tool: &Tool| tool.to_builder().verify(async |_, _, _| die()).build();
            tools = tools.iter().map(doomed).collect();
        }
        // Evidence is taken after the result is stored and before the report is.
        "result" => operation = operation.evidence(|_| die()),
        _ => bail!("there is no moment {moment:?}"),
    }
    let run = host.open(&host.runtime_with(tools).await?).await?;
    let progress = operation.run(&run, host.example.task()).await?;
    if moment == "plan" {
        die();
    }
    bail!("the worker survived: {progress:?}")
}
