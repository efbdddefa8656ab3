//! Runs a body once from the top, until it returns or has to stop.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{self, Poll, Waker};
use std::time::Duration;

use tokio::task::coop::consume_budget;
use tokio::time::{Instant, timeout_at};

use super::orders::{Obstacle, Orders};
use crate::output::Payload;
use crate::record::Failure;
use crate::runtime::call::follower::following;
use crate::runtime::call::job::Job;
use crate::runtime::call::progress::{Pause, Process};
use crate::runtime::guard::{Work, caught};
use crate::runtime::halt::Halt;
use crate::runtime::run::state::BodyOf;
use crate::sync::unless;
use crate::tool::{Environment, FunctionError};
use crate::{Context, Status, ToolError};

/// How often the journal is asked for answers while something else keeps the body from being suspended.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// How long a replayed body may rest on something of its own while the next stored result is not awaited.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) enum Stop {
    Returned(Result<Payload, Box<Failure>>),
    /// It failed so, and is to be tried again after this long. Its waits stay open.
    Retry(Box<Failure>, Duration),
    Halted(Halt),
    InDoubt,
    Paused(Pause),
}

type Returned = Result<Payload, FunctionError>;

pub(super) async fn drive(
    job: &Job,
    attempt: u32,
    process: Process,
    wait_before_retry: &(dyn Fn(&ToolError) -> Option<Duration> + Sync),
) -> Stop {
    let mut orders = Orders::new(job, process);
    let context = context(job, attempt, &orders);
    let returned =
        match halt(job).map_or_else(|| Ok(caught(|| (job.tool().hooks().run)(job.input(), context.clone()))), Err) {
            Ok(Ok(body)) => {
                let mut body = Work::new(body, &context);
                let returned = until_it_stops(job, &context, &mut body, &mut orders).await;
                // Before the body is dropped, so that its destructors start nothing.
                orders.channel.close();
                returned
            }
            Ok(Err(panic)) => Ok(Err(panic)),
            Err(stop) => Err(stop),
        };
    context.transcript().close(!matches!(returned, Ok(Ok(_))));

    let stop = match (returned, orders.left_over()) {
        (Ok(_), Some(slot)) => {
            orders.park(format!("its body ends before it has come to {slot}, which it asked for before"));
            Stop::Paused(Pause::Waiting)
        }
        (Ok(Ok(output)), None) => Stop::Returned(Ok(output)),
        (Ok(Err(error)), None) => {
            let mut failure = Failure::of(&error);
            let written = Some(context.written()).filter(|it| !it.is_empty() && failure.status == Status::Timeout);
            failure.message.extend(written.map(|written| format!("\nIts output until then:\n{}", written.trim_end())));
            job.abort_if_fatal(&error);
            match error.said().and_then(wait_before_retry) {
                Some(wait) => Stop::Retry(failure, wait),
                None => Stop::Returned(Err(failure)),
            }
        }
        (Err(stop), _) => stop,
    };
    // The call ends after all that its body has started.
    let is_over = matches!(stop, Stop::Returned(_));
    if is_over {
        orders.drop_all();
    }
    poll_fn(|cx| {
        loop {
            if is_over && orders.obstacle.is_none() {
                orders.attend();
            }
            if !orders.poll(cx) {
                return if orders.is_running() { Poll::Pending } else { Poll::Ready(()) };
            }
        }
    })
    .await;
    match (orders.obstacle.take(), job.site.fault()) {
        (_, Some(fault)) => Stop::Paused(Pause::parked(fault)),
        (Some(Obstacle::Parked(error)), _) => Stop::Paused(Pause::Parked(error)),
        (Some(Obstacle::InDoubt), _) if !matches!(stop, Stop::Halted(_)) => Stop::InDoubt,
        // A write that was dropped still waits. When it has ended, a replay comes to the same result.
        _ if is_over && orders.has_waits() => Stop::Paused(Pause::Waiting),
        _ => stop,
    }
}

