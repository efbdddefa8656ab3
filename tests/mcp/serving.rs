use std::time::Duration;

use serde_json::{Value, json};
use toolwright::journal::RunQuery;
use toolwright::mcp::Server;
use toolwright::policy::{Policy, Rule};
use toolwright::{Journal, Limits, Output, Runtime, Status, Tool};

use crate::shop::Shop;
use crate::wire::{NEW, OLD, Wire, names, text};

#[tokio::test]
async fn every_revision_lists_and_calls() {
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", OLD, NEW] {
        let mut wire = Wire::connect(Server::new(Shop::runtime().0), revision).await;
        assert_eq!(names(&wire.list().await), ["photo", "refund", "stock", "stocktake", "tidy", "trip"]);
        let answer = wire.call("stock", json!({ "sku": "lamp", "boxes": "2" })).await;
        assert_eq!(answer["result"]["structuredContent"], json!({ "sku": "lamp", "count": 24 }), "{revision}");
        assert_eq!(serde_json::from_str::<Value>(text(&answer)).unwrap()["count"], 24);
    }
}

#[tokio::test]
async fn effects_become_annotations_and_object_outputs_get_a_schema() {
    let list = Wire::connect(Server::new(Shop::runtime().0), NEW).await.list().await;
    let [_, refund, stock, _, tidy, _] = &list["result"]["tools"].as_array().unwrap()[..] else { panic!("{list}") };
    assert_eq!(stock["annotations"]["readOnlyHint"], true);
    assert_eq!(stock["outputSchema"]["properties"]["count"]["type"], "integer");
    assert_eq!(refund["annotations"]["destructiveHint"], true);
    assert_eq!((tidy.get("annotations"), tidy.get("outputSchema")), (None, None));
}

#[tokio::test]
async fn parts_become_content_and_details_stay_with_the_host() {
    for (revision, link) in [(NEW, "resource_link"), ("2025-03-26", "text")] {
        let answer = Wire::connect(Server::new(Shop::runtime().0), revision).await.call("photo", json!({})).await;
        let content = &answer["result"]["content"];
        assert_eq!(content[1], json!({ "type": "image", "mimeType": "image/png", "data": "AQID" }));
        assert_eq!(content[2]["type"], link);
        assert!(!answer.to_string().contains("host only"));
    }
}

#[tokio::test]
async fn a_cut_result_still_fits_its_output_schema() {
    let sku = "x".repeat(500);
    let answer = Wire::connect(Server::new(Shop::runtime().0), OLD).await.call("stock", json!({ "sku": sku })).await;
    assert!(text(&answer).contains("characters omitted"));
    assert_eq!(answer["result"]["structuredContent"]["sku"], sku);
}

#[tokio::test]
async fn a_cut_result_without_a_listed_schema_is_not_sent_whole() {
    let echo = Tool::builder("echo", "Echo.", |input: Value, _| async { Ok(input) }).max_output(100).build();
    let mut wire = Wire::connect(Server::new(Runtime::builder().tools([echo]).build().unwrap()), NEW).await;
    assert_eq!(wire.call("echo", json!({ "a": 1 })).await["result"]["structuredContent"], json!({ "a": 1 }));
    assert_eq!(wire.call("echo", json!({ "a": "x".repeat(500) })).await["result"].get("structuredContent"), None);
}

#[tokio::test]
async fn a_schema_that_names_its_dialect_is_listed_as_written_unless_clients_would_refuse_it() {
    let schema = |property: Value| {
        let dialect = "https://json-schema.org/draft/2020-12/schema";
        json!({ "$schema": dialect, "type": "object", "properties": { "a": property }, "$defs": { "id": { "type": "string" } } })
    };
    let (by_reference, anything) = (schema(json!({ "$ref": "#/$defs/id" })), schema(json!(true)));
    let tool =
        |name, schema| Tool::builder(name, "Echo.", |input: Value, _| async { Ok(input) }).input_schema(schema).build();
    let runtime = Runtime::builder().tools([tool("a.kept", by_reference.clone()), tool("rewritten", anything)]).build();
    let list = Wire::connect(Server::new(runtime.unwrap()), OLD).await.list().await;
    assert_eq!(list["result"]["tools"][0]["inputSchema"], by_reference);
    assert_eq!(list["result"]["tools"][1]["inputSchema"]["properties"]["a"], json!({}));
}

