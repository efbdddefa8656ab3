//! The steps that agents and operations store, as format 1 has them. Every later version must carry them on.

use serde_json::{Value, json};
use toolwright::agent::{Agent, Operation, Outcome};
use toolwright::{Run, RunError};

use crate::support::{Script, Shop};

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
