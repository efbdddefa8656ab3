use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::net::TcpSocket;
use tokio::process::{Child, Command};
use toolwright::temporal::{TaskQueue, TaskQueueBuilder, TemporalError};
use toolwright::{Runtime, RuntimeBuilder, Tool};

use super::{eventually, reserve_port};

/// A server of the test's own.
pub struct Temporal {
    process: Option<Child>,
    folder: TempDir,
    port: u16,
    settings: &'static [&'static str],
    _reservation: TcpSocket,
}

impl Temporal {
    pub async fn start() -> Self {
        Self::with_settings(&[]).await
    }

    /// With these values of its dynamic configuration.
    pub async fn with_settings(settings: &'static [&'static str]) -> Self {
        let (port, _reservation) = reserve_port();
        let mut server = Self { process: None, folder: tempfile::tempdir().unwrap(), port, settings, _reservation };
        server.restart().await;
        server
    }

    pub async fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().await.unwrap();
        }
    }

    pub async fn restart(&mut self) {
        self.kill().await;
        let mut command = Command::new("temporal");
        command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", &self.port.to_string()]);
        command.arg("--db-filename").arg(self.folder.path().join("temporal.db"));
        command.args(self.settings.iter().flat_map(|setting| ["--dynamic-config-value", setting]));
        self.process = Some(command.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap());
        let answers = async || !matches!(self.queue().connect().await, Err(TemporalError::Service(_)));
        eventually("Temporal", async || answers().await.then_some(())).await;
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn queue(&self) -> TaskQueueBuilder {
        TaskQueue::builder(self.url(), "tests")
    }

    /// Serves the tools in this process, and starts a runtime that reaches them through the server.
    pub async fn both_sides(&self, tools: &[Tool]) -> RuntimeBuilder {
        let queue = self.queue().connect().await.unwrap();
        tokio::spawn(queue.worker(tools.to_vec()).serve(std::future::pending()));
        Runtime::builder().tools(queue.remote(tools.to_vec())).settling_time(Duration::ZERO)
    }
}
