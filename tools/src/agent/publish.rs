//! Writes a report so that a reader finds all of it or nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde_json::Value;

use super::{AgentError, AgentErrorKind, Report};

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
    let mut builder = tempfile::Builder::new();
    // As for any new file, the umask decides who may read it.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut draft = builder.tempfile_in(folder)?;
    draft.write_all(json.as_bytes())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path).map(drop).map_err(|refused| refused.error) {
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
