//! A client that writes and reads the messages themselves.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};
use tokio::task::JoinHandle;
use toolwright::mcp::Server;

pub const OLD: &str = "2025-11-25";
pub const NEW: &str = "2026-07-28";

pub fn request_meta(capabilities: &Value) -> Value {
    json!({ "io.modelcontextprotocol/protocolVersion": NEW, "io.modelcontextprotocol/clientCapabilities": capabilities })
}

pub fn text(answer: &Value) -> &str {
    answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {answer}"))
}

pub fn names(answer: &Value) -> Vec<&str> {
    answer["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

pub struct Wire {
    to_server: DuplexStream,
    from_server: Lines<BufReader<DuplexStream>>,
    serving: JoinHandle<std::io::Result<()>>,
    meta: Value,
    last_id: u32,
}

impl Wire {
    pub async fn connect(server: Server, revision: &str) -> Self {
        Self::declaring(server, revision, json!({})).await
    }

    pub async fn declaring(server: Server, revision: &str, capabilities: Value) -> Self {
        Self::to(move |input, output| async move { server.serve_streams(input, output).await }, revision, capabilities)
            .await
    }

    pub async fn to<F>(serve: impl FnOnce(DuplexStream, DuplexStream) -> F, revision: &str, capabilities: Value) -> Self
    where
        F: Future<Output = std::io::Result<()>> + Send + 'static,
    {
        let ((to_server, input), (output, from_server)) = (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
        let serving = tokio::spawn(serve(input, output));
        let mut wire =
            Self { to_server, from_server: BufReader::new(from_server).lines(), serving, meta: json!({}), last_id: 0 };
        if revision == NEW {
            wire.meta = request_meta(&capabilities);
            return wire;
        }
        let hello = json!({ "protocolVersion": revision, "capabilities": capabilities, "clientInfo": { "name": "test", "version": "1" } });
        assert_eq!(wire.request("initialize", hello).await["result"]["protocolVersion"], revision);
        wire.send(json!({ "method": "notifications/initialized" })).await;
        wire
    }

    pub async fn write(&mut self, text: &str) {
        self.to_server.write_all(text.as_bytes()).await.unwrap();
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.write(&format!("{message}\n")).await;
    }

    pub async fn next(&mut self) -> Value {
        serde_json::from_str(&self.from_server.next_line().await.unwrap().unwrap()).unwrap()
    }

    /// Sends a request and gives the next message, which need not be its answer.
    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.start(method, params).await;
        self.next().await
    }

    pub async fn start_call(&mut self, name: &str, arguments: Value) {
        self.start("tools/call", json!({ "name": name, "arguments": arguments })).await;
    }

    pub async fn start(&mut self, method: &str, mut params: Value) {
        self.last_id += 1;
        for (key, value) in self.meta.as_object().unwrap() {
            params["_meta"][key] = value.clone();
        }
        self.send(json!({ "id": self.last_id, "method": method, "params": params })).await;
    }

    pub async fn list(&mut self) -> Value {
        self.request("tools/list", json!({})).await
    }

    pub async fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": name, "arguments": arguments })).await
    }

    pub async fn call_with_progress(&mut self, name: &str) -> Value {
        self.request("tools/call", json!({ "name": name, "_meta": { "progressToken": "p" } })).await
    }

    pub async fn cancel_last(&mut self) {
        self.send(json!({ "method": "notifications/cancelled", "params": { "requestId": self.last_id } })).await;
    }

    /// Ends the input, waits for the server to return, and gives what it still wrote.
    pub async fn hang_up(mut self) -> Vec<Value> {
        drop(self.to_server);
        let mut rest = Vec::new();
        while let Some(line) = self.from_server.next_line().await.unwrap() {
            rest.push(serde_json::from_str(&line).unwrap());
        }
        self.serving.await.unwrap().unwrap();
        rest
    }
}
