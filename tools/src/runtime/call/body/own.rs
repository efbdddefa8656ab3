//! A body's own waits, sleeps and steps. They have a slot and an ending as calls do, and no tool, policy or record.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::journal::{Fact, Phase, Role};
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact, Question, Reply, ticket};
use crate::runtime::call::progress::{Pause, Process, Progress};
use crate::runtime::call::request::Aim;
use crate::runtime::call::site::Site;
use crate::runtime::call::waiting::{answered, open, question, void};
use crate::sync::unless;
use crate::{Record, Slot, Status, ToolError, WaitKind};

/// It has ended, with a record if it is a call, or else it is paused.
pub(super) type Done = Result<Option<Record>, Pause>;

pub(super) fn done(progress: Progress) -> Done {
    match progress {
        Progress::Ended(record) => Ok(Some(record)),
        Progress::Paused(pause) => Err(pause),
    }
}

pub(super) fn end(site: &Site, slot: Slot, result: Result<Payload, Box<Failure>>) {
    let (output, failure) = result.map_or_else(|failure| (None, Some(failure)), |output| (Some(output), None));
    let ending = Ending { started_at: site.now(), ..Ending::new(Impact::None, output, failure) };
    site.note(|| Fact::Ended { slot, phase: Phase::Call, ending, undelivered: false });
}

/// The answer itself is stored already, so this needs no commit of its own.
fn end_if_answered(site: &Site, slot: Slot) -> Done {
    let outcome = site.read(slot, answered).flatten().ok_or(Pause::Waiting)?;
    end(
        site,
        slot,
        outcome.map_err(|ending| ending.failure.unwrap_or_else(|| Failure::new(Status::Cancelled, "cancelled"))),
    );
    Ok(None)
}

/// With a schema it is a wait for a value, and otherwise a timer.
pub(super) async fn wait(site: Arc<Site>, slot: Slot, lasts: Option<Duration>, schema: Option<Value>) -> Done {
    let earlier = site.read(slot, |log| log.wait.clone()).flatten();
    // One that was voided is wanted again by another try of the body.
    if earlier.as_ref().is_some_and(|asked| !matches!(asked.reply(), Some(Reply::Void(_)))) {
        return end_if_answered(&site, slot);
    }
    let Some(run) = site.run.as_ref().filter(|_| site.can_wait()) else {
        let result = match lasts.filter(|_| schema.is_none()) {
            Some(time) => unless(site.cancel(), tokio::time::sleep(time)).await.ok_or("the run was cancelled"),
            None => Err("it would have to wait, and only a run with a journal that someone resumes can"),
        };
        end(&site, slot, result.map(|()| Payload::plain("null")).map_err(|why| Failure::new(Status::Failed, why)));
        return Ok(None);
    };
    let new = question(&site, slot, if schema.is_some() { WaitKind::Value } else { WaitKind::Timer }, lasts, schema);
    let question = match earlier.map(|asked| asked.question) {
        Some(voided) => Question { id: ticket::next_id(&voided.id), ticket: voided.ticket, ..new },
        None => Question { ticket: new.schema.as_ref().map(|_| ticket::new(&run.id, &new.id)), ..new },
    };
    Err(open(&site, slot, question).await)
}

pub(super) async fn store_step(site: Arc<Site>, slot: Slot, result: Result<String, ToolError>) -> Done {
    let failure = |error: ToolError| {
        let data = serde_json::to_value(error.kind()).ok().map(Box::new);
        Box::new(Failure { data, ..*Failure::new(Status::Failed, error.message()) })
    };
    end(&site, slot, result.map(Payload::plain).map_err(failure));
    site.flush().await;
    Ok(None)
}

/// Ends whatever the slot holds, and starts nothing.
pub(super) async fn wind_up(site: Arc<Site>, slot: Slot, why: &'static str, process: Process) -> Done {
    match site.read(slot, |log| (log.role, log.call.clone(), log.wait.is_some())) {
        Some((Role::Call, call, _)) => done(process(site, Aim::WindUp(why), slot, call).await),
        Some((_, _, true)) => void(&site, slot, why).await.and_then(|()| end_if_answered(&site, slot)),
        _ => {
            end(&site, slot, Err(Failure::never_started(Status::Cancelled, why)));
            Ok(None)
        }
    }
}
