//! Ends a call that has begun to wait, or has a body, and is not to go on. It needs no tool.

use std::sync::Arc;

use super::admit::revive;
use super::body::{outcome, wind_up_inside};
use super::job::Work;
use super::learnt;
use super::progress::{Pause, Process};
use super::request::{Aim, Request};
use super::site::Site;
use super::waiting::{answered, void};
use crate::Status;
use crate::journal::CallLog;
use crate::record::{Ending, Failure, Impact, RecordDraft};
use crate::runtime::error::RunError;

#[inline]
pub(super) fn may_be_needed(past: &CallLog) -> bool {
    past.forward.ending.is_none() && (past.approval.is_some() || past.wait.is_some() || past.is_resumable())
}

/// Gives nothing if the later stages can deal with the call.
pub(super) async fn close_unless_it_goes_on(
    site: &Arc<Site>,
    request: &Request<'_>,
    past: &CallLog,
    process: Process,
) -> Result<Option<Box<RecordDraft>>, Pause> {
    let slot = past.slot;
    let why = match request.aim {
        Aim::WindUp(why) => why,
        Aim::Call if past.must_go_on() => match revive(site, request, past, Work::Reconcile) {
            Ok(_) => return Ok(None),
            // Code that fits may come back, as after a deployment is reverted.
            Err(_) if past.is_resumable() && site.tools.get(&past.resolved().tool).is_some() => {
                let why = "its tool has another version now, or is no longer resumable".to_owned();
                return Err(Pause::parked(RunError::Parked(slot, why)));
            }
            Err(why) => why,
        },
        _ => return Ok(None),
    };
    void(site, slot, why).await?;
    let failure = Failure::new(Status::Cancelled, format!("cancelled while running: {why}"));
    let mut ending = match site.read(slot, answered).flatten() {
        _ if !past.forward.is_under_way() => return Ok(None),
        None if past.is_resumable() => {
            wind_up_inside(site, slot, why, process).await?;
            outcome::ending(site, slot, Err(failure))
        }
        None => return Ok(None),
        // No `verify` has seen it, but an undo will need it.
        Some(Ok(output)) => Ending::new(
            if past.is_write_under_way() { Impact::Made } else { Impact::None },
            Some(output),
            Some(failure),
        ),
        Some(Err(ending)) => *ending,
    };
    let started_at = past.forward.attempts.first().map_or_else(|| site.now(), |first| first.started_at);
    (ending.attempts, ending.started_at, ending.duration) =
        (past.forward.count(), started_at, site.now().since(started_at));
    let mut draft = request.draft(site, past.resolved()).with(ending);
    learnt::hand_over(site, &mut draft);
    Ok(Some(draft))
}
