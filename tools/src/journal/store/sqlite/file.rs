//! Opening the file. Nothing is written until it is known to be empty or a sound journal.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::fault::Fault;
use crate::sync::lock;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"TWRJ");
const FORMAT: i32 = 1;
/// A larger file is checked as it is read, so that opening does not slow down with age.
const CHECKED_WHOLE_BYTES: u64 = 8 << 20;
pub(super) const LOCK_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfMissing {
    Create,
    Fail,
}

pub(super) fn open(path: &Path, if_missing: IfMissing) -> Result<Connection, Fault> {
    // SQLite gives some relative names, such as `:memory:` and `file:x`, another meaning.
    let path = std::path::absolute(path)?;
    if if_missing == IfMissing::Create {
        create_private(&path)?;
    }
    let metadata = fs::metadata(&path)?;
    // SQLite takes a file of one byte for an empty one.
    if !metadata.is_file() || metadata.len() == 1 {
        return Err(Fault::not_a_database());
    }
    let mut log = fs::canonicalize(&path)?.into_os_string();
    log.push("-wal");
    let has_log = fs::exists(log)?;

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
        match if_missing {
            IfMissing::Create => lay_out(&mut db, &path)?,
            IfMissing::Fail => return Err(Fault::Unreadable("is not a journal: it is empty".into())),
        }
    }
    check_format(&db)?;
    // SQLite would fill a cut page up with zeros. With a log, that page may be in it.
    if !has_log && !fs::metadata(&path)?.len().is_multiple_of(pragma(&db, "page_size")?.cast_unsigned()) {
        return Err(Fault::damaged("it ends in the middle of a page"));
    }
    if metadata.len() <= CHECKED_WHOLE_BYTES {
        check_pages(&db)?;
    }
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    use_write_ahead_log(&db)?;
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

fn lay_out(db: &mut Connection, #[cfg_attr(not(unix), expect(unused))] path: &Path) -> Result<(), Fault> {
    // The empty file may be someone's `touch`. SQLite gives its side files the same mode.
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been quicker.
    if pragma(&transaction, "schema_version")? == 0 {
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    Ok(transaction.commit()?)
}

fn check_format(db: &Connection) -> Result<(), Fault> {
    if pragma(db, "application_id")? != i64::from(APPLICATION_ID) {
        return Err(Fault::Unreadable("is not a journal: it is another program's database".into()));
    }
    let format = pragma(db, "user_version")?;
    if format > i64::from(FORMAT) {
        let what = format!("has format {format}, and this version reads up to format {FORMAT}: upgrade Toolwright");
        return Err(Fault::Unreadable(what));
    }
    if format < 1 {
        return Err(Fault::damaged(format_args!("there is no format {format}")));
    }
    // Asked in SQL: the connection's cached schema may date from before another process laid it out.
    let mut lookup = db.prepare("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?1")?;
    for table in ["runs", "entries", "answers"] {
        if !lookup.exists([table])? {
            return Err(Fault::damaged(format_args!("the table `{table}` is missing")));
        }
    }
    Ok(())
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
