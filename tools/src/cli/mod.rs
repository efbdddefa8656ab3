//! The command line, for your own binary: `list`, `schema`, `search`, `check`, `call`, `dispatch`, `mcp`,
//! `runs`, `waits`, `calls`, `journal` and `usage`, over your compiled tools and their state.
//!
//! ```no_run
//! use std::process::ExitCode;
//! use toolwright::{Runtime, tool};
//!
//! /// Add two numbers.
//! #[tool(effects(read))]
//! async fn add(a: i64, b: i64) -> i64 {
//!     a + b
//! }
//!
//! #[tokio::main]
//! async fn main() -> ExitCode {
//!     toolwright::cli::run(Runtime::builder().tools([add_tool()])).await
//! }
//! ```
//!
//! Data goes to standard output, and warnings to standard error. The exit code is 0 if all is
//! well, 1 if the command ran and found a fault, and 2 if it could not run.

mod call;
mod calls;
mod check;
mod console;
mod definitions;
mod input;
mod interrupt;
mod journal;
mod list;
mod outcome;
mod pins;
mod runs;
mod schema;
mod search;
mod serve;
mod setup;
mod text;
mod usage;
mod waits;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::console::Console;
use self::outcome::{Outcome, Verdict};
use crate::RuntimeBuilder;

/// Runs the command that the process was started with.
///
/// The builder's tools, state, limits and hooks are used as they are. `--policy` and `--journal`
/// replace its policy and journal.
pub async fn run(runtime: RuntimeBuilder) -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let console = Console::new(&arguments);
    let outcome = match Arguments::try_parse_from(arguments) {
        Ok(Arguments { command }) => Box::pin(command.run(runtime, &console)).await,
        Err(mistake) if mistake.use_stderr() => {
            console.tell(mistake.render());
            Ok(Verdict::CouldNotRun)
        }
        Err(help) => console.print(help.render().to_string().trim_end()).map(|()| Verdict::Fine),
    };
    console.exit(outcome).await
}

/// Inspect, check, call and serve LLM agent tools, and look after their runs.
#[derive(Parser)]
#[command(name = "toolwright", version, after_help = CONVENTIONS)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const CONVENTIONS: &str = "\
Options follow the command. Data goes to stdout, warnings to stderr, and the file `-` is stdin.
Exit code: 0 fine, 1 it ran and found a fault, 2 it could not run.";

#[derive(Subcommand)]
enum Command {
    /// List the tools with their resolved settings
    List(list::List),
    /// Print the tool list for a model's request, or compare it with a saved one
    Schema(schema::Schema),
    /// Find the tools that best fit some words
    Search(search::Search),
    /// Check the calls in a model's response, and run none of them
    Check(check::Check),
    /// Call one tool and print its record
    Call(call::CallTool),
    /// Run the calls in a model's response and print the reply messages
    Dispatch(call::Dispatch),
    /// Serve the tools over MCP
    Mcp(serve::Serve),
    /// Show and accept the changes to pinned MCP tools
    Pins(pins::Review),
    /// Look into a journal, answer waits, settle doubt, roll back and prune
    #[command(subcommand)]
    Runs(runs::Command),
    /// List all that waits for an answer, the oldest first
    Waits(waits::Waits),
    /// List calls across runs, the newest first, or add them up by tool
    Calls(calls::Calls),
    /// Look after a journal as a whole
    #[command(subcommand)]
    Journal(journal::Command),
    /// Summarise a tool_usage log, or a journal's run
    Usage(usage::Usage),
}

impl Command {
    async fn run(self, runtime: RuntimeBuilder, console: &Console) -> Outcome {
        match self {
            Self::List(command) => command.run(runtime, console).await,
            Self::Schema(command) => command.run(runtime, console).await,
            Self::Search(command) => command.run(runtime, console).await,
            Self::Check(command) => command.run(runtime, console).await,
            Self::Call(command) => command.run(runtime, console).await,
            Self::Dispatch(command) => command.run(runtime, console).await,
            Self::Mcp(command) => command.run(runtime, console).await,
            Self::Pins(command) => command.run(console),
            Self::Runs(command) => command.run(runtime, console).await,
            Self::Waits(command) => command.run(&runtime, console).await,
            Self::Calls(command) => command.run(&runtime, console).await,
            Self::Journal(command) => command.run(runtime, console).await,
            Self::Usage(command) => command.run(runtime, console).await,
        }
    }
}
