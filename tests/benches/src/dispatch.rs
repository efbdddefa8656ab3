//! Time and allocations for one call, from argument text to result text.

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::contenders::{Contender, Floor, Ours, Rig, Rmcp};
use crate::paths;
use crate::timing::{least_of, one_thread, time_calls};
use crate::workload::{ADD, SEARCH, Workload};

const NAMES: [&str; 4] = [Ours::NAME, Rmcp::NAME, Rig::NAME, Floor::NAME];
const ROUNDS: u32 = 300;

/// One workload's figures, in the order of `NAMES`.
struct Figures {
    nanoseconds: [f64; 4],
    allocations: [u64; 4],
}

pub struct Results {
    add: Figures,
    search: Figures,
    paths: Vec<(&'static str, f64)>,
}

/// Counts a call's allocations, once its result is seen to be the floor's.
fn allocations<C: Contender>(tokio: &Runtime, contender: &C, workload: &Workload) -> anyhow::Result<u64> {
    let parse = |text: &str| serde_json::from_str::<Value>(text).with_context(|| format!("{} gave {text}", C::NAME));
    let result = tokio.block_on(contender.call(workload.tool, workload.arguments, parse))??;
    let expected = tokio.block_on(Floor.call(workload.tool, workload.arguments, parse))??;
    ensure!(result == expected, "{} gave {result}, not {expected}", C::NAME);
    Ok(allocation_counter::measure(|| drop(time_calls(tokio, contender, workload, 1000))).count_total / 1000)
}

pub fn measure() -> anyhow::Result<Results> {
    let tokio = &one_thread()?;
    let (ours, rmcp, rig) = (Ours::with_tools(2)?, tokio.block_on(async { Rmcp::new() }), Rig::new());
    let figures = |workload, calls| {
        anyhow::Ok(Figures {
            allocations: [
                allocations(tokio, &ours, workload)?,
                allocations(tokio, &rmcp, workload)?,
                allocations(tokio, &rig, workload)?,
                allocations(tokio, &Floor, workload)?,
            ],
            nanoseconds: least_of(
                ROUNDS,
                [
                    &|| time_calls(tokio, &ours, workload, calls),
                    &|| time_calls(tokio, &rmcp, workload, calls),
                    &|| time_calls(tokio, &rig, workload, calls),
                    &|| time_calls(tokio, &Floor, workload, calls),
                ],
            )?,
        })
    };
    Ok(Results { add: figures(&ADD, 2000)?, search: figures(&SEARCH, 400)?, paths: paths::measure()? })
}

/// Makes only our calls, for a profiler. `run` is `add` in runs.
pub fn spin(tool: &str, calls: u32) -> anyhow::Result<()> {
    let (tokio, ours) = (one_thread()?, Ours::with_tools(2)?);
    let nanoseconds = match [ADD, SEARCH].into_iter().find(|workload| workload.tool == tool) {
        Some(workload) => time_calls(&tokio, &ours, &workload, calls)?,
        None if tool == "run" => paths::time_in_runs(&tokio, &ours, calls)?,
        None => anyhow::bail!("the workloads are add, search and run"),
    };
    println!("{nanoseconds:.0} ns");
    Ok(())
}

impl Results {
    fn ratios(&self) -> impl Iterator<Item = (String, f64)> {
        let by_workload = [("add", &self.add), ("search", &self.search)].into_iter().flat_map(|(workload, figures)| {
            let [ours, ..] = figures.nanoseconds;
            let others = NAMES.into_iter().zip(figures.nanoseconds).skip(1);
            others.map(move |(name, theirs)| (format!("{workload}_vs_{name}"), ours / theirs))
        });
        by_workload.chain(self.paths.iter().map(|(path, ratio)| (format!("{path}_vs_rmcp"), *ratio)))
    }

    pub fn to_json(&self) -> Value {
        json!({ "ratios": Value::from_iter(self.ratios()) })
    }

    pub fn print_table(&self) {
        println!("{:<12}{:>8}{:>13}{:>11}{:>13}", "", "add ns", "allocations", "search ns", "allocations");
        let Self { add, search, .. } = self;
        for (at, name) in NAMES.into_iter().enumerate() {
            print!("{name:<12}{:>8.0}{:>13}", add.nanoseconds[at], add.allocations[at]);
            println!("{:>11.0}{:>13}", search.nanoseconds[at], search.allocations[at]);
        }
        println!();
        self.ratios().for_each(|(name, ratio)| println!("{name:<24}{ratio:>6.2}"));
    }
}
