//! One shell for a page, in an empty folder.

use std::error::Error;
use std::fmt::Write;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::{env, fs};

/// The variable that tells this binary which program to be.
pub const ROLE: &str = "TOOLWRIGHT_GUIDE_PROGRAM";

/// Where a page's server listens. The test puts a free port in its place.
const ADDRESS: &str = "127.0.0.1:3000";

const END_OF_BLOCK: &str = "(end of block)\n";

/// Each block's commands, the lines after `$ `, with what they really print.
pub fn transcripts(page: &str, blocks: &[&str], model: &str) -> Result<Vec<String>, Box<dyn Error>> {
    let (folder, this) = (tempfile::tempdir()?, env::current_exe()?);
    let this = quoted(&this.to_string_lossy());
    // `cargo run` hands on only what follows `--`.
    let cargo = format!(r#"until [ $# = 0 ] || [ "$1" = -- ]; do shift; done; [ $# = 0 ] || shift; {ROLE}={page}"#);
    for (command, role) in [("cargo", cargo), ("toolwright", format!("{ROLE}=toolwright"))] {
        fs::write(folder.path().join(command), format!("#!/bin/sh\n{role} exec {this} \"$@\"\n"))?;
    }

    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    let mut script = "chmod +x cargo toolwright; PATH=$PWD:$PATH; exec >printed 2>&1\n".to_owned();
    for block in blocks {
        for command in block.replace(ADDRESS, &address).lines().filter_map(|line| line.strip_prefix("$ ")) {
            writeln!(script, "printf '$ %s\\n' {}\n{command}", quoted(command))?;
        }
        writeln!(script, "printf %s {}", quoted(END_OF_BLOCK))?;
    }
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).current_dir(&folder).stdin(Stdio::null());
    shell.env_clear().env("PATH", env::var("PATH")?).env("OLLAMA_HOST", model).status()?;

    let printed = fs::read_to_string(folder.path().join("printed"))?.replace(&address, ADDRESS);
    Ok(printed.split_terminator(END_OF_BLOCK).map(str::to_owned).collect())
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
