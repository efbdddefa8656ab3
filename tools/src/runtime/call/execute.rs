//! Makes the attempts at a call or an undo.

use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::TryFutureExt;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::attempts::{Attempts, Inherited};
use super::job::{Job, OnCancel, Work};
use super::reconcile::{Doubt, Outcome, reconcile};
use super::reuse::LateWrite;
use super::site::Purpose;
use super::table::{Retry, judge, judge_unstarted};
use crate::journal::{CallLog, Fact, Phase};
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact};
use crate::runtime::guard::guarded;
use crate::runtime::halt::Halt;
use crate::runtime::run::events::Event;
use crate::sync::unless;
use crate::tool::{FunctionError, Pending, ThreadFate, ThreadName};
use crate::{Context, ToolError};

/// Breaks with the outcome, or goes on to another attempt with the failure of the last.
type Next = ControlFlow<Outcome, Box<Failure>>;

/// An attempt that gave no output.
enum Setback {
    Halted(Halt),
    Failed { error: FunctionError, deadline: Option<Instant>, thread: ThreadFate, written: String },
}

/// A permit under `max_concurrency`. A thread that outlives its attempt takes it along.
struct Permit<'a>(OwnedPermit, &'a Context);
type OwnedPermit = Option<OwnedSemaphorePermit>;

impl Drop for Permit<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(permit) = self.0.take() {
            self.1.thread().hold(permit);
        }
    }
}

pub(super) async fn execute(job: &Job, attempts: &mut Attempts) -> Outcome {
    let mut last_failure = None;
    loop {
        let next = match attempts.inherited.take() {
            Some(inherited) => Box::pin(take_over(job, *inherited, attempts)).await,
            None => match attempt(job, attempts).await {
                Ok(output) => return Ok(output),
                Err(setback) => Box::pin(after_setback(job, *setback, last_failure, attempts)).await,
            },
        };
        match next {
            ControlFlow::Break(outcome) => return outcome,
            ControlFlow::Continue(failure) => last_failure = Some(failure),
        }
    }
}

async fn attempt(job: &Job, attempts: &mut Attempts) -> Result<Payload, Box<Setback>> {
    let (site, slot, phase) = (&job.site, job.draft.slot, job.phase());
    let must_queue = attempts.permit.is_none() && job.tool().permits().is_some();
    let gave_up_after = if must_queue { Box::pin(queue(job, attempts)).await.err() } else { None };
    let number = attempts.made.saturating_add(1);
    let context = job.context(number, attempts.counts_from.take().unwrap_or_else(Instant::now));
    let _permit = Permit(attempts.permit.take(), &context);
    let halted = |halt| Box::new(Setback::Halted(halt));
    let failed = |error, deadline| {
        let is_given_up = matches!(error, FunctionError::Timeout(_) | FunctionError::Cancelled);
        let written = if is_given_up { context.written() } else { String::new() };
        Box::new(Setback::Failed { error, deadline, thread: fate(job, &context), written })
    };
    let is_late = || context.deadline().is_some_and(|deadline| deadline <= Instant::now());

    site.halt().map(halted).map_or(Ok(()), Err)?;
    if let Some(ledger) = site.ledger() {
        let deadline =
            context.deadline().filter(|_| job.writes || ledger.is_durable()).map(|deadline| ledger.deadline(deadline));
        ledger.note(Fact::Started { slot, phase, attempt: number, deadline });
    }
    if let Some(limit) = gave_up_after {
        attempts.made = number;
        let (error, thread) = (FunctionError::Timeout(limit), ThreadFate::NeverStarted);
        return Err(Box::new(Setback::Failed { error, deadline: None, thread, written: String::new() }));
    }
    if job.writes && site.is_durable() {
        // Durable before the effect, or a crash would leave no trace of it.
        Box::pin(site.flush()).await;
        // The commit may have failed, and it takes long enough for the run to be cancelled meanwhile.
        site.halt().map(halted).map_or(Ok(()), Err)?;
        // The stored deadline is what "absent" is measured from, so nothing may be sent after it.
        if is_late() {
            attempts.made = number;
            let error = ToolError::transient("storing the call's start took longer than its timeout");
            return Err(failed(FunctionError::Error(error), None));
        }
    }
    attempts.made = number;
    let timeout = |reported| FunctionError::Timeout(job.timeout.unwrap_or(reported));
    if std::mem::take(&mut attempts.has_waited) && is_late() {
        return Err(failed(timeout(Duration::ZERO), None));
    }
    if phase == Phase::Call {
        site.announce(|| Event::Started { slot, tool: job.tool().name().to_owned(), attempt: number });
    }
    let result = guarded(|| start(job, context.clone()), &context, job.bounds()).await;
    context.transcript().close(result.is_err());
    result.map_err(|error| match error {
        // A remote worker may report the deadline first, and does not know a call's own limit.
        FunctionError::Timeout(reported) => failed(timeout(reported), context.deadline()),
        error => failed(error, context.deadline()),
    })
}

