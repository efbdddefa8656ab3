//! The command line with no compiled tools: they come from `--tools` or `--servers`.

use std::io;
use std::process::ExitCode;

use toolwright::{Runtime, cli};

fn main() -> io::Result<ExitCode> {
    let tokio = tokio::runtime::Runtime::new()?;
    let code = tokio.block_on(cli::run(Runtime::builder()));
    // A read of standard input cannot be interrupted, so it is not waited for.
    tokio.shutdown_background();
    Ok(code)
}
