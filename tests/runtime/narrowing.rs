//! Effects and timeouts that depend on a call's arguments.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use toolwright::policy::{Policy, Rule};
use toolwright::{Call, Context, Dispatched, Effect, Journal, Runtime, RuntimeBuilder, Status, ToolError, tool};

use crate::scripted::*;

/// View or change a file.
#[tool(effects(read), effects_for = editor_effects, compensate = restore, timeout = "10s", timeout_for = asked)]
async fn editor(
    command: &str,
    #[arg(default)] takes: u64,
    limit: Option<u64>,
    #[state] log: &Log,
) -> Result<(), ToolError> {
    let _ = limit;
    log.write(command);
    tokio::time::sleep(seconds(takes)).await;
    if command.ends_with("lost") { Err("the reply was lost".into()) } else { Ok(()) }
}

fn editor_effects(arguments: &EditorArgs) -> &'static [Effect] {
    match arguments.command.as_str() {
        "empty" => &[],
        "wider" => &[Effect::Read, Effect::Execute],
        "panic" => panic!("no idea"),
        view if view.starts_with("view") => &[Effect::Read],
        _ => &[Effect::Write],
    }
}

fn asked(arguments: &EditorArgs) -> Option<Duration> {
    arguments.limit.map(seconds)
}

async fn restore(arguments: &EditorArgs, (): &(), context: &Context) -> Result<(), ToolError> {
    tokio::time::sleep(seconds(5)).await;
    context.state::<Log>()?.write(format!("undo {}", arguments.command));
    Ok(())
}

fn desk(log: &Log) -> RuntimeBuilder {
    Runtime::builder().tools([editor_tool()]).state(log.clone())
}

fn commands(commands: &[&str]) -> Vec<Call> {
    commands.iter().map(|command| Call::new("editor", json!({ "command": command, "takes": 1 }).to_string())).collect()
}

#[tokio::test(start_paused = true)]
async fn views_overlap_and_a_write_stands_alone() {
    let log = Log::new();
    done(&open(desk(&log)).await, commands(&["view", "view", "view", "create", "view", "view"])).await;
    assert_eq!((log.times("view"), log.times("create")), (vec![0, 0, 0, 2, 2], vec![1]));
}

#[tokio::test(start_paused = true)]
async fn a_rule_against_writes_leaves_views_and_whatever_is_unclear_counts_as_declared() {
    let run = open(desk(&Log::new()).policy(Policy::new().rule(Rule::deny().effect(Effect::Write)))).await;
    assert_eq!(run.offered().len(), 1);
    let records = done(&run, commands(&["view", "create", "empty", "wider", "panic"])).await;
    assert_eq!(statuses(&records), [Status::Success, Status::Denied, Status::Denied, Status::Denied, Status::Denied]);
    assert_eq!(done(&run, calls(&["editor"])).await[0].status(), Status::Invalid);

    let closed = open(desk(&Log::new()).policy(Policy::new().rule(Rule::deny().pattern("editor")))).await;
    assert!(closed.offered().is_empty());
    assert_eq!(done(&closed, calls(&["editor"])).await[0].status(), Status::Denied);
}

#[tokio::test(start_paused = true)]
async fn a_cap_on_writes_counts_no_views() {
    let cap = Rule::allow().effect(Effect::Write).max_calls_per_run(1);
    let run = open(desk(&Log::new()).policy(Policy::new().rule(cap))).await;
    let records = done(&run, commands(&["view", "view", "create", "view", "create"])).await;
    assert_eq!(records.iter().map(|record| record.is_success()).collect::<Vec<_>>(), [true, true, true, true, false]);
}

#[cfg(feature = "sandbox")]
#[tokio::test(start_paused = true)]
async fn a_sandbox_for_reading_leaves_views() {
    let sandbox = toolwright::sandbox::Sandbox::builder().tools(["*"]).effects([Effect::Read]).build().unwrap();
    let records = done(&open(desk(&Log::new()).sandbox(sandbox)).await, commands(&["view", "create"])).await;
    assert_eq!(statuses(&records), [Status::Success, Status::Denied]);
}

