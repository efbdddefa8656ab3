//! Tools that reach files only through the sandbox's folder, and so cannot leave it.

use toolwright::sandbox::Workspace;
use toolwright::{Context, ToolError, tool};

pub fn workspace(context: &Context) -> Result<&Workspace, ToolError> {
    Ok(context.sandbox().ok_or_else(|| ToolError::permanent("this agent has no folder"))?.workspace()?)
}

/// Read a text file of the project.
#[tool(effects(read))]
pub fn read(
    /// Relative to the project's folder.
    path: &str,
    #[context] context: &Context,
) -> Result<String, ToolError> {
    Ok(workspace(context)?.read_to_string(path)?)
}

/// Replace one piece of text in a file of the project.
#[tool(effects(write))]
pub fn edit(
    /// Relative to the project's folder.
    path: &str,
    /// The text to replace. It must occur exactly once.
    #[arg(length(min = 1))]
    old: &str,
    /// What to put in its place.
    new: &str,
    #[context] context: &Context,
) -> Result<&'static str, ToolError> {
    let workspace = workspace(context)?;
    // Nothing has been written yet, so a failure here leaves no doubt.
    let text = workspace.read_to_string(path).map_err(ToolError::permanent)?;
    match text.matches(old).count() {
        1 => workspace.write(path, text.replacen(old, new, 1))?,
        count => return Err(ToolError::permanent(format!("`old` occurs {count} times, and must occur once"))),
    }
    Ok("edited")
}
