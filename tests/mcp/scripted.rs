//! A server that answers as a test tells it to, wrongly if need be.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use toolwright::mcp::Endpoint;

use crate::wire::{NEW, OLD};

const HEADERS: [(&str, &str); 2] = [("content-type", "text/event-stream"), ("mcp-session-id", "one")];

/// The methods that are treated as a call is.
const RECORDED: [&str; 3] = ["vendor/echo", "resources/subscribe", "logging/setLevel"];

pub enum Reply {
    Result(Value),
    Error(i32),
    ErrorWith(Value),
    /// Notifications, and then a result.
    After(Vec<Value>, Value),
    Status(StatusCode),
    /// A status with an error that names no request.
    Refusal(StatusCode, &'static str),
    /// A result, after announcing that the list has changed.
    Changed(Value),
    /// A stream that breaks off, and cannot be resumed because the session is gone.
    Lost,
}

pub fn said(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

pub fn definition(name: &str) -> Value {
    json!({ "name": name, "description": "A tool.", "inputSchema": { "type": "object" } })
}

#[derive(Clone, Default)]
pub struct Scripted {
    pages: Arc<Mutex<Vec<Value>>>,
    calls: Arc<Mutex<Vec<(HeaderMap, Value)>>>,
    is_stateless: bool,
}

impl Scripted {
    pub fn listing(tools: impl IntoIterator<Item = Value>) -> Self {
        let server = Self::default();
        server.set_pages([json!({ "tools": Vec::from_iter(tools) })]);
        server
    }

    pub fn stateless(self) -> Self {
        Self { is_stateless: true, ..self }
    }

    /// A cursor is the number of a page, or empty for the second.
    pub fn set_pages(&self, pages: impl IntoIterator<Item = Value>) {
        *self.pages.lock().unwrap() = pages.into_iter().collect();
    }

    pub fn calls(&self) -> Vec<(HeaderMap, Value)> {
        self.calls.lock().unwrap().clone()
    }

    pub async fn start(&self, on_call: impl Fn(&Value) -> Reply + Clone + Send + Sync + 'static) -> Endpoint {
        let server = self.clone();
        let answer = move |headers, body: String| std::future::ready(server.answer(headers, &body, &on_call));
        let resume = async |headers: HeaderMap| match headers.contains_key("last-event-id") {
            true => StatusCode::NOT_FOUND,
            false => StatusCode::METHOD_NOT_ALLOWED,
        };
        let routes = axum::routing::post(answer).get(resume);
        let address = crate::http::mount(axum::Router::new().route("/mcp", routes)).await;
        Endpoint::url("far", format!("http://{address}/mcp"))
    }

    fn answer(&self, headers: HeaderMap, body: &str, on_call: &dyn Fn(&Value) -> Reply) -> Response {
        let request: Value = serde_json::from_str(body).unwrap();
        let (id, params) = (&request["id"], &request["params"]);
        let reply = match request["method"].as_str().unwrap() {
            _ if id.is_null() => Reply::Status(StatusCode::ACCEPTED),
            "server/discover" if self.is_stateless => Reply::Result(json!({
                "resultType": "complete", "supportedVersions": [NEW], "capabilities": { "tools": {} },
                "ttlMs": 0, "cacheScope": "private",
            })),
            "initialize" if !self.is_stateless => Reply::Result(json!({
                "protocolVersion": OLD,
                "capabilities": { "tools": { "listChanged": true } },
                "serverInfo": { "name": "scripted", "version": "1" },
            })),
            "tools/list" => {
                let page: usize = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap_or(1));
                Reply::Result(self.pages.lock().unwrap()[page].clone())
            }
            method if method.eq_ignore_ascii_case("tools/call") || RECORDED.contains(&method) => {
                self.calls.lock().unwrap().push((headers, params.clone()));
                on_call(params)
            }
            _ => Reply::Error(-32601),
        };
        let result = |result| json!({ "jsonrpc": "2.0", "id": id, "result": result });
        let messages = match reply {
            Reply::Status(status) => return status.into_response(),
            Reply::Refusal(status, why) => {
                let error = json!({ "jsonrpc": "2.0", "id": null, "error": { "code": -32000, "message": why } });
                return (status, [("content-type", "application/json")], error.to_string()).into_response();
            }
            Reply::Lost => return (HEADERS, "id: 1\nretry: 1\ndata:\n\n").into_response(),
            Reply::Result(value) => vec![result(value)],
            Reply::Error(code) => {
                vec![json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": "no" } })]
            }
            Reply::ErrorWith(error) => vec![json!({ "jsonrpc": "2.0", "id": id, "error": error })],
            Reply::After(notifications, value) => [notifications, vec![result(value)]].concat(),
            Reply::Changed(value) => {
                vec![json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" }), result(value)]
            }
        };
        let events: String = messages.iter().map(|message| format!("data: {message}\n\n")).collect();
        (HEADERS, events).into_response()
    }
}
