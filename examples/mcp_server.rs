//! A notebook as an MCP server.
//!
//! ```sh
//! cargo run --example mcp_server --features mcp            # standard input and output
//! cargo run --example mcp_server --features mcp -- 8000    # http://127.0.0.1:8000/mcp
//! ```

use std::collections::BTreeMap;
use std::error::Error;

use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::Mutex;
use toolwright::mcp::Server;
use toolwright::{Context, Runtime, ToolError, tool};

#[derive(Default)]
struct Notebook(Mutex<BTreeMap<String, String>>);

#[derive(Serialize, JsonSchema)]
struct Found {
    titles: Vec<String>,
}

/// Save a note, replacing any with the same title.
#[tool(effects(write), idempotent)]
async fn save_note(
    #[arg(length(min = 1, max = 80))] title: String,
    text: String,
    #[state] notebook: &Notebook,
) -> String {
    notebook.0.lock().await.insert(title, text);
    "Saved.".to_owned()
}

/// Find the notes that contain a phrase.
#[tool(effects(read))]
async fn find_notes(phrase: &str, #[state] notebook: &Notebook, #[context] context: &Context) -> Found {
    let notes = notebook.0.lock().await;
    context.progress(format!("Searching {} notes", notes.len()));
    Found { titles: notes.iter().filter(|(_, text)| text.contains(phrase)).map(|(title, _)| title.clone()).collect() }
}

/// Delete a note for good. The user is asked first.
#[tool(irreversible, approval)]
async fn delete_note(title: &str, #[state] notebook: &Notebook) -> Result<String, ToolError> {
    match notebook.0.lock().await.remove(title) {
        Some(_) => Ok("Deleted.".to_owned()),
        None => Err(ToolError::permanent(format!("there is no note titled {title:?}"))),
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let tools = [save_note_tool(), find_notes_tool(), delete_note_tool()];
    let server = Server::new(Runtime::builder().tools(tools).state(Notebook::default()).build()?).name("notebook");
    match std::env::args().nth(1) {
        Some(port) => server.serve_http(port.parse().map_err(|_| "usage: mcp_server [PORT]")?).await?,
        None => server.serve_stdio().await?,
    }
    Ok(())
}
