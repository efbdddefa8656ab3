//! Connecting to the database's file, telling whether it is a sound journal, and laying one out.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::fault::{Fault, LOCK_WAIT};
use super::paths::{Paths, has_contents};
use super::queries::Tables;
use crate::journal::migrate::FORMAT;
use crate::record::Timestamp;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"TWRJ");
/// A larger file is checked as it is read, so that opening does not slow down with age.
const CHECKED_WHOLE_BYTES: u64 = 8 << 20;

pub(super) fn connect(paths: &Paths) -> Result<Connection, Fault> {
    connect_as(paths, &paths.database, OpenFlags::SQLITE_OPEN_READ_WRITE, "")
}

/// Also where SQLite cannot create the files that it keeps beside the database, as on a read-only mount.
pub(super) fn connect_to_read(paths: &Paths) -> Result<Connection, Fault> {
    match connect(paths) {
        Err(fault) if fault.is(ErrorCode::CannotOpen) || fault.is(ErrorCode::ReadOnly) => {}
        connected => return connected,
    }
    // Nobody has it open, or those files would be there. So no locks are needed, and the index can be in memory.
    let (how, first) = if has_contents(&paths.log) {
        ("vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE")
    } else {
        ("immutable=1", "")
    };
    let uri = format!("file:{}?{how}", percent_encode(paths.target.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    connect_as(paths, uri.as_ref(), OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI, first)
}

/// Whether any connection, in this process or another, has the database open.
pub(super) fn is_in_use(paths: &Paths) -> bool {
    let alone = "PRAGMA busy_timeout = 500; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK";
    has_contents(&paths.database)
        && connect_as(paths, &paths.database, OpenFlags::SQLITE_OPEN_READ_WRITE, alone)
            .is_err_and(|fault| fault.is(ErrorCode::DatabaseBusy))
}

fn connect_as(paths: &Paths, name: &Path, flags: OpenFlags, first: &str) -> Result<Connection, Fault> {
    let metadata = fs::metadata(&paths.database)?;
    // SQLite takes a file of one byte for an empty one.
    if !metadata.is_file() || metadata.len() == 1 {
        return Err(Fault::not_a_database());
    }
    let has_log = fs::exists(&paths.log)?;
    let db = Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(LOCK_WAIT)?;
    // Closing a refused file would otherwise move a log into it that is damaged, or someone else's.
    checkpoint_on_close(&db, !has_log)?;
    db.execute_batch(first)?;
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
         PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216",
    )?;
    db.set_prepared_statement_cache_capacity(48);
    Ok(db)
}

pub(super) fn pragma(db: &Connection, name: &str) -> rusqlite::Result<i64> {
    db.pragma_query_value(None, name, |row| row.get(0))
}

pub(super) fn checkpoint_on_close(db: &Connection, is_wanted: bool) -> rusqlite::Result<()> {
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !is_wanted).map(drop)
}

/// Moves the log into the database, and says whether no other connection was in the way.
pub(super) fn checkpoint(db: &Connection, mode: &str) -> Result<bool, Fault> {
    Ok(!db.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| row.get::<_, bool>(0))?)
}

pub(super) fn lay_out_if_empty(db: &mut Connection, paths: &Paths) -> Result<(), Fault> {
    if pragma(db, "page_count")? > 0 {
        return Ok(());
    }
    paths.make_private()?;
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been quicker.
    if pragma(&transaction, "schema_version")? == 0 {
        transaction.execute_batch(concat!(
            include_str!("schema.sql"),
            include_str!("calls.sql"),
            include_str!("progress.sql")
        ))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    Ok(transaction.commit()?)
}

/// One transaction, so a kill leaves the old format or the new one.
pub(super) fn migrate(db: &mut Connection) -> Result<(), Fault> {
    if check_format(db)? == FORMAT {
        return Ok(());
    }
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch(concat!(
        include_str!("from-format-1.sql"),
        include_str!("calls.sql"),
        include_str!("progress.sql")
    ))?;
    Tables { db: &transaction, now: Timestamp::now() }.restate_runs()?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
    Ok(transaction.commit()?)
}

/// Returns the format.
pub(super) fn check(db: &Connection, paths: &Paths) -> Result<i32, Fault> {
    if pragma(db, "page_count")? == 0 {
        return Err(Fault::Unreadable("is not a journal: it is empty".into()));
    }
    let (format, bytes) = (check_format(db)?, fs::metadata(&paths.database)?.len());
    // SQLite would fill a cut page up with zeros. With a log, that page may be in it.
    if !has_contents(&paths.log) && !bytes.is_multiple_of(pragma(db, "page_size")?.cast_unsigned()) {
        return Err(Fault::damaged("it ends in the middle of a page"));
    }
    if bytes <= CHECKED_WHOLE_BYTES {
        check_pages(db)?;
    }
    Ok(format)
}

pub(super) fn check_format(db: &Connection) -> Result<i32, Fault> {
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
    let newer = ["waits", "calls", "journal"].into_iter().filter(|_| format == FORMAT);
    for table in ["runs", "entries", "answers"].into_iter().chain(newer) {
        if !lookup.exists([table])? {
            return Err(Fault::damaged(format_args!("the table `{table}` is missing")));
        }
    }
    Ok(format)
}

pub(super) fn check_pages(db: &Connection) -> Result<(), Fault> {
    let finding: String = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if finding != "ok" {
        return Err(Fault::damaged(finding.lines().last().unwrap_or(&finding)));
    }
    // Pages from two moments can each be sound. A run that has too few entries is refused when it is read.
    let strays = "SELECT (SELECT count(*) FROM entries) > (SELECT total(entries) FROM runs)";
    if db.query_row(strays, [], |row| row.get(0))? {
        return Err(Fault::damaged("it has entries that no run counts"));
    }
    Ok(())
}

/// SQLite does not wait for the lock that this takes on a new file, so the waiting is done here.
pub(super) fn use_write_ahead_log(db: &Connection) -> Result<(), Fault> {
    let began = Instant::now();
    loop {
        match db.query_row("PRAGMA journal_mode = WAL", [], |row| row.get::<_, String>(0)).map_err(Fault::from) {
            Err(fault) if fault.is(ErrorCode::DatabaseBusy) && began.elapsed() < LOCK_WAIT => {
                std::thread::sleep(Duration::from_millis(2));
            }
            // Where it cannot switch, SQLite says so only by naming the mode that it keeps.
            Ok(mode) if mode != "wal" => {
                let why =
                    format!("SQLite cannot keep a write-ahead log there, and stays in mode `{mode}`: use a local disk");
                return Err(std::io::Error::other(why).into());
            }
            switched => return switched.map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_that_can_have_no_log_is_refused() {
        let refusal = use_write_ahead_log(&Connection::open_in_memory().unwrap()).unwrap_err();
        assert!(refusal.in_file("x".as_ref()).to_string().contains("stays in mode `memory`"));
    }
}
