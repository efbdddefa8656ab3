//! `runs`: what an operator does with a journal.

mod answer;
mod finish;
mod list;
mod page;
mod prune;
mod settle;
mod show;
mod target;
mod waiting;

use clap::Subcommand;

use super::console::Console;
use super::outcome::Outcome;
use crate::RuntimeBuilder;

#[derive(Subcommand)]
pub(super) enum Command {
    /// List runs, the newest first
    List(list::List),
    /// Show a run's calls, waits and undos; --html draws a timeline
    Show(show::Show),
    /// Say yes to a call that waits
    Approve(answer::Approve),
    /// Say no to a call that waits
    Deny(answer::Deny),
    /// Give a call that waits its value
    Answer(answer::Answer),
    /// Say what became of a call, or an undo, that is in doubt
    Settle(settle::Settle),
    /// Finish a run's last turn, after an answer or a crash (needs the tools)
    Resume(finish::Resume),
    /// Undo a run's effects, newest first, and end it for good (needs the tools)
    Rollback(finish::Rollback),
    /// Delete the contents of settled runs; their ids stay taken
    Prune(prune::Prune),
}

impl Command {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        match self {
            Self::List(command) => command.run(&builder, console).await,
            Self::Show(command) => command.run(&builder, console).await,
            Self::Approve(command) => command.run(&builder, console).await,
            Self::Deny(command) => command.run(&builder, console).await,
            Self::Answer(command) => command.run(&builder, console).await,
            Self::Settle(command) => command.run(&builder, console).await,
            Self::Resume(command) => command.run(builder, console).await,
            Self::Rollback(command) => command.run(builder, console).await,
            Self::Prune(command) => command.run(&builder, console).await,
        }
    }
}
