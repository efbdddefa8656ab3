//! Our tools inside a rig agent: rig runs the loop, and each call passes through the run.

use anyhow::Context;
use rig::AgentBuilder;
use rig::message::ToolName;
use rig::providers::openai::OpenAI;
use rig::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use serde_json::Value;
use toolwright::{Call, Dialect, Run};

pub async fn ask(run: &Run, model: &str, prompt: &str) -> anyhow::Result<String> {
    let agent = AgentBuilder::new(OpenAI::from_env()?.chat(model))
        .default_max_turns(crate::MAX_TURNS)
        .dynamic_tools(rig_tools(run)?)
        .build();
    Ok(agent.prompt(prompt).await?.output())
}

/// The export has the names and schemas in the form that the provider accepts.
pub fn rig_tools(run: &Run) -> anyhow::Result<Vec<DynamicTool>> {
    let exported: Vec<Value> = serde_json::from_value(run.export(Dialect::OpenAiChat)?.tools())?;
    exported.iter().map(|entry| rig_tool(run.clone(), &entry["function"])).collect()
}

fn rig_tool(run: Run, definition: &Value) -> anyhow::Result<DynamicTool> {
    let name = definition["name"].as_str().context("an exported tool has a name")?.to_owned();
    let description = definition["description"].as_str().unwrap_or_default();
    Ok(DynamicTool::new(ToolName::new(&name)?, description, definition["parameters"].clone(), move |arguments| {
        Box::pin(dispatch(run.clone(), Call::new(&name, arguments.to_string())))
    }))
}

async fn dispatch(run: Run, call: Call) -> Result<ToolOutput, ToolExecutionError> {
    let records = run
        .dispatch([call])
        .await
        .map_err(ToolExecutionError::from_error)?
        .into_records()
        .map_err(ToolExecutionError::from_error)?;
    match records.first() {
        Some(record) if record.is_success() => Ok(ToolOutput::text(record.text())),
        Some(record) => Err(ToolExecutionError::other(record.text())),
        None => Err(ToolExecutionError::refused("the call is waiting for approval and has not run")),
    }
}
