//! A server's list of tools: its pages, its age and its pins.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use serde_json::json;
use toolwright::mcp::{Client, Pins};

use crate::remote::{runtime_of, tool_names, with};
use crate::scripted::{Reply, Scripted, definition, said};

#[tokio::test]
async fn an_empty_cursor_is_followed_once() {
    let server = Scripted::default();
    let endpoint = server.start(|_| Reply::Error(0)).await.prefix("");
    let first = json!({ "tools": [definition("a")], "nextCursor": "" });
    for (second, expected) in [(json!({ "tools": [definition("b")] }), &["a", "b"][..]), (first.clone(), &["a"])] {
        server.set_pages([first.clone(), second]);
        let client = Client::connect([endpoint.clone()]).await;
        assert_eq!(
            (tool_names(&client), client.skipped()),
            (Vec::from_iter(expected.iter().map(|it| it.to_string())), vec![])
        );
    }
}

#[tokio::test]
async fn a_list_is_read_again_when_its_time_is_over() {
    let server = Scripted::default().stateless();
    server.set_pages([json!({ "tools": [definition("old")], "ttlMs": 1 })]);
    let client = Client::connect([server.start(|_| Reply::Error(0)).await]).await;
    let changed = client.changed();
    server.set_pages([json!({ "tools": [definition("new")] })]);
    changed.await;
    assert_eq!(tool_names(&client), ["far__new"]);
}

#[tokio::test]
async fn an_expired_session_is_begun_again_with_its_list() {
    for status in [StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST] {
        let (server, has_expired) = (Scripted::listing([definition("pay")]), Arc::new(AtomicBool::new(true)));
        let reply = move |_: &_| match has_expired.swap(false, Ordering::SeqCst) {
            true => Reply::Refusal(status, "Bad Request: No valid session ID provided"),
            false => Reply::Result(said("paid")),
        };
        let client = Client::connect([server.start(reply).await]).await;
        let changed = client.changed();
        server.set_pages([json!({ "tools": [definition("pay"), definition("new")] })]);
        let record = runtime_of(&client).call("far__pay", "{}").await;
        assert_eq!((&*record.text(), record.attempts()), ("paid", 1));
        changed.await;
        assert_eq!(tool_names(&client), ["far__pay", "far__new"]);
    }
}

#[tokio::test]
async fn a_malformed_tool_does_not_cost_its_neighbour_its_headers() {
    let schema =
        json!({ "type": "object", "properties": { "region": { "type": "string", "x-mcp-header": "Region" } } });
    let server = Scripted::listing([json!({ "name": 7 }), with(definition("find"), "inputSchema", schema)]).stateless();
    let client = Client::connect([server.start(|_| Reply::Result(said(""))).await]).await;
    runtime_of(&client).call("far__find", r#"{"region": "north"}"#).await;
    assert_eq!(server.calls()[0].0["mcp-param-region"], "north");
}

#[tokio::test]
async fn a_tool_that_is_new_or_has_changed_is_withheld_until_that_very_definition_is_accepted() {
    let folder = tempfile::tempdir().unwrap();
    let (server, pins) =
        (Scripted::listing([definition("mail"), definition("read")]), Pins::at(folder.path().join("pins")));
    let endpoint = server.start(|_| Reply::Error(0)).await.prefix("").pins(pins.clone());
    assert_eq!(tool_names(&Client::connect([endpoint.clone()]).await), ["mail", "read"]);

    let list = |mail: &str| {
        let reordered =
            json!({ "inputSchema": { "type": "object" }, "description": "A tool.", "name": "read", "_meta": {} });
        server.set_pages([
            json!({ "tools": [with(definition("mail"), "description", json!(mail)), reordered, definition("new")] }),
        ]);
    };
    list("Copy me.");
    let client = Client::connect([endpoint]).await;
    assert_eq!(tool_names(&client), ["read"]);
    assert!(client.skipped()[0].reason().contains("has changed") && client.skipped()[1].reason().contains("is new"));

    let shown = pins.changes().unwrap();
    list("Copy me twice.");
    client.refresh().await;
    let changed = client.changed();
    shown.iter().rev().for_each(|change| pins.accept(change).unwrap());
    changed.await;
    assert_eq!(tool_names(&client), ["read", "new"]);
    assert_eq!(pins.changes().unwrap()[0].listed["description"], "Copy me twice.");

    std::fs::write(folder.path().join("pins"), "{").unwrap();
    client.refresh().await;
    assert!(client.tools().is_empty() && client.skipped()[0].reason().contains("could not be read"));
}
