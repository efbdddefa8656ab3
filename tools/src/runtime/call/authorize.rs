//! What stands between checked arguments and the tool: `validate`, the host's hooks and approval.

use std::sync::Arc;

use futures_util::FutureExt;

use super::job::{Job, OnCancel, Work};
use crate::journal::{CallLog, EXPIRED, Fact};
use crate::policy::{CheckedCall, Verdict};
use crate::record::{Failure, Question};
use crate::runtime::config::Approver;
use crate::runtime::guard::{catching, caught};
use crate::runtime::halt::Halt;
use crate::runtime::run::events::Event;
use crate::sync::unless;
use crate::tool::{FunctionError, unique_token};
use crate::{Approval, Decision, ErrorKind, RunId, Status};

pub(super) enum Authorized {
    Now,
    Later(Box<Approval>),
}

/// The call needs a yes.
pub(super) struct Ask {
    reason: Option<String>,
}

#[inline]
pub(super) fn is_needed(job: &Job, past: Option<&CallLog>) -> bool {
    let Work::Call { policy_asks } = job.work else { return false };
    policy_asks
        || past.is_some()
        || job.tool().hooks().validate.is_some()
        || job.tool().asks_approval()
        || !job.site.config.before_call.is_empty()
        // Arguments that do not decode must not leave a stored "started", which a crash would turn into doubt.
        || (job.writes && job.site.is_durable())
}

pub(super) async fn authorize(job: &Job, past: Option<&CallLog>) -> Result<Authorized, Box<Failure>> {
    // A stored no outranks everything, and a stored question outranks a policy that no longer asks.
    let decided = past.and_then(CallLog::decision).map(refusal).transpose()?;
    if let Some(halt) = job.site.halt() {
        return Err(halt.before_start());
    }
    let ask = checks(job).await?;
    let question = match (decided, past.and_then(CallLog::open_question), ask) {
        (Some(()), ..) | (None, None, None) => return Ok(Authorized::Now),
        (None, Some(question), _) => question.clone(),
        (None, None, Some(_)) if approver(job).is_none() && !job.site.run.as_ref().is_some_and(|run| run.can_wait) => {
            return Err(Failure::denied("the call needs approval, and there is nobody to ask"));
        }
        (None, None, Some(ask)) => note_question(job, ask),
    };
    // Stored before anyone sees it, so that an answer from another process finds it.
    if !job.site.flush().await {
        return Err(Halt::Unrecorded.before_start());
    }
    let approval = announce(job, &question);
    let Some(approver) = approver(job) else { return Ok(Authorized::Later(approval)) };
    consult(job, approver, *approval, &question).await?;
    // The world may have changed while the approver thought.
    validate(job).await?;
    Ok(Authorized::Now)
}

/// Says whether the call needs a yes. It asks nobody.
pub(super) async fn checks(job: &Job) -> Result<Option<Ask>, Box<Failure>> {
    let (tool, config) = (job.tool(), &job.site.config);
    let decoded = caught(|| tool.hooks().decoder.check(job.input()).map_err(Into::into)).flatten();
    decoded.map_err(|error| check_failed(Status::Failed, "decoding", &error))?;
    validate(job).await?;

    let mut ask = match job.work {
        Work::Call { policy_asks: true } => {
            Some(Ask { reason: config.policy.rule_on(tool, Some(job.input())).reason.map(str::to_owned) })
        }
        _ => tool.settings().approval.then_some(Ask { reason: None }),
    };
    for hook in &config.before_call {
        let call = CheckedCall::new(tool.clone(), job.draft.resolved.clone());
        let verdict = job.hook(1, OnCancel::Stop, |context| Box::pin(hook(call, context).map(Ok))).await;
        match verdict.map_err(|error| check_failed(Status::Denied, "the host's check", &error))? {
            Verdict::Allow => {}
            Verdict::Ask(reason) => ask = Some(Ask { reason: Some(reason) }),
            Verdict::Deny(message) => return Err(Failure::denied(message)),
        }
    }
    if let (None, Some(hook)) = (&ask, &tool.hooks().approval_if) {
        let asks = job.hook(1, OnCancel::Stop, |context| hook(job.input(), context)).await;
        let asks = asks.map_err(|error| check_failed(Status::Denied, "the approval check", &error))?;
        ask = asks.then_some(Ask { reason: None });
    }
    Ok(ask)
}

