//! One attempt at a server's tool, and what its failure says about the effect.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, ErrorCode, ProgressNotificationParam,
    ServerResult,
};
use rmcp::service::RequestHandle;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{RoleClient, ServiceError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Number, Value, json};
use tokio::sync::broadcast::error::TryRecvError;

use super::connect::{explain_transport, http_failure, too_large};
use super::link::{Link, Peer};
use crate::json::Decimal;
use crate::mcp::content;
use crate::record::Exact;
use crate::{Context, ErrorKind, Output, ToolError};

/// How often a server may answer "call again with this state".
const MOST_ROUNDS: u32 = 10;
const ROUND_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct RemoteTool {
    pub link: Arc<Link>,
    /// The name that the server knows.
    pub name: String,
}

/// A call's arguments as text, in which numbers still have all their digits.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Arguments(#[schemars(with = "Value")] Box<RawValue>);

impl Arguments {
    /// The protocol layer takes only a `Value`. A server must not get another amount than was checked and approved.
    fn to_value(&self) -> Result<Value, ToolError> {
        let is_rounded_integer = |literal: &&str| {
            let exact = Decimal::new(literal);
            let sent = literal.parse::<Number>().map(|number| Decimal::new(&number.to_string()).to_string());
            exact.is_whole() && sent.ok() != Some(exact.to_string())
        };
        if Exact(self.0.get()).unholdable_numbers().any(|literal| is_rounded_integer(&literal)) {
            let why = "an integer beyond 64 bits would be rounded on its way to the server: send it as a string";
            return Err(ToolError::permanent(why));
        }
        serde_json::from_str(self.0.get()).map_err(ToolError::permanent)
    }
}

impl RemoteTool {
    pub async fn call(self: Arc<Self>, arguments: Arguments, context: Context) -> Result<Output, ToolError> {
        let arguments = arguments.to_value()?;
        let peer = self.link.peer().await.map_err(|reason| {
            let kind = if self.link.is_closed() { ErrorKind::Permanent } else { ErrorKind::Transient };
            self.failure(kind, "is not available").with_cause(reason)
        })?;
        let mut call = CallToolRequestParams::new(self.name.clone());
        if let Value::Object(arguments) = arguments {
            call.arguments = Some(arguments);
        }
        for round in 0..MOST_ROUNDS {
            match self.exchange(&peer, call.clone(), &context).await.map_err(|error| self.classify(&error))? {
                ServerResult::CallToolResult(result) => return Self::conclude(result),
                ServerResult::EmptyResult(_) | ServerResult::TaskAckResult(_) => return Ok(Output::new()),
                ServerResult::InputRequiredResult(more) if more.input_requests.iter().flatten().next().is_none() => {
                    call.request_state = more.request_state;
                    tokio::time::sleep(ROUND_PAUSE * round).await;
                }
                ServerResult::InputRequiredResult(_) => {
                    return Err(self.failure(ErrorKind::Unclassified, "asks for input that cannot be given here"));
                }
                _ => return Err(self.failure(ErrorKind::Unknown, "sent an answer that is not a tool's result")),
            }
        }
        Err(self.failure(ErrorKind::Unknown, "kept asking to be called again"))
    }

    async fn exchange(
        &self,
        peer: &Peer,
        call: CallToolRequestParams,
        context: &Context,
    ) -> Result<ServerResult, ServiceError> {
        let mut updates = self.link.notices.progress.subscribe();
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(call));
        let mut sent = Sent(None);
        let handle = sent.0.insert(peer.send_cancellable_request(request, Default::default()).await?);
        let token = handle.progress_token.clone();
        let relay = |update: ProgressNotificationParam| {
            if update.progress_token == token {
                context
                    .progress(json!({ "progress": update.progress, "total": update.total, "message": update.message }));
            }
        };
        let answer = loop {
            tokio::select! {
                answer = &mut handle.rx => break answer,
                update = updates.recv() => update.into_iter().for_each(&relay),
            }
        };
        sent.0 = None;
        for _ in 0..updates.len() {
            match updates.try_recv() {
                Ok(update) => relay(update),
                Err(TryRecvError::Lagged(_)) => {}
                Err(_) => break,
            }
        }
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }

    fn conclude(result: CallToolResult) -> Result<Output, ToolError> {
        let has_failed = result.is_error == Some(true);
        let output = content::output_of(result);
        if !has_failed {
            return Ok(output);
        }
        let said = Some(crate::output::join(output.parts())).filter(|text| !text.trim().is_empty());
        let said = said.as_deref().unwrap_or("the tool failed and gave no reason");
        // The record puts that word in front again.
        Err(ToolError::failed(said.strip_prefix("Error: ").unwrap_or(said)))
    }

    fn failure(&self, kind: ErrorKind, what: &str) -> ToolError {
        ToolError::permanent(format_args!("the MCP server `{}` {what}", self.link.endpoint.name())).with_kind(kind)
    }

    fn classify(&self, error: &ServiceError) -> ToolError {
        let http = match error {
            ServiceError::McpError(refusal) => {
                let kind = match refusal.code {
                    ErrorCode::PARSE_ERROR
                    | ErrorCode::INVALID_REQUEST
                    | ErrorCode::METHOD_NOT_FOUND
                    | ErrorCode::INVALID_PARAMS => ErrorKind::Permanent,
                    // The protocol layer makes this one itself when it loses a session in mid-call.
                    ErrorCode::INTERNAL_ERROR => ErrorKind::Unknown,
                    _ => ErrorKind::Unclassified,
                };
                return self.failure(kind, &format!("answered with error {}: {}", refusal.code.0, refusal.message));
            }
            ServiceError::ResponseTooLarge { max_line_length } => {
                return self.failure(ErrorKind::Unknown, &format!("was cut off: {}", too_large(*max_line_length)));
            }
            ServiceError::TransportSend(error) => http_failure(error),
            _ => None,
        };
        let failure = match http {
            Some(StreamableHttpError::Client(error)) if error.is_connect() => {
                self.failure(ErrorKind::Transient, "is not available")
            }
            Some(StreamableHttpError::HttpStatus(answer)) if answer.status == 429 => {
                let busy = self.failure(ErrorKind::Transient, "is busy");
                match answer.retry_after.as_deref().and_then(|seconds| seconds.trim().parse().ok()) {
                    Some(seconds) => busy.retry_after(Duration::from_secs(seconds)),
                    None => busy,
                }
            }
            Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
                self.failure(ErrorKind::Permanent, "refused the credentials")
            }
            _ => self.failure(ErrorKind::Unknown, "gave no answer"),
        };
        failure.with_cause(explain(error))
    }
}

/// For the operator.
pub(super) fn explain(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(refusal) => format!("it answered with error {}: {}", refusal.code.0, refusal.message),
        ServiceError::TransportSend(error) => explain_transport(error),
        ServiceError::TransportClosed => "it exited or hung up".to_owned(),
        ServiceError::ResponseTooLarge { max_line_length } => too_large(*max_line_length),
        other => other.to_string(),
    }
}

/// A request without an answer yet. If the attempt is given up, the server is told.
struct Sent(Option<RequestHandle<RoleClient>>);

impl Drop for Sent {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(request.cancel(None));
        }
    }
}
