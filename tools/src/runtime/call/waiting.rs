//! Waits: storing one, and what its answer makes of the call.

use std::time::Duration;

use serde_json::Value;

use super::attempts::Attempts;
use super::job::Job;
use super::progress::Pause;
use super::reconcile::Outcome;
use super::site::Site;
use crate::journal::{CallLog, Fact, Phase};
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact, Question, Reply};
use crate::runtime::run::events::Event;
use crate::tool::unique_token;
use crate::{Answer, ErrorKind, Slot, Status, WaitKind};

pub(super) const EXPIRED: &str = "nobody answered in time";

/// A new wait of the call, which is not noted yet.
pub(super) fn question(
    site: &Site,
    slot: Slot,
    kind: WaitKind,
    lasts: Option<Duration>,
    schema: Option<Value>,
) -> Question {
    let now = site.now();
    Question {
        // It often stands in a URL's path.
        id: format!("{slot}-{}", unique_token(8)).replace('/', "_"),
        kind,
        agent_id: site.environment.agent_id.clone(),
        conversation_id: site.environment.conversation_id.clone(),
        asked_at: Some(now),
        expires_at: lasts.map(|lasts| now.after(lasts)),
        schema,
        ..Question::default()
    }
}

/// Stores the wait before anyone sees it, so that an answer from another process finds it.
pub(super) async fn open(site: &Site, slot: Slot, question: Question) -> Pause {
    site.note(|| Fact::Asked { slot, question: Box::new(question.clone()) });
    site.flush().await;
    if let Some(fault) = site.fault() {
        return Pause::parked(fault);
    }
    if let Some(wait) = site.read(slot, |log| log.shown_wait(&question)) {
        site.announce(|| Event::Waiting(Box::new(wait)));
    }
    Pause::Waiting
}

/// Voids the call's open wait, unless an answer comes first.
pub(super) async fn void(site: &Site, slot: Slot, why: &str) -> Result<(), Pause> {
    let Some(ledger) = site.ledger() else { return Ok(()) };
    ledger.answer(slot, Answer::new(Reply::Void(why.to_owned()))).await.map_err(|fault| Pause::parked(fault.into()))
}

/// The stage that takes the place of an external tool's attempts.
pub(super) async fn for_result(job: &Job, attempts: &mut Attempts) -> Result<Outcome, Pause> {
    let (site, slot) = (&job.site, job.draft.slot);
    let has_asked = site.read(slot, |log| log.wait.is_some()) == Some(true);
    match (site.halt(), site.fault()) {
        (_, Some(fault)) => return Err(Pause::parked(fault)),
        (Some(halt), _) if has_asked => void(site, slot, halt.as_str()).await?,
        (Some(halt), _) => return Ok(Err(Box::new(Ending::without_effect(halt.before_start())))),
        (None, _) if has_asked => {}
        (None, _) => {
            let (tool, attempt) = (job.tool(), attempts.made.saturating_add(1));
            let question = question(
                site,
                slot,
                WaitKind::Value,
                tool.settings().external.flatten(),
                tool.output_schema().cloned(),
            );
            site.note(|| Fact::Started { slot, phase: Phase::Call, attempt, deadline: question.expires_at });
            site.announce(|| Event::Started { slot, tool: tool.name().to_owned(), attempt });
            return Err(open(site, slot, Question { idempotency_key: Some(job.idempotency_key()), ..question }).await);
        }
    }
    site.read(slot, answered).flatten().ok_or(Pause::Waiting)
}

/// What the answer to a wait for a result makes of the call, if it has one. A write may have been
/// made by whoever saw the wait, so only their own word says that it was not.
pub(super) fn answered(log: &CallLog) -> Option<Outcome> {
    let asked = log.wait.as_ref()?;
    let (impact, status, message) = match asked.reply()? {
        Reply::Value(json) => return Some(Ok(asked.question.marked(json))),
        Reply::Expired if asked.question.kind == WaitKind::Timer => return Some(Ok(Payload::plain("null"))),
        Reply::Error { kind: ErrorKind::Permanent | ErrorKind::Transient, message } => {
            (Impact::None, Status::Failed, message.clone())
        }
        Reply::Error { kind: ErrorKind::Failed, message } => (Impact::MayStand, Status::Failed, message.clone()),
        Reply::Error { message, .. } => (Impact::InDoubt, Status::Unknown, message.clone()),
        Reply::Expired => (Impact::InDoubt, Status::Timeout, EXPIRED.to_owned()),
        Reply::Cancel(why) | Reply::Void(why) | Reply::Deny(why) | Reply::Abort(why) => {
            (Impact::InDoubt, Status::Cancelled, format!("cancelled while waiting: {why}"))
        }
        Reply::Approve | Reply::ApproveWith(_) => {
            (Impact::InDoubt, Status::Unknown, "it was answered with a decision".to_owned())
        }
    };
    let writes = log.contract.as_ref().is_some_and(|contract| !contract.is_read_only());
    Some(Err(Box::new(Ending::new(
        if writes { impact } else { Impact::None },
        None,
        Some(Failure::new(status, message)),
    ))))
}
