//! The routes.

use std::convert::Infallible;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::request::Parts;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use percent_encoding::percent_decode_str;

use super::ag_ui::AgUi;
use super::ai_sdk::AiSdk;
use super::body::{ChatBody, framed};
use super::host::{Host, Room};
use super::protocol::Protocol;
use super::refusal::Refusal;
use super::reply::Reply;
use super::visitor::Visitor;
use crate::agent::{Agent, Model};
use crate::sync::BoxFuture;
use crate::{RunError, Runtime};

type Authenticate = dyn Fn(Parts) -> BoxFuture<'static, Result<Visitor, StatusCode>> + Send + Sync;

/// An agent, its runtime and the host's way of telling who is asking. Clones are cheap.
#[derive(Clone)]
#[must_use]
pub struct Chat {
    host: Arc<Host>,
    authenticate: Arc<Authenticate>,
    request_bytes: usize,
}

impl Chat {
    /// `authenticate` sees each request's head, with any extensions that your middleware has added, before its body is read.
    ///
    /// # Errors
    ///
    /// The runtime has no journal.
    pub fn new<F>(
        runtime: Runtime,
        agent: Agent<impl Model + 'static>,
        authenticate: impl Fn(Parts) -> F + Send + Sync + 'static,
    ) -> Result<Self, RunError>
    where
        F: Future<Output = Result<Visitor, StatusCode>> + Send + 'static,
    {
        runtime.journal().ok_or(RunError::NoJournal)?;
        let host = Arc::new(Host { runtime, agent: agent.boxed(), under_way: Default::default() });
        Ok(Self { host, authenticate: Arc::new(move |head| Box::pin(authenticate(head))), request_bytes: 16 << 20 })
    }

    /// Limits a request's body, in which clients send the whole chat with its files. 16 MiB by default.
    pub fn request_bytes(self, request_bytes: usize) -> Self {
        Self { request_bytes, ..self }
    }

    /// The service for the Vercel AI SDK's UI message stream, as `useChat` speaks it.
    pub fn ai_sdk(&self) -> ChatService {
        ChatService { chat: self.clone(), protocol: &AiSdk }
    }

    /// The service for AG-UI.
    pub fn ag_ui(&self) -> ChatService {
        ChatService { chat: self.clone(), protocol: &AgUi }
    }
}

/// A [`Chat`] in one protocol, as a tower service. Nest it under a path, so that it sees only what follows.
#[derive(Clone)]
pub struct ChatService {
    chat: Chat,
    protocol: &'static dyn Protocol,
}

impl ChatService {
    async fn respond<B>(self, request: Request<B>) -> Result<Response<ChatBody>, Refusal>
    where
        B: Body<Data = Bytes>,
        B::Error: Into<Box<dyn Error + Send + Sync>>,
    {
        let (head, body) = request.into_parts();
        let (method, uri, is_json) = (head.method.clone(), head.uri.clone(), is_json(&head));
        let denied = |status: StatusCode| Refusal::new(status, "denied", status.canonical_reason().unwrap_or_default());
        let visitor = (self.chat.authenticate)(head).await.map_err(denied)?;
        let room = |chat: &str| Room::new(Arc::clone(&self.chat.host), visitor.clone(), chat.to_owned());
        let path: Vec<_> = uri.path().split('/').filter(|it| !it.is_empty()).map(percent_decode_str).collect();
        let path: Vec<_> = path.into_iter().map(|segment| segment.decode_utf8_lossy()).collect();
        match (method, &Vec::from_iter(path.iter().map(AsRef::as_ref))[..]) {
            // Another site's page cannot send this type without the host's consent.
            (Method::POST, []) if !is_json => Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "malformed",
                "send `Content-Type: application/json`",
            )),
            (Method::POST, []) => {
                let posted = self.protocol.read(&read(body, self.chat.request_bytes).await?)?;
                let (room, in_stream) = (room(&posted.chat)?, posted.view.refusal());
                // In a task, so that a browser which leaves cannot part an answer from going on with it.
                match (tokio::spawn(Reply::to(room, posted)).await.map_err(Refusal::internal)?, in_stream) {
                    (Ok(reply), _) => Ok(self.stream(reply)),
                    (Err(refusal), Some(events)) => Ok(self.events(ChatBody::whole(framed(&events(&refusal))))),
                    (Err(refusal), None) => Err(refusal),
                }
            }
            (Method::GET, [chat]) => {
                let history = room(chat)?.history(self.protocol).await?;
                Ok(response(StatusCode::OK, "application/json", ChatBody::whole(history.to_string())))
            }
            (Method::GET, [chat, "stream"]) => {
                Ok(Reply::again(room(chat)?, self.protocol).await?.map_or_else(nothing, |reply| self.stream(reply)))
            }
            (Method::DELETE, [chat, "stream"]) => room(chat)?.stop().await.map(|()| nothing()),
            _ => Err(Refusal::unknown("route. There are `POST /`, `GET /CHAT`, and `GET` and `DELETE /CHAT/stream`")),
        }
    }

    fn stream(&self, reply: Reply) -> Response<ChatBody> {
        let (outlet, body) = ChatBody::streamed(self.protocol.trailer());
        tokio::spawn(reply.stream(outlet));
        self.events(body)
    }

    fn events(&self, body: ChatBody) -> Response<ChatBody> {
        let mut response = response(StatusCode::OK, "text/event-stream", body);
        for (name, value) in self.protocol.headers().iter().chain(&[("x-accel-buffering", "no")]) {
            response.headers_mut().insert(*name, HeaderValue::from_static(value));
        }
        response
    }
}

fn is_json(head: &Parts) -> bool {
    let media_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json"))
}

async fn read<B>(body: B, limit: usize) -> Result<Bytes, Refusal>
where
    B: Body<Data = Bytes>,
    B::Error: Into<Box<dyn Error + Send + Sync>>,
{
    match Limited::new(body, limit).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            let why = format!("the request has more than {limit} bytes (the limit `request_bytes`)");
            Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "too_long", why))
        }
        Err(_) => Err(Refusal::malformed("the request broke off")),
    }
}

fn response(status: StatusCode, media_type: &'static str, body: ChatBody) -> Response<ChatBody> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers =
        [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "no-cache, no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn nothing() -> Response<ChatBody> {
    response(StatusCode::NO_CONTENT, "text/plain", ChatBody::whole(""))
}

impl<B> tower_service::Service<Request<B>> for ChatService
where
    B: Body<Data = Bytes> + Send + 'static,
    B::Error: Into<Box<dyn Error + Send + Sync>>,
{
    type Response = Response<ChatBody>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let responding = self.clone().respond(request);
        let refused = |it: Refusal| response(it.status, "text/plain; charset=utf-8", ChatBody::whole(it.message));
        Box::pin(async move { Ok(responding.await.unwrap_or_else(refused)) })
    }
}

impl fmt::Debug for Chat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chat").field("request_bytes", &self.request_bytes).finish_non_exhaustive()
    }
}

impl fmt::Debug for ChatService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChatService").finish_non_exhaustive()
    }
}
