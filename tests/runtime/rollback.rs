use serde_json::{Value, json};
use toolwright::journal::RunStatus;
use toolwright::sink::JsonLines;
use toolwright::{Call, Reconciled, RunError, Status, ToolError, Undo};

use crate::scripted::*;

fn undoable(log: &Log, name: &'static str, act: Act, undo: impl IntoIterator<Item = Act>) -> Draft {
    let (written, undo) = (log.clone(), Script::new(undo));
    log.tool(name, [act]).compensate(move |_, _, _| {
        written.write(format!("undo {name}"));
        let act = undo.next();
        async move { perform(act).await.map(drop) }
    })
}

fn names(undos: &[Undo]) -> Vec<&str> {
    undos.iter().map(|undo| undo.tool.as_str()).collect()
}

#[tokio::test(start_paused = true)]
async fn rollback_goes_newest_first_and_reports_every_effect() {
    let log = Log::new();
    let tools = [
        undoable(&log, "reserve", Act::Succeed, [Act::Succeed]),
        undoable(&log, "label", Act::Succeed, [Act::Permanent]),
        undoable(&log, "charge", Act::Succeed, [Act::Succeed]),
        undoable(&log, "lost", Act::Hang, [Act::Succeed]),
        undoable(&log, "refused", Act::Permanent, [Act::Succeed]),
        log.tool("mail", [Act::Succeed]).irreversible(),
        log.writer("note", [Act::Succeed]),
        log.reader("look", [Act::Succeed]),
    ];
    let run = open(with(tools)).await;
    done(&run, calls(&["reserve", "label", "look"])).await;
    done(&run, calls(&["charge", "lost", "refused", "mail", "note"])).await;
    assert_eq!(log.lines().len(), 8, "a failed call undoes nothing by itself");

    let report = run.rollback().await.unwrap();
    assert_eq!(log.lines()[8..], ["undo charge", "undo label", "undo reserve"]);
    assert_eq!(
        report.to_string(),
        "compensated charge (call 2.0)\n\
         compensated reserve (call 1.0)\n\
         skipped note (call 2.4): it has no undo\n\
         skipped mail (call 2.3): it is irreversible\n\
         failed label (call 1.1): no such order\n\
         in doubt lost (call 2.1): timed out after 30s"
    );
    assert!(!report.is_complete());
}

#[tokio::test(start_paused = true)]
async fn overlapping_calls_are_undone_in_reverse_order_of_completion() {
    let log = Log::new();
    let tools = [("slow", 9), ("quick", 1)]
        .map(|(name, time)| undoable(&log, name, Act::Take(time), [Act::Succeed]).concurrent());
    let run = open(with(tools)).await;
    done(&run, calls(&["slow", "quick"])).await;
    assert_eq!(names(&run.rollback().await.unwrap().compensated), ["slow", "quick"]);
}

