//! One process dies of SIGKILL, the conversation expires, and another process finishes.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;
use serde_json::json;
use tokio::process::Command;
use toolwright_operations::Example;

use crate::world::World;

async fn killed_after(moment: &str, example: Example) -> World {
    let world = World::start(example).await;
    let mut worker = Command::new(env!("CARGO_BIN_EXE_killed-worker"));
    let output = worker.args([moment, &world.model.url(), &json!(world.host).to_string()]).output().await.unwrap();
    assert_eq!(output.status.signal(), Some(Signal::KILL.as_raw()), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!((world.published(), world.model.calls()), (None, 1));
    world.expire_conversation().await;
    world
}

#[tokio::test]
async fn mail_sent_before_a_kill_is_not_sent_again() {
    let world = killed_after("effect", Example::Mail).await;
    assert_eq!(world.inbox().await.len(), 1);
    assert_eq!(world.completes(1).await["evidence"]["attempts"], 1);
}

#[tokio::test]
async fn a_ticket_changed_before_a_kill_is_not_changed_again() {
    let world = killed_after("effect", Example::Crm).await;
    world.assert_ticket_changed_once();
    assert_eq!(world.completes(1).await["evidence"]["attempts"], 1);
}

#[tokio::test]
async fn a_note_saved_before_a_kill_is_typed_again_and_is_identical() {
    let world = killed_after("effect", Example::Desktop).await;
    let saved_at = || fs::metadata(world.host.folder.saved_note()).unwrap().modified().unwrap();
    let (first, first_saved_at) = (world.saved_note(), saved_at());
    assert_eq!(world.completes(1).await["evidence"]["attempts"], 2);
    assert!(saved_at() > first_saved_at);
    assert_eq!(world.saved_note(), first);
}

#[tokio::test]
async fn a_plan_stored_before_a_kill_is_not_asked_for_again() {
    let world = killed_after("plan", Example::Browser).await;
    assert_eq!(world.service.count("GET /export"), 0);
    world.completes(1).await;
}

#[tokio::test]
async fn a_result_stored_before_a_kill_is_published_as_it_is() {
    let world = killed_after("result", Example::Files).await;
    let workspace = world.host.folder.workspace();
    let written = || fs::metadata(workspace.join("final.txt")).unwrap().ino();
    let first = written();
    // The tool could not succeed a second time.
    fs::remove_file(workspace.join("draft.txt")).unwrap();
    assert_eq!(world.completes(1).await["evidence"]["attempts"], 1);
    assert_eq!(written(), first);
}
