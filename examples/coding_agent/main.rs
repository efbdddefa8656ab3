//! A coding agent's tools: an editor, a patch tool and a shell, in one folder, with a person to ask.
//!
//! ```sh
//! cargo run --example coding_agent --features sandbox                  # plays a model's turns in a temporary folder
//! cargo run --example coding_agent --features sandbox,mcp -- FOLDER    # serves the tools over MCP
//! ```

mod editor;
mod folder;
mod patch;
mod shell;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::path::Path;

use serde_json::json;
use toolwright::policy::ask_on_terminal;
use toolwright::sandbox::Sandbox;
use toolwright::{Call, Effect, Event, Runtime, RuntimeBuilder};

fn agent(folder: &Path) -> Result<RuntimeBuilder, Box<dyn Error>> {
    let effects = [Effect::Read, Effect::Write, Effect::Execute];
    let sandbox = Sandbox::builder().tools(["*"]).effects(effects).workspace(folder).build()?;
    let tools = [editor::editor_tool(), patch::apply_patch_tool(), shell::shell_tool()];
    Ok(Runtime::builder().tools(tools).sandbox(sandbox))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    match std::env::args_os().nth(1) {
        #[cfg(feature = "mcp")]
        Some(folder) => {
            Ok(toolwright::mcp::Server::new(agent(folder.as_ref())?.build()?).name("coder").serve_stdio().await?)
        }
        #[cfg(not(feature = "mcp"))]
        Some(_) => Err("serving a folder needs the feature `mcp`".into()),
        None => play().await,
    }
}

async fn play() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("greeting.txt"), "Helo, world")?;
    std::fs::write(folder.path().join("scratch.tmp"), "")?;
    let runtime = agent(folder.path())?.approver(ask_on_terminal).build()?;
    let run = runtime.run("tidy-up").open().await?;

    let mut events = run.events();
    let printer = tokio::spawn(async move {
        while let Some(event) = events.next().await {
            match event {
                // Debug formatting keeps a command's escape codes from reaching the terminal.
                Event::Output { text, .. } => text.lines().for_each(|line| println!("  | {line:?}")),
                Event::Ended(record) => println!("{} {} -> {:?}", record.name(), record.input(), record.text()),
                _ => {}
            }
        }
    });

    let patch = "*** Begin Patch\n*** Update File: greeting.txt\n@@\n Hello, world\n+Goodbye\n*** End Patch";
    for (name, arguments) in [
        ("shell", json!({ "command": "ls" })),
        ("editor", json!({ "command": "replace", "path": "greeting.txt", "old": "Helo", "new": "Hello" })),
        ("apply_patch", json!({ "patch": patch })),
        ("editor", json!({ "command": "view", "path": "greeting.txt" })),
        ("editor", json!({ "command": "view", "path": "../outside.txt" })),
        ("shell", json!({ "command": "rm scratch.tmp" })),
    ] {
        drop(run.dispatch([Call::new(name, arguments.to_string())]).await?);
    }
    drop(run);
    Ok(printer.await?)
}
