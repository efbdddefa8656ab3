//! `waits`: all that waits for an answer, in any run.

use std::time::SystemTime;

use clap::Args;

use super::console::Console;
use super::journal::JournalOption;
use super::outcome::{Outcome, Verdict};
use super::text::{self, between, duration};
use crate::journal::WaitQuery;
use crate::printable::shortened;
use crate::{RuntimeBuilder, Wait};

#[derive(Args)]
#[command(after_help = "Answer one with `runs approve`, `runs deny` or `runs answer`.")]
pub(super) struct Waits {
    #[command(flatten)]
    journal: JournalOption,
    /// Only waits of this scope
    #[arg(long)]
    scope: Option<String>,
    /// At most this many waits
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: u32,
    /// Print JSON, with the arguments whole and the schema of each answer
    #[arg(long)]
    json: bool,
}

impl Waits {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let query = self.scope.into_iter().fold(WaitQuery::new(), WaitQuery::scope).limit(self.limit.saturating_add(1));
        let waits = self.journal.inspect(builder).await?.waits(query).await?;
        console.print_page(&waits, self.limit, "oldest", self.json, table)?;
        Ok(Verdict::Fine)
    }
}

fn table(waits: &[Wait]) -> String {
    let now = SystemTime::now();
    let row = |wait: &Wait| {
        [
            wait.run_id().id().to_owned(),
            wait.run_id().scope().to_owned(),
            wait.slot().to_string(),
            wait.kind().as_str().to_owned(),
            shortened(wait.tool(), 64),
            duration(between(wait.asked_at(), now)),
            wait.expires_at().map(|expiry| format!("in {}", duration(between(now, expiry)))).unwrap_or_default(),
            text::excerpt(wait.arguments(), 80),
        ]
    };
    text::table(["RUN", "SCOPE", "WAIT", "KIND", "TOOL", "AGE", "EXPIRES", "ARGUMENTS"], waits.iter().map(row))
}
