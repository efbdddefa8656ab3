//! Servers that refuse, decline or ask for patience.

use std::time::Duration;

use axum::body::Body;
use axum::http::Response;
use serde_json::{Value, json};
use toolwright::agent::{Agent, AgentErrorKind, ClientBuilder, Model, Operation, OperationOutcome, Request};
use toolwright::journal::RunStatus;
use toolwright::{Dialect, Runtime, tool};

use crate::client::{ask, builder, stream};
use crate::looping::answer;
use crate::server::{Server, status, streamed};
use crate::support::Shop;

fn hello(dialect: Dialect) -> Response<Body> {
    streamed(&stream(dialect, false))
}

fn bad_request(message: &str) -> Response<Body> {
    status(400, &[], json!({"error": {"type": "invalid_request_error", "message": message}}))
}

fn bodies(server: &Server) -> Vec<Value> {
    server.asked().into_iter().map(|asked| asked.body).collect()
}

fn exhausted(delay: &str) -> Response<Body> {
    let details =
        json!([{"@type": "QuotaFailure"}, {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]);
    status(
        429,
        &[],
        json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Check your billing", "details": details}}),
    )
}

#[tokio::test]
async fn a_wait_in_the_body_of_an_error_is_kept() {
    let server = Server::start([exhausted("0.3s"), hello(Dialect::Gemini)]).await;
    ask(builder(Dialect::Gemini, &server)).await.unwrap();
    assert!(server.asked()[1].at - server.asked()[0].at >= Duration::from_millis(300));
}

#[tokio::test]
async fn a_rate_limit_rolls_nothing_back() {
    let order = json!({"functionCall": {"name": "order", "args": {"item": "tea"}}});
    let order = status(200, &[], json!({"candidates": [{"content": {"parts": [order]}}]}));
    let (shop, server) = (Shop::new(), Server::start([order, exhausted("3600s"), hello(Dialect::Gemini)]).await);
    let agent = Agent::new(builder(Dialect::Gemini, &server).build().unwrap()).rollback_on_failure(true);
    let run = shop.open().await;
    let error = agent.run(&run, "Tea").await.unwrap_err();
    assert_eq!(error.model_error().unwrap().retry_after(), Some(Duration::from_secs(3600)));
    assert_eq!(run.status(), RunStatus::Unfinished);
    assert_eq!(answer(agent.resume(&run).await.unwrap()), "Hello");
    assert_eq!(shop.till.log(), ["order tea"]);
}

#[tokio::test]
async fn only_what_waiting_cures_is_tried_again() {
    let inside = |error: Value| streamed(&format!("data: {}\n\n", json!({"error": error})));
    let empty = json!({"type": "insufficient_quota", "code": "credit_balance_exhausted", "message": "Pay"});
    let cases = [
        (inside(json!({"code": "server_is_overloaded", "message": "Busy"})), true),
        (inside(json!({"type": "timeout_error", "message": "Late"})), true),
        (inside(json!({"code": 429, "message": "Slow down"})), true),
        (inside(json!({"code": 502, "message": "Provider returned error"})), true),
        (inside(json!({"code": 400, "message": "No such field: rate_limit"})), false),
        (inside(empty.clone()), false),
        (status(429, &[], json!({"error": empty})), false),
        (status(409, &[], ""), true),
        (status(400, &[("x-should-retry", "true")], ""), true),
        (status(503, &[("x-should-retry", "false")], ""), false),
    ];
    for (position, (first, is_tried_again)) in cases.into_iter().enumerate() {
        let server = Server::start([first, hello(Dialect::OpenAiChat)]).await;
        match ask(builder(Dialect::OpenAiChat, &server)).await {
            Ok(_) => assert!(is_tried_again, "case {position}"),
            Err(error) => assert!(!is_tried_again && !error.is_rate_limit(), "case {position}: {error}"),
        }
    }
}

#[tokio::test]
async fn the_error_behind_a_gateways_own_is_shown() {
    let error = json!({"code": 400, "message": "Provider returned error", "metadata": {"raw": "prompt is too long"}});
    let server = Server::start([status(400, &[], json!({"error": error}))]).await;
    assert!(ask(builder(Dialect::OpenAiChat, &server)).await.unwrap_err().to_string().contains("prompt is too long"));
}

#[tokio::test]
async fn a_refusal_or_a_full_window_ends_the_loop_at_once() {
    let details = json!({"type": "refusal", "category": "cyber", "explanation": "Not that."});
    let claude = |reason| json!({"type": "message", "content": [], "stop_reason": reason, "stop_details": details});
    let cases = [
        (Dialect::Anthropic, claude("refusal"), AgentErrorKind::Refused, "(refusal): cyber: Not that."),
        (Dialect::Anthropic, claude("model_context_window_exceeded"), AgentErrorKind::WindowFull, "context window"),
        (Dialect::Gemini, json!({"candidates": [{"finishReason": "SAFETY"}]}), AgentErrorKind::Refused, "SAFETY"),
        (
            Dialect::OpenAiChat,
            json!({"choices": [{"finish_reason": "content_filter"}]}),
            AgentErrorKind::Refused,
            "filter",
        ),
    ];
    for (dialect, body, kind, words) in cases {
        let server = Server::start([status(200, &[], body)]).await;
        let agent = Agent::new(builder(dialect, &server).build().unwrap());
        let error = agent.run(&Shop::new().open().await, "Hi").await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
        assert_eq!(error.turn().unwrap().stop_details(), (dialect == Dialect::Anthropic).then_some(&details));
    }
}

#[tokio::test]
async fn a_call_that_the_server_rejects_goes_back_to_the_model() {
    let generation = r#"{"name": "order", "arguments": {"thing": "tea"}}"#;
    let error =
        json!({"error": {"code": "tool_use_failed", "message": "missing 'item'", "failed_generation": generation}});
    let rejections =
        (0..2).flat_map(|_| [status(400, &[], &error), streamed(&format!("event: error\ndata: {error}\n\n"))]);
    let (shop, server) = (Shop::new(), Server::start(rejections.chain([hello(Dialect::OpenAiChat)])).await);
    let agent = Agent::new(builder(Dialect::OpenAiChat, &server).build().unwrap());
    assert_eq!(answer(agent.run(&shop.open().await, "Tea").await.unwrap()), "Hello");
    let result = &bodies(&server)[2]["messages"][4];
    assert!(result["role"] == "tool" && result["content"].as_str().unwrap().contains("missing 'item'"), "{result}");
    assert!(shop.till.log().is_empty());
}

#[tokio::test]
async fn thinking_that_is_bound_to_other_tools_is_dropped() {
    let bound = || bad_request("Invalid `signature` in `thinking` block. Remove it, or set `thinking.block_binding`.");
    let thought = json!({"type": "thinking", "thinking": "Hm.", "signature": "s"});
    let messages = [json!({"role": "assistant", "content": [thought, {"type": "text", "text": "Hi"}]})];
    let ask = async |client: ClientBuilder| client.build().unwrap().ask(Request::new(&messages)).await;

    let answers =
        [bound(), bad_request("thinking.block_binding: Extra inputs are not permitted"), hello(Dialect::Anthropic)];
    let server = Server::start(answers).await;
    ask(builder(Dialect::Anthropic, &server).header("anthropic-beta", "other")).await.unwrap();
    let [_, asking, without] = &server.asked()[..] else { panic!("not three requests") };
    assert_eq!(asking.body["thinking"]["block_binding"]["prefix_mismatch_behavior"], "drop_block");
    assert_eq!(asking.headers["anthropic-beta"], "other,thinking-binding-controls-2026-08-01");
    assert!(!without.body.to_string().contains("thinking") && without.headers["anthropic-beta"] == "other");

    let server = Server::start([bound(), bound(), bound()]).await;
    ask(builder(Dialect::Anthropic, &server)).await.unwrap_err();
    let server = Server::start([bound()]).await;
    let insists = json!({"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "error"}});
    assert_eq!(
        ask(builder(Dialect::Anthropic, &server).parameter("thinking", insists)).await.unwrap_err().status(),
        Some(400)
    );
}

#[tokio::test]
async fn attachments_give_way_oldest_first_when_a_request_is_too_large() {
    let user = |block: Value| json!({"role": "user", "content": [block]});
    let (claude, chat) =
        (json!({"type": "image", "source": "PICTURE"}), user(json!({"type": "image_url", "image_url": "PICTURE"})));
    let responses = json!({"type": "input_image", "image_url": "PICTURE"});
    let cases = [
        (Dialect::Anthropic, user(claude.clone()), vec![user(json!({"tool_use_id": "a", "content": [claude]}))]),
        (Dialect::OpenAiChat, chat.clone(), vec![json!({"role": "tool", "content": "a picture"}), chat]),
        (Dialect::OpenAiResponses, user(responses.clone()), vec![json!({"call_id": "a", "output": [responses]})]),
    ];
    for (dialect, prompt, result) in cases {
        let messages: Vec<_> =
            [&prompt].into_iter().chain(result.iter().cycle().take(3 * result.len())).cloned().collect();
        let server = Server::start([status(413, &[], ""), hello(dialect)]).await;
        builder(dialect, &server).build().unwrap().ask(Request::new(&messages)).await.unwrap();
        let sent = bodies(&server)[1].to_string();
        let kept: Vec<_> = sent.split("is left out").map(|between| between.matches("PICTURE").count()).collect();
        assert_eq!(kept, [1, 0, 1], "{sent}");
    }
}

#[tokio::test]
async fn ollama_is_told_to_drop_nothing() {
    let server =
        Server::start([status(400, &[], json!({"error": "the input length exceeds the context length"}))]).await;
    let client = builder(Dialect::Ollama, &server).context_window(16_384).parameter("options", json!({"seed": 1}));
    assert!(ask(client).await.unwrap_err().to_string().contains("`context_window`"));
    let sent = &bodies(&server)[0];
    assert_eq!([&sent["truncate"], &sent["shift"]], [false; 2]);
    assert_eq!(sent["options"], json!({"seed": 1, "num_ctx": 16_384}));
}

#[tokio::test]
async fn an_operation_does_without_forcing_where_that_is_refused() {
    let answers = [
        bad_request("Thinking mode does not support this tool_choice"),
        status(422, &[], json!({"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]})),
        streamed(&stream(Dialect::OpenAiChat, true)),
    ];
    let server = Server::start(answers).await;
    let operation = Operation::new(builder(Dialect::OpenAiChat, &server).build().unwrap());
    let outcome = operation.run(&Shop::new().open_verified().await, "Tea?").await.unwrap();
    assert!(matches!(outcome, OperationOutcome::Published(_)));
    let has = |body: &Value| ["tool_choice", "stream_options"].map(|key| body.get(key).is_some());
    assert_eq!(bodies(&server).iter().map(has).collect::<Vec<_>>(), [[true, true], [false, true], [false, false]]);
}

#[tokio::test]
async fn claude_gets_room_to_think_unless_the_model_has_less() {
    let too_many = || bad_request("max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens");
    let server = Server::start([too_many(), hello(Dialect::Anthropic), too_many()]).await;
    ask(builder(Dialect::Anthropic, &server)).await.unwrap();
    ask(builder(Dialect::Anthropic, &server).parameter("max_tokens", 64_000)).await.unwrap_err();
    assert_eq!(bodies(&server).iter().map(|body| &body["max_tokens"]).collect::<Vec<_>>(), [32_000, 8192, 64_000]);
}

/// Say it.
#[tool(effects(read))]
async fn say(#[raw] words: &str) -> String {
    words.to_owned()
}

#[tokio::test]
async fn a_server_without_custom_tools_gets_a_function() {
    let server = Server::start([bad_request("tools.0.type: must be 'function'"), hello(Dialect::OpenAiChat)]).await;
    let run = Runtime::builder().tools([say_tool()]).build().unwrap().run("r").open().await.unwrap();
    answer(Agent::new(builder(Dialect::OpenAiChat, &server).build().unwrap()).run(&run, "Hi").await.unwrap());
    assert_eq!(
        bodies(&server).iter().map(|body| &body["tools"][0]["type"]).collect::<Vec<_>>(),
        ["custom", "function"]
    );
}
