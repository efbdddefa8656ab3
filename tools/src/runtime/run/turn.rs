//! A turn: which stored turn it is, which of its calls overlap, and what it comes to.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, stream};

use super::retry;
use super::state::{Cursor, RunState};
use crate::journal::{CallLog, Fact, History, Phase};
use crate::record::{Ending, RecordDraft, ResolvedCall};
use crate::runtime::call::attempts::abandoned;
use crate::runtime::call::progress::{Pause, Progress};
use crate::runtime::call::request::{Aim, Request};
use crate::runtime::call::review::withhold;
use crate::runtime::call::site::{Purpose, Site};
use crate::runtime::call::{ahead, process};
use crate::runtime::error::{DispatchError, RunError};
use crate::sync::lock;
use crate::{Call, Record, Slot, Tool, Wait};

/// What a turn came to.
#[derive(Debug, Clone)]
#[must_use]
pub enum Dispatched {
    /// One record for each call, in call order.
    Done(Vec<Record>),
    /// The turn is suspended. [Answer](crate::Journal::answer) these, of any depth, then [resume](crate::Run::resume) the run.
    Waiting(Vec<Wait>),
}

impl Dispatched {
    /// The records, for a host that expects no wait. Only a runtime with a journal
    /// suspends a turn, which is then [`RunError::Waiting`].
    pub fn into_records(self) -> Result<Vec<Record>, RunError> {
        match self {
            Self::Done(records) => Ok(records),
            Self::Waiting(waits) => Err(RunError::Waiting(waits)),
        }
    }
}

type Turn = Vec<(Slot, Call)>;

pub(super) async fn dispatch(run: &Arc<RunState>, calls: &[Call]) -> Result<Dispatched, DispatchError> {
    let site = begin(run).await;
    let (iteration, turn) = loop {
        let Cursor { delivered, walked_away } = *lock(&run.cursor);
        let iteration = delivered.saturating_add(1);
        let failed = |error| undispatched(run, &site, &numbered(iteration, calls.iter().cloned()), error);
        let stored = stored_turn(run, iteration).map_err(failed)?;
        // A turn without calls is not stored, but it still tells of a run that cannot go on.
        if calls.is_empty() {
            return Ok(Dispatched::Done(Vec::new()));
        }
        if stored.is_empty() {
            run.check_equipped().map_err(failed)?;
            break (iteration, store_turn(run, iteration, calls));
        }
        match first_difference(&stored, calls, iteration) {
            // The stored calls run, under the ids that the provider has given this time.
            None => {
                let turn = stored.into_iter().zip(calls).map(|((slot, call), new)| (slot, call.with_id_of(new)));
                break (iteration, turn.collect());
            }
            Some(_) if walked_away => Box::pin(wind_up(&site, &stored, "the caller moved on")).await,
            Some(slot) => return Err(failed(RunError::CallChanged(slot))),
        }
        *lock(&run.cursor) = Cursor { delivered: iteration, walked_away: false };
    };
    lock(&run.cursor).walked_away = true;
    advance(run, iteration, finish_turn(run, &site, &turn).await)
}

pub(super) async fn resume(run: &Arc<RunState>) -> Result<Dispatched, DispatchError> {
    let site = begin(run).await;
    let (last, turn, earlier) = run.ledger.read(|history| {
        let last = history.turns();
        (
            last,
            owned(history.turn(last)),
            owned(history.unended().filter(|log| log.slot.iteration() < last && !log.slot.is_inner())),
        )
    });
    let failed = |error| undispatched(run, &site, &turn, error);
    stored_turn(run, last).map_err(failed)?;
    if !earlier.is_empty()
        && let waiting @ Dispatched::Waiting(_) =
            finish_turn(run, &site, &earlier).await.map_err(|earlier| failed(earlier.error))?
    {
        return Ok(waiting);
    }
    advance(run, last, finish_turn(run, &site, &turn).await)
}

pub(super) async fn retry(run: &Arc<RunState>, slot: Slot) -> Result<Dispatched, DispatchError> {
    let site = begin(run).await;
    let Some(call) = site.read(slot, |log| log.role).and(site.read(slot.root(), |log| log.call.clone())) else {
        return Err(undispatched(run, &site, &[], RunError::NotRetryable(slot, "there is no such call")));
    };
    let turn = [(slot.root(), call)];
    let usable = stored_turn(run, u32::MAX).and_then(|_| run.check_equipped());
    usable.map_err(|error| undispatched(run, &site, &turn, error))?;
    if let Some(why) = retry::obstacle(&site, slot) {
        let records = process_turn(&site, &turn).await.unwrap_or_default();
        return Err(DispatchError { error: RunError::NotRetryable(slot, why), records });
    }
    retry::reopen(&site, slot);
    finish_turn(run, &site, &turn).await
}

