//! `runs prune`.

use std::time::{Duration, SystemTime};

use clap::{ArgGroup, Args};
use serde_json::json;

use super::target::explain;
use crate::cli::console::Console;
use crate::cli::journal::JournalOption;
use crate::cli::outcome::{Outcome, Verdict};
use crate::cli::text::counted;
use crate::journal::{JournalError, Ownership, RunQuery, RunSummary};
use crate::{Journal, RunId, RuntimeBuilder};

const PAGE: u32 = 500;

#[derive(Args)]
#[command(group = ArgGroup::new("which").required(true))]
#[command(after_help = "Examples:
  toolwright runs prune --journal runs.db order-1042
  toolwright runs prune --journal runs.db --older-than 30d --dry-run")]
pub(in crate::cli) struct Prune {
    /// The runs' ids. One that is not settled is refused
    #[arg(value_name = "RUN", group = "which")]
    runs: Vec<String>,
    /// Every settled run that has not changed for this long, such as 30d or 12h
    #[arg(long, value_name = "AGE", group = "which", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// The runs' scope. Without it, --older-than covers every scope
    #[arg(long)]
    scope: Option<String>,
    /// Only name the runs that would be pruned
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    journal: JournalOption,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Prune {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let journal =
            if self.dry_run { self.journal.inspect(builder).await? } else { self.journal.existing(builder).await? };
        let named = self.runs.iter().map(|id| RunId::new(id).in_scope(self.scope.as_deref().unwrap_or_default()));
        let chosen = match self.older_than {
            Some(age) => self.settled_for(age, &journal).await?,
            None => named.collect(),
        };
        let (mut pruned, mut verdict) = (Vec::new(), Verdict::Fine);
        for run in chosen {
            match self.prune(&run, &journal).await {
                Ok(()) | Err(JournalError::Pruned(_)) => pruned.push(run),
                Err(error @ JournalError::Storage(_)) => {
                    verdict = console.report(error.into());
                    break;
                }
                Err(error) => verdict = verdict.max(console.report(explain(error))),
            }
        }
        if self.json {
            console.print_json(&json!({ "pruned": pruned, "dryRun": self.dry_run }))?;
        } else {
            pruned.iter().try_for_each(|run| console.print(run))?;
        }
        let verb = if self.dry_run { "would prune" } else { "pruned" };
        console.tell(format_args!("{verb} {}", counted(pruned.len(), "run")));
        Ok(verdict)
    }

    async fn prune(&self, run: &RunId, journal: &Journal) -> Result<(), JournalError> {
        if !self.dry_run {
            return journal.prune(run).await;
        }
        journal.check_prunable(run).await
    }

    async fn settled_for(&self, age: Duration, journal: &Journal) -> Result<Vec<RunId>, JournalError> {
        let now = SystemTime::now();
        let is_due = |run: &&RunSummary| {
            let is_old = now.duration_since(run.updated_at()).unwrap_or_default() >= age;
            is_old && run.status().is_settled() && run.ownership() == Ownership::Free && run.conversation().is_none()
        };
        let mut query = RunQuery { scope: self.scope.clone(), ..RunQuery::new() }.limit(PAGE);
        let mut due = Vec::new();
        loop {
            let page = journal.runs(query.clone()).await?;
            due.extend(page.iter().filter(is_due).map(|run| run.id().clone()));
            match page.last() {
                Some(last) => query = query.after(last),
                None => return Ok(due),
            }
        }
    }
}
