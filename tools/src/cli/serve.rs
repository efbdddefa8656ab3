//! `mcp`: the tools as a server, or as a guard in front of other servers.

use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;

use clap::Args;
use futures_util::future::{Either, join, select};
use tokio::net::TcpListener;

use super::console::Console;
use super::interrupt::{signalled, unless_signalled};
use super::journal::JournalOption;
use super::outcome::{Outcome, Stop, Verdict};
use super::setup::Runnable;
use crate::RuntimeBuilder;
use crate::mcp::Server;

#[derive(Args)]
#[command(after_help = "Serves on stdin and stdout unless --http is given. With a journal, each call is a run.

Example, as a guard in front of other servers:
  toolwright mcp --servers servers.json --policy policy.json --journal runs.db")]
pub(super) struct Serve {
    /// Serve Streamable HTTP at /mcp: a port on loopback, or an address such as 0.0.0.0:8080
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    http: Option<SocketAddr>,
    /// Also accept this Host header, such as tools.example.com
    #[arg(long, value_name = "HOST", requires = "http")]
    allow_host: Vec<String>,
    /// Also accept requests from pages of this origin, such as `https://app.example.com`
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,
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

impl Serve {
    pub async fn run(self, builder: RuntimeBuilder, console: &Console) -> Outcome {
        let listener = self.listen(console).await?;
        let (builder, upstream) = self.tools.connect(builder, console).await?;
        let runtime = self.journal.add_to(builder).await?.build()?;
        let server = upstream.into_iter().fold(Server::new(runtime), Server::forwarding);
        let server = self.allow_host.into_iter().fold(server, Server::allow_host);
        let server = self.allow_origin.into_iter().fold(server, Server::allow_origin);

        let serving = async {
            let Some(listener) = listener else { return server.serve_stdio().await };
            console.tell(format_args!("serving http://{}/mcp", listener.local_addr()?));
            server.serve_listener(listener).await
        };
        match select(pin!(signalled()), pin!(serving)).await {
            Either::Left(((), serving)) => {
                let wound_up = unless_signalled(join(server.shutdown(), serving)).await;
                let ((), served) = wound_up.ok_or("interrupted before the calls were recorded")?;
                served?;
            }
            Either::Right((served, _)) => served?,
        }
        Ok(Verdict::Fine)
    }

    async fn listen(&self, console: &Console) -> Result<Option<TcpListener>, Stop> {
        let Some(address) = self.http else {
            // It carries the protocol, so no file may be read from it.
            console.take_stdin()?;
            return Ok(None);
        };
        if !address.ip().is_loopback() {
            console.warn(format_args!("nobody is authenticated: whoever can reach {address} can call the tools"));
        }
        Ok(Some(TcpListener::bind(address).await.map_err(|error| format!("cannot listen on {address}: {error}"))?))
    }
}
