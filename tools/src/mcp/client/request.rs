//! One request of any method, to a server of any revision.

use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::ServiceError;
use rmcp::model::{ClientRequest, ServerResult};
use rmcp::service::RequestHandle;
use serde_json::Value;

use super::fault::Fault;
use super::link::{Link, Peer};
use super::listener::Audience;
use super::standing::has_no_handshake;
use crate::ErrorKind;
use crate::mcp::protocol::{LOG_LEVEL, take, to_json};
use crate::mcp::relay::{Caller, Message};
use crate::mcp::verbatim;

/// How often a server may answer "call again with this state" without asking anything.
const MOST_IDLE_ROUNDS: u32 = 10;
const ROUND_PAUSE: Duration = Duration::from_millis(50);

/// Gives the final result as the server wrote it. What the server asks on the way goes to the caller.
pub(super) async fn send(link: &Link, mut request: Message, audience: Audience) -> Result<Value, Fault> {
    let (audience, mut peer) = (Arc::new(audience), link.peer().await?);
    let mut meta = audience.caller.as_ref().map(|caller| caller.meta.clone()).unwrap_or_default();
    if has_no_handshake(&peer) {
        if link.standing.send_if_modified(|standing| standing.note(&request)) {
            return Ok(Value::Object(Default::default()));
        }
        if let Some(level) = link.standing.borrow().log_level.clone() {
            meta.entry(LOG_LEVEL).or_insert(level);
        }
    }
    if !meta.is_empty() {
        request.params["_meta"] = meta.into();
    }
    let caller = audience.caller.as_deref().filter(|_| !link.endpoint.has_only_tools);
    let mut idle_rounds = 0;
    while idle_rounds < MOST_IDLE_ROUNDS {
        let mut result = match exchange(&peer, request.clone(), &audience).await {
            // The server has refused it unread.
            Err(fault) if fault.is_expired_session() => {
                link.forget(&peer);
                peer = link.peer().await?;
                exchange(&peer, request.clone(), &audience).await
            }
            answer => answer,
        }?;
        match take(&mut result, "resultType") {
            Some(kind) if kind == "input_required" => {}
            Some(kind) if kind != "complete" => {
                return Err(Fault::Odd(ErrorKind::Unknown, "sent an answer of an unknown kind"));
            }
            _ => {
                link.standing.send_if_modified(|standing| standing.note(&request));
                return Ok(result);
            }
        }
        let answers = answer_all(&result["inputRequests"], caller).await?;
        if answers.is_none() {
            tokio::time::sleep(ROUND_PAUSE * idle_rounds).await;
            idle_rounds += 1;
        }
        for (key, value) in [("inputResponses", answers), ("requestState", take(&mut result, "requestState"))] {
            match value {
                Some(value) => request.params[key] = value,
                None => drop(take(&mut request.params, key)),
            }
        }
    }
    Err(Fault::Odd(ErrorKind::Unknown, "kept asking to be called again"))
}

async fn answer_all(questions: &Value, caller: Option<&Caller>) -> Result<Option<Value>, Fault> {
    let unanswerable = || Fault::Odd(ErrorKind::Failed, "asks for input that could not be given");
    let mut answers = serde_json::Map::new();
    for (key, question) in questions.as_object().into_iter().flatten() {
        let question = serde_json::from_value(question.clone()).map_err(|_| unanswerable())?;
        let answer = caller.ok_or_else(unanswerable)?.ask(key, question).await;
        answers.insert(key.clone(), answer.map_err(|_| unanswerable())?);
    }
    Ok((!answers.is_empty()).then(|| answers.into()))
}

async fn exchange(peer: &Peer, request: Message, audience: &Arc<Audience>) -> Result<Value, Fault> {
    let mut request = request.into_request();
    request.extensions.insert(Arc::downgrade(audience));
    let sending = peer.send_cancellable_request(ClientRequest::CustomRequest(request), Default::default());
    let unsent = |_| Fault::Unreachable("it exited or hung up".to_owned());
    let mut sent = Sent(None);
    let answer = (&mut sent.0.insert(sending.await.map_err(unsent)?).rx).await;
    sent.0 = None;
    Ok(match answer.unwrap_or(Err(ServiceError::TransportClosed)).map_err(Fault::Exchange)? {
        ServerResult::CustomResult(result) => result.0,
        typed => {
            let mut result = to_json(&typed);
            verbatim::unwrap(&mut result);
            result
        }
    })
}

/// A request without an answer yet. If it is given up, the server is told.
struct Sent(Option<RequestHandle<RoleClient>>);

impl Drop for Sent {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(request.cancel(None));
        }
    }
}
