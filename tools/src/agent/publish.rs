//! Writes a report so that a reader finds all of it or nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde_json::Value;

use super::{AgentError, AgentErrorKind, Report};
use crate::tool::unique_token;

pub(super) async fn publish(report: &Report, path: &Path) -> Result<(), AgentError> {
    let (report, target) = (report.clone(), path.to_owned());
    let written = tokio::task::spawn_blocking(move || write_once(&report, &target)).await;
    written.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
        let message = format!("the report is stored, but cannot be published at {}: {error}", path.display());
        AgentError::new(AgentErrorKind::Publication, message)
    })
}

/// Publishing the same report again succeeds. Anything else at the path is left alone.
fn write_once(report: &Report, path: &Path) -> io::Result<()> {
    let json = serde_json::to_string_pretty(report)? + "\n";
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let draft = folder.join(format!(".{}.tmp", unique_token(16)));
    let placed = write_durably(&draft, &json).and_then(|()| place(&draft, path));
    // A draft that stays behind harms nothing.
    fs::remove_file(&draft).ok();
    match placed {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            let found = serde_json::from_slice::<Value>(&fs::read(path)?).ok();
            if found != Some(serde_json::from_str(&json)?) {
                return Err(io::Error::other("a file with other content is there"));
            }
        }
        placed => placed?,
    }
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

fn write_durably(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}

/// A link never replaces a file. Renaming, which would, is for file systems that have no links.
fn place(draft: &Path, path: &Path) -> io::Result<()> {
    fs::hard_link(draft, path).or_else(|_| match fs::symlink_metadata(path) {
        Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(draft, path),
    })
}
