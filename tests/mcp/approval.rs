use std::time::Duration;

use serde_json::{Value, json};
use toolwright::mcp::Server;
use toolwright::{Decision, Journal, Status};

use crate::shop::Shop;
use crate::wire::{NEW, OLD, Wire, text};

async fn with_forms(revision: &str) -> (Wire, Shop) {
    let (builder, shop) = Shop::open();
    let server = Server::new(builder.journal(Journal::memory()).build().unwrap());
    (Wire::declaring(server, revision, json!({ "elicitation": {} })).await, shop)
}

pub fn refund_again(order: &str, state: &Value, action: &str) -> Value {
    let answers = json!({ "approval": { "action": action } });
    json!({ "name": "refund", "arguments": { "order": order }, "requestState": state, "inputResponses": answers })
}

async fn state_for(wire: &mut Wire, order: &str) -> Value {
    let asked = wire.call("refund", json!({ "order": order })).await;
    assert_eq!(asked["result"]["resultType"], "input_required");
    asked["result"]["requestState"].clone()
}

const ANSWERS: [(&str, &str, u32); 3] = [
    ("accept", "refunded 7", 1),
    ("decline", "Error: denied: the user said no", 0),
    ("cancel", "Error: denied: the user dismissed the question", 0),
];

#[tokio::test]
async fn after_a_handshake_the_server_asks_with_a_request() {
    for (action, said, refunds) in ANSWERS {
        let (mut wire, shop) = with_forms(OLD).await;
        let question = wire.call("refund", json!({ "order": "7" })).await;
        assert_eq!((&question["method"], shop.refunds()), (&json!("elicitation/create"), 0));
        wire.send(json!({ "id": question["id"], "result": { "action": action } })).await;
        assert_eq!((text(&wire.next().await), shop.refunds()), (said, refunds));
    }
}

#[tokio::test]
async fn without_a_handshake_the_client_calls_again() {
    for (action, said, refunds) in ANSWERS {
        let (mut wire, shop) = with_forms(NEW).await;
        let state = state_for(&mut wire, "7").await;
        assert_eq!(shop.refunds(), 0);
        let answer = wire.request("tools/call", refund_again("7", &state, action)).await;
        assert_eq!((text(&answer), shop.refunds()), (said, refunds));
    }
}

#[tokio::test]
async fn the_question_masks_secrets_and_shows_hidden_characters() {
    let (mut wire, _shop) = with_forms(OLD).await;
    let question = wire.call("refund", json!({ "order": "7\u{202e}\nApproved", "pin": "s3cret-pin" })).await;
    let message = question["params"]["message"].as_str().unwrap();
    assert!(message.contains(r"7\u202e\nApproved") && !message.contains("s3cret"), "{message}");
}

#[tokio::test]
async fn request_state_is_refused_when_altered_moved_or_used_twice() {
    let (mut wire, shop) = with_forms(NEW).await;
    let state = state_for(&mut wire, "7").await;
    let issued = state.as_str().unwrap();
    let flipped = format!("{}{}", if issued.starts_with('0') { '1' } else { '0' }, &issued[1..]);
    let mut other_tool = refund_again("7", &state, "accept");
    other_tool["name"] = json!("tidy");
    let altered =
        [flipped, format!("{issued}0"), String::new()].map(|state| refund_again("7", &json!(state), "accept"));
    for forged in altered.into_iter().chain([refund_again("8", &state, "accept"), other_tool]) {
        assert_eq!(wire.request("tools/call", forged).await["error"]["code"], -32602);
    }
    assert_eq!(shop.refunds(), 0);

    assert_eq!(text(&wire.request("tools/call", refund_again("7", &state, "accept")).await), "refunded 7");
    assert_eq!(wire.request("tools/call", refund_again("7", &state, "accept")).await["error"]["code"], -32602);
    assert_eq!(shop.refunds(), 1);
}

#[tokio::test]
async fn an_answer_without_a_question_or_a_state_without_an_answer_asks_again() {
    let (mut wire, shop) = with_forms(NEW).await;
    let state = state_for(&mut wire, "7").await;
    for missing in ["requestState", "inputResponses"] {
        let mut call = refund_again("7", &state, "accept");
        call.as_object_mut().unwrap().remove(missing);
        assert_eq!(wire.request("tools/call", call).await["result"]["resultType"], "input_required");
    }
    assert_eq!(wire.request("tools/call", refund_again("7", &state, "yes")).await["error"]["code"], -32602);
    assert_eq!(shop.refunds(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_late_yes_runs_nothing() {
    let (mut wire, mut shop) = with_forms(NEW).await;
    let state = state_for(&mut wire, "7").await;
    tokio::time::sleep(Duration::from_secs(601)).await;
    assert_eq!(shop.recorded().unwrap().status(), Status::Denied);
    let answer = wire.request("tools/call", refund_again("7", &state, "accept")).await;
    assert_eq!((text(&answer), shop.refunds()), ("Error: denied: the user did not answer in time", 0));
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_request_is_withdrawn() {
    let (mut wire, _shop) = with_forms(OLD).await;
    let question = wire.call("refund", json!({ "order": "7" })).await;
    assert_eq!(wire.next().await["params"]["requestId"], question["id"]);
    assert_eq!(text(&wire.next().await), "Error: denied: the user did not answer in time");
}

#[tokio::test]
async fn a_call_that_still_waits_is_recorded_when_the_client_leaves() {
    for revision in [OLD, NEW] {
        let (mut wire, mut shop) = with_forms(revision).await;
        wire.call("refund", json!({ "order": "7" })).await;
        wire.hang_up().await;
        assert!(shop.recorded().unwrap().had_no_effect());
    }
}

#[tokio::test]
async fn a_client_without_forms_is_denied() {
    for (revision, capabilities) in [(OLD, json!({})), (NEW, json!({})), (NEW, json!({ "elicitation": { "url": {} } }))]
    {
        let server = Server::new(Shop::open().0.journal(Journal::memory()).build().unwrap());
        let answer =
            Wire::declaring(server, revision, capabilities).await.call("refund", json!({ "order": "7" })).await;
        assert_eq!(text(&answer), "Error: denied: the call needs approval, and there is nobody to ask");
    }
}

#[tokio::test]
async fn a_client_cannot_answer_in_place_of_the_hosts_approver() {
    let runtime = Shop::open().0.approver(|_| async { Ok(Decision::deny("ask finance")) }).build().unwrap();
    let mut wire = Wire::declaring(Server::new(runtime), NEW, json!({ "elicitation": {} })).await;
    assert_eq!(text(&wire.call("refund", json!({ "order": "7" })).await), "Error: denied: ask finance");
}
