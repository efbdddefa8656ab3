//! A runtime as an MCP server.

mod approval;
mod bearer;
mod call;
mod cors;
mod handler;
mod http;
mod intake;
mod list;
mod order;
mod progress;
mod request;
mod running;
mod sessions;
mod settings;
mod shared;
mod standard;
mod stdio;
mod suspended;
mod visit;
mod visitors;

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use ::http::request::Parts;
use rmcp::model::{CallToolRequestParams, ClientConfig, ProtocolVersion};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;

pub use self::http::{HttpBody, HttpService};
use self::request::Request;
use self::settings::{Fit, Settings};
use self::shared::Shared;
use self::visit::{Visit, Whose};
use super::client::{Client, Upstream};
use super::protocol::Reply;
use super::relay::Guest;
use crate::policy::Policy;
use crate::sync::lock;
use crate::{RunBuilder, Runtime, ToolError};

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
    settings: Settings,
    shared: Arc<Shared>,
}

impl Server {
    /// A server of the tools that `runtime` offers.
    pub fn new(runtime: Runtime) -> Self {
        Self { settings: Settings::new(runtime), shared: Arc::default() }
    }

    /// Sets the name that clients are told, in place of this library's.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.settings.name = Some(name.into());
        self
    }

    /// Sets the version that clients are told, in place of this library's.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.settings.version = Some(version.into());
        self
    }

    /// Tells a client's model how to use the tools together.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.settings.instructions = Some(instructions.into());
        self
    }

    /// Makes this a guard in front of other servers. Their tools are offered under this runtime's
    /// policy and journal, and all else that they and a client say to each other passes unchanged.
    ///
    /// Each client gets connections of its own to those servers. A tool of the runtime hides one of
    /// the same name, and a runtime that requires effects leaves out those that declare none.
    /// If a restriction fits none of the tools, the server refuses to serve. See also [`Client::vouch_for`].
    pub fn forwarding(self, client: Client) -> Self {
        let policy = self.settings.runtime.config.policy.clone();
        self.forwarding_under(client, policy)
    }

    /// `policy` is held against the servers' tools once they are known.
    pub(crate) fn forwarding_under(mut self, client: Client, policy: Policy) -> Self {
        self.settings.fit = Arc::new(Mutex::new(Fit::of(policy)));
        self.settings.judge(&client);
        self.settings.upstream = Some(client);
        self
    }

    /// Adapts the run behind each request that lists or calls tools: its scope, state, tools or
    /// approver. An error refuses the request, and the client reads its message. A request that came
    /// over a stream has no headers or extensions. A second hook runs after the first. A guard runs
    /// the hooks for every request that it forwards too, and may run them twice for one.
    ///
    /// Authenticate in middleware, and pass the user on in the request's extensions. Give each user
    /// a [scope](RunBuilder::scope): only a request in the same scope can answer an approval.
    pub fn per_request(
        mut self,
        adapt: impl Fn(RunBuilder, &Parts) -> Result<RunBuilder, ToolError> + Send + Sync + 'static,
    ) -> Self {
        self.settings.per_request.push(Arc::new(adapt));
        self
    }

    /// Refuses calls to `tool` from a client that does not declare `capability`, with the protocol's
    /// error that names it. With `elicitation`, a client learns why it cannot get a call approved.
    pub fn require_capability(mut self, tool: impl Into<String>, capability: impl Into<String>) -> Self {
        self.settings.requirements.push((tool.into(), capability.into()));
        self
    }

    /// Answers 401 to an HTTP request without `Authorization: Bearer TOKEN`. Give several to accept
    /// any of them, as while one replaces another. White space around the token is ignored.
    pub fn bearer_token(mut self, token: impl AsRef<str>) -> Self {
        self.settings.tokens.add(token.as_ref());
        self
    }

    /// Lets [`serve_listener`](Self::serve_listener) serve an address other than loopback without a
    /// [token](Self::bearer_token), as behind a proxy that authenticates.
    pub fn allow_unauthenticated(mut self) -> Self {
        self.settings.allows_unauthenticated = true;
        self
    }

    /// Accepts this `Host` header beside the loopback names, as `example.com` or `example.com:8080`.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.settings.hosts.push(host.into());
        self
    }

    /// Accepts requests from pages of this origin beside those on loopback, as
    /// `https://app.example.com`, or `https://app.example.com:*` for any port.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.settings.origins.push(origin.into());
        self
    }

    /// Limits the HTTP sessions, and the clients without one that have connections to forwarded servers.
    /// A new one takes the place of the one that has been idle longest, and is refused if none is idle.
    /// It is 1024 by default, and 32 for a guard, where each client costs a process for each server.
    pub fn max_clients(mut self, most: usize) -> Self {
        self.settings.max_clients = Some(most.max(1));
        self
    }

    /// Serves the client that started this process, until its input ends and every call is recorded.
    ///
    /// Standard output belongs to the protocol. On Unix, whatever else is printed meanwhile goes to
    /// standard error; elsewhere it corrupts a message.
    pub async fn serve_stdio(&self) -> io::Result<()> {
        let (output, _diverted) = standard::output()?;
        self.serve_streams(standard::input()?, output).await
    }

    /// Serves one client over any pair of streams, as [`serve_stdio`](Self::serve_stdio) does.
    pub async fn serve_streams(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        stdio::serve(&self.settings, &self.shared, Box::new(input), Box::new(output)).await
    }

    /// Serves `http://127.0.0.1:PORT/mcp` until [`shutdown`](Self::shutdown).
    pub async fn serve_http(&self, port: u16) -> io::Result<()> {
        self.serve_listener(TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?).await
    }

    /// Serves the path `/mcp` until [`shutdown`](Self::shutdown). An address other than loopback is
    /// refused without a [`bearer_token`](Self::bearer_token) or
    /// [`allow_unauthenticated`](Self::allow_unauthenticated).
    pub async fn serve_listener(&self, listener: TcpListener) -> io::Result<()> {
        http::serve(self.settings.clone(), &self.shared, listener).await
    }

    /// The endpoint as a service to mount in a router, such as axum's with `nest_service`.
    ///
    /// It answers 403 to a `Host` or `Origin` that is neither loopback nor allowed, and 401 to a
    /// request without the [`bearer_token`](Self::bearer_token), if one is set.
    pub fn http_service(&self) -> HttpService {
        HttpService::new(self.settings.clone(), &self.shared)
    }

    /// Stops this server and its clones for good: cancels the calls under way, waits until they are
    /// recorded, and makes every `serve_…` method return.
    pub async fn shutdown(&self) {
        self.shared.shutdown().await;
    }

    pub(crate) fn forwards(&self) -> bool {
        self.settings.upstream.is_some()
    }

    /// The entries of the tools, for a server of someone else's to list.
    pub(crate) fn entries(&self) -> Result<Vec<Value>, rmcp::ErrorData> {
        list::describe(&self.settings.runtime.run("list"), None)
    }

    /// Answers a call that a server of someone else's has received.
    pub(crate) async fn answer(&self, sent: CallToolRequestParams, request: &Request) -> Reply {
        let visit = Visit::begin(&self.settings, &self.shared, Whose::Unknown, request)?;
        call::answer(&self.settings, &self.shared, visit, None, sent, request).await
    }

    /// A server that shares its calls with all others that this function makes of clones of `runtime`.
    pub(crate) fn one_for(runtime: Runtime) -> Self {
        type Known = (std::sync::Weak<crate::runtime::config::Config>, Arc<Shared>);
        static ALL: Mutex<Vec<Known>> = Mutex::new(Vec::new());
        let (mut all, config) = (lock(&ALL), Arc::downgrade(&runtime.config));
        all.retain(|(known, _)| known.strong_count() > 0);
        let known = all.iter().find(|(known, _)| known.ptr_eq(&config)).map(|(_, shared)| Arc::clone(shared));
        let shared = known.unwrap_or_else(|| Arc::clone(&all.push_mut((config, Arc::default())).1));
        Self { settings: Settings::new(runtime), shared }
    }
}

