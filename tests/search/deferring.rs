//! Requests that begin the same whatever has been found.

use serde_json::{Value, json};
use toolwright::{Call, Deferred, Dialect, Run};

use crate::support::{names_in, search_call, shop, turn};

/// The run, its messages, and the request before and after each of two searches.
async fn requests(dialect: Dialect) -> (Run, Vec<Value>, Vec<Deferred>) {
    let run = shop().build().unwrap().run("r").open().await.unwrap();
    let (mut messages, mut requests) = (vec![dialect.user_message("Hello")], Vec::new());
    for query in ["refund", "refund close", "nothing"] {
        requests.extend(run.export_for(&messages, dialect).unwrap().defer(&messages));
        messages.extend(turn(&run, dialect, [search_call(query), Call::new("clock", "{}")]).await);
    }
    requests.extend(run.export_for(&messages, dialect).unwrap().defer(&messages));
    (run, messages, requests)
}

#[tokio::test]
async fn each_request_is_the_beginning_of_the_next() {
    let mut lines = String::new();
    for dialect in [Dialect::Anthropic, Dialect::OpenAiResponses] {
        let (.., requests) = requests(dialect).await;
        assert_eq!(requests.len(), 4);
        for pair in requests.windows(2) {
            assert!(pair[1].messages.starts_with(&pair[0].messages) && pair[1].tools.starts_with(&pair[0].tools));
            assert!(pair[1].tools[pair[0].tools.len()..].iter().all(|tool| tool["defer_loading"] == true));
        }
        let Deferred { tools, messages, .. } = &requests[3];
        lines += &format!("{}\n", json!({"dialect": dialect, "tools": tools, "reply": messages}));
    }
    // For the providers' SDKs to check.
    if let Some(path) = std::env::var_os("TOOLWRIGHT_DEFERRED") {
        std::fs::write(path, lines).unwrap();
    }
}

#[tokio::test]
async fn anthropic_gets_references_to_deferred_definitions_that_the_request_has() {
    let (run, messages, requests) = requests(Dialect::Anthropic).await;
    let last = &requests[3];
    let all = ["balance", "clock", "search_tools", "search_tools_placeholder", "refund", "close"];
    assert_eq!(names_in(&last.tools.clone().into()), all);
    let content = |request: &Deferred, at: usize| request.messages[at]["content"][0]["content"].clone();
    assert_eq!(content(last, 2), json!([{"type": "tool_reference", "tool_name": "refund"}]));
    assert_eq!(content(last, 4), json!([{"type": "tool_reference", "tool_name": "close"}]));
    assert_eq!(content(last, 6), r#"{"foundTools":[]}"#);

    // A reference to a tool that has gone would be refused for good.
    run.set_tools(run.tools().filter(|tool| tool.name() != "close")).unwrap();
    let without = run.export_for(&messages, Dialect::Anthropic).unwrap().defer(&messages).unwrap();
    assert!(content(&without, 4).is_string() && without.tools.len() == 5);
}

#[tokio::test]
async fn openai_gets_each_definition_once_after_the_results_of_its_turn() {
    let (.., requests) = requests(Dialect::OpenAiResponses).await;
    let last = &requests[3];
    assert_eq!(last.tools, requests[0].tools);
    let added = last.messages.iter().enumerate().filter(|(_, item)| item["type"] == "additional_tools");
    let added: Vec<_> = added.map(|(at, item)| (at, names_in(&item["tools"]))).collect();
    assert_eq!(added, [(5, vec!["refund"]), (10, vec!["close"])]);
}

#[tokio::test]
async fn other_dialects_do_not_defer() {
    assert!(requests(Dialect::Gemini).await.2.is_empty());
}
