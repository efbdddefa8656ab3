//! What stands between checked arguments and the tool: `validate`, the host's hook and approval.

use std::sync::Arc;

use futures_util::FutureExt;

use super::guard::{catching, caught};
use super::halt::Halt;
use super::job::Job;
use super::screen::denied;
use super::{Approver, Event};
use crate::journal::{CallLog, EXPIRED, Fact};
use crate::policy::{CheckedCall, Permission, Verdict};
use crate::record::{Failure, Question};
use crate::sync::unless;
use crate::tool::{FunctionError, unique_token};
use crate::{Approval, Decision, ErrorKind, RunId, Status};

pub(super) enum Gate {
    Open,
    Closed(Box<Failure>),
    Waiting(Box<Approval>),
}

/// The call needs a yes.
pub(super) struct Ask {
    reason: Option<String>,
}

fn refusal(decision: &Decision) -> Result<(), Box<Failure>> {
    match decision {
        Decision::Approve => Ok(()),
        Decision::Deny(reason) => Err(denied(reason)),
        Decision::Abort(reason) => Err(denied(format_args!("the run was aborted: {reason}"))),
    }
}

/// A check that could not be made does not let the call through.
fn check_failed(status: Status, check: &str, mishap: &FunctionError) -> Box<Failure> {
    match mishap {
        FunctionError::Cancelled => Halt::Cancelled.before_start(),
        FunctionError::Undecodable(_) => Failure::of(mishap),
        _ => Failure::caused_by(status, format!("the call never started: {check} failed: {mishap}"), mishap),
    }
}

impl Job {
    pub fn needs_gate(&self) -> bool {
        let (tool, core) = (self.tool(), &self.pipeline.core);
        self.pipeline.run.is_some()
            || tool.hooks().validate.is_some()
            || tool.asks_approval()
            || core.before_call.is_some()
            || core.policy.permission(tool) != Permission::Allow
    }

    pub async fn gate(&self, past: Option<&CallLog>) -> Gate {
        self.pass(past).await.unwrap_or_else(Gate::Closed)
    }

    async fn pass(&self, past: Option<&CallLog>) -> Result<Gate, Box<Failure>> {
        // A stored no outranks everything, and a stored question outranks a policy that no longer asks.
        let decided = past.and_then(CallLog::decision).map(refusal).transpose()?;
        if let Some(halt) = self.pipeline.halt() {
            return Err(halt.before_start());
        }
        let ask = self.checks().await?;
        let question = match (decided, past.and_then(CallLog::open_question), ask) {
            (Some(()), ..) | (None, None, None) => return Ok(Gate::Open),
            (None, Some(question), _) => question.clone(),
            (None, None, Some(_)) if self.approver().is_none() && !self.can_wait() => {
                return Err(denied("the call needs approval, and there is nobody to ask"));
            }
            (None, None, Some(ask)) => self.ask(ask),
        };
        if !self.pipeline.flush().await {
            return Err(Halt::Unrecorded.before_start());
        }
        let approval = self.announce(&question);
        let Some(approver) = self.approver() else { return Ok(Gate::Waiting(approval)) };
        self.consult(approver, *approval, &question).await?;
        // The world may have changed while the approver thought.
        self.validate().await?;
        Ok(Gate::Open)
    }

    /// Asks now about a call that an earlier one holds back, so that a person can answer all at once.
    pub async fn ask_ahead(&self, past: Option<&CallLog>) -> Option<Box<Approval>> {
        let question = match past.and_then(|past| past.approval.as_ref()) {
            Some(_) => past?.open_question()?.clone(),
            None => {
                self.note_screened(past);
                self.ask(self.checks().await.ok()??)
            }
        };
        Some(self.announce(&question))
    }

