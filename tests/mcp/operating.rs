//! Servers that are down, slow or loud, and clients that ask too much.

use std::time::Duration;

use serde_json::json;
use tokio::io::AsyncWriteExt;
use toolwright::mcp::{Client, Endpoint, Server};
use toolwright::policy::{Condition, Policy, Rule};
use toolwright::{Runtime, Status};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::forwarding::guard_of;
use crate::http::{listen, post};
use crate::processes::FIXTURE;
use crate::remote::runtime_of;
use crate::shop::Shop;
use crate::wire::{NEW, OLD, Wire, names, request_meta, text};

#[tokio::test]
async fn a_server_that_was_down_joins_by_itself() {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let late = Endpoint::url("shop", format!("http://{}/mcp", socket.local_addr().unwrap()));
    let mut wire = Wire::connect(guard_of(Runtime::builder(), [late]).await, OLD).await;
    assert_eq!(names(&wire.list().await), [""; 0]);

    let listener = socket.listen(16).unwrap();
    tokio::spawn(async move { Server::new(Shop::runtime().0).serve_listener(listener).await });
    assert_eq!(wire.next().await["method"], "notifications/tools/list_changed");
    wire.start_call("shop__tidy", json!({})).await;
    while wire.next().await["result"]["content"][0]["text"] != "tidy" {}
}

#[cfg(unix)]
#[tokio::test]
async fn an_answer_past_the_limit_is_cut_off_and_the_server_goes_on() {
    let endpoint =
        Endpoint::command("child", FIXTURE).prefix("").env("LONG", "x".repeat(30_000)).response_bytes(20_000);
    let runtime = runtime_of(&Client::connect([endpoint]).await);
    let before = runtime.call("process_id", "{}").await;
    let record = runtime.call("variable", r#"{"name":"LONG"}"#).await;
    assert!(record.status() == Status::Unknown && record.text().contains("`response_bytes`, 20000"), "{record:?}");
    assert_eq!(runtime.call("process_id", "{}").await.text(), before.text());
}

#[tokio::test(start_paused = true)]
async fn a_client_that_does_not_read_is_not_read_either() {
    let big = toolwright::Tool::builder("big", "", |_: serde_json::Map<_, _>, _| async { Ok("x".repeat(40_000)) });
    let server = Server::new(Runtime::builder().tools([big.build()]).build().unwrap());
    let ((mut requests, input), (output, _unread)) = (tokio::io::duplex(1 << 10), tokio::io::duplex(1 << 10));
    tokio::spawn(async move { server.serve_streams(input, output).await });
    let params = json!({ "name": "big", "_meta": request_meta(&json!({})) });
    for id in 0..2000 {
        let line = format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }));
        if tokio::time::timeout(Duration::from_secs(1), requests.write_all(line.as_bytes())).await.is_err() {
            return;
        }
    }
    panic!("80 MB of answers wait for a client that reads none");
}

fn capped(rule: Rule) -> Server {
    Server::new(Shop::open().0.policy(Policy::new().rule(rule.pattern("stock").max_calls_per_run(2))).build().unwrap())
}

#[tokio::test]
async fn a_cap_counts_for_each_client_and_not_what_is_refused() {
    let server = capped(Rule::allow().when("/boxes", Condition::above(1)));
    for revision in [OLD, NEW] {
        let mut wire = Wire::connect(server.clone(), revision).await;
        for (boxes, expected) in
            [(999, "invalid"), (2, "24"), (1, "12"), (3, "36"), (4, "2 such calls for a client"), (1, "12")]
        {
            let answer = wire.call("stock", json!({ "sku": "lamp", "boxes": boxes })).await;
            assert!(text(&answer).contains(expected), "{answer}");
        }
    }
}

#[tokio::test]
async fn a_call_that_the_user_declines_gives_its_count_back() {
    let mut wire = Wire::declaring(capped(Rule::ask()), OLD, json!({ "elicitation": {} })).await;
    for action in ["decline", "accept", "decline", "accept"] {
        let question = wire.call("stock", json!({ "sku": "lamp" })).await;
        wire.send(json!({ "id": question["id"], "result": { "action": action } })).await;
        assert_eq!(wire.next().await["result"]["isError"], action == "decline");
    }
    assert!(text(&wire.call("stock", json!({ "sku": "lamp" })).await).contains("maxCallsPerRun"));
}

#[tokio::test]
async fn without_a_session_a_cap_counts_for_each_token_however_many_others_come() {
    let address = listen(capped(Rule::allow())).await;
    let is_refused = async |token: &str| {
        let call = json!({ "name": "stock", "arguments": { "sku": "lamp" } });
        post(address, &[&format!("Authorization: Bearer {token}")], call).await.1["result"]["isError"] == true
    };
    for round in 0..20 {
        assert_eq!((is_refused("steady").await, is_refused(&format!("other-{round}")).await), (round >= 2, false));
    }
}

#[tokio::test]
async fn a_long_argument_is_shortened_in_the_question_and_hides_no_other() {
    let mut wire = Wire::declaring(Server::new(Shop::runtime().0), OLD, json!({ "elicitation": {} })).await;
    let question = wire.call("refund", json!({ "order": "7".repeat(100_000), "pin": "s3cret-pin" })).await;
    let message = question["params"]["message"].as_str().unwrap();
    assert!(
        message.len() < 9_000 && message.contains(r#""pin": "[secret]""#) && message.contains("is not shown"),
        "{message}"
    );
}

#[tokio::test]
async fn the_spans_of_a_forwarded_call_name_its_method() {
    let folder = tempfile::tempdir().unwrap();
    let file = std::fs::File::create(folder.path().join("log")).unwrap();
    let subscriber = tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE).with_writer(file).finish();
    let _tracing = tracing::subscriber::set_default(subscriber);
    // With a single dispatcher, `tracing` lets whichever test first meets a span switch it off for all.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let guard = guard_of(Runtime::builder().agent_id("clerk"), [Endpoint::command("child", FIXTURE)]).await;
    Wire::connect(guard, OLD).await.call("child__process_id", json!({})).await;
    let log = std::fs::read_to_string(folder.path().join("log")).unwrap();
    let call = log.lines().find(|line| line.contains("execute_tool")).unwrap();
    assert!(
        call.matches(r#"mcp.method.name="tools/call""#).count() == 2 && call.contains(r#"agent.id="clerk""#),
        "{call}"
    );
}
