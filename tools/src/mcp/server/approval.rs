//! Asking the client's user for a yes.
//!
//! On a handshake revision the server sends the question as a request. On 2026-07-28 it answers
//! `input_required`, and the client calls again. Either way the call waits in this process, so
//! `requestState` is only a random name for it: nothing in it can be altered, and it works once.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{
    ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema, InputRequest,
    InputRequiredResult, InputResponses, ServerRequest,
};
use serde::Deserialize;
use tokio::sync::{mpsc, oneshot};

use super::call::Running;
use super::handler::{Request, internal};
use crate::printable::{printable, printable_json};
use crate::sync::lock;
use crate::{Approval, Decision, RunBuilder};

const PATIENCE: Duration = Duration::from_secs(600);
const MOST_SUSPENDED: usize = 1024;
/// The name of the question in `inputRequests`.
const KEY: &str = "approval";

/// An approval on its way to the user. Dropping it denies the call.
pub(super) struct Question {
    approval: Approval,
    answer: oneshot::Sender<Decision>,
}

/// Whether the client can show a form. A capability that names no mode means forms.
pub(super) fn can_ask(request: &Request) -> bool {
    let elicitation = request.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// Makes the run hand its approvals to `questions`.
pub(super) fn asking(run: RunBuilder, questions: mpsc::UnboundedSender<Question>) -> RunBuilder {
    run.approver(move |approval| {
        let (answer, decision) = oneshot::channel();
        drop(questions.send(Question { approval, answer }));
        async move {
            Ok(match tokio::time::timeout(PATIENCE, decision).await {
                Ok(Ok(decision)) => decision,
                Ok(Err(_)) => Decision::deny("the user could not be asked"),
                Err(_) => Decision::deny("the user did not answer in time"),
            })
        }
    })
}

impl Question {
    /// A form without fields, since accepting it is the yes.
    fn form(&self) -> ElicitRequest {
        let arguments = printable_json(&format!("{:#}", self.approval.arguments()));
        let heading = format!("Allow a call to {} with these arguments?", self.approval.tool());
        let reason = self.approval.reason().map(|reason| format!("You are asked because: {reason}"));
        let lines = [heading.as_str()].into_iter().chain(arguments.lines()).chain(reason.as_deref());
        ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: lines.map(printable).collect::<Vec<_>>().join("\n"),
            requested_schema: ElicitationSchema::new(Default::default()),
        })
    }

    fn settle(self, result: &ElicitResult) {
        drop(self.answer.send(match result.action {
            ElicitationAction::Accept => Decision::Approve,
            ElicitationAction::Decline => Decision::deny("the user said no"),
            _ => Decision::deny("the user dismissed the question"),
        }));
    }

    /// Asks with a request of our own, and withdraws it if the call stops waiting.
    pub async fn ask(mut self, request: &Request) {
        let form = ServerRequest::ElicitRequest(self.form());
        let Ok(mut asked) = request.peer.send_cancellable_request(form, Default::default()).await else { return };
        tokio::select! {
            reply = &mut asked.rx => {
                if let Ok(Ok(ClientResult::ElicitResult(result))) = reply {
                    self.settle(&result);
                }
                return;
            }
            () = self.answer.closed() => {}
            () = request.ct.cancelled() => {}
        }
        drop(asked.cancel(None).await);
    }
}

/// The calls that wait for the client to call again, by `requestState`.
#[derive(Default)]
pub(super) struct Suspended(Mutex<HashMap<String, Waiting>>);

struct Waiting {
    call: Running,
    question: Question,
}

pub(super) enum Resumed {
    Answered(Running),
    /// The client brought no answer.
    AskAgain(InputRequiredResult),
}

fn input_required(question: &Question, state: String) -> InputRequiredResult {
    InputRequiredResult::new(Some([(KEY.to_owned(), InputRequest::Elicitation(question.form()))].into()), Some(state))
}

impl Suspended {
    pub fn insert(&self, call: Running, question: Question) -> Result<InputRequiredResult, ErrorData> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| internal("the user could not be asked", error))?;
        let state: String = random.iter().map(|byte| format!("{byte:02x}")).collect();

        let mut waiting = lock(&self.0);
        waiting.retain(|_, entry| !entry.question.answer.is_closed());
        // Counted by scope, so that one user cannot use up the room of all.
        if waiting.values().filter(|entry| entry.call.scope() == call.scope()).count() >= MOST_SUSPENDED {
            return Err(ErrorData::internal_error(format!("{MOST_SUSPENDED} calls already wait for approval"), None));
        }
        let result = input_required(&question, state.clone());
        waiting.insert(state, Waiting { call, question });
        Ok(result)
    }

    /// A request that is refused leaves the call waiting, so that nobody can spoil another's.
    pub fn resume(&self, state: &str, identity: &str, answers: Option<&InputResponses>) -> Result<Resumed, ErrorData> {
        let refusal =
            "`requestState` was not issued for this call, has been used or has expired: call again without it";
        let refused = || ErrorData::invalid_params(refusal, None);
        let mut waiting = lock(&self.0);
        let entry = waiting.get(state).filter(|entry| entry.call.identity() == identity).ok_or_else(refused)?;
        let Some(answer) = answers.and_then(|answers| answers.get(KEY)) else {
            return Ok(Resumed::AskAgain(input_required(&entry.question, state.to_owned())));
        };
        let unreadable = |error| ErrorData::invalid_params(format!("`inputResponses.{KEY}`: {error}"), None);
        let result = ElicitResult::deserialize(answer).map_err(unreadable)?;
        let Waiting { call, question } = waiting.remove(state).ok_or_else(refused)?;
        question.settle(&result);
        Ok(Resumed::Answered(call))
    }
}
