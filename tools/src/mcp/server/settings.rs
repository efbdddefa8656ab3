//! What a server was given, and what follows from that alone.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use http::request::Parts;
use rmcp::ErrorData;
use rmcp::model::{ErrorCode, Implementation, ServerCapabilities, ServerConfig, ToolsCapability};
use serde_json::{Map, json};

use super::bearer::Tokens;
use super::request::{Request, head, internal};
use crate::mcp::client::Client;
use crate::mcp::log::Log;
use crate::policy::Policy;
use crate::record::Secrets;
use crate::sync::lock;
use crate::tool::unique_token;
use crate::{BuildError, Limits, RunBuilder, Runtime, ToolError, ToolSet};

/// Room in a message for what surrounds the arguments.
const ENVELOPE_BYTES: usize = 64 * 1024;

type PerRequest = Arc<dyn Fn(RunBuilder, &Parts) -> Result<RunBuilder, ToolError> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Settings {
    pub runtime: Runtime,
    pub name: Option<String>,
    pub version: Option<String>,
    pub instructions: Option<String>,
    pub upstream: Option<Client>,
    pub fit: Arc<Mutex<Fit>>,
    pub per_request: Vec<PerRequest>,
    /// Pairs of a tool and a capability that its callers must declare.
    pub requirements: Vec<(String, String)>,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
    pub tokens: Tokens,
    pub allows_unauthenticated: bool,
    pub max_clients: Option<usize>,
    pub log: Log,
}

/// What `build()` would have said, had it known the forwarded tools.
#[derive(Default)]
pub(super) struct Fit {
    /// Kept until it has been held against the tools of every server.
    pub unchecked: Option<Policy>,
    pub fault: Option<BuildError>,
    has_advised: bool,
}

impl Fit {
    pub fn of(policy: Policy) -> Self {
        Self { unchecked: Some(policy), ..Self::default() }
    }
}

impl Settings {
    pub fn new(runtime: Runtime) -> Self {
        let (name, version, instructions, upstream, fit, per_request, requirements) = Default::default();
        let (hosts, origins, tokens, allows_unauthenticated, max_clients, log) = Default::default();
        Self {
            runtime,
            name,
            version,
            instructions,
            upstream,
            fit,
            per_request,
            requirements,
            hosts,
            origins,
            tokens,
            allows_unauthenticated,
            max_clients,
            log,
        }
    }

    pub fn info(&self) -> ServerConfig {
        let mut tools = ToolsCapability::default();
        tools.list_changed = self.upstream.is_some().then_some(true);
        let mut info = ServerConfig::new(ServerCapabilities::default());
        info.capabilities.tools = Some(tools);
        let (name, version) = (self.name.as_deref(), self.version.as_deref());
        info.server_info =
            Implementation::new(name.unwrap_or(env!("CARGO_PKG_NAME")), version.unwrap_or(env!("CARGO_PKG_VERSION")));
        info.instructions = self.instructions.clone();
        info
    }

    /// The runtime's tools, and those of `forwarded` that it can take.
    pub fn tools(&self, mut forwarded: ToolSet) -> ToolSet {
        let own = self.runtime.tools();
        // One tool that this runtime would refuse must not make every call fail.
        if self.runtime.config.require_effects {
            forwarded = forwarded.filter(|tool| !tool.effects().is_empty());
        }
        match (own.is_empty(), forwarded.is_empty()) {
            (_, true) => own.clone(),
            (true, _) => forwarded,
            _ => own.with(forwarded.iter().filter(|tool| own.get(tool.name()).is_none()).cloned()),
        }
    }

    /// Holds the policy against these tools, until every server has been seen. A tool that goes away later is no mistake.
    pub fn judge(&self, servers: &Client) {
        let mut fit = lock(&self.fit);
        let is_whole = servers.is_whole();
        let Some(policy) = fit.unchecked.clone() else { return };
        let (policy, tools) = (servers.vouch_for(policy), self.tools(servers.tools()));
        fit.fault = tools.check_with(policy.faults(&tools), |_| Vec::new()).err();
        if !tools.is_empty() && !std::mem::replace(&mut fit.has_advised, true) {
            let advice = policy.idle_permissions(&tools).into_iter().chain(note_on_effects(&policy, &tools));
            advice.for_each(|line| self.log.tell(line));
        }
        for fault in fit.fault.iter().flat_map(BuildError::faults) {
            self.log.tell(format_args!("nothing is served: {fault}"));
        }
        if is_whole || fit.fault.is_some() {
            fit.unchecked = None;
        }
    }

    pub fn check(&self) -> std::io::Result<()> {
        lock(&self.fit)
            .fault
            .clone()
            .map_or(Ok(()), |fault| Err(std::io::Error::new(std::io::ErrorKind::InvalidInput, fault)))
    }

    /// The run behind a request, unless the host refuses the request.
    pub fn describe_run(&self, request: &Request, forwarded: ToolSet) -> Result<RunBuilder, ErrorData> {
        self.check().map_err(|fault| internal("the server is not set up correctly", fault))?;
        let run = self.runtime.run(format!("mcp-{}", unique_token(24))).runtime_tools(self.tools(forwarded));
        catch_unwind(AssertUnwindSafe(|| self.per_request.iter().try_fold(run, |run, adapt| adapt(run, head(request)))))
            .map_err(|_| internal("the request could not be checked", "the `per_request` hook panicked"))?
            .map_err(|refusal| ErrorData::invalid_request(Secrets::default().scrub(refusal.to_string()), None))
    }

    pub fn check_capabilities(&self, run: &RunBuilder, name: &str, request: &Request) -> Result<(), ErrorData> {
        if self.requirements.is_empty() {
            return Ok(());
        }
        let (tools, declared) = (run.offered(), json!(request.client_capabilities()));
        let called = tools.resolve(name, true).map(|found| found.tool.name());
        let is_missing =
            |(tool, capability): &&(String, String)| called == Some(tool) && declared[capability].is_null();
        let missing = self.requirements.iter().filter(is_missing);
        let missing: Map<_, _> = missing.map(|(_, capability)| (capability.clone(), json!({}))).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let data = json!({ "requiredCapabilities": missing });
        let message = "the tool needs a capability that the client has not declared";
        Err(ErrorData::new(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY, message, Some(data)))
    }

    /// A forwarded result is cut only if the host has set a limit.
    pub fn forwarded_chars(&self) -> Option<usize> {
        (self.runtime.limits().output_chars == Limits::default().output_chars).then_some(u32::MAX as usize)
    }

    /// Each client of a guard costs a process for each of its servers.
    pub fn most_clients(&self) -> usize {
        self.max_clients.unwrap_or(if self.upstream.is_some() { 32 } else { 1024 })
    }

    pub fn longest_message(&self) -> usize {
        self.runtime.limits().argument_bytes.saturating_add(ENVELOPE_BYTES)
    }
}

fn note_on_effects(policy: &Policy, tools: &ToolSet) -> Option<String> {
    let undeclared = tools.iter().filter(|tool| tool.effects().is_empty() && policy.asks_for_effects_of(tool)).count();
    let consequence = "so each rule on an `effect` restricts them all, and allows none";
    let remedy = "give their servers `trustHints`, or `effects` under `overrides`";
    (undeclared > 0).then(|| format!("{undeclared} tools declare no effects, {consequence}: {remedy}"))
}
