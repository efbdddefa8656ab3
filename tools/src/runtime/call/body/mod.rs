//! The stage that runs a resumable tool's body: its attempts, and what they come to.
//!
//! `driver` runs the body once, from the top, and `orders` keeps what it has asked for.

mod driver;
mod order;
mod orders;
pub(super) mod outcome;
mod own;
mod past;

use std::collections::BTreeSet;
use std::sync::Arc;

use tracing::Span;

use self::driver::{Stop, drive};
use super::attempts::Attempts;
use super::job::Job;
use super::learnt;
use super::progress::{Pause, Process};
use super::site::Site;
use super::undo::{undo, with_effects};
use super::verify::verify;
use crate::journal::{CallLog, Fact, History, Phase, Role};
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact, Reply};
use crate::runtime::run::events::Event;
use crate::sync::unless;
use crate::{ErrorKind, Slot, Status, ToolError};

pub(super) async fn run(job: &mut Job, attempts: &mut Attempts, process: Process) -> Result<Box<Ending>, Pause> {
    let (site, slot) = (Arc::clone(&job.site), job.draft.slot);
    let undoing = site.read(slot, |log| log.body.as_ref()?.undoing.clone()).flatten();
    let (result, may_undo) = match undoing {
        Some(failure) => (Err(failure), true),
        None => attempt_until_it_ends(job, attempts, process).await?,
    };
    if let Some(failure) = result.as_ref().err().filter(|_| may_undo && job.tool().settings().rollback_on_failure) {
        undo_inside(&site, slot, failure, process).await?;
    }
    site.fault().map_or(Ok(()), |fault| Err(Pause::parked(fault)))?;
    job.draft.ending = outcome::ending(&site, slot, result);
    learnt::hand_over(&site, &mut job.draft);
    Ok(Box::new(job.draft.ending.clone()))
}

/// With the result comes whether it is the body's own, as that of a cancelled run is not.
async fn attempt_until_it_ends(
    job: &Job,
    attempts: &mut Attempts,
    process: Process,
) -> Result<(Result<Payload, Box<Failure>>, bool), Pause> {
    let (site, slot, phase) = (&job.site, job.draft.slot, Phase::Call);
    loop {
        let permit = match attempts.permit.take() {
            None => job.permit().await,
            held => held,
        };
        // A crash or a wait leaves the attempt as it was.
        let is_under_way = |log: &CallLog| {
            log.forward.is_under_way() && log.forward.attempts.last().is_some_and(|it| it.failed.is_none())
        };
        if site.halt().is_none() && site.read(slot, is_under_way) != Some(true) {
            attempts.made = attempts.made.saturating_add(1);
            site.note(|| Fact::Started { slot, phase, attempt: attempts.made, deadline: None });
            site.announce(|| Event::Started { slot, tool: job.tool().name().to_owned(), attempt: attempts.made });
        }
        let (policy, attempt) = (job.tool().retry(), attempts.made);
        // A body does the same each time, so only an error that says so is worth another try.
        let wait_before_retry = |error: &ToolError| {
            let wait = error
                .asked_delay()
                .unwrap_or_else(|| policy.delay_after(attempt.saturating_sub(attempts.before_reopening)));
            let is_worth_it = error.kind() == ErrorKind::Transient && !error.is_fatal();
            (is_worth_it && attempt < attempts.last_allowed && wait <= policy.max_delay).then_some(wait)
        };
        match drive(job, attempt, process, &wait_before_retry).await {
            Stop::Paused(pause) => return Err(pause),
            Stop::InDoubt => return Ok((Err(Failure::new(Status::Unknown, outcome::HELD_UP)), false)),
            Stop::Halted(halt) => {
                wind_up_inside(site, slot, halt.as_str(), process).await?;
                let stopped = Failure::new(Status::Cancelled, format!("cancelled while running: {}", halt.as_str()));
                return Ok((Err(if attempt == 0 { halt.before_start() } else { stopped }), false));
            }
            Stop::Returned(Ok(output)) => {
                return Ok((verify(job, &output, attempt, &Span::current()).await.map(|()| output), true));
            }
            Stop::Returned(Err(failure)) => return Ok((Err(failure), true)),
            Stop::Retry(mut failure, wait) => {
                // A report shows it before the call has ended and handed its secrets over.
                for text in failure.causes.iter_mut().chain([&mut failure.message]) {
                    *text = job.masked(std::mem::take(text));
                }
                site.note(|| Fact::Retrying { slot, phase, failure: failure.clone(), in_doubt: false });
                site.announce(|| Event::Retrying { slot, attempt, error: failure.message.clone(), wait });
                reopen_inside(site, slot);
                drop(permit);
                unless(site.cancel(), tokio::time::sleep(wait)).await;
            }
        }
    }
}

