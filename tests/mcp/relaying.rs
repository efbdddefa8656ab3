//! What a guard passes on besides tools, between any two revisions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CompleteRequestParams, CompleteResult, ContentBlock,
    CustomNotification, CustomRequest, GetPromptRequestParams, GetPromptResponse, GetPromptResult, ListPromptsResult,
    ListResourceTemplatesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ServerConfig, ServerNotification, ServerRequest, SubscribeRequestParams,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use toolwright::Runtime;
use toolwright::mcp::Endpoint;

use crate::forwarding::{guard, guard_of};
use crate::scripted::{Reply, Scripted, definition, said};
use crate::wire::{NEW, OLD, Wire, request_meta, text};

type Request = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

/// Signs all that it says with its name.
struct Named(&'static str);

fn typed<T: serde::de::DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    Ok(serde_json::from_value(value).unwrap())
}

async fn notify(request: &Request, method: &str, params: Value) {
    request
        .peer
        .send_notification(ServerNotification::CustomNotification(CustomNotification::new(method, Some(params))))
        .await
        .unwrap();
}

impl ServerHandler for Named {
    fn get_info(&self) -> ServerConfig {
        let all =
            json!({ "tools": {}, "prompts": {}, "resources": { "subscribe": true }, "completions": {}, "logging": {} });
        ServerConfig::new(typed(all).unwrap()).with_instructions(format!("Use {}.", self.0))
    }

    async fn list_tools(&self, _: Page, _: Request) -> Result<ListToolsResult, ErrorData> {
        typed(json!({ "tools": [definition("ask")] }))
    }

    /// Logs, and then puts the question that it is given to the client.
    async fn call_tool(&self, call: CallToolRequestParams, request: Request) -> Result<CallToolResponse, ErrorData> {
        notify(&request, "notifications/message", json!({ "level": "info", "data": "asking" })).await;
        let question = json!(call.arguments);
        let question = CustomRequest::new(question["method"].as_str().unwrap(), Some(question["params"].clone()));
        let answer = request.peer.send_request(ServerRequest::CustomRequest(question)).await.map_err(|_| "refused");
        Ok(CallToolResult::success(vec![ContentBlock::json(json!([request.client_capabilities(), answer]))?]).into())
    }

    async fn list_prompts(&self, _: Page, _: Request) -> Result<ListPromptsResult, ErrorData> {
        typed(json!({ "prompts": [{ "name": "greet" }] }))
    }

    async fn get_prompt(&self, prompt: GetPromptRequestParams, _: Request) -> Result<GetPromptResponse, ErrorData> {
        typed::<GetPromptResult>(json!({ "description": format!("{} of {}", prompt.name, self.0), "messages": [] }))
            .map(Into::into)
    }

    async fn list_resource_templates(&self, _: Page, _: Request) -> Result<ListResourceTemplatesResult, ErrorData> {
        typed(json!({ "resourceTemplates": [{ "name": "any", "uriTemplate": format!("{}://{{id}}", self.0) }] }))
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        _: Request,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if read.uri == "unlisted://x" && self.0 == "one" {
            return Err(ErrorData::resource_not_found("not here", None));
        }
        typed::<ReadResourceResult>(json!({ "contents": [{ "uri": read.uri, "text": self.0 }] })).map(Into::into)
    }

    async fn complete(&self, _: CompleteRequestParams, _: Request) -> Result<CompleteResult, ErrorData> {
        typed(json!({ "completion": { "values": [self.0] } }))
    }

    async fn subscribe(&self, wanted: SubscribeRequestParams, request: Request) -> Result<(), ErrorData> {
        notify(&request, "notifications/resources/updated", json!({ "uri": wanted.uri })).await;
        Ok(())
    }
}

fn named(name: &'static str) -> Endpoint {
    toolwright::rmcp::endpoint(name, Named(name)).prefix(format!("{name}__"))
}