/// Waits for a permit. Behind a thread of its own call or run, which may never return, it waits only for the timeout.
async fn queue(job: &Job, attempts: &mut Attempts) -> Result<(), Duration> {
    let has_thread = |log: &CallLog| log.forward.has_running_thread() && log.resolved().tool == job.draft.resolved.tool;
    let is_full = job.tool().permits().is_some_and(|permits| permits.available_permits() == 0);
    let run = job.site.ledger().filter(|_| is_full && job.phase() == Phase::Undo);
    let is_behind_thread = attempts.left_thread || run.is_some_and(|run| run.read(|it| it.calls().any(has_thread)));
    let queued_at = Instant::now();
    attempts.permit = match job.timeout.filter(|_| is_behind_thread) {
        Some(limit) => tokio::time::timeout(limit, job.permit()).await.map_err(|_| limit)?,
        None => job.permit().await,
    };
    // Time in the queue does not count against the timeout.
    attempts.counts_from = attempts.counts_from.map(|from| from + queued_at.elapsed());
    Ok(())
}

/// A write's thread that runs on makes stale whatever is cached until it returns.
fn fate(job: &Job, context: &Context) -> ThreadFate {
    let fate = context.thread().fate();
    if job.writes && matches!(fate, ThreadFate::RunsOn(_)) {
        context.thread().hold(LateWrite::of(job));
    }
    fate
}

#[inline]
fn start(job: &Job, context: Context) -> Pending<Payload> {
    let hooks = job.tool().hooks();
    match (&job.work, &hooks.compensate) {
        (Work::Undo(output), Some(undo)) => {
            Box::pin(undo(job.input(), output, context).map_ok(|()| Payload::plain("null")))
        }
        (Work::Undo(_), None) => unreachable!("an undo is made only under a contract that compensates"),
        _ => (hooks.run)(job.input(), context),
    }
}

async fn take_over(job: &Job, inherited: Inherited, attempts: &mut Attempts) -> Next {
    match inherited {
        Inherited::Failed(failure) if attempts.made < attempts.last_allowed => ControlFlow::Continue(failure),
        Inherited::Failed(failure) => give_up(job, failure, Impact::None, attempts).await,
        Inherited::Lost(doubt) => {
            // An attempt dies with its process, unless it runs elsewhere and can still be waited for.
            let Some(attach) = job.tool().hooks().attach.as_ref() else {
                return after_error(job, FunctionError::ProcessDied, "", doubt, ThreadFate::None, attempts).await;
            };
            let error = match job.hook(attempts.made, OnCancel::Stop, |context| attach(context)).await {
                Ok(output) => return ControlFlow::Break(Ok(output)),
                Err(error) => error,
            };
            let doubt = if job.timeout.is_none() { Doubt::until(&job.site, None) } else { doubt };
            after_error(job, error, "", doubt, ThreadFate::None, attempts).await
        }
        Inherited::InDoubt(ended, doubt) => {
            let failure = ended.failure.clone().unwrap_or_else(|| Failure::of(&FunctionError::ProcessDied));
            // Opening a run does not wait for a lost request to settle; a rollback does.
            let may_wait = job.site.purpose == Purpose::Rollback;
            ControlFlow::Break(match reconcile(job, failure, doubt, attempts.made, may_wait).await {
                ControlFlow::Continue(failure) => Err(Box::new(Ending::without_effect(failure))),
                ControlFlow::Break(Err(found)) if found.impact == Impact::InDoubt => Err(ended),
                ControlFlow::Break(outcome) => outcome,
            })
        }
    }
}

