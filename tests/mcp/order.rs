//! One client's calls are ordered as those of a turn are.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::sync::{Barrier, Notify};
use toolwright::mcp::Server;
use toolwright::sink::Memory;
use toolwright::{Context, Decision, Runtime, RuntimeBuilder, Status, ToolError, tool};

use crate::http::{listen, post, send_message};
use crate::wire::{NEW, OLD, Wire, text};

struct Bank {
    balance: AtomicU32,
    notes: Mutex<Vec<u32>>,
    pair: Barrier,
}

/// Take money out, slowly enough for another call to get between the reading and the writing.
#[tool(effects(write), validate = is_covered, approval = is_large)]
async fn withdraw(amount: u32, #[state] bank: &Bank) -> u32 {
    let left = bank.balance.load(SeqCst) - amount;
    tokio::time::sleep(Duration::from_millis(50)).await;
    bank.balance.store(left, SeqCst);
    left
}

async fn is_covered(arguments: &WithdrawArgs, context: &Context) -> Result<(), ToolError> {
    let is_covered = arguments.amount <= context.state::<Bank>()?.balance.load(SeqCst);
    if is_covered { Ok(()) } else { Err(ToolError::permanent("not covered")) }
}

async fn is_large(arguments: &WithdrawArgs, _: &Context) -> bool {
    arguments.amount > 60
}

/// Read the balance.
#[tool(effects(read))]
async fn balance(#[state] bank: &Bank) -> u32 {
    bank.balance.load(SeqCst)
}

/// Note a number.
#[tool]
async fn note(number: u32, #[state] bank: &Bank) {
    bank.notes.lock().unwrap().push(number);
}

/// End only together with another such call.
#[tool(effects(write), timeout = "20s")]
async fn meet(#[state] bank: &Bank) -> String {
    bank.pair.wait().await;
    "met".into()
}

fn bank() -> (RuntimeBuilder, Arc<Bank>) {
    let bank = Arc::new(Bank { balance: 100.into(), notes: Mutex::default(), pair: Barrier::new(2) });
    let meet_reading = meet_tool().to_builder().name("meet_reading").effects([toolwright::Effect::Read]).build();
    let meet_concurrent = meet_tool().to_builder().name("meet_concurrent").concurrent().build();
    let tools = [withdraw_tool(), balance_tool(), note_tool(), meet_tool(), meet_reading, meet_concurrent];
    (Runtime::builder().tools(tools).state(Arc::clone(&bank)), bank)
}

