//! CPU time of debug builds of generated crates, ours beside rmcp's.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};

use crate::timing::least_of;

const TOKIO: &str = r#"tokio = { version = "1", features = ["macros", "rt-multi-thread"] }"#;

struct Library {
    dependencies: String,
    /// The source of a program with this many tools, the first of which adds `edit`.
    program: fn(tools: u32, edit: u32) -> String,
}

fn each_tool(tools: u32, edit: u32, source: impl Fn(u32, u32) -> String) -> String {
    (0..tools).map(|index| source(index, if index == 0 { edit } else { 0 })).collect()
}

fn ours(tools: u32, edit: u32) -> String {
    let items = each_tool(tools, edit, |index, more| {
        format!(
            "/// Add.\n#[toolwright::tool]\nasync fn add_{index}(a: i64, b: i64) -> String {{ (a + b + {more}).to_string() }}\n"
        )
    });
    let list = each_tool(tools, edit, |index, _| format!("add_{index}_tool(),"));
    format!(
        r#"{items}
        #[tokio::main]
        async fn main() {{
            let runtime = toolwright::Runtime::builder().tools([{list}]).build().unwrap();
            println!("{{}}", runtime.call("add_0", "{{}}").await.text());
        }}"#
    )
}

fn rmcp(tools: u32, edit: u32) -> String {
    let structs = each_tool(tools, edit, |index, _| {
        format!("#[derive(serde::Deserialize, schemars::JsonSchema)]\nstruct Add{index} {{ a: i64, b: i64 }}\n")
    });
    let methods = each_tool(tools, edit, |index, more| {
        format!(
            "/// Add.\n#[rmcp::tool]\nasync fn add_{index}(&self, Parameters(p): Parameters<Add{index}>) -> String {{ (p.a + p.b + {more}).to_string() }}\n"
        )
    });
    format!(
        r#"use rmcp::{{ServiceExt, handler::server::wrapper::Parameters}};
        {structs}
        struct Server;
        #[rmcp::tool_router(server_handler)]
        impl Server {{ {methods} }}
        #[tokio::main]
        async fn main() {{ drop(Server.serve(tokio::io::duplex(64).0).await); }}"#
    )
}

/// User and system seconds of a build, as the shell's `times` reports them for its children.
fn build(folder: &Path, source: String) -> anyhow::Result<f64> {
    fs::write(folder.join("src/main.rs"), source)?;
    let mut shell = Command::new("sh");
    shell.args(["-c", "cargo build --quiet && times"]).current_dir(folder);
    let output = shell.env("CARGO_TARGET_DIR", "target").env("CARGO_INCREMENTAL", "1").output()?;
    ensure!(output.status.success(), "the build failed: {}", String::from_utf8_lossy(&output.stderr));
    let times = String::from_utf8(output.stdout)?;
    let seconds = |time: &str| {
        let (minutes, seconds) = time.trim_end_matches('s').split_once('m').context("unexpected output of `times`")?;
        anyhow::Ok(minutes.parse::<f64>()? * 60.0 + seconds.parse::<f64>()?)
    };
    times.lines().last().unwrap_or_default().split_whitespace().map(seconds).sum()
}

/// The cold build of one tool, and the rebuild after editing one of 200.
fn measure(library: &Library) -> anyhow::Result<[f64; 2]> {
    let folder = tempfile::tempdir()?;
    let (folder, Library { dependencies, program }) = (folder.path(), library);
    fs::create_dir(folder.join("src"))?;
    let package = "[package]\nname = \"hello\"\nedition = \"2024\"";
    fs::write(folder.join("Cargo.toml"), format!("{package}\n[dependencies]\n{TOKIO}\n{dependencies}\n"))?;
    fs::write(folder.join("src/main.rs"), "")?;
    ensure!(Command::new("cargo").args(["fetch", "--quiet"]).current_dir(folder).status()?.success(), "cannot fetch");

    let cold = build(folder, program(1, 0))?;
    build(folder, program(200, 0))?;
    let edits = std::cell::Cell::new(0);
    let [rebuild] = least_of(5, [&|| build(folder, program(200, edits.replace(edits.get() + 1) + 1))])?;
    Ok([cold, rebuild])
}

pub fn report() -> anyhow::Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tools");
    let ours = measure(&Library { dependencies: format!("toolwright = {{ path = {path:?} }}"), program: ours })?;
    let dependencies = "rmcp = \"3.16\"\nschemars = \"1\"\nserde = { version = \"1\", features = [\"derive\"] }".into();
    let rmcp = measure(&Library { dependencies, program: rmcp })?;
    for (what, (ours, rmcp)) in
        ["cold build, one tool", "rebuild, one of 200 edited"].into_iter().zip(ours.into_iter().zip(rmcp))
    {
        println!("{what}: {ours:.1} CPU seconds, rmcp {rmcp:.1}: {:.2} times", ours / rmcp);
    }
    Ok(())
}
