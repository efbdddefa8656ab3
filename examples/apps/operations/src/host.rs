use std::time::Duration;

use lettre::{AsyncSmtpTransport, Tokio1Executor};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::agent::{Conversations, Model, Operation};
use toolwright::sandbox::Sandbox;
use toolwright::{Effect, Journal, Record, Run, RunBuilder, RunError, Runtime, RuntimeBuilder, Tool};

use crate::examples::{browser::Browser, code::TimeLimit, database::Database, desktop::Desktop, mail::Mailer};
use crate::services::Addresses;
use crate::support::Api;
use crate::{Example, Folder};

pub(crate) const TENANT: &str = "acme";
/// How long a killed process keeps others from its run.
const LEASE: Duration = Duration::from_secs(10);

/// All that it takes to carry out an example, in this process or another.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Host {
    pub example: Example,
    pub folder: Folder,
    pub addresses: Addresses,
    /// Whether tools may write or execute. Those that may not are never offered to the model.
    pub authorized: bool,
    /// Where the working conversation is kept, if not in memory.
    pub redis: Option<String>,
}

impl Host {
    pub async fn runtime(&self) -> anyhow::Result<Runtime> {
        self.runtime_with(self.example.tools()).await
    }

    /// As a process with other versions of the tools would have it.
    pub async fn runtime_with(&self, tools: Vec<Tool>) -> anyhow::Result<Runtime> {
        let journal = Journal::sqlite(self.folder.journal()).await?.with_lease(LEASE);
        let builder = Runtime::builder().tools(tools).journal(journal).sandbox(self.sandbox()?);
        Ok(self.with_state(builder)?.build()?)
    }

    /// The run's id is bound to the terms, so it cannot be reused for others.
    pub fn run(&self, runtime: &Runtime) -> RunBuilder {
        let terms = self.example.terms();
        runtime.run(self.example.to_string()).scope(TENANT).request(&terms).state(terms)
    }

    /// Opens the run, and outwaits the lease of a process that died with it.
    pub async fn open(&self, runtime: &Runtime) -> Result<Run, RunError> {
        let deadline = tokio::time::Instant::now() + 2 * LEASE;
        loop {
            match self.run(runtime).open().await {
                Err(RunError::Busy(_)) if tokio::time::Instant::now() < deadline => {}
                opened => return opened,
            }
            tokio::time::sleep(LEASE / 20).await;
        }
    }

    pub fn conversations(&self) -> anyhow::Result<Conversations> {
        Ok(self.redis.as_ref().map(Conversations::redis).transpose()?.unwrap_or_default())
    }

    pub fn operation<M: Model>(&self, model: M) -> anyhow::Result<Operation<M>> {
        let operation = Operation::new(model).conversations(self.conversations()?);
        Ok(operation.corrections(2).evidence(evidence).publish_to(self.folder.report()))
    }

    fn sandbox(&self) -> anyhow::Result<Sandbox> {
        let origin = match self.example {
            Example::Mail => &self.addresses.inbox,
            _ => &self.addresses.shop,
        };
        let sandbox = Sandbox::builder()
            .tools(self.example.tools().iter().map(|tool| tool.name()))
            .effects([Effect::Read, Effect::Network])
            .effects([Effect::Write, Effect::Execute].into_iter().filter(|_| self.authorized))
            .origins([origin.parse::<reqwest::Url>()?.origin().ascii_serialization()])
            .workspace(self.folder.workspace());
        Ok(sandbox.build()?)
    }

    fn with_state(&self, runtime: RuntimeBuilder) -> anyhow::Result<RuntimeBuilder> {
        let Addresses { shop, inbox, smtp_port, webdriver, display } = self.addresses.clone();
        Ok(match self.example {
            Example::Selection | Example::Database => runtime.state(Database(self.folder.shop_database())),
            Example::Parameters | Example::Api | Example::Crm => runtime.state(Api::new(&shop)?),
            Example::Files => runtime,
            Example::Code => runtime.state(TimeLimit(Duration::from_secs(12))),
            Example::Browser => runtime.state(Browser { webdriver, page: format!("{shop}/export").parse()? }),
            Example::Desktop => runtime.state(Desktop { display, saved_note: self.folder.saved_note() }),
            Example::Mail => runtime.state(Mailer {
                from: "Shop <orders@shop.example>".parse()?,
                // Plain SMTP suits loopback only. For a real server, use `relay` and one of lettre's TLS features.
                smtp: AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous("127.0.0.1").port(smtp_port).build(),
                inbox: Api::new(&inbox)?,
            }),
        })
    }
}

/// When the call ended, how often it was started, and the digest of each file that it left.
fn evidence(record: &Record) -> Value {
    let record = json!(record);
    let members = record["output"].as_object().into_iter().flat_map(|output| output.values());
    let files: Vec<_> = members.filter(|member| member["sha256"].is_string()).collect();
    json!({ "endedAt": record["endedAt"], "attempts": record["attempts"], "files": files })
}
