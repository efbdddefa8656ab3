//! One call on the paths that programs take: alone or in a run, and without or with a logger.

use std::hint::black_box;
use std::time::Instant;

use anyhow::ensure;
use tokio::runtime::Runtime;
use toolwright::Call;
use tracing::field::Empty;

use crate::contenders::{Ours, Rmcp};
use crate::timing::{least_of, one_thread, time_calls};
use crate::workload::ADD;

const TURNS: u32 = 20;
const CALLS: u32 = 2000;
const ROUNDS: u32 = 300;

/// Nanoseconds for each call, in runs of 20 turns with no journal. Opening and closing are included.
pub fn time_in_runs(tokio: &Runtime, ours: &Ours, calls: u32) -> anyhow::Result<f64> {
    tokio.block_on(async {
        let began = Instant::now();
        for _ in 0..calls / TURNS {
            let run = ours.0.run(black_box("task")).open().await?;
            for _ in 0..TURNS {
                let call = Call::new(black_box(ADD.tool), black_box(ADD.arguments));
                ensure!(run.dispatch([call]).await?.into_records()?[0].text() == "5");
            }
            run.close().await?;
        }
        Ok(began.elapsed().as_secs_f64() * 1e9 / f64::from(calls))
    })
}

/// What the logger alone costs: a span with a call's fields is made, entered, completed and closed.
fn time_bare_spans() -> anyhow::Result<f64> {
    let began = Instant::now();
    for _ in 0..CALLS {
        let span = tracing::info_span!(
            target: "toolwright",
            "execute_tool",
            otel.name = "execute_tool add",
            otel.kind = "internal",
            otel.status_code = Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = "add",
            "gen_ai.tool.type" = "function",
            gen_ai.tool.description = "Add two numbers.",
            gen_ai.tool.call.id = Empty,
            gen_ai.agent.id = Empty,
            gen_ai.conversation.id = Empty,
            gen_ai.tool.call.arguments = Empty,
            gen_ai.tool.call.result = Empty,
            "error.type" = Empty,
            toolwright.attempts = Empty,
            toolwright.in_doubt = Empty,
            toolwright.undo = Empty,
        );
        span.in_scope(|| black_box(()));
        tracing::record_all!(span, toolwright.attempts = 1, toolwright.in_doubt = false);
    }
    Ok(began.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS))
}

/// It installs the logger for good, so it must come last. Gives each path's time against rmcp's.
pub fn measure() -> anyhow::Result<Vec<(&'static str, f64)>> {
    let tokio = &one_thread()?;
    let (ours, rmcp) = (Ours::with_tools(2)?, tokio.block_on(async { Rmcp::new() }));
    let alone = || time_calls(tokio, &ours, &ADD, CALLS);
    let in_a_run = || time_in_runs(tokio, &ours, CALLS);
    let theirs = || time_calls(tokio, &rmcp, &ADD, CALLS);

    let [quiet, quiet_run, reference] = least_of(ROUNDS, [&alone, &in_a_run, &theirs])?;
    let mut ratios = vec![("alone", quiet / reference), ("in_a_run", quiet_run / reference)];
    tracing_subscriber::fmt().with_max_level(tracing::Level::INFO).with_writer(std::io::sink).init();
    let [logged, logged_run, span, reference] = least_of(ROUNDS, [&alone, &in_a_run, &time_bare_spans, &theirs])?;
    let with_logger = [("alone_logged", logged), ("in_a_run_logged", logged_run), ("bare_span", span)];
    ratios.extend(with_logger.map(|(path, time)| (path, time / reference)));
    Ok(ratios)
}
