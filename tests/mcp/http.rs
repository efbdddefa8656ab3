use std::net::SocketAddr;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use toolwright::mcp::Server;
use toolwright::{Context, Limits, Runtime, Status, ToolError, tool};

use crate::approval::refund_again;
use crate::shop::Shop;
use crate::wire::{NEW, names, request_meta, text};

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
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string();
    let mut head = vec![
        "POST /mcp HTTP/1.0".to_owned(),
        "Accept: application/json, text/event-stream".to_owned(),
        "Content-Type: application/json".to_owned(),
        format!("Content-Length: {}", body.len()),
        format!("MCP-Protocol-Version: {NEW}"),
        format!("Mcp-Method: {method}"),
    ];
    head.extend(params["name"].as_str().map(|name| format!("Mcp-Name: {name}")));
    head.extend(headers.iter().all(|header| !header.starts_with("Host")).then(|| format!("Host: {address}")));
    head.extend(headers.iter().map(ToString::to_string));
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(format!("{}\r\n\r\n{body}", head.join("\r\n")).as_bytes()).await.unwrap();
    stream
}

async fn post(address: SocketAddr, headers: &[&str], params: Value) -> (u16, Value) {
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
