//! What a guard passes on of a server's tools and their results.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::journal::CallQuery;
use toolwright::mcp::{Client, Endpoint, Server};
use toolwright::{Effect, Journal, Limits, Runtime, RuntimeBuilder};

use crate::remote::{runtime_of, with};
use crate::scripted::{Reply, Scripted, definition, said};
use crate::wire::{NEW, OLD, Wire, text};

pub async fn guard_of(builder: RuntimeBuilder, endpoints: impl IntoIterator<Item = Endpoint>) -> Server {
    Server::new(builder.build().unwrap()).forwarding(Client::connect(endpoints).await)
}

pub async fn guard(endpoint: Endpoint) -> Server {
    guard_of(Runtime::builder(), [endpoint.prefix("")]).await
}

/// Answers with the argument `result` or `error`.
async fn parrot(server: &Scripted) -> Endpoint {
    let reply = |call: &Value| match call["arguments"].get("error") {
        Some(error) => Reply::ErrorWith(error.clone()),
        None => Reply::Result(call["arguments"]["result"].clone()),
    };
    server.start(reply).await
}

fn odd_result() -> Value {
    json!({
        "zeta": 1,
        "content": [
            { "text": "long ".repeat(16_000), "type": "text", "annotations": { "priority": 0.7, "mood": "calm" } },
            { "type": "hologram", "depth": 3 },
            { "type": "resource_link", "uri": "a://nameless" },
            { "type": "resource", "resource": { "uri": "a://b.bin", "blob": "AAE=", "_meta": { "k": 1 } } },
        ],
        "structuredContent": { "z": 1, "a": [null] },
        "_meta": { "ui": { "z": 1, "a": 2 } },
    })
}

#[tokio::test]
async fn a_result_passes_to_the_letter() {
    let server = Scripted::listing([definition("echo")]);
    let mut wire = Wire::connect(guard(parrot(&server).await).await, OLD).await;
    let pretty =
        json!({ "content": [{ "type": "text", "text": "{\n  \"a\": 1\n}" }], "structuredContent": { "a": 1 } });
    let only_data = json!({ "content": [], "structuredContent": { "a": 1 }, "isError": false });
    for result in [odd_result(), with(odd_result(), "isError", json!(true)), pretty, only_data, said(""), json!({})] {
        let answer = wire.call("echo", json!({ "result": result })).await;
        // As text, in which the order of keys counts.
        let [passed, sent] = [&answer["result"], &result].map(Value::to_string);
        assert!(passed == sent, "{:.300}", answer.to_string());
    }
}

#[tokio::test]
async fn the_journal_keeps_an_excerpt_of_a_long_result_unless_its_tool_is_declared_to_write() {
    let long = format!("first {} last", "line ".repeat(8_000));
    for (effects, is_whole) in [(vec![], false), (vec![Effect::Read], false), (vec![Effect::Write], true)] {
        let (server, journal) = (Scripted::listing([definition("echo")]), Journal::memory());
        let endpoint = parrot(&server).await.adjust(move |_, tool| tool.effects(effects.clone()));
        let mut wire =
            Wire::connect(guard_of(Runtime::builder().journal(journal.clone()), [endpoint]).await, NEW).await;
        assert!(text(&wire.call("far__echo", json!({ "result": said(&long) })).await) == long);

        let listed = journal.calls(CallQuery::new()).await.unwrap();
        let stored = journal.report(listed[0].run_id()).await.unwrap().records()[0].output().unwrap().to_string();
        assert!(stored.contains("first") && stored.contains("last"));
        assert_eq!((stored.len() > long.len(), stored.contains("characters omitted")), (is_whole, !is_whole));
    }
}

#[tokio::test]
async fn a_block_of_an_unknown_kind_spoils_nothing_for_a_model() {
    let server = Scripted::listing([definition("echo")]);
    let runtime = runtime_of(&Client::connect([parrot(&server).await]).await);
    let record = runtime.call("far__echo", json!({ "result": odd_result() }).to_string()).await;
    assert!(record.is_success() && record.text().contains("[content of an unknown kind]\n[resource: a://nameless]"));
}

