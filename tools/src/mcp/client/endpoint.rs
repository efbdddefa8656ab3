use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::io::DuplexStream;
use tokio::sync::Semaphore;
use wildmatch::WildMatch;

use super::pins::Pins;
use crate::mcp::log::Log;
use crate::sync::lock;
use crate::{Limits, Tool, ToolBuilder};

pub(super) type Draft = ToolBuilder<Value, Value>;
type Adjust = Arc<dyn Fn(&str, Draft) -> Draft + Send + Sync>;

/// Where an MCP server is, and how far it is trusted: one entry of a file of servers.
///
/// ```
/// use toolwright::mcp::Endpoint;
///
/// let git = Endpoint::command("git", "uvx").args(["mcp-server-git"]).trust_hints();
/// let crm = Endpoint::url("crm", "https://crm.example.com/mcp")
///     .header("Authorization", "Bearer …")
///     .adjust(|name, tool| if name.starts_with("delete") { tool.approval() } else { tool });
/// ```
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    name: String,
    pub(super) address: Address,
    pub(super) arguments: Vec<OsString>,
    pub(super) environment: Vec<(OsString, OsString)>,
    pub(super) inherits_environment: bool,
    pub(super) directory: Option<PathBuf>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) prefix: String,
    pub(super) trusts_hints: bool,
    pub(super) startup_timeout: Duration,
    pub(super) response_bytes: usize,
    pub(super) adjustments: Vec<Adjust>,
    pub(super) included: Option<Vec<WildMatch>>,
    pub(super) excluded: Vec<WildMatch>,
    /// The names and patterns that a file gives, to report one that fits no tool.
    pub(super) expected: Vec<WildMatch>,
    /// Those of them that ask for approval, for which fitting no tool is a fault.
    pub(super) guarded: Vec<WildMatch>,
    /// The keys of its entry in a file that mean nothing here.
    #[allow(dead_code, reason = "for the command line")]
    pub(crate) ignored_keys: Vec<String>,
    pub(super) pins: Option<Pins>,
    pub(super) has_only_tools: bool,
    pub(super) log: Log,
    /// The permits of each tool that has a `max_concurrency`, for all connections together.
    caps: Arc<Mutex<HashMap<String, Arc<Semaphore>>>>,
}

#[derive(Clone)]
pub(super) enum Address {
    Command(OsString),
    Url(String),
    /// A server in this process, which starts to serve the stream that it is given.
    Local(Arc<dyn Fn(DuplexStream) + Send + Sync>),
    /// An entry that is well formed, and cannot be used for this reason.
    Unusable(String),
}

impl Endpoint {
    pub(super) fn new(name: String, address: Address) -> Self {
        Self {
            prefix: format!("{name}__"),
            name,
            address,
            arguments: Vec::new(),
            environment: Vec::new(),
            inherits_environment: false,
            directory: None,
            headers: Vec::new(),
            trusts_hints: false,
            startup_timeout: Duration::from_secs(60),
            response_bytes: Limits::default().response_bytes,
            adjustments: Vec::new(),
            included: None,
            excluded: Vec::new(),
            expected: Vec::new(),
            guarded: Vec::new(),
            ignored_keys: Vec::new(),
            pins: None,
            has_only_tools: false,
            log: Log::default(),
            caps: Arc::default(),
        }
    }

    pub(crate) fn local(name: String, serve: impl Fn(DuplexStream) + Send + Sync + 'static) -> Self {
        Self::new(name, Address::Local(Arc::new(serve)))
    }

    #[allow(dead_code, reason = "for the command line")]
    pub(crate) fn logging_to_stderr(self) -> Self {
        Self { log: Log { also_to_stderr: true }, ..self }
    }

    pub(super) fn with_shared_cap(&self, tool: Tool) -> Tool {
        let Some(own) = tool.permits() else { return tool };
        tool.with_permits(Arc::clone(lock(&self.caps).entry(tool.name().to_owned()).or_insert_with(|| Arc::clone(own))))
    }

    pub(super) fn leaves_out(&self, tool: &str) -> bool {
        let fits = |patterns: &[WildMatch], name: &str| patterns.iter().any(|pattern| pattern.matches(name));
        fits(&self.excluded, tool)
            || fits(&self.excluded, &format!("{}{tool}", self.prefix))
            || self.included.as_ref().is_some_and(|included| !fits(included, tool))
    }

    /// A server to start as a child process, without a shell. Each line of its standard error goes
    /// to this process's, after its name and with control characters escaped.
    pub fn command(name: impl Into<String>, program: impl Into<OsString>) -> Self {
        Self::new(name.into(), Address::Command(program.into()))
    }

    /// A server that speaks Streamable HTTP.
    pub fn url(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(name.into(), Address::Url(url.into()))
    }

    /// The name that you gave the server.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Adds arguments to a command.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets a variable for a command. Of this process's variables it gets only the likes of `PATH`
    /// and `HOME`, so that your keys stay with you.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Gives a command all of this process's variables.
    pub fn inherit_env(self) -> Self {
        Self { inherits_environment: true, ..self }
    }

    /// Sets the folder in which a command starts.
    pub fn current_dir(self, directory: impl Into<PathBuf>) -> Self {
        Self { directory: Some(directory.into()), ..self }
    }

    /// Adds a header to each request to a URL.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets what is put before each tool's name, in place of `NAME__`. It may be empty.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Takes the server's word on which tools only read or are idempotent, so that they are retried,
    /// overlap and match policy rules on effects. Otherwise each tool's effects are undeclared.
    pub fn trust_hints(self) -> Self {
        Self { trusts_hints: true, ..self }
    }

    /// Hides the server's tools from a model until a [search](crate::search) has found them.
    pub fn on_demand(self) -> Self {
        self.adjust(|_, tool| tool.on_demand())
    }

    /// Withholds a tool that is new or has changed since the server's tools were pinned.
    pub fn pins(self, pins: Pins) -> Self {
        Self { pins: Some(pins), ..self }
    }

    /// Keeps the server's resources, prompts and instructions from the clients of a
    /// [guard](crate::mcp::Server::forwarding), and their roots, sampling and elicitation from the server.
    pub fn tools_only(self) -> Self {
        Self { has_only_tools: true, ..self }
    }

    /// Limits the time to connect, and the time to list the tools. One minute by default.
    pub fn startup_timeout(self, limit: Duration) -> Self {
        Self { startup_timeout: limit, ..self }
    }

    /// Limits the size of a message from the server, and of its whole tool list. 64 MiB by default.
    pub fn response_bytes(self, limit: usize) -> Self {
        Self { response_bytes: limit.max(1), ..self }
    }

    /// Changes the settings of each tool, or adds hooks to it, also of tools that appear later.
    /// `adjust` gets the tool's name without the prefix.
    pub fn adjust(
        mut self,
        adjust: impl Fn(&str, ToolBuilder<Value, Value>) -> ToolBuilder<Value, Value> + Send + Sync + 'static,
    ) -> Self {
        self.adjustments.push(Arc::new(adjust));
        self
    }
}

/// Arguments, variables, headers and URLs are left out, since any of them may hold a key.
impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("name", &self.name)
            .field("prefix", &self.prefix)
            .field("trusts_hints", &self.trusts_hints)
            .finish_non_exhaustive()
    }
}
