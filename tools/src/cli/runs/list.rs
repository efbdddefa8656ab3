//! `runs list`.

use clap::Args;

use crate::RuntimeBuilder;
use crate::cli::console::Console;
use crate::cli::journal::JournalOption;
use crate::cli::outcome::{Outcome, Verdict};
use crate::cli::text;
use crate::journal::{Ownership, RunQuery, RunStatus, RunSummary};

#[derive(Args)]
#[command(after_help = "Example:\n  toolwright runs list --journal runs.db --status waiting")]
pub(in crate::cli) struct List {
    #[command(flatten)]
    journal: JournalOption,
    /// Only runs of this scope
    #[arg(long)]
    scope: Option<String>,
    /// Only runs with this status [default: any but pruned]
    #[arg(long, value_parser = text::one_of(RunStatus::ALL, |status| status.as_str()))]
    status: Option<RunStatus>,
    /// Only runs whose owner died
    #[arg(long)]
    orphaned: bool,
    /// At most this many runs
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let Self { scope, status, orphaned, limit, .. } = self;
        let query = RunQuery { scope, status, orphaned, ..RunQuery::new() }.limit(limit.saturating_add(1));
        let runs = self.journal.inspect(builder).await?.runs(query).await?;
        console.print_page(&runs, limit, "newest", self.json, table)?;
        Ok(Verdict::Fine)
    }
}

pub(super) fn table(runs: &[RunSummary]) -> String {
    let row = |run: &RunSummary| {
        let owner = match run.ownership() {
            Ownership::Free => "",
            Ownership::Held => "live",
            Ownership::Orphaned => "died",
        };
        [
            run.id().id().to_owned(),
            run.id().scope().to_owned(),
            run.status().to_string(),
            owner.to_owned(),
            run.calls().to_string(),
            if run.failed_tries() > 0 { run.failed_tries().to_string() } else { String::new() },
            humantime::format_rfc3339_seconds(run.created_at()).to_string(),
            humantime::format_rfc3339_seconds(run.updated_at()).to_string(),
        ]
    };
    text::table(
        ["RUN", "SCOPE", "STATUS", "OWNER", "CALLS", "FAILED TRIES", "CREATED", "UPDATED"],
        runs.iter().map(row),
    )
}
