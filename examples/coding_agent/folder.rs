//! Files are reached only through the sandbox's folder, so no path can lead out of it.

use std::path::Path;

use toolwright::sandbox::Workspace;
use toolwright::{Context, ToolError};

pub fn workspace(context: &Context) -> Result<&Workspace, ToolError> {
    Ok(context.sandbox().ok_or_else(|| ToolError::permanent("this agent has no folder"))?.workspace()?)
}

/// Reading changes nothing, so its failure leaves no doubt.
pub fn read(workspace: &Workspace, path: &str) -> Result<String, ToolError> {
    workspace.read_to_string(path).map_err(|error| ToolError::permanent(format!("{path}: {error}")))
}

pub fn check_absent(workspace: &Workspace, path: &str) -> Result<(), ToolError> {
    match workspace.exists(path) {
        Ok(false) => Ok(()),
        Ok(true) => Err(ToolError::permanent(format!("{path} exists already"))),
        Err(error) => Err(ToolError::permanent(format!("{path}: {error}"))),
    }
}

pub fn write(workspace: &Workspace, path: &str, text: &str) -> Result<(), ToolError> {
    let folder = Path::new(path).parent().filter(|folder| !folder.as_os_str().is_empty());
    let written =
        folder.map_or(Ok(()), |folder| workspace.create_dir_all(folder)).and_then(|()| workspace.write(path, text));
    written.map_err(|error| ToolError::failed(format!("{path}: {error}")))
}
