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
use toolwright::{Context, Tool, ToolError};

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
