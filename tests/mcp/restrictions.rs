//! A policy or an override held against the tools that servers list.

use serde_json::{Value, json};
use toolwright::mcp::{Client, Endpoint, Server};
use toolwright::policy::Policy;
use toolwright::{Runtime, RuntimeBuilder, Status};

use crate::processes::FIXTURE;
use crate::scripted::{Reply, Scripted, definition, said};
use crate::shop::Shop;
use crate::wire::{NEW, Wire, names};

fn disabling(name: &str) -> Policy {
    serde_json::from_value(json!({ name: { "enabled": false } })).unwrap()
}

fn fault(builder: RuntimeBuilder) -> Option<String> {
    builder.build().err().map(|error| error.faults().concat())
}

async fn far(server: &Scripted) -> Endpoint {
    server.start(|_| Reply::Result(said("done"))).await
}

fn down() -> Endpoint {
    Endpoint::command("down", "/no/such/program")
}

#[tokio::test]
async fn a_restriction_fits_the_servers_own_name_and_a_permission_does_not() {
    let server = Scripted::listing([definition("delete_file")]);
    let client = Client::connect([far(&server).await]).await;
    for policy in [
        json!({ "delete_file": { "enabled": false } }),
        json!({ "rules": [{ "pattern": "delete_*", "permission": "ask" }] }),
        json!({ "defaultPermission": "deny", "rules": [{ "pattern": "delete_file", "permission": "allow" }] }),
    ] {
        let runtime = Runtime::builder().tools(client.tools()).policy(serde_json::from_value(policy).unwrap());
        assert_eq!(runtime.build().unwrap().call("far__delete_file", "{}").await.status(), Status::Denied);
    }
    assert!(server.calls().is_empty());
}

#[tokio::test]
async fn a_restriction_may_wait_for_a_server_that_is_down_or_a_tool_that_is_skipped() {
    let server = Scripted::listing([definition("read"), json!({ "name": "broken" })]);
    let (whole, partial) =
        (Client::connect([far(&server).await]).await, Client::connect([far(&server).await, down()]).await);
    for (name, by_whole, by_partial) in
        [("down__wipe", false, true), ("wipe", false, true), ("far__raed", false, false), ("far__broken", true, true)]
    {
        let accepts =
            |client: &Client| fault(Runtime::builder().tools(client.tools()).policy(disabling(name))).is_none();
        assert_eq!((accepts(&whole), accepts(&partial)), (by_whole, by_partial), "{name}");
    }

    let all_down = Client::connect([down()]).await;
    assert!(fault(Shop::open().0.tools(all_down.tools()).policy(disabling("down__wipe"))).is_some());
    assert_eq!(fault(Shop::open().0.policy(all_down.vouch_for(disabling("down__wipe")))), None);
}

#[tokio::test]
async fn a_guard_holds_its_policy_against_the_tools_that_it_forwards() {
    let server = Scripted::listing([definition("read"), definition("wipe")]);
    let client = Client::connect([far(&server).await]).await;
    let guard = |policy| Server::new(Runtime::builder().policy(policy).build().unwrap()).forwarding(client.clone());
    let refusal = guard(disabling("wpie")).serve_streams(tokio::io::empty(), tokio::io::sink()).await.unwrap_err();
    assert!(refusal.to_string().contains(r#"no tool is named "wpie""#), "{refusal}");
    let mounted = axum::Router::new().nest_service("/mcp", guard(disabling("wpie")).http_service());
    let (_, answer) = crate::http::post(crate::http::mount(mounted).await, &[], json!({ "name": "far__wipe" })).await;
    assert_eq!((&answer["error"]["code"], server.calls().len()), (&json!(-32603), 0));

    assert!(fault(Shop::open().0.policy(client.vouch_for(disabling("wpie")))).is_some());
    assert_eq!(fault(Shop::open().0.policy(client.vouch_for(disabling("wipe")))), None);

    // A tool that goes away later is no mistake.
    let mut wire = Wire::connect(guard(disabling("wipe")), NEW).await;
    server.set_pages([json!({ "tools": [definition("read")] })]);
    client.refresh().await;
    assert_eq!(names(&wire.list().await), ["far__read"]);
    assert_eq!(crate::wire::text(&wire.call("far__read", json!({})).await), "done");
}

#[tokio::test]
async fn an_approval_override_that_fits_no_tool_fails_the_build() {
    let fault_with = async |settings: Value| {
        let file = json!({ "mcpServers": { "child": { "command": FIXTURE, "overrides": { "carsh": settings } } } });
        let client = Client::connect(Endpoint::parse_all(&file.to_string()).unwrap()).await;
        Runtime::builder().tools(client.tools()).build().err()
    };
    let error = fault_with(json!({ "approval": true })).await.unwrap();
    assert!(matches!(error.faults(), [only] if only.contains("`child`") && only.contains("`carsh`")), "{error}");
    assert!(fault_with(json!({ "approval": true, "forLaterTools": true })).await.is_none());
    assert!(fault_with(json!({ "timeout": "1s" })).await.is_none());
}
