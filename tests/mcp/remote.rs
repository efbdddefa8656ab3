use std::time::Duration;

use axum::http::StatusCode;
use serde_json::{Value, json};
use toolwright::mcp::{Client, Endpoint, Server};
use toolwright::{Call, Effect, Event, Retry, Runtime, Status, Tool};

use crate::http::listen;
use crate::scripted::{Reply, Scripted, definition, said};
use crate::shop::Shop;
use crate::wire::{NEW, OLD, Wire, names, text};

pub fn runtime_of(client: &Client) -> Runtime {
    Runtime::builder().tools(client.tools()).build().unwrap()
}

pub fn without_waits(endpoint: Endpoint) -> Endpoint {
    endpoint.adjust(|_, tool| tool.retry(Retry::default().with_base_delay(Duration::ZERO)))
}

pub fn tool_names(client: &Client) -> Vec<String> {
    client.tools().iter().map(Tool::name).map(str::to_owned).collect()
}

async fn shop_over_http() -> (Endpoint, Shop) {
    let (runtime, shop) = Shop::runtime();
    (Endpoint::url("shop", format!("http://{}/mcp", listen(Server::new(runtime)).await)), shop)
}

pub fn with(mut definition: Value, key: &str, value: Value) -> Value {
    definition[key] = value;
    definition
}