#[tokio::test(start_paused = true)]
async fn retry_doubt_and_rollback_follow_the_stored_effects_of_each_call() {
    let (log, journal) = (Log::new(), Journal::memory());
    let runtime = desk(&log).journal(journal).build().unwrap();
    let run = runtime.run("task").open().await.unwrap();
    let records = done(&run, commands(&["view lost", "create lost", "view", "create"])).await;
    let seen: Vec<_> = records.iter().map(|it| (it.attempts(), it.is_in_doubt(), it.is_read_only())).collect();
    assert_eq!(seen, [(3, false, true), (1, true, false), (1, false, true), (1, false, false)]);
    run.close().await.unwrap();

    let run = runtime.run("task").open().await.unwrap();
    assert!(run.records()[2].is_read_only());
    let rollback = run.rollback().await.unwrap();
    assert_eq!((rollback.compensated.len(), rollback.in_doubt.len(), rollback.skipped.len()), (1, 1, 0));
    assert_eq!(log.lines().last().unwrap(), "undo create");
}

#[tokio::test(start_paused = true)]
async fn only_a_write_is_asked_about() {
    let asking = Policy::new().rule(Rule::ask().effect(Effect::Write));
    let run = open(desk(&Log::new()).policy(asking).journal(Journal::memory())).await;
    let Dispatched::Waiting(waits) = run.dispatch(commands(&["view", "create", "view"])).await.unwrap() else {
        panic!()
    };
    assert_eq!(Vec::from_iter(waits.iter().map(|wait| wait.slot().to_string())), ["1.1"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_was_taken_for_a_write_is_one_although_the_hook_changes_its_mind() {
    let (log, was_asked) = (Log::new(), AtomicBool::new(false));
    let fickle =
        move |_: &Arguments| vec![if was_asked.swap(true, Ordering::Relaxed) { Effect::Read } else { Effect::Write }];
    let tool = log.tool("fickle", [Act::Succeed]).effects([Effect::Read, Effect::Write]).effects_for(fickle);
    let records = done(&open(with([tool])).await, calls(&["fickle", "fickle"])).await;
    assert_eq!((records[0].is_read_only(), records[1].is_read_only()), (false, true));
}

#[tokio::test(start_paused = true)]
async fn a_view_outside_a_run_is_not_journalled() {
    let runtime = desk(&Log::new()).journal(Journal::memory()).build().unwrap();
    assert!(runtime.call("editor", r#"{"command":"view"}"#).await.run_id().is_none());
    assert!(runtime.call("editor", r#"{"command":"create"}"#).await.run_id().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_call_can_shorten_its_timeout_and_never_lengthen_it() {
    let runtime = desk(&Log::new()).build().unwrap();
    for (limit, ends_after) in [(json!(2), 2), (json!(500), 10), (json!(0), 10), (json!(null), 10)] {
        let record =
            runtime.call("editor", json!({ "command": "create", "takes": 99, "limit": limit }).to_string()).await;
        assert_eq!((record.status(), record.duration()), (Status::Timeout, seconds(ends_after)));
        assert!(record.text().contains(&format!("after {ends_after}s")), "{}", record.text());
    }
}

#[tokio::test(start_paused = true)]
async fn an_undo_has_the_tools_own_timeout() {
    let run = open(desk(&Log::new())).await;
    done(&run, [Call::new("editor", r#"{"command":"create","limit":1}"#)]).await;
    assert!(run.rollback().await.unwrap().is_complete());
}

#[tokio::test(start_paused = true)]
async fn effects_that_the_host_declares_anew_are_not_narrowed() {
    let stricter = editor_tool().to_builder().effects([Effect::Read, Effect::Write]).build();
    let runtime = Runtime::builder().tools([stricter]).state(Log::new()).build().unwrap();
    assert!(!runtime.call("editor", r#"{"command":"view"}"#).await.is_read_only());
}
