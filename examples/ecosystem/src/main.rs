//! `ecosystem (rig | async-openai) PROMPT` asks the Chat Completions server that `OPENAI_BASE_URL`,
//! `OPENAI_API_KEY` and `OPENAI_MODEL` name. With `OTEL_EXPORTER_OTLP_ENDPOINT` it exports spans,
//! and with `TRACE_VALUES=1` they carry arguments and results.

use std::env;

use anyhow::{Context, anyhow, bail};
use toolwright::Runtime;
use toolwright_ecosystem::{telemetry, tools, with_async_openai, with_rig};
use tracing::Instrument;

const USAGE: &str = "usage: ecosystem (rig | async-openai) PROMPT";

fn main() -> anyhow::Result<()> {
    let [_, library, prompt] = env::args().collect::<Vec<_>>().try_into().map_err(|_| anyhow!(USAGE))?;
    #[allow(deprecated, reason = "ring builds in seconds; rustls's `aws_lc_rs` adds post-quantum key exchange")]
    rustls::crypto::ring::default_provider().install_default().map_err(|_| anyhow!("a TLS provider is already set"))?;
    let traces = env::var_os("OTEL_EXPORTER_OTLP_ENDPOINT").map(|_| telemetry::install()).transpose()?;
    let answer =
        tokio::runtime::Runtime::new()?.block_on(ask(&library, &prompt).instrument(tracing::info_span!("ask")));
    if let Some(traces) = traces {
        traces.shutdown()?;
    }
    println!("{}", answer?);
    Ok(())
}

async fn ask(library: &str, prompt: &str) -> anyhow::Result<String> {
    let model = env::var("OPENAI_MODEL").context("set OPENAI_MODEL to the model's name")?;
    let trace_values = env::var("TRACE_VALUES").is_ok_and(|value| value == "1");
    let runtime = Runtime::builder().tools(tools::all()).agent_id("bookseller").trace_values(trace_values).build()?;
    let run = runtime.run("question").conversation_id("counter").open().await?;
    let answer = match library {
        "rig" => with_rig::ask(&run, &model, prompt).await,
        "async-openai" => with_async_openai::ask(&run, &model, prompt).await,
        _ => bail!(USAGE),
    };
    for record in run.records() {
        eprintln!("{}", serde_json::to_string(&record)?);
    }
    answer
}
