use std::net::SocketAddr;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use toolwright::mcp::Server;
use toolwright::{Context, Limits, Runtime, Status, ToolError, tool};

use crate::approval::refund_again;
use crate::shop::Shop;
use crate::wire::{NEW, OLD, Wire, names, request_meta, text};

pub async fn listen(server: Server) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move { server.serve_listener(listener).await });
    address
}

pub async fn mount(router: axum::Router) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, router).into_future());
    address
}

/// Lists the tools, or calls the one that `params` names. HTTP/1.0 keeps the answer free of chunks.
async fn send(address: SocketAddr, headers: &[&str], mut params: Value) -> TcpStream {
    params["_meta"] = request_meta(&json!({ "elicitation": {} }));
    params["_meta"]["progressToken"] = json!(1);
    let method = if params["name"].is_null() { "tools/list" } else { "tools/call" };
    let mut head = vec![format!("MCP-Protocol-Version: {NEW}"), format!("Mcp-Method: {method}")];
    head.extend(params["name"].as_str().map(|name| format!("Mcp-Name: {name}")));
    let headers = Vec::from_iter(head.iter().map(String::as_str).chain(headers.iter().copied()));
    send_message(address, &headers, json!({ "id": 1, "method": method, "params": params })).await
}

pub async fn send_message(address: SocketAddr, headers: &[&str], mut message: Value) -> TcpStream {
    message["jsonrpc"] = json!("2.0");
    let body = message.to_string();
    let mut head = vec![
        "POST /mcp HTTP/1.0".to_owned(),
        "Accept: application/json, text/event-stream".to_owned(),
        "Content-Type: application/json".to_owned(),
        format!("Content-Length: {}", body.len()),
    ];
    head.extend(headers.iter().all(|header| !header.starts_with("Host")).then(|| format!("Host: {address}")));
    head.extend(headers.iter().map(ToString::to_string));
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(format!("{}\r\n\r\n{body}", head.join("\r\n")).as_bytes()).await.unwrap();
    stream
}

pub async fn post(address: SocketAddr, headers: &[&str], params: Value) -> (u16, Value) {
    let mut response = String::new();
    send(address, headers, params).await.read_to_string(&mut response).await.unwrap();
    let last_message =
        response.lines().rev().find_map(|line| serde_json::from_str(line.trim_start_matches("data:")).ok());
    (response[9..12].parse().unwrap(), last_message.unwrap_or_default())
}

#[tokio::test]
async fn only_loopback_and_allowed_origins_and_hosts_get_in() {
    let plain = listen(Server::new(Shop::runtime().0)).await;
    let open = listen(Server::new(Shop::runtime().0).allow_origin("https://app.test/").allow_host("mcp.test")).await;
    let cases = [
        ("Origin: http://localhost:5173", 200, 200),
        ("Origin: http://[::1]:5173", 200, 200),
        ("Origin: https://app.test", 403, 200),
        ("Origin: https://app.test:8443", 403, 403),
        ("Origin: http://app.test", 403, 403),
        ("Origin: http://localhost.other.test", 403, 403),
        ("Origin: null", 403, 403),
        ("Host: [::1]:80", 200, 200),
        ("Host: mcp.test", 403, 200),
        ("Host: other.test", 403, 403),
    ];
    for (header, by_default, when_allowed) in cases {
        let statuses = (post(plain, &[header], json!({})).await.0, post(open, &[header], json!({})).await.0);
        assert_eq!(statuses, (by_default, when_allowed), "{header}");
    }
}

#[tokio::test]
async fn a_token_is_required_of_every_request_once_it_is_set() {
    let (runtime, mut shop) = Shop::runtime();
    let server = Server::new(runtime).bearer_token("new-token\n").bearer_token("old-token");
    let mounted = mount(axum::Router::new().nest_service("/mcp", server.http_service())).await;
    for address in [listen(server).await, mounted] {
        let call = async |header: &str| post(address, &[header], json!({ "name": "photo" })).await.0;
        for wrong in ["", "Bearer", "Bearer new", "Bearer new-token2", "Bearer NEW-TOKEN", "Basic new-token"] {
            assert_eq!(call(&format!("Authorization: {wrong}")).await, 401, "{wrong}");
        }
        assert_eq!((call("Other: header").await, shop.recorded().is_none()), (401, true));
        for right in ["Bearer new-token", "bearer  old-token"] {
            assert_eq!(call(&format!("Authorization: {right}")).await, 200);
            assert!(shop.next_record().await.is_success());
        }
    }
}

#[tokio::test]
async fn an_empty_token_lets_nobody_in() {
    let server = Server::new(Shop::runtime().0).bearer_token(" ");
    assert!(server.serve_http(0).await.unwrap_err().to_string().contains("bearer token"));
    let address = mount(axum::Router::new().nest_service("/mcp", server.http_service())).await;
    assert_eq!(post(address, &["Authorization: Bearer "], json!({})).await.0, 401);
}

