//! An agent's requests.

use std::sync::Mutex;

use serde_json::{Value, json};
use toolwright::agent::{Agent, Model, ModelError, Request, ToolChoice};
use toolwright::testing::{Reply, ScriptedModel};
use toolwright::wire::Turn;
use toolwright::{Call, Dialect};

use crate::support::{search_call, shop};

fn searching() -> Reply {
    Reply::call("search_tools", json!({"query": "refund"}))
}

fn shown(model: &ScriptedModel) -> Vec<String> {
    model.requests().iter().map(|asked| asked.tools().join(" ")).collect()
}

#[tokio::test]
async fn found_tools_stay_after_an_error_and_for_the_next_message() {
    let runtime = shop().build().unwrap();
    let refunding = Reply::call("refund", json!({"cents": 5}));
    let model =
        ScriptedModel::new([searching(), Reply::error("down"), refunding, Reply::text("Done."), Reply::text("Bye.")]);
    for (message, is_answered) in [("m1", false), ("m1", true), ("m2", true)] {
        let feed = Agent::new(model.clone()).send(runtime.run(message).conversation_id("c"), "Hello");
        assert_eq!(feed.outcome().await.is_ok(), is_answered);
    }
    assert_eq!(shown(&model)[0], "balance clock search_tools");
    assert_eq!(shown(&model)[1..], ["balance clock search_tools refund"; 4]);
}

#[tokio::test]
async fn a_tool_that_the_host_chooses_is_shown() {
    let model = ScriptedModel::new([Reply::text("No.")]);
    let agent = Agent::new(model.clone()).prepare(|turn| turn.choose(ToolChoice::Tool("close".into())));
    drop(agent.send(shop().build().unwrap().run("r"), "Hello").outcome().await);
    assert_eq!(shown(&model)[0], "balance clock search_tools close");
}

#[tokio::test]
async fn a_sub_agent_searches_its_own_tools() {
    let inner =
        ScriptedModel::new([Reply::call("search_tools", json!({"query": "close refund"})), Reply::text("Found.")]);
    let tools = shop().build().unwrap().tools().filter(|tool| tool.name() == "refund");
    let runtime =
        shop().tools([Agent::new(inner.clone()).into_tool("clerk", "Ask the clerk.", tools)]).build().unwrap();
    assert_eq!(runtime.call("clerk", r#"{"task":"Refund"}"#).await.text(), "Found.");
    assert_eq!(shown(&inner), ["search_tools", "search_tools refund"]);
}

/// Searches, and then answers. It keeps each request as text.
struct Claude {
    is_old: bool,
    requests: Mutex<Vec<String>>,
}

impl Model for Claude {
    fn dialect(&self) -> Dialect {
        Dialect::Anthropic
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        let body = Value::from([request.tools, request.messages].concat()).to_string();
        self.requests.lock().unwrap().push(body.clone());
        if self.is_old && body.contains("defer_loading") {
            return Err(ModelError::new("Extra inputs are not permitted").with_status(400));
        }
        let calls: Option<Call> = (request.messages.len() == 1).then(|| search_call("refund"));
        Ok(Turn::from_calls(Dialect::Anthropic, "Well.", calls))
    }
}

#[tokio::test]
async fn definitions_are_deferred_unless_the_server_or_the_host_says_no() {
    for (is_old, defers, requests) in [(false, true, 2), (true, true, 3), (false, false, 2)] {
        let model = Claude { is_old, requests: Mutex::default() };
        let run = shop().build().unwrap().run("r").open().await.unwrap();
        drop(Agent::new(&model).defer_tools(defers).run(&run, "Hello").await.unwrap());
        let asked = model.requests.into_inner().unwrap();
        assert_eq!(asked.len(), requests);
        assert!(!asked[0].contains("Give money back") && asked[requests - 1].contains("Give money back"));
        assert_eq!(asked[requests - 1].contains("tool_reference"), defers && !is_old);
    }
}
