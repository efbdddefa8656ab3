//! Finding out what became of an attempt whose outcome was lost.

use std::ops::ControlFlow;
use std::time::Duration;

use tokio::time::Instant;

use super::attempts::Tally;
use super::job::Job;
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact, Timestamp};
use crate::sync::unless;
use crate::tool::FunctionError;
use crate::{Reconciled, Status};

/// An attempt may have had its effect, or may yet have it.
#[derive(Clone, Copy)]
pub(super) struct Doubt {
    since: Instant,
    /// How long from then its request could still land. Until then, "absent" proves nothing.
    lasts: Duration,
}

impl Doubt {
    fn remaining(self) -> Duration {
        self.lasts.saturating_sub(self.since.elapsed())
    }
}

impl Job {
    /// Without a deadline, the settling time counts from now.
    pub fn doubt_until(&self, deadline: Option<Instant>) -> Doubt {
        let since = Instant::now();
        let until_deadline = deadline.map_or(Duration::ZERO, |deadline| deadline.saturating_duration_since(since));
        Doubt { since, lasts: until_deadline.saturating_add(self.pipeline.core.settling_time) }
    }

    pub fn doubt_until_stored(&self, deadline: Timestamp) -> Doubt {
        // A millisecond more, since stored times are rounded down.
        let settled = deadline.after(self.pipeline.core.settling_time).after(Duration::from_millis(1));
        Doubt { since: Instant::now(), lasts: settled.since(self.pipeline.now()) }
    }

    /// Continues if there is no doubt, or none any more because nothing happened.
    pub async fn clear_doubt(&self, failure: Box<Failure>, tally: &mut Tally) -> ControlFlow<Ending, Box<Failure>> {
        let Some(doubt) = tally.doubt.take() else { return ControlFlow::Continue(failure) };
        self.reconcile(failure, doubt, tally.made, true).await
    }

    /// Continues if the call is certainly absent; otherwise breaks with its ending.
    pub async fn reconcile(
        &self,
        mut failure: Box<Failure>,
        doubt: Doubt,
        attempt: u32,
        may_wait: bool,
    ) -> ControlFlow<Ending, Box<Failure>> {
        let early = doubt.remaining();
        let mut answer = self.look_up(attempt).await;
        if matches!(answer, Ok(Reconciled::Absent)) && !early.is_zero() {
            let settled = tokio::time::sleep(doubt.remaining());
            let has_waited = may_wait && unless(self.pipeline.cancel(), settled).await.is_some();
            answer = if has_waited { self.look_up(attempt).await } else { Ok(Reconciled::Pending) };
        }
        ControlFlow::Break(match answer {
            Ok(Reconciled::Absent) => return ControlFlow::Continue(failure),
            Ok(Reconciled::Committed(output)) => self.confirm(output, attempt).await,
            Ok(Reconciled::Rejected(reason)) => Ending::without_effect(Failure::new(Status::Failed, reason)),
            Ok(Reconciled::Pending) => Ending::new(Impact::InDoubt, None, Some(failure)),
            Err(mishap) => {
                failure.causes.push(format!("`reconcile` failed: {mishap}"));
                failure.causes.extend(mishap.causes());
                Ending::new(Impact::InDoubt, None, Some(failure))
            }
        })
    }

    async fn look_up(&self, attempt: u32) -> Result<Reconciled<Payload>, FunctionError> {
        match &self.tool().hooks().reconcile {
            // Asked even in a cancelled run: what became of the call matters most then.
            Some(hook) if self.undoes.is_none() => {
                self.hook(attempt, None, |context| hook(self.input(), context)).await
            }
            _ => Ok(Reconciled::Pending),
        }
    }
}
