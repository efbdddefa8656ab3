//! Clients over HTTP: what they share, how many there may be, and pages in a browser.

use std::net::SocketAddr;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use toolwright::mcp::{Endpoint, Server};

use crate::forwarding::guard;
use crate::http::{listen, post, send_message};
use crate::processes::FIXTURE;
use crate::shop::Shop;
use crate::wire::{OLD, text};

async fn whole(mut stream: TcpStream) -> String {
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    response
}

/// The header of the new session, or else the status.
async fn open(address: SocketAddr) -> Result<String, String> {
    let hello = json!({ "protocolVersion": OLD, "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let response =
        whole(send_message(address, &[], json!({ "id": 0, "method": "initialize", "params": hello })).await).await;
    response
        .lines()
        .find(|line| line.starts_with("mcp-session-id"))
        .map(str::to_owned)
        .ok_or(response[9..12].to_owned())
}

async fn start_call(address: SocketAddr, session: &str, name: &str) -> TcpStream {
    send_message(address, &[session], json!({ "id": 1, "method": "tools/call", "params": { "name": name } })).await
}

async fn call(address: SocketAddr, session: &str, name: &str) -> Result<String, String> {
    let response = whole(start_call(address, session, name).await).await;
    let answer = response.lines().find_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data:")?).ok());
    answer.map(|answer| text(&answer).to_owned()).ok_or(response[9..12].to_owned())
}

#[tokio::test]
async fn each_client_of_a_guard_has_a_server_of_its_own_for_as_long_as_it_stays() {
    let address = listen(guard(Endpoint::command("child", FIXTURE)).await.max_clients(2)).await;
    let (one, two) = (open(address).await.unwrap(), open(address).await.unwrap());
    let mut ids = Vec::new();
    for session in [&one, &two, &two] {
        ids.push(call(address, session, "process_id").await.unwrap());
    }
    for token in ["a", "b", "b", "c", "b", "a"] {
        let (_, answer) =
            post(address, &[&format!("Authorization: Bearer {token}")], json!({ "name": "process_id" })).await;
        ids.push(text(&answer).to_owned());
    }
    let firsts: Vec<_> = ids.iter().map(|id| ids.iter().position(|other| other == id).unwrap()).collect();
    assert_eq!(firsts, [0, 1, 1, 3, 4, 4, 6, 4, 8]);

    open(address).await.unwrap();
    while std::path::Path::new("/proc").join(&ids[0]).exists() {
        tokio::task::yield_now().await;
    }
}

#[tokio::test]
async fn a_client_that_stays_away_loses_its_session_and_its_server() {
    let address = listen(guard(Endpoint::command("child", FIXTURE)).await).await;
    let process_id = async || text(&post(address, &[], json!({ "name": "process_id" })).await.1).to_owned();
    let (session, before) = (open(address).await.unwrap(), process_id().await);
    tokio::time::pause();
    tokio::time::sleep(std::time::Duration::from_secs(700)).await;
    tokio::time::resume();
    assert_eq!(call(address, &session, "process_id").await, Err("404".into()));
    assert_ne!(process_id().await, before);
}

#[tokio::test]
async fn the_session_that_has_been_idle_longest_makes_room_and_a_busy_one_never_does() {
    let address = listen(Server::new(Shop::runtime().0).max_clients(2)).await;
    let (one, two) = (open(address).await.unwrap(), open(address).await.unwrap());
    call(address, &one, "tidy").await.unwrap();
    let three = open(address).await.unwrap();
    assert_eq!(
        [call(address, &one, "tidy").await, call(address, &two, "tidy").await],
        [Ok("tidy".into()), Err("404".into())]
    );

    let mut busy = [start_call(address, &one, "stocktake").await, start_call(address, &three, "stocktake").await];
    for stream in &mut busy {
        stream.read_u8().await.unwrap();
    }
    assert_eq!(open(address).await, Err("503".into()));
}

#[tokio::test]
async fn only_a_page_of_a_named_origin_gets_its_preflight_answered() {
    let server = Server::new(Shop::runtime().0)
        .bearer_token("t")
        .allow_origin("https://app.test")
        .allow_origin("http://dev.test:*");
    let address = listen(server).await;
    let cases = [
        ("https://app.test", true),
        ("http://dev.test:81", true),
        ("https://app.test:8", false),
        ("http://localhost:1", false),
    ];
    for (origin, is_allowed) in cases {
        let mut stream = TcpStream::connect(address).await.unwrap();
        let asked = "Access-Control-Request-Method: POST\r\nAccess-Control-Request-Headers: authorization";
        let request = format!("OPTIONS /mcp HTTP/1.0\r\nHost: {address}\r\nOrigin: {origin}\r\n{asked}\r\n\r\n");
        stream.write_all(request.as_bytes()).await.unwrap();
        let response = whole(stream).await;
        let parts = [" 204 ", &format!("allow-origin: {origin}"), "allow-headers: authorization", "mcp-session-id"];
        assert_eq!(parts.map(|part| response.contains(part)), [is_allowed; 4], "{response}");
    }
}
