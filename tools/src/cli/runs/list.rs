//! `runs list`.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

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
    #[arg(long, value_parser = statuses())]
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

fn statuses() -> impl TypedValueParser<Value = RunStatus> {
    PossibleValuesParser::new(RunStatus::ALL.iter().map(|status| status.as_str()))
        .try_map(|name| serde_json::from_value(name.into()))
}

impl List {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let Self { scope, status, orphaned, limit, .. } = self;
        // One more than is shown tells whether there are more.
        let query = RunQuery { scope, status, orphaned, ..RunQuery::new() }.limit(limit.saturating_add(1));
        let mut runs = self.journal.inspect(builder).await?.runs(query).await?;
        let has_more = runs.len() > limit as usize;
        runs.truncate(limit as usize);
        if self.json {
            console.print_json(&runs)?;
        } else {
            console.print(table(&runs))?;
        }
        if has_more {
            console.tell(format_args!("these are the newest {limit}; --limit shows more"));
        }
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
            humantime::format_rfc3339_seconds(run.created_at()).to_string(),
            humantime::format_rfc3339_seconds(run.updated_at()).to_string(),
        ]
    };
    text::table(["RUN", "SCOPE", "STATUS", "OWNER", "CALLS", "CREATED", "UPDATED"], runs.iter().map(row))
}
