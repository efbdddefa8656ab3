use serde_json::json;
use tokio::time::sleep;
use toolwright::{Approval, Decision, Dispatched, Journal, RunError, RuntimeBuilder, Status, ToolError};

use crate::scripted::*;

fn guarded(log: &Log) -> RuntimeBuilder {
    with([log.writer("pay", [Act::Succeed]).approval(), log.writer("note", [Act::Succeed])])
}

fn answering(builder: RuntimeBuilder, decision: Decision) -> RuntimeBuilder {
    builder.approver(move |_| std::future::ready(Ok(decision.clone())))
}

#[tokio::test(start_paused = true)]
async fn waiting_for_approval_does_not_count_against_the_timeout() {
    let log = Log::new();
    let slow = guarded(&log).approver(|_| async {
        sleep(seconds(600)).await;
        Ok(Decision::Approve)
    });
    let record = slow.build().unwrap().call("pay", "{}").await;
    assert_eq!((record.status(), record.duration(), log.times("pay")), (Status::Success, seconds(0), vec![600]));
}

#[tokio::test]
async fn a_denial_gives_the_model_the_reason_and_the_run_goes_on() {
    let log = Log::new();
    let run = open(answering(guarded(&log), Decision::deny("not this month"))).await;
    let records = done(&run, calls(&["pay", "note"])).await;
    assert_eq!((records[0].error(), log.lines()), (Some("denied: not this month"), vec!["note".to_owned()]));
    assert!(run.retry(records[0].slot()).await.unwrap_err().to_string().contains("refused"));
}

#[tokio::test]
async fn an_abort_stops_the_run_and_answers_every_call() {
    let log = Log::new();
    let run = open(answering(guarded(&log), Decision::abort("fraud"))).await;
    let aborted = run.dispatch(calls(&["note", "pay", "note"])).await.unwrap_err();
    assert!(matches!(aborted.error(), RunError::Aborted(reason) if reason == "fraud"));
    assert_eq!(statuses(aborted.records()), [Status::Success, Status::Denied, Status::Cancelled]);

    assert!(matches!(run.dispatch(calls(&["note"])).await.unwrap_err().error(), RunError::Aborted(_)));
    assert_eq!(log.lines(), ["note"]);
    assert_eq!(run.rollback().await.unwrap().skipped.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_approver_that_fails_in_any_way_denies() {
    for (act, reason) in [
        (Act::Permanent, "the approver failed"),
        (Act::Panic, "the approver failed"),
        (Act::Hang, "nobody answered in time"),
    ] {
        let log = Log::new();
        let failing = move |_| async move { perform(act).await.map(|_| Decision::Approve) };
        let record =
            guarded(&log).approver(failing).approval_expiry(seconds(60)).build().unwrap().call("pay", "{}").await;
        assert_eq!((record.status(), record.error().unwrap()), (Status::Denied, &*format!("denied: {reason}")));
        assert!(log.lines().is_empty());
    }
}

#[tokio::test]
async fn with_nobody_to_ask_the_call_is_denied() {
    let log = Log::new();
    let in_a_run = done(&open(guarded(&log)).await, calls(&["pay"])).await.remove(0);
    let outside_runs = guarded(&log).journal(Journal::memory()).build().unwrap().call("pay", "{}").await;
    assert_eq!(statuses(&[in_a_run, outside_runs]), [Status::Denied; 2]);
    assert!(log.lines().is_empty());
}

#[tokio::test(start_paused = true)]
async fn cancellation_ends_the_wait_for_an_approver() {
    let run = open(guarded(&Log::new()).approver(|_| std::future::pending())).await;
    cancel_after(&run, 5);
    let record = &done(&run, calls(&["pay"])).await[0];
    assert_eq!((record.status(), record.had_no_effect()), (Status::Cancelled, true));
}

#[tokio::test]
async fn approval_may_depend_on_the_arguments() {
    let large = |arguments: Arguments, _| async move { arguments["amount"].as_u64().unwrap() > 100 };
    let runtime = with([Log::new().writer("pay", [Act::Succeed]).approval_if(large)]).build().unwrap();
    assert_eq!(runtime.call("pay", r#"{"amount":100}"#).await.status(), Status::Success);
    assert_eq!(runtime.call("pay", r#"{"amount":101}"#).await.status(), Status::Denied);
}

#[tokio::test]
async fn validate_runs_before_the_question_and_again_after_the_answer() {
    let (log, verdicts) = (Log::new(), Script::new([false, true, false]));
    let in_stock =
        move |_, _| std::future::ready(if verdicts.next() { Ok(()) } else { Err(ToolError::permanent("sold out")) });
    let asked = log.clone();
    let builder = with([log.writer("buy", [Act::Succeed]).approval().validate(in_stock)]).approver(move |_| {
        asked.write("asked");
        async { Ok(Decision::Approve) }
    });
    assert_eq!(statuses(&done(&open(builder).await, calls(&["buy"; 2])).await), [Status::Invalid; 2]);
    assert_eq!(log.lines(), ["asked"]);
}

#[tokio::test]
async fn with_a_journal_the_turn_is_suspended_and_each_call_has_its_own_approval() {
    let log = Log::new();
    let runtime = guarded(&log).journal(Journal::memory()).build().unwrap();
    let run = runtime.run("task").open().await.unwrap();
    let Dispatched::Waiting(approvals) = run.dispatch(calls(&["note", "pay", "note", "pay"])).await.unwrap() else {
        panic!("the turn did not wait")
    };
    assert_eq!((approvals.len(), log.lines().len()), (2, 1));

    let sent_to_a_browser: Approval = serde_json::from_value(json!(approvals[0])).unwrap();
    runtime.decide(&sent_to_a_browser, Decision::Approve).await.unwrap();
    runtime.decide(&approvals[1], Decision::deny("once is enough")).await.unwrap();
    let records = run.resume().await.unwrap().into_records().unwrap();
    assert_eq!(statuses(&records), [Status::Success, Status::Success, Status::Success, Status::Denied]);
    assert_eq!(log.lines(), ["note", "pay", "note"]);
}
