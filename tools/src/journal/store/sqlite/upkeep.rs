//! Backing up, restoring, and going on after a loss.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::database::Database;
use super::fault::Fault;
use super::file;
use super::mark::{Mark, MarkFile, Progress};
use super::paths::{Paths, create_private, has_contents, share_like, with_suffix};
use crate::journal::JournalError;
use crate::journal::migrate::{FORMAT, Opening};
use crate::record::Timestamp;
use crate::tool::unique_token;

/// The files of a [SQLite journal](crate::Journal::sqlite), for whoever looks after them.
///
/// ```no_run
/// # async fn nightly() -> Result<(), toolwright::journal::JournalError> {
/// toolwright::journal::SqliteFile::new("runs.journal").back_up_to("backups/monday.journal").await
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct SqliteFile(PathBuf);

impl SqliteFile {
    /// Names the journal at this path. It need not exist.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Writes the journal as it is at one moment to one new file, while any number of processes go on using it.
    ///
    /// The copy is checked and synced before it gets its name, and only its owner may read it. A file
    /// that is already there is never replaced.
    pub async fn back_up_to(&self, backup: impl AsRef<Path>) -> Result<(), JournalError> {
        let (journal, backup) = (self.0.clone(), backup.as_ref().to_owned());
        blocking(move || {
            let in_backup = |fault: Fault| fault.in_file(&backup);
            let paths = vacant(&backup).map_err(in_backup)?;
            Draft::copy(&journal, &paths)?.place(&paths).map_err(in_backup)
        })
        .await
    }

    /// Puts a checked copy of `backup` in the journal's place. No process may have the journal open.
    ///
    /// What was there is kept under another name, which is returned. Unless the backup is known to hold
    /// every commit, opening then fails with [`JournalError::Lost`] until the loss is [accepted](Self::accept_loss).
    pub async fn restore_from(&self, backup: impl AsRef<Path>) -> Result<Option<PathBuf>, JournalError> {
        let (journal, backup) = (self.0.clone(), backup.as_ref().to_owned());
        blocking(move || {
            let in_journal = |fault: Fault| fault.in_file(&journal);
            let paths = Paths::of(&journal).map_err(|error| in_journal(error.into()))?;
            restore(Draft::copy(&backup, &paths)?, &paths).map_err(in_journal)
        })
        .await
    }

    /// Lets a journal that is refused as [lost](JournalError::Lost) be opened again with what it still
    /// holds, or empty if its file is gone. Says whether there was a loss; if not, nothing is changed.
    ///
    /// The journal then knows nothing of the effects whose records were lost, and makes them again
    /// if their runs are resumed or their requests come again.
    pub async fn accept_loss(&self) -> Result<bool, JournalError> {
        let journal = self.0.clone();
        blocking(move || accept_loss(&journal).map_err(|fault| fault.in_file(&journal))).await
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, JournalError> + Send + 'static,
) -> Result<T, JournalError> {
    tokio::task::spawn_blocking(work).await.map_err(JournalError::storage)?
}

/// SQLite would take a log that is left there for the new file's own.
fn vacant(path: &Path) -> Result<Paths, Fault> {
    let paths = Paths::of(path)?;
    if paths.database.symlink_metadata().is_ok() || has_contents(&paths.log) || has_contents(&paths.mark) {
        return Err(io::Error::new(ErrorKind::AlreadyExists, "a file of that name is there already").into());
    }
    Ok(paths)
}

/// A copy that is removed unless it gets its proper name.
struct Draft(Paths);

impl Draft {
    fn copy(source: &Path, destination: &Paths) -> Result<Self, JournalError> {
        let inspected = Paths::of(source).map_err(Fault::from).and_then(|paths| Database::inspect(&paths));
        let (db, format) = inspected.map_err(|fault| fault.in_file(source))?;
        let write = || -> Result<Self, Fault> {
            let draft = Self(Paths::of(&with_suffix(&destination.target, &format!(".{}.tmp", unique_token(16))))?);
            create_private(&draft.0.database)?;
            db.execute("VACUUM INTO CAST(?1 AS TEXT)", [draft.0.database.as_os_str().as_encoded_bytes()])?;
            let copy = file::connect(&draft.0)?;
            file::check_pages(&copy)?;
            if format == FORMAT {
                // The journal may go on without it, so the copy alone never passes for complete.
                copy.execute("UPDATE journal SET is_closed = 0", [])?;
            }
            drop(copy);
            File::options().write(true).open(&draft.0.database)?.sync_all()?;
            Ok(draft)
        };
        write().map_err(|fault| match fault.is(rusqlite::ErrorCode::DatabaseCorrupt) {
            true => fault.in_file(source),
            false => fault.in_file(&destination.database),
        })
    }

