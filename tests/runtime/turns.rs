use proptest::prelude::*;
use toolwright::{Call, Effect, Event, Limits, RunError, Status, Tool};

use crate::scripted::*;

#[tokio::test(start_paused = true)]
async fn reads_overlap_and_a_write_stands_alone() {
    let log = Log::new();
    let tools = [
        log.reader("read", [Act::Take(5)]),
        log.writer("edit", [Act::Take(5)]),
        log.tool("undeclared", [Act::Take(5)]),
        log.writer("append", [Act::Take(5)]).concurrent(),
    ];
    let run = open(with(tools)).await;
    done(&run, calls(&["read", "read", "edit", "edit", "read", "append", "append", "undeclared", "read"])).await;
    assert_eq!(log.times("read"), [0, 0, 15, 25]);
    assert_eq!(log.times("edit"), [5, 10]);
    assert_eq!(log.times("append"), [15, 15]);
    assert_eq!(log.times("undeclared"), [20]);
}

#[tokio::test(start_paused = true)]
async fn the_fan_out_is_bounded_and_a_slow_call_holds_only_its_own_place() {
    let log = Log::new();
    let mut limits = Limits::default();
    limits.overlapping_calls = 2;
    let run = open(with([log.reader("read", [Act::Take(20), Act::Take(1)])]).limits(limits)).await;
    done(&run, calls(&["read"; 4])).await;
    assert_eq!(log.times("read"), [0, 0, 1, 2]);
}

#[tokio::test(start_paused = true)]
async fn max_concurrency_holds_across_runs_and_its_wait_is_no_timeout() {
    let log = Log::new();
    let runtime = with([log.reader("read", [Act::Take(20)]).max_concurrency(2)]).build().unwrap();
    let turns = ["a", "b", "c"].map(async |id| done(&runtime.run(id).open().await.unwrap(), calls(&["read"; 2])).await);
    let records = futures_util::future::join_all(turns).await.concat();
    assert_eq!(statuses(&records), [Status::Success; 6]);
    assert_eq!(log.times("read"), [0, 0, 20, 20, 40, 40]);
}

#[tokio::test(start_paused = true)]
async fn one_failing_call_leaves_its_siblings_alone() {
    let log = Log::new();
    let tools = [log.reader("fine", [Act::Take(1)]), log.reader("crash", [Act::Panic]), log.tool("hang", [Act::Hang])];
    let records = done(&open(with(tools)).await, calls(&["fine", "crash", "missing", "hang", "fine"])).await;
    assert_eq!(
        statuses(&records),
        [Status::Success, Status::Failed, Status::Invalid, Status::Timeout, Status::Success]
    );
}

