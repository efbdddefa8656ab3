//! Starting or reaching a server, on whichever revision it speaks.

use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::Transport;

use super::endpoint::{Address, Endpoint};
use super::fault::explain_start;
use super::listener::{InOrder, Listener};
use super::pipe::Pipe;
use super::{child, http};

pub(super) type Connection = RunningService<RoleClient, Listener>;
type Started = Result<Connection, Box<ClientInitializeError>>;

const LAST_WORDS: Duration = Duration::from_millis(200);

/// The error is for the operator, and holds no argument, header or URL.
pub(super) async fn connect(endpoint: &Endpoint, listener: &Listener) -> Result<Connection, String> {
    let newest = || vec![ProtocolVersion::V_2026_07_28];
    // A server is first spoken to as its guest would, so that nothing needs translating.
    let (first, second) = match (&listener.guest, &endpoint.address) {
        (_, Address::Local(_)) => (ClientLifecycleMode::Initialize, None),
        (Some(guest), _) if guest.has_handshake() => {
            (ClientLifecycleMode::Initialize, Some(ClientLifecycleMode::Discover { preferred_versions: newest() }))
        }
        (_, address) => (
            ClientLifecycleMode::Auto { preferred_versions: newest(), legacy_version: None },
            // Some older servers exit when the first request is not `initialize`.
            matches!(address, Address::Command(_)).then_some(ClientLifecycleMode::Initialize),
        ),
    };
    match (attempt(endpoint, listener, first).await?, second) {
        (Err(error), Some(second)) => attempt(endpoint, listener, second).await?.map_err(|_| explain_start(&error)),
        (started, _) => started.map_err(|error| explain_start(&error)),
    }
}

async fn attempt(endpoint: &Endpoint, listener: &Listener, lifecycle: ClientLifecycleMode) -> Result<Started, String> {
    Ok(match &endpoint.address {
        Address::Unusable(reason) => return Err(reason.clone()),
        Address::Url(url) => start(http::transport(endpoint, url)?, listener, lifecycle).await,
        Address::Local(serve) => {
            let (ours, theirs) = tokio::io::duplex(64 << 10);
            serve(theirs);
            let (input, output) = tokio::io::split(ours);
            start(Pipe::new(Box::new(input), Box::new(output), None, endpoint.response_bytes), listener, lifecycle)
                .await
        }
        Address::Command(program) => {
            let (child, input, output, relayed) = child::spawn(endpoint, program)?;
            let started =
                start(Pipe::new(input, output, Some(child), endpoint.response_bytes), listener, lifecycle).await;
            if started.is_err() {
                // Its last words say why, and this process may be about to exit.
                drop(tokio::time::timeout(LAST_WORDS, relayed).await);
            }
            started
        }
    })
}

async fn start(
    transport: impl Transport<RoleClient> + 'static,
    listener: &Listener,
    lifecycle: ClientLifecycleMode,
) -> Started {
    let transport = InOrder::new(transport, listener.clone());
    serve_client_with_lifecycle(listener.clone(), transport, lifecycle).await.map_err(Box::new)
}
