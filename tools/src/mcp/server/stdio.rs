//! The transport with one message on each line.

use std::io;
use std::sync::Arc;

use futures_util::FutureExt;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorCode, RequestId, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader, Empty};
use tokio::task::JoinHandle;

use super::handler::Handler;
use super::order::Turnstile;
use super::{Server, intake, standard};
use crate::sync::{BoxFuture, Signal, unless};

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

impl Server {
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
        self.check()?;
        // This client's calls end with its input, whatever else the server's clones are serving.
        let own = Self { calls: Arc::default(), ..self.clone() };
        let _running = self.calls.running.read().await;
        let served = unless(Some(&self.calls.stop), own.converse(Box::new(input), Box::new(output))).await;
        own.shutdown().await;
        served.unwrap_or(Ok(()))
    }

    fn converse(&self, input: Input, output: Output) -> BoxFuture<'static, io::Result<()>> {
        let (handler, limits) = (Handler::new(Arc::new(self.clone())), self.runtime.limits());
        let lines = Lines {
            input: BufReader::new(input),
            output: AsyncRwTransport::new_server(tokio::io::empty(), output),
            line: Vec::new(),
            is_overlong: false,
            // Generous, because only a line that is read whole can be refused under its own id.
            longest: limits.response_bytes.max(self.longest_message()),
            argument_bytes: limits.argument_bytes,
            refusal: None,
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
}

/// `receive` is dropped and called again at will, so all of its progress is kept here.
struct Lines {
    input: BufReader<Input>,
    output: AsyncRwTransport<RoleServer, Empty, Output>,
    line: Vec<u8>,
    is_overlong: bool,
    longest: usize,
    argument_bytes: usize,
    refusal: Option<JoinHandle<io::Result<()>>>,
    turnstile: Turnstile,
    ended: Arc<Signal>,
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<IgnoredAny>,
}

impl Lines {
    /// The next line, which is empty if it was too long to keep. The last may lack its line break.
    async fn next_line(&mut self) -> Option<Vec<u8>> {
        loop {
            let room = self.longest.saturating_add(1).saturating_sub(self.line.len());
            (&mut self.input).take(room as u64).read_until(b'\n', &mut self.line).await.ok()?;
            let line = std::mem::take(&mut self.line);
            if line.len() > self.longest && !line.ends_with(b"\n") {
                self.is_overlong = true;
            } else if std::mem::take(&mut self.is_overlong) {
                let why = format!("the message is longer than the limit `response_bytes`, {}", self.longest);
                self.refuse(None, ErrorCode::INVALID_REQUEST, why);
                return Some(Vec::new());
            } else {
                return Some(line).filter(|line| !line.is_empty());
            }
        }
    }

    fn decode(&mut self, line: &[u8]) -> Option<ClientJsonRpcMessage> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let (plain, arguments) = intake::split(line, self.argument_bytes);
        let Ok(mut message) = serde_json::from_slice(&plain) else {
            self.refuse_unreadable(line);
            return None;
        };
        if let ClientJsonRpcMessage::Request(request) = &mut message
            && let ClientRequest::CallToolRequest(call) = &mut request.request
        {
            call.extensions.insert(self.turnstile.ticket());
            if let Some(arguments) = arguments {
                call.extensions.insert(arguments);
            }
        }
        Some(message)
    }

    fn refuse_unreadable(&mut self, line: &[u8]) {
        match serde_json::from_slice(line) {
            _ if line.is_empty() => {}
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
        self.refusal =
            Some(tokio::spawn(self.output.send(ServerJsonRpcMessage::error(ErrorData::new(code, why, None), id))));
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusal) = &mut self.refusal {
                drop(refusal.await);
                self.refusal = None;
            }
            let Some(line) = self.next_line().await else {
                self.ended.raise();
                return None;
            };
            if let Some(message) = self.decode(&line) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}
