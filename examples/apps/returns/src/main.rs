//! A return that waits for the customer, a webhook and an approval, with no process alive in between.

mod cast;
mod crash;
mod desk;
mod tools;
mod world;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Parser;
use toolwright::Journal;
use toolwright_harness::Signals;

use crate::world::World;

/// Takes an order back. Without a command it plays a whole return, each part in a process of its own.
#[derive(Parser)]
struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    /// A file, or a PostgreSQL URL.
    #[arg(long, global = true, default_value = "returns.journal")]
    journal: String,
    /// The file that plays the outside world.
    #[arg(long, global = true, default_value = "returns.effects")]
    effects: PathBuf,
    #[command(flatten)]
    signals: Signals,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Request(desk::Request),
    /// Kill returns everywhere, then hold the journal against the effects and the answers.
    Crash(crash::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Options { command, journal, effects, signals } = Options::parse();
    match command {
        None => play().await,
        Some(Command::Request(request)) => desk::serve(request, signals.connect(&journal).await?, World(effects)).await,
        Some(Command::Crash(options)) => crash::test(options).await,
    }
}

async fn play() -> anyhow::Result<()> {
    let (folder, order, mut run) = (tempfile::tempdir()?, "1042", None);
    let world = World(folder.path().join("returns.effects"));
    for part in cast::REFUNDED {
        let command = part.command(order, run.as_ref(), &world)?.context("the return did not get this far")?;
        println!("$ returns {command}");
        let mut process = tokio::process::Command::new(std::env::current_exe()?);
        ensure!(process.args(command.split(' ')).current_dir(&folder).status().await?.success(), "it failed");
        run = Some(Journal::sqlite(folder.path().join("returns.journal")).await?.report(order).await?.details());
    }
    Ok(())
}
