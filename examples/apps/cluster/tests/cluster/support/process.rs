use std::process::Stdio;

use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{Postgres, eventually};

/// A process of the example. The shop notes its name beside each effect.
pub struct Process {
    pub name: String,
    child: Child,
}

impl Process {
    /// Waits for the line that says it is ready, and gives that too.
    async fn start(name: &str, arguments: &[&str], postgres: &Postgres, settings: &[(&str, &str)]) -> (Self, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_refunds"));
        command.args(arguments).env_clear().stdout(Stdio::piped()).kill_on_drop(true);
        command.env("DATABASE_URL", format!("{}?application_name={name}", postgres.url()));
        command.env("LOOK_MS", "300").envs(settings.iter().copied());
        let mut child = command.spawn().unwrap();
        let ready = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        (Self { name: name.to_owned(), child }, ready.expect("the process ended before it was ready"))
    }

    pub async fn worker(name: &str, postgres: &Postgres, temporal: &str) -> Self {
        Self::start(name, &["work"], postgres, &[("TEMPORAL_URL", temporal)]).await.0
    }

    /// With SIGKILL.
    pub async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }
}

pub struct Replica {
    pub process: Process,
    pub api: Api,
}

impl Replica {
    pub const NEVER_LOOKS: (&str, &str) = ("LOOK_MS", "3600000");

    pub async fn start(name: &str, postgres: &Postgres, settings: &[(&str, &str)]) -> Self {
        let (process, ready) = Process::start(name, &["serve", "127.0.0.1:0"], postgres, settings).await;
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        Self { process, api: Api { client, base: ready.strip_prefix("listening on ").unwrap().to_owned() } }
    }
}

#[derive(Clone)]
pub struct Api {
    client: reqwest::Client,
    base: String,
}

impl Api {
    /// Gives the run, if the replica answered with success.
    pub async fn request(&self, order: &str, cents: u32) -> Option<Value> {
        let body = json!({ "sku": "kettle", "cents": cents, "email": "ada@example.com" });
        let response = self.client.put(format!("{}/refunds/{order}", self.base)).json(&body).send().await.ok()?;
        response.error_for_status().ok()?.json().await.ok()
    }

    pub fn request_in_background(&self, order: &'static str, cents: u32) {
        let api = self.clone();
        tokio::spawn(async move { api.request(order, cents).await });
    }

    pub async fn decide(&self, order: &str, approval: &Value, approve: bool) -> Option<StatusCode> {
        let url = format!("{}/refunds/{order}/approvals/{}", self.base, approval["id"].as_str().unwrap());
        Some(self.client.post(url).json(&json!({ "approve": approve })).send().await.ok()?.status())
    }

    async fn show(&self, order: &str) -> Option<Value> {
        let response = self.client.get(format!("{}/refunds/{order}", self.base)).send().await.ok()?;
        let run: Value = response.error_for_status().ok()?.json().await.ok()?;
        // A run is empty between its creation and its first turn.
        (run["status"] != "settled" || run["calls"][0].is_object()).then_some(run)
    }

    pub async fn has_stored(&self, order: &str) -> bool {
        self.show(order).await.is_some()
    }

    pub async fn run_when(&self, order: &str, status: &str) -> Value {
        let what = format!("{order} to be {status}");
        eventually(&what, async || self.show(order).await.filter(|run| run["status"] == status)).await
    }
}