#[tokio::test(start_paused = true)]
async fn an_undo_gets_the_recorded_values_even_of_an_output_that_failed_its_check() {
    let (log, seen) = (Log::new(), Log::new());
    let written = seen.clone();
    let tool = log.tool("reserve", [Act::BadOutput]).compensate(move |arguments, output, _| {
        written.write(format!("{} {output}", json!(arguments)));
        async { Ok(()) }
    });
    let run = open(with([tool])).await;
    assert_eq!(statuses(&done(&run, [Call::new("reserve", r#"{"sku":"A1",}"#)]).await), [Status::Failed]);
    assert!(run.rollback().await.unwrap().is_complete());
    assert_eq!(seen.lines(), [r#"{"sku":"A1"} 7"#]);
}

#[tokio::test(start_paused = true)]
async fn an_undo_is_retried_under_the_same_table_as_a_call() {
    let log = Log::new();
    let tools = [
        undoable(&log, "busy", Act::Succeed, [Act::Transient, Act::Succeed]),
        undoable(&log, "repeatable", Act::Succeed, [Act::Hang, Act::Succeed]).idempotent(),
        undoable(&log, "lost", Act::Succeed, [Act::Hang, Act::Succeed]),
        undoable(&log, "crashing", Act::Succeed, [Act::Panic, Act::Succeed]),
    ];
    let run = open(with(tools)).await;
    done(&run, calls(&["busy", "repeatable", "lost", "crashing"])).await;
    for _ in 0..2 {
        let report = run.rollback().await.unwrap();
        assert_eq!(
            (names(&report.compensated), names(&report.in_doubt)),
            (vec!["repeatable", "busy"], vec!["crashing", "lost"])
        );
    }
    assert_eq!((log.times("undo lost").len(), run.status()), (1, RunStatus::InDoubt));
}

#[tokio::test(start_paused = true)]
async fn a_second_rollback_tries_only_the_failed_undos() {
    let log = Log::new();
    let tools = [
        undoable(&log, "a", Act::Succeed, [Act::Succeed]),
        undoable(&log, "b", Act::Succeed, [Act::Permanent, Act::Succeed]),
    ];
    let run = open(with(tools)).await;
    done(&run, calls(&["a", "b"])).await;
    assert_eq!((names(&run.rollback().await.unwrap().failed), run.status()), (vec!["b"], RunStatus::UndoFailed));
    assert_eq!(
        (names(&run.rollback().await.unwrap().compensated), run.status()),
        (vec!["b", "a"], RunStatus::RolledBack)
    );
    assert_eq!(log.lines(), ["a", "b", "undo b", "undo a", "undo b"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_in_doubt_is_reconciled_before_it_is_undone() {
    for (later, undone) in [(Reconciled::Committed(json!("done")), 1), (Reconciled::Absent, 0)] {
        let (log, answers) = (Log::new(), Script::new([Reconciled::Pending, later]));
        let tool = undoable(&log, "charge", Act::Hang, [Act::Succeed])
            .reconcile(move |_, _| std::future::ready(Ok(answers.next())));
        let run = open(with([tool])).await;
        assert!(done(&run, calls(&["charge"])).await[0].is_in_doubt());
        let report = run.rollback().await.unwrap();
        assert_eq!(
            (report.is_complete(), report.compensated.len(), log.times("undo charge").len()),
            (true, undone, undone)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_rolled_back_run_dispatches_no_more_and_still_answers_each_call() {
    let log = Log::new();
    let run = open(with([log.reader("look", [Act::Succeed])])).await;
    assert_eq!(run.rollback().await.unwrap().to_string(), "nothing to undo");
    let refused = run.dispatch(calls(&["look"; 2])).await.unwrap_err();
    assert!(matches!(refused.error(), RunError::RolledBack));
    assert_eq!((refused.records().len(), log.lines().len()), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_run_rolls_back_also_tools_that_it_no_longer_offers() {
    let log = Log::new();
    let run = open(with([])).await;
    run.set_tools([undoable(&log, "reserve", Act::Succeed, [Act::Take(1)]).build()]).unwrap();
    done(&run, calls(&["reserve"])).await;
    run.set_tools([]).unwrap();
    run.cancel();
    assert_eq!(names(&run.rollback().await.unwrap().compensated), ["reserve"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_is_not_undone_by_another_version_of_its_tool() {
    let log = Log::new();
    let version = |version| undoable(&log, "reserve", Act::Succeed, [Act::Succeed]).version(version);
    let run = open(with([version("1")])).await;
    done(&run, calls(&["reserve"])).await;
    run.set_tools([version("2").build()]).unwrap();
    assert!(run.rollback().await.unwrap().failed[0].reason.as_ref().unwrap().contains("version"));
    assert_eq!(log.lines(), ["reserve"]);
}

#[tokio::test(start_paused = true)]
async fn an_effect_is_still_undone_after_its_retry_was_refused() {
    let log = Log::new();
    let run = open(with([undoable(&log, "reserve", Act::BadOutput, [Act::Succeed]).idempotent()])).await;
    let slot = done(&run, calls(&["reserve"])).await[0].slot();
    let stricter =
        run.tools().get("reserve").unwrap().to_builder().input_schema(json!({ "type": "object", "required": ["sku"] }));
    run.set_tools([stricter.build()]).unwrap();
    assert_eq!(statuses(&run.retry(slot).await.unwrap().into_records().unwrap()), [Status::Invalid]);
    assert_eq!(names(&run.rollback().await.unwrap().compensated), ["reserve"]);
}

#[tokio::test(start_paused = true)]
async fn a_rolled_back_run_still_tells_what_its_calls_did() {
    let log = Log::new();
    let run = open(with([log.tool("mail", [Act::Succeed, Act::Hang]).irreversible()])).await;
    done(&run, calls(&["mail"; 2])).await;
    run.rollback().await.unwrap();
    let records = run.resume().await.unwrap_err().into_records();
    assert_eq!((records[0].is_success(), records[1].is_in_doubt()), (true, true));
}

#[tokio::test(start_paused = true)]
async fn a_retry_does_not_move_an_effect_in_the_order_of_undoing() {
    let log = Log::new();
    let first = undoable(&log, "first", Act::BadOutput, [Act::Succeed]).idempotent();
    let run = open(with([first, undoable(&log, "second", Act::Succeed, [Act::Succeed])])).await;
    let slot = done(&run, calls(&["first", "second"])).await[0].slot();
    drop(run.retry(slot).await.unwrap());
    assert_eq!(names(&run.rollback().await.unwrap().compensated), ["second", "first"]);
}

#[tokio::test(start_paused = true)]
async fn settling_a_lost_retry_keeps_the_effect_of_the_try_before() {
    use toolwright::journal::Settlement;
    let (log, journal) = (Log::new(), toolwright::Journal::memory());
    let runtime_on =
        |journal| with([undoable(&log, "hold", Act::BadOutput, [Act::Succeed]).idempotent()]).journal(journal);
    let slot = done(&open(runtime_on(journal.clone())).await, calls(&["hold"])).await[0].slot();

    let failing = toolwright::testing::intercept(&journal, |boundary| {
        if boundary.to_string().ends_with("(ended 1.0)") { Err("cut".into()) } else { Ok(()) }
    });
    open(runtime_on(failing)).await.retry(slot).await.unwrap_err();
    tokio::time::sleep(seconds(60)).await;
    journal.settle("test", slot, Settlement::DidNotHappen).await.unwrap();
    assert_eq!(names(&open(runtime_on(journal)).await.rollback().await.unwrap().compensated), ["hold"]);
}

#[tokio::test(start_paused = true)]
async fn settling_with_an_output_corrects_the_call_and_does_not_count_as_its_undo() {
    use toolwright::journal::Settlement;
    let (log, journal) = (Log::new(), toolwright::Journal::memory());
    let tool = undoable(&log, "charge", Act::Hang, [Act::Permanent, Act::Succeed]);
    let runtime = with([tool]).journal(journal.clone()).build().unwrap();
    let reopen = async || runtime.run("test").open().await.unwrap();
    let slot = done(&reopen().await, calls(&["charge"])).await[0].slot();
    for (output, is_complete) in [("mistyped", false), ("ch_1", true)] {
        journal.settle("test", slot, Settlement::Happened(json!(output))).await.unwrap();
        let run = reopen().await;
        assert_eq!(run.rollback().await.unwrap().is_complete(), is_complete);
        assert_eq!(run.records()[0].text(), output);
    }
    assert_eq!(log.times("undo charge").len(), 2);
}

#[tokio::test]
async fn the_audit_log_has_each_undo_beside_its_call() {
    let (log, file) = (Log::new(), tempfile::NamedTempFile::new().unwrap());
    let refuse = async |_, _, _| Err(ToolError::permanent("too late"));
    let tools = [
        log.writer("hold", [Act::Succeed]).compensate(async |_, _, _| Ok(())),
        log.writer("pay", [Act::Succeed]).compensate(refuse),
    ];
    let run = open(with(tools).sink(JsonLines::open(&file).unwrap())).await;
    assert_eq!(done(&run, calls(&["hold", "pay"])).await[0].run_id(), Some(run.id()));
    run.rollback().await.unwrap();

    let lines = std::fs::read_to_string(&file).unwrap();
    let lines = lines.lines().map(|line| line.parse::<Value>().unwrap());
    let told = lines.map(|line| json!([line["run"]["id"], line["slot"]["position"], line["undo"], line["status"]]));
    let expected = json!([
        ["test", 0, false, "success"],
        ["test", 1, false, "success"],
        ["test", 1, true, "failed"],
        ["test", 0, true, "success"]
    ]);
    assert_eq!(told.collect::<Value>(), expected);
}
