//! `--journal`: a SQLite file or a PostgreSQL URL.

use std::ffi::OsString;
use std::path::Path;

use clap::Args;

use super::outcome::Stop;
use crate::{Journal, RuntimeBuilder};

const VARIABLE: &str = "TOOLWRIGHT_JOURNAL";

#[derive(Args)]
pub(super) struct JournalOption {
    /// A SQLite file or a postgres:// URL [default: $TOOLWRIGHT_JOURNAL]
    #[arg(long, value_name = "PATH_OR_URL")]
    journal: Option<OsString>,
}

#[derive(Clone, Copy)]
enum IfMissing {
    Create,
    Refuse,
}

impl JournalOption {
    /// For commands that run calls: the journal is optional, and a new file is created.
    pub async fn add_to(&self, builder: RuntimeBuilder) -> Result<RuntimeBuilder, Stop> {
        Ok(match self.location() {
            Some(location) => builder.journal(open(&location, IfMissing::Create).await?),
            None => builder,
        })
    }

    /// For commands about earlier runs, to which a new file could only be a typing mistake.
    pub async fn existing(&self, builder: &RuntimeBuilder) -> Result<Journal, Stop> {
        match (self.location(), builder.given_journal()) {
            (Some(location), _) => open(&location, IfMissing::Refuse).await,
            (None, Some(journal)) => Ok(journal.clone()),
            (None, None) => Err(format!("there is no journal: give --journal PATH_OR_URL, or set {VARIABLE}").into()),
        }
    }

    fn location(&self) -> Option<OsString> {
        self.journal.clone().or_else(|| std::env::var_os(VARIABLE).filter(|location| !location.is_empty()))
    }
}

async fn open(location: &OsString, if_missing: IfMissing) -> Result<Journal, Stop> {
    let text = location.to_string_lossy();
    if text.starts_with("postgres://") || text.starts_with("postgresql://") {
        return postgres(&text, if_missing).await;
    }
    // Not quoted, and not made the name of a file: a mistyped URL still holds its password.
    if text.contains("://") || super::console::may_hold_password(&text) || matches!(&*text, "" | "-") {
        return Err("the journal must be the path of a SQLite file, or a URL that begins with postgres://".into());
    }
    let path = Path::new(location);
    Ok(match if_missing {
        IfMissing::Create => Journal::sqlite(path).await?,
        IfMissing::Refuse => Journal::sqlite_existing(path).await?,
    })
}

#[cfg(feature = "postgres")]
async fn postgres(url: &str, if_missing: IfMissing) -> Result<Journal, Stop> {
    Ok(match if_missing {
        IfMissing::Create => Journal::postgres(url).await?,
        IfMissing::Refuse => Journal::postgres_existing(url).await?,
    })
}

#[cfg(not(feature = "postgres"))]
async fn postgres(_url: &str, _if_missing: IfMissing) -> Result<Journal, Stop> {
    Err("this binary was built without PostgreSQL: build it with the features `cli` and `postgres`".into())
}
