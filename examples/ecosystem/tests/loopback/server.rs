//! Runs the program against one loopback server that plays the model and the trace collector.

use std::sync::{Arc, Mutex};

use axum::routing::post;
use axum::{Json, Router, extract::State};
use serde_json::{Value, json};

pub const VOUCHER: &str = "HALF-7731";

/// What the program printed and what the server received.
#[derive(Default)]
pub struct Session {
    pub answer: String,
    pub records: Vec<Value>,
    pub requests: Vec<Value>,
    pub spans: Vec<Value>,
}

/// A good call, one that needs repair and holds a secret, an invalid one, and one that fails.
fn tool_calls() -> Value {
    let calls = [
        ("count_copies", json!({ "title": "Middlemarch" })),
        ("order", json!({ "title": "Middlemarch", "copies": "2", "voucher": VOUCHER })),
        ("order", json!({ "title": "Middlemarch", "copies": 99 })),
        ("count_copies", json!({ "title": "Ulysses" })),
    ];
    let typed = calls.iter().enumerate().map(|(index, (name, arguments))| {
        json!({ "id": format!("call_{index}"), "type": "function", "function": { "name": name, "arguments": arguments.to_string() } })
    });
    typed.collect()
}

type Shared = State<Arc<Mutex<Session>>>;

async fn complete(State(session): Shared, finish_reason: &str, request: Value) -> Json<Value> {
    let requests = &mut session.lock().unwrap().requests;
    requests.push(request);
    let (message, finish_reason) = match requests.len() {
        1 => (json!({ "role": "assistant", "content": null, "tool_calls": tool_calls() }), finish_reason),
        _ => (json!({ "role": "assistant", "content": "Two are on their way." }), "stop"),
    };
    Json(json!({
        "id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": "scripted",
        "choices": [{ "index": 0, "message": message, "finish_reason": finish_reason }],
        "usage": { "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 },
    }))
}

async fn collect(State(session): Shared, Json(export): Json<Value>) -> Json<Value> {
    let list = |value: &Value, key: &str| value[key].as_array().unwrap().clone();
    let scopes = list(&export, "resourceSpans").into_iter().flat_map(|resource| list(&resource, "scopeSpans"));
    session.lock().unwrap().spans.extend(scopes.flat_map(|scope| list(&scope, "spans")));
    Json(json!({}))
}

pub async fn converse(library: &str, finish_reason: &'static str, variables: &[(&str, &str)]) -> Session {
    let session = Arc::new(Mutex::new(Session::default()));
    let routes = Router::new()
        .route("/v1/chat/completions", post(move |session, Json(request)| complete(session, finish_reason, request)))
        .route("/v1/traces", post(collect))
        .with_state(session.clone());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());

    let mut program = tokio::process::Command::new(env!("CARGO_BIN_EXE_ecosystem"));
    program.args([library, "Order two copies of Middlemarch."]).env_clear().envs(variables.iter().copied());
    program.envs([
        ("OPENAI_BASE_URL", &*format!("{origin}/v1")),
        ("OPENAI_API_KEY", "unused"),
        ("OPENAI_MODEL", "scripted"),
    ]);
    let output = program.env("OTEL_EXPORTER_OTLP_ENDPOINT", origin).output().await.unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}");

    Session {
        answer: String::from_utf8_lossy(&output.stdout).trim().into(),
        records: log.lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
        ..std::mem::take(&mut *session.lock().unwrap())
    }
}
