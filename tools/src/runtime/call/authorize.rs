//! What stands between checked arguments and the tool: `validate`, the host's hooks and approval.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, select};

use super::job::{Job, OnCancel, Work};
use super::meaning::means_something_else;
use super::waiting::{EXPIRED, question, void};
use crate::journal::{CallLog, Fact, WaitLog};
use crate::policy::{CheckedCall, Verdict};
use crate::record::{Failure, Question, Reply};
use crate::runtime::config::Approver;
use crate::runtime::guard::{catching, caught};
use crate::runtime::halt::Halt;
use crate::runtime::run::events::Event;
use crate::sync::unless;
use crate::tool::FunctionError;
use crate::{Answer, Approval, Decision, ErrorKind, RunId, Status, Wait, WaitKind};

pub(super) enum Authorized {
    Now,
    /// With these arguments, as JSON text.
    Edited(String),
    Later,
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
    let asked = past.and_then(|past| past.approval.as_deref());
    let reply = asked.and_then(WaitLog::reply);
    reply.map(refusal).transpose()?;
    if let Some(halt) = job.site.halt() {
        return Err(halt.before_start());
    }
    let is_outdated = asked.is_some_and(|asked| means_something_else(job, &asked.question));
    if let (Some(Reply::ApproveWith(edited)), false) = (reply, is_outdated) {
        return Ok(Authorized::Edited(edited.clone()));
    }
    let ask = checks(job).await?;
    let question = match (asked, ask) {
        (Some(asked), ask) if is_outdated => {
            void(&job.site, job.draft.slot, "the tool has changed")
                .await
                .map_err(|_| Halt::Unrecorded.before_start())?;
            job.site
                .read(job.draft.slot, |log| log.decision().filter(|it| !matches!(it, Reply::Void(_))).map(refusal))
                .flatten()
                .transpose()?;
            note_question(job, ask.unwrap_or(Ask { reason: asked.question.reason.clone() }))
        }
        (Some(asked), _) if reply.is_none() => asked.question.clone(),
        (Some(_), _) | (None, None) => return Ok(Authorized::Now),
        (None, Some(_)) if approver(job).is_none() && !job.site.can_wait() => {
            return Err(Failure::denied("the call needs approval, and there is nobody to ask"));
        }
        (None, Some(ask)) => note_question(job, ask),
    };
    // Stored before anyone sees it, so that an answer from another process finds it.
    if !job.site.flush().await {
        return Err(Halt::Unrecorded.before_start());
    }
    let approval = announce(job, &question);
    let Some(approver) = approver(job) else { return Ok(Authorized::Later) };
    if let Reply::ApproveWith(edited) = consult(job, approver, *approval, &question).await? {
        return Ok(Authorized::Edited(edited));
    }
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

fn refusal(reply: &Reply) -> Result<(), Box<Failure>> {
    match reply {
        Reply::Approve | Reply::ApproveWith(_) => Ok(()),
        Reply::Deny(reason) | Reply::Cancel(reason) | Reply::Error { message: reason, .. } => {
            Err(Failure::denied(reason))
        }
        Reply::Abort(reason) => Err(Failure::denied(format_args!("the run was aborted: {reason}"))),
        Reply::Void(why) => Err(Failure::never_started(Status::Cancelled, why)),
        Reply::Expired | Reply::Value(_) => Err(Failure::denied(EXPIRED)),
    }
}

fn approver(job: &Job) -> Option<&Approver> {
    job.site.run.as_ref().and_then(|run| run.approver.as_ref()).or(job.site.config.approver.as_ref())
}

pub(super) fn note_question(job: &Job, ask: Ask) -> Question {
    let (slot, site) = (job.draft.slot, &job.site);
    let schema = Some(job.tool().input_schema().clone());
    let question = Question {
        reason: ask.reason,
        ..question(site, slot, WaitKind::Approval, site.config.approval_expiry, schema)
    };
    site.note(|| Fact::Asked { slot, question: Box::new(question.clone()) });
    question
}

pub(super) fn announce(job: &Job, question: &Question) -> Box<Approval> {
    let run = job.site.run.as_ref().map_or_else(|| RunId::new(""), |run| RunId::clone(&run.id));
    let approval = Box::new(Approval(Wait::new(run, job.draft.slot, &job.draft.resolved, question.clone())));
    job.site.announce(|| Event::AwaitingApproval(approval.clone()));
    approval
}

async fn consult(
    job: &Job,
    approver: &Approver,
    approval: Approval,
    question: &Question,
) -> Result<Reply, Box<Failure>> {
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
    let (in_time, elsewhere) = (Box::pin(in_time), Box::pin(answered_elsewhere(job)));
    let first = select(in_time, elsewhere).map(|first| if let Either::Left((own, _)) = first { own } else { None });
    let answer = unless(job.site.cancel(), first).await.ok_or_else(|| Halt::Cancelled.before_start())?;
    let (answer, causes) = match answer {
        Some(Ok(Ok(decision))) => (decision.into(), Vec::new()),
        Some(Ok(Err(error))) => {
            let decision = if error.is_fatal() { Decision::abort(FAILED) } else { Decision::deny(FAILED) };
            (decision.into(), [vec![error.to_string()], error.causes()].concat())
        }
        Some(Err(panic)) => (Decision::deny(FAILED).into(), panic.causes()),
        None => (Answer::new(Reply::Expired), Vec::new()),
    };
    let mut reply = answer.reply.clone();
    if let Some(ledger) = job.site.ledger() {
        // Someone elsewhere may have answered first.
        ledger.answer(job.draft.slot, answer).await.map_err(|_| Halt::Unrecorded.before_start())?;
        reply = job.site.read(job.draft.slot, |log| log.decision().cloned()).flatten().unwrap_or(reply);
    }
    refusal(&reply).map_err(|failure| Box::new(Failure { causes, ..*failure }))?;
    // Only once the yes is stored, so that waiting for others cannot make it expire.
    if let Some(place) = place {
        unless(job.site.cancel(), place.rejoin()).await.ok_or_else(|| Halt::Cancelled.before_start())?;
    }
    Ok(reply)
}

/// Ends when the journal has an answer that the approver did not give, as from another terminal.
async fn answered_elsewhere(job: &Job) {
    let Some(ledger) = job.site.ledger().filter(|ledger| ledger.is_durable()) else {
        return std::future::pending().await;
    };
    let mut pause = Duration::from_millis(100);
    while job.site.read(job.draft.slot, |log| log.open_question().is_some()) == Some(true) {
        tokio::time::sleep(pause).await;
        pause = (2 * pause).min(Duration::from_secs(1));
        if ledger.collect_answers().await.is_err() {
            return;
        }
    }
}
