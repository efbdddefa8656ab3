//! Follows each page of the guide: types its `console` commands into a shell, and compares what they print.
//!
//! Run it with `cargo test --features toolwright-guide/programs --test guide`. It needs `sh`, `curl` and `jq`.
//!
//! This binary is also every page's program and the `toolwright` command. Scripts of those names, first on
//! the shell's `PATH`, start it again in that role. `UPDATE_SNAPSHOTS=yes` writes the output into the pages.

mod model;
mod page;
mod shell;

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

include!(concat!(env!("OUT_DIR"), "/programs.rs"));

fn main() -> ExitCode {
    if let Ok(name) = env::var(shell::ROLE) {
        return start(&name);
    }
    let filter = env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let mut status = ExitCode::SUCCESS;
    for path in page::all().expect("the guide is there").iter().filter(|path| page::name(path).contains(&filter)) {
        match follow(path) {
            Ok(()) => println!("{} ... ok", page::name(path)),
            Err(error) => {
                println!("{} ... FAILED\n{error}", page::name(path));
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}

fn follow(path: &Path) -> Result<(), Box<dyn Error>> {
    let (name, text) = (page::name(path), fs::read_to_string(path)?);
    let shown = page::blocks(&text, "console");
    if shown.is_empty() {
        return Err("the page shows no output".into());
    }
    let printed = shell::transcripts(&name, &shown, &model::serve(&name)?)?;
    if env::var_os("UPDATE_SNAPSHOTS").is_some() {
        let block = |contents: &str| format!("```console\n{contents}```");
        let pairs = shown.iter().zip(&printed);
        let updated = pairs.fold(text.clone(), |text, (old, new)| text.replacen(&block(old), &block(new), 1));
        return Ok(fs::write(path, updated)?);
    }
    if shown != printed {
        return Err(format!("The page shows:\n{}\nIts commands print:\n{}", shown.concat(), printed.concat()).into());
    }
    Ok(())
}
