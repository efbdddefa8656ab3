//! The transport with one message on each line.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};

use super::Server;
use super::handler::Handler;
use crate::sync::{BoxFuture, Signal, unless};

impl Server {
    /// Serves the client that started this process, until its input ends and every call is recorded.
    ///
    /// Standard output belongs to the protocol: a tool that prints there corrupts it.
    pub async fn serve_stdio(&self) -> io::Result<()> {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        self.serve_streams(input, output).await
    }

    /// Serves one client over any pair of streams, as [`serve_stdio`](Self::serve_stdio) does.
    pub async fn serve_streams(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        // This client's calls end with its input, whatever else the server's clones are serving.
        let own = Self { calls: Arc::default(), ..self.clone() };
        let _running = self.calls.running.read().await;
        let served = unless(Some(&self.calls.stop), own.converse(Box::new(input), Box::new(output))).await;
        own.shutdown().await;
        served.unwrap_or(Ok(()))
    }

    fn converse(
        &self,
        input: Box<dyn AsyncRead + Send + Unpin>,
        output: Box<dyn AsyncWrite + Send + Unpin>,
    ) -> BoxFuture<'static, io::Result<()>> {
        let handler = Handler::new(Arc::new(self.clone()));
        // The last message may lack its line break.
        let input = input.chain(&b"\n"[..]).chain(EndOfInput(handler.hang_up()));
        let transport = AsyncRwTransport::new_server(input, output).with_max_line_length(self.longest_message());
        // Boxed out here, because inside an async block the compiler cannot prove that it is `Send`.
        let starting = rmcp::serve_server(handler, transport).boxed();
        Box::pin(async move {
            match starting.await {
                Ok(connection) => connection.waiting().await.map(drop).map_err(io::Error::other),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(io::Error::other(error.to_string())),
            }
        })
    }
}

/// Reads nothing, and signals that it was reached.
struct EndOfInput(Arc<Signal>);

impl AsyncRead for EndOfInput {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context<'_>, _: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.0.raise();
        Poll::Ready(Ok(()))
    }
}