#[tokio::test]
async fn a_replaced_result_does_not_leak_as_structured_content() {
    let runtime = Shop::open().0.after_call(|_| async { Some(Output::new().text("withheld")) }).build().unwrap();
    let mut wire = Wire::connect(Server::new(runtime), NEW).await;
    assert!(!wire.list().await.to_string().contains("outputSchema"));
    let answer = wire.call("stock", json!({ "sku": "lamp" })).await;
    assert_eq!(text(&answer), "withheld");
    assert!(!answer.to_string().contains("lamp"));
}

#[tokio::test]
async fn failures_are_results_and_only_an_unknown_tool_is_a_protocol_error() {
    for revision in [OLD, NEW] {
        let mut wire = Wire::connect(Server::new(Shop::runtime().0), revision).await;
        let invalid = wire.call("stock", json!({ "sku": "lamp", "boxes": 999 })).await;
        assert_eq!((&invalid["result"]["isError"], invalid["result"].get("structuredContent")), (&json!(true), None));
        assert!(text(&invalid).contains("/boxes"));

        let panicked = wire.call("trip", json!({})).await;
        assert_eq!(panicked["result"]["isError"], true);
        assert!(!panicked.to_string().contains("/srv/private"));

        let unknown = wire.call("stok", json!({})).await;
        assert_eq!(unknown["error"]["code"], -32602);
        assert!(unknown["error"]["message"].as_str().unwrap().contains("nearest first: stock"));
    }
}

#[tokio::test]
async fn a_denied_tool_is_hidden_and_its_call_is_journaled() {
    let (journal, policy) = (Journal::memory(), Policy::new().rule(Rule::deny().pattern("t*").reason("closed")));
    let runtime = Shop::open().0.journal(journal.clone()).policy(policy).build().unwrap();
    let mut wire = Wire::connect(Server::new(runtime), NEW).await;
    assert_eq!(names(&wire.list().await), ["photo", "refund", "stock", "stocktake"]);
    assert_eq!(text(&wire.call("tidy", json!({})).await), "Error: denied: closed");

    let runs = journal.runs(RunQuery::default()).await.unwrap();
    assert_eq!(runs.len(), 1);
    assert_eq!(journal.report(runs[0].id().clone()).await.unwrap().records()[0].status(), Status::Denied);
}

#[tokio::test]
async fn an_external_tool_is_neither_listed_nor_joined() {
    /// Ask the customer.
    #[toolwright::tool(external, effects(read))]
    async fn pick_day() -> String;

    let runtime = Runtime::builder().tools([pick_day_tool()]).journal(Journal::memory()).build().unwrap();
    let router = rmcp::handler::server::tool::ToolRouter::<()>::new();
    assert!(!toolwright::rmcp::join(router, runtime.clone()).unwrap().has_route("pick_day"));
    let mut wire = Wire::connect(Server::new(runtime), NEW).await;
    assert_eq!(names(&wire.list().await), [""; 0]);
    assert!(text(&wire.call("pick_day", json!({})).await).contains("cannot wait"));
}

#[tokio::test]
async fn progress_rises_comes_before_the_result_and_only_when_asked_for() {
    for revision in [OLD, NEW] {
        let mut wire = Wire::connect(Server::new(Shop::runtime().0), revision).await;
        let updates = [wire.call_with_progress("tidy").await, wire.next().await, wire.next().await];
        let expected = [
            json!({ "progressToken": "p", "progress": 2.0, "total": 9.0, "message": "shelves" }),
            json!({ "progressToken": "p", "progress": 3.0, "message": "floor" }),
            json!({ "progressToken": "p", "progress": 9.0 }),
        ];
        assert_eq!(updates.map(|update| update["params"].clone()), expected);
        assert_eq!(text(&wire.next().await), "tidy");
        assert_eq!(text(&wire.call("tidy", json!({})).await), "tidy");
    }
}

