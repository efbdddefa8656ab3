//! A connection that makes sure, before each transaction, that the files are still its own and lack nothing.

use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use super::fault::Fault;
use super::mark::{Mark, MarkFile, Progress};
use super::paths::{Paths, create_private};
use super::watch::{Presence, Sightings};
use super::{file, loss};
use crate::journal::migrate::{FORMAT, ONLY_INSPECTING, Opening, outdated};
use crate::record::Timestamp;

pub(super) struct Database {
    db: Connection,
    paths: Paths,
    /// `None` if it was opened only to look.
    writer: Option<Writer>,
}

struct Writer {
    marks: MarkFile,
    presence: Presence,
    files: Sightings,
    /// The newest that this connection has seen.
    mark: Mark,
    has_written: bool,
}

impl Database {
    /// Nothing is written until the file is known to be empty or a sound journal.
    pub fn open(path: &Path, opening: Opening) -> Result<Self, Fault> {
        let paths = Paths::of(path)?;
        if opening == Opening::Inspect {
            return match Self::inspect(&paths)? {
                (db, FORMAT) => Ok(Self { db, paths, writer: None }),
                (_, format) => Err(outdated(&format!("{:?}", paths.database), format, ONLY_INSPECTING).into()),
            };
        }
        let mark = loss::check_database_exists(&paths)?;
        if opening == Opening::CreateOrMigrate {
            create_private(&paths.database)?;
        }
        let mut db = file::connect(&paths)?;
        if opening == Opening::CreateOrMigrate {
            file::lay_out_if_empty(&mut db, &paths)?;
        }
        let format = file::check(&db, &paths)?;
        if mark.is_some() {
            loss::check(&db, &paths, format, mark)?;
        }

        paths.make_private()?;
        let marks = MarkFile::open(&paths)?;
        let turn = marks.take_turn()?;
        // Another process may have migrated it, or written the first mark.
        loss::check(&db, &paths, file::check_format(&db)?, turn.found)?;
        file::use_write_ahead_log(&db)?;
        file::migrate(&mut db)?;
        let (progress, _) = Progress::of(&db)?;
        let (presence, files) = (Presence::declare(&paths), Sightings::of(&paths)?);
        let (file_bytes, at) = (files.database.bytes, Timestamp::now());
        // A restored or vacuumed file is shorter than its mark says.
        let mark = turn.found.map_or(Mark { progress, file_bytes, at }, |found| Mark { file_bytes, ..found });
        if turn.found.is_some() { turn.set(mark) } else { turn.set_durably(mark, &paths) }?;
        drop(turn);
        Ok(Self { db, paths, writer: Some(Writer { marks, presence, files, mark, has_written: false }) })
    }

    /// Opens a journal of any format, to read it. One without a mark passes, so that a backup can be looked at.
    pub fn inspect(paths: &Paths) -> Result<(Connection, i32), Fault> {
        let mark = loss::check_database_exists(paths)?;
        let db = file::connect_to_read(paths)?;
        let format = file::check(&db, paths)?;
        if mark.is_some() {
            loss::check(&db, paths, format, mark)?;
        }
        Ok((db, format))
    }

    pub fn read(&mut self, work: impl FnOnce(&Connection) -> Result<(), Fault>) -> Result<(), Fault> {
        if let Some(writer) = &self.writer {
            writer.files.again(&self.paths)?;
        }
        in_transaction(&self.db, "BEGIN", || work(&self.db))
    }

    /// `work` says whether it has anything to commit.
    pub fn write(&mut self, work: impl FnOnce(&Connection) -> Result<bool, Fault>) -> Result<(), Fault> {
        let Self { db, paths, writer } = self;
        let writer = writer.as_mut().ok_or_else(only_inspecting)?;
        let turn = writer.marks.take_turn()?;
        let files = writer.files.again(paths)?;
        let found = turn.found.filter(|found| found.progress.includes(writer.mark.progress));
        writer.mark = found.ok_or_else(|| Fault::disturbed(&paths.mark, "overwritten"))?;
        // A checkpoint may shorten the log too. Then it still reads, once nothing is cached.
        if files.log.bytes < writer.files.log.bytes && uncached_progress(db).is_none() {
            return Err(Fault::disturbed(&paths.log, "cut short"));
        }
        writer.files = files;

        let committed = in_transaction(db, "BEGIN IMMEDIATE", || {
            let (before, was_closed) = Progress::of(db)?;
            if !before.includes(writer.mark.progress) || loss::is_cut(db, files.database.bytes, writer.mark)? {
                return Err(Fault::disturbed(&paths.database, "cut short or overwritten"));
            }
            work(db)?.then(|| Ok((before.advance(db, was_closed)?, was_closed))).transpose()
        })?;
        let Some((progress, was_closed)) = committed else { return Ok(()) };
        writer.has_written = true;
        writer.mark = Mark { progress, file_bytes: files.database.bytes, at: Timestamp::now() };
        turn.set(writer.mark)?;
        if was_closed {
            // So that the database's file, should it be copied alone, no longer claims to be complete.
            file::checkpoint(db, "PASSIVE")?;
        }
        Ok(())
    }

    /// Empties the write-ahead log, unless another connection is reading it.
    pub fn empty_log(&mut self) -> Result<bool, Fault> {
        let writer = self.writer.as_ref().ok_or_else(only_inspecting)?;
        let _turn = writer.marks.take_turn()?;
        writer.files.again(&self.paths)?;
        file::checkpoint(&self.db, "TRUNCATE")
    }

    /// The last connection moves the log into the database, but only if that can do no harm.
    pub fn close(self) {
        let Self { db, paths, writer } = self;
        let Some(writer) = writer else { return };
        let marks = MarkFile::open(&paths);
        let turn = marks.as_ref().ok().and_then(|marks| marks.take_turn().ok());
        let mark = turn.as_ref().map(|turn| match turn.found {
            Some(found) if found.progress == writer.mark.progress || !writer.mark.progress.includes(found.progress) => {
                found
            }
            // It was deleted or set back, perhaps with all the other files, and the next opening must know.
            _ => {
                turn.set_durably(writer.mark, &paths).ok();
                writer.mark
            }
        });
        let is_sound = mark.is_some_and(|mark| {
            !writer.files.is_index_cut(&paths, &writer.presence)
                && uncached_progress(&db).is_some_and(|progress| progress.includes(mark.progress))
                && writer
                    .files
                    .database
                    .again(&paths.database)
                    .is_ok_and(|database| loss::is_cut(&db, database.bytes, mark).is_ok_and(|is_cut| !is_cut))
        });
        if is_sound && writer.has_written && writer.files.again(&paths).is_ok() {
            db.busy_timeout(Duration::ZERO).and_then(|()| db.execute("UPDATE journal SET is_closed = 1", [])).ok();
        }
        file::checkpoint_on_close(&db, is_sound).ok();
        writer.presence.withdraw();
        drop(db);
    }
}

fn only_inspecting() -> Fault {
    std::io::Error::other(ONLY_INSPECTING).into()
}

fn uncached_progress(db: &Connection) -> Option<Progress> {
    db.execute_batch("PRAGMA shrink_memory").ok()?;
    Some(Progress::of(db).ok()?.0)
}

fn in_transaction<T>(db: &Connection, begin: &str, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    execute(db, begin)?;
    let done = work().and_then(|value| execute(db, "COMMIT").map(|()| value));
    if !db.is_autocommit() {
        execute(db, "ROLLBACK").ok();
    }
    done
}

pub(super) fn execute(db: &Connection, sql: &str) -> Result<(), Fault> {
    db.prepare_cached(sql)?.execute([])?;
    Ok(())
}
