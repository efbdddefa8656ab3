//! A desktop note: xdotool types into a real window and saves, as a person would.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::process::Command;
use toolwright::{Context, ToolError, tool};

use crate::support::{Artifact, agreed, workspace};

#[derive(Debug)]
pub struct Desktop {
    /// The X display that the notes application is on.
    pub display: String,
    /// Where the application saves its note.
    pub saved_note: PathBuf,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Noted {
    pub screenshot: Artifact,
}

/// Write a note in the notes application and save it.
// There is one keyboard, so calls take turns. Each starts from an empty note, so it can be repeated.
#[tool(effects(write, execute), idempotent, max_concurrency = 1, validate = as_approved, verify = was_saved)]
pub async fn desktop_note(
    /// The note's title.
    #[arg(length(min = 1, max = 80))]
    title: &str,
    /// The note's text.
    #[arg(length(min = 1, max = 1000))]
    body: &str,
    #[state] desktop: &Desktop,
    #[context] ctx: &Context,
) -> Result<Noted, ToolError> {
    let window = desktop.wait_for_window("^Notes: ").await?;
    desktop.run("xdotool", &["windowfocus", "--sync", &window, "key", "ctrl+n"]).await?;
    desktop.wait_for_window("^Notes: new$").await?;
    desktop.run("xdotool", &["type", "--", &format!("{title}\t{body}")]).await?;
    desktop.run("xdotool", &["key", "ctrl+s"]).await?;
    desktop.wait_for_window("^Notes: saved$").await?;
    let picture = desktop.run("scrot", &["--silent", "-"]).await?;
    Ok(Noted { screenshot: Artifact::replace(workspace(ctx)?, "desktop.png", &picture)? })
}

impl Desktop {
    /// The id of the visible window whose title matches.
    async fn wait_for_window(&self, title: &str) -> Result<String, ToolError> {
        let id = self.run("xdotool", &["search", "--sync", "--onlyvisible", "--limit", "1", "--name", title]).await?;
        Ok(String::from_utf8(id)?.trim().to_owned())
    }

    async fn run(&self, program: &str, arguments: &[&str]) -> Result<Vec<u8>, ToolError> {
        let mut command = Command::new(program);
        command.args(arguments).env("DISPLAY", &self.display).env("LC_ALL", "C.UTF-8").kill_on_drop(true);
        let output = command.output().await?;
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr).into_owned();
            return Err(ToolError::unknown(format!("{program} failed ({})", output.status)).with_cause(cause));
        }
        Ok(output.stdout)
    }
}

async fn as_approved(args: &DesktopNoteArgs, ctx: &Context) -> Result<(), ToolError> {
    // Typed, a control character would be a key such as Tab or Escape.
    if args.title.contains(char::is_control) || args.body.contains(char::is_control) {
        return Err(ToolError::permanent("the title and the body must each be one line of plain text"));
    }
    agreed(ctx, "title", &args.title)?;
    agreed(ctx, "body", &args.body)
}

async fn was_saved(args: &DesktopNoteArgs, noted: &Noted, ctx: &Context) -> Result<(), ToolError> {
    let saved = std::fs::read_to_string(&ctx.state::<Desktop>()?.saved_note)?;
    if saved != format!("{}\n\n{}\n", args.title, args.body) {
        return Err("the saved note is not what was typed".into());
    }
    Ok(noted.screenshot.check_screenshot(workspace(ctx)?)?)
}
