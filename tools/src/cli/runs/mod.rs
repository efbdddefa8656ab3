//! `runs`: what an operator does with a journal.

mod answer;
mod finish;
mod list;
mod page;
mod prune;
mod show;

use clap::{Args, Subcommand};

use super::console::Console;
use super::journal::JournalOption;
use super::outcome::{Outcome, Stop};
use crate::journal::JournalError;
use crate::{RunId, RuntimeBuilder};

#[derive(Subcommand)]
pub(super) enum Command {
    /// List runs, the newest first
    List(list::List),
    /// Show a run's calls, approvals and undos; --html draws a timeline
    Show(show::Show),
    /// Say yes to a call that waits
    Approve(answer::Approve),
    /// Say no to a call that waits
    Deny(answer::Deny),
    /// Say what became of a call, or an undo, that is in doubt
    Settle(answer::Settle),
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
            Self::Settle(command) => command.run(&builder, console).await,
            Self::Resume(command) => command.run(builder, console).await,
            Self::Rollback(command) => command.run(builder, console).await,
            Self::Prune(command) => command.run(&builder, console).await,
        }
    }
}

/// One run of one journal.
#[derive(Args)]
struct Target {
    /// The run's id
    run: String,
    /// The run's scope, if it has one
    #[arg(long, default_value = "", hide_default_value = true)]
    scope: String,
    #[command(flatten)]
    journal: JournalOption,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Target {
    fn id(&self) -> RunId {
        RunId::new(&self.run).in_scope(&self.scope)
    }
}

/// Tells a journal that said no from one that could not be used.
fn explain(error: JournalError) -> Stop {
    match error {
        JournalError::NotFound(ref run) if run.scope().is_empty() => {
            format!("{error}; a run that has a scope needs --scope").into()
        }
        JournalError::Unsettled(..)
        | JournalError::Orphaned(_)
        | JournalError::NoSuchApproval(..)
        | JournalError::AlreadyAnswered(_)
        | JournalError::UndoInQuestion(..)
        | JournalError::NoUndoInQuestion(..)
        | JournalError::NotInDoubt(..) => Stop::refused(error),
        _ => error.into(),
    }
}
