//! A plan or a request that must not be carried out.

use serde_json::{Value, json};
use toolwright::RunError;
use toolwright::agent::AgentErrorKind::{Cancelled, InputChanged, PlanRefused, Tools};
use toolwright_operations::Example;

use crate::world::World;

/// The refused plan runs nothing and is not stored, so the rerun asks the model again.
async fn refuse(example: Example, words: &str, alter: impl FnOnce(&mut Value)) -> World {
    let world = World::start(example).await;
    world.model.alter_call(alter);
    world.fails(PlanRefused, words).await;
    assert_eq!(world.records().await, json!([]));
    world
}

#[tokio::test]
async fn a_tool_that_is_not_offered_is_refused() {
    let world = refuse(Example::Selection, "refund_payment", |call| call["name"] = json!("refund_payment")).await;
    world.completes(2).await;
}

#[tokio::test]
async fn the_wrong_choice_of_tool_is_refused() {
    let other = json!({ "name": "inventory_lookup", "arguments": { "sku": "LAMP-7" } });
    refuse(Example::Selection, "use another tool", |call| *call = other).await.completes(2).await;
}

#[tokio::test]
async fn a_changed_weight_is_refused() {
    let world =
        refuse(Example::Parameters, "`weight` must be 4", |call| call["arguments"]["weight"] = json!(999)).await;
    world.completes(2).await;
}

#[tokio::test]
async fn an_output_outside_the_workspace_is_refused() {
    let world = refuse(Example::Files, "/output", |call| call["arguments"]["output"] = json!("../final.txt")).await;
    assert!(!world.host.folder.workspace().join("../final.txt").exists());
    world.completes(2).await;
}

#[tokio::test]
async fn a_changed_recipient_is_refused() {
    let world =
        refuse(Example::Mail, "`to` must be", |call| call["arguments"]["to"] = json!("other@example.com")).await;
    assert!(world.inbox().await.is_empty());
    world.completes(2).await;
}

#[tokio::test]
async fn a_call_written_as_prose_is_refused() {
    let world = World::start(Example::Api).await;
    world.model.alter_message(|message| {
        *message = json!({ "role": "assistant", "content": message["tool_calls"][0]["function"].to_string() });
    });
    world.fails(PlanRefused, "exactly one tool call").await;
    world.completes(2).await;
}

#[tokio::test]
async fn a_refusal_sent_back_lets_the_model_correct_its_plan() {
    let world = World::start(Example::Parameters).await;
    world.model.alter_call(|call| call["arguments"]["weight"] = json!(999));
    let progress = world.attempt_with(world.operation().corrections(1), world.open().await).await;
    assert_eq!(json!(progress.unwrap())["status"], "published");
    assert!(world.model.requests()[1]["messages"].to_string().contains("`weight` must be 4, not 999"));
    world.completes(2).await;
}

#[tokio::test]
async fn without_authorization_the_model_is_not_asked_and_the_id_stays_usable() {
    let mut world = World::start(Example::Crm).await;
    world.host.authorized = false;
    world.fails(Tools, "authorized").await;
    assert_eq!((world.model.calls(), world.ticket()), (0, ("open".into(), String::new(), 1, 0)));
    world.host.authorized = true;
    world.completes(1).await;
}

#[tokio::test]
async fn a_cancelled_run_does_not_ask_the_model() {
    let world = World::start(Example::Browser).await;
    let run = world.open().await;
    run.cancel();
    world.assert_failed(world.attempt_with(world.operation(), run).await, Cancelled, "cancelled");
    assert_eq!(world.model.calls(), 0);
    world.completes(1).await;
}

#[tokio::test]
async fn an_id_cannot_be_reused_for_other_terms_or_another_task() {
    let world = World::start(Example::Api).await;
    world.completes(1).await;
    let runtime = world.host.runtime().await.unwrap();
    let reopened = world.host.run(&runtime).request(json!({ "currency": "EUR" })).open().await;
    assert!(matches!(reopened, Err(RunError::RequestChanged(_))));
    let error = world.operation().run(&world.open().await, "Get the exchange rate of EUR.").await.unwrap_err();
    assert_eq!((error.kind(), world.model.calls()), (InputChanged, 1));
}
