//! A real model keeps a shopping list, and asks you before it empties it.
//!
//! ```sh
//! OLLAMA_MODEL=qwen3 cargo run --example agent --features http -- ollama "Add tea and milk, then read me the list."
//! ```
//!
//! The first argument is the dialect. `docs/agents.md` lists the variables that each one reads.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use tokio::sync::Mutex;
use toolwright::agent::{Agent, Budget, Client};
use toolwright::{Approval, Context, Decision, Dialect, Event, Runtime, ToolError, tool};

#[derive(Default)]
struct List(Mutex<Vec<String>>);

/// Read the shopping list.
#[tool(effects(read))]
async fn read_list(#[state] list: &List) -> Vec<String> {
    list.0.lock().await.clone()
}

/// Add one item to the shopping list.
#[tool(compensate = take_off)]
async fn add_item(
    /// What to buy, such as "bread".
    #[arg(length(min = 1, max = 80))]
    item: &str,
    #[state] list: &List,
) -> String {
    list.0.lock().await.push(item.to_owned());
    format!("added {item}")
}

async fn take_off(arguments: &AddItemArgs, _added: &String, context: &Context) -> Result<(), ToolError> {
    let mut items = context.state::<List>()?.0.lock().await;
    if let Some(position) = items.iter().rposition(|item| *item == arguments.item) {
        items.remove(position);
    }
    Ok(())
}

/// Empty the shopping list.
#[tool(irreversible, approval)]
async fn clear_list(#[state] list: &List) {
    list.0.lock().await.clear();
}

async fn ask_the_user(approval: Approval) -> Result<Decision, ToolError> {
    eprint!("\nAllow {}? [y/N] ", approval.tool());
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??;
    Ok(if answer.is_some_and(|line| line.trim() == "y") {
        Decision::Approve
    } else {
        Decision::deny("the user said no")
    })
}

/// The model's text must not be able to drive the terminal.
fn show(text: &str) {
    print!("{}", text.replace(|character: char| character.is_control() && character != '\n', " "));
    io::stdout().flush().ok();
}

async fn shop() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (Some(dialect), Some(prompt)) = (arguments.next(), arguments.next()) else {
        return Err("usage: agent DIALECT PROMPT".into());
    };
    let agent = Agent::new(Client::from_env(dialect.parse::<Dialect>()?)?)
        .system("You keep a shopping list. Use the tools.")
        .budget(Budget::tokens(50_000))
        .rollback_on_failure(true);

    let tools = [read_list_tool(), add_item_tool(), clear_list_tool()];
    let runtime = Runtime::builder().tools(tools).state(List::default()).approver(ask_the_user).build()?;
    let mut feed = agent.send(runtime.run("shopping"), prompt);
    while let Some(event) = feed.next().await {
        match event {
            Event::Text { text, .. } => show(&text),
            Event::Ended(record) => show(&format!("\n{}({}) -> {}\n", record.name(), record.input(), record.text())),
            Event::Finished { usage, .. } => println!("\n[{} tokens]", usage.total_tokens()),
            _ => {}
        }
    }
    Ok(feed.outcome().await.map(drop)?)
}

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = shop().await else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
