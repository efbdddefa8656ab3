//! Questions to a client without a handshake, which is answered `input_required` and asks again.
//!
//! The work waits in this process, so `requestState` is only a random name for it: nothing in it can
//! be altered, and it works once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rmcp::ErrorData;
use rmcp::model::ElicitResult;
use serde::Deserialize;
use serde_json::{Value, json};

use super::request::{Request, internal};
use super::running::{Followed, Running};
use crate::json::fingerprint;
use crate::mcp::protocol::Reply;
use crate::mcp::relay::{PATIENCE, Question};
use crate::mcp::task::OwnedTask;
use crate::sync::lock;

const MOST_IN_A_SCOPE: usize = 1024;

/// What a request must repeat to take its work up again.
#[derive(PartialEq)]
pub(super) struct Identity {
    scope: String,
    request: String,
}

impl Identity {
    pub fn new(scope: &str, request: &[&str]) -> Self {
        Self { scope: scope.to_owned(), request: fingerprint(request) }
    }
}

/// By `requestState`.
#[derive(Default)]
pub(super) struct Suspended(Arc<Mutex<HashMap<String, Waiting>>>);

struct Waiting {
    identity: Identity,
    work: Box<Running>,
    question: Question,
    _expiry: OwnedTask,
}

fn input_required(Question { key, request, .. }: &Question, state: &str) -> Value {
    let mut question = json!({ "method": request.method });
    question["params"] = if request.params.is_null() { json!({}) } else { request.params.clone() };
    json!({ "resultType": "input_required", "inputRequests": { key: question }, "requestState": state })
}

impl Suspended {
    /// Follows the work until it ends or has a question.
    pub async fn follow(&self, work: Box<Running>, identity: Identity, request: &Request) -> Reply {
        let (work, question) = match work.follow(request).await {
            Followed::Ended(reply) => return reply,
            Followed::Asks(work, question) => (work, question),
        };
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| internal("the user could not be asked", error))?;
        let state = BASE64_URL_SAFE_NO_PAD.encode(random);

        let mut waiting = lock(&self.0);
        // Counted by scope, so that one user cannot use up the room of all.
        if waiting.values().filter(|entry| entry.identity.scope == identity.scope).count() >= MOST_IN_A_SCOPE {
            return Err(ErrorData::internal_error(format!("{MOST_IN_A_SCOPE} calls already wait for an answer"), None));
        }
        // It outlasts its question, which may be answered elsewhere, so that the client still gets the result.
        let (all, name) = (Arc::downgrade(&self.0), state.clone());
        let _expiry = OwnedTask::spawn(async move {
            tokio::time::sleep(2 * PATIENCE).await;
            all.upgrade().and_then(|all| lock(&all).remove(&name));
        });
        let result = input_required(&question, &state);
        waiting.insert(state, Waiting { identity, work, question, _expiry });
        Ok(result)
    }

    /// A request that is refused leaves the work waiting, so that nobody can spoil another's.
    pub async fn resume(&self, state: &str, answers: &Value, identity: Identity, request: &Request) -> Reply {
        let refusal =
            "`requestState` was not issued for this call, has been used or has expired: call again without it";
        let refused = || ErrorData::invalid_params(refusal, None);
        let work = {
            let mut waiting = lock(&self.0);
            let question = &waiting.get(state).filter(|entry| entry.identity == identity).ok_or_else(refused)?.question;
            let answer = answers.get(&question.key);
            match answer {
                None if !question.answer.is_closed() => return Ok(input_required(question, state)),
                Some(answer) if question.request.method == "elicitation/create" => {
                    let unreadable = |error| format!("`inputResponses.{}`: {error}", question.key);
                    ElicitResult::deserialize(answer)
                        .map_err(|error| ErrorData::invalid_params(unreadable(error), None))?;
                }
                _ => {}
            }
            let Waiting { work, question, .. } = waiting.remove(state).ok_or_else(refused)?;
            answer.map(|answer| question.answer.send(Ok(answer.clone())));
            work
        };
        self.follow(work, identity, request).await
    }
}