async fn undo_inside(site: &Arc<Site>, slot: Slot, failure: &Failure, process: Process) -> Result<(), Pause> {
    let Some(ledger) = site.ledger() else { return Ok(()) };
    let effects = ledger.read(|history| with_effects(history.inside(slot).filter(|log| log.role == Role::Call)));
    if effects.is_empty() {
        return Ok(());
    }
    // Stored first, so that after a crash the body does not go on from effects that are undone.
    ledger.note(Fact::Undoing { slot, failure: Box::new(failure.clone()) });
    let undone = async { ledger.flush().await.and(undo(&site.rolling_back(), &effects, process).await) };
    undone.await.map_err(|fault| Pause::parked(fault.into()))
}

/// Ends all that the body has asked for and that has not ended, and starts nothing.
pub(crate) async fn wind_up_inside(
    site: &Arc<Site>,
    slot: Slot,
    why: &'static str,
    process: Process,
) -> Result<(), Pause> {
    let unended = |history: &History| {
        Vec::from_iter(children(history, slot).filter(|log| log.forward.ending.is_none()).map(|log| log.slot))
    };
    for inner in site.ledger().map(|ledger| ledger.read(unended)).unwrap_or_default() {
        own::wind_up(site.of_call(inner), inner, why, process).await?;
    }
    Ok(())
}

/// Lets another try of the call make again what failed without effect, unless the body has acted on that failure.
pub(crate) fn reopen_inside(site: &Site, slot: Slot) {
    let failed = |history: &History| {
        let body = history.call(slot).and_then(|log| log.body.as_deref());
        let acted_on: BTreeSet<_> = body.into_iter().flat_map(|body| body.acted_on()).collect();
        let is_due = |log: &&CallLog| match (log.role, &log.forward.ending) {
            (_, None) | (_, Some(Ending { failure: None, .. })) => false,
            (Role::Wait | Role::Sleep, _) => {
                matches!(log.wait.as_ref().and_then(|wait| wait.reply()), None | Some(Reply::Void(_)))
                    && (log.wait.is_some() || !acted_on.contains(&log.slot.number()))
            }
            _ => {
                log.own_impact() == Some(Impact::None)
                    && why_final(history, log).is_none()
                    && !acted_on.contains(&log.slot.number())
            }
        };
        Vec::from_iter(children(history, slot).filter(is_due).map(|log| log.slot))
    };
    for inner in site.ledger().map(|ledger| ledger.read(failed)).unwrap_or_default() {
        site.note(|| Fact::Reopened { slot: inner, phase: Phase::Call });
        reopen_inside(site, inner);
    }
}

/// Why a call that has failed must not be made again, whatever its effect.
pub(crate) fn why_final(history: &History, log: &CallLog) -> Option<&'static str> {
    if log.decision().is_some_and(|reply| !reply.is_yes() && !matches!(reply, Reply::Void(_))) {
        Some("its approval was refused")
    } else if log.body.as_ref().is_some_and(|body| body.undoing.is_some()) {
        Some("its inner calls have been rolled back")
    } else if log.is_resumable() && history.has_doubt_inside(log.slot) {
        Some("one of its inner calls is in doubt")
    } else {
        None
    }
}

fn children(history: &History, slot: Slot) -> impl Iterator<Item = &CallLog> {
    history.inside(slot).filter(move |log| log.slot.parent() == Some(slot))
}
