use crate::{failure, needs_approval, output};
use serde_json::json;
use toolwright::{Context, Effect, Reconciled, ToolError, tool};

/// Greet someone.
#[tool(validate = named, verify = short, approval = formal, compensate = apologise, reconcile = recall)]
async fn greet(name: &str) -> String {
    format!("Hello, {name}")
}

async fn named(arguments: &GreetArgs, _: &Context) -> Result<(), &'static str> {
    if arguments.name.is_empty() { Err("give a name") } else { Ok(()) }
}

async fn short(arguments: &GreetArgs, greeting: &str, _: &Context) -> anyhow::Result<()> {
    anyhow::ensure!(greeting.len() < 20, "{} is too long", arguments.name);
    Ok(())
}

async fn formal(arguments: &GreetArgs, _: &Context) -> bool {
    arguments.name.starts_with("Dr")
}

async fn apologise(_: &GreetArgs, _: &str, _: &Context) -> Result<(), ToolError> {
    Ok(())
}

async fn recall(_: &GreetArgs, _: &Context) -> Result<Reconciled<String>, ToolError> {
    Ok(Reconciled::Absent)
}

#[tokio::test]
async fn validate_and_verify_see_arguments_and_output() {
    let tool = greet_tool();
    assert_eq!(output(&tool, json!({ "name": "Ada" })).await, "Hello, Ada");
    assert_eq!(failure(&tool, json!({ "name": "" })).await, "give a name");
    assert_eq!(failure(&tool, json!({ "name": "Wolfeschlegelstein" })).await, "Wolfeschlegelstein is too long");
}

#[tokio::test]
async fn hooks_show_in_the_settings() {
    let tool = greet_tool();
    assert!(tool.can_compensate() && tool.can_reconcile());
    assert!(needs_approval(&tool, r#"{"name":"Dr No"}"#).await && !needs_approval(&tool, r#"{"name":"Ada"}"#).await);
    assert_eq!(tool.effects(), [Effect::Write]);
}
