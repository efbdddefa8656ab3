//! Notices when the files of an open journal are deleted, replaced or cut short, and keeps SQLite's hold on them.

use std::fs::File;
use std::io;
use std::path::Path;

use super::fault::Fault;
use super::paths::Paths;

/// What a path leads to.
#[derive(Clone, Copy)]
pub(super) struct Sighting {
    identity: (u64, u64),
    pub bytes: u64,
}

impl Sighting {
    /// Asks for no times: Linux answers that with a finer clock for the file, which each sync must then write.
    #[cfg(target_os = "linux")]
    fn at(path: &Path) -> io::Result<Self> {
        use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
        match statx(CWD, path, AtFlags::empty(), StatxFlags::INO | StatxFlags::SIZE) {
            Ok(it) => {
                Ok(Self { identity: (makedev(it.stx_dev_major, it.stx_dev_minor), it.stx_ino), bytes: it.stx_size })
            }
            Err(_) => Self::anywhere(path),
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn at(path: &Path) -> io::Result<Self> {
        Self::anywhere(path)
    }

    fn anywhere(path: &Path) -> io::Result<Self> {
        let metadata = std::fs::metadata(path)?;
        #[cfg(unix)]
        let identity = (std::os::unix::fs::MetadataExt::dev(&metadata), std::os::unix::fs::MetadataExt::ino(&metadata));
        // Windows lets nobody delete or replace a file that SQLite has open.
        #[cfg(not(unix))]
        let identity = (0, 0);
        Ok(Self { identity, bytes: metadata.len() })
    }

    /// The file as it is now, if the path still leads to it.
    pub fn again(self, path: &Path) -> Result<Self, Fault> {
        match Self::at(path) {
            Ok(now) if now.identity == self.identity => Ok(now),
            Ok(_) => Err(Fault::disturbed(path, "replaced")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Fault::disturbed(path, "deleted or moved")),
            Err(error) => Err(error.into()),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Sightings {
    pub database: Sighting,
    pub log: Sighting,
    index: Sighting,
    mark: Sighting,
}

impl Sightings {
    pub fn of(paths: &Paths) -> io::Result<Self> {
        let [database, log, index, mark] =
            [&paths.database, &paths.log, &paths.index, &paths.mark].map(|path| Sighting::at(path));
        Ok(Self { database: database?, log: log?, index: index?, mark: mark? })
    }

    pub fn again(&self, paths: &Paths) -> Result<Self, Fault> {
        let (database, log) = (self.database.again(&paths.database)?, self.log.again(&paths.log)?);
        let index = self.index.again(&paths.index)?;
        if index.bytes < self.index.bytes {
            return Err(Fault::disturbed(&paths.index, "cut short"));
        }
        Ok(Self { database, log, index, mark: self.mark.again(&paths.mark)? })
    }

    /// SQLite has the index mapped into memory, and touching what was cut off would end the process.
    /// An open descriptor shows that even if the file has also lost its name.
    pub fn is_index_cut(&self, paths: &Paths, presence: &Presence) -> bool {
        let by_descriptor = presence.index.as_ref().and_then(|index| Some(index.metadata().ok()?.len()));
        let by_name = || Some(self.index.again(&paths.index).ok()?.bytes);
        by_descriptor.or_else(by_name).is_some_and(|bytes| bytes < self.index.bytes)
    }
}

/// A second copy of the two locks by which a connection tells others that it is there.
///
/// SQLite's own are POSIX locks, which a process loses when any of its threads closes the file, as a
/// tool that searches the folder does. The next connection would think itself alone, and reset the
/// index or delete the log. These locks belong to their descriptors. Only Linux has them.
pub(super) struct Presence {
    database: Option<File>,
    index: Option<File>,
}

impl Presence {
    /// The bytes are those of SQLite's file format: the database's shared range, and the index's dead-man switch.
    pub fn declare(paths: &Paths) -> Self {
        let hold = |path, start, length| {
            let file = cfg!(target_os = "linux").then(|| File::open(path))?.ok()?;
            // Without it, as on another system, the next write still notices what has happened.
            set_lock(&file, true, start, length);
            Some(file)
        };
        Self { database: hold(&paths.database, 0x4000_0002, 510), index: hold(&paths.index, 128, 1) }
    }

    /// Lets the last connection know that it is the last. The files stay open, and so SQLite keeps its locks.
    pub fn withdraw(&self) {
        self.database.iter().chain(&self.index).for_each(|file| set_lock(file, false, 0, 0));
    }
}

#[cfg(target_os = "linux")]
fn set_lock(file: &File, is_held: bool, start: i32, length: i32) {
    use nix::fcntl::{FcntlArg, fcntl};
    use nix::libc::{F_RDLCK, F_UNLCK, flock};
    let l_type = if is_held { F_RDLCK } else { F_UNLCK } as _;
    #[allow(clippy::useless_conversion, reason = "offsets have 32 bits on some systems")]
    let range = flock { l_type, l_whence: 0, l_start: start.into(), l_len: length.into(), l_pid: 0 };
    if let Err(error) = fcntl(file, FcntlArg::F_OFD_SETLK(&range)) {
        tracing::debug!(target: "toolwright", %error, "a lock on the journal was not set");
    }
}

#[cfg(not(target_os = "linux"))]
fn set_lock(_: &File, _: bool, _: i32, _: i32) {}
