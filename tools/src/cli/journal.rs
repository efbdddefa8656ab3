//! `--journal`, a SQLite file or a PostgreSQL URL, and the commands about a journal as a whole.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::console::Console;
use super::outcome::{Outcome, Stop, Verdict};
use crate::journal::migrate::{FORMAT, Opening};
use crate::journal::{JournalError, SqliteFile};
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
    Migrate(Target),
    /// Copy a SQLite journal to one new file, also while it is in use
    Backup {
        /// The file to create
        backup: PathBuf,
        #[command(flatten)]
        target: Target,
    },
    /// Put a backup in the place of a SQLite journal that no process has open
    #[command(after_help = "What was there is kept beside it. If the backup may lack commits, the journal is then
refused until `journal accept-loss`, and this command exits 1.")]
    Restore {
        /// The file that `journal backup` wrote
        backup: PathBuf,
        #[command(flatten)]
        target: Target,
    },
    /// Go on with a SQLite journal that has lost commits. Effects that it has forgotten can be made again
    AcceptLoss(Target),
}

#[derive(Args)]
pub(super) struct Target {
    #[command(flatten)]
    journal: JournalOption,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        match self {
            Self::Migrate(target) => target.migrate(&builder, console).await,
            Self::Backup { backup, target } => {
                SqliteFile::new(target.journal.file()?).back_up_to(&backup).await?;
                let text = format!("backed the journal up to {backup:?}");
                target.say(console, &json!({ "backup": backup.to_string_lossy() }), &text)
            }
            Self::Restore { backup, target } => target.restore(&backup, console).await,
            Self::AcceptLoss(target) => {
                let accepted = SqliteFile::new(target.journal.file()?).accept_loss().await?;
                let text =
                    if accepted { "accepted the loss: the journal can be opened again" } else { "nothing is lost" };
                target.say(console, &json!({ "accepted": accepted }), text)
            }
        }
    }
}

impl Target {
    async fn migrate(&self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let (migrated, text) = match self.journal.open(builder, Opening::Inspect).await? {
            Err(JournalError::Outdated(_)) => {
                self.journal.existing(builder).await?;
                (true, format!("migrated the journal to format {FORMAT}"))
            }
            inspected => inspected.map(|_| (false, format!("the journal has format {FORMAT} already")))?,
        };
        self.say(console, &json!({ "format": FORMAT, "migrated": migrated }), &text)
    }

    async fn restore(&self, backup: &Path, console: &Console) -> Outcome {
        let path = self.journal.file()?;
        let kept = SqliteFile::new(&path).restore_from(backup).await?;
        let loss = match Journal::sqlite_existing(&path).await {
            Err(JournalError::Lost(_)) => true,
            opened => opened.map(|_| false)?,
        };
        let aside = kept.as_ref().map(|kept| format!("; what was there is now {kept:?}")).unwrap_or_default();
        let restored = json!({ "kept": kept.as_deref().map(Path::to_string_lossy), "mayLackCommits": loss });
        self.say(console, &restored, &format!("restored {backup:?}{aside}"))?;
        if loss {
            console.tell(
                "the journal is refused for now, as it may lack commits and would make their effects again: \
                 find out what was done since the backup, then run `toolwright journal accept-loss`",
            );
        }
        Ok(Verdict::fine_if(!loss))
    }

    fn say(&self, console: &Console, json: &Value, text: &str) -> Outcome {
        if self.json { console.print_json(json) } else { console.print(text) }?;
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

    fn file(&self) -> Result<PathBuf, Stop> {
        let location = self
            .location()
            .ok_or_else(|| format!("name the journal's file: give --journal PATH, or set {VARIABLE}"))?;
        Ok(as_file(&location)?.ok_or("this command is for SQLite: PostgreSQL has pg_dump and pg_restore")?.to_owned())
    }

    fn location(&self) -> Option<OsString> {
        self.journal.clone().or_else(|| std::env::var_os(VARIABLE).filter(|location| !location.is_empty()))
    }
}

/// A mistake on the command line, or else the journal's answer.
type Opened = Result<Result<Journal, JournalError>, Stop>;

async fn open(location: &OsString, opening: Opening) -> Opened {
    match as_file(location)? {
        Some(path) => Ok(Journal::open_sqlite(path, opening).await),
        None => postgres(&location.to_string_lossy(), opening).await,
    }
}

/// `None` for a PostgreSQL URL.
fn as_file(location: &OsString) -> Result<Option<&Path>, Stop> {
    let text = location.to_string_lossy();
    if text.starts_with("postgres://") || text.starts_with("postgresql://") {
        return Ok(None);
    }
    // Not quoted, and not made the name of a file: a mistyped URL still holds its password.
    if text.contains("://") || super::console::may_hold_password(&text) || matches!(&*text, "" | "-") {
        return Err("the journal must be the path of a SQLite file, or a URL that begins with postgres://".into());
    }
    Ok(Some(Path::new(location)))
}

#[cfg(feature = "postgres")]
async fn postgres(url: &str, opening: Opening) -> Opened {
    Ok(Journal::open_postgres(url, opening).await)
}

#[cfg(not(feature = "postgres"))]
async fn postgres(_: &str, _: Opening) -> Opened {
    Err("this binary was built without PostgreSQL: build it with the features `cli` and `postgres`".into())
}