#[tokio::test(start_paused = true)]
async fn repeated_and_missing_ids_are_only_echoed() {
    let log = Log::new();
    let run = open(with([log.writer("lookup", [Act::Succeed])])).await;
    let call = Call::new("lookup", "{}");
    done(&run, [call.clone().with_id("c0"), call.clone().with_id("c0"), call.clone()]).await;
    done(&run, [call.with_id("c0")]).await;

    let seen: Vec<_> = run.records().iter().map(|record| format!("{} {:?}", record.slot(), record.id())).collect();
    assert_eq!(seen, [r#"1.0 Some("c0")"#, r#"1.1 Some("c0")"#, "1.2 None", r#"2.0 Some("c0")"#]);
    assert_eq!(log.lines().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_turn_past_the_limit_runs_nothing_and_answers_every_call() {
    let log = Log::new();
    let run = open(with([log.reader("read", [Act::Succeed])])).await;
    let records = done(&run, calls(&["read"; 1025])).await;
    assert_eq!(statuses(&records), [Status::Invalid; 1025]);
    assert!(records[0].text().contains("`calls_per_turn` is 1024"));
    assert!(log.lines().is_empty());
    assert_eq!(statuses(&done(&run, calls(&["read"; 1024])).await), [Status::Success; 1024]);
}

#[tokio::test(start_paused = true)]
async fn a_run_may_change_its_tools_between_turns() {
    let log = Log::new();
    let runtime = with([log.tool("plan", [Act::Succeed]), log.tool("act", [Act::Succeed])]).build().unwrap();
    let planning = runtime.tools().filter(|tool| tool.name() == "plan");
    let run = runtime.run("task").tools(planning).open().await.unwrap();
    assert_eq!(statuses(&done(&run, calls(&["plan", "act"])).await), [Status::Success, Status::Invalid]);

    run.set_tools(runtime.tools().prefixed("my_").with([log.tool("extra", [Act::Succeed]).build()])).unwrap();
    let records = done(&run, calls(&["plan", "my_act", "extra"])).await;
    assert_eq!(statuses(&records), [Status::Invalid, Status::Success, Status::Success]);
}

#[tokio::test(start_paused = true)]
async fn a_step_runs_once_and_its_failure_is_not_stored() {
    let run = open(with([])).await;
    let failed = run.step("reply", || async { Err::<u32, _>(anyhow::anyhow!("the model is down")) }).await;
    assert_eq!(failed.unwrap_err().to_string(), "the model is down");
    assert_eq!(run.step("reply", || async { Ok::<_, RunError>(1) }).await.unwrap(), 1);
    assert_eq!(run.step("reply", || async { Ok::<_, RunError>(2) }).await.unwrap(), 1);
    let other = run.step("reply", || async { Ok::<_, RunError>(String::new()) }).await;
    assert!(other.unwrap_err().to_string().contains("does not fit"));
}

#[tokio::test(start_paused = true)]
async fn events_tell_a_calls_story_and_end_with_the_run() {
    let run = open(with([Log::new().tool("flaky", [Act::Transient, Act::Succeed])])).await;
    let mut events = run.events();
    done(&run, calls(&["flaky"])).await;
    drop(run);

    let mut story = Vec::new();
    while let Some(event) = events.next().await {
        story.push(match event {
            Event::Started { tool, attempt, .. } => format!("{tool} {attempt}"),
            Event::Retrying { error, wait, .. } => format!("{error} {wait:?}"),
            Event::Ended(record) => record.status().to_string(),
            other => panic!("{other:?}"),
        });
    }
    assert_eq!(story, ["flaky 1", "busy 1s", "flaky 2", "success"]);
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_falls_behind_misses_only_progress_and_holds_nothing_up() {
    let chatty = Tool::builder("chatty", "Reports a lot.", |_: Arguments, context| async move {
        (0..5000).for_each(|line| context.progress(line));
        Ok(serde_json::Value::Null)
    });
    let run = open(with([chatty])).await;
    let mut events = run.events();
    assert!(done(&run, calls(&["chatty"])).await[0].is_success());
    assert!(done(&run, calls(&["chatty"])).await[0].is_success());
    drop(run);
    let (mut seen, mut last_update) = (Vec::new(), None);
    while let Some(event) = events.next().await {
        match event {
            Event::Progress { update, .. } => last_update = Some(update),
            Event::Started { slot, .. } => seen.push(format!("started {slot}")),
            Event::Ended(record) => seen.push(format!("ended {}", record.slot())),
            other => seen.push(format!("{other:?}")),
        }
    }
    assert_eq!(seen, ["started 1.0", "Missed(8976)", "ended 1.0", "started 2.0", "ended 2.0"]);
    assert_eq!(last_update.unwrap(), 4999);
}

#[tokio::test(start_paused = true)]
async fn a_preview_runs_and_stores_nothing() {
    let log = Log::new();
    let run = open(with([log.writer("pay", [Act::Succeed]).approval()])).await;
    let preview = run.preview(&Call::new("Pay", "")).await;
    assert_eq!((preview.name(), preview.needs_approval(), preview.repairs().len()), ("pay", true, 2));
    assert_eq!(run.preview(&Call::new("pay", "[")).await.refusal().unwrap().status(), Status::Invalid);
    assert!(log.lines().is_empty() && run.records().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_closed_run_takes_nothing_more_through_its_clones() {
    for journal in [None, Some(toolwright::Journal::memory())] {
        let log = Log::new();
        let builder = with([log.writer("pay", [Act::Succeed])]);
        let run = open(journal.into_iter().fold(builder, toolwright::RuntimeBuilder::journal)).await;
        run.clone().close().await.unwrap();
        let errors = [
            run.dispatch(calls(&["pay"])).await.unwrap_err().into(),
            run.resume().await.unwrap_err().into(),
            run.rollback().await.unwrap_err(),
            run.step("plan", async || Ok(1)).await.unwrap_err(),
        ];
        for error in errors {
            assert!(
                matches!(error, toolwright::RunError::Closed(_)) && error.to_string().contains("closed"),
                "{error}"
            );
        }
        run.close().await.unwrap();
        assert!(log.lines().is_empty());
    }
}

#[test]
fn a_started_write_runs_on_when_its_future_is_dropped_outside_the_runtime() {
    let tokio = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let run = tokio.block_on(async { open(with([Log::new().writer("pay", [Act::Take(5)])])).await });
    let mut dispatch = Box::pin(run.dispatch(calls(&["pay"])));
    tokio.block_on(async { tokio::time::timeout(seconds(1), &mut dispatch).await.unwrap_err() });
    drop(dispatch);
    tokio.block_on(run.clone().close()).unwrap();
    assert_eq!(statuses(&run.records()), [Status::Success]);
}

#[tokio::test(start_paused = true)]
async fn a_hanging_after_call_withholds_the_result_and_holds_up_nothing_for_long() {
    let hanging =
        || with([Log::new().writer("pay", [Act::Succeed]).timeout(seconds(10))]).after_call(|_| std::future::pending());
    for (cancels, waited) in [(false, 10), (true, 3)] {
        let (run, began) = (open(hanging()).await, tokio::time::Instant::now());
        if cancels {
            cancel_after(&run, 1);
        }
        let record = done(&run, calls(&["pay"])).await.remove(0);
        assert_eq!((record.is_success(), &*record.text()), (true, "Error: the result was withheld"));
        assert_eq!(began.elapsed(), seconds(waited));
        run.rollback().await.unwrap();
        run.close().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_reaches_verify_and_reconcile_of_a_tool_without_a_timeout() {
    let log = Log::new();
    let unverifiable = log.writer("pay", [Act::Succeed]).verify(|_, _, _| std::future::pending());
    let unfindable = log.writer("pay", [Act::Unknown]).reconcile(|_, _| std::future::pending());
    for (tool, in_doubt) in [(unverifiable, false), (unfindable, true)] {
        let run = open(with([tool.timeout(None)])).await;
        cancel_after(&run, 1);
        let record = done(&run, calls(&["pay"])).await.remove(0);
        assert_eq!((record.duration(), record.is_in_doubt(), record.had_no_effect()), (seconds(3), in_doubt, false));
    }
}

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "missing"];

pub fn act() -> impl Strategy<Value = Act> {
    let fixed = [
        Act::Succeed,
        Act::Permanent,
        Act::Transient,
        Act::Unknown,
        Act::Unclassified,
        Act::Hang,
        Act::Panic,
        Act::BadOutput,
    ];
    prop_oneof![3 => prop::sample::select(fixed.to_vec()), 1 => (0..40u64).prop_map(Act::Take)]
}

proptest! {
    #![proptest_config(toolwright_tests::seeded(300))]

    #[test]
    fn every_call_gets_one_record_in_order(
        scripts in prop::array::uniform5(prop::collection::vec(act(), 1..8)),
        picks in prop::collection::vec((0..NAMES.len(), prop::sample::select(vec!["{}", "{}", "{}", "{"])), 1..14),
        cancel_at in prop::option::of(0..120u64),
    ) {
        let clock = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let (records, sunk, log) = clock.block_on(async {
            let (log, sink, [a, b, c, d, e]) = (Log::new(), toolwright::sink::Memory::new(), scripts);
            let tools = [
                log.reader("a", a),
                log.writer("b", b),
                log.tool("c", c),
                log.writer("d", d).idempotent().concurrent(),
                log.tool("e", e).effects([Effect::Read]).max_concurrency(1),
            ];
            let run = open(with(tools).sink(sink.clone())).await;
            cancel_at.inspect(|time| cancel_after(&run, *time));
            let turn = picks.iter().enumerate().map(|(id, (name, text))| Call::new(NAMES[*name], *text).with_id(id.to_string()));
            (done(&run, turn.collect::<Vec<_>>()).await, sink.records(), log)
        });
        prop_assert_eq!((records.len(), sunk.len()), (picks.len(), picks.len()));
        prop_assert_eq!(records.iter().map(|record| record.attempts() as usize).sum::<usize>(), log.lines().len());
        for (position, (record, (name, _))) in records.iter().zip(&picks).enumerate() {
            prop_assert_eq!((record.id().unwrap(), record.name()), (&*position.to_string(), NAMES[*name]));
            prop_assert!(!record.text().contains("never started") || record.attempts() == 0);
        }
    }
}
