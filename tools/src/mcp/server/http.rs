//! The Streamable HTTP transport.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, io};

use axum::response::IntoResponse;
use bytes::Bytes;
use http::header::WWW_AUTHENTICATE;
use http::{Method, Request, Response, StatusCode};
use http_body::{Body, Frame, SizeHint};
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use tokio::net::TcpListener;
use url::Url;

use super::bearer::Tokens;
use super::handler::Handler;
use super::{Server, intake};
use crate::sync::unless;

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

impl Server {
    /// Serves `http://127.0.0.1:PORT/mcp` until [`shutdown`](Self::shutdown).
    pub async fn serve_http(&self, port: u16) -> io::Result<()> {
        self.serve_listener(TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?).await
    }

    /// Serves the path `/mcp` until [`shutdown`](Self::shutdown). An address other than loopback is
    /// refused without a [`bearer_token`](Self::bearer_token) or
    /// [`allow_unauthenticated`](Self::allow_unauthenticated).
    pub async fn serve_listener(&self, listener: TcpListener) -> io::Result<()> {
        self.check()?;
        let address = listener.local_addr()?;
        if self.tokens.has_unusable() {
            let why = "a bearer token is one or more visible ASCII characters, without spaces";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        if !address.ip().to_canonical().is_loopback() && self.tokens.is_empty() && !self.allows_unauthenticated {
            let remedy = "set `bearer_token`, or `allow_unauthenticated` if something else keeps strangers out";
            let why = format!("whoever can reach {address} could call the tools: {remedy}");
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
        }
        let service = self.clone().allow_host(address.to_string()).http_service();
        let router = axum::Router::new().route_service("/mcp", service.clone()).route_service("/mcp/", service);
        let served = unless(Some(&self.calls.stop), axum::serve(listener, router).into_future()).await;
        self.shutdown().await;
        served.unwrap_or(Ok(()))
    }

    /// The endpoint as a service to mount in a router, such as axum's with `nest_service`.
    ///
    /// It answers 403 to a `Host` or `Origin` that is neither loopback nor allowed, and 401 to a
    /// request without the [`bearer_token`](Self::bearer_token), if one is set.
    pub fn http_service(&self) -> HttpService {
        let hosts = LOOPBACK.into_iter().chain(self.hosts.iter().map(String::as_str));
        let local_pages = LOOPBACK.iter().flat_map(|host| [format!("http://{host}:*"), format!("https://{host}:*")]);
        let config = self
            .calls
            .http
            .clone()
            .with_allowed_hosts(hosts)
            .with_allowed_origins(local_pages.chain(self.origins.iter().map(|origin| with_port(origin))))
            .with_max_request_body_bytes(self.longest_message());
        let server = Arc::new(self.clone());
        let handler = move || Ok(Handler::new(Arc::clone(&server)));
        let endpoint = Arc::new(StreamableHttpService::new(handler, Arc::default(), config));
        HttpService {
            endpoint,
            tokens: Arc::new(self.tokens.clone()),
            argument_bytes: self.runtime.limits().argument_bytes,
        }
    }
}

/// An origin without a port means the scheme's own, where the transport would accept any.
fn with_port(origin: &str) -> String {
    let spelled_out =
        |url: Url| Some(format!("{}://{}:{}", url.scheme(), url.host_str()?, url.port_or_known_default()?));
    Url::parse(origin).ok().and_then(spelled_out).unwrap_or_else(|| origin.to_owned())
}

/// A [`Server`] as a tower service. Clones share their sessions.
#[derive(Clone)]
pub struct HttpService {
    endpoint: Arc<StreamableHttpService<Handler, LocalSessionManager>>,
    tokens: Arc<Tokens>,
    argument_bytes: usize,
}

impl HttpService {
    async fn respond(self, request: Request<axum::body::Body>) -> Response<axum::body::Body> {
        let (mut head, body) = request.into_parts();
        if !self.tokens.admit(&head.headers) {
            let why = "the request needs the header `Authorization: Bearer TOKEN`, with this server's token";
            return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], why).into_response();
        }
        // The only other way to fail is a connection that broke, and then nobody reads the answer.
        let Ok(body) = axum::body::to_bytes(body, self.endpoint.config.max_request_body_bytes).await else {
            let why = format!("the request is too long: the limit `argument_bytes` is {}", self.argument_bytes);
            return (StatusCode::PAYLOAD_TOO_LARGE, why).into_response();
        };
        let (plain, arguments) = intake::split(&body, self.argument_bytes);
        if let Some(arguments) = arguments {
            head.extensions.insert(arguments);
        }
        let request = Request::from_parts(head, axum::body::Body::from(plain.into_owned()));
        let ends_session = request.method() == Method::DELETE;
        let mut response = self.endpoint.handle(request).await.into_response();
        // The official Python client warns about a 202 here.
        if ends_session && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        response
    }
}

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: Body<Data = Bytes> + Send + 'static,
    B::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    type Response = Response<HttpBody>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let responding = self.clone().respond(request.map(axum::body::Body::new));
        Box::pin(async move { Ok(responding.await.map(HttpBody)) })
    }
}

/// The body of a response from an [`HttpService`].
pub struct HttpBody(axum::body::Body);

impl Body for HttpBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Pin::new(&mut self.0).poll_frame(cx).map_err(io::Error::other)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpService").finish_non_exhaustive()
    }
}

impl fmt::Debug for HttpBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpBody").finish_non_exhaustive()
    }
}
