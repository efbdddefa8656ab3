//! The mirror of a run's messages.

use std::time::Duration;

use toolwright::agent::{Agent, Conversations, Outcome};

use crate::support::{Script, Shop, calls, says};

/// Runs a loop until its model fails, waits for the entry to expire, and resumes it.
pub async fn expired_entry_is_rebuilt(store: Conversations, lifetime: Duration) {
    let (shop, store) = (Shop::new(), store.expire_after(lifetime));
    let (before, after) = (Script::new([calls(&[("order", "tea")])]), Script::new([says("Done")]));
    let run = shop.open().await;
    Agent::new(&before).conversations(store.clone()).run(&run, "Tea").await.unwrap_err();
    assert_eq!(store.load(&run).await.unwrap().as_ref(), before.asked().last());
    run.close().await.unwrap();

    tokio::time::sleep(lifetime + Duration::from_millis(50)).await;
    let run = shop.open().await;
    assert_eq!(store.load(&run).await.unwrap(), None);
    let outcome = Agent::new(&after).conversations(store.clone()).resume(&run).await.unwrap();
    assert!(matches!(outcome, Outcome::Answered(_)));
    assert_eq!(after.asked().last(), before.asked().last());
    assert_eq!(shop.till.log(), ["order tea"]);

    assert_eq!(store.load(&run).await.unwrap().map(|messages| messages.len()), Some(4));
}

#[tokio::test(start_paused = true)]
async fn an_expired_entry_is_rebuilt_from_the_journal() {
    expired_entry_is_rebuilt(Conversations::memory(), Duration::from_secs(60)).await;
}

#[tokio::test]
async fn a_kept_entry_is_continued_and_not_doubled() {
    let (run, store) = (Shop::new().open().await, Conversations::memory());
    let (before, after) = (Script::new([calls(&[("order", "tea")])]), Script::new([]));
    Agent::new(&before).conversations(store.clone()).run(&run, "Tea").await.unwrap_err();
    Agent::new(&after).conversations(store).resume(&run).await.unwrap_err();
    assert_eq!(after.asked().last(), before.asked().last());
}

#[tokio::test]
async fn the_entry_of_another_journals_run_with_the_same_id_is_not_used() {
    let store = Conversations::memory();
    for prompt in ["Tea", "Cake"] {
        let model = Script::new([]);
        Agent::new(&model).conversations(store.clone()).run(&Shop::new().open().await, prompt).await.unwrap_err();
        assert_eq!(model.last_told(), prompt);
    }
}

#[tokio::test]
async fn scopes_never_share_an_entry() {
    let (shop, store) = (Shop::new(), Conversations::memory());
    let open = async |scope, id| shop.runtime.run(id).scope(scope).open().await.unwrap();
    Agent::new(Script::new([])).conversations(store.clone()).run(&open("a:b", "c").await, "Tea").await.unwrap_err();
    assert_eq!(store.load(&open("a", "b:c").await).await.unwrap(), None);
}

#[cfg(feature = "redis")]
#[tokio::test]
async fn an_unreachable_store_is_an_error_before_the_model_is_asked() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let store = Conversations::redis(format!("redis://:hunter2@{}", listener.local_addr().unwrap())).unwrap();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let model = Script::new([says("Hello")]);
    let error = Agent::new(&model).conversations(store).run(&Shop::new().open().await, "Hi").await.unwrap_err();
    assert_eq!(error.kind(), toolwright::agent::AgentErrorKind::Store);
    assert!(model.asked().is_empty() && !format!("{error:?}").contains("hunter2"));
    assert!(!Conversations::redis("http://:hunter2@host").unwrap_err().to_string().contains("hunter2"));
}
