//! Browsers that leave, come back, try again and stop.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::testing::Reply;

use crate::support::{Desk, got, refunding, request, says};

async fn begin_and_leave(desk: &Desk) {
    drop(request(desk.chat.ai_sdk(), "ann", "POST /", json!({"id": "c", "message": says("m", "Mail")})).await);
    tokio::time::sleep(Duration::from_secs(1)).await;
}

fn mailing() -> Desk {
    Desk::new([Reply::text("One moment. ").and_call("mail", json!({})), Reply::text("Sent.")])
}

#[tokio::test(start_paused = true)]
async fn a_reply_goes_on_without_its_browser_which_can_follow_it_again() {
    let desk = mailing();
    begin_and_leave(&desk).await;
    assert_eq!(desk.post("ann", says("next", "Hello?")).await.status, 409);
    assert_eq!(desk.ask("bob", "GET /c/stream", Value::Null).await.status, 204);

    let again = desk.ask("ann", "GET /c/stream", Value::Null).await;
    assert_eq!((again.said(), again.all("tool-output-available").len()), ("One moment. Sent.".into(), 1));
    assert_eq!(desk.ask("ann", "GET /c/stream", Value::Null).await.status, 204);
    assert_eq!(desk.model.requests().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn only_its_user_stops_a_reply() {
    let desk = mailing();
    let reply = request(desk.chat.ai_sdk(), "ann", "POST /", json!({"id": "c", "message": says("m", "Mail")})).await;
    for user in ["bob", "ann"] {
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(desk.last("ann").await["metadata"], json!({}));
        assert_eq!(desk.ask(user, "DELETE /c/stream", Value::Null).await.status, 204);
    }
    assert!(got(reply).await.outline().ends_with("abort"));
}

#[tokio::test]
async fn stopping_a_reply_that_waits_makes_room_for_the_next_message() {
    let desk = Desk::new([refunding(), Reply::text("Fine.")]);
    desk.post("ann", says("m", "Refund")).await;
    assert_eq!(desk.post("ann", says("next", "No")).await.status, 409);
    assert_eq!(desk.ask("ann", "DELETE /c/stream", Value::Null).await.status, 204);
    assert_eq!((desk.post("ann", says("next", "No")).await.said(), desk.paid()), ("Fine.".into(), vec![]));
}

#[tokio::test(start_paused = true)]
async fn after_an_error_the_same_message_goes_on_and_the_cause_stays_on_the_server() {
    let desk = Desk::new([Reply::call("mail", json!({})), Reply::error("llm.internal is down"), Reply::text("Sent.")]);
    let failed = desk.post("ann", says("m", "Mail")).await;
    assert!(failed.outline().ends_with("error"));
    assert!(!failed.text.contains("llm.internal") && !desk.last("ann").await.to_string().contains("llm.internal"));

    let again = desk.post("ann", says("m", "Mail")).await;
    assert_eq!((again.said(), again.all("tool-output-available").len()), ("Sent.".into(), 1));
    assert!(again.all("data-progress").is_empty(), "the mail went out once");
}
