//! Starting or reaching a server, on whichever revision it speaks.

use std::collections::HashMap;
use std::error::Error;
use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderName, HeaderValue, StatusCode};
use reqwest::redirect;
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport, TokioChildProcess};
use url::Url;

use super::endpoint::{Address, Endpoint};
use super::link::{Listener, Notices};
use super::stderr::{self, Relayed};

pub(super) type Connection = RunningService<RoleClient, Listener>;

/// The variables that programs need in order to start, on Unix and on Windows.
#[rustfmt::skip]
const INHERITED: [&str; 23] = [
    "HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
    "APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
    "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
];

const MOST_REDIRECTS: usize = 5;
const LAST_WORDS: Duration = Duration::from_millis(200);

/// The error is for the operator, and holds no argument, header or URL.
pub(super) async fn connect(endpoint: &Endpoint, notices: &Arc<Notices>) -> Result<Connection, String> {
    let listener = || Listener(Arc::clone(notices));
    let newest_first =
        ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::V_2026_07_28], legacy_version: None };
    let connected = match &endpoint.address {
        Address::Unusable(reason) => return Err(reason.clone()),
        Address::Url(url) => serve_client_with_lifecycle(listener(), over_http(endpoint, url)?, newest_first).await,
        Address::Command(program) => {
            let start = async |lifecycle| {
                let (child, relayed) = spawn(endpoint, program)?;
                let connected = serve_client_with_lifecycle(listener(), child, lifecycle).await;
                if connected.is_err() {
                    // Its last words say why, and this process may be about to exit.
                    drop(tokio::time::timeout(LAST_WORDS, relayed).await);
                }
                Ok::<_, String>(connected)
            };
            match start(newest_first).await? {
                // Some older servers exit when the first request is not `initialize`.
                Err(_) => start(ClientLifecycleMode::Initialize).await?,
                connected => connected,
            }
        }
    };
    connected.map_err(|error| explain(&error))
}

fn spawn(endpoint: &Endpoint, program: &OsStr) -> Result<(TokioChildProcess, Relayed), String> {
    let mut command = tokio::process::Command::new(program);
    if !endpoint.inherits_environment {
        command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    }
    command.args(&endpoint.arguments).envs(endpoint.environment.iter().cloned()).kill_on_drop(true);
    if let Some(directory) = &endpoint.directory {
        if !directory.is_dir() {
            return Err(format!("there is no folder `{}` to start in", directory.display()));
        }
        command.current_dir(directory);
    }
    let spawned = stderr::relay(endpoint.name()).and_then(|(stderr, relayed)| {
        let builder = TokioChildProcess::builder(command).stderr(stderr).max_line_length(endpoint.response_bytes);
        Ok((builder.spawn()?.0, relayed))
    });
    spawned.map_err(|error| format!("`{}` could not be started: {error}", program.display()))
}

fn over_http(endpoint: &Endpoint, url: &str) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let url = Url::parse(url).map_err(|error| format!("the URL is not valid: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err("the URL must start with http:// or https://".to_owned());
    }
    let mut headers = HashMap::new();
    for (name, value) in &endpoint.headers {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, mut value) =
            parsed.ok_or_else(|| format!("the header `{name}` holds a character that HTTP forbids"))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    // Headers hold keys, so they follow no redirect to another origin.
    let origin = url.origin();
    let redirects = redirect::Policy::custom(move |next| {
        let keeps_body = matches!(next.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let is_safe = keeps_body && next.url().origin() == origin && next.previous().len() <= MOST_REDIRECTS;
        if is_safe { next.follow() } else { next.stop() }
    });
    let tls = if url.scheme() == "http" { crate::tls::distrustful_config() } else { crate::tls::client_config() };
    let tls = tls.map_err(|error| format!("TLS could not be set up: {error}"))?;
    // A call sent on a connection that the server has just closed would be in doubt for nothing.
    let client =
        reqwest::Client::builder().tls_backend_preconfigured(tls).redirect(redirects).pool_max_idle_per_host(0);
    let client = client.build().map_err(|error| format!("the HTTP client could not be set up: {error}"))?;
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers)
        .max_concurrent_requests(1024)
        .max_sse_event_size(endpoint.response_bytes)
        .max_json_response_size(endpoint.response_bytes);
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

fn explain(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => explain(fallback),
        ClientInitializeError::ConnectionClosed(_) => "it exited or hung up before it answered".to_owned(),
        ClientInitializeError::TransportError { error, .. } => explain_transport(error),
        ClientInitializeError::JsonRpcError(error) => format!("it refused to start a session: {}", error.message),
        ClientInitializeError::ResponseTooLarge { max_line_length } => too_large(*max_line_length),
        other => other.to_string(),
    }
}

pub(super) fn too_large(limit: usize) -> String {
    format!("its answer is longer than the limit `response_bytes`, {limit}")
}

pub(super) fn http_failure(error: &DynamicTransportError) -> Option<&StreamableHttpError<reqwest::Error>> {
    error.error.downcast_ref()
}

pub(super) fn explain_transport(error: &DynamicTransportError) -> String {
    match http_failure(error) {
        // The outer errors quote the URL, whose query may hold a key.
        Some(StreamableHttpError::Client(error)) => {
            let innermost = std::iter::successors(error.source(), |&cause| cause.source()).take(32).last();
            innermost.map_or_else(|| "the request failed".to_owned(), |cause| format!("the request failed: {cause}"))
        }
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            "it refused the credentials: check the `Authorization` header".to_owned()
        }
        Some(StreamableHttpError::ResponseBodyTooLarge { max_size }) => too_large(*max_size),
        Some(other) => format!("{:.500}", other.to_string()),
        None => format!("it exited or hung up: {}", error.error),
    }
}
