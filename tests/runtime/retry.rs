use std::io::ErrorKind as Io;

use toolwright::{Backoff, Effect, Retry, Status, Tool, ToolError};

use crate::scripted::*;

type Column = fn(Draft) -> Draft;

const READ_ONLY: Column = |tool| tool.effects([Effect::Read, Effect::Network]);
const IDEMPOTENT: Column = |tool| tool.effects([Effect::Write]).idempotent();
const UNDECLARED: Column = |tool| tool;
const WRITER: Column = |tool| tool.effects([Effect::Write]);
const COLUMNS: [Column; 4] = [READ_ONLY, IDEMPOTENT, UNDECLARED, WRITER];

/// How a call ends when every attempt does the same.
#[derive(Debug, PartialEq, Clone, Copy)]
enum Cell {
    Stop,
    Retry,
    Doubt,
    RetryThenDoubt,
}

async fn cell(column: Column, act: Act) -> (Status, Cell) {
    let log = Log::new();
    let record = call_once(column(log.tool("tool", [act]))).await;
    assert_eq!(log.lines().len(), record.attempts() as usize);
    let cell = match (record.attempts(), record.is_in_doubt()) {
        (1, false) => Cell::Stop,
        (3, false) => Cell::Retry,
        (1, true) => Cell::Doubt,
        (3, true) => Cell::RetryThenDoubt,
        other => panic!("{other:?}"),
    };
    (record.status(), cell)
}