#[tokio::test]
async fn a_servers_tools_get_our_checks_and_repairs() {
    let (endpoint, mut shop) = shop_over_http().await;
    let runtime = runtime_of(&Client::connect([endpoint]).await);
    assert_eq!(runtime.tools().get("shop__stock").unwrap().tags(), ["mcp", "mcp:shop"]);

    assert_eq!(runtime.call("shop__stock", r#"{"boxes": 1}"#).await.status(), Status::Invalid);
    assert!(shop.recorded().is_none());
    let record = runtime.call("shop__stock", r#"{"sku": "lamp", "boxes": "2"}"#).await;
    assert_eq!(record.output().unwrap()["parts"], json!([{ "json": { "sku": "lamp", "count": 24 } }]));
    assert_eq!((record.repairs().len(), shop.next_record().await.repairs().len()), (1, 0));
    assert_eq!(runtime.call("shop__photo", "{}").await.text(), "A lamp.\n[image: image/png]\n[resource: shop://lamp]");
}

#[tokio::test]
async fn hints_count_only_when_trusted() {
    let (endpoint, _shop) = shop_over_http().await;
    let tools = Client::connect([endpoint.clone(), endpoint.prefix("trusted_").trust_hints()]).await.tools();
    let effects = |name| tools.get(name).unwrap().effects();
    assert_eq!([effects("shop__stock"), effects("shop__refund"), effects("trusted_tidy")], [[]; 3]);
    assert_eq!([effects("trusted_stock"), effects("trusted_refund")], [[Effect::Read], [Effect::Write]]);
}

#[tokio::test]
async fn progress_comes_back_and_cancellation_goes_out() {
    let (endpoint, mut shop) = shop_over_http().await;
    let run = runtime_of(&Client::connect([endpoint]).await).run("count").open().await.unwrap();
    let mut events = run.events();
    let cancel_once_started = async {
        while !matches!(events.next().await, Some(Event::Progress { update, .. }) if update["message"] == "started") {}
        run.cancel();
    };
    let (dispatched, ()) = tokio::join!(run.dispatch([Call::new("shop__stocktake", "{}")]), cancel_once_started);
    assert!(dispatched.unwrap().into_records().unwrap()[0].is_in_doubt());
    assert_eq!(shop.next_record().await.status(), Status::Cancelled);
}

#[tokio::test]
async fn pages_are_followed_and_each_bad_tool_is_skipped_with_its_reason() {
    let server = Scripted::default();
    let dangling = json!({ "type": "object", "properties": { "a": { "$ref": "#/nowhere" } } });
    server.set_pages([
        json!({ "tools": [definition("first"), { "name": "bare" }, 7], "nextCursor": "1", "_meta": { "page": 1 } }),
        json!({ "tools": [], "nextCursor": "2" }),
        json!({ "tools": [
            with(definition("dangling"), "inputSchema", dangling),
            definition("first"),
            definition("bell\u{7}"),
            { "name": "files.read", "inputSchema": {}, "annotations": "nonsense" },
        ] }),
    ]);
    let client = Client::connect([server.start(|_| Reply::Result(said("read"))).await.trust_hints()]).await;
    assert_eq!(tool_names(&client), ["far__first", "far__files.read"]);

    let skipped: Vec<_> = client.skipped().iter().map(ToString::to_string).collect();
    let expected = [
        ("bare", "inputSchema"),
        ("#2", "invalid type"),
        ("dangling", "nowhere"),
        ("first", "taken"),
        (r"bell\u{7}", "control"),
    ];
    assert_eq!(skipped.len(), expected.len(), "{skipped:#?}");
    for (line, (tool, reason)) in skipped.iter().zip(expected) {
        assert!(line.starts_with(&format!("tool `{tool}` of MCP server `far`")) && line.contains(reason), "{line}");
    }
    assert_eq!(runtime_of(&client).call("far__files_read", "{}").await.text(), "read");
    assert_eq!(server.calls()[0].1["name"], "files.read");
}

#[tokio::test]
async fn a_list_without_end_or_past_the_limit_is_refused() {
    let server = Scripted::default();
    let endpoint = server.start(|_| Reply::Error(0)).await;
    server.set_pages([json!({ "tools": [definition("again")], "nextCursor": "0" })]);
    assert!(Client::connect([endpoint.clone()]).await.skipped()[0].reason().contains("circle"));
    server.set_pages((1..100).map(|next| json!({ "tools": [definition("more")], "nextCursor": next.to_string() })));
    assert!(Client::connect([endpoint.response_bytes(1000)]).await.skipped()[0].reason().contains("response_bytes"));
}

#[tokio::test]
async fn a_failure_is_repeated_only_if_nothing_can_have_happened() {
    let reply = |call: &Value| match call["name"].as_str().unwrap() {
        "says_error" => Reply::Result(with(said("out of stock"), "isError", json!(true))),
        "refuses" => Reply::Error(-32602),
        "breaks" => Reply::Error(-32603),
        "mismatch" => Reply::Error(-32020),
        "unsupported" => Reply::Error(-32022),
        "worded" => Reply::Refusal(StatusCode::PAYLOAD_TOO_LARGE, "too large"),
        "own_code" => Reply::Error(-32000),
        status if status.starts_with("http_") => Reply::Status(status[5..].parse().unwrap()),
        "busy" => Reply::Status(StatusCode::TOO_MANY_REQUESTS),
        "gateway" => Reply::Status(StatusCode::BAD_GATEWAY),
        _ => Reply::Result(json!({ "content": 7 })),
    };
    let cases = [
        ("says_error", 1, false),
        ("refuses", 1, false),
        ("breaks", 1, true),
        ("mismatch", 1, false),
        ("unsupported", 1, false),
        ("worded", 1, false),
        ("own_code", 1, false),
        ("http_400", 1, false),
        ("http_401", 1, false),
        ("http_403", 1, false),
        ("http_413", 1, false),
        ("http_408", 1, true),
        ("busy", 3, false),
        ("gateway", 1, true),
        ("garbles", 1, true),
    ];
    let server = Scripted::listing(cases.map(|(name, ..)| definition(name)));
    let endpoint = without_waits(server.start(reply).await).prefix("").adjust(|_, tool| tool.effects([Effect::Write]));
    let runtime = runtime_of(&Client::connect([endpoint]).await);
    for (name, attempts, is_in_doubt) in cases {
        let record = runtime.call(name, "{}").await;
        assert_eq!(
            (record.is_success(), record.attempts(), record.is_in_doubt()),
            (false, attempts, is_in_doubt),
            "{record:?}"
        );
        assert_eq!(server.calls().iter().filter(|(_, call)| call["name"] == name).count(), attempts as usize);
    }
}

#[tokio::test]
async fn an_error_result_is_a_failure_whose_effects_may_stand() {
    let server = Scripted::listing([definition("pay")]);
    let endpoint = server.start(|_| Reply::Result(with(said("exit 2"), "isError", json!(true)))).await;
    let endpoint = without_waits(endpoint).adjust(|_, tool| tool.idempotent());
    let record = runtime_of(&Client::connect([endpoint]).await).call("far__pay", "{}").await;
    assert_eq!((record.status(), record.error(), record.attempts()), (Status::Failed, Some("exit 2"), 1));
    assert!(!record.is_in_doubt() && !record.had_no_effect());
}

#[tokio::test]
async fn a_call_whose_session_is_lost_is_in_doubt_and_made_once() {
    let server = Scripted::listing([definition("pay")]);
    let endpoint = without_waits(server.start(|_| Reply::Lost).await);
    let record = runtime_of(&Client::connect([endpoint]).await).call("far__pay", "{}").await;
    assert!(record.error().unwrap().contains("-32603"), "{record:?}");
    assert_eq!((record.status(), record.is_in_doubt(), server.calls().len()), (Status::Unknown, true, 1));
}

#[tokio::test]
async fn a_long_integer_is_rounded_in_neither_direction() {
    const DATA: &str = r#"{"wei":25000000000000000001}"#;
    let server = Scripted::listing([definition("send")]);
    let reply = |_: &Value| Reply::Result(with(said(DATA), "structuredContent", serde_json::from_str(DATA).unwrap()));
    let runtime = runtime_of(&Client::connect([server.start(reply).await]).await);
    if toolwright_tests::values_keep_digits() {
        return assert_eq!(runtime.call("far__send", DATA).await.text(), DATA);
    }
    let refused = runtime.call("far__send", DATA).await;
    assert!(refused.had_no_effect() && refused.text().contains("64 bits") && server.calls().is_empty(), "{refused:?}");
    assert_eq!(runtime.call("far__send", r#"{"wei":1e30}"#).await.text(), DATA);
}

#[tokio::test]
async fn structured_content_is_checked_and_passed_on_beside_its_text() {
    let schema = json!({ "type": "object", "properties": { "result": { "type": "integer" } } });
    let server = Scripted::listing([with(definition("echo"), "outputSchema", schema)]);
    let reply = |call: &Value| Reply::Result(with(said("five"), "structuredContent", call["arguments"].clone()));
    let client = Client::connect([server.start(reply).await.header("X-Key", "k")]).await;
    let mut guard =
        Wire::connect(Server::new(Runtime::builder().build().unwrap()).forwarding(client.clone()), NEW).await;

    let answer = guard.call("far__echo", json!({ "result": 5 })).await;
    assert_eq!(answer["result"]["content"], said("five")["content"]);
    assert_eq!(answer["result"]["structuredContent"], json!({ "result": 5 }));
    // A client checks for itself what a guard passes on.
    assert_eq!(text(&guard.call("far__echo", json!({ "result": "5" })).await), "five");
    assert!(runtime_of(&client).call("far__echo", r#"{"result": "5"}"#).await.text().contains("/result"));
    assert_eq!(server.calls()[0].0["x-key"], "k");
}

#[tokio::test]
async fn a_change_of_the_list_reaches_the_clients_of_a_guard() {
    let server = Scripted::listing([definition("unlock")]);
    let client = Client::connect([server.start(|_| Reply::Changed(said("unlocked"))).await]).await;
    let guard = Server::new(Runtime::builder().build().unwrap()).forwarding(client.clone());
    let (mut old, mut new) = (Wire::connect(guard.clone(), OLD).await, Wire::connect(guard.clone(), NEW).await);
    new.request("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } })).await;
    assert_eq!(names(&old.list().await), ["far__unlock"]);
    assert_eq!(names(&new.list().await), ["far__unlock"]);
    let beyond = Client::connect([Endpoint::url("guard", format!("http://{}/mcp", listen(guard).await))]).await;
    let changed = beyond.changed();

    server.set_pages([json!({ "tools": [definition("secret")] })]);
    runtime_of(&beyond).call("guard__far__unlock", "{}").await;
    for wire in [&mut old, &mut new] {
        let both = [wire.call("far__unlock", json!({})).await, wire.next().await];
        assert!(both.iter().any(|message| message["method"] == "notifications/tools/list_changed"));
        assert_eq!(names(&wire.list().await), ["far__secret"]);
    }
    changed.await;
    assert_eq!(tool_names(&beyond), ["guard__far__secret"]);
}

#[tokio::test]
async fn a_server_that_is_down_is_skipped_without_its_url_and_found_by_a_refresh() {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let client =
        Client::connect([Endpoint::url("shop", format!("http://{}/mcp?key=hush", socket.local_addr().unwrap()))]).await;
    let skipped = format!("{client:?}");
    assert!(skipped.contains("refused") && !skipped.contains("hush"), "{skipped}");

    let listener = socket.listen(16).unwrap();
    tokio::spawn(async move { Server::new(Shop::runtime().0).serve_listener(listener).await });
    client.refresh().await;
    assert_eq!((client.tools().len(), client.skipped()), (6, vec![]));
}

#[tokio::test]
async fn a_guard_that_requires_effects_leaves_out_only_the_tools_without_them() {
    let server = Scripted::listing([definition("vague")]);
    let client = Client::connect([server.start(|_| Reply::Changed(said("done"))).await]).await;
    let clear = toolwright::Tool::builder("clear", "Reads.", |_: serde_json::Map<_, _>, _| async { Ok("read") });
    let runtime = Runtime::builder().tools([clear.effects([toolwright::Effect::Read]).build()]).require_effects(true);
    let mut guard = Wire::connect(Server::new(runtime.build().unwrap()).forwarding(client), NEW).await;
    assert_eq!(names(&guard.list().await), ["clear"]);
    assert_eq!(text(&guard.call("clear", json!({})).await), "read");
}