/// Waits for the turn before, and for any of its writes that run on.
#[inline]
async fn begin(run: &Arc<RunState>) -> Arc<Site> {
    let turn = Arc::clone(&run.turn).lock_owned().await;
    Site::in_run(run, run.current_tools(), Purpose::Calls, Some(turn))
}

/// Ends those of the calls that have not ended, and starts none.
pub(super) async fn wind_up(site: &Arc<Site>, calls: &[(Slot, Call)], why: &'static str) {
    for (slot, call) in calls {
        process(site, &Request::new(Aim::WindUp(why), *slot, call)).await;
    }
}

pub(super) fn owned<'a>(logs: impl Iterator<Item = &'a CallLog>) -> Turn {
    logs.map(|log| (log.slot, log.call.clone())).collect()
}

fn numbered(iteration: u32, calls: impl IntoIterator<Item = Call>) -> Turn {
    calls.into_iter().zip(0..).map(|(call, position)| (Slot::new(iteration, position), call)).collect()
}

/// The calls that are stored under this number, unless such a turn may be neither run nor replayed.
fn stored_turn(run: &RunState, iteration: u32) -> Result<Turn, RunError> {
    run.ledger.read_sound(|history| match (history.rollback_began_at, &history.aborted) {
        (Some(_), _) => Err(RunError::RolledBack),
        (None, Some((_, reason))) if iteration > history.turns() => Err(RunError::Aborted(reason.clone())),
        _ => Ok(owned(history.turn(iteration))),
    })?
}

fn first_difference(stored: &Turn, calls: &[Call], iteration: u32) -> Option<Slot> {
    let position = stored.iter().zip(calls).take_while(|((_, stored), call)| stored.stands_for(call)).count();
    (position < stored.len().max(calls.len())).then_some(Slot::new(iteration, position as u32))
}

/// What is past a limit is stored as refused, so a replay refuses it too, and without its bulk.
fn store_turn(run: &RunState, iteration: u32, calls: &[Call]) -> Turn {
    let (limits, count) = (&run.config.limits, calls.len());
    let too_many = || {
        format!("no call ran: the turn has {count} calls, and the limit `calls_per_turn` is {}", limits.calls_per_turn)
    };
    let calls = calls.iter().map(|call| call.within(limits));
    let calls: Vec<_> =
        calls.map(|call| if count > limits.calls_per_turn { call.refused(too_many()) } else { call }).collect();
    let turn = numbered(iteration, calls.iter().cloned());
    if let Some(given) = lock(&run.narrowed).take() {
        run.ledger.note(Fact::Given(given));
    }
    run.ledger.note(Fact::Turn { calls });
    turn
}

fn advance(
    run: &RunState,
    iteration: u32,
    finished: Result<Dispatched, DispatchError>,
) -> Result<Dispatched, DispatchError> {
    let is_suspended = match &finished {
        Ok(dispatched) => matches!(dispatched, Dispatched::Waiting(_)),
        Err(failed) => matches!(failed.error, RunError::Missing(..) | RunError::Parked(..)),
    };
    *lock(&run.cursor) = Cursor { delivered: iteration.saturating_sub(u32::from(is_suspended)), walked_away: false };
    finished
}

async fn finish_turn(run: &RunState, site: &Arc<Site>, turn: &[(Slot, Call)]) -> Result<Dispatched, DispatchError> {
    let ledger = &run.ledger;
    let has_ended = |history: &History, slot| history.call(slot).is_some_and(|log| log.forward.ending.is_some());
    if let Err(missing) = run.check_equipped()
        && !ledger.read(|history| turn.iter().all(|(slot, _)| has_ended(history, *slot)))
    {
        return Err(undispatched(run, site, turn, missing));
    }
    // Failures of the journal are gathered at the end. Until then they make each call refuse to start.
    if ledger.is_durable() {
        Box::pin(ledger.collect_answers()).await.ok();
    }
    loop {
        let answered = ledger.is_durable().then(|| ledger.read(|history| history.answered));
        let processed = process_turn(site, turn).await;
        let stopped = ledger.flush().await.err().map(RunError::from).or_else(|| {
            let aborted = ledger.read(|history| history.aborted.clone());
            let is_affected =
                |at: Slot| processed.is_err() || turn.iter().any(|(slot, _)| slot.iteration() >= at.iteration());
            aborted.filter(|(at, _)| is_affected(*at)).map(|(_, reason)| RunError::Aborted(reason))
        });
        let dispatched = match (processed, stopped) {
            (Ok(records), None) => Dispatched::Done(records),
            (Ok(records), Some(error)) => return Err(DispatchError { error, records }),
            (Err(Pause::Parked(error)), _) => return Err(undispatched(run, site, turn, *error)),
            // Nobody can answer any more. In the next round those calls are refused, and so get their records.
            (Err(Pause::Waiting), Some(_)) => continue,
            // One call has collected an answer that another, which had stopped already, was waiting for.
            (Err(Pause::Waiting), None) if answered != Some(ledger.read(|history| history.answered)) => continue,
            (Err(Pause::Waiting), None) => Dispatched::Waiting(ledger.read(|history| waits_of(history, turn))),
        };
        // An answer that was collected for another turn has yet to be acted on.
        if answered.is_some() && ledger.read(|history| history.unended().all(|log| is_in(turn, log))) {
            ledger.note_caught_up();
        }
        return Ok(dispatched);
    }
}

