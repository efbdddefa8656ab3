//! The events of a run that is sent.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::agent::{Agent, AgentErrorKind, Model};
use toolwright::journal::RunOutcome;
use toolwright::testing::{Reply, ScriptedModel};
use toolwright::wire::Usage;
use toolwright::{Context, Decision, Journal, Runtime, tool};

use crate::support::{Script, Shop, call, heard, of_type, says};

/// Sign in.
#[tool(effects(read))]
async fn sign_in(user: &str, #[arg(secret)] password: &str, #[context] context: &Context) -> String {
    context.progress("checking");
    tokio::time::sleep(Duration::from_secs(5)).await;
    format!("{user} has {password}")
}

fn office() -> Runtime {
    Runtime::builder().tools([sign_in_tool()]).journal(Journal::memory()).build().unwrap()
}

fn signing_in() -> Agent {
    let call = Reply::call("sign_in", json!({"user": "ada", "password": "correct horse"}));
    Agent::new(ScriptedModel::new([call, Reply::text("Done")]).boxed())
}

#[tokio::test]
async fn one_feed_tells_all_in_order() {
    let first = Reply::text("One moment.").with_reasoning("Ask.").and_call("price", json!({"item": "tea"}));
    let replies = [first.with_usage(Usage::new(10, 2)), Reply::text("2.50").with_usage(Usage::new(20, 1))];
    let events = heard(Agent::new(ScriptedModel::new(replies)).send(Shop::new().runtime.run("1"), "Tea?")).await;

    let usage = |input, output| json!(Usage::new(input, output));
    let expected = json!([
        {"type": "began", "run": {"scope": "", "id": "1"}},
        {"type": "asking", "turn": 1},
        {"type": "reasoning", "text": "Ask."},
        {"type": "text", "text": "One "},
        {"type": "text", "text": "moment."},
        {"type": "arguments", "slot": "1.0", "tool": "price", "text": "{\"item\":"},
        {"type": "arguments", "slot": "1.0", "tool": "price", "text": "\"tea\"}"},
        {"type": "usage", "model": "scripted", "usage": usage(10, 2), "total": usage(10, 2)},
        {"type": "called", "slot": "1.0", "tool": "price", "arguments": {"item": "tea"}},
        {"type": "started", "slot": "1.0", "tool": "price", "attempt": 1},
        {"type": "ended", "slot": "1.0", "record": events[10]["record"]},
        {"type": "asking", "turn": 2},
        {"type": "text", "text": "2.50"},
        {"type": "usage", "model": "scripted", "usage": usage(20, 1), "total": usage(30, 3)},
        {"type": "finished", "outcome": "answered", "text": "2.50", "usage": usage(30, 3)},
    ]);
    assert_eq!(Value::from(events.clone()), expected);
    assert_eq!(events[10]["record"]["output"], 250);
}

#[tokio::test]
async fn a_model_that_does_not_stream_has_its_text_told_whole_and_needs_no_journal() {
    let runtime = Runtime::builder().build().unwrap();
    let events = heard(Agent::new(Script::new([says("Hello there")])).send(runtime.run("1"), "Hi")).await;
    assert_eq!(of_type(&events, "text", "text"), ["Hello there"]);
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_in_no_event() {
    let events = heard(signing_in().send(office().run("1"), "Go")).await;
    assert!(!json!(events).to_string().contains("horse"), "{events:#?}");
    assert_eq!(of_type(&events, "called", "arguments")[0]["user"], "ada");
    assert_eq!(of_type(&events, "progress", "update"), ["checking"]);
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_leaves_does_not_stop_the_run_and_one_that_cancels_does() {
    let runtime = office();
    drop(signing_in().send(runtime.run("left"), "Go"));
    let cancelled = signing_in().send(runtime.run("cancelled"), "Go");
    tokio::time::sleep(Duration::from_secs(1)).await;
    cancelled.canceller()();
    assert_eq!(of_type(&heard(cancelled).await, "finished", "outcome"), ["cancelled"]);
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert_eq!(runtime.journal().unwrap().report("left").await.unwrap().outcome(), Some(&RunOutcome::Answered));
}

#[tokio::test]
async fn proceeding_tells_only_what_is_new() {
    let shop = Shop::new();
    let agent = Agent::new(ScriptedModel::new([call("order", "tea"), call("refund", "cake"), Reply::text("Done")]));
    let events = heard(agent.send(shop.runtime.run("1"), "Swap")).await;
    let waits = of_type(&events, "finished", "waits").remove(0);
    assert_eq!(of_type(&events, "awaiting_approval", "wait"), [waits[0].clone()]);

    shop.runtime.decide(&serde_json::from_value(waits[0].clone()).unwrap(), Decision::Approve).await.unwrap();
    let events = heard(agent.proceed(shop.runtime.run("1"))).await;
    let types: Vec<_> = events.iter().map(|event| &event["type"]).collect();
    assert_eq!(types, ["began", "started", "ended", "asking", "text", "usage", "finished"]);
    assert_eq!(shop.till.log(), ["order tea", "refund cake"]);
}

#[tokio::test]
async fn an_unknown_run_and_a_panic_each_finish_the_feed() {
    let (shop, agent) = (Shop::new(), Agent::new(ScriptedModel::from_fn(|_| panic!("on purpose"))));
    assert_eq!(agent.proceed(shop.runtime.run("none")).outcome().await.unwrap_err().kind(), AgentErrorKind::Run);
    assert!(shop.runtime.journal().unwrap().report("none").await.is_err());
    assert_eq!(of_type(&heard(agent.send(shop.runtime.run("1"), "Hi")).await, "finished", "outcome"), ["failed"]);
    shop.runtime.run("1").open().await.unwrap();
}
