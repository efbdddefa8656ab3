use std::io::Write;

use anyhow::ensure;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use toolwright::sandbox::Workspace;
use toolwright::{Context, ToolError};

/// The folder that the run's sandbox grants.
pub fn workspace(ctx: &Context) -> Result<&Workspace, ToolError> {
    Ok(ctx.sandbox().ok_or_else(|| ToolError::permanent("the tool needs a sandbox with a folder"))?.workspace()?)
}

/// A file that a tool left in the workspace.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    pub name: String,
    pub bytes: usize,
    pub sha256: String,
}

impl Artifact {
    fn describe(name: &str, content: &[u8]) -> Self {
        Self { name: name.to_owned(), bytes: content.len(), sha256: hex::encode(Sha256::digest(content)) }
    }

    /// Writes a file once. The same content again succeeds, so a call can be repeated; other content fails.
    pub fn create(workspace: &Workspace, name: &str, content: &[u8]) -> Result<Self, ToolError> {
        if !workspace.exists(name)? {
            Self::replace(workspace, name, content)
        } else if workspace.read(name)? == content {
            Ok(Self::describe(name, content))
        } else {
            Err(ToolError::permanent(format!("{name} already exists with other content")))
        }
    }

    /// Writes a file whole or not at all.
    pub fn replace(workspace: &Workspace, name: &str, content: &[u8]) -> Result<Self, ToolError> {
        let partial = format!("{name}.partial");
        let mut file = workspace.create_file(&partial)?;
        file.write_all(content)?;
        file.sync_all()?;
        workspace.rename(partial, name)?;
        Ok(Self::describe(name, content))
    }

    /// Reads the file back and checks it against the digest.
    pub fn read(&self, workspace: &Workspace) -> anyhow::Result<Vec<u8>> {
        let content = workspace.read(&self.name)?;
        ensure!(Self::describe(&self.name, &content).sha256 == self.sha256, "{} has changed", self.name);
        Ok(content)
    }

    /// Checks that the file is a PNG with more in it than a blank picture has.
    pub fn check_screenshot(&self, workspace: &Workspace) -> anyhow::Result<()> {
        let content = self.read(workspace)?;
        ensure!(content.starts_with(b"\x89PNG") && content.len() > 1000, "{} shows nothing", self.name);
        Ok(())
    }
}
