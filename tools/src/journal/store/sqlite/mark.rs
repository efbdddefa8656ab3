//! A small file beside the database, which says how far the journal has come, and by which processes take turns.
//!
//! SQLite takes a damaged log for a short one, and an older copy for the real thing. The mark shows
//! both. It is written after each commit and not synced, so it may lag but is never ahead.

use std::fs::File;
use std::io::{self, ErrorKind};
#[cfg(unix)]
use std::os::unix::fs::FileExt;
#[cfg(windows)]
use std::os::windows::fs::FileExt;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::fault::{Fault, LOCK_WAIT};
use super::paths::{Paths, create_private, share_like};
use super::queries::checksum;
use crate::record::Timestamp;

/// How far a database has come. Each commit raises `newest_entry` or, failing that, `revision`, so
/// one that adds entries writes no further page.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Progress {
    /// Chosen at random for each journal, and again when a loss is accepted.
    pub journal: i64,
    pub revision: i64,
    pub newest_entry: i64,
}

impl Progress {
    /// Also says whether the last writer has closed the journal.
    pub fn of(db: &Connection) -> Result<(Self, bool), Fault> {
        let sql = "SELECT id, revision, (SELECT coalesce(max(serial), 0) FROM entries), is_closed FROM journal";
        let (journal, revision, newest_entry, is_closed) =
            db.prepare_cached(sql)?.query_row([], |row| row.try_into())?;
        Ok((Self { journal, revision, newest_entry }, is_closed))
    }

    /// Counts the transaction in that is about to be committed.
    pub fn advance(self, db: &Connection, was_closed: bool) -> Result<Self, Fault> {
        let newest_entry: Option<i64> =
            db.prepare_cached("SELECT max(serial) FROM entries")?.query_row([], |row| row.get(0))?;
        let mut next = Self { newest_entry: newest_entry.unwrap_or(0), ..self };
        if was_closed || next.newest_entry <= self.newest_entry {
            db.prepare_cached("UPDATE journal SET revision = revision + 1, is_closed = 0")?.execute([])?;
            next.revision = next.revision.saturating_add(1);
        }
        Ok(next)
    }

    pub fn includes(self, other: Self) -> bool {
        self.journal == other.journal && (self.revision, self.newest_entry) >= (other.revision, other.newest_entry)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mark {
    pub progress: Progress,
    /// The length of the database's own file, on which its log builds.
    pub file_bytes: u64,
    pub at: Timestamp,
}

/// Five big-endian numbers and their checksum. One more byte is set by a process that waits for its turn.
const MARK_BYTES: usize = 48;

impl Mark {
    /// Without a turn, so it may catch a write halfway, and then looks again.
    pub fn peek(paths: &Paths) -> io::Result<Option<Self>> {
        let file = match File::open(&paths.mark) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            file => MarkFile(file?),
        };
        Ok((0..3).find_map(|_| file.read().ok()?.0))
    }

    fn encode(self) -> Vec<u8> {
        let Progress { journal, revision, newest_entry } = self.progress;
        let numbers = [journal, revision, newest_entry, self.file_bytes.cast_signed(), self.at.millis().cast_signed()];
        let mut bytes = numbers.map(i64::to_be_bytes).concat();
        bytes.extend(checksum(&bytes).to_be_bytes());
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let [journal, revision, newest_entry, file_bytes, at, sum] =
            bytes.as_chunks().0.first_chunk()?.map(i64::from_be_bytes);
        let progress = Progress { journal, revision, newest_entry };
        let mark = Self { progress, file_bytes: file_bytes.cast_unsigned(), at: at.cast_unsigned().into() };
        (sum == checksum(&bytes[..MARK_BYTES - 8])).then_some(mark)
    }
}

pub(super) struct MarkFile(File);

/// The right to write to the journal. Unlike SQLite's own lock, it outlasts whatever else the process
/// does with the files, and it goes round.
pub(super) struct Turn<'a> {
    file: &'a MarkFile,
    pub found: Option<Mark>,
}

/// Long enough for a waiting process to try again.
const MAKING_WAY: Duration = Duration::from_millis(1);

impl MarkFile {
    pub fn open(paths: &Paths) -> io::Result<Self> {
        if create_private(&paths.mark)? {
            share_like(&paths.mark, &paths.database);
        }
        File::options().read(true).write(true).open(&paths.mark).map(Self)
    }

    /// Waits for as long as others keep committing. The system's own wait would have no limit and no order.
    pub fn take_turn(&self) -> Result<Turn<'_>, Fault> {
        let mut waiting: Option<(Instant, Option<Mark>)> = None;
        loop {
            match self.0.try_lock() {
                Ok(()) => {
                    let mut turn = Turn { file: self, found: None };
                    let (found, is_wanted) = self.read()?;
                    turn.found = found;
                    if is_wanted {
                        self.write_at(MARK_BYTES, &[0])?;
                    }
                    if !is_wanted || waiting.is_some() {
                        return Ok(turn);
                    }
                    drop(turn);
                    waiting = Some((Instant::now(), found));
                    sleep(MAKING_WAY);
                }
                Err(std::fs::TryLockError::WouldBlock) => {
                    // Windows lets only the holder touch a locked file.
                    let (newest, is_wanted) = self.read().unwrap_or_default();
                    match waiting.filter(|(_, seen)| *seen == newest) {
                        Some((since, _)) if since.elapsed() > LOCK_WAIT => return Err(Fault::Locked),
                        Some(_) => {}
                        None => waiting = Some((Instant::now(), newest)),
                    }
                    if !is_wanted {
                        self.write_at(MARK_BYTES, &[1]).ok();
                    }
                    sleep(MAKING_WAY.mul_f64(0.1 + fastrand::f64() / 2.0));
                }
                Err(std::fs::TryLockError::Error(error)) => return Err(error.into()),
            }
        }
    }

    /// The mark, unless there is none or it is damaged, and whether a process is waiting.
    fn read(&self) -> io::Result<(Option<Mark>, bool)> {
        let mut bytes = [0; MARK_BYTES + 1];
        #[cfg(unix)]
        let length = self.0.read_at(&mut bytes, 0)?;
        #[cfg(windows)]
        let length = self.0.seek_read(&mut bytes, 0)?;
        Ok((Mark::decode(&bytes[..length]), bytes[MARK_BYTES] != 0))
    }

    fn write_at(&self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        #[cfg(unix)]
        return self.0.write_all_at(bytes, offset as u64);
        #[cfg(windows)]
        return self.0.seek_write(bytes, offset as u64).map(drop);
    }
}

impl Turn<'_> {
    pub fn set(&self, mark: Mark) -> io::Result<()> {
        self.file.write_at(0, &mark.encode())
    }

    /// For a first mark, which a power cut must not leave empty.
    pub fn set_durably(&self, mark: Mark, paths: &Paths) -> io::Result<()> {
        self.set(mark)?;
        self.file.0.sync_all()?;
        paths.sync_folder()
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.file.0.unlock().ok();
    }
}
