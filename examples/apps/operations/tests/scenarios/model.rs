//! A loopback server that gives every request the reply that was recorded from a real model.

use std::sync::{Arc, Mutex};

use axum::routing::post;
use axum::{Json, Router};
use serde_json::Value;
use toolwright::Dialect;
use toolwright::agent::Client;
use toolwright_operations::Example;
use toolwright_operations::services::Server;

pub struct Replay {
    server: Server,
    script: Arc<Mutex<Script>>,
}

struct Script {
    recorded: Value,
    /// Given once, in place of the recorded reply.
    altered: Option<Value>,
    requests: Vec<Value>,
}

impl Replay {
    pub async fn start(example: Example) -> Self {
        let path = format!("{}/tests/replies/{example}.json", env!("CARGO_MANIFEST_DIR"));
        let recorded = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let script = Arc::new(Mutex::new(Script { recorded, altered: None, requests: Vec::new() }));
        let shared = Arc::clone(&script);
        let reply = async move |Json(request): Json<Value>| {
            let mut script = shared.lock().unwrap();
            script.requests.push(request);
            Json(script.altered.take().unwrap_or_else(|| script.recorded.clone()))
        };
        Self { server: Server::start(Router::new().route("/api/chat", post(reply))).await.unwrap(), script }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn client(&self) -> Client {
        Client::builder(Dialect::Ollama).base_url(self.url()).model("replay").stream(false).build().unwrap()
    }

    pub fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().requests.clone()
    }

    pub fn calls(&self) -> usize {
        self.requests().len()
    }

    /// Alters the assistant's message in the next reply only.
    pub fn alter_message(&self, alter: impl FnOnce(&mut Value)) {
        let mut script = self.script.lock().unwrap();
        let mut reply = script.recorded.clone();
        alter(&mut reply["message"]);
        script.altered = Some(reply);
    }

    /// Alters the call, which has `name` and `arguments`, in the next reply only.
    pub fn alter_call(&self, alter: impl FnOnce(&mut Value)) {
        self.alter_message(|message| alter(&mut message["tool_calls"][0]["function"]));
    }
}
