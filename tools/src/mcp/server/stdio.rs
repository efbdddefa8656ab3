//! The transport with one message on each line.

use std::io;
use std::sync::Arc;

use futures_util::FutureExt;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ClientResult, CustomResult, ErrorCode, GetExtensions, RequestId,
    RequestMetaObject, ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::handler::Handler;
use super::intake;
use super::order::Turnstile;
use super::settings::Settings;
use super::shared::Shared;
use crate::mcp::lines::{Input, Line, Output, Reader, Writer};
use crate::mcp::verbatim;
use crate::sync::{BoxFuture, Signal, unless};

pub(super) async fn serve(settings: &Settings, shared: &Shared, input: Input, output: Output) -> io::Result<()> {
    settings.check()?;
    // This client's calls end with its input, whatever else the server's clones are serving.
    let (own, _running) = (Arc::<Shared>::default(), shared.running.read().await);
    let handler = Handler::new(Arc::new(settings.clone()), Arc::clone(&own));
    let visitor = handler.visitor();
    let served = unless(Some(&shared.stop), converse(handler, settings, input, output)).await;
    own.shutdown().await;
    for upstream in visitor.upstreams() {
        upstream.client.close().await;
    }
    served.unwrap_or(Ok(())).and_then(|()| settings.check())
}

fn converse(handler: Handler, settings: &Settings, input: Input, output: Output) -> BoxFuture<'static, io::Result<()>> {
    let limits = settings.runtime.limits();
    let lines = Lines {
        // Generous, because only a line that is read whole can be refused under its own id.
        input: Reader::new(input, limits.response_bytes.max(settings.longest_message())),
        output: Writer::new(output),
        argument_bytes: limits.argument_bytes,
        turnstile: Turnstile::default(),
        ended: handler.hang_up(),
    };
    // Boxed out here, because inside an async block the compiler cannot prove that it is `Send`.
    let starting = rmcp::serve_server(handler, lines).boxed();
    Box::pin(async move {
        match starting.await {
            Ok(connection) => connection.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error.to_string())),
        }
    })
}

struct Lines {
    input: Reader,
    output: Writer,
    argument_bytes: usize,
    turnstile: Turnstile,
    ended: Arc<Signal>,
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<IgnoredAny>,
}

impl Lines {
    fn decode(&mut self, line: &[u8]) -> Option<ClientJsonRpcMessage> {
        let (plain, arguments) = intake::split(line, self.argument_bytes);
        let Ok(mut message) = serde_json::from_slice(&plain) else {
            self.refuse_unreadable(line);
            return None;
        };
        match &mut message {
            ClientJsonRpcMessage::Request(request) => {
                if let ClientRequest::CallToolRequest(call) = &mut request.request {
                    call.extensions.insert(self.turnstile.ticket());
                    arguments.map(|arguments| call.extensions.insert(arguments));
                }
            }
            // It may be for a forwarded server, which gets it as it was written.
            ClientJsonRpcMessage::Response(response) => {
                let mut written: Value = serde_json::from_slice(line).ok()?;
                response.result = ClientResult::CustomResult(CustomResult(written.get_mut("result")?.take()));
            }
            _ => {}
        }
        Some(message)
    }

    fn refuse_unreadable(&mut self, line: &[u8]) {
        match serde_json::from_slice(line) {
            _ if line.starts_with(b"[") => {
                self.refuse(None, ErrorCode::INVALID_REQUEST, "batches are not supported".into())
            }
            Ok(Envelope { id: Some(id), method: Some(_) }) => {
                self.refuse(Some(id), ErrorCode::INVALID_REQUEST, "the request is malformed".into());
            }
            // A notification or a response gets no answer.
            Ok(_) => {}
            Err(error) => self.refuse(
                None,
                ErrorCode::PARSE_ERROR,
                format!("the line is not a message: {:.200}", error.to_string()),
            ),
        }
    }

    fn refuse(&mut self, id: Option<RequestId>, code: ErrorCode, why: String) {
        drop(self.send(ServerJsonRpcMessage::error(ErrorData::new(code, why, None), id)));
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, mut message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // It holds only a progress token that the protocol layer made up. A question's own `_meta` is in its parameters.
        if let ServerJsonRpcMessage::Request(question) = &mut message {
            question.request.extensions_mut().remove::<RequestMetaObject>();
        }
        let sent = serde_json::to_string(&message)
            .map(|line| self.output.send(verbatim::unwrap_message(&line).unwrap_or(line)));
        async { sent?.await }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            self.output.has_room().await;
            match self.input.next().await {
                Some(Line::Whole(line)) => {
                    if let Some(message) = self.decode(&line) {
                        return Some(message);
                    }
                }
                Some(Line::TooLong) => {
                    let why = format!("the message is longer than the limit `response_bytes`, {}", self.input.longest);
                    self.refuse(None, ErrorCode::INVALID_REQUEST, why);
                }
                None => {
                    self.ended.raise();
                    self.output.has_sent_all().await;
                    return None;
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