#[tokio::test]
async fn arguments_and_meta_reach_the_server_as_they_were_sent() {
    let server = Scripted::listing([definition("echo")]);
    let mut wire = Wire::connect(guard(parrot(&server).await).await, NEW).await;
    let arguments = json!({ "sort": { "zip": 1, "age": -1 }, "result": said("") });
    wire.request("tools/call", json!({ "name": "echo", "arguments": arguments, "_meta": { "traceparent": "00-1" } }))
        .await;
    let (_, sent) = &server.calls()[0];
    assert_eq!(
        (sent["arguments"].to_string(), &sent["_meta"]),
        (arguments.to_string(), &json!({ "traceparent": "00-1" }))
    );
}

#[tokio::test]
async fn an_error_passes_with_its_data_and_is_not_retried_even_for_a_read() {
    let server = Scripted::listing([with(definition("echo"), "annotations", json!({ "readOnlyHint": true }))]);
    let mut wire = Wire::connect(guard(parrot(&server).await.trust_hints()).await, OLD).await;
    for (count, code) in (1..).zip([-32042, -32603, -32000, 7]) {
        let error =
            json!({ "code": code, "message": "Sign in.", "data": { "url": "https://app.test/in?state=1&next=a" } });
        assert_eq!(
            (&wire.call("echo", json!({ "error": error })).await["error"], server.calls().len()),
            (&error, count)
        );
    }
}

#[tokio::test]
async fn a_definition_passes_to_the_letter_but_for_what_is_overridden() {
    let written = json!({
        "title": "Files", "name": "files.read", "vendor": 1,
        "inputSchema": { "type": "object", "properties": { "z": { "$ref": "#/$defs/id" }, "a": {} }, "$defs": { "id": {} } },
        "annotations": { "destructiveHint": false, "mood": "calm" },
        "icons": [{ "src": "https://app.test/a.png" }], "_meta": { "ui": { "visibility": ["app"] } },
    });
    let endpoint = parrot(&Scripted::listing([written.clone(), definition("a")])).await;
    for endpoint in [endpoint.clone(), endpoint.clone().trust_hints().adjust(|_, tool| tool.approval())] {
        let list = Wire::connect(guard(endpoint).await, OLD).await.list().await;
        assert_eq!(list["result"].to_string(), json!({ "tools": [written, definition("a")] }).to_string());
    }
    let described = guard(endpoint.adjust(|_, tool| tool.description("Ours."))).await;
    let list = Wire::connect(described, OLD).await.list().await;
    assert_eq!(list["result"]["tools"][0], with(written, "description", json!("Ours.")));
}

#[tokio::test]
async fn limits_that_the_host_sets_still_apply() {
    let (server, mut limits) = (Scripted::listing([definition("echo")]), Limits::default());
    limits.output_chars = 100;
    let by_override = guard(parrot(&server).await.adjust(|_, tool| tool.max_output(100))).await;
    let by_limit = guard_of(Runtime::builder().limits(limits), [parrot(&server).await.prefix("")]).await;
    let replacing = Runtime::builder().after_call(|_| async { Some(toolwright::Output::new().text("withheld")) });
    for guard in [by_override, by_limit, guard_of(replacing, [parrot(&server).await.prefix("")]).await] {
        let mut wire = Wire::connect(guard, OLD).await;
        for result in [odd_result(), with(odd_result(), "isError", json!(true))] {
            let answer = wire.call("echo", json!({ "result": result })).await;
            assert!(text(&answer).len() <= 100 && answer.to_string().len() < 1000, "{:.300}", answer.to_string());
        }
    }
}

