//! `--journal`, a SQLite file or a PostgreSQL URL, and the commands about a journal as a whole.

use std::ffi::OsString;
use std::path::Path;

use clap::{Args, Subcommand};

use super::console::Console;
use super::outcome::{Outcome, Stop, Verdict};
use crate::journal::JournalError;
use crate::journal::migrate::{FORMAT, Opening};
use crate::{Journal, RuntimeBuilder};

const VARIABLE: &str = "TOOLWRIGHT_JOURNAL";

#[derive(Args)]
pub(super) struct JournalOption {
    /// A SQLite file or a postgres:// URL [default: $TOOLWRIGHT_JOURNAL]
    #[arg(long, value_name = "PATH_OR_URL")]
    journal: Option<OsString>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Move a journal to the newest format. Processes of older versions can then no longer use it
    Migrate {
        #[command(flatten)]
        journal: JournalOption,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let Self::Migrate { journal, json } = self;
        let migrated = match journal.open(&builder, Opening::Inspect).await? {
            Err(JournalError::Outdated(_)) => journal.existing(&builder).await.map(|_| true)?,
            inspected => inspected.map(|_| false)?,
        };
        match (json, migrated) {
            (true, _) => console.print_json(&serde_json::json!({ "format": FORMAT, "migrated": migrated })),
            (false, true) => console.print(format_args!("migrated the journal to format {FORMAT}")),
            (false, false) => console.print(format_args!("the journal has format {FORMAT} already")),
        }?;
        Ok(Verdict::Fine)
    }
}

impl JournalOption {
    /// For commands that run calls: the journal is optional, and a new file is created.
    pub async fn add_to(&self, builder: RuntimeBuilder) -> Result<RuntimeBuilder, Stop> {
        Ok(match self.location() {
            Some(location) => builder.journal(open(&location, Opening::CreateOrMigrate).await??),
            None => builder,
        })
    }

    /// For commands about earlier runs, to which a new file could only be a typing mistake.
    pub async fn existing(&self, builder: &RuntimeBuilder) -> Result<Journal, Stop> {
        Ok(self.open(builder, Opening::Migrate).await??)
    }

    /// For commands that only look, and so leave an older journal to the processes that still use it.
    pub async fn inspect(&self, builder: &RuntimeBuilder) -> Result<Journal, Stop> {
        Ok(self.open(builder, Opening::Inspect).await??)
    }

    async fn open(&self, builder: &RuntimeBuilder, opening: Opening) -> Opened {
        match (self.location(), &builder.config.journal) {
            (Some(location), _) => open(&location, opening).await,
            (None, Some(journal)) => Ok(Ok(journal.clone())),
            (None, None) => Err(format!("there is no journal: give --journal PATH_OR_URL, or set {VARIABLE}").into()),
        }
    }

    fn location(&self) -> Option<OsString> {
        self.journal.clone().or_else(|| std::env::var_os(VARIABLE).filter(|location| !location.is_empty()))
    }
}

/// A mistake on the command line, or else the journal's answer.
type Opened = Result<Result<Journal, JournalError>, Stop>;

async fn open(location: &OsString, opening: Opening) -> Opened {
    let text = location.to_string_lossy();
    if text.starts_with("postgres://") || text.starts_with("postgresql://") {
        return postgres(&text, opening).await;
    }
    // Not quoted, and not made the name of a file: a mistyped URL still holds its password.
    if text.contains("://") || super::console::may_hold_password(&text) || matches!(&*text, "" | "-") {
        return Err("the journal must be the path of a SQLite file, or a URL that begins with postgres://".into());
    }
    Ok(Journal::open_sqlite(Path::new(location), opening).await)
}

#[cfg(feature = "postgres")]
async fn postgres(url: &str, opening: Opening) -> Opened {
    Ok(Journal::open_postgres(url, opening).await)
}

#[cfg(not(feature = "postgres"))]
async fn postgres(_: &str, _: Opening) -> Opened {
    Err("this binary was built without PostgreSQL: build it with the features `cli` and `postgres`".into())
}
