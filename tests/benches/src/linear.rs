//! Whether ten times the job takes ten times as long.

use std::time::Instant;

use anyhow::ensure;
use serde_json::{Map, Value};
use toolwright::agent::{Agent, Model, ModelError, Outcome, Request};
use toolwright::policy::{Policy, Rule};
use toolwright::wire::Turn;
use toolwright::{Call, Decision, Dialect, Dispatched, Journal, Runtime, RuntimeBuilder, Tool, ToolBuilder, ToolError};

use crate::timing::{least_of, one_thread};

pub fn report() -> anyhow::Result<()> {
    compare("an agent's turns of 20 KB, run and resumed", 50, agent)?;
    compare("turns in doubt, made and replayed", 1000, in_doubt)?;
    compare("approvals decided", 30, approvals)?;
    compare("turns under `maxCallsPerRun`", 300, capped)
}

fn compare(job: &str, size: usize, work: impl AsyncFn(usize) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let tokio = one_thread()?;
    let time = |size| {
        let began = Instant::now();
        tokio.block_on(work(size)).map(|()| began.elapsed().as_secs_f64())
    };
    let [few, many] = least_of(15, [&|| time(size), &|| time(10 * size)])?;
    println!("{} against {size} {job}: {:.1} times the time", 10 * size, many / few);
    Ok(())
}

fn tool(result: fn() -> Result<String, ToolError>) -> ToolBuilder<Map<String, Value>, String> {
    Tool::builder("act", "Act.", move |_, _| async move { result() })
}

fn runtime(tool: ToolBuilder<Map<String, Value>, String>) -> RuntimeBuilder {
    Runtime::builder().tools([tool.build()]).journal(Journal::memory())
}

async fn dispatch_turns(runtime: &Runtime, turns: usize) -> anyhow::Result<()> {
    let run = runtime.run("task").open().await?;
    for _ in 0..turns {
        ensure!(run.dispatch([Call::new("act", "{}")]).await?.into_records()?[0].attempts() == 1);
    }
    Ok(run.close().await?)
}

async fn in_doubt(turns: usize) -> anyhow::Result<()> {
    let runtime = runtime(tool(|| Err(ToolError::unknown("no reply")))).build()?;
    dispatch_turns(&runtime, turns).await?;
    dispatch_turns(&runtime, turns).await
}

async fn capped(turns: usize) -> anyhow::Result<()> {
    let policy = Policy::new().rule(Rule::allow().max_calls_per_run(u32::try_from(turns)?));
    dispatch_turns(&runtime(tool(|| Ok(String::new()))).policy(policy).build()?, turns).await
}

async fn approvals(count: usize) -> anyhow::Result<()> {
    let runtime = runtime(tool(|| Ok(String::new())).approval()).build()?;
    let run = runtime.run("task").open().await?;
    if let Dispatched::Waiting(asked) = run.dispatch(vec![Call::new("act", "{}"); count]).await? {
        for approval in asked {
            runtime.decide(&approval, Decision::Approve).await?;
        }
    }
    ensure!(run.resume().await?.into_records()?.iter().all(|record| record.is_success()));
    Ok(())
}

/// Makes this many calls, and then answers.
struct Caller(usize);

impl Model for Caller {
    fn dialect(&self) -> Dialect {
        Dialect::OpenAiChat
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        let made = request.messages.len() / 2;
        let call = (made < self.0).then(|| Call::new("act", format!(r#"{{"page":{made}}}"#)));
        Ok(Turn::from_calls(Dialect::OpenAiChat, "", call))
    }
}

async fn agent(turns: usize) -> anyhow::Result<()> {
    let runtime = runtime(tool(|| Ok("x".repeat(20_000)))).build()?;
    for _ in 0..2 {
        let agent = Agent::new(Caller(turns)).max_iterations(u32::MAX);
        ensure!(matches!(agent.run(&runtime.run("task").open().await?, "Go").await?, Outcome::Answered(_)));
    }
    Ok(())
}
