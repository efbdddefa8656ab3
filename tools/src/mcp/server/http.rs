//! The Streamable HTTP transport.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use axum::response::IntoResponse;
use axum::serve::ListenerExt;
use bytes::Bytes;
use http::header::WWW_AUTHENTICATE;
use http::{Method, Request, Response, StatusCode};
use http_body::{Body, Frame};
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use tokio::net::TcpListener;

use super::cors::{self, Cors};
use super::handler::Handler;
use super::intake;
use super::sessions::{InUse, Sessions};
use super::settings::Settings;
use super::shared::Shared;
use crate::mcp::verbatim;
use crate::sync::unless;

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

pub(super) async fn serve(mut settings: Settings, shared: &Arc<Shared>, listener: TcpListener) -> io::Result<()> {
    settings.check()?;
    let address = listener.local_addr()?;
    if settings.tokens.has_unusable() {
        let why = "a bearer token is one or more visible ASCII characters, without spaces";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    if !address.ip().to_canonical().is_loopback() && settings.tokens.is_empty() && !settings.allows_unauthenticated {
        let remedy = "set `bearer_token`, or `allow_unauthenticated` if something else keeps strangers out";
        let why = format!("whoever can reach {address} could call the tools: {remedy}");
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
    }
    settings.hosts.push(address.to_string());
    let service = HttpService::new(settings, shared);
    let router = axum::Router::new().route_service("/mcp", service.clone()).route_service("/mcp/", service);
    // An answer is several small writes, and each would wait for the client to acknowledge the one before.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let served = unless(Some(&shared.stop), axum::serve(listener, router).into_future()).await;
    shared.shutdown().await;
    served.unwrap_or(Ok(()))
}

/// A [`Server`](super::Server) as a tower service. Clones share their sessions.
#[derive(Clone)]
pub struct HttpService {
    endpoint: Arc<StreamableHttpService<Handler, LocalSessionManager>>,
    settings: Arc<Settings>,
    sessions: Arc<Sessions>,
}

impl HttpService {
    pub(super) fn new(settings: Settings, shared: &Arc<Shared>) -> Self {
        let hosts = LOOPBACK.into_iter().chain(settings.hosts.iter().map(String::as_str));
        let local_pages = LOOPBACK.iter().flat_map(|host| [format!("http://{host}:*"), format!("https://{host}:*")]);
        let config = shared
            .http
            .clone()
            .with_allowed_hosts(hosts)
            .with_allowed_origins(local_pages.chain(settings.origins.iter().map(|origin| cors::with_port(origin))))
            .with_max_request_body_bytes(settings.longest_message());
        let (sessions, settings) = (Arc::new(Sessions::new(settings.most_clients())), Arc::new(settings));
        let (for_handlers, shared) = (Arc::clone(&settings), Arc::clone(shared));
        let handler = move || Ok(Handler::new(Arc::clone(&for_handlers), Arc::clone(&shared)));
        let endpoint = Arc::new(StreamableHttpService::new(handler, Arc::clone(&sessions.manager), config));
        Self { endpoint, settings, sessions }
    }

    async fn respond(self, request: Request<axum::body::Body>) -> Response<HttpBody> {
        let cors = Cors::of(request.headers(), &self.settings.origins);
        let (mut response, session) = match &cors {
            // A browser sends no token with this question.
            Some(_) if request.method() == Method::OPTIONS => (StatusCode::NO_CONTENT.into_response(), None),
            _ => self.pass_on(request).await.unwrap_or_else(|refusal| (*refusal, None)),
        };
        cors.into_iter().for_each(|cors| cors.allow(response.headers_mut()));
        response.map(|body| HttpBody { body, _session: session })
    }

    async fn pass_on(&self, request: Request<axum::body::Body>) -> Result<(Answer, Option<InUse>), Box<Answer>> {
        let ((mut head, body), argument_bytes) = (request.into_parts(), self.settings.runtime.limits().argument_bytes);
        if !self.settings.tokens.admit(&head.headers) {
            let why = "the request needs the header `Authorization: Bearer TOKEN`, with this server's token";
            return Err((StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], why).into_response().into());
        }
        // The only other way to fail is a connection that broke, and then nobody reads the answer.
        let Ok(body) = axum::body::to_bytes(body, self.endpoint.config.max_request_body_bytes).await else {
            let why = format!("the request is too long: the limit `argument_bytes` is {argument_bytes}");
            return Err((StatusCode::PAYLOAD_TOO_LARGE, why).into_response().into());
        };
        let (plain, arguments) = intake::split(&body, argument_bytes);
        let opening = match arguments {
            None if intake::is_initialize(&body) => Some(self.sessions.make_room().await.ok_or_else(|| {
                (StatusCode::SERVICE_UNAVAILABLE, "the server has as many sessions as it may").into_response()
            })?),
            arguments => {
                arguments.map(|arguments| head.extensions.insert(arguments));
                None
            }
        };
        let (session, ends_session) = (self.sessions.in_use(&head.headers), head.method == Method::DELETE);
        let request = Request::from_parts(head, axum::body::Body::from(plain.into_owned()));
        let mut response = self.endpoint.handle(request).await.into_response();
        // The official Python client warns about a 202 here.
        if ends_session && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        let session = opening.map_or(session, |opening| opening.opened(response.headers()));
        Ok((response, session))
    }
}

type Answer = Response<axum::body::Body>;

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
        Box::pin(async move { Ok(responding.await) })
    }
}

/// The body of a response from an [`HttpService`].
pub struct HttpBody {
    body: axum::body::Body,
    _session: Option<InUse>,
}

/// The transport writes each event whole, with its message on one line.
fn unwrapped(event: Bytes) -> Bytes {
    let rewritten = str::from_utf8(&event).ok().and_then(|event| {
        let (before, rest) = event.split_once("data: ")?;
        let (message, after) = rest.split_once('\n')?;
        Some(format!("{before}data: {}\n{after}", verbatim::unwrap_message(message)?))
    });
    rewritten.map_or(event, Bytes::from)
}

impl Body for HttpBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        Poll::Ready(frame.map(|frame| frame.map(|frame| frame.map_data(unwrapped)).map_err(io::Error::other)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> http_body::SizeHint {
        self.body.size_hint()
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
