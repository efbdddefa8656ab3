//! The steps that agents and operations store, as formats 1 and 2 have them. Every later version must carry them on.

use serde_json::{Value, json};
use toolwright::agent::{Agent, Operation, Outcome};
use toolwright::{Run, RunError};

use crate::support::{Script, Shop, says};

const NO_HISTORY: &str = "04041a39e9767c77f7fc63538c94ad54c941e29bd62a274dfd5f8d26ddecbc95";

async fn store(run: &Run, key: &str, result: Value) {
    run.step(key, async || Ok::<_, RunError>(result)).await.unwrap();
}

async fn begun(shop: &Shop) -> Run {
    let run = shop.open_verified().await;
    let opening = json!({ "prompt": "Get tea", "dialect": "openai-chat", "history": NO_HISTORY, "earlierTurns": 0, "token": "t" });
    store(&run, "agent/opening", opening).await;
    run
}

fn turn(text: &str, calls: Value, ending: Value) -> Value {
    let echo = [json!({ "role": "assistant", "content": text })];
    json!({ "dialect": "openai-chat", "text": text, "calls": calls, "ending": ending, "echo": echo, "model": "m" })
}

fn order(id_key: &str, id: &str) -> Value {
    json!([{ id_key: id, "name": "order", "arguments": r#"{"item":"tea"}"# }])
}

#[tokio::test]
async fn stored_turns_are_replayed() {
    let (shop, model) = (Shop::new(), Script::default());
    let run = begun(&shop).await;
    let turns = [
        turn("", order("id", "c1"), json!("complete")),
        turn("", order("standInId", "c2"), json!({ "outOfRoom": "length" })),
        turn("I", json!([]), json!({ "stopped": "content_filter" })),
        turn("Wait.", json!([]), json!("paused")),
        turn("I will", json!([]), json!("unfinished")),
        turn("Done.", json!([]), json!("complete")),
    ];
    for (turn, number) in turns.into_iter().zip(1..) {
        store(&run, &format!("agent/turn/{number}"), turn).await;
    }

    let mut history = Vec::new();
    let outcome = Agent::new(&model).chat(&run, &mut history, "Get tea").await.unwrap();
    assert!(matches!(&outcome, Outcome::Answered(text) if text == "Done."), "{outcome:?}");
    assert_eq!(history.iter().filter_map(|message| message["tool_call_id"].as_str()).collect::<Vec<_>>(), ["c1", "c2"]);
    assert_eq!(shop.till.log(), ["order tea"]);
}

#[tokio::test]
async fn a_stored_plan_is_carried_out_and_a_stored_report_stands() {
    let (shop, model) = (Shop::new(), Script::default());
    let run = begun(&shop).await;
    let plan = json!({ "name": "order", "arguments": { "item": "tea" } });
    let report = json!({
        "operationId": "visit", "tool": "order", "value": "as stored", "evidence": 7, "plan": plan, "verified": true,
    });
    store(&run, "operation/plan", json!({ "plan": plan, "turn": turn("", order("id", "c1"), json!("complete")) }))
        .await;
    store(&run, "operation/report", report.clone()).await;

    let outcome = Operation::new(&model).run(&run, "Get tea").await.unwrap();
    assert_eq!(json!(outcome), json!({ "status": "published", "report": report }));
    assert_eq!(shop.till.log(), ["order tea"]);
}

#[tokio::test]
async fn a_run_is_resumed_in_mid_turn_by_its_id_and_one_with_a_history_by_chat() {
    let (shop, model) = (Shop::new(), Script::new([says("Done.")]));
    let run = begun(&shop).await;
    store(&run, "agent/turn/1", turn("", order("id", "c1"), json!("complete"))).await;
    run.close().await.unwrap();
    let outcome = Agent::new(model).proceed(shop.runtime.run("visit")).outcome().await.unwrap();
    assert!(matches!(&outcome, Outcome::Answered(text) if text == "Done."), "{outcome:?}");
    assert_eq!(shop.till.log(), ["order tea"]);

    let run = shop.runtime.run("later").open().await.unwrap();
    let opening =
        json!({ "prompt": "More", "dialect": "openai-chat", "history": "0a", "earlierTurns": 0, "token": "t" });
    store(&run, "agent/opening", opening).await;
    let error = Agent::new(Script::default()).resume(&run).await.unwrap_err();
    assert!(error.to_string().contains("`chat`"), "{error}");
}

/// A conversation whose second message waits inside a sub-agent, with a picture, usage and a budget.
#[cfg(feature = "sqlite")]
mod format_2 {
    use toolwright::agent::{AgentErrorKind, Budget, Conversation};
    use toolwright::testing::{Reply, ScriptedModel};
    use toolwright::wire::Usage;
    use toolwright::{Decision, Journal, Runtime};

    use super::*;
    use crate::support::{Till, refund_tool};

    fn desk(journal: Journal, clerk: ScriptedModel, till: &Till) -> Runtime {
        let clerk = Agent::new(clerk).into_tool("clerk", "Have the clerk do it.", refund_tool());
        Runtime::builder().tools([clerk]).state(till.clone()).journal(journal).build().unwrap()
    }

    fn costing(reply: Reply) -> Reply {
        reply.with_usage(Usage::new(90, 10))
    }

    #[tokio::test]
    async fn it_goes_on_with_its_messages_and_what_it_has_spent() {
        let (folder, till) = (tempfile::tempdir().unwrap(), Till::default());
        let path = folder.path().join("runs.journal");
        let journal = Journal::sqlite(&path).await.unwrap();
        rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("format-2.sql")).unwrap();
        let runtime = desk(journal, ScriptedModel::new([costing(Reply::text("Refunded"))]), &till);
        let chat = Conversation::load(&runtime, "", "chat").await.unwrap();
        assert_eq!(chat.usage(), Usage::new(270, 30));
        runtime.decide(&chat.waits()[0], Decision::Approve).await.unwrap();

        let model = ScriptedModel::new([Reply::text("Done")]);
        let proceed = |tokens| Agent::new(model.clone()).budget(Budget::tokens(tokens)).proceed(runtime.run("2"));
        assert_eq!(proceed(300).outcome().await.unwrap_err().kind(), AgentErrorKind::Budget);
        assert!(matches!(proceed(301).outcome().await, Ok(Outcome::Answered(_))));
        let asked: Vec<_> = model.requests()[0].messages().iter().map(|message| message["content"].clone()).collect();
        assert_eq!([&asked[0], &asked[1], &asked[4]], ["Hi", "Hello", "Refunded"]);
        assert_eq!(asked[2][0]["image_url"]["url"], "data:image/png;base64,cG5n");
        assert_eq!(till.log(), ["refund tea"]);
    }
}
