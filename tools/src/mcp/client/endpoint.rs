use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use wildmatch::WildMatch;

use crate::{Limits, ToolBuilder};

pub(super) type Draft = ToolBuilder<Value, Value>;
type Adjust = Arc<dyn Fn(&str, Draft) -> Draft + Send + Sync>;

/// Where an MCP server is, and how far it is trusted: one entry of an `mcpServers` file.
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
    pub(super) included: Option<Vec<String>>,
    pub(super) excluded: Vec<String>,
    /// The names and patterns that a file gives, to report one that fits no tool.
    pub(super) expected: Vec<WildMatch>,
    /// Those of them that ask for approval, for which fitting no tool is a fault.
    pub(super) guarded: Vec<WildMatch>,
}

#[derive(Clone)]
pub(super) enum Address {
    Command(OsString),
    Url(String),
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
        }
    }

    pub(super) fn leaves_out(&self, tool: &str) -> bool {
        let lists = |names: &Vec<String>| names.iter().any(|name| name == tool);
        lists(&self.excluded) || !self.included.as_ref().is_none_or(lists)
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