#[tokio::test]
async fn each_request_finds_its_server_among_several() {
    for revision in [OLD, NEW] {
        let mut wire = Wire::connect(guard_of(Runtime::builder(), [named("one"), named("two")]).await, revision).await;
        let mut result = async |method, params| wire.request(method, params).await["result"].take();
        let prompts = result("prompts/list", json!({})).await;
        assert_eq!(prompts["prompts"], json!([{ "name": "one__greet" }, { "name": "two__greet" }]));
        assert_eq!(prompts.get("ttlMs").is_some() && prompts["resultType"] == "complete", revision == NEW);
        assert_eq!(result("prompts/get", json!({ "name": "two__greet" })).await["description"], "greet of two");
        for (uri, owner) in [("two://7", "two"), ("one://7", "one"), ("unlisted://x", "two")] {
            assert_eq!(result("resources/read", json!({ "uri": uri })).await["contents"][0]["text"], owner);
        }
        for of in [
            json!({ "type": "ref/prompt", "name": "two__greet" }),
            json!({ "type": "ref/resource", "uri": "two://{id}" }),
        ] {
            let asked = json!({ "ref": of, "argument": { "name": "id", "value": "" } });
            assert_eq!(result("completion/complete", asked).await["completion"]["values"], json!(["two"]));
        }
        assert_eq!(wire.request("prompts/get", json!({ "name": "greet" })).await["error"]["code"], -32602);
    }
}

#[tokio::test]
async fn a_client_learns_what_the_servers_can_do_and_their_instructions() {
    let mut wire = Wire::connect(guard_of(Runtime::builder(), [named("one"), named("two")]).await, NEW).await;
    let found = &wire.request("server/discover", json!({})).await["result"];
    assert_eq!(found["instructions"], "# one\n\nUse one.\n\n# two\n\nUse two.");
    assert_eq!(found["capabilities"]["resources"], json!({ "subscribe": true }));
}

