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
    assert!(run.stored_step::<String>("reply").unwrap_err().to_string().contains("does not fit"));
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
async fn a_reader_that_falls_behind_misses_events_and_holds_nothing_up() {
    let chatty = Tool::builder("chatty", "Reports a lot.", |_: Arguments, context| async move {
        (0..5000).for_each(|line| context.progress(line));
        Ok(serde_json::Value::Null)
    });
    let run = open(with([chatty])).await;
    let mut events = run.events();
    assert!(done(&run, calls(&["chatty"])).await[0].is_success());
    assert!(matches!(events.next().await, Some(Event::Missed(3978))));
    assert!(matches!(events.next().await, Some(Event::Progress { update, .. }) if update == 3977));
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
