//! Each HTTP client against a loopback server.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::agent::{Agent, Client, ClientBuilder, Model, ModelError, Outcome, Request, ToolChoice};
use toolwright::wire::Turn;
use toolwright::{Dialect, Retry};

use crate::server::{Server, broken, stalled, status, streamed};
use crate::support::{Shop, heard, of_type};

pub const KEY: &str = "sk-0123456789abcdefghij";
pub const DIALECTS: [Dialect; 5] =
    [Dialect::OpenAiChat, Dialect::OpenAiResponses, Dialect::Anthropic, Dialect::Gemini, Dialect::Ollama];

pub fn builder(dialect: Dialect, server: &Server) -> ClientBuilder {
    let retry = Retry::default().with_base_delay(Duration::from_millis(1)).with_max_delay(Duration::from_secs(5));
    Client::builder(dialect).base_url(&server.url).model("m").api_key(KEY).retry(retry)
}

pub async fn ask(builder: ClientBuilder) -> Result<Turn, ModelError> {
    let client = builder.build()?;
    client.ask(Request::new(&[client.dialect().user_message("Hi")])).await
}

/// A stream in which the model says "Hello", and then perhaps asks for the price of tea.
pub fn stream(dialect: Dialect, calls: bool) -> String {
    let (name, input, text) = ("price", json!({"item": "tea"}), r#"{"item":"tea"}"#);
    let (said, call, end) = match dialect {
        Dialect::OpenAiChat => (
            json!({"choices": [{"delta": {"content": "Hello"}}]}),
            json!({"choices": [{"delta": {"tool_calls": [{"id": "a", "function": {"name": name, "arguments": text}}]}}]}),
            json!({"choices": [{"finish_reason": "stop"}]}),
        ),
        Dialect::OpenAiResponses => (
            json!({"type": "response.output_text.delta", "delta": "Hello"}),
            json!({"type": "response.output_item.done", "item": {"type": "function_call", "call_id": "a", "name": name, "arguments": text}}),
            json!({"type": "response.completed", "response": {}}),
        ),
        Dialect::Anthropic => (
            json!({"type": "content_block_start", "content_block": {"type": "text", "text": "Hello"}}),
            json!({"type": "content_block_start", "content_block": {"type": "tool_use", "id": "a", "name": name, "input": input}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
        ),
        Dialect::Gemini => (
            json!({"candidates": [{"content": {"parts": [{"text": "Hello"}]}}]}),
            json!({"candidates": [{"content": {"parts": [{"functionCall": {"name": name, "args": input}}]}}]}),
            json!({"candidates": [{"finishReason": "STOP"}]}),
        ),
        _ => (
            json!({"message": {"content": "Hello"}, "done": false}),
            json!({"message": {"tool_calls": [{"function": {"name": name, "arguments": input}}]}, "done": false}),
            json!({"message": {}, "done": true}),
        ),
    };
    let frame =
        |event: Value| if dialect == Dialect::Ollama { format!("{event}\n") } else { format!("data: {event}\n\n") };
    [Some(said), calls.then_some(call), Some(end)].into_iter().flatten().map(frame).collect()
}

#[tokio::test]
async fn each_client_carries_a_streamed_loop() {
    let expected = [
        ("/chat/completions", "authorization", "/messages/0/content", "/messages/3/content"),
        ("/responses", "authorization", "/instructions", "/input/2/output"),
        ("/v1/messages", "x-api-key", "/system", "/messages/2/content/0/content"),
        (
            "/v1beta/models/m:streamGenerateContent?alt=sse",
            "x-goog-api-key",
            "/systemInstruction/parts/0/text",
            "/contents/2/parts/0",
        ),
        ("/api/chat", "authorization", "/messages/0/content", "/messages/3/content"),
    ];
    for (dialect, (path, key_header, system, result)) in DIALECTS.into_iter().zip(expected) {
        let server = Server::start([streamed(&stream(dialect, true)), streamed(&stream(dialect, false))]).await;
        let heard = Arc::new(Mutex::new(String::new()));
        let hearer = heard.clone();
        let client = builder(dialect, &server).on_text(move |text| hearer.lock().unwrap().push_str(text));
        let agent = Agent::new(client.build().unwrap()).system("Be brief.");
        let outcome = agent.run(&Shop::new().open().await, "What does tea cost?").await.unwrap();

        assert!(matches!(outcome, Outcome::Answered(text) if text == "Hello"), "{dialect}");
        assert_eq!(*heard.lock().unwrap(), "HelloHello");
        let second = &server.asked()[1];
        assert_eq!(second.path, path);
        assert!(second.headers[key_header].to_str().unwrap().ends_with(KEY));
        assert_eq!(second.body.pointer(system), Some(&json!("Be brief.")));
        assert!(second.body.pointer(result).unwrap().to_string().contains("250"), "{}", second.body);
        assert!(second.body["tools"].to_string().contains("\"price\""));
        assert!(dialect == Dialect::Gemini || second.body["stream"] == true);
    }
}

#[tokio::test]
async fn each_client_can_ask_for_a_whole_body() {
    let bodies = [
        json!({"choices": [{"message": {"content": "Hello"}}]}),
        json!({"output": [{"type": "message", "content": [{"type": "output_text", "text": "Hello"}]}]}),
        json!({"type": "message", "content": [{"type": "text", "text": "Hello"}]}),
        json!({"candidates": [{"content": {"parts": [{"text": "Hello"}]}}]}),
        json!({"message": {"content": "Hello"}, "done": true}),
    ];
    for (dialect, body) in DIALECTS.into_iter().zip(bodies) {
        let server = Server::start([status(200, &[], body)]).await;
        let client = builder(dialect, &server).stream(false).parameter("temperature", 0).parameter("max_tokens", ());
        assert_eq!(ask(client).await.unwrap().text(), "Hello");
        let asked = &server.asked()[0];
        assert!(asked.body["stream"] == false || asked.path.ends_with(":generateContent"));
        assert_eq!(asked.body["temperature"], 0);
        assert!(asked.body.get("tools").is_none() && asked.body.get("max_tokens").is_none());
    }
}

#[tokio::test]
async fn each_client_waits_as_long_as_a_429_asks() {
    let checks = DIALECTS.map(async |dialect| {
        let server = Server::start([status(429, &[("retry-after", "1")], ""), streamed(&stream(dialect, false))]).await;
        assert_eq!(ask(builder(dialect, &server)).await.unwrap().text(), "Hello");
        let asked = server.asked();
        assert!(asked[1].at - asked[0].at >= Duration::from_secs(1));
    });
    futures_util::future::join_all(checks).await;
}

#[tokio::test]
async fn a_wait_beyond_the_longest_delay_ends_the_request() {
    let waits =
        [("retry-after", "3600"), ("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), ("retry-after-ms", "1e300")];
    for wait in waits {
        let server = Server::start([status(429, &[wait], "")]).await;
        let error = ask(builder(Dialect::Anthropic, &server)).await.unwrap_err();
        assert!(error.status() == Some(429) && error.to_string().contains("asks for a wait"), "{error}");
        assert_eq!(server.asked().len(), 1);
    }
}

#[tokio::test]
async fn server_errors_are_tried_a_bounded_number_of_times() {
    let answers = [
        status(500, &[("retry-after", "-1")], ""),
        status(529, &[("retry-after", "NaN")], ""),
        status(502, &[], "<h1>Bad Gateway"),
    ];
    let server = Server::start(answers).await;
    let error = ask(builder(Dialect::OpenAiChat, &server)).await.unwrap_err().to_string();
    assert!(error.contains("failed 3 times") && error.contains("<h1>Bad Gateway"), "{error}");
}

#[tokio::test]
async fn a_lost_connection_and_an_overloaded_stream_are_tried_again() {
    let overloaded = r#"data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}"#;
    let server =
        Server::start([broken("data: {"), streamed(overloaded), streamed(&stream(Dialect::Anthropic, false))]).await;
    assert_eq!(ask(builder(Dialect::Anthropic, &server)).await.unwrap().text(), "Hello");
}

#[tokio::test]
async fn text_that_was_handed_over_is_not_asked_for_again() {
    let server =
        Server::start([broken("data: {\"choices\":[{\"delta\":{\"content\":\"Hel\"}}]}\n\n: more to come\n")]).await;
    ask(builder(Dialect::OpenAiChat, &server).on_text(|_| {})).await.unwrap_err();
    assert_eq!(server.asked().len(), 1);
}

#[tokio::test]
async fn a_stream_that_stalls_times_out() {
    let server = Server::start([stalled()]).await;
    let client = builder(Dialect::OpenAiChat, &server).timeout(Duration::from_millis(50)).retry(Retry::never());
    assert!(ask(client).await.unwrap_err().to_string().contains("timed out after 50ms"));
}

#[tokio::test]
async fn a_refusal_is_quoted_without_the_key() {
    let refusal = |padding: usize| json!({"error": {"message": format!("Bad key{}{KEY}", " ".repeat(padding))}});
    for dialect in DIALECTS {
        // The long one is cut in the middle of the key.
        for answer in
            [status(401, &[], refusal(1)), status(200, &[], refusal(980)), status(400, &[], format!("Bad key {KEY}"))]
        {
            let server = Server::start([answer]).await;
            let client = builder(dialect, &server);
            let shown = format!(
                "{client:?} {:?} {:?}",
                builder(dialect, &server).build(),
                ask(builder(dialect, &server)).await
            );
            assert!(shown.contains("Bad key") && !shown.contains("01234"), "{shown}");
            assert_eq!(server.asked().len(), 1);
        }
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::start([]).await;
    let server = Server::start([status(307, &[("location", &elsewhere.url)], "")]).await;
    assert_eq!(ask(builder(Dialect::Anthropic, &server)).await.unwrap_err().status(), Some(307));
    assert!(elsewhere.asked().is_empty());
}

#[tokio::test]
async fn a_base_url_may_end_in_a_slash_or_a_version() {
    let vertex = "/v1/projects/p/locations/l/publishers/google/models/m:streamGenerateContent?alt=sse";
    for (dialect, base, path) in [
        (Dialect::OpenAiChat, "/v1/?api-version=1", "/v1/chat/completions?api-version=1"),
        (Dialect::Anthropic, "/v1", "/v1/messages"),
        (Dialect::Gemini, "/v1/publishers/google", "/v1/publishers/google/models/m:streamGenerateContent?alt=sse"),
        (Dialect::Gemini, "/v1/projects/p/locations/l", vertex),
        (Dialect::Gemini, "/v1/projects/p/locations/l/publishers/google/", vertex),
        (Dialect::Gemini, "/v1beta/", "/v1beta/models/m:streamGenerateContent?alt=sse"),
    ] {
        let server = Server::start([streamed(&stream(dialect, false))]).await;
        ask(builder(dialect, &server).base_url(format!("{}{base}", server.url))).await.unwrap();
        assert_eq!(server.asked()[0].path, path);
    }
}

#[test]
fn a_bare_ollama_host_is_read_as_its_own_tools_read_it() {
    let hosts = [("ollama.com", "https://ollama.com"), (":9", "http://127.0.0.1:9"), ("[::1]", "http://[::1]:11434")];
    for (host, server) in hosts {
        let client = Client::builder(Dialect::Ollama).model("m").base_url(host).build().unwrap();
        assert!(format!("{client:?}").contains(&format!("{server:?}")), "{client:?}");
    }
}

#[test]
fn a_bad_setting_says_what_to_set() {
    let anthropic = || Client::builder(Dialect::Anthropic).model("m");
    let cases = [
        (Client::builder(Dialect::Ollama), "OLLAMA_MODEL"),
        (anthropic().api_key(" "), "ANTHROPIC_API_KEY"),
        (anthropic().base_url("localhost:8080"), "ANTHROPIC_BASE_URL"),
        (anthropic().api_key("secret\nkey"), "x-api-key"),
        (anthropic().parameter("tools", json!([])), "`provider_tool`"),
        (anthropic().parameter("messages", ()), "would replace"),
        (Client::builder(Dialect::Gemini).parameter("contents", ()), "would replace"),
        (Client::builder(Dialect::OpenAiResponses).parameter("input", "Hi"), "would replace"),
        (anthropic().context_window(8192), "takes no `context_window`"),
        (Client::builder(Dialect::Bedrock), "implement `Model`"),
    ];
    for (builder, expected) in cases {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("secret"), "{error}");
    }
}

/// A process cannot safely change its own environment, so the test runs itself again with the variables set.
#[tokio::test]
async fn settings_come_from_the_usual_variables() {
    if std::env::var_os("TOOLWRIGHT_TEST_CHILD").is_some() {
        for dialect in DIALECTS {
            Client::from_env(dialect).unwrap().ask(Request::new(&[])).await.unwrap();
        }
        return;
    }
    let server = Server::start(DIALECTS.map(|dialect| streamed(&stream(dialect, false)))).await;
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "client::settings_come_from_the_usual_variables"]).env_clear();
    child.env("TOOLWRIGHT_TEST_CHILD", "1").env("OLLAMA_HOST", server.url.trim_start_matches("http://"));
    let proxy = Server::start([]).await;
    child.env("HTTP_PROXY", &proxy.url);
    // A slim container has no certificates, and plain HTTP needs none.
    child.env("SSL_CERT_FILE", "/dev/null");
    for provider in ["OPENAI", "ANTHROPIC", "GEMINI", "OLLAMA"] {
        child.env(format!("{provider}_BASE_URL"), &server.url).env(format!("{provider}_MODEL"), "from-env");
        child.env(format!("{provider}_API_KEY"), format!("{KEY}\n"));
    }
    child.env_remove("ANTHROPIC_API_KEY").env("ANTHROPIC_AUTH_TOKEN", KEY);
    let output = tokio::process::Command::from(child).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!((server.asked().len(), proxy.asked().len()), (DIALECTS.len(), 0));
    assert_eq!(server.asked()[2].headers["authorization"], format!("Bearer {KEY}"));
    for asked in server.asked() {
        assert!(asked.body["model"] == "from-env" || asked.path.contains("from-env"));
        assert!(asked.headers.values().any(|value| value.to_str().unwrap().ends_with(KEY)));
    }
}

#[tokio::test]
async fn a_feed_has_the_text_of_each_dialect_once_and_a_choice_goes_out_in_its_form() {
    let choices = [
        ("/tool_choice", json!({"type": "function", "function": {"name": "price"}})),
        ("/tool_choice", json!({"type": "function", "name": "price"})),
        ("/tool_choice", json!({"type": "tool", "name": "price"})),
        ("/toolConfig/functionCallingConfig", json!({"mode": "ANY", "allowedFunctionNames": ["price"]})),
        ("/tools/0/function/name", json!("price")),
    ];
    for (dialect, (place, choice)) in DIALECTS.into_iter().zip(choices) {
        let server = Server::start([true, false].map(|calls| streamed(&stream(dialect, calls)))).await;
        let agent = Agent::new(builder(dialect, &server).build().unwrap().boxed()).prepare(|turn| {
            if turn.number() == 1 {
                turn.choose(ToolChoice::Tool("price".into()));
            }
        });
        let events = heard(agent.send(Shop::new().runtime.run("1"), "Tea?")).await;
        assert_eq!(of_type(&events, "text", "text"), ["Hello", "Hello"], "{dialect}");
        assert_eq!(of_type(&events, "called", "arguments"), [json!({"item": "tea"})], "{dialect}");
        let [first, second] = [0, 1].map(|at| server.asked()[at].body.pointer(place).cloned());
        assert!(first == Some(choice) && second != first, "{dialect}: {first:?}");
    }
}
