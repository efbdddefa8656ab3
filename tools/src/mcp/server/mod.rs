//! A runtime as an MCP server.

mod approval;
mod bearer;
mod call;
mod handler;
mod http;
mod intake;
mod list;
mod order;
mod progress;
mod standard;
mod stdio;

use std::sync::Arc;
use std::{fmt, io};

use ::http::request::Parts;
use rmcp::transport::StreamableHttpServerConfig;
use tokio::sync::RwLock;

use self::approval::Suspended;
use self::bearer::Tokens;
pub use self::http::{HttpBody, HttpService};
use self::order::Queues;
use super::Client;
use crate::sync::Signal;
use crate::{BuildError, RunBuilder, Runtime, ToolError, ToolSet};

/// Room in a message for what surrounds the arguments.
const ENVELOPE_BYTES: usize = 64 * 1024;

type PerRequest = Arc<dyn Fn(RunBuilder, &Parts) -> Result<RunBuilder, ToolError> + Send + Sync>;

/// Offers a runtime's tools to MCP clients. Clones share the calls under way.
///
/// Each call is a run of its own, named `mcp-…`, and passes every stage of the runtime. A call that
/// needs approval goes to the runtime's approver or, if it has none, to the client's user.
/// A client's calls are ordered as those of a turn are, so its writes never overlap.
///
/// ```no_run
/// # async fn serve(runtime: toolwright::Runtime) -> std::io::Result<()> {
/// toolwright::mcp::Server::new(runtime).serve_stdio().await
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Server {
    runtime: Runtime,
    name: String,
    version: String,
    instructions: Option<String>,
    upstream: Option<Client>,
    /// What `build()` would have said, had it known the forwarded tools.
    fault: Option<BuildError>,
    per_request: Vec<PerRequest>,
    /// Pairs of a tool and a capability that its callers must declare.
    requirements: Vec<(String, String)>,
    hosts: Vec<String>,
    origins: Vec<String>,
    tokens: Tokens,
    allows_unauthenticated: bool,
    calls: Arc<Calls>,
}

/// The calls under way.
#[derive(Default)]
struct Calls {
    stop: Signal,
    /// Each call holds this for reading until it is recorded.
    running: Arc<RwLock<()>>,
    suspended: Suspended,
    queues: Queues,
    /// The settings that every HTTP service starts from. Their token ends all sessions.
    http: StreamableHttpServerConfig,
}

impl Server {
    /// A server of the tools that `runtime` offers.
    pub fn new(runtime: Runtime) -> Self {
        Self {
            runtime,
            name: env!("CARGO_PKG_NAME").to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            instructions: None,
            upstream: None,
            fault: None,
            per_request: Vec::new(),
            requirements: Vec::new(),
            hosts: Vec::new(),
            origins: Vec::new(),
            tokens: Tokens::default(),
            allows_unauthenticated: false,
            calls: Arc::default(),
        }
    }

    /// Sets the name that clients are told, in place of this library's.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sets the version that clients are told, in place of this library's.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: version.into(), ..self }
    }

    /// Tells a client's model how to use the tools together.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: Some(instructions.into()), ..self }
    }

    /// Also offers the tools of other servers, under this runtime's policy and journal, and tells
    /// clients when they change. A tool of the runtime hides one of the same name, and a runtime that
    /// requires effects leaves out those that declare none.
    ///
    /// If a restriction fits none of the tools, the server refuses to serve. See also [`Client::vouch_for`].
    pub fn forwarding(self, client: Client) -> Self {
        let policy = client.vouch_for(self.runtime.config.policy.clone());
        let server = Self { upstream: Some(client), ..self };
        let tools = server.tools();
        Self { fault: tools.check_with(policy.faults(&tools), |_| Vec::new()).err(), ..server }
    }

    /// Adapts the run behind each request that lists or calls tools: its scope, state, tools or
    /// approver. An error refuses the request, and the client reads its message. A request that came
    /// over a stream has no headers or extensions. A second hook runs after the first.
    ///
    /// Authenticate in middleware, and pass the user on in the request's extensions. Give each user
    /// a [scope](RunBuilder::scope): only a request in the same scope can answer an approval.
    pub fn per_request(
        mut self,
        adapt: impl Fn(RunBuilder, &Parts) -> Result<RunBuilder, ToolError> + Send + Sync + 'static,
    ) -> Self {
        self.per_request.push(Arc::new(adapt));
        self
    }

    /// Refuses calls to `tool` from a client that does not declare `capability`, with the protocol's
    /// error that names it. With `elicitation`, a client learns why it cannot get a call approved.
    pub fn require_capability(mut self, tool: impl Into<String>, capability: impl Into<String>) -> Self {
        self.requirements.push((tool.into(), capability.into()));
        self
    }

    /// Answers 401 to an HTTP request without `Authorization: Bearer TOKEN`. Give several to accept
    /// any of them, as while one replaces another. White space around the token is ignored.
    pub fn bearer_token(mut self, token: impl AsRef<str>) -> Self {
        self.tokens.add(token.as_ref());
        self
    }

    /// Lets [`serve_listener`](Self::serve_listener) serve an address other than loopback without a
    /// [token](Self::bearer_token), as behind a proxy that authenticates.
    pub fn allow_unauthenticated(self) -> Self {
        Self { allows_unauthenticated: true, ..self }
    }

    /// Accepts this `Host` header beside the loopback names, as `example.com` or `example.com:8080`.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Accepts requests from pages of this origin beside those on loopback, as
    /// `https://app.example.com`, or `https://app.example.com:*` for any port.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Stops this server and its clones for good: cancels the calls under way, waits until they are
    /// recorded, and makes every `serve_…` method return.
    pub async fn shutdown(&self) {
        self.calls.stop.raise();
        drop(self.calls.running.write().await);
        self.calls.http.cancellation_token.cancel();
    }

    fn tools(&self) -> ToolSet {
        let own = self.runtime.tools();
        let Some(upstream) = self.upstream.as_ref().map(Client::tools) else { return own.clone() };
        // One tool that this runtime would refuse must not make every call fail.
        let upstream = if self.runtime.config.require_effects {
            upstream.filter(|tool| !tool.effects().is_empty())
        } else {
            upstream
        };
        if own.is_empty() {
            return upstream;
        }
        own.with(upstream.iter().filter(|tool| own.get(tool.name()).is_none()).cloned())
    }

    fn check(&self) -> io::Result<()> {
        self.fault.clone().map_or(Ok(()), |fault| Err(io::Error::new(io::ErrorKind::InvalidInput, fault)))
    }

    fn longest_message(&self) -> usize {
        self.runtime.limits().argument_bytes.saturating_add(ENVELOPE_BYTES)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("name", &self.name).field("runtime", &self.runtime).finish_non_exhaustive()
    }
}
