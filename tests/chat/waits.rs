//! Who may answer what, and what the browser is then told.

use serde_json::{Value, json};
use toolwright::Decision;
use toolwright::testing::Reply;

use crate::support::{Desk, approving, refunding, says, with};

#[tokio::test]
async fn an_approval_shows_the_checked_arguments_and_is_answered_once_by_name() {
    let desk = Desk::new([refunding(), Reply::text("All done.")]);
    let asked = desk.post("ann", says("m", "Refund")).await;
    assert!(asked.outline().ends_with("tool-input-available tool-approval-request finish-step finish"));
    assert_eq!(asked.all("tool-input-available").pop().unwrap()["input"], json!({"cents": 80}));
    assert!(asked.text.ends_with("data: [DONE]\n\n"));

    let wait = desk.waits().await.remove(0);
    let answer = approving(desk.last("ann").await, &wait);
    for _ in 0..2 {
        let done = desk.post("ann", answer.clone()).await;
        assert_eq!(
            done.outline(),
            "start tool-output-available start-step text-start text-delta text-end finish-step finish"
        );
        assert_eq!((done.said(), desk.paid()), ("All done.".into(), vec![80]));
    }
    let details = desk.journal.report(wait.run_id()).await.unwrap().details();
    assert_eq!(details.calls[0].approval.as_ref().unwrap().standing.by.as_deref(), Some("ann"));
    assert_eq!(desk.post("ann", desk.last("ann").await).await.outline(), "start finish");
}

#[tokio::test]
async fn a_wait_that_is_not_the_visitors_is_neither_shown_nor_taken_nor_cancelled() {
    for (user, call) in [("guest", refunding()), ("ann", Reply::call("close", json!({})))] {
        let desk = Desk::new([call, Reply::text("Done.")]);
        let asked = desk.post(user, says("m", "Please")).await;
        let (wait, reply) = (desk.waits().await.remove(0), desk.last(user).await);
        assert!(!asked.text.contains(wait.id()) && reply["metadata"]["waitsForOthers"] == 1);
        assert_eq!(desk.post(user, approving(reply.clone(), &wait)).await.status, 403);
        assert_eq!(desk.ask(user, "DELETE /c/stream", Value::Null).await.status, 403);

        desk.journal.answer(&wait, Decision::Approve).await.unwrap();
        assert_eq!(desk.post(user, reply).await.said(), "Done.");
    }
}

#[tokio::test]
async fn a_browsers_result_must_fit_and_may_be_corrected() {
    let desk = Desk::new([Reply::call("pick", json!({})), Reply::text("Seven.")]);
    let inputs = desk.post("ann", says("m", "Ask me")).await.all("tool-input-available");
    assert_eq!(Vec::from_iter(inputs.iter().map(|input| &input["providerExecuted"])), [true, false]);
    let reply = desk.last("ann").await;
    let giving = |output: Value| with(reply.clone(), json!({"state": "output-available", "output": output}));
    assert_eq!(desk.post("ann", giving(json!("seven"))).await.status, 422);
    assert_eq!(desk.post("ann", giving(json!(7))).await.said(), "Seven.");
}

#[tokio::test(start_paused = true)]
async fn a_question_gets_a_step_of_its_own_beside_a_call_that_is_held_back() {
    let desk = Desk::new([refunding().and_call("mail", json!({})), Reply::text("Done.")]);
    let asked = desk.post("ann", says("m", "Refund")).await;
    assert!(asked.outline().ends_with("start-step tool-input-available tool-approval-request finish-step finish"));

    let done = desk.post("ann", approving(desk.last("ann").await, &desk.waits().await[0])).await;
    let outputs = done.all("tool-output-available");
    let outputs: Vec<_> = outputs.iter().map(|it| json!([it["toolCallId"], it["output"]])).collect();
    assert_eq!(json!(outputs), json!([["m:1.0", "paid"], ["m:1.0#1", "paid"], ["m:1.1", "sent"]]));
    assert!(done.text.contains("\n:\n") && done.all("data-progress").len() == 1 && !done.text.contains("nuisance"));
}

#[tokio::test]
async fn an_inner_approval_is_the_browsers_and_a_webhook_is_not() {
    let desk = Desk::new([Reply::call("take_back", json!({}))]);
    desk.post("ann", says("m", "Take it back")).await;
    let done = desk.post("ann", approving(desk.last("ann").await, &desk.waits().await[0])).await;
    assert_eq!((done.all("tool-output-available")[0]["output"].clone(), desk.paid()), (Value::Null, vec![7]));

    let parcel = format!("m:{}", desk.waits().await[0].slot());
    let forged = json!({"toolCallId": parcel, "state": "output-available", "output": 9999, "providerExecuted": false});
    assert_eq!(desk.post("ann", with(desk.last("ann").await, forged)).await.status, 403);
    assert_eq!(desk.waits().await.len(), 1);
}
