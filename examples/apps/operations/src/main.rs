//! Runs one example against its reference services.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::Parser;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};
use toolwright::agent::{Agent, Client, Outcome};
use toolwright::{Dialect, Run};
use toolwright_operations::services::{Services, check_programs};
use toolwright_operations::{Example, Folder, Host};

/// Have a model carry out one example, and print the verified report.
///
/// The model comes from the provider's usual variables, such as OLLAMA_MODEL and OLLAMA_HOST.
#[derive(Parser)]
#[command(name = "operations")]
struct Options {
    example: Example,
    /// The model's API: ollama, openai-chat, openai-responses, anthropic or gemini
    #[arg(long, default_value = "ollama")]
    dialect: Dialect,
    /// Where everything is kept; name it again to resume [default: a new temporary folder]
    #[arg(long)]
    folder: Option<PathBuf>,
    /// Store the plan and stop before running it
    #[arg(long)]
    stop_after_plan: bool,
    /// Authorize no tool that writes or executes
    #[arg(long)]
    read_only: bool,
    /// Keep the working conversation in Redis instead of memory
    #[arg(long, value_name = "URL")]
    redis: Option<String>,
    /// Run the agent loop instead, until the model answers in words
    #[arg(long, conflicts_with = "stop_after_plan")]
    agent: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    let result = carry_out(&Options::parse()).await;
    let Err(error) = result.and_then(|result| Ok(writeln!(std::io::stdout(), "{result:#}")?)) else {
        return ExitCode::SUCCESS;
    };
    complain(&format!("error: {error:#}"));
    ExitCode::FAILURE
}

/// The text may quote a model or a server, so the terminal gets none of its control characters.
fn complain(text: &str) {
    eprintln!("{}", text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}"));
}

async fn carry_out(options: &Options) -> anyhow::Result<Value> {
    let example = options.example;
    check_programs(example)?;
    let model = Client::builder(options.dialect).env().stream(false).build()?;
    let path = match &options.folder {
        Some(path) => path.clone(),
        None => tempfile::tempdir().context("cannot create a temporary folder")?.keep(),
    };
    let folder = Folder::create(&path)?;
    eprintln!("folder: {}\ntask: {}", path.display(), example.task());

    // From here on, a signal must let the services be stopped.
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let services = Services::start(example, &folder).await?;
    let addresses = services.addresses.clone();
    let host = Host { example, folder, addresses, authorized: !options.read_only, redis: options.redis.clone() };
    let run = host.open(&host.runtime().await?).await?;
    let cancel_on_signal = async {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        run.cancel();
        std::future::pending().await
    };
    let result =
        tokio::select! { result = work(options, &host, model, &run) => result, never = cancel_on_signal => never };
    for cause in run.records().iter().flat_map(|record| record.causes()) {
        complain(&format!("cause: {cause}"));
    }
    let closed = run.close().await;
    result.and_then(|result| Ok(closed.map(|()| result)?))
}

async fn work(options: &Options, host: &Host, model: Client, run: &Run) -> anyhow::Result<Value> {
    let task = host.example.task();
    if !options.agent {
        return Ok(json!(host.operation(model)?.stop_after_plan(options.stop_after_plan).run(run, task).await?));
    }
    match Agent::new(model).conversations(host.conversations()?).max_iterations(5).run(run, task).await? {
        Outcome::Answered(answer) => Ok(json!({ "answer": answer, "calls": run.records() })),
        other => bail!("the loop ended without an answer: {other:?}"),
    }
}
