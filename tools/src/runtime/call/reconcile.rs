//! Finds out what became of an attempt whose outcome was lost.

use std::ops::ControlFlow;
use std::time::Duration;

use tokio::time::Instant;

use super::job::{Job, OnCancel};
use super::site::Site;
use crate::journal::Phase;
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact, Timestamp};
use crate::sync::unless;
use crate::tool::{FunctionError, ThreadName};
use crate::{Reconciled, Status};

/// Stored times are rounded down, once by the database and once by whoever carried its time forward.
const ROUNDING: Duration = Duration::from_millis(2);

/// An output that has yet to be verified, or else how the job ends.
pub(super) type Outcome = Result<Payload, Box<Ending>>;

/// An attempt may have had its effect, or may yet have it.
#[derive(Clone, Copy)]
pub(super) struct Doubt {
    since: Instant,
    /// How long from then its request could still land, if anyone can tell. Until then, "absent" proves nothing.
    lasts: Option<Duration>,
}

impl Doubt {
    /// Without a deadline, the settling time counts from now.
    pub fn until(site: &Site, deadline: Option<Instant>) -> Self {
        let since = Instant::now();
        let until_deadline = deadline.map_or(Duration::ZERO, |deadline| deadline.saturating_duration_since(since));
        Self { since, lasts: Some(until_deadline.saturating_add(site.config.settling_time)) }
    }

    /// For an attempt that was `allowed` so long. A thread that outlived it could send its request until it returned.
    pub fn stored(site: &Site, deadline: Timestamp, allowed: Duration, thread: Option<ThreadName>) -> Self {
        let settling = site.config.settling_time;
        let lasts = site.time_until(deadline.after(settling).after(ROUNDING));
        // It has begun by now, so this is enough also if the clock has been set back.
        let lasts = lasts.min(allowed.saturating_add(settling).saturating_add(ROUNDING));
        let lasts = match thread {
            None => Some(lasts),
            Some(thread) => thread.returned_for().map(|time| lasts.max(settling.saturating_sub(time))),
        };
        Self { since: Instant::now(), lasts }
    }

    fn remaining(self) -> Option<Duration> {
        Some(self.lasts?.saturating_sub(self.since.elapsed()))
    }
}

/// Continues if the attempt certainly had no effect; otherwise breaks with the outcome.
pub(super) async fn reconcile(
    job: &Job,
    mut failure: Box<Failure>,
    doubt: Doubt,
    attempt: u32,
    may_wait: bool,
) -> ControlFlow<Outcome, Box<Failure>> {
    // Read before asking: an answer that was looked up too early is no better for arriving late.
    let is_early = doubt.remaining() != Some(Duration::ZERO);
    let mut answer = look_up(job, attempt).await;
    if is_early && matches!(answer, Ok(Reconciled::Absent)) {
        let has_waited = match doubt.remaining().filter(|_| may_wait) {
            Some(rest) => unless(job.site.cancel(), tokio::time::sleep(rest)).await.is_some(),
            None => false,
        };
        answer = if has_waited { look_up(job, attempt).await } else { Ok(Reconciled::Pending) };
    }
    ControlFlow::Break(Err(Box::new(match answer {
        Ok(Reconciled::Absent) => return ControlFlow::Continue(failure),
        Ok(Reconciled::Committed(output)) => return ControlFlow::Break(Ok(output)),
        Ok(Reconciled::Rejected(reason)) => Ending::without_effect(Failure::new(Status::Failed, reason)),
        Ok(Reconciled::Pending) => Ending::new(Impact::InDoubt, None, Some(failure)),
        Err(error) => {
            failure.causes.push(format!("`reconcile` failed: {error}"));
            failure.causes.extend(error.causes());
            Ending::new(Impact::InDoubt, None, Some(failure))
        }
    })))
}

async fn look_up(job: &Job, attempt: u32) -> Result<Reconciled<Payload>, FunctionError> {
    match job.tool().hooks().reconcile.as_ref().filter(|_| job.phase() == Phase::Call) {
        Some(hook) => job.hook(attempt, OnCancel::AllowGrace, |context| hook(job.input(), context)).await,
        None => Ok(Reconciled::Pending),
    }
}
