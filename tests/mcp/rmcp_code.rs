//! Tools, routers and servers that were written on rmcp.

use std::sync::Arc;
use std::time::Duration;

use rmcp::handler::server::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{CallToolResult, ContentBlock, ErrorCode, ProgressNotificationParam};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Notify;
use toolwright::mcp::{Client, Server};
use toolwright::policy::{Policy, Rule};
use toolwright::{Call, Effect, Event, Part, Runtime, Status, tool};

use crate::approval::refund_again;
use crate::shop::Shop;
use crate::wire::{NEW, OLD, Wire, names, text};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Query {
    #[schemars(length(max = 20))]
    how: String,
}

fn rich() -> CallToolResult {
    let blocks = json!([
        { "type": "text", "text": "For you.", "annotations": { "audience": ["user"], "priority": 0.7 } },
        { "type": "image", "data": "AQID", "mimeType": "image/png", "_meta": { "zoom": 2 } },
        { "type": "resource_link", "uri": "file:///a", "name": "A", "size": 3 },
        { "type": "resource", "resource": { "uri": "file:///my%20b.pdf", "mimeType": "application/pdf", "blob": "AQID" } },
    ]);
    let mut result = CallToolResult::success(serde_json::from_value(blocks).unwrap());
    (result.structured_content, result.meta) =
        (Some(json!({ "n": 1 })), serde_json::from_value(json!({ "k": "v" })).ok());
    result
}

/// The same functions under either attribute.
macro_rules! functions {
    ($block:meta, $each:meta, $name:ident) => {
        #[derive(Default)]
        struct $name;

        #[$block]
        impl $name {
            /// Answer as told.
            #[$each]
            async fn answer(&self, Parameters(Query { how }): Parameters<Query>) -> Result<CallToolResult, ErrorData> {
                match how.as_str() {
                    "rich" => Ok(rich()),
                    "empty" => Ok(CallToolResult::success(vec![])),
                    "error" => Ok(CallToolResult::error(rich().content)),
                    "structured error" => Ok(CallToolResult::structured_error(json!({ "why": "closed" }))),
                    "refusal" => Err(ErrorData::invalid_params("no", Some(json!({ "field": "how" })))),
                    "internal" => Err(ErrorData::internal_error("the disk is full", None)),
                    _ => Err(ErrorData::new(ErrorCode(-32000), "odd", None)),
                }
            }

            /// Give data.
            #[$each]
            fn data(&self, query: Parameters<Query>) -> Json<Query> {
                Json(query.0)
            }

            /// Give a block.
            #[$each]
            async fn block(&self, _query: Parameters<Query>) -> ContentBlock {
                ContentBlock::image("AQID", "image/png")
            }
        }
    };
}

functions!(rmcp::tool_router, rmcp::tool, Before);
functions!(tool, tool, After);

struct Host<S>(ToolRouter<Host<S>>);

#[rmcp::tool_handler(router = self.0)]
impl<S: Send + Sync + 'static> ServerHandler for Host<S> {}

#[rmcp::tool_handler]
impl ServerHandler for Before {}

async fn connect(server: impl ServerHandler, revision: &str) -> Wire {
    let serve =
        |input, output| async move { Ok(server.serve((input, output)).await.unwrap().waiting().await.map(drop)?) };
    Wire::to(serve, revision, json!({ "elicitation": {} })).await
}

fn joined(runtime: Runtime) -> Host<()> {
    Host(toolwright::rmcp::join(ToolRouter::new(), runtime).unwrap())
}

fn moved() -> Runtime {
    Runtime::builder().tools(Arc::new(After).tools()).build().unwrap()
}

#[tokio::test]
async fn a_client_gets_the_same_answers_however_the_functions_are_served() {
    let hows = ["rich", "empty", "error", "structured error", "refusal", "internal", "other"];
    for revision in [OLD, NEW] {
        let adopted = toolwright::rmcp::tools(Before::tool_router(), Before).await.unwrap();
        let adopted = Runtime::builder().tools(adopted).build().unwrap();
        let guard = Server::new(Runtime::builder().build().unwrap());
        let guard = guard.forwarding(Client::connect([toolwright::rmcp::endpoint("own", Before)]).await);
        let mut before = connect(Before, revision).await;
        let mut afters = [
            connect(joined(moved()), revision).await,
            Wire::connect(Server::new(moved()), revision).await,
            Wire::connect(Server::new(adopted), revision).await,
            Wire::connect(guard, revision).await,
        ];
        for (name, how) in hows.map(|how| ("answer", how)).into_iter().chain([("data", "x"), ("block", "x")]) {
            let expected = before.call(name, json!({ "how": how })).await;
            for (way, after) in afters.iter_mut().enumerate() {
                assert_eq!(after.call(name, json!({ "how": how })).await, expected, "{revision}, way {way}");
            }
        }
    }
}

