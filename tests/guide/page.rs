//! Reads the guide's pages, for the build script and the test alike.

use std::path::{Path, PathBuf};
use std::{fs, io};

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/guide");

pub fn all() -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(FOLDER)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.sort();
    Ok(paths)
}

pub fn name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The contents of the fenced blocks in this language.
pub fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}
