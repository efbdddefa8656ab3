//! File editing inside the sandbox's folder. The output is written once, so the call can be repeated.

use std::io::Read;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::sandbox::Workspace;
use toolwright::{Context, ToolError, tool};

use crate::support::{Artifact, agreed, workspace};

const LARGEST_DRAFT: u64 = 16 * 1024;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Edited {
    pub file: Artifact,
}

/// Copy a text file and add a line at its end.
#[tool(effects(read, write), idempotent, validate = as_approved, verify = reads_back)]
pub async fn file_edit(
    /// The name of the file to read.
    #[arg(pattern = "^[A-Za-z0-9_-]+\\.txt$")]
    input: &str,
    /// The name of the file to write.
    #[arg(pattern = "^[A-Za-z0-9_-]+\\.txt$")]
    output: &str,
    /// The line to add.
    append: &str,
    #[context] ctx: &Context,
) -> Result<Edited, ToolError> {
    let workspace = workspace(ctx)?;
    let content = [&read_draft(workspace, input)?, append.as_bytes(), b"\n"].concat();
    Ok(Edited { file: Artifact::create(workspace, output, &content)? })
}

/// Each error is permanent, which tells the runtime that nothing was written.
fn read_draft(workspace: &Workspace, name: &str) -> Result<Vec<u8>, ToolError> {
    let invalid = |why: &str| ToolError::permanent(format!("{name} is not a valid draft: {why}"));
    let unreadable = |error: std::io::Error| invalid(&error.kind().to_string());
    // The workspace keeps links from leading out of it. A draft may not be a link or a pipe at all.
    if !workspace.path().join(name).symlink_metadata().map_err(unreadable)?.is_file() {
        return Err(invalid("it is not a regular file"));
    }
    let mut draft = Vec::new();
    let file = workspace.open_file(name).map_err(unreadable)?;
    if file.take(LARGEST_DRAFT + 1).read_to_end(&mut draft).map_err(unreadable)? as u64 > LARGEST_DRAFT {
        return Err(invalid(&format!("it is over {LARGEST_DRAFT} bytes")));
    }
    Ok(draft)
}

async fn as_approved(args: &FileEditArgs, ctx: &Context) -> Result<(), ToolError> {
    agreed(ctx, "input", &args.input)?;
    agreed(ctx, "output", &args.output)?;
    agreed(ctx, "append", &args.append)
}

async fn reads_back(args: &FileEditArgs, edited: &Edited, ctx: &Context) -> Result<(), ToolError> {
    let workspace = workspace(ctx)?;
    let (draft, written) = (read_draft(workspace, &args.input)?, edited.file.read(workspace)?);
    if written.strip_prefix(draft.as_slice()) != Some(format!("{}\n", args.append).as_bytes()) {
        return Err(format!("{} is not the draft with the line added", args.output).into());
    }
    Ok(())
}
