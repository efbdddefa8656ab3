//! How a remote call fails, and whether that leaves a doubt.

use std::time::Duration;

use serde_json::json;
use toolwright::temporal::TaskQueue;
use toolwright::{Context, Reconciled, Record, Runtime, Status, Tool, ToolError, tool};

use crate::support::Temporal;

/// Fail as asked.
#[tool(effects(write), retry(max_attempts = 2, base_delay = "1ms"))]
async fn fail(how: &str) -> Result<(), ToolError> {
    Err(match how {
        "permanent" => ToolError::permanent("no").with_cause("the card has expired"),
        "transient" => ToolError::transient("not now"),
        "later" => ToolError::transient("not today").retry_after(Duration::from_hours(24)),
        "failed" => ToolError::failed("exit 2"),
        "fatal" => ToolError::transient("no quota").fatal(),
        "unknown" => ToolError::unknown("who knows"),
        "missing" => std::io::Error::from(std::io::ErrorKind::NotFound).into(),
        "panic" => panic!("on purpose"),
        other => other.into(),
    })
}

/// Repeat a text.
#[tool(effects(write), retry(max_attempts = 2, base_delay = "1ms"))]
async fn repeat(text: &str, times: usize) -> String {
    text.repeat(times)
}

fn essence(record: &Record) -> impl PartialEq + std::fmt::Debug + use<'_> {
    (record.status(), record.error(), record.causes(), record.attempts(), record.is_in_doubt())
}

#[tokio::test]
async fn a_tool_fails_on_a_worker_just_as_it_does_at_home() {
    let temporal = Temporal::start().await;
    let tools = [fail_tool(), fail_tool().to_builder().name("fail_again").idempotent().build()];
    let remote = temporal.both_sides(&tools).await.build().unwrap();
    let local = Runtime::builder().tools(tools).build().unwrap();

    for name in ["fail", "fail_again"] {
        for how in ["permanent", "transient", "later", "failed", "fatal", "unknown", "missing", "panic", "unclassified"]
        {
            let arguments = json!({ "how": how }).to_string();
            let (far, near) = (remote.call(name, &arguments).await, local.call(name, &arguments).await);
            assert_eq!(essence(&far), essence(&near), "{name} {how}");
        }
    }
}

/// Pay, and take longer than allowed.
#[tool(effects(write), timeout = "3s", reconcile = never_found, retry(base_delay = "1ms"))]
fn pay_slowly() {
    std::thread::sleep(Duration::from_secs(5));
}

async fn never_found(_: &PaySlowlyArgs, _: &Context) -> Result<Reconciled<()>, ToolError> {
    Ok(Reconciled::Absent)
}

#[tokio::test]
async fn a_write_whose_thread_may_still_run_on_a_worker_is_not_made_again() {
    let temporal = Temporal::start().await;
    let runtime = temporal.both_sides(&[pay_slowly_tool()]).await.settling_time(Duration::ZERO).build().unwrap();
    // A worker that is slow to start takes no call in time, and such a call has no effect.
    let mut record = runtime.call("pay_slowly", "{}").await;
    if record.status() != Status::Timeout {
        record = runtime.call("pay_slowly", "{}").await;
    }
    assert_eq!((record.status(), record.is_in_doubt()), (Status::Timeout, true), "{record:?}");
}

#[tokio::test]
async fn the_payload_limit_is_named_for_arguments_and_for_outputs() {
    let temporal = Temporal::start().await;
    let runtime = temporal.both_sides(&[repeat_tool()]).await.build().unwrap();
    let call = async |length, times| {
        runtime.call("repeat", json!({ "text": "x".repeat(length), "times": times }).to_string()).await
    };

    assert!(call((2 << 20) - 1_000, 1).await.is_success());
    let (sent, returned) = (call(2 << 20, 0).await, call(1, 2 << 20).await);
    for record in [&sent, &returned] {
        assert!(record.error().unwrap().contains("Temporal's payload limit is 2097152"), "{:?}", record.error());
        assert_eq!((record.attempts(), record.is_in_doubt()), (1, false));
    }
    assert!(sent.had_no_effect() && !returned.had_no_effect());
}

#[tokio::test]
async fn a_call_that_never_started_is_retried_and_leaves_no_doubt() {
    let mut temporal = Temporal::start().await;
    let hasty = temporal.queue().queue_timeout(Duration::from_secs(2)).connect().await.unwrap();
    let queue = temporal.queue().connect().await.unwrap();
    let expect = async |queue: &TaskQueue, tool: Tool, cause: &str| {
        let (name, tools) = (tool.name().to_owned(), queue.remote([tool]));
        let record = Runtime::builder().tools(tools).build().unwrap().call(&name, r#"{"text":"x","times":1}"#).await;
        assert!(record.error().unwrap().contains(cause), "{record:?}");
        assert_eq!((record.status(), record.attempts(), record.had_no_effect()), (Status::Failed, 2, true));
    };

    expect(&hasty, repeat_tool(), "no worker took the call").await;
    tokio::spawn(queue.worker([repeat_tool()]).serve(std::future::pending()));
    expect(&queue, repeat_tool().to_builder().version("2").build(), "has version none of this tool, not 2").await;
    expect(&queue, repeat_tool().to_builder().name("other").build(), "does not have this tool").await;
    temporal.kill().await;
    // A request on a connection that has only just broken might have arrived.
    tokio::time::sleep(Duration::from_millis(500)).await;
    expect(&queue, repeat_tool(), "Temporal cannot take the call now").await;
}

#[tokio::test]
async fn wrong_settings_are_found_when_connecting() {
    let temporal = Temporal::start().await;
    for (queue, cause) in [
        (temporal.queue().namespace("nowhere"), "nowhere"),
        (temporal.queue().api_key("hunter2"), "needs an https:// URL"),
        (temporal.queue().heartbeat_timeout(Duration::ZERO), "`heartbeat_timeout`"),
        (TaskQueue::builder("localhost:7233", "tests"), "must be like http://"),
    ] {
        assert!(!format!("{queue:?}").contains("hunter2"));
        let error = queue.connect().await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