#[tokio::test]
async fn a_cancelled_call_is_stopped_recorded_and_not_answered() {
    for revision in [OLD, NEW] {
        let (runtime, mut shop) = Shop::runtime();
        let mut wire = Wire::connect(Server::new(runtime), revision).await;
        wire.call_with_progress("stocktake").await;
        wire.cancel_last().await;
        let record = shop.next_record().await;
        assert_eq!((record.status(), record.is_in_doubt()), (Status::Cancelled, true));
        assert_eq!(wire.hang_up().await, [] as [Value; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn serving_ends_with_the_input_once_calls_are_recorded() {
    let (runtime, mut shop) = Shop::runtime();
    let mut wire = Wire::connect(Server::new(runtime), OLD).await;
    wire.call_with_progress("stocktake").await;
    wire.hang_up().await;
    assert_eq!(shop.recorded().unwrap().status(), Status::Cancelled);
}

#[tokio::test(start_paused = true)]
async fn an_open_subscription_does_not_delay_the_end() {
    let mut wire = Wire::connect(Server::new(Shop::runtime().0), NEW).await;
    wire.request("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } })).await;
    let start = tokio::time::Instant::now();
    wire.hang_up().await;
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[tokio::test]
async fn shutdown_returns_once_calls_are_recorded() {
    let (runtime, mut shop) = Shop::runtime();
    let server = Server::new(runtime);
    let mut wire = Wire::connect(server.clone(), NEW).await;
    wire.call_with_progress("stocktake").await;
    server.shutdown().await;
    assert_eq!(shop.recorded().unwrap().status(), Status::Cancelled);
}

#[tokio::test]
async fn arguments_reach_the_runtime_as_they_were_written() {
    let mut wire = Wire::connect(Server::new(Shop::runtime().0), OLD).await;
    let nested = |depth| format!(r#"{{"sku":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    let hard =
        [r#"{"sku":"a","sku":"b"}"#, r#"{"sku":"\ud800"}"#, r#"{"sku":"a","boxes":1e999}"#, "{}"].map(str::to_owned);
    for arguments in hard.into_iter().chain((120..130).chain([5000]).map(nested)) {
        let params = format!(r#"{{"arguments": {arguments}, "name": "stock"}}"#);
        wire.write(&format!("{{\"jsonrpc\":\"2.0\",\"method\":\"tools/call\",\"params\":{params},\"id\":0}}\n")).await;
        assert_eq!(text(&wire.next().await), Shop::runtime().0.call("stock", &arguments).await.text());
    }
    assert_eq!(text(&wire.call("tidy", Value::Null).await), "tidy");
    assert_eq!(wire.call("tidy", json!([1])).await["error"]["code"], -32602);
}

#[tokio::test]
async fn untidy_input_is_answered_and_does_not_end_the_session() {
    let mut limits = Limits::default();
    (limits.argument_bytes, limits.response_bytes) = (100, 100_000);
    let mut wire = Wire::connect(Server::new(Shop::open().0.limits(limits).build().unwrap()), OLD).await;
    assert!(text(&wire.call("stock", json!({ "sku": "x".repeat(90_000) })).await).contains("argument_bytes"));
    assert!(wire.call("stock", json!({ "sku": "x".repeat(300_000) })).await.to_string().contains("response_bytes"));
    for (line, code, id) in
        [("not json", -32700, json!(null)), ("[]", -32600, json!(null)), (r#"{"id":9,"method":7}"#, -32600, json!(9))]
    {
        wire.write(&format!("\r\n{line}\n")).await;
        let answer = wire.next().await;
        assert_eq!((&answer["error"]["code"], &answer["id"]), (&json!(code), &id));
    }
    wire.write("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":\"crlf\",\"method\":\"ping\"}\r\n").await;
    wire.write(r#"{"jsonrpc":"2.0","id":"unended","method":"ping"}"#).await;
    assert_eq!(wire.hang_up().await.iter().filter(|answer| answer["result"].is_object()).count(), 2);
}

#[tokio::test]
async fn a_required_capability_is_named_to_a_client_that_lacks_it() {
    let server = Server::new(Shop::runtime().0).require_capability("tidy", "elicitation");
    let mut lacking = Wire::connect(server.clone(), NEW).await;
    for spelling in ["tidy", "functions.Tidy"] {
        let error = &lacking.call(spelling, json!({})).await["error"];
        assert_eq!(error["code"], -32021);
        assert_eq!(error["data"]["requiredCapabilities"], json!({ "elicitation": {} }));
    }
    let mut able = Wire::declaring(server, NEW, json!({ "elicitation": {} })).await;
    assert_eq!(text(&able.call("tidy", json!({})).await), "tidy");
}
