//! One scenario's services, and the ending that all scenarios share.

use std::fs;
use std::process::Command;
use std::time::Duration;

use reqwest::Url;
use serde_json::{Value, json};
use tempfile::TempDir;
use toolwright::Run;
use toolwright::agent::{AgentError, AgentErrorKind, Client, Operation, OperationOutcome};
use toolwright_operations::services::{Port, Program, Services};
use toolwright_operations::{Example, Folder, Host};

use crate::model::Replay;
use crate::relay::{Fault, Relay};

pub struct World {
    pub host: Host,
    pub model: Replay,
    /// In front of the mail server for mail, and of the shop for all else.
    pub service: Relay,
    pub redis: Relay,
    _running: (Services, Program),
    _folder: TempDir,
}

impl World {
    pub async fn start(example: Example) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let folder = Folder::create(temporary.path()).unwrap();
        let services = Services::start(example, &folder).await.unwrap();
        let mut addresses = services.addresses.clone();
        let service;
        if example == Example::Mail {
            service = Relay::start(addresses.smtp_port).await;
            addresses.smtp_port = service.port;
        } else {
            service = Relay::start(Url::parse(&addresses.shop).unwrap().port().unwrap()).await;
            addresses.shop = format!("http://127.0.0.1:{}", service.port);
        }

        let port = Port::reserve().unwrap();
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--save", "", "--port", &port.number.to_string()]);
        let mut server = Program::start(&mut command, &folder).unwrap();
        server.wait_for_port(&port).await.unwrap();
        let redis = Relay::start(port.number).await;

        let url = format!("redis://127.0.0.1:{}", redis.port);
        let host = Host { example, folder, addresses, authorized: true, redis: Some(url) };
        let model = Replay::start(example).await;
        Self { host, model, service, redis, _running: (services, server), _folder: temporary }
    }

    /// Opens the journal and the run afresh, as a new process would.
    pub async fn open(&self) -> Run {
        self.host.open(&self.host.runtime().await.unwrap()).await.unwrap()
    }

    /// A refused plan is not sent back, so each attempt asks the model at most once.
    pub fn operation(&self) -> Operation<Client> {
        self.host.operation(self.model.client()).unwrap().corrections(0)
    }

    pub async fn attempt_with(&self, operation: Operation<Client>, run: Run) -> Result<OperationOutcome, AgentError> {
        let result = operation.run(&run, self.host.example.task()).await;
        run.close().await.unwrap();
        result
    }

    pub async fn attempt(&self) -> Result<OperationOutcome, AgentError> {
        self.attempt_with(self.operation(), self.open().await).await
    }

    #[track_caller]
    pub fn assert_failed(
        &self,
        result: Result<OperationOutcome, AgentError>,
        kind: AgentErrorKind,
        words: &str,
    ) -> AgentError {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains(words), "{error}");
        assert_eq!(self.published(), None);
        error
    }

    pub async fn fails(&self, kind: AgentErrorKind, words: &str) -> AgentError {
        self.assert_failed(self.attempt().await, kind, words)
    }

    pub fn published(&self) -> Option<Value> {
        fs::read(self.host.folder.report()).ok().map(|file| serde_json::from_slice(&file).unwrap())
    }

    /// Has Redis expire the conversation, which must be there.
    pub async fn expire_conversation(&self) {
        let client = redis::Client::open(self.host.redis.as_deref().unwrap()).unwrap();
        let expire = move || {
            let mut redis = client.get_connection()?;
            let keys: Vec<String> = redis::cmd("KEYS").arg("*").query(&mut redis)?;
            assert_eq!(keys.len(), 1);
            redis::cmd("PEXPIRE").arg(&keys).arg(1).exec(&mut redis)?;
            while redis::cmd("EXISTS").arg(&keys).query(&mut redis)? {
                std::thread::sleep(Duration::from_millis(1));
            }
            Ok::<_, redis::RedisError>(())
        };
        tokio::task::spawn_blocking(expire).await.unwrap().unwrap();
    }

    /// Lifts the faults in the relays and finishes the operation. Then, with the conversation expired,
    /// and again with the file gone, a rerun must publish the same report and do nothing else.
    pub async fn completes(&self, model_calls: usize) -> Value {
        self.service.set(Fault::None);
        self.redis.set(Fault::None);
        let report = self.publishes().await;
        assert_eq!(report["operationId"], self.host.example.to_string());
        assert_eq!((&report["verified"], &report["plan"]["name"]), (&json!(true), &report["tool"]));
        assert_eq!(self.model.calls(), model_calls);
        for request in self.model.requests() {
            assert_eq!(request["messages"][0]["content"], self.host.example.task());
        }

        let records = self.records().await;
        self.expire_conversation().await;
        assert_eq!(self.publishes().await, report);
        fs::remove_file(self.host.folder.report()).unwrap();
        assert_eq!(self.publishes().await, report);
        assert_eq!((self.model.calls(), self.records().await), (model_calls, records));
        self.assert_effect(&report).await;
        report
    }

    async fn publishes(&self) -> Value {
        let progress = json!(self.attempt().await.unwrap());
        assert_eq!(progress["status"], "published");
        assert_eq!(self.published().as_ref(), Some(&progress["report"]));
        progress["report"].clone()
    }

    /// The records of the calls in the journal.
    pub async fn records(&self) -> Value {
        let run = self.open().await;
        let records = json!(run.records());
        run.close().await.unwrap();
        records
    }
}
