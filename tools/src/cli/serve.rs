//! `mcp`: the tools as a server, or as a guard in front of other servers.

use std::convert::Infallible;
use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use clap::Args;
use futures_util::future::{Either, join, select};
use tokio::net::TcpListener;

use super::console::Console;
use super::input::Input;
use super::interrupt::{signalled, unless_signalled};
use super::journal::JournalOption;
use super::outcome::{Outcome, Stop, Verdict};
use super::setup::{Runnable, read_policy};
use crate::encoding::unmarked;
use crate::mcp::Server;
use crate::{Limits, RuntimeBuilder};

#[derive(Args)]
#[command(after_help = "Serves on stdin and stdout unless --http is given. With a journal, each call is a run.
A changed --policy file takes effect within a second.

Example, as a guard in front of other servers:
  toolwright mcp --servers servers.json --policy policy.json --journal runs.db")]
pub(super) struct Serve {
    /// Serve Streamable HTTP at /mcp: a port on loopback, or an address such as 0.0.0.0:8080, which needs a token
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    http: Option<SocketAddr>,
    /// Require the bearer token that this environment variable holds
    #[arg(long, value_name = "NAME", requires = "http", group = "access")]
    token_env: Option<String>,
    /// Require the bearer token that this file holds
    #[arg(long, value_name = "FILE", requires = "http", group = "access")]
    token_file: Option<PathBuf>,
    /// Serve an address other than loopback without a token, as behind a proxy that authenticates
    #[arg(long, requires = "http", group = "access")]
    allow_unauthenticated: bool,
    /// Also accept this Host header, such as tools.example.com
    #[arg(long, value_name = "HOST", requires = "http")]
    allow_host: Vec<String>,
    /// Also accept requests from pages of this origin, such as `https://app.example.com`
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,
    /// Limit the HTTP clients, of which the longest idle makes room [default: 1024, or 32 with --servers]
    #[arg(long, value_name = "NUMBER", requires = "http")]
    max_clients: Option<NonZeroUsize>,
    #[command(flatten)]
    journal: JournalOption,
    #[command(flatten)]
    tools: Runnable,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':').parse::<u16>();
    let on_loopback = port.map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback
        .or_else(|_| text.parse())
        .map_err(|_| "write a port, or an IP address and a port such as 127.0.0.1:8080")
}

/// Looks at the file and not for notices of changes, which editors that replace a file would lose.
async fn follow_policy(file: Option<&Input>, server: &Server, console: &Console, limits: &Limits) -> Infallible {
    // A pipe can be read only once.
    let Some(file) = file.filter(|file| matches!(file, Input::File(path) if path.is_file())) else {
        return std::future::pending().await;
    };
    let text = || file.text(console, limits).ok();
    let mut known = text();
    loop {
        tokio::time::sleep(Duration::from_millis(500)).await;
        if std::mem::replace(&mut known, text()) != known {
            server.replace_policy(read_policy(file, console, limits).map_err(|stop| stop.message));
        }
    }
}

impl Serve {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let token = self.token()?;
        let listener = self.listen(token.is_some(), console).await?;
        let (mut builder, servers) = self.tools.for_serving(builder, console)?;
        // The server holds it against the forwarded tools, once it knows them.
        let policy = builder.config.policy.clone();
        let for_the_runtime = if servers.is_some() { policy.clone().for_later_tools() } else { policy.clone() };
        builder.config.policy = for_the_runtime.replaceable();
        let limits = builder.config.limits;
        let server = Server::new(self.journal.add_to(builder).await?.build()?).logging_to_stderr();
        let server =
            servers.into_iter().fold(server, |server, servers| server.forwarding_under(servers, policy.clone()));
        let server = self.max_clients.into_iter().fold(server, |server, most| server.max_clients(most.get()));
        let server = self.allow_host.into_iter().fold(server, Server::allow_host);
        let server = self.allow_origin.into_iter().fold(server, Server::allow_origin);
        let server = token.iter().fold(server, Server::bearer_token);
        let server = if self.allow_unauthenticated { server.allow_unauthenticated() } else { server };

        // A client that started this process brings the servers up itself, with its own capabilities.
        let is_unattended = listener.is_some() || std::io::stdin().is_terminal();
        let rehearsal = async { if is_unattended { server.rehearse().await } else { Ok(()) } };
        let serving = async {
            let Some(listener) = listener else { return server.serve_stdio().await };
            console.tell(format_args!("serving http://{}/mcp", listener.local_addr()?));
            server.serve_listener(listener).await
        };
        let serving = async {
            tokio::select! {
                biased;
                served = serving => served,
                Err(fault) = rehearsal => {
                    server.shutdown().await;
                    Err(fault)
                }
                never = follow_policy(self.tools.policy_file(), &server, console, &limits) => match never {},
            }
        };
        match select(pin!(signalled()), pin!(serving)).await {
            Either::Left(((), serving)) => {
                let wound_up = unless_signalled(join(server.shutdown(), serving)).await;
                let ((), served) = wound_up.ok_or("interrupted before the calls were recorded")?;
                served?;
            }
            Either::Right((served, _)) => {
                served?;
                // Input that ends before any client has spoken is a way to check the files.
                unless_signalled(server.rehearse()).await.transpose()?;
            }
        }
        Ok(Verdict::Fine)
    }

    /// No message names the variable, in case the token itself was given in its place.
    fn token(&self) -> Result<Option<String>, Stop> {
        let token = match (&self.token_env, &self.token_file) {
            (Some(name), _) => std::env::var(name).map_err(|_| "the variable that --token-env names is not set")?,
            (None, Some(path)) => {
                let unreadable = |error| format!("cannot read the token from {}: {error}", path.display());
                unmarked(&std::fs::read_to_string(path).map_err(unreadable)?).to_owned()
            }
            (None, None) => return Ok(None),
        };
        if token.trim().is_empty() { Err("the bearer token is empty".into()) } else { Ok(Some(token)) }
    }

    async fn listen(&self, has_token: bool, console: &Console) -> Result<Option<TcpListener>, Stop> {
        let Some(address) = self.http else {
            // It carries the protocol, so no file may be read from it.
            console.take_stdin()?;
            return Ok(None);
        };
        // The server would refuse too, but only once the port is open, and not in the words of these options.
        if !address.ip().to_canonical().is_loopback() && !has_token && !self.allow_unauthenticated {
            let remedy = "give --token-env NAME or --token-file FILE, or else --allow-unauthenticated";
            return Err(format!("whoever can reach {address} could call the tools: {remedy}").into());
        }
        Ok(Some(TcpListener::bind(address).await.map_err(|error| format!("cannot listen on {address}: {error}"))?))
    }
}
