//! CPU time of debug builds of generated crates, ours beside rmcp's.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use tempfile::TempDir;

use crate::timing::least_of;

const TOKIO: &str = r#"tokio = { version = "1", features = ["macros", "rt-multi-thread"] }"#;

/// Runs the compiler, and logs the package with the CPU time that `times` gives for the shell's children.
const TIMED_RUSTC: &str = r#"#!/bin/sh
"$@" || exit
times >"$0.$$"
echo "${CARGO_PKG_NAME:-cargo} $(tail -n 1 "$0.$$")" >>"$0.log"
"#;

/// The source of a program with this many tools, the first of which adds `edit`.
type Program = fn(tools: u32, edit: u32) -> String;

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

/// User and system seconds, from a line such as `0m1.5s 0m0.2s`.
fn seconds(times: &str) -> anyhow::Result<f64> {
    let seconds = |time: &str| {
        let (minutes, seconds) = time.trim_end_matches('s').split_once('m').context("unexpected output of `times`")?;
        anyhow::Ok(minutes.parse::<f64>()? * 60.0 + seconds.parse::<f64>()?)
    };
    times.split_whitespace().map(seconds).sum()
}

struct Project {
    folder: TempDir,
    program: Program,
    edits: Cell<u32>,
}

impl Project {
    fn new(dependencies: &str, program: Program) -> anyhow::Result<Self> {
        let project = Self { folder: tempfile::tempdir()?, program, edits: Cell::new(0) };
        // Cargo would build a dependency by path incrementally, which it never does with a published one.
        let head = "[package]
name = \"hello\"
edition = \"2024\"
[profile.dev.package.\"*\"]
incremental = false";
        fs::write(
            project.path("Cargo.toml"),
            format!(
                "{head}
[dependencies]
{TOKIO}
{dependencies}
"
            ),
        )?;
        fs::write(project.path("timed"), TIMED_RUSTC)?;
        project.shell("chmod +x timed && mkdir src && touch src/main.rs && cargo fetch --quiet")?;
        Ok(project)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn shell(&self, script: &str) -> anyhow::Result<String> {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(&self.folder).env_remove("CARGO_INCREMENTAL");
        let output = shell.env("CARGO_TARGET_DIR", "target").env("RUSTC_WRAPPER", self.path("timed")).output()?;
        ensure!(output.status.success(), "`{script}` failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    /// CPU seconds of a build after one more edit.
    fn build(&self, tools: u32) -> anyhow::Result<f64> {
        self.edits.update(|edits| edits + 1);
        fs::write(self.path("src/main.rs"), (self.program)(tools, self.edits.get()))?;
        seconds(self.shell("cargo build --quiet && times")?.lines().last().unwrap_or_default())
    }

    /// The compiler's CPU seconds so far, by package.
    fn profile(&self) -> anyhow::Result<BTreeMap<String, f64>> {
        let mut profile = BTreeMap::new();
        for (package, times) in fs::read_to_string(self.path("timed.log"))?.lines().filter_map(|l| l.split_once(' ')) {
            *profile.entry(package.to_owned()).or_default() += seconds(times)?;
        }
        Ok(profile)
    }

    /// A package and all that it depends on.
    fn tree_of(&self, package: &str) -> anyhow::Result<BTreeSet<String>> {
        let tree = self.shell(&format!("cargo tree --quiet --prefix none --edges normal,build --package {package}"))?;
        Ok(tree.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect())
    }
}

/// Sorts the packages of our cold build by why they are there.
fn print_profile(ours: &Project, rmcp: &Project) -> anyhow::Result<()> {
    let (shared, validator) = (rmcp.profile()?, ours.tree_of("jsonschema")?);
    let mut groups = BTreeMap::<_, (u32, f64)>::new();
    for (package, seconds) in ours.profile()? {
        let group = groups.entry(match &package {
            package if shared.contains_key(package) => "also in rmcp's build",
            package if validator.contains(package) => "jsonschema and what it brings",
            package if package.starts_with("toolwright") => "our own",
            _ => "other dependencies",
        });
        let (packages, total) = group.or_default();
        (*packages, *total) = (*packages + 1, *total + seconds);
    }
    for (group, (packages, seconds)) in groups {
        println!("  {group}: {seconds:.1} CPU seconds in {packages} packages");
    }
    Ok(())
}

fn print_ratio(what: &str, [ours, rmcp]: [f64; 2]) {
    println!("{what}: {ours:.1} CPU seconds, rmcp {rmcp:.1}: {:.2} times", ours / rmcp);
}

pub fn report() -> anyhow::Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tools");
    let ours = Project::new(&format!("toolwright = {{ path = {path:?} }}"), ours)?;
    let dependencies = "rmcp = \"3.16\"
schemars = \"1\"
serde = { version = \"1\", features = [\"derive\"] }";
    let rmcp = Project::new(dependencies, rmcp)?;

    print_ratio("cold build, one tool", [ours.build(1)?, rmcp.build(1)?]);
    print_profile(&ours, &rmcp)?;
    // The first of these rounds builds all 200, and is never the least.
    print_ratio("rebuild, one of 200 edited", least_of(6, [&|| ours.build(200), &|| rmcp.build(200)])?);
    Ok(())
}
