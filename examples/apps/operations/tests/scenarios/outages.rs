//! Something that the operation needs is broken, and is then mended.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};
use toolwright::agent::AgentErrorKind::{CallFailed, Publication, Run, Store};
use toolwright::{Context, Effect, Tool, ToolError};
use toolwright_operations::Example;
use toolwright_operations::examples::code::run_code_tool;

use crate::relay::Fault;
use crate::world::World;

#[tokio::test]
async fn without_redis_the_model_is_not_asked() {
    let world = World::start(Example::Database).await;
    world.redis.set(Fault::Down);
    world.fails(Store, "conversation store").await;
    assert_eq!(world.model.calls(), 0);
    world.completes(1).await;
}

#[tokio::test]
async fn without_the_journals_tables_the_model_is_not_asked() {
    let world = World::start(Example::Database).await;
    let run = world.open().await;
    let journal = Connection::open(world.host.folder.journal()).unwrap();
    let mut listing = journal.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").unwrap();
    let tables: Vec<String> = listing.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    let rename = |from: &str, to: &str| {
        for table in &tables {
            journal.execute_batch(&format!("ALTER TABLE {from}{table} RENAME TO {to}{table}")).unwrap();
        }
    };
    rename("", "gone_");
    world.assert_failed(world.operation().run(&run, world.host.example.task()).await, Run, "journal");
    assert_eq!(world.model.calls(), 0);
    rename("gone_", "");
    drop(run);
    world.completes(1).await;
}

#[tokio::test]
async fn a_query_that_fails_is_retried_from_the_stored_plan() {
    let world = World::start(Example::Database).await;
    world.shop_database().execute_batch("ALTER TABLE orders RENAME TO gone").unwrap();
    world.fails(CallFailed, "the database cannot be read").await;
    world.shop_database().execute_batch("ALTER TABLE gone RENAME TO orders").unwrap();
    world.completes(1).await;
}

#[tokio::test]
async fn an_unavailable_api_is_retried_from_the_stored_plan() {
    let world = World::start(Example::Api).await;
    let answer = "HTTP/1.1 503 Service Unavailable\r\ncontent-length: 0\r\n\r\n";
    world.service.set(Fault::Refuse { request: "GET", answer });
    assert_eq!(world.fails(CallFailed, "503").await.record().unwrap().attempts(), 3);
    world.completes(1).await;
}

#[tokio::test]
async fn refused_mail_is_sent_once_from_the_stored_plan() {
    let world = World::start(Example::Mail).await;
    world.service.set(Fault::Refuse { request: "DATA", answer: "451 4.3.0 Try again later\r\n" });
    assert!(world.fails(CallFailed, "451").await.record().unwrap().had_no_effect());
    assert!(world.inbox().await.is_empty());
    world.completes(1).await;
}

#[tokio::test]
async fn a_crm_write_in_doubt_is_not_repeated() {
    let world = World::start(Example::Crm).await;
    world.service.set(Fault::LoseAnswer { request: "PATCH", then_down: true });
    assert!(world.fails(CallFailed, "lost").await.record().unwrap().is_in_doubt());
    world.assert_ticket_changed_once();
    world.completes(1).await;
}

#[tokio::test]
async fn a_lost_answer_is_reconciled_at_once_if_the_receiver_is_up() {
    for (example, request) in [(Example::Crm, "PATCH"), (Example::Mail, "\r\n.\r\n")] {
        let world = World::start(example).await;
        world.service.set(Fault::LoseAnswer { request, then_down: false });
        assert_eq!(json!(world.attempt().await.unwrap())["report"]["evidence"]["attempts"], 1);
        assert!(world.service.fault() == Fault::None, "no answer was lost");
        world.completes(1).await;
    }
}

#[tokio::test]
async fn a_draft_that_is_a_link_fails_until_it_is_a_file() {
    let world = World::start(Example::Files).await;
    let workspace = world.host.folder.workspace();
    fs::rename(workspace.join("draft.txt"), workspace.join("other.txt")).unwrap();
    std::os::unix::fs::symlink("other.txt", workspace.join("draft.txt")).unwrap();
    world.fails(CallFailed, "not a valid draft").await;
    assert!(!workspace.join("final.txt").exists());
    fs::rename(workspace.join("other.txt"), workspace.join("draft.txt")).unwrap();
    world.completes(1).await;
}

#[tokio::test]
async fn a_program_that_fails_leaves_the_stored_plan_intact() {
    let world = World::start(Example::Code).await;
    let swapped = async |_: Value, ctx: Context| -> Result<Value, ToolError> {
        run_code_tool().call(json!({ "code": "raise RuntimeError('swapped in')" }), &ctx).await
    };
    let real = run_code_tool();
    let tool =
        Tool::builder("run_code", real.description().to_owned(), swapped).input_schema(real.input_schema().clone());
    let tool = tool.effects([Effect::Execute]).idempotent().verify(async |_, _, _| Ok(())).build();
    let run = world.host.open(&world.host.runtime_with(vec![tool]).await.unwrap()).await.unwrap();
    world.assert_failed(world.attempt_with(world.operation(), run).await, CallFailed, "exit status: 1");
    world.completes(1).await;
}

#[tokio::test]
async fn after_a_failed_publication_the_rerun_only_publishes() {
    let world = World::start(Example::Api).await;
    let artifacts = world.host.folder.report().parent().unwrap().to_owned();
    fs::write(&artifacts, "in the way").unwrap();
    world.fails(Publication, "operation.json").await;
    assert_eq!(world.service.count("GET /rates/USD"), 1);
    fs::remove_file(artifacts).unwrap();
    world.completes(1).await;
}
