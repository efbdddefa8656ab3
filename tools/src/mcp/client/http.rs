//! The transport to a server that speaks Streamable HTTP.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::{HeaderName, HeaderValue, StatusCode};
use reqwest::redirect;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ServerJsonRpcMessage};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse, StreamableHttpResponseLimits,
};
use serde::Deserialize;
use serde_json::{Value, json};
use sse_stream::Sse;
use url::Url;

use super::endpoint::Endpoint;
use crate::mcp::protocol::to_json;
use crate::mcp::verbatim;

const MOST_REDIRECTS: usize = 5;

type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T> = Result<T, StreamableHttpError<reqwest::Error>>;

pub(super) fn transport(endpoint: &Endpoint, url: &str) -> Result<StreamableHttpClientTransport<Http>, String> {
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
        .max_json_response_size(endpoint.response_bytes)
        // A new session may have other tools and has lost its subscriptions, so the link must see it begin.
        .reinit_on_expired_session(false);
    Ok(StreamableHttpClientTransport::with_client(Http { client, longest: endpoint.response_bytes }, config))
}

/// Wraps the results of our own requests before the protocol layer reads them.
#[derive(Clone)]
pub(super) struct Http {
    client: reqwest::Client,
    longest: usize,
}

/// The transport learns from a list which arguments go in headers, so it is shown each tool that it can read.
fn wrap(mut message: Value) -> Option<Value> {
    let result = message.get_mut("result")?;
    let shell = match result["tools"].as_array() {
        Some(tools) => {
            let outline = |tool: &Value| json!({ "name": tool["name"], "inputSchema": tool["inputSchema"] });
            let readable = tools.iter().map(outline).filter(|tool| rmcp::model::Tool::deserialize(tool).is_ok());
            json!({ "tools": Vec::from_iter(readable) })
        }
        None => json!({ "content": [] }),
    };
    *result = verbatim::wrap_in(shell, result.take());
    Some(message)
}

fn wrap_event(mut event: Sse) -> Sse {
    let wrapped = event.data.as_deref().and_then(|data| wrap(serde_json::from_str(data).ok()?));
    event.data = wrapped.map(|message| message.to_string()).or(event.data);
    event
}

/// The protocol asks for 404. Servers made after the official SDKs' examples say these words, with 400.
fn is_unknown_session(message: &str) -> bool {
    ["Bad Request: No valid session ID provided", "Bad Request: Server not initialized"].contains(&message)
}

impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let request = if let ClientJsonRpcMessage::Request(sent) = &message { Some(sent) } else { None };
        let is_ours = request.is_some_and(|sent| matches!(sent.request, ClientRequest::CustomRequest(_)));
        let id = request.map(|sent| sent.id.clone());
        let has_session = session.is_some();
        let mut limits = StreamableHttpResponseLimits::default();
        (limits.max_sse_event_size, limits.max_json_response_size) = (self.longest, self.longest);
        Ok(match self.client.post_message_with_response_limits(uri, message, session, token, headers, limits).await? {
            StreamableHttpPostResponse::Json(ServerJsonRpcMessage::Error(refusal), _)
                if has_session && is_unknown_session(&refusal.error.message) =>
            {
                return Err(StreamableHttpError::SessionExpired);
            }
            // One that names no request would be dropped, and the request would wait for ever.
            StreamableHttpPostResponse::Json(ServerJsonRpcMessage::Error(refusal), session) if is_ours => {
                StreamableHttpPostResponse::Json(ServerJsonRpcMessage::error(refusal.error, id), session)
            }
            StreamableHttpPostResponse::Sse(events, session) if is_ours => {
                StreamableHttpPostResponse::Sse(events.map(|event| event.map(wrap_event)).boxed(), session)
            }
            StreamableHttpPostResponse::Json(answer, session) if is_ours => {
                let wrapped = wrap(to_json(&answer)).and_then(|it| ServerJsonRpcMessage::deserialize(it).ok());
                StreamableHttpPostResponse::Json(wrapped.unwrap_or(answer), session)
            }
            other => other,
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        self.client.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<BoxStream<'static, Result<Sse, SseError>>> {
        self.client.get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, self.longest).await
    }
}
