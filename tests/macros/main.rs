//! What `#[tool]` generates, seen through the tools it makes.

#[cfg(feature = "data")]
mod airline;
mod blocks;
mod defaults;
mod descriptions;
mod hooks;
mod in_a_runtime;
mod instrumented;
mod keys;
mod moving_in;
mod parameters;
mod returns;
mod usage;

use serde_json::Value;
use toolwright::{Call, Context, Journal, Runtime, Tool, ToolError};

/// One attempt with an empty context.
async fn call(tool: &Tool, arguments: Value) -> Result<Value, ToolError> {
    tool.call(arguments, &Context::builder().build()).await
}

async fn output(tool: &Tool, arguments: Value) -> Value {
    call(tool, arguments).await.expect("the call succeeds")
}

async fn failure(tool: &Tool, arguments: Value) -> String {
    call(tool, arguments).await.expect_err("the call fails").message().to_owned()
}

async fn needs_approval(tool: &Tool, arguments: &str) -> bool {
    let runtime = Runtime::builder().tools([tool.clone()]).journal(Journal::memory()).build().unwrap();
    runtime.run("task").open().await.unwrap().preview(&Call::new(tool.name(), arguments)).await.needs_approval()
}
