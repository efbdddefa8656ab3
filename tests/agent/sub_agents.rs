//! An agent as another's tool.

use serde_json::json;
use toolwright::agent::{Agent, AgentErrorKind, Budget, Outcome};
use toolwright::journal::RunStatus;
use toolwright::testing::{Reply, ScriptedModel, crash_test};
use toolwright::wire::Usage;
use toolwright::{Decision, Journal, Runtime, Tool};

use crate::looping::answer;
use crate::support::{Till, call, hand_over_tool, heard, of_type, order_tool, price_tool, refund_tool};

fn clerk<O>(agent: Agent<ScriptedModel, O>) -> Tool {
    agent.into_tool("clerk", "Have the clerk do it.", [price_tool(), order_tool(), refund_tool()])
}

fn office(clerk: Tool, till: &Till, journal: Journal) -> Runtime {
    Runtime::builder().tools([clerk, hand_over_tool()]).state(till.clone()).journal(journal).build().unwrap()
}

/// Delegates, and then repeats what it was told.
fn manager() -> Agent<ScriptedModel> {
    Agent::new(ScriptedModel::from_fn(|asked| {
        match asked.results() {
            [] => Reply::call("clerk", json!({"task": "Swap it"})),
            [.., (_, told)] => Reply::text(told),
        }
        .with_usage(Usage::new(10, 0))
    }))
}

fn swapper() -> ScriptedModel {
    ScriptedModel::from_fn(|asked| {
        match asked.results().len() {
            0 => call("price", "tea").and_call("order", json!({"item": "tea"})),
            2 => call("refund", "cake"),
            _ => Reply::text("Swapped"),
        }
        .with_usage(Usage::new(100, 0))
    })
}

#[tokio::test]
async fn its_approval_suspends_the_parent_and_its_events_and_usage_are_the_runs() {
    let (till, journal) = (Till::default(), Journal::memory());
    let runtime = || office(clerk(Agent::new(swapper())), &till, journal.clone());
    let events = heard(manager().send(runtime().run("1"), "Swap")).await;
    assert_eq!(of_type(&events, "called", "slot"), ["1.0", "1.0/2", "1.0/3", "1.0/5"]);
    assert_eq!(of_type(&events, "ended", "slot"), ["1.0/2", "1.0/3"]);
    assert_eq!(of_type(&events, "arguments", "slot").last().unwrap(), "1.0/5");
    assert_eq!(of_type(&events, "asking", "within"), [json!(null), json!("1.0"), json!("1.0")]);

    let waits = journal.report("1").await.unwrap().waits();
    journal.answer(&waits[0], Decision::Approve).await.unwrap();
    let events = heard(manager().proceed(runtime().run("1"))).await;
    assert_eq!(of_type(&events, "text", "within"), [json!("1.0"), json!(null)]);
    assert_eq!(of_type(&events, "finished", "text"), ["Swapped"]);
    assert_eq!(journal.report("1").await.unwrap().usage(), Usage::new(320, 0));
    assert_eq!(till.log(), ["price tea", "order tea", "refund cake"]);
}

#[tokio::test]
async fn the_parents_budget_stops_it_and_its_effects_roll_back_with_the_run() {
    let till = Till::default();
    let runtime = office(clerk(Agent::new(swapper())), &till, Journal::memory());
    let manager = manager().budget(Budget::tokens(100)).rollback_on_failure(true);
    let error = manager.send(runtime.run("1"), "Swap").outcome().await.unwrap_err();
    assert_eq!(error.kind(), AgentErrorKind::Budget);
    assert_eq!(runtime.journal().unwrap().report("1").await.unwrap().usage(), Usage::new(110, 0));
    assert_eq!(till.log(), ["price tea", "order tea", "cancel tea"]);
}

#[tokio::test]
async fn its_own_budget_fails_only_its_call() {
    let till = Till::default();
    let clerk = clerk(Agent::new(swapper()).budget(Budget::requests(1)).rollback_on_failure(true));
    let told = answer(manager().send(office(clerk, &till, Journal::memory()).run("1"), "Go").outcome().await.unwrap());
    assert!(told.contains("budget of 1 requests") && told.contains("undone: order"), "{told}");
}

#[tokio::test(start_paused = true)]
async fn it_reaches_only_its_own_tools_outlasts_a_rate_limit_and_answers_with_its_type() {
    let (till, answers) = (Till::default(), Reply::call("final_answer", json!({"answer": [250]})));
    let model = ScriptedModel::new([call("hand_over", "tea"), Reply::rate_limit(), answers]);
    let runtime = office(clerk(Agent::new(model.clone()).output::<Vec<u32>>()), &till, Journal::memory());
    assert_eq!(runtime.call("clerk", r#"{"task":"Hand it over"}"#).await.output(), Some(json!([250])));
    assert!(model.requests()[2].results()[0].1.contains("no tool named") && till.log().is_empty());
}

#[tokio::test(start_paused = true)]
async fn no_crash_repeats_one_of_its_effects() {
    crash_test(async |trial| {
        let till = Till::default();
        let swap = async |journal: Journal| {
            let run = office(clerk(Agent::new(swapper())), &till, journal.clone()).run("1").open().await.unwrap();
            while let Outcome::Waiting(waits) = manager().run(&run, "Swap").await.unwrap() {
                journal.answer(&waits[0], Decision::Approve).await.unwrap();
            }
            run.status()
        };
        let status = trial.run(swap).await;
        let count = |line| till.log().iter().filter(|it| *it == line).count();
        let made = [count("order tea"), count("refund cake")];
        assert!(made == [1, 1] || status == RunStatus::InDoubt && made.iter().all(|it| *it <= 1), "{status} {made:?}");
    })
    .await;
}