    pub async fn checks(&self) -> Result<Option<Ask>, Box<Failure>> {
        let (tool, cancel) = (self.tool(), self.pipeline.cancel());
        let decoded = caught(|| (tool.hooks().decodes)(self.input())).flatten();
        decoded.map_err(|mishap| check_failed(Status::Failed, "decoding", &mishap))?;
        self.validate().await?;

        let ruling = self.pipeline.core.policy.rule_on(tool);
        let by_policy = ruling.permission == Permission::Ask;
        let mut ask = (by_policy || tool.settings().approval)
            .then(|| Ask { reason: ruling.reason.filter(|_| by_policy).map(str::to_owned) });
        if let Some(hook) = &self.pipeline.core.before_call {
            let call = CheckedCall::new(tool.clone(), self.case.resolved.clone());
            let verdict = self.hook(1, cancel, |context| Box::pin(hook(call, context).map(Ok))).await;
            match verdict.map_err(|mishap| check_failed(Status::Denied, "the host's check", &mishap))? {
                Verdict::Allow => {}
                Verdict::Ask(reason) => ask = Some(Ask { reason: Some(reason) }),
                Verdict::Deny(message) => return Err(denied(message)),
            }
        }
        if let (None, Some(hook)) = (&ask, &tool.hooks().approval_if) {
            let asks = self.hook(1, cancel, |context| hook(self.input(), context)).await;
            let asks = asks.map_err(|mishap| check_failed(Status::Denied, "the approval check", &mishap))?;
            ask = asks.then_some(Ask { reason: None });
        }
        Ok(ask)
    }

    async fn validate(&self) -> Result<(), Box<Failure>> {
        let Some(hook) = &self.tool().hooks().validate else { return Ok(()) };
        let checked = self.hook(1, self.pipeline.cancel(), |context| hook(self.input(), context)).await;
        checked.map_err(|mishap| match &mishap {
            FunctionError::Error(error) if matches!(error.kind(), ErrorKind::Permanent | ErrorKind::Unclassified) => {
                Failure::caused_by(Status::Invalid, error.message(), &mishap)
            }
            _ => check_failed(Status::Failed, "validation", &mishap),
        })
    }

    fn approver(&self) -> Option<&Approver> {
        let own = self.pipeline.run.as_ref().and_then(|run| run.approver.as_ref());
        own.or(self.pipeline.core.approver.as_ref())
    }

    fn can_wait(&self) -> bool {
        self.pipeline.run.as_ref().is_some_and(|run| run.can_wait)
    }

    fn ask(&self, ask: Ask) -> Question {
        let (slot, environment) = (self.case.slot, &self.pipeline.environment);
        let question = Question {
            id: format!("{slot}-{}", unique_token(8)),
            reason: ask.reason,
            agent_id: environment.agent_id.clone(),
            conversation_id: environment.conversation_id.clone(),
            expires_at: self.pipeline.core.approval_expiry.map(|expiry| self.pipeline.now().after(expiry)),
        };
        self.pipeline.note(|| Fact::Asked { slot, question: question.clone() });
        question
    }

    fn announce(&self, question: &Question) -> Box<Approval> {
        let run = self.pipeline.run.as_ref().map_or_else(|| RunId::new(""), |run| RunId::clone(&run.id));
        let approval = Box::new(Approval::new(run, self.case.slot, &self.case.resolved, question.clone()));
        self.pipeline.announce(|| Event::AwaitingApproval(approval.clone()));
        approval
    }

    async fn consult(&self, approver: &Approver, approval: Approval, question: &Question) -> Result<(), Box<Failure>> {
        let approver = Arc::clone(approver);
        let answer = catching(move || approver(approval));
        let in_time = async {
            match question.expires_at {
                Some(expiry) => tokio::time::timeout(expiry.since(self.pipeline.now()), answer).await.ok(),
                None => Some(answer.await),
            }
        };
        let cancelled = || Halt::Cancelled.before_start();
        let answer = unless(self.pipeline.cancel(), in_time).await.ok_or_else(cancelled)?;
        let (mut decision, causes) = match answer {
            Some(Ok(Ok(decision))) => (decision, Vec::new()),
            Some(Ok(Err(error))) => {
                (Decision::deny("the approver failed"), [vec![error.to_string()], error.causes()].concat())
            }
            Some(Err(panic)) => (Decision::deny("the approver failed"), panic.causes()),
            None => (Decision::deny(EXPIRED), Vec::new()),
        };
        if let Some(ledger) = self.pipeline.ledger() {
            let standing = ledger.answer(self.case.slot, &question.id, decision).await;
            decision = standing.map_err(|_| Halt::Unrecorded.before_start())?;
        }
        refusal(&decision).map_err(|failure| Box::new(Failure { causes, ..*failure }))
    }
}
