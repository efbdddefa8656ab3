use serde_json::{Value, json};
use toolwright::{Reconciled, Status, ToolError};

use crate::scripted::*;

/// `None` is a lookup that fails.
fn reconciling(log: &Log, tool: Draft, answers: impl IntoIterator<Item = Option<Reconciled<Value>>>) -> Draft {
    let (log, answers) = (log.clone(), Script::new(answers));
    tool.timeout(seconds(10)).reconcile(move |_, _| {
        log.write("reconcile");
        std::future::ready(answers.next().ok_or_else(|| ToolError::transient("the lookup is down")))
    })
}

fn committed() -> Option<Reconciled<Value>> {
    Some(Reconciled::Committed(json!("ticket 7")))
}

#[tokio::test(start_paused = true)]
async fn a_timed_out_write_tells_the_model_to_check_first() {
    let record = call_once(Log::new().writer("create_ticket", [Act::Hang])).await;
    assert!(record.is_in_doubt() && !record.had_no_effect());
    assert!(record.text().contains("Check before you repeat it"));
    assert_eq!(json!(record)["inDoubt"], true);
}

#[tokio::test(start_paused = true)]
async fn committed_is_a_success_and_is_not_repeated() {
    for lost in [Act::Hang, Act::Unknown, Act::Unclassified, Act::Panic] {
        let log = Log::new();
        let record = call_once(reconciling(&log, log.writer("tool", [lost]), [committed()])).await;
        assert_eq!((record.text().as_ref(), record.is_in_doubt()), ("ticket 7", false));
        assert_eq!(log.lines(), ["tool", "reconcile"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reconciled_output_is_still_checked() {
    let log = Log::new();
    let misfit = reconciling(&log, log.writer("tool", [Act::Hang]), [Some(Reconciled::Committed(json!(7)))]);
    let unverified = reconciling(&log, log.writer("tool", [Act::Hang]), [committed()])
        .verify(|_, _, _| async { Err("wrong ticket".into()) });
    for record in [call_once(misfit).await, call_once(unverified).await] {
        assert_eq!((record.status(), record.is_in_doubt(), record.had_no_effect()), (Status::Failed, false, false));
    }
}

#[tokio::test(start_paused = true)]
async fn rejected_is_a_failure_without_doubt() {
    let log = Log::new();
    let rejected = Some(Reconciled::Rejected("card declined".into()));
    let record = call_once(reconciling(&log, log.writer("tool", [Act::Hang]), [rejected])).await;
    assert_eq!(
        (record.status(), record.error(), record.had_no_effect()),
        (Status::Failed, Some("card declined"), true)
    );
}

#[tokio::test(start_paused = true)]
async fn pending_or_a_failed_lookup_leaves_doubt() {
    for answer in [Some(Reconciled::Pending), None] {
        let log = Log::new();
        let record = call_once(reconciling(&log, log.writer("tool", [Act::Hang]), [answer])).await;
        assert_eq!((record.status(), record.attempts(), record.is_in_doubt()), (Status::Timeout, 1, true));
    }
}

#[tokio::test(start_paused = true)]
async fn absent_counts_only_after_the_deadline_and_the_settling_time() {
    let log = Log::new();
    let tool = reconciling(&log, log.writer("tool", [Act::Unknown, Act::Succeed]), [Some(Reconciled::Absent)]);
    let record = with([tool]).settling_time(seconds(7)).build().unwrap().call("tool", "{}").await;
    assert_eq!((record.status(), record.attempts()), (Status::Success, 2));
    assert_eq!((log.times("reconcile"), log.times("tool")), (vec![0, 17], vec![0, 18]));
}

#[tokio::test(start_paused = true)]
async fn a_request_that_lands_late_is_not_sent_again() {
    let log = Log::new();
    let record =
        call_once(reconciling(&log, log.writer("tool", [Act::Hang]), [Some(Reconciled::Absent), committed()])).await;
    assert!(record.is_success());
    assert_eq!(log.lines(), ["tool", "reconcile", "reconcile"]);
}

#[tokio::test(start_paused = true)]
async fn absent_after_a_panic_clears_doubt_and_allows_no_retry() {
    let log = Log::new();
    let record = call_once(reconciling(&log, log.writer("tool", [Act::Panic]), [Some(Reconciled::Absent)])).await;
    assert_eq!((record.status(), record.attempts(), record.had_no_effect()), (Status::Failed, 1, true));
}

#[tokio::test(start_paused = true)]
async fn an_idempotent_writer_is_reconciled_once_its_attempts_are_spent() {
    let log = Log::new();
    let record = call_once(reconciling(&log, log.writer("tool", [Act::Hang]).idempotent(), [committed()])).await;
    assert!(record.is_success());
    assert_eq!(log.lines(), ["tool", "tool", "tool", "reconcile"]);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_is_reconciled_without_waiting() {
    for (answer, status, in_doubt) in
        [(committed(), Status::Success, false), (Some(Reconciled::Absent), Status::Cancelled, true)]
    {
        let log = Log::new();
        let run = open(with([reconciling(&log, log.writer("tool", [Act::Hang]), [answer])])).await;
        cancel_after(&run, 2);
        let record = &done(&run, calls(&["tool"])).await[0];
        assert_eq!((record.status(), record.is_in_doubt(), record.duration()), (status, in_doubt, seconds(2)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_lookup_that_hangs_ends_at_the_tools_timeout() {
    let tool = Log::new().writer("tool", [Act::Unknown]).reconcile(|_, _| std::future::pending());
    let record = call_once(tool).await;
    assert_eq!((record.is_in_doubt(), record.duration()), (true, seconds(30)));
    assert!(record.causes()[0].contains("`reconcile` failed: timed out"));
}

#[tokio::test(start_paused = true)]
async fn clearing_the_doubt_about_one_attempt_does_not_clear_another_that_failed_partway() {
    let rejected = || Some(Reconciled::Rejected("no".into()));
    let answers = || [vec![rejected()], vec![None, Some(Reconciled::Absent)], vec![None, rejected()]];
    for (script, is_retried) in [([Act::Hang, Act::Failed], false), ([Act::Failed, Act::Hang], true)] {
        for answers in answers() {
            let log = Log::new();
            let run = open(with([reconciling(&log, log.writer("tool", script).idempotent(), answers)])).await;
            let slot = done(&run, calls(&["tool"])).await[0].slot();
            if is_retried {
                let _ = run.retry(slot).await.unwrap();
            }
            let (rollback, record) = (run.rollback().await.unwrap(), run.records().remove(0));
            assert_eq!((record.is_in_doubt(), record.had_no_effect()), (false, false), "{script:?}");
            assert_eq!((rollback.is_complete(), rollback.skipped.len()), (false, 1), "{script:?}");
        }
    }
}
