//! The system calls and queries by which a SQLite journal makes sure that its files lack nothing.
//!
//! A journal cannot be run without them, so they are made here around a bare commit, as `Database::write` makes them.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

pub struct Checks {
    mark: File,
    files: [PathBuf; 4],
}

impl Checks {
    pub fn of(db: &Connection, path: &Path) -> anyhow::Result<Self> {
        db.execute_batch("CREATE TABLE journal (id, revision, is_closed); INSERT INTO journal VALUES (1, 0, 0)")?;
        let files = ["", "-wal", "-shm", "-mark"].map(|suffix| PathBuf::from(format!("{}{suffix}", path.display())));
        Ok(Self { mark: File::create_new(&files[3])?, files })
    }

    pub fn around(&self, db: &Connection, write: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<()> {
        let query = |sql| db.prepare_cached(sql)?.query([])?.next().map(drop);
        self.mark.try_lock()?;
        self.mark.read_at(&mut [0; 49], 0)?;
        self.files.iter().try_for_each(|file| look_at(file))?;
        query("BEGIN IMMEDIATE")?;
        query("SELECT id, revision, (SELECT coalesce(max(rowid), 0) FROM t), is_closed FROM journal")?;
        write()?;
        query("SELECT max(rowid) FROM t")?;
        query("COMMIT")?;
        self.mark.write_all_at(&[0; 48], 0)?;
        Ok(self.mark.unlock()?)
    }
}

#[cfg(target_os = "linux")]
fn look_at(file: &Path) -> std::io::Result<()> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    Ok(statx(CWD, file, AtFlags::empty(), StatxFlags::INO | StatxFlags::SIZE).map(drop)?)
}

#[cfg(not(target_os = "linux"))]
fn look_at(file: &Path) -> std::io::Result<()> {
    file.metadata().map(drop)
}