fn is_in(turn: &[(Slot, Call)], log: &CallLog) -> bool {
    turn.binary_search_by_key(&log.slot.root(), |(slot, _)| *slot).is_ok()
}

fn waits_of(history: &History, turn: &[(Slot, Call)]) -> Vec<Wait> {
    history
        .open_questions()
        .filter(|(log, _)| is_in(turn, log))
        .map(|(log, question)| log.shown_wait(question))
        .collect()
}

/// Calls that may overlap form a group, and each group waits for the one before.
async fn process_turn(site: &Arc<Site>, turn: &[(Slot, Call)]) -> Result<Vec<Record>, Pause> {
    let (mut records, mut pause) = (Vec::with_capacity(turn.len()), None);
    let plan = |at: usize| {
        let mut request = Request::new(Aim::Call, turn[at].0, &turn[at].1);
        let overlaps = turn.len() > 1 && request.planned(site).is_none_or(Tool::is_concurrent);
        (request, overlaps)
    };
    let mut rest = (0..turn.len()).map(plan).peekable();
    while let Some((first, overlaps)) = rest.next_if(|_| pause.is_none()) {
        let mut gather = |progress| match progress {
            Progress::Ended(record) => records.push(record),
            Progress::Paused(Pause::Waiting) => drop(pause.get_or_insert(Pause::Waiting)),
            Progress::Paused(parked) => pause = Some(parked),
        };
        let beside = std::iter::from_fn(|| overlaps.then(|| rest.next_if(|(_, overlaps)| *overlaps))?);
        let mut group: Vec<_> = beside.map(|(request, _)| request).collect();
        if group.is_empty() {
            gather(process(site, &first).await);
        } else {
            group.insert(0, first);
            Box::pin(process_together(site, group)).await.into_iter().for_each(gather);
        }
    }
    while let Some((request, _)) = rest.next_if(|_| matches!(pause, Some(Pause::Waiting))) {
        Box::pin(ahead::ask(site, Request { aim: Aim::AskAhead, ..request })).await;
    }
    pause.map_or(Ok(records), Err)
}

async fn process_together(site: &Arc<Site>, group: Vec<Request<'_>>) -> Vec<Progress> {
    let calls: Vec<_> = group.iter().map(|request| process(site, request).boxed()).collect();
    // Unordered, so that a slow call does not keep later ones out.
    let mut all: Vec<_> =
        stream::iter(calls).buffer_unordered(site.config.limits.overlapping_calls.max(1)).collect().await;
    all.sort_by_key(|progress| if let Progress::Ended(record) = progress { Some(record.slot()) } else { None });
    all
}

/// A turn that cannot be run still has a record for each call. None of them is an ending.
#[cold]
fn undispatched(run: &RunState, site: &Site, turn: &[(Slot, Call)], error: RunError) -> DispatchError {
    // What the run knows of a call still stands: it must not look as if nothing had happened.
    let known = |slot: Slot, call: &Call| {
        let log = site.past(slot).filter(|log| log.call.stands_for(call))?;
        let under_way = || log.is_write_under_way().then(|| abandoned(site, &log.forward, error.for_model()));
        let mut record = log.record_of(log.forward.ending.clone().or_else(under_way)?, Phase::Call, call.id());
        // It has not passed the host's `after_call` here, so the model does not see it.
        if !run.config.after_call.is_empty() {
            withhold(&mut record);
        }
        Some(record)
    };
    let unseen = |slot: Slot, call: &Call| {
        let resolved = ResolvedCall::unresolved(call.name(), run.config.limits.output_chars);
        let ending = Ending { started_at: site.now(), ..Ending::without_effect(error.to_failure()) };
        Record::new(RecordDraft::new(call.id(), slot, resolved).with(ending))
    };
    let records = turn.iter().map(|(slot, call)| known(*slot, call).unwrap_or_else(|| unseen(*slot, call))).collect();
    DispatchError { error, records }
}
