//! The files that make up a journal, and who may read them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::sync::lock;

#[derive(Clone)]
pub(super) struct Paths {
    /// As it was given, but absolute: SQLite gives some relative names, such as `:memory:`, another meaning.
    pub database: PathBuf,
    /// Where any links lead. The other files are beside this one.
    pub target: PathBuf,
    /// SQLite's write-ahead log, and its index of that.
    pub log: PathBuf,
    pub index: PathBuf,
    pub mark: PathBuf,
}

impl Paths {
    pub fn of(path: &Path) -> io::Result<Self> {
        let database = std::path::absolute(path)?;
        let dangling = |_| fs::read_link(&database).map(|target| database.with_file_name("").join(target));
        let target = fs::canonicalize(&database).or_else(dangling).unwrap_or_else(|_| database.clone());
        let [log, index, mark] = ["-wal", "-shm", "-mark"].map(|suffix| with_suffix(&target, suffix));
        Ok(Self { database, target, log, index, mark })
    }

    /// Makes the names of new files durable.
    pub fn sync_folder(&self) -> io::Result<()> {
        match self.target.parent().filter(|_| cfg!(unix)) {
            Some(folder) => File::open(folder)?.sync_all(),
            None => Ok(()),
        }
    }

    /// A restored copy, or someone's `touch`, comes with the mode of any new file, and secrets are about
    /// to be written to it. A file that is another user's may stay open to their group, and no wider.
    pub fn make_private(&self) -> io::Result<()> {
        #[cfg(unix)]
        for file in [&self.database, &self.log, &self.index, &self.mark] {
            use std::os::unix::fs::PermissionsExt;
            let Ok(mode) = fs::metadata(file).map(|metadata| metadata.permissions().mode()) else { continue };
            if mode & 0o077 != 0
                && let Err(error) = fs::set_permissions(file, PermissionsExt::from_mode(mode & 0o700))
                && error.kind() != ErrorKind::NotFound
                && mode & 0o007 != 0
            {
                let why = format!("every user may read {file:?}, and it cannot be made private: {error}");
                return Err(io::Error::new(error.kind(), why));
            }
        }
        Ok(())
    }
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Whether the file is there and holds anything.
pub(super) fn has_contents(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.len() > 0)
}

/// Creates an empty file for its owner alone, and says whether there was none.
pub(super) fn create_private(path: &Path) -> io::Result<bool> {
    // Closing any descriptor drops all the process's locks on a file, so no other thread may have
    // reached SQLite by the time this one is closed.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = lock(&CREATING);
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        created => created.map(|_| true),
    }
}

/// Opens a new file to those who may use `model`, as far as this user can. Otherwise an operator's
/// command would lock the service out of its own journal.
#[cfg(unix)]
pub(super) fn share_like(file: &Path, model: &Path) {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let Ok(model) = fs::metadata(model) else { return };
    if chown(file, Some(model.uid()), Some(model.gid())).or_else(|_| chown(file, None, Some(model.gid()))).is_ok() {
        fs::set_permissions(file, PermissionsExt::from_mode(model.mode() & 0o060 | 0o600)).ok();
    }
}

#[cfg(not(unix))]
pub(super) fn share_like(_: &Path, _: &Path) {}
