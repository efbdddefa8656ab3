//! A coding agent's tools: read, edit and a shell, in one folder, with a person to ask.
//!
//! `cargo run --example coding_agent --features sandbox` plays a model's turn in a temporary folder.

mod files;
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
    Ok(Runtime::builder().tools([files::read_tool(), files::edit_tool(), shell::shell_tool()]).sandbox(sandbox))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("greeting.txt"), "Helo, world")?;
    std::fs::write(folder.path().join("scratch.tmp"), "")?;
    let runtime = agent(folder.path())?.approver(ask_on_terminal).build()?;
    let run = runtime.run("tidy-up").open().await?;

    let mut events = run.events();
    let printer = tokio::spawn(async move {
        while let Some(event) = events.next().await {
            match event {
                // Debug and JSON formatting both keep a command's escape codes from reaching the terminal.
                Event::Progress { update, .. } => println!("  | {update}"),
                Event::Ended(record) => println!("{} {} -> {:?}", record.name(), record.input(), record.text()),
                _ => {}
            }
        }
    });

    for (name, arguments) in [
        ("shell", json!({ "command": "ls" })),
        ("edit", json!({ "path": "greeting.txt", "old": "Helo", "new": "Hello" })),
        ("read", json!({ "path": "greeting.txt" })),
        ("read", json!({ "path": "../../etc/passwd" })),
        ("shell", json!({ "command": "rm scratch.tmp" })),
    ] {
        drop(run.dispatch([Call::new(name, arguments.to_string())]).await?);
    }
    drop(run);
    Ok(printer.await?)
}
