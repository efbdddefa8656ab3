use std::collections::BTreeSet;

use serde_json::{Value, json};
use tokio::time::Instant;
use toolwright::{Call, Context, Runtime, Status, ToolError, tool};

use crate::scripted::*;

struct Greeting(&'static str);

/// Describe the context.
#[tool(timeout = "7s")]
async fn describe(#[state] greeting: &Greeting, #[context] context: &Context) -> Value {
    json!({
        "greeting": greeting.0,
        "scope": context.scope(),
        "agent": context.agent_id(),
        "conversation": context.conversation_id(),
        "metadata": context.metadata(),
        "iteration": context.iteration(),
        "attempt": context.attempt(),
        "secondsLeft": context.deadline().map(|deadline| (deadline - Instant::now()).as_secs()),
    })
}

/// Note the idempotency key, and fail at first.
#[tool(compensate = note_undo_key)]
async fn note_key(amount: u32, #[state] keys: &Log, #[context] context: &Context) -> Result<u32, ToolError> {
    keys.write(context.idempotency_key());
    if context.attempt() == 1 { Err(ToolError::transient("busy")) } else { Ok(amount) }
}

async fn note_undo_key(_: &NoteKeyArgs, _: &u32, context: &Context) -> Result<(), ToolError> {
    context.state::<Log>()?.write(context.idempotency_key());
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_tool_sees_its_run() {
    let runtime =
        Runtime::builder().tools([describe_tool()]).state(Greeting("hello")).agent_id("clerk").build().unwrap();
    let run =
        runtime.run("task").scope("acme").conversation_id("chat-1").metadata("locale", "nb").state(Greeting("hei"));
    let run = run.open().await.unwrap();
    done(&run, calls(&["describe"])).await;
    assert_eq!(
        done(&run, calls(&["describe"])).await[0].output().unwrap(),
        json!({
            "greeting": "hei", "scope": "acme", "agent": "clerk", "conversation": "chat-1",
            "metadata": { "locale": "nb" }, "iteration": 2, "attempt": 1, "secondsLeft": 7,
        })
    );
    assert_eq!(runtime.call("describe", "{}").await.output().unwrap()["greeting"], "hello");
}

#[tokio::test]
async fn a_tool_can_be_tested_without_a_runtime() {
    let context = Context::builder().state(Greeting("hi")).iteration(4).build();
    let output = describe_tool().call(json!({}), &context).await.unwrap();
    assert_eq!((&output["greeting"], &output["iteration"]), (&json!("hi"), &json!(4)));

    let error = note_key_tool().call(json!({ "amount": -1 }), &context).await.unwrap_err();
    assert!(error.message().contains("/amount"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn the_idempotency_key_survives_attempts_and_differs_for_all_else() {
    let keys = Log::new();
    let runtime = Runtime::builder().tools([note_key_tool()]).state(keys.clone()).build().unwrap();
    let pay = |amount: u32| Call::new("note_key", json!({ "amount": amount }).to_string());
    for (scope, id, amount) in [("a", "one", 1), ("b", "one", 1), ("a", "two", 1), ("a", "one", 2)] {
        let run = runtime.run(id).scope(scope).open().await.unwrap();
        assert_eq!(statuses(&done(&run, [pay(amount), pay(amount)]).await), [Status::Success; 2]);
    }
    runtime.call("note_key", pay(1).arguments()).await;
    runtime.call("note_key", pay(1).arguments()).await;
    let first = keys.lines();
    assert!(first.chunks(2).all(|attempts| attempts[0] == attempts[1]));
    assert_eq!(first.iter().collect::<BTreeSet<_>>().len(), 10);

    let redelivered = runtime.run("one").scope("a").open().await.unwrap();
    done(&redelivered, [Call::new("note_key", r#"{ "amount" : 1 }"#).with_id("another id")]).await;
    redelivered.rollback().await.unwrap();
    let [.., again, undo] = &keys.lines()[..] else { panic!("no keys") };
    assert_eq!(*again, first[0]);
    assert!(!first.contains(undo));
}
