//! Opening the file. Nothing is written until it is known to be empty or a sound journal.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::fault::{Fault, LOCK_WAIT};
use super::queries::Tables;
use crate::journal::migrate::{FORMAT, ONLY_INSPECTING, Opening, outdated};
use crate::record::Timestamp;
use crate::sync::lock;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"TWRJ");
/// A larger file is checked as it is read, so that opening does not slow down with age.
const CHECKED_WHOLE_BYTES: u64 = 8 << 20;

pub(super) fn open(path: &Path, opening: Opening) -> Result<Connection, Fault> {
    // SQLite gives some relative names, such as `:memory:` and `file:x`, another meaning.
    let path = std::path::absolute(path)?;
    if opening == Opening::CreateOrMigrate {
        create_private(&path)?;
    }
    let metadata = fs::metadata(&path)?;
    // SQLite takes a file of one byte for an empty one.
    if !metadata.is_file() || metadata.len() == 1 {
        return Err(Fault::not_a_database());
    }
    let has_log = fs::exists(beside(&path, "-wal")?)?;

    let mut db =
        Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(LOCK_WAIT)?;
    // Closing a refused file would otherwise move someone else's log into it.
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
         PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216",
    )?;
    if pragma(&db, "page_count")? == 0 {
        if opening != Opening::CreateOrMigrate {
            return Err(Fault::Unreadable("is not a journal: it is empty".into()));
        }
        lay_out(&mut db, &path)?;
    }
    let format = check_format(&db)?;
    if format < FORMAT && opening == Opening::Inspect {
        return Err(outdated(&format!("{path:?}"), format, ONLY_INSPECTING).into());
    }
    // SQLite would fill a cut page up with zeros. With a log, that page may be in it.
    if !has_log && !fs::metadata(&path)?.len().is_multiple_of(pragma(&db, "page_size")?.cast_unsigned()) {
        return Err(Fault::damaged("it ends in the middle of a page"));
    }
    if metadata.len() <= CHECKED_WHOLE_BYTES {
        check_pages(&db)?;
    }
    if opening != Opening::Inspect {
        make_private(&path)?;
    }
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    use_write_ahead_log(&db)?;
    if format < FORMAT {
        migrate(&mut db)?;
    }
    db.set_prepared_statement_cache_capacity(32);
    Ok(db)
}

fn pragma(db: &Connection, name: &str) -> rusqlite::Result<i64> {
    db.pragma_query_value(None, name, |row| row.get(0))
}

fn create_private(path: &Path) -> std::io::Result<()> {
    // Closing any descriptor drops all the process's locks on a file, so no other thread may have
    // reached SQLite by the time this one is closed.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = lock(&CREATING);
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// One of the files that SQLite keeps beside the database.
fn beside(path: &Path, suffix: &str) -> std::io::Result<PathBuf> {
    let mut name = fs::canonicalize(path)?.into_os_string();
    name.push(suffix);
    Ok(name.into())
}

/// A restored copy, or someone's `touch`, comes with the mode of any new file, and secrets are about
/// to be written to it. A file that is another user's may stay open to their group, and no wider.
#[cfg(unix)]
fn make_private(path: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    for file in [path.to_owned(), beside(path, "-wal")?, beside(path, "-shm")?] {
        let Ok(mode) = fs::metadata(&file).map(|metadata| metadata.permissions().mode()) else { continue };
        if mode & 0o077 != 0
            && let Err(error) = fs::set_permissions(&file, PermissionsExt::from_mode(mode & 0o700))
            && error.kind() != ErrorKind::NotFound
            && mode & 0o007 != 0
        {
            let why = format!("every user may read {file:?}, and it cannot be made private: {error}");
            return Err(std::io::Error::new(error.kind(), why));
        }
    }
    Ok(())
}

#[cfg(not(unix))]
fn make_private(_: &Path) -> std::io::Result<()> {
    Ok(())
}

fn lay_out(db: &mut Connection, path: &Path) -> Result<(), Fault> {
    make_private(path)?;
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been quicker.
    if pragma(&transaction, "schema_version")? == 0 {
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    Ok(transaction.commit()?)
}

/// One transaction, so a kill leaves the old format or the new one.
fn migrate(db: &mut Connection) -> Result<(), Fault> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been quicker.
    if check_format(&transaction)? < FORMAT {
        transaction.execute_batch(include_str!("from-format-1.sql"))?;
        Tables { db: &transaction, now: Timestamp::now() }.restate_runs()?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    Ok(transaction.commit()?)
}

fn check_format(db: &Connection) -> Result<i32, Fault> {
    let header = |name| db.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    if header("application_id")? != APPLICATION_ID {
        return Err(Fault::Unreadable("is not a journal: it is another program's database".into()));
    }
    let format = header("user_version")?;
    if format > FORMAT {
        let what = format!("has format {format}, and this version reads up to format {FORMAT}: upgrade Toolwright");
        return Err(Fault::Unreadable(what));
    }
    if format < 1 {
        return Err(Fault::damaged(format_args!("there is no format {format}")));
    }
    // Asked in SQL: the connection's cached schema may date from before another process laid it out.
    let mut lookup = db.prepare("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?1")?;
    for table in ["runs", "entries", "answers"].into_iter().chain((format == FORMAT).then_some("questions")) {
        if !lookup.exists([table])? {
            return Err(Fault::damaged(format_args!("the table `{table}` is missing")));
        }
    }
    Ok(format)
}

fn check_pages(db: &Connection) -> Result<(), Fault> {
    match db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))?.as_str() {
        "ok" => Ok(()),
        finding => Err(Fault::damaged(finding.lines().last().unwrap_or(finding))),
    }
}

/// SQLite does not wait for the lock that this takes on a new file, so the waiting is done here.
fn use_write_ahead_log(db: &Connection) -> rusqlite::Result<()> {
    let began = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && began.elapsed() < LOCK_WAIT => {
                std::thread::sleep(Duration::from_millis(2));
            }
            switched => return switched,
        }
    }
}