    /// A link never replaces a file. Renaming, which would, is for file systems that have no links.
    fn place(self, paths: &Paths) -> Result<(), Fault> {
        match fs::hard_link(&self.0.database, &paths.target) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => fs::rename(&self.0.database, &paths.target)?,
            linked => linked?,
        }
        drop(self);
        Ok(paths.sync_folder()?)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        fs::remove_file(&self.0.database).ok();
    }
}

/// The mark stays, so whatever a kill leaves of this is refused or complete.
fn restore(draft: Draft, paths: &Paths) -> Result<Option<PathBuf>, Fault> {
    if paths.database.is_dir() {
        return Err(Fault::not_a_database());
    }
    let marks = MarkFile::open(paths)?;
    let _turn = marks.take_turn()?;
    if file::is_in_use(paths) {
        return Err(io::Error::other("a process has the journal open: stop it, and then restore").into());
    }
    share_like(&draft.0.database, &paths.mark);
    let kept = set_aside(paths)?;
    draft.place(paths)?;
    Ok(kept)
}

/// Renames the database with its log, since they may hold what an operator needs to find out what was lost.
fn set_aside(paths: &Paths) -> io::Result<Option<PathBuf>> {
    let aside = Paths::of(&with_suffix(&paths.target, &format!(".replaced-{}", Timestamp::now().millis())))?;
    let mut kept = None;
    for (from, to) in [(&paths.target, aside.target), (&paths.log, aside.log)] {
        if has_contents(from) {
            fs::rename(from, &to)?;
            kept.get_or_insert(to);
        }
    }
    for rest in [&paths.target, &paths.log, &paths.index] {
        if fs::exists(rest)? {
            fs::remove_file(rest)?;
        }
    }
    Ok(kept)
}

fn accept_loss(path: &Path) -> Result<bool, Fault> {
    let paths = Paths::of(path)?;
    // A journal of an older format that is not refused is left to be migrated in its own time.
    let opened = Database::inspect(&paths).and_then(|(_, format)| {
        if format == FORMAT { Database::open(path, Opening::Migrate).map(Database::close) } else { Ok(()) }
    });
    match opened {
        Err(Fault::Lost(_)) => {}
        opened => return opened.map(|()| false),
    }
    let marks = MarkFile::open(&paths)?;
    let turn = marks.take_turn()?;
    if !has_contents(&paths.database) {
        set_aside(&paths)?;
        create_private(&paths.target)?;
        share_like(&paths.target, &paths.mark);
    }
    let mut db = file::connect(&paths)?;
    file::lay_out_if_empty(&mut db, &paths)?;
    file::check_pages(&db)?;
    file::migrate(&mut db)?;
    // A new id stops any process that still has the old files open.
    db.execute("UPDATE journal SET id = random(), is_closed = 1", [])?;
    file::checkpoint(&db, "TRUNCATE")?;
    let (progress, file_bytes) = (Progress::of(&db)?.0, fs::metadata(&paths.database)?.len());
    turn.set_durably(Mark { progress, file_bytes, at: Timestamp::now() }, &paths)?;
    file::checkpoint_on_close(&db, true)?;
    Ok(true)
}
