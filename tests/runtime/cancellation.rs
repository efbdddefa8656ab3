use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use toolwright::{Effect, Status, Tool, sink};

use crate::scripted::*;

#[tokio::test(start_paused = true)]
async fn a_cancelled_turn_says_which_calls_never_started() {
    let log = Log::new();
    let run = open(with([log.writer("write", [Act::Take(10)])])).await;
    cancel_after(&run, 15);
    let records = done(&run, calls(&["write"; 3])).await;

    assert_eq!(statuses(&records), [Status::Success, Status::Cancelled, Status::Cancelled]);
    assert!(records[1].is_in_doubt() && records[1].text().contains("cancelled while running"));
    assert!(records[2].had_no_effect() && records[2].text().contains("never started"));
    assert_eq!(statuses(&done(&run, calls(&["write"])).await), [Status::Cancelled]);
    assert_eq!(log.lines().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn cancellation_ends_the_wait_between_attempts() {
    let slow_retry = toolwright::Retry::default().with_base_delay(seconds(50));
    let run = open(with([Log::new().writer("write", [Act::Transient]).retry(slow_retry)])).await;
    cancel_after(&run, 5);
    let record = &done(&run, calls(&["write"])).await[0];
    assert_eq!((record.status(), record.duration(), record.had_no_effect()), (Status::Cancelled, seconds(5), true));
    assert!(record.error().unwrap().starts_with("busy"));
}

fn cleaning_up(log: &Log, time: u64) -> Draft {
    let log = log.clone();
    Tool::builder("tool", "Cleans up when told to stop.", move |_: Arguments, context| {
        let log = log.clone();
        async move {
            context.cancelled().await;
            sleep(seconds(time)).await;
            log.write("cleaned up");
            Ok(json!("a late reply"))
        }
    })
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_listens_gets_a_grace_period_and_its_late_reply_is_ignored() {
    let log = Log::new();
    let record = call_once(cleaning_up(&log, 1)).await;
    assert_eq!((record.status(), record.output()), (Status::Timeout, None));
    assert_eq!(log.times("cleaned up"), [31]);
}

#[tokio::test(start_paused = true)]
async fn the_grace_period_is_bounded() {
    let log = Log::new();
    let runtime = with([cleaning_up(&log, 60)]).grace_period(seconds(4)).build().unwrap();
    assert_eq!(runtime.call("tool", "{}").await.duration(), seconds(34));
    sleep(seconds(100)).await;
    assert!(log.lines().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_started_write_runs_on_when_its_caller_leaves() {
    let records = sink::Memory::new();
    let runtime = with([Log::new().writer("write", [Act::Take(10)])]).sink(records.clone()).build().unwrap();
    timeout(seconds(1), runtime.call("write", "{}")).await.unwrap_err();
    sleep(seconds(10)).await;
    assert_eq!(statuses(&records.records()), [Status::Success]);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_still_queued_does_not_start_when_its_caller_leaves() {
    let log = Log::new();
    let runtime = with([log.writer("write", [Act::Take(10)]).max_concurrency(1)]).build().unwrap();
    let (_, queued) = tokio::join!(runtime.call("write", "{}"), timeout(seconds(1), runtime.call("write", "{}")));
    sleep(seconds(30)).await;
    assert!(queued.is_err());
    assert_eq!(log.lines().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_read_stops_when_its_caller_leaves_and_what_it_spawned_is_told() {
    let log = Log::new();
    let told = log.clone();
    let read = Tool::builder("read", "Spawns a helper.", move |_: Arguments, context| {
        let told = told.clone();
        tokio::spawn(async move {
            context.cancelled().await;
            told.write("told");
        });
        std::future::pending::<Result<Value, _>>()
    });
    let runtime = with([read.effects([Effect::Read])]).build().unwrap();
    timeout(seconds(3), runtime.call("read", "{}")).await.unwrap_err();
    sleep(seconds(1)).await;
    assert_eq!(log.times("told"), [3]);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_turn_can_be_dispatched_again_and_repeats_nothing() {
    let log = Log::new();
    let run = open(with([log.writer("write", [Act::Take(10)])])).await;
    timeout(seconds(1), run.dispatch(calls(&["write"; 2]))).await.unwrap_err();
    assert_eq!(statuses(&done(&run, calls(&["write"; 2])).await), [Status::Success; 2]);
    assert_eq!(log.times("write"), [0, 10]);
}

#[tokio::test(start_paused = true)]
async fn a_new_turn_after_a_dropped_one_waits_for_its_write_and_cancels_the_rest() {
    let log = Log::new();
    let run = open(with([log.writer("write", [Act::Take(10)]), log.reader("read", [Act::Succeed])])).await;
    timeout(seconds(1), run.dispatch(calls(&["write"; 2]))).await.unwrap_err();
    done(&run, calls(&["read"])).await;
    assert_eq!(log.times("read"), [10]);
    assert_eq!(statuses(&run.records()), [Status::Success, Status::Cancelled, Status::Success]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_read_is_not_taken_over_by_a_tool_that_now_writes() {
    let log = Log::new();
    let run = open(with([log.reader("sync", [Act::Hang])]).journal(toolwright::Journal::memory())).await;
    timeout(seconds(1), run.dispatch(calls(&["sync"]))).await.unwrap_err();
    run.set_tools([log.writer("sync", [Act::Succeed]).idempotent().approval().build()]).unwrap();
    for _ in 0..2 {
        assert_eq!(statuses(&run.resume().await.unwrap().into_records().unwrap()), [Status::Denied]);
    }
    assert_eq!(log.lines().len(), 1);
}