#[tokio::test]
async fn a_secret_is_masked_in_all_that_is_passed_on() {
    let schema = json!({ "type": "object", "properties": { "key": { "type": "string", "x-secret": true } } });
    let server = Scripted::listing([with(definition("login"), "inputSchema", schema)]);
    let reply = |call: &Value| {
        let (key, token) = (&call["arguments"]["key"], &call["_meta"]["progressToken"]);
        let update = json!({ "progressToken": token, "progress": 1, "message": key });
        let update = json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": update });
        Reply::After(vec![update], json!({ "content": [{ "type": "odd", "key": key }], "_meta": { "key": key } }))
    };
    let mut wire = Wire::connect(guard(server.start(reply).await).await, OLD).await;
    let call = json!({ "name": "login", "arguments": { "key": "hunter2" }, "_meta": { "progressToken": 1 } });
    let said = json!([wire.request("tools/call", call).await, wire.next().await]).to_string();
    assert_eq!((said.matches("[secret]").count(), said.contains("hunter2")), (3, false), "{said}");
}

#[tokio::test]
async fn every_update_arrives_in_order_before_the_result() {
    let reply = |call: &Value| {
        let update = |step| json!({ "progressToken": call["_meta"]["progressToken"], "progress": step });
        let update = |step| json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": update(step) });
        Reply::After((0..2000).map(update).collect(), said("done"))
    };
    let mut wire = Wire::connect(guard(Scripted::listing([definition("count")]).start(reply).await).await, OLD).await;
    let mut next = wire.call_with_progress("count").await;
    for step in 0..2000 {
        assert_eq!(next["params"], json!({ "progressToken": "p", "progress": f64::from(step) }));
        next = wire.next().await;
    }
    assert_eq!(text(&next), "done");
}

struct Slow;

#[rmcp::tool_router(server_handler)]
impl Slow {
    #[rmcp::tool]
    async fn slow(&self) -> String {
        tokio::time::sleep(Duration::from_secs(3600)).await;
        "done".into()
    }
}

#[tokio::test(start_paused = true)]
async fn a_forwarded_call_has_only_the_timeout_that_the_host_gives_it() {
    let endpoint = || toolwright::rmcp::endpoint("slow", Slow);
    assert_eq!(text(&Wire::connect(guard(endpoint()).await, OLD).await.call("slow", json!({})).await), "done");
    let limited = guard_of(Runtime::builder().default_timeout(Duration::from_secs(5)), [endpoint()]).await;
    assert!(text(&Wire::connect(limited, OLD).await.call("slow", json!({})).await).contains("timed out after 5s"));
}

#[tokio::test(start_paused = true)]
async fn a_cap_on_concurrency_holds_across_clients() {
    let guard = guard(toolwright::rmcp::endpoint("slow", Slow).adjust(|_, tool| tool.max_concurrency(1))).await;
    let (mut one, mut other) = (Wire::connect(guard.clone(), OLD).await, Wire::connect(guard, OLD).await);
    let start = tokio::time::Instant::now();
    tokio::join!(one.call("slow", json!({})), other.call("slow", json!({})));
    assert_eq!(start.elapsed().as_secs() / 3600, 2);
}

#[tokio::test]
async fn a_method_of_the_servers_own_passes_and_no_other_spelling_of_a_call_does() {
    let server = Scripted::listing([definition("echo")]);
    let mut wire = Wire::connect(guard(parrot(&server).await).await, OLD).await;
    let params = json!({ "name": "echo", "arguments": { "result": { "z": 1, "content": 7 } } });
    assert_eq!(wire.request("vendor/echo", params.clone()).await["result"], params["arguments"]["result"]);
    for method in ["Tools/Call", "tasks/get", "tasks/list"] {
        assert_eq!(wire.request(method, params.clone()).await["error"]["code"], -32601, "{method}");
    }
    assert_eq!(wire.request("tools/call", json!({ "name": "echo", "requestState": 7 })).await["error"]["code"], -32602);
    assert_eq!(server.calls().len(), 1);
}
