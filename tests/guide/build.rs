//! Makes a module of each page's Rust blocks, so that the whole guide is one link step.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

mod page;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={}", page::FOLDER);
    let mut sources = vec![("toolwright".to_owned(), fs::read_to_string("../../tools/src/bin/toolwright.rs")?)];
    for path in page::all()? {
        sources.push((page::name(&path), page::blocks(&fs::read_to_string(&path)?, "rust").concat()));
    }
    println!("cargo::rerun-if-changed=../../tools/src/bin/toolwright.rs");

    let (mut modules, mut arms) = (String::new(), String::new());
    let out = env::var("OUT_DIR")?;
    for (index, (name, source)) in sources.iter().enumerate() {
        let path = Path::new(&out).join(name).with_extension("rs");
        let start = "pub fn start() -> std::process::ExitCode { std::process::Termination::report(main()) }";
        fs::write(&path, format!("{source}\n{start}\n"))?;
        writeln!(modules, "#[path = {path:?}] mod program_{index};")?;
        writeln!(arms, "{name:?} => program_{index}::start(),")?;
    }
    let start = format!("fn start(name: &str) -> ExitCode {{ match name {{ {arms} _ => ExitCode::FAILURE }} }}");
    Ok(fs::write(Path::new(&out).join("programs.rs"), modules + &start)?)
}