#[allow(dead_code, reason = "for the command line")]
impl Server {
    pub(crate) fn logging_to_stderr(mut self) -> Self {
        self.settings.log.also_to_stderr = true;
        self
    }

    /// Connects to the forwarded servers as a client would, to find the faults that one would meet.
    pub(crate) async fn rehearse(&self) -> io::Result<()> {
        let Some(servers) = self.settings.upstream.as_ref().filter(|servers| !servers.has_had_guests()) else {
            return Ok(());
        };
        let mut hello = ClientConfig::new(Default::default(), self.settings.info().server_info);
        hello.protocol_version = ProtocolVersion::V_2026_07_28;
        let upstream = Upstream::start(servers, Guest::new(hello, None));
        upstream.until_listed().await;
        self.settings.judge(&upstream.client);
        upstream.client.close().await;
        self.settings.check()
    }

    /// Puts `policy` in force for the calls that follow, unless a restriction in it fits no tool.
    pub(crate) fn replace_policy(&self, policy: Result<Policy, String>) {
        let Settings { upstream, runtime, fit, log, .. } = &self.settings;
        let servers = upstream.as_ref().map(Client::as_a_client_has_it);
        let tools = self.settings.tools(servers.as_ref().map(Client::tools).unwrap_or_default());
        let checked = policy.and_then(|policy| {
            let faults =
                servers.iter().fold(policy.clone(), |policy, servers| servers.vouch_for(policy)).faults(&tools);
            if faults.is_empty() { Ok(policy) } else { Err(faults.join("; ")) }
        });
        match checked {
            Err(why) => log.tell(format_args!("the policy stays as it was: {why}")),
            Ok(policy) => {
                runtime.config.policy.replace_by(policy.clone().for_later_tools());
                let mut fit = lock(fit);
                if fit.fault.is_some() || servers.is_some_and(|servers| !servers.is_whole()) || fit.unchecked.is_some()
                {
                    *fit = Fit::of(policy);
                }
                upstream.iter().for_each(Client::announce_change);
                log.tell("the changed policy is in force");
            }
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { name, runtime, .. } = &self.settings;
        f.debug_struct("Server").field("name", name).field("runtime", runtime).finish_non_exhaustive()
    }
}
