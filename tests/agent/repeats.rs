//! A model that goes round in circles, and one that only seems to.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Map, Value};
use toolwright::agent::{Agent, AgentErrorKind};
use toolwright::wire::Turn;
use toolwright::{Call, Dialect, Effect, Runtime, Tool};

use crate::looping::answer;
use crate::support::{Script, Shop, calls, says};

#[tokio::test]
async fn a_repeated_call_is_refused_once_and_then_stops_the_loop() {
    let shop = Shop::new();
    let spellings = [r#"{"item":"tea"}"#, r#"{ "item": "tea" }"#].into_iter().cycle().take(9);
    let model =
        Script::new(spellings.map(|text| Turn::from_calls(Dialect::OpenAiChat, "", [Call::new("order", text)])));
    let error = Agent::new(&model).max_repeats(2).run(&shop.open().await, "Tea").await.unwrap_err();
    assert_eq!((error.kind(), model.asked().len()), (AgentErrorKind::Stuck, 4));
    assert!(model.last_told().contains("was not run"));
    assert_eq!(shop.till.log(), ["order tea"; 2]);
}

#[tokio::test]
async fn another_turn_in_between_is_no_repeat() {
    let shop = Shop::new();
    let (tea, cake) = (calls(&[("price", "tea"), ("price", "tea")]), calls(&[("price", "cake")]));
    let model = Script::new([tea.clone(), cake, tea, says("Done")]);
    answer(Agent::new(&model).max_repeats(1).run(&shop.open().await, "Prices?").await.unwrap());
    assert_eq!(shop.till.log().len(), 5);
}

/// Whether a model gets to its answer after twelve turns of these tools in turn, and how many calls were run.
async fn circling(names: &[&str]) -> (bool, u32) {
    let count = Arc::new(AtomicU32::new(0));
    let tool = |name: &'static str, changes: bool| {
        let count = count.clone();
        let run = move |_: Map<String, Value>, _| {
            std::future::ready(Ok(count.fetch_add(1, Ordering::Relaxed) * u32::from(changes)))
        };
        Tool::builder(name, "Do it.", run)
    };
    let tools = [
        tool("progress", true).effects([Effect::Read]).build(),
        tool("constant", false).effects([Effect::Read]).build(),
        tool("lock", true).effects([Effect::Write]).build(),
        tool("unlock", true).build(),
        tool("wait", false).repeatable().build(),
    ];
    let run = Runtime::builder().tools(tools).build().unwrap().run("r").open().await.unwrap();
    let turns = names.iter().cycle().take(12).map(|name| calls(&[(name, "it")]));
    let ended = Agent::new(Script::new(turns.chain([says("Done")]))).run(&run, "Go").await;
    assert!(ended.as_ref().err().is_none_or(|error| error.kind() == AgentErrorKind::Stuck));
    (ended.is_ok(), count.load(Ordering::Relaxed))
}

#[tokio::test]
async fn polling_goes_on_while_the_result_changes() {
    for names in [&["progress"][..], &["wait"], &["lock", "progress"]] {
        assert_eq!(circling(names).await, (true, 12), "{names:?}");
    }
    assert_eq!(circling(&["constant"]).await, (false, 3));
}

#[tokio::test]
async fn writes_are_limited_whatever_they_return_also_when_they_alternate() {
    assert_eq!(circling(&["lock"]).await, (false, 3));
    assert_eq!(circling(&["lock", "unlock"]).await, (false, 6));
    assert_eq!(circling(&["lock", "constant", "unlock"]).await.1, 9);
}