fn context(job: &Job, attempt: u32, orders: &Orders<'_>) -> Context {
    let mut environment = Environment::clone(&job.site.environment);
    environment.state.insert(Arc::clone(&orders.channel));
    let run = job.site.run.as_ref().map(Arc::downgrade).unwrap_or_default();
    environment.state.insert(BodyOf { run, slot: job.draft.slot });
    let learnt = Arc::clone(&orders.learnt);
    let follower = following(&job.site, job.draft.slot, Some(move || learnt.secrets()));
    let deadline = job.timeout.and_then(|limit| Instant::now().checked_add(limit));
    job.context_in(Arc::new(environment), Some(follower), attempt, deadline)
}

fn halt(job: &Job) -> Option<Stop> {
    let halt = job.site.halt()?;
    Some(job.site.fault().map_or(Stop::Halted(halt), |fault| Stop::Paused(Pause::parked(fault))))
}

async fn until_it_stops(
    job: &Job,
    context: &Context,
    body: &mut Work<'_, Payload>,
    orders: &mut Orders<'_>,
) -> Result<Returned, Stop> {
    let waker = Waker::from(Arc::clone(&orders.channel));
    let (mut returned, mut has_roused, mut has_yielded) = (None, false, false);
    let (mut wakes_at, mut moved_at, mut looked_at) = (None, Instant::now(), Instant::now());
    loop {
        // Lets all run that can, and says whether anything did.
        let mut step = |cx: &mut task::Context<'_>| {
            let is_woken = orders.channel.take_wake(cx);
            if is_woken && let Poll::Ready(result) = body.poll(&mut task::Context::from_waker(&waker)) {
                returned = Some(result);
            }
            let has_heard = orders.hear();
            if returned.is_none() && orders.obstacle.is_none() {
                orders.attend();
            }
            returned.is_some() || orders.poll(cx) || has_heard || is_woken
        };
        let has_stirred = match wakes_at.take() {
            None => poll_fn(|cx| Poll::Ready(step(cx))).await,
            Some(at) => {
                let stirred =
                    unless(job.site.cancel(), poll_fn(|cx| if step(cx) { Poll::Ready(()) } else { Poll::Pending }));
                match at {
                    Some(at) => timeout_at(at, stirred).await.is_ok(),
                    None => stirred.await.is_some(),
                }
            }
        };
        let now = Instant::now();
        match orders.obstacle.take_if(|obstacle| matches!(obstacle, Obstacle::PastLimit(_))) {
            Some(Obstacle::PastLimit(why)) => return Ok(Err(FunctionError::Error(ToolError::failed(why)))),
            // The obstacle decides, once all that runs has ended.
            _ if orders.obstacle.is_some() => return Err(Stop::Paused(Pause::Waiting)),
            _ => {}
        }
        if let Some(result) = returned {
            return Ok(result);
        }
        halt(job).map_or(Ok(()), Err)?;
        if context.deadline().is_some_and(|deadline| deadline <= now) {
            return Ok(Err(FunctionError::Timeout(job.timeout.unwrap_or_default())));
        }
        if std::mem::take(&mut orders.has_moved) {
            (has_roused, moved_at) = (false, now);
        }

        // The body is at rest only when wakes that tokio has put off have come too.
        if has_stirred {
            has_yielded = false;
            consume_budget().await;
        } else if !std::mem::replace(&mut has_yielded, true) {
            tokio::task::yield_now().await;
        } else if orders.give_next() {
            has_yielded = false;
        } else if let Some(slot) = orders.left_over() {
            let gives_up_at = Some(moved_at + PATIENCE).filter(|_| !orders.is_busy() && orders.awaits_anything());
            if gives_up_at.is_some_and(|at| at <= now) {
                orders.park(format!("its body does not go on to {slot} as it did before"));
            } else {
                wakes_at = Some(gives_up_at.into_iter().chain(context.deadline()).min());
            }
        } else if orders.is_busy() || !orders.awaits_a_wait() {
            if orders.has_waits() && now >= looked_at + LOOK_EVERY {
                looked_at = now;
                orders.collect_answers();
            }
            let looks_at = orders.has_waits().then_some(looked_at + LOOK_EVERY);
            wakes_at = Some(looks_at.into_iter().chain(context.deadline()).min());
        } else if std::mem::take(&mut orders.has_started) {
            // An answer may have come while the body ran.
            orders.collect_answers();
        } else if !std::mem::replace(&mut has_roused, true) {
            orders.rouse_waits();
            has_yielded = false;
        } else {
            return Err(Stop::Paused(Pause::Waiting));
        }
    }
}
