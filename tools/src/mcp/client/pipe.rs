//! The transport to a server that reads and writes lines: a child process, or a task of this one.

use std::collections::{HashSet, VecDeque};
use std::io;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, CustomResult, RequestId, ServerJsonRpcMessage,
    ServerRequest, ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::child::Child;
use super::fault::too_large;
use crate::mcp::failure::LOST;
use crate::mcp::lines::{Input, Line, Output, Reader, Writer};
use crate::mcp::relay::Message;

pub(super) struct Pipe {
    reader: Reader,
    writer: Option<Writer>,
    child: Option<Child>,
    /// Our own requests that have no answer yet. Those of `rmcp` are answered in its types.
    awaited: HashSet<RequestId>,
    cut_off: VecDeque<RequestId>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<RequestId>,
    method: Option<String>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

impl Pipe {
    pub fn new(input: Input, output: Output, child: Option<Child>, longest: usize) -> Self {
        let (reader, writer) = (Reader::new(input, longest), Some(Writer::new(output)));
        Self { reader, writer, child, awaited: HashSet::new(), cut_off: VecDeque::new() }
    }

    /// `None` for a line that is no message, such as a banner.
    fn decode(&mut self, line: &[u8]) -> Option<ServerJsonRpcMessage> {
        let Envelope { id, method, result } = serde_json::from_slice(line).ok()?;
        let typed = || serde_json::from_slice(line).ok();
        let message = || serde_json::from_slice::<Message>(line).ok();
        match (id, method.as_deref()) {
            (Some(id), None) if self.awaited.remove(&id) => {
                let read = match result {
                    Some(result) => serde_json::from_str(result.get()).ok().map(|result| {
                        ServerJsonRpcMessage::response(ServerResult::CustomResult(CustomResult(result)), id.clone())
                    }),
                    None => typed(),
                };
                Some(read.unwrap_or_else(|| lost(id, "its answer could not be read".to_owned())))
            }
            (Some(id), Some(method)) if method != "ping" => {
                Some(ServerJsonRpcMessage::request(ServerRequest::CustomRequest(message()?.into_request()), id))
            }
            _ => typed(),
        }
    }
}

fn lost(id: RequestId, why: String) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::new(LOST, why, None), Some(id))
}

impl Transport<RoleClient> for Pipe {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            ClientJsonRpcMessage::Request(sent) if matches!(sent.request, ClientRequest::CustomRequest(_)) => {
                self.awaited.insert(sent.id.clone());
            }
            ClientJsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification {
                    cancelled.params.request_id.iter().for_each(|id| _ = self.awaited.remove(id));
                }
            }
            _ => {}
        }
        let sent = serde_json::to_string(&message).map(|line| self.writer.as_ref().map(|writer| writer.send(line)));
        async move { sent?.ok_or(io::ErrorKind::BrokenPipe)?.await }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if let Some(id) = self.cut_off.pop_front() {
                return Some(lost(id, too_large(self.reader.longest)));
            }
            match self.reader.next().await? {
                // Nothing says which request it answered.
                Line::TooLong => self.cut_off.extend(self.awaited.drain()),
                Line::Whole(line) => {
                    if let Some(message) = self.decode(&line) {
                        return Some(message);
                    }
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer = None;
        if let Some(child) = self.child.take() {
            child.end().await;
        }
        Ok(())
    }
}
