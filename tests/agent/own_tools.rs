//! A provider's own tools in the loop.

use std::sync::Mutex;

use serde_json::{Value, json};
use toolwright::agent::{Agent, AgentErrorKind, Model, ModelError, Outcome, Request};
use toolwright::wire::Turn;
use toolwright::{Decision, Dialect, Journal, ProviderTool, Runtime, tool};

use crate::looping::answer;

/// Run commands.
#[tool(effects(execute), approval)]
async fn terminal(commands: Vec<String>) -> String {
    commands.join("; ")
}

/// Makes a `shell_call`, and then answers with what came of it.
#[derive(Default)]
struct Coder(Mutex<Vec<Value>>);

impl Model for Coder {
    fn dialect(&self) -> Dialect {
        Dialect::OpenAiResponses
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        *self.0.lock().unwrap() = request.tools.to_vec();
        let item = match request.messages.iter().find(|item| item["type"] == "shell_call_output") {
            Some(result) => json!({"type": "message", "content": [{"text": result["output"][0]["stdout"]}]}),
            None => json!({"type": "shell_call", "call_id": "a", "action": {"commands": ["ls", "pwd"]}}),
        };
        Ok(Turn::read(self.dialect(), json!({"output": [item]}).to_string().as_bytes(), &request.limits)?)
    }
}

#[tokio::test]
async fn a_bound_call_waits_for_approval_and_keeps_its_binding_when_resumed() {
    let runtime = Runtime::builder().tools([terminal_tool()]).journal(Journal::memory()).build().unwrap();
    let (run, model) = (runtime.run("r").open().await.unwrap(), Coder::default());
    let error = Agent::new(&model).run(&run, "Look").await.unwrap_err();
    assert!(error.kind() == AgentErrorKind::Tools && error.to_string().contains("`shell_call`"), "{error}");

    let (search, shell) = (json!({"type": "web_search"}), json!({"type": "shell"}));
    let agent = Agent::new(&model).provider_tool(ProviderTool::new(search.clone()));
    let agent = agent.provider_tool(ProviderTool::new(shell.clone()).bound_to("terminal"));
    let Outcome::Waiting(approvals) = agent.resume(&run).await.unwrap() else { panic!("no wait") };
    assert_eq!(*model.0.lock().unwrap(), [search, shell]);
    run.close().await.unwrap();

    runtime.decide(&approvals[0], Decision::Approve).await.unwrap();
    let resumed = Agent::new(&model).resume(&runtime.run("r").open().await.unwrap()).await;
    assert_eq!(answer(resumed.unwrap()), "ls; pwd");
}
