//! A stored run against today's tools.

use serde_json::json;
use toolwright::agent::{Agent, Outcome};
use toolwright::journal::RunReport;
use toolwright::testing::{Reply, ScriptedModel, replay};
use toolwright::{Decision, Tool, tool};

use crate::looping::answer;
use crate::support::{Shop, call, price_tool};

async fn stored() -> RunReport {
    let shop = Shop::new();
    let replies = [call("price", "tea"), call("order", "tea"), call("refund", "cake"), Reply::text("Done")];
    let (agent, run) = (Agent::new(ScriptedModel::new(replies)), shop.open().await);
    let Ok(Outcome::Waiting(waits)) = agent.run(&run, "Swap").await else { panic!("no wait") };
    shop.runtime.decide(&waits[0], Decision::ApproveWith(json!({"item": "bun"}))).await.unwrap();
    answer(agent.resume(&run).await.unwrap());
    shop.runtime.journal().unwrap().report("visit").await.unwrap()
}

#[tokio::test]
async fn the_same_tools_run_again_with_the_stored_answers_and_nothing_differs() {
    let shop = Shop::new();
    assert_eq!(replay(&stored().await, &shop.open().await).await.unwrap(), []);
    assert_eq!(shop.till.log(), ["price tea", "order tea", "refund bun"]);
}

#[tokio::test]
async fn a_changed_result_a_lost_tool_and_a_lost_approval_are_each_named() {
    /// The price of an item.
    #[tool(name = "price", effects(read))]
    async fn dearer(item: &str) -> usize {
        item.len() * 100
    }
    /// Refund an item.
    #[tool]
    async fn refund(item: &str) {
        assert_eq!(item, "cake");
    }
    let run = Shop::new().runtime.run("today").tools([dearer_tool(), refund_tool()]).open().await.unwrap();
    let found = replay(&stored().await, &run).await.unwrap();
    assert_eq!(found[0].to_string(), "call 1.0 of `price`: output was 250, and is 300");
    let has = |tool, aspect, today| found.iter().any(|it| it.tool == tool && it.aspect == aspect && it.today == today);
    assert!(has("order", "status", json!("invalid")) && has("refund", "approval", json!(false)), "{found:#?}");
}

#[tokio::test]
async fn a_new_approval_is_cancelled_and_named() {
    let (shop, asking): (_, Tool) = (Shop::new(), price_tool().to_builder().approval().build());
    let found =
        replay(&stored().await, &shop.runtime.run("today").tools([asking]).open().await.unwrap()).await.unwrap();
    assert_eq!(found[0].to_string(), "call 1.0 of `price`: approval was false, and is true");
    assert!(shop.till.log().is_empty());
}