#[tokio::test]
async fn results_and_errors_are_recorded_as_what_they_mean() {
    let adopted = toolwright::rmcp::tools(Before::tool_router(), Before).await.unwrap();
    for runtime in [moved(), Runtime::builder().tools(adopted).build().unwrap()] {
        let answer = async |how: &str| runtime.call("answer", json!({ "how": how }).to_string()).await;
        let shown = answer("rich").await.shown();
        assert!(
            matches!(&shown[..], [Part::Image(_), Part::Resource(_), Part::Document(it)] if it.name() == "my b.pdf")
        );
        for (how, had_no_effect) in [("error", false), ("refusal", true), ("internal", false), ("other", false)] {
            let record = answer(how).await;
            let ending = (record.status(), record.had_no_effect(), record.is_in_doubt(), record.attempts());
            assert_eq!(ending, (Status::Failed, had_no_effect, false, 1), "{how}");
            assert!(!record.text().contains("For you"));
        }
        assert_eq!(answer(&"x".repeat(21)).await.status(), Status::Invalid);
        let schemas = ["answer", "data"].map(|name| runtime.tools().get(name).unwrap().output_schema().is_some());
        assert_eq!(schemas, [false, true]);
    }
}

#[test]
fn joining_refuses_every_name_that_the_router_has() {
    let router = Before::tool_router().with_disabled("data");
    let error = toolwright::rmcp::join(router, moved()).unwrap_err();
    assert_eq!(error.faults().len(), 3, "{error}");
}

#[tokio::test]
async fn a_joined_tool_has_progress_cancellation_and_the_policy() {
    for revision in [OLD, NEW] {
        let (builder, mut shop) = Shop::open();
        let runtime = builder.policy(Policy::new().rule(Rule::deny().pattern("t*"))).build().unwrap();
        let mut wire = connect(joined(runtime), revision).await;
        assert_eq!(names(&wire.list().await), ["photo", "refund", "stock", "stocktake"]);
        assert_eq!(wire.call_with_progress("stocktake").await["params"]["message"], "started");
        wire.cancel_last().await;
        assert_eq!(shop.next_record().await.status(), Status::Cancelled);
    }
}

#[tokio::test]
async fn a_joined_servers_hooks_see_each_call() {
    let closed = Server::new(Shop::runtime().0).per_request(|_, _| Err("sign in first".into()));
    let mut wire = connect(Host::<()>(toolwright::rmcp::join_server(ToolRouter::new(), closed).unwrap()), OLD).await;
    assert_eq!(names(&wire.list().await).len(), 6);
    assert_eq!(wire.call("tidy", json!({})).await["error"]["message"], "sign in first");
}

#[tokio::test]
async fn an_approval_is_answered_also_through_a_router_that_was_made_anew() {
    let (runtime, shop) = Shop::runtime();
    let mut old = connect(joined(runtime.clone()), OLD).await;
    let question = old.call("refund", json!({ "order": "7" })).await;
    old.send(json!({ "id": question["id"], "result": { "action": "accept" } })).await;
    assert_eq!(text(&old.next().await), "refunded 7");

    let asked = connect(joined(runtime.clone()), NEW).await.call("refund", json!({ "order": "8" })).await;
    let yes = refund_again("8", &asked["result"]["requestState"], "accept");
    assert_eq!(text(&connect(joined(runtime), NEW).await.request("tools/call", yes).await), "refunded 8");
    assert_eq!(shop.refunds(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_clients_writes_to_joined_tools_take_turns_and_another_clients_do_not_wait() {
    /// Take a second.
    #[tool(effects(write))]
    async fn slow() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let runtime = Runtime::builder().tools([slow_tool()]).build().unwrap();
    let mut wires = [connect(joined(runtime.clone()), OLD).await, connect(joined(runtime), OLD).await];
    let start = tokio::time::Instant::now();
    for position in [0, 0, 1, 1] {
        wires[position].start_call("slow", json!({})).await;
    }
    for position in [0, 0, 1, 1] {
        wires[position].next().await;
    }
    assert_eq!(start.elapsed().as_secs(), 2);
}

#[derive(Default)]
struct Unruly(Arc<Notify>);

#[rmcp::tool_router]
impl Unruly {
    #[rmcp::tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn wait(&self, request: RequestContext<RoleServer>) {
        let update = ProgressNotificationParam::new(request.meta.get_progress_token().unwrap(), 1.0);
        request.peer.notify_progress(update).await.unwrap();
        request.ct.cancelled().await;
        self.0.notify_one();
    }

    #[rmcp::tool]
    async fn trip(&self) -> String {
        std::panic::resume_unwind(Box::new(()))
    }
}

#[tokio::test]
async fn a_routers_tool_reports_progress_is_cancelled_and_may_panic() {
    let cancelled = Arc::new(Notify::new());
    let tools = toolwright::rmcp::tools(Unruly::tool_router(), Unruly(Arc::clone(&cancelled))).await.unwrap();
    assert_eq!(tools.get("wait").unwrap().effects(), [Effect::Read]);
    let runtime = Runtime::builder().tools(tools).build().unwrap();
    let tripped = runtime.call("trip", "{}").await;
    assert!(tripped.is_in_doubt() && tripped.text().contains("panicked"), "{tripped:?}");

    let run = runtime.run("wait").open().await.unwrap();
    let mut events = run.events();
    let cancel = async {
        while !matches!(events.next().await, Some(Event::Progress { update: Value::Object(_), .. })) {}
        run.cancel();
    };
    drop(tokio::join!(run.dispatch([Call::new("wait", "{}")]), cancel, cancelled.notified()));
}