async fn validate(job: &Job) -> Result<(), Box<Failure>> {
    let Some(hook) = &job.tool().hooks().validate else { return Ok(()) };
    let checked = job.hook(1, OnCancel::Stop, |context| hook(job.input(), context)).await;
    checked.map_err(|error| match &error {
        FunctionError::Error(said) if !matches!(said.kind(), ErrorKind::Transient | ErrorKind::Unknown) => {
            Failure::caused_by(Status::Invalid, said.message(), &error)
        }
        _ => check_failed(Status::Failed, "validation", &error),
    })
}

/// A check that could not be made does not let the call through.
fn check_failed(status: Status, check: &str, error: &FunctionError) -> Box<Failure> {
    match error {
        FunctionError::Cancelled => Halt::Cancelled.before_start(),
        FunctionError::Undecodable(_) => Failure::of(error),
        _ => Failure::caused_by(status, format!("the call never started: {check} failed: {error}"), error),
    }
}

fn refusal(decision: &Decision) -> Result<(), Box<Failure>> {
    match decision {
        Decision::Approve => Ok(()),
        Decision::Deny(reason) => Err(Failure::denied(reason)),
        Decision::Abort(reason) => Err(Failure::denied(format_args!("the run was aborted: {reason}"))),
    }
}

fn approver(job: &Job) -> Option<&Approver> {
    job.site.run.as_ref().and_then(|run| run.approver.as_ref()).or(job.site.config.approver.as_ref())
}

pub(super) fn note_question(job: &Job, ask: Ask) -> Question {
    let (slot, site) = (job.draft.slot, &job.site);
    let question = Question {
        id: format!("{slot}-{}", unique_token(8)),
        reason: ask.reason,
        agent_id: site.environment.agent_id.clone(),
        conversation_id: site.environment.conversation_id.clone(),
        expires_at: site.config.approval_expiry.map(|expiry| site.now().after(expiry)),
    };
    site.note(|| Fact::Asked { slot, question: question.clone() });
    question
}

pub(super) fn announce(job: &Job, question: &Question) -> Box<Approval> {
    let run = job.site.run.as_ref().map_or_else(|| RunId::new(""), |run| RunId::clone(&run.id));
    let approval = Box::new(Approval::new(run, job.draft.slot, &job.draft.resolved, question.clone()));
    job.site.announce(|| Event::AwaitingApproval(approval.clone()));
    approval
}

async fn consult(job: &Job, approver: &Approver, approval: Approval, question: &Question) -> Result<(), Box<Failure>> {
    const FAILED: &str = "the approver failed";
    let (approver, place) = (Arc::clone(approver), job.site.run.as_ref().and_then(|run| run.place.as_ref()));
    if let Some(place) = place {
        place.leave();
    }
    let answer = catching(move || approver(approval));
    let in_time = async {
        match question.expires_at {
            Some(expiry) => tokio::time::timeout(job.site.time_until(expiry), answer).await.ok(),
            None => Some(answer.await),
        }
    };
    let answer = unless(job.site.cancel(), in_time).await.ok_or_else(|| Halt::Cancelled.before_start())?;
    let (mut decision, causes) = match answer {
        Some(Ok(Ok(decision))) => (decision, Vec::new()),
        Some(Ok(Err(error))) => {
            let decision = if error.is_fatal() { Decision::abort(FAILED) } else { Decision::deny(FAILED) };
            (decision, [vec![error.to_string()], error.causes()].concat())
        }
        Some(Err(panic)) => (Decision::deny(FAILED), panic.causes()),
        None => (Decision::deny(EXPIRED), Vec::new()),
    };
    if let Some(ledger) = job.site.ledger() {
        // Someone elsewhere may have answered first.
        let standing = ledger.answer(job.draft.slot, &question.id, decision).await;
        decision = standing.map_err(|_| Halt::Unrecorded.before_start())?;
    }
    refusal(&decision).map_err(|failure| Box::new(Failure { causes, ..*failure }))?;
    // Only once the yes is stored, so that waiting for others cannot make it expire.
    if let Some(place) = place {
        unless(job.site.cancel(), place.rejoin()).await.ok_or_else(|| Halt::Cancelled.before_start())?;
    }
    Ok(())
}