/// The texts of the next answers, in the order of their requests.
async fn answers(wire: &mut Wire, count: usize) -> Vec<String> {
    let mut answers = Vec::new();
    for _ in 0..count {
        answers.push(wire.next().await);
    }
    answers.sort_by_key(|answer| answer["id"].as_u64());
    answers.iter().map(|answer| text(answer).to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_write_excludes_and_reads_overlap() {
    for revision in [OLD, NEW] {
        let mut wire = Wire::connect(Server::new(bank().0.build().unwrap()), revision).await;
        for (name, amount) in
            [("withdraw", Some(30)), ("Withdraw", Some(30)), ("balance", None), ("withdraw", Some(50))]
        {
            wire.start_call(name, amount.map_or(json!({}), |amount| json!({ "amount": amount }))).await;
        }
        wire.start_call("meet_reading", json!({})).await;
        wire.start_call("meet_concurrent", json!({})).await;
        assert_eq!(answers(&mut wire, 6).await, ["70", "40", "40", "Error: not covered", "met", "met"]);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn the_calls_of_a_stream_run_in_the_order_sent() {
    let (builder, bank) = bank();
    let mut wire = Wire::connect(Server::new(builder.build().unwrap()), OLD).await;
    for number in 0..300 {
        wire.start_call("note", json!({ "number": number })).await;
    }
    answers(&mut wire, 300).await;
    assert_eq!(*bank.notes.lock().unwrap(), Vec::from_iter(0..300));
}

#[tokio::test(start_paused = true)]
async fn a_call_cancelled_in_the_queue_is_recorded_and_holds_up_nobody() {
    let ((builder, bank), records) = (bank(), Memory::new());
    let mut wire = Wire::connect(Server::new(builder.sink(records.clone()).build().unwrap()), OLD).await;
    wire.start_call("withdraw", json!({ "amount": 30 })).await;
    wire.start_call("note", json!({ "number": 1 })).await;
    wire.cancel_last().await;
    wire.start_call("balance", json!({})).await;
    assert_eq!(answers(&mut wire, 2).await, ["70", "70"]);
    let statuses: Vec<_> = records.take().iter().map(|record| record.status()).collect();
    assert_eq!(
        (statuses, bank.notes.lock().unwrap().len()),
        (vec![Status::Cancelled, Status::Success, Status::Success], 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_for_a_person_lets_others_pass_and_is_validated_again() {
    let yes = Arc::new(Notify::new());
    let awaited = Arc::clone(&yes);
    let builder = bank().0.approver(move |_| {
        let yes = Arc::clone(&awaited);
        async move {
            yes.notified().await;
            Ok(Decision::Approve)
        }
    });
    let mut wire = Wire::connect(Server::new(builder.build().unwrap()), NEW).await;
    wire.start_call("withdraw", json!({ "amount": 80 })).await;
    wire.start_call("withdraw", json!({ "amount": 30 })).await;
    // The yes comes while the second call is between its reading and its writing.
    tokio::time::sleep(Duration::from_millis(25)).await;
    yes.notify_one();
    assert_eq!(answers(&mut wire, 2).await, ["Error: not covered", "70"]);

    let mut wire = Wire::declaring(Server::new(bank().0.build().unwrap()), NEW, json!({ "elicitation": {} })).await;
    assert_eq!(wire.call("withdraw", json!({ "amount": 80 })).await["result"]["resultType"], "input_required");
    assert_eq!(text(&wire.call("withdraw", json!({ "amount": 30 })).await), "70");
}

#[tokio::test(start_paused = true)]
async fn a_timely_yes_does_not_expire_while_its_call_waits_for_another() {
    let builder = bank().0.approval_expiry(Duration::from_millis(30)).approver(async |_| {
        tokio::time::sleep(Duration::from_millis(10)).await;
        Ok(Decision::Approve)
    });
    let mut wire = Wire::connect(Server::new(builder.build().unwrap()), NEW).await;
    wire.start_call("withdraw", json!({ "amount": 80 })).await;
    wire.start_call("withdraw", json!({ "amount": 10 })).await;
    assert_eq!(answers(&mut wire, 2).await, ["10", "90"]);
}

#[tokio::test]
async fn without_a_session_a_client_is_its_scope_or_token_or_else_everyone() {
    let by_user = |run: toolwright::RunBuilder, request: &axum::http::request::Parts| match request.headers.get("user")
    {
        Some(user) => Ok(run.scope(user.to_str()?)),
        None => Ok(run),
    };
    let (one, two) = ("Authorization: Bearer 1", "Authorization: Bearer 2");
    let same: [(&[_], &[_]); 3] = [(&[], &[]), (&[one], &[one]), (&["User: a", one], &["User: a", two])];
    for (first, second) in same {
        let (builder, bank) = bank();
        let address = listen(Server::new(builder.build().unwrap()).per_request(by_user)).await;
        let withdraw = |headers| post(address, headers, json!({ "name": "withdraw", "arguments": { "amount": 30 } }));
        tokio::join!(withdraw(first), withdraw(second));
        assert_eq!(bank.balance.load(SeqCst), 40, "{first:?}");
    }
    let address = listen(Server::new(bank().0.build().unwrap()).per_request(by_user)).await;
    for (first, second) in [(["User: a"], ["User: b"]), ([one], [two])] {
        let meet = |headers| post(address, headers, json!({ "name": "meet" }));
        let (first, second) = tokio::join!(meet(&first), meet(&second));
        assert_eq!([text(&first.1), text(&second.1)], ["met"; 2]);
    }
}

#[tokio::test]
async fn each_http_session_is_a_client() {
    let (builder, bank) = bank();
    let address = listen(Server::new(builder.build().unwrap())).await;
    let exchange = async |headers: &[&str], message| {
        let mut response = String::new();
        send_message(address, headers, message).await.read_to_string(&mut response).await.unwrap();
        response
    };
    let session = async || {
        let hello =
            json!({ "protocolVersion": OLD, "capabilities": {}, "clientInfo": { "name": "a", "version": "1" } });
        let response = exchange(&[], json!({ "id": 0, "method": "initialize", "params": hello })).await;
        let header = response.lines().find(|line| line.starts_with("mcp-session-id")).unwrap().to_owned();
        exchange(&[&header], json!({ "method": "notifications/initialized" })).await;
        header
    };
    let call = async |session: &str, id: u32, name: &str, arguments| {
        let params = json!({ "name": name, "arguments": arguments });
        exchange(&[session], json!({ "id": id, "method": "tools/call", "params": params })).await
    };
    let (one, two, thirty) = (session().await, session().await, || json!({ "amount": 30 }));
    tokio::join!(call(&one, 1, "withdraw", thirty()), call(&one, 2, "withdraw", thirty()));
    assert_eq!(bank.balance.load(SeqCst), 40);
    let (first, second) = tokio::join!(call(&one, 3, "meet", json!({})), call(&two, 3, "meet", json!({})));
    assert!(first.contains(r#""met""#) && second.contains(r#""met""#), "{first} {second}");
}
