//! The command line with no compiled tools: they come from `--tools` or `--servers`.

use std::process::ExitCode;

#[tokio::main]
async fn main() -> ExitCode {
    toolwright::cli::run(toolwright::Runtime::builder()).await
}