#[tokio::test]
async fn a_client_with_roots_is_sent_to_the_handshake_that_its_server_needs() {
    let mut wire = Wire::declaring(guard(named("one")).await, NEW, json!({ "roots": {} })).await;
    assert_eq!(wire.request("server/discover", json!({})).await["error"]["code"], -32601);
    let hello = json!({ "protocolVersion": OLD, "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    wire.send(json!({ "id": 0, "method": "initialize", "params": hello })).await;
    assert_eq!(wire.next().await["result"]["instructions"], "Use one.");
}

#[tokio::test]
async fn a_subscription_is_made_in_the_servers_own_terms() {
    let mut old = Wire::connect(guard(named("one")).await, OLD).await;
    assert_eq!(
        old.request("resources/subscribe", json!({ "uri": "one://7" })).await["params"],
        json!({ "uri": "one://7" })
    );
    assert_eq!(old.next().await["result"], json!({}));
    let mut new = Wire::connect(guard(named("one")).await, NEW).await;
    new.request("subscriptions/listen", json!({ "notifications": { "resourceSubscriptions": ["one://7"] } })).await;
    assert_eq!(new.next().await["params"]["uri"], "one://7");
}

#[tokio::test]
async fn a_server_without_a_handshake_is_subscribed_to_by_listening() {
    let far = Endpoint::url("far", format!("http://{}/mcp", crate::http::listen(guard(named("one")).await).await));
    let mut wire = Wire::connect(guard(far).await, NEW).await;
    wire.request("subscriptions/listen", json!({ "notifications": { "resourceSubscriptions": ["one://7"] } })).await;
    assert_eq!(wire.next().await["params"]["uri"], "one://7");
}

#[tokio::test]
async fn a_new_session_is_told_of_the_subscriptions_and_the_log_level() {
    let (server, has_expired) = (Scripted::listing([definition("ask")]), Arc::new(AtomicBool::new(true)));
    let reply = move |params: &Value| match params["name"] == "ask" && has_expired.swap(false, Ordering::SeqCst) {
        true => Reply::Status(axum::http::StatusCode::NOT_FOUND),
        false => Reply::Result(json!({})),
    };
    let mut wire = Wire::connect(guard(server.start(reply).await).await, OLD).await;
    wire.request("logging/setLevel", json!({ "level": "error" })).await;
    wire.request("resources/subscribe", json!({ "uri": "a://b" })).await;
    wire.call("ask", json!({})).await;
    let sent =
        server.calls().into_iter().map(|(_, it)| it.get("level").or(it.get("uri")).unwrap_or(&it["name"]).clone());
    assert_eq!(Value::from_iter(sent), json!(["error", "a://b", "ask", "error", "a://b", "ask"]));
}

fn questions() -> [(Value, Value); 3] {
    let form = json!({ "message": "Name?", "requestedSchema": { "type": "object", "properties": {} } });
    let sampled = json!({ "model": "m", "role": "assistant", "content": { "type": "text", "text": "Hi." } });
    [
        (json!({ "method": "roots/list", "params": {} }), json!({ "roots": [{ "uri": "file:///a" }] })),
        (
            json!({ "method": "elicitation/create", "params": form }),
            json!({ "action": "accept", "content": { "a": 1 } }),
        ),
        (json!({ "method": "sampling/createMessage", "params": { "messages": [], "maxTokens": 1 } }), sampled),
    ]
}

fn able() -> Value {
    json!({ "roots": {}, "sampling": {}, "elicitation": {} })
}

/// Calls `ask`, answers the question that follows in the terms of the revision, and gives the result.
async fn converse(wire: &mut Wire, question: &Value, answer: &Value) -> Value {
    let mut asked = wire.call("ask", question.clone()).await;
    if asked["method"] == "notifications/message" {
        asked = wire.next().await;
    }
    let Some((key, put)) = asked["result"]["inputRequests"].as_object().and_then(|all| all.iter().next()) else {
        assert_eq!(asked["method"], question["method"]);
        wire.send(json!({ "id": asked["id"], "result": answer })).await;
        return wire.next().await;
    };
    assert_eq!(put, question);
    let state = &asked["result"]["requestState"];
    wire.request(
        "tools/call",
        json!({ "name": "ask", "arguments": question, "requestState": state, "inputResponses": { key: answer } }),
    )
    .await
}

#[tokio::test]
async fn a_servers_request_reaches_a_client_of_either_revision() {
    for revision in [OLD, NEW] {
        let mut wire = Wire::declaring(guard(named("one")).await, revision, able()).await;
        for (question, answer) in questions() {
            let seen: Value = serde_json::from_str(text(&converse(&mut wire, &question, &answer).await)).unwrap();
            assert_eq!(seen, json!([able(), { "Ok": answer }]));
        }
    }
}

#[tokio::test]
async fn input_that_a_server_requires_is_asked_of_a_client_of_either_revision() {
    let reply = |call: &Value| match call.get("inputResponses") {
        Some(answers) => Reply::Result(said(&json!([call["requestState"], answers["it"]]).to_string())),
        None => Reply::Result(
            json!({ "resultType": "input_required", "inputRequests": { "it": call["arguments"] }, "requestState": "s" }),
        ),
    };
    let endpoint = Scripted::listing([definition("ask")]).stateless().start(reply).await;
    for revision in [OLD, NEW] {
        let mut wire = Wire::declaring(guard(endpoint.clone()).await, revision, able()).await;
        for (question, answer) in questions() {
            assert_eq!(text(&converse(&mut wire, &question, &answer).await), json!(["s", answer]).to_string());
        }
    }
}

#[tokio::test]
async fn without_a_handshake_only_a_request_that_asks_for_the_log_gets_it() {
    let mut wire = Wire::connect(guard(named("one")).await, NEW).await;
    for (level, is_logged) in [("error", false), ("debug", true)] {
        let mut meta = request_meta(&json!({}));
        meta["io.modelcontextprotocol/logLevel"] = json!(level);
        let first = wire
            .request("tools/call", json!({ "name": "ask", "arguments": { "method": "ping" }, "_meta": meta }))
            .await;
        assert_eq!(first["params"]["data"] == "asking", is_logged);
    }
}

#[tokio::test]
async fn a_server_can_be_kept_to_its_tools() {
    let mut wire = Wire::declaring(guard(named("one").tools_only()).await, OLD, able()).await;
    assert_eq!(text(&wire.call("ask", questions()[0].0.clone()).await), r#"[{},{"Err":"refused"}]"#);
    assert!(wire.request("resources/read", json!({ "uri": "one://7" })).await["error"].is_object());
}

#[tokio::test]
async fn a_request_that_the_host_refuses_reaches_no_server() {
    let closed = guard(named("one")).await.per_request(|_, _| Err("sign in first".into()));
    let answer = Wire::connect(closed, NEW).await.request("resources/read", json!({ "uri": "one://7" })).await;
    assert_eq!(answer["error"]["message"], "sign in first");
}
