//! `runs resume` and `rollback`, which open a run and so need its tools.

use clap::Args;

use super::target::{Target, explain};
use crate::cli::call::conclude;
use crate::cli::console::Console;
use crate::cli::interrupt::unless_signalled;
use crate::cli::outcome::{Outcome, Stop, Verdict};
use crate::cli::setup::Runnable;
use crate::{Record, Run, RunError, RuntimeBuilder};

#[derive(Args)]
struct Reopening {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    tools: Runnable,
}

impl Reopening {
    async fn open(&self, builder: RuntimeBuilder, console: &Console) -> Result<Run, Stop> {
        let journal = self.target.journal.existing(&builder).await?;
        let runtime = self.tools.add_to(builder, console).await?.journal(journal).build()?;
        runtime.run(self.target.id()).existing().open().await.map_err(|error| match error {
            RunError::Journal(error) => explain(error),
            other => other.into(),
        })
    }
}

#[derive(Args)]
#[command(after_help = "Prints the records of the last turn as JSON, and exits 1 unless each is a success.")]
pub(in crate::cli) struct Resume {
    #[command(flatten)]
    run: Reopening,
}

impl Resume {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let run = self.run.open(builder, console).await?;
        conclude(&run, run.resume(), console, <[Record]>::to_vec).await
    }
}

#[derive(Args)]
#[command(after_help = "Exits 1 unless every effect has been undone. It can be run again: nothing is undone twice.")]
pub(in crate::cli) struct Rollback {
    #[command(flatten)]
    run: Reopening,
}

impl Rollback {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let run = self.run.open(builder, console).await?;
        let report = unless_signalled(run.rollback()).await;
        if report.is_none() {
            console.tell("stopping after the undo that is under way; interrupt again to stop waiting");
        }
        let closed = unless_signalled(run.close()).await.ok_or("interrupted before the undo was recorded")?;
        let report = report.ok_or("interrupted: roll back again to go on")??;
        if self.run.target.json { console.print_json(&report) } else { console.print(&report) }?;
        closed?;
        Ok(Verdict::fine_if(report.is_complete()))
    }
}