async fn assert_row(act: Act, status: Status, expected: [Cell; 4]) {
    for (index, (column, expected)) in COLUMNS.into_iter().zip(expected).enumerate() {
        assert_eq!(cell(column, act).await, (status, expected), "{act:?} in column {index}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_permanent_error_stops_every_tool() {
    assert_row(Act::Permanent, Status::Failed, [Cell::Stop; 4]).await;
}

#[tokio::test(start_paused = true)]
async fn a_transient_error_is_retried_for_every_tool() {
    assert_row(Act::Transient, Status::Failed, [Cell::Retry; 4]).await;
}

#[tokio::test(start_paused = true)]
async fn an_unclassified_error_is_retried_only_where_repeating_is_safe() {
    let row = [Cell::Retry, Cell::RetryThenDoubt, Cell::Doubt, Cell::Doubt];
    assert_row(Act::Unclassified, Status::Failed, row).await;
    assert_row(Act::Io(Io::ConnectionReset), Status::Failed, row).await;
}

#[tokio::test(start_paused = true)]
async fn an_io_error_that_waiting_cannot_cure_is_not_retried() {
    for kind in [Io::NotFound, Io::PermissionDenied, Io::InvalidInput] {
        assert_row(Act::Io(kind), Status::Failed, [Cell::Stop, Cell::Doubt, Cell::Doubt, Cell::Doubt]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_outcome_is_doubt_unless_repeating_is_safe() {
    let row = [Cell::Retry, Cell::RetryThenDoubt, Cell::Doubt, Cell::Doubt];
    assert_row(Act::Hang, Status::Timeout, row).await;
    assert_row(Act::Unknown, Status::Unknown, row).await;
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_never_retried() {
    assert_row(Act::Panic, Status::Failed, [Cell::Stop, Cell::Doubt, Cell::Doubt, Cell::Doubt]).await;
}

#[tokio::test(start_paused = true)]
async fn cancellation_while_running_is_never_retried() {
    for (column, in_doubt) in COLUMNS.into_iter().zip([false, true, true, true]) {
        let run = open(with([column(Log::new().tool("tool", [Act::Hang]))])).await;
        cancel_after(&run, 3);
        let record = &done(&run, calls(&["tool"])).await[0];
        assert_eq!((record.status(), record.attempts(), record.is_in_doubt()), (Status::Cancelled, 1, in_doubt));
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_output_stops_and_its_effect_counts_as_made() {
    assert_row(Act::BadOutput, Status::Failed, [Cell::Stop; 4]).await;
    for (column, harmless) in COLUMNS.into_iter().zip([true, false, false, false]) {
        let misfit = column(Log::new().tool("tool", [Act::BadOutput]));
        let unverified = column(Log::new().tool("tool", [Act::Succeed]))
            .verify(|_, _, _| async { Err(ToolError::transient("the total is wrong")) });
        for record in [call_once(misfit).await, call_once(unverified).await] {
            assert_eq!((record.status(), record.attempts(), record.is_in_doubt()), (Status::Failed, 1, false));
            assert_eq!((record.had_no_effect(), record.output()), (harmless, None));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn executing_or_only_networking_is_not_read_only() {
    assert_eq!(cell(|tool| tool.effects([Effect::Read, Effect::Execute]), Act::Hang).await.1, Cell::Doubt);
    assert_eq!(cell(|tool| tool.effects([Effect::Network]), Act::Unclassified).await.1, Cell::Doubt);
}

#[tokio::test(start_paused = true)]
async fn a_retry_policy_sets_count_and_timing_and_widens_nothing() {
    for act in [Act::Unclassified, Act::Io(Io::ConnectionReset), Act::Hang] {
        assert_eq!(cell(|tool| tool.retry(Retry::default().with_base_delay(seconds(2))), act).await.1, Cell::Doubt);
        assert_eq!(cell(|tool| tool.retry(Retry::never()), act).await.1, Cell::Doubt);
        assert_eq!(cell(|tool| WRITER(tool).retry(Retry::default()), act).await.1, Cell::Doubt);
    }
}

#[tokio::test(start_paused = true)]
async fn the_builder_can_widen_all_undeclared_tools() {
    let log = Log::new();
    let tools = [log.tool("undeclared", [Act::Unclassified]), log.writer("writer", [Act::Unclassified])];
    let runtime = with(tools).retry_undeclared(true).build().unwrap();
    assert_eq!(runtime.call("undeclared", "{}").await.attempts(), 3);
    assert_eq!(runtime.call("writer", "{}").await.attempts(), 1);
}

#[tokio::test(start_paused = true)]
async fn only_success_clears_an_idempotent_writers_doubt() {
    let cleared = call_once(IDEMPOTENT(Log::new().tool("tool", [Act::Hang, Act::Succeed]))).await;
    assert_eq!((cleared.status(), cleared.attempts(), cleared.is_in_doubt()), (Status::Success, 2, false));

    let kept = call_once(IDEMPOTENT(Log::new().tool("tool", [Act::Hang, Act::Permanent]))).await;
    assert_eq!((kept.status(), kept.attempts(), kept.is_in_doubt()), (Status::Failed, 2, true));
}

async fn start_times(retry: Retry) -> Vec<u64> {
    let log = Log::new();
    call_once(log.tool("tool", [Act::Transient]).retry(retry)).await;
    log.times("tool")
}

#[tokio::test(start_paused = true)]
async fn each_backoff_waits_as_documented() {
    let five = Retry::default().with_max_attempts(5);
    assert_eq!(start_times(Retry::default()).await, [0, 1, 3]);
    assert_eq!(start_times(five).await, [0, 1, 3, 7, 15]);
    assert_eq!(start_times(five.with_backoff(Backoff::Linear)).await, [0, 1, 3, 6, 10]);
    assert_eq!(start_times(five.with_backoff(Backoff::Fixed)).await, [0, 1, 2, 3, 4]);
    assert_eq!(start_times(five.with_base_delay(seconds(2)).with_max_delay(seconds(5))).await, [0, 2, 6, 11, 16]);
    assert_eq!(start_times(Retry::never()).await, [0]);
}

#[tokio::test(start_paused = true)]
async fn a_transient_errors_wait_replaces_the_backoff_up_to_the_longest_wait() {
    let limited = |wait| {
        let limit =
            move |_: Arguments, _| async move { Err(ToolError::transient("slow down").retry_after(seconds(wait))) };
        call_once(Tool::builder("tool", "Is rate limited.", limit))
    };
    let patient = limited(20).await;
    assert_eq!((patient.attempts(), patient.duration()), (3, seconds(40)));

    let hopeless = limited(3600).await;
    assert_eq!((hopeless.attempts(), hopeless.error()), (1, Some("slow down (try again in 1h)")));
}

#[tokio::test(start_paused = true)]
async fn the_timeout_is_thirty_seconds_for_each_attempt() {
    let log = Log::new();
    let record = call_once(log.reader("tool", [Act::Take(31), Act::Take(29)])).await;
    assert_eq!((record.status(), record.duration()), (Status::Success, seconds(60)));
    assert_eq!(log.times("tool"), [0, 31]);
}

#[tokio::test(start_paused = true)]
async fn the_timeout_can_be_set_for_a_tool_or_a_call_or_lifted() {
    let log = Log::new();
    let short = call_once(log.tool("tool", [Act::Hang]).timeout(seconds(5))).await;
    assert_eq!(short.duration(), seconds(5));
    assert!(short.error().unwrap().starts_with("timed out after 5s"));

    for limit in [None, Some(std::time::Duration::MAX)] {
        assert!(call_once(log.tool("tool", [Act::Take(86_400)]).timeout(limit)).await.is_success());
    }

    let run = open(with([log.tool("tool", [Act::Take(100)])])).await;
    assert!(done(&run, [toolwright::Call::new("tool", "{}").with_timeout(seconds(101))]).await[0].is_success());
}

#[tokio::test(start_paused = true)]
async fn the_host_may_retry_only_what_is_safe() {
    let log = Log::new();
    let tools = [
        log.writer("refused", [Act::Permanent, Act::Succeed]),
        log.writer("lost", [Act::Unknown, Act::Succeed]),
        log.writer("repeatable", [Act::Panic, Act::Permanent, Act::Succeed]).idempotent(),
    ];
    let run = open(with(tools)).await;
    let records = done(&run, calls(&["refused", "lost", "repeatable"])).await;
    let retry = async |position: usize| {
        run.retry(records[position].slot()).await.map(|done| done.into_records().unwrap().remove(0))
    };

    let second = retry(0).await.unwrap();
    assert_eq!((second.status(), second.attempts()), (Status::Success, 2));
    assert!(retry(0).await.unwrap_err().to_string().contains("it succeeded"));
    assert!(retry(1).await.unwrap_err().to_string().contains("not idempotent"));
    assert!(retry(2).await.unwrap().is_in_doubt(), "a second failure says nothing about the first try");
    assert!(retry(2).await.unwrap().is_success());
    assert_eq!(statuses(&run.records()), [Status::Success, Status::Unknown, Status::Success]);
}

#[tokio::test(start_paused = true)]
async fn an_unclassified_error_of_an_undeclared_tool_is_no_proof_that_nothing_happened() {
    for retries_undeclared in [false, true] {
        let tool = Log::new().tool("pay", [Act::Unclassified]);
        let run = open(with([tool]).retry_undeclared(retries_undeclared)).await;
        let record = done(&run, calls(&["pay"])).await.remove(0);
        assert!(record.is_in_doubt() && !record.had_no_effect() && !run.status().is_settled());
        assert!(run.retry(record.slot()).await.is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_ran_and_failed_stops_and_its_effects_may_stand() {
    assert_row(Act::Failed, Status::Failed, [Cell::Stop; 4]).await;
    for (column, harmless) in COLUMNS.into_iter().zip([true, false, false, false]) {
        let record = call_once(column(Log::new().tool("tool", [Act::Failed]))).await;
        assert_eq!((record.had_no_effect(), record.error()), (harmless, Some("exit 2")));
    }

    let log = Log::new();
    let undo = log.clone();
    let build = log.writer("build", [Act::Failed]).compensate(move |_, _, _| {
        undo.write("undo");
        async { Ok(()) }
    });
    let run = open(with([build])).await;
    let slot = done(&run, calls(&["build"])).await[0].slot();
    assert!(run.status().is_settled() && run.retry(slot).await.is_err());
    let report = run.rollback().await.unwrap();
    assert_eq!(report.to_string(), "skipped build (call 1.0): it failed, and what it did until then may stand");
    assert_eq!((report.is_complete(), run.status().as_str()), (false, "effects_stand"));
    assert_eq!(log.lines(), ["build"]);
}