async fn after_setback(job: &Job, setback: Setback, last: Option<Box<Failure>>, attempts: &mut Attempts) -> Next {
    match setback {
        Setback::Halted(halt) => {
            let failure = last.map_or_else(|| halt.before_start(), |last| halt.after(&last));
            give_up(job, failure, Impact::None, attempts).await
        }
        Setback::Failed { error, deadline, thread, written } => {
            job.abort_if_fatal(&error);
            after_error(job, error, &written, Doubt::until(&job.site, deadline), thread, attempts).await
        }
    }
}

/// Follows the table, and waits until the next attempt is due if there is to be one.
async fn after_error(
    job: &Job,
    error: FunctionError,
    written: &str,
    doubt: Doubt,
    thread: ThreadFate,
    attempts: &mut Attempts,
) -> Next {
    let (site, mut failure) = (&job.site, Failure::of(&error));
    if !written.is_empty() {
        failure.message.extend(["\nIts output until then:\n", written.trim_end()]);
    }
    let is_remote_thread = job.tool().settings().blocks && job.tool().hooks().attach.is_some();
    let was_given_up = matches!(error, FunctionError::Timeout(_) | FunctionError::Cancelled);
    let thread = if is_remote_thread && was_given_up { ThreadFate::RunsOn(ThreadName::REMOTE) } else { thread };
    attempts.left_thread |= matches!(thread, ThreadFate::RunsOn(_));
    let verdict = match thread {
        // It may still act at any moment, so neither `reconcile` nor another attempt can be trusted.
        ThreadFate::RunsOn(thread) if job.writes => {
            let ending = Ending::new(Impact::InDoubt, None, Some(failure));
            return ControlFlow::Break(Err(Box::new(Ending { thread: Some(thread), ..ending })));
        }
        ThreadFate::NeverStarted => {
            failure = Failure::never_started(failure.status, "no thread became free for it");
            judge_unstarted(&error)
        }
        _ => judge(job.tool(), &error, site.config.retry_undeclared),
    };
    if matches!(error, FunctionError::Undecodable(_)) {
        attempts.made -= 1;
    }
    match (verdict.impact, verdict.retry) {
        (Impact::Made, _) => {
            let output = if let FunctionError::Overruled(_, output) = error { Some(*output) } else { None };
            return ControlFlow::Break(Err(Box::new(Ending::new(Impact::Made, output, Some(failure)))));
        }
        (Impact::InDoubt, Retry::IfAbsent) => failure = reconcile(job, failure, doubt, attempts.made, true).await?,
        (Impact::InDoubt, _) => attempts.doubt = Some(Box::new(doubt)),
        (Impact::None | Impact::MayStand, _) => {}
    }

    let asked = error.said().and_then(ToolError::asked_delay);
    let policy = job.tool().retry();
    let wait = asked.unwrap_or_else(|| policy.delay_after(attempts.made.saturating_sub(attempts.before_reopening)));
    if verdict.retry == Retry::No || attempts.made >= attempts.last_allowed || wait > policy.max_delay {
        if let Some(asked) = asked {
            failure.message += &format!(" (try again in {})", humantime::format_duration(asked));
        }
        let known = if verdict.impact == Impact::MayStand { Impact::MayStand } else { Impact::None };
        return give_up(job, failure, known, attempts).await;
    }

    let (slot, phase, attempt) = (job.draft.slot, job.phase(), attempts.made);
    site.note(|| Fact::Retrying { slot, phase, failure: failure.clone(), in_doubt: attempts.doubt.is_some() });
    if job.writes {
        // Or a crash during the wait would turn a known failure into doubt.
        site.flush().await;
    }
    if phase == Phase::Call {
        site.announce(|| Event::Retrying { slot, attempt, error: job.masked(failure.message.clone()), wait });
    }
    unless(site.cancel(), tokio::time::sleep(wait)).await;
    ControlFlow::Continue(failure)
}

/// Ends with the `known` impact, once any doubt that an attempt has left is cleared.
async fn give_up(job: &Job, failure: Box<Failure>, known: Impact, attempts: &mut Attempts) -> Next {
    let found = match attempts.doubt.take() {
        Some(doubt) => reconcile(job, failure, *doubt, attempts.made, true).await,
        None => ControlFlow::Continue(failure),
    };
    let mut outcome = match found {
        ControlFlow::Continue(failure) => Err(Box::new(Ending::without_effect(failure))),
        ControlFlow::Break(outcome) => outcome,
    };
    if let (Err(ending), Impact::MayStand) = (&mut outcome, known) {
        ending.let_stand();
    }
    ControlFlow::Break(outcome)
}