#[cfg(unix)]
#[tokio::test]
async fn an_address_beyond_loopback_needs_a_token_or_the_hosts_word() {
    let serve = async |server: Server| {
        // It has the address and never listens, so nothing can connect.
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind("0.0.0.0:0".parse().unwrap()).unwrap();
        let deaf = std::os::fd::AsFd::as_fd(&socket).try_clone_to_owned().unwrap();
        tokio::join!(server.serve_listener(TcpListener::from_std(deaf.into()).unwrap()), server.shutdown()).0
    };
    let server = || Server::new(Shop::runtime().0);
    let refusal = serve(server()).await.unwrap_err().to_string();
    assert!(refusal.contains("0.0.0.0") && refusal.contains("`bearer_token`"), "{refusal}");
    serve(server().bearer_token("token")).await.unwrap();
    serve(server().allow_unauthenticated()).await.unwrap();
}

#[tokio::test]
async fn every_per_request_hook_applies_also_on_a_stream() {
    let (runtime, _shop) = Shop::runtime();
    let few = runtime.tools().filter(|tool| tool.name() == "photo");
    let server = Server::new(runtime).per_request(move |run, _| Ok(run.tools(few.clone())));
    let server = server.per_request(|run, _| Ok(run.agent_id("second")));
    for revision in [OLD, NEW] {
        let mut wire = Wire::connect(server.clone(), revision).await;
        assert_eq!(names(&wire.list().await), ["photo"]);
        assert_eq!(wire.call("tidy", json!({})).await["error"]["code"], -32602);
    }
    let closed = server.per_request(|_, _| Err("postgres://app:hunter2@db is down".into()));
    let answer = Wire::connect(closed, NEW).await.list().await;
    assert_eq!(answer["error"]["message"], "postgres://app:[secret]@db is down");
}

struct User(String);

/// Name the caller.
#[tool(effects(read))]
async fn whoami(#[state] user: &User, #[context] context: &Context) -> String {
    format!("{} in {}", user.0, context.scope())
}

async fn mount_for_users(runtime: Runtime) -> SocketAddr {
    let for_guests = runtime.tools().filter(|tool| tool.name() == "whoami");
    let server = Server::new(runtime).per_request(move |run, request| {
        let user = request.headers.get("user").ok_or_else(|| ToolError::permanent("sign in first"))?.to_str()?;
        let run = run.scope(user).state(User(user.to_owned()));
        Ok(if user == "guest" { run.tools(for_guests.clone()) } else { run })
    });
    mount(axum::Router::new().nest_service("/mcp", server.http_service())).await
}

#[tokio::test]
async fn each_request_in_a_router_has_its_own_state_and_tools() {
    let runtime = Shop::open().0.tools([whoami_tool()]).state_per_run::<User>().build().unwrap();
    let address = mount_for_users(runtime).await;
    for user in ["one", "two"] {
        let (_, answer) = post(address, &[&format!("User: {user}")], json!({ "name": "whoami" })).await;
        assert_eq!(text(&answer), format!("{user} in {user}"));
    }
    assert_eq!(names(&post(address, &["User: guest"], json!({})).await.1), ["whoami"]);
    assert_eq!(post(address, &["User: guest"], json!({ "name": "tidy" })).await.1["error"]["code"], -32602);
    assert_eq!(post(address, &[], json!({ "name": "whoami" })).await.1["error"]["message"], "sign in first");
}

#[tokio::test]
async fn one_user_cannot_answer_anothers_approval() {
    let (runtime, shop) = Shop::runtime();
    let address = mount_for_users(runtime).await;
    let (_, asked) = post(address, &["User: one"], json!({ "name": "refund", "arguments": { "order": "7" } })).await;
    let yes = refund_again("7", &asked["result"]["requestState"], "accept");
    assert_eq!(post(address, &["User: two"], yes.clone()).await.1["error"]["code"], -32602);
    assert_eq!(shop.refunds(), 0);
    assert_eq!(text(&post(address, &["User: one"], yes).await.1), "refunded 7");
}

#[tokio::test]
async fn hanging_up_cancels_the_call() {
    let (runtime, mut shop) = Shop::runtime();
    let stream = send(listen(Server::new(runtime)).await, &[], json!({ "name": "stocktake" })).await;
    let mut lines = BufReader::new(stream).lines();
    while !lines.next_line().await.unwrap().unwrap().contains("started") {}
    drop(lines);
    assert_eq!(shop.next_record().await.status(), Status::Cancelled);
}

#[tokio::test]
async fn arguments_past_a_limit_are_refused_in_its_name() {
    let mut limits = Limits::default();
    limits.argument_bytes = 1000;
    let address = listen(Server::new(Shop::open().0.limits(limits).build().unwrap())).await;
    let stock = |sku| post(address, &[], json!({ "name": "stock", "arguments": { "sku": sku } }));
    assert!(text(&stock((0..200).fold(json!(1), |inner, _| json!([inner]))).await.1).contains("nesting"));
    assert!(text(&stock(json!("x".repeat(2000))).await.1).contains("argument_bytes"));
    assert_eq!(stock(json!("x".repeat(1000 + 64 * 1024))).await.0, 413);
}

#[tokio::test]
async fn shutdown_ends_serving() {
    let server = Server::new(Shop::runtime().0);
    let (served, ()) = tokio::join!(server.serve_http(0), server.shutdown());
    assert!(served.is_ok());
}
