//! The run that a command is about.

use clap::Args;

use crate::cli::journal::JournalOption;
use crate::cli::outcome::Stop;
use crate::journal::{JournalError, RunReport};
use crate::{Journal, RunId, RuntimeBuilder};

/// One run of one journal.
#[derive(Args)]
pub(super) struct Target {
    /// The run's id
    run: String,
    /// The run's scope, if it has one
    #[arg(long, default_value = "", hide_default_value = true)]
    scope: String,
    #[command(flatten)]
    pub journal: JournalOption,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Target {
    pub fn id(&self) -> RunId {
        RunId::new(&self.run).in_scope(&self.scope)
    }

    /// For a command that goes on to write.
    pub async fn report(&self, builder: &RuntimeBuilder) -> Result<(Journal, RunReport), Stop> {
        let journal = self.journal.existing(builder).await?;
        let report = journal.report(self.id()).await.map_err(explain)?;
        Ok((journal, report))
    }
}

/// Tells a journal that said no from one that could not be used.
pub(super) fn explain(error: JournalError) -> Stop {
    match error {
        JournalError::NotFound(ref run) if run.scope().is_empty() => {
            format!("{error}; a run that has a scope needs --scope").into()
        }
        JournalError::Unsettled(..)
        | JournalError::Orphaned(_)
        | JournalError::NoSuchApproval(..)
        | JournalError::AlreadyAnswered(_)
        | JournalError::Unfit(_)
        | JournalError::UndoInQuestion(..)
        | JournalError::NoUndoInQuestion(..)
        | JournalError::NotInDoubt(..) => Stop::refused(error),
        _ => error.into(),
    }
}
