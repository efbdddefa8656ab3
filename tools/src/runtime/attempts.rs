//! The attempts at a call or an undo, and the table that says when one is repeated.

use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::TryFutureExt;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::Event;
use super::direct::Begun;
use super::doubt::Doubt;
use super::guard::guarded;
use super::halt::Halt;
use super::job::Job;
use crate::journal::Fact;
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact, Timestamp};
use crate::sync::unless;
use crate::tool::{FunctionError, Pending};
use crate::{Context, ErrorKind, Status};

/// What a tool has declared about being repeated: the columns of the table.
#[derive(Clone, Copy, PartialEq)]
enum Safety {
    ReadOnly,
    Idempotent,
    Undeclared { retries_unclassified: bool },
    Other,
}

/// A cell of the table.
struct Verdict {
    impact: Impact,
    may_retry: bool,
}

fn verdict(safety: Safety, mishap: &FunctionError) -> Verdict {
    let (impact, may_retry) = match mishap {
        FunctionError::Error(error) => match (error.kind(), safety) {
            (ErrorKind::Permanent, _) => (Impact::None, false),
            (ErrorKind::Failed, Safety::ReadOnly) => (Impact::None, false),
            (ErrorKind::Failed, _) => (Impact::MayStand, false),
            (ErrorKind::Transient, _) => (Impact::None, true),
            (ErrorKind::Unclassified, Safety::Undeclared { retries_unclassified: false }) => (Impact::MayStand, false),
            (ErrorKind::Unclassified, Safety::Undeclared { .. }) => (Impact::None, !error.is_incurable()),
            (ErrorKind::Unclassified, _) => (Impact::InDoubt, !error.is_incurable()),
            (ErrorKind::Unknown, _) => (Impact::InDoubt, true),
        },
        FunctionError::Timeout(_) | FunctionError::ProcessDied => (Impact::InDoubt, true),
        FunctionError::Panic(_)
        | FunctionError::Cancelled
        | FunctionError::Unencodable(_)
        | FunctionError::Undeliverable(_) => (Impact::InDoubt, false),
        FunctionError::Undecodable(_) => (Impact::None, false),
    };
    Verdict { impact: if safety == Safety::ReadOnly { Impact::None } else { impact }, may_retry }
}

/// Where the attempts stand.
pub(super) struct Tally {
    pub made: u32,
    /// The number of the last attempt that the retry policy allows.
    pub last_allowed: u32,
    /// Attempts that the policy does not count, since the host started the call afresh.
    pub before_reopening: u32,
    /// An earlier attempt may have had its effect.
    pub doubt: Option<Doubt>,
    /// How the attempt before this process's first one ended, and whether that is still to be judged.
    pub inherited: Option<Box<Inherited>>,
    pub permit: Option<OwnedSemaphorePermit>,
    begun: Option<Begun>,
    pub started_at: Timestamp,
    /// The time spent before `resumed_at`, by earlier processes.
    pub spent: Duration,
    resumed_at: Instant,
}

pub(super) enum Inherited {
    Lost(Doubt),
    Failed(Box<Failure>),
}

impl Tally {
    pub fn new(job: &Job, before_reopening: u32) -> Self {
        Self {
            made: before_reopening,
            last_allowed: before_reopening.saturating_add(job.tool().retry().max_attempts),
            before_reopening,
            doubt: None,
            inherited: None,
            permit: None,
            begun: None,
            started_at: job.pipeline.now(),
            spent: Duration::ZERO,
            resumed_at: Instant::now(),
        }
    }

    pub fn begun(job: &Job, begun: Begun, started_at: Timestamp, resumed_at: Instant) -> Self {
        Self { made: 1, begun: Some(begun), started_at, resumed_at, ..Self::new(job, 0) }
    }

    pub fn stamp(&self, ending: &mut Ending) {
        (ending.attempts, ending.started_at) = (self.made, self.started_at);
        ending.duration = self.spent.saturating_add(self.resumed_at.elapsed());
    }
}

enum Attempted {
    Done(Payload),
    Failed(FunctionError, Option<Instant>),
    NotStarted(Halt),
}

impl Job {
    fn safety(&self) -> Safety {
        let tool = self.tool();
        if tool.is_read_only() {
            Safety::ReadOnly
        } else if tool.is_idempotent() {
            Safety::Idempotent
        } else if tool.effects().is_empty() {
            let retries_unclassified = tool.settings().retry.is_some() || self.pipeline.core.retry_undeclared;
            Safety::Undeclared { retries_unclassified }
        } else {
            Safety::Other
        }
    }

    pub async fn attempts(&self, tally: &mut Tally) -> Ending {
        let mut previous = None;
        if let Some(inherited) = tally.inherited.take() {
            match Box::pin(self.take_over(*inherited, tally)).await {
                ControlFlow::Break(ending) => return ending,
                ControlFlow::Continue(failure) => previous = Some(failure),
            }
        }
        // All but a first attempt's success is boxed, which keeps the common call's future small.
        loop {
            let flow = match self.attempt(tally).await {
                Attempted::Done(output) => return self.confirm(output, tally.made).await,
                Attempted::Failed(mishap, deadline) => {
                    let doubt = self.doubt_until(deadline);
                    Box::pin(self.after_failure(mishap, doubt, tally)).await
                }
                Attempted::NotStarted(halt) => {
                    let failure = previous.map_or_else(|| halt.before_start(), |last| halt.after(&last));
                    return Box::pin(self.give_up(failure, tally)).await;
                }
            };
            match flow {
                ControlFlow::Break(ending) => return ending,
                ControlFlow::Continue(failure) => previous = Some(failure),
            }
        }
    }

    async fn attempt(&self, tally: &mut Tally) -> Attempted {
        if let Some(Begun { context, work }) = tally.begun.take() {
            return self.see_through(|| work, &context).await;
        }
        let _permit = match tally.permit.take() {
            Some(permit) => Some(permit),
            None => self.permit().await,
        };
        if let Some(halt) = self.pipeline.halt() {
            return Attempted::NotStarted(halt);
        }
        let (slot, attempt) = (self.case.slot, tally.made.saturating_add(1));
        let context = self.context(attempt, Instant::now());
        self.pipeline.note(|| {
            let deadline = self.timeout.map(|limit| self.pipeline.now().after(limit));
            Fact::Started { slot, phase: self.phase(), attempt, deadline }
        });
        if !self.tool().is_read_only() && !self.pipeline.flush().await {
            return Attempted::NotStarted(Halt::Unrecorded);
        }
        tally.made = attempt;
        // The stored deadline is what "absent" is measured from, so nothing may be sent after it.
        let is_late = || context.deadline().is_some_and(|deadline| deadline < Instant::now());
        if self.pipeline.run.is_some() && is_late() {
            let error = crate::ToolError::transient("storing the call's start took longer than its timeout");
            return Attempted::Failed(FunctionError::Error(error), None);
        }
        if self.undoes.is_none() {
            self.pipeline.announce(|| Event::Started { slot, tool: self.tool().name().to_owned(), attempt });
        }
        self.see_through(|| self.start(context.clone()), &context).await
    }

    async fn see_through(&self, start: impl FnOnce() -> Pending<Payload>, context: &Context) -> Attempted {
        match guarded(start, context, self.bounds(self.pipeline.cancel())).await {
            Ok(output) => Attempted::Done(output),
            // A remote worker may report the deadline first, and does not know a call's own limit.
            Err(FunctionError::Timeout(limit)) => {
                Attempted::Failed(FunctionError::Timeout(self.timeout.unwrap_or(limit)), context.deadline())
            }
            Err(mishap) => Attempted::Failed(mishap, context.deadline()),
        }
    }

    fn start(&self, context: Context) -> Pending<Payload> {
        let hooks = self.tool().hooks();
        match (&self.undoes, &hooks.compensate) {
            (Some(output), Some(undo)) => {
                let nothing = |()| Payload::plain("null");
                Box::pin(undo(self.input(), output, context).map_ok(nothing))
            }
            (Some(_), None) => unreachable!("an undo is made only under a contract that compensates"),
            (None, _) => (hooks.run)(self.input(), context),
        }
    }

    async fn take_over(&self, inherited: Inherited, tally: &mut Tally) -> ControlFlow<Ending, Box<Failure>> {
        match inherited {
            Inherited::Lost(doubt) => self.pick_up(doubt, tally).await,
            Inherited::Failed(failure) if tally.made < tally.last_allowed => ControlFlow::Continue(failure),
            Inherited::Failed(failure) => ControlFlow::Break(self.give_up(failure, tally).await),
        }
    }

    /// An attempt died with its process, unless it runs elsewhere and can still be waited for.
    async fn pick_up(&self, doubt: Doubt, tally: &mut Tally) -> ControlFlow<Ending, Box<Failure>> {
        let Some(attach) = &self.tool().hooks().attach else {
            return self.after_failure(FunctionError::ProcessDied, doubt, tally).await;
        };
        match self.hook(tally.made, self.pipeline.cancel(), |context| attach(context)).await {
            Ok(output) => ControlFlow::Break(self.confirm(output, tally.made).await),
            Err(mishap) if self.timeout.is_none() => self.after_failure(mishap, self.doubt_until(None), tally).await,
            Err(mishap) => self.after_failure(mishap, doubt, tally).await,
        }
    }

    /// Breaks with the ending, or waits until the next attempt is due.
    async fn after_failure(
        &self,
        mishap: FunctionError,
        doubt: Doubt,
        tally: &mut Tally,
    ) -> ControlFlow<Ending, Box<Failure>> {
        let (safety, mut failure) = (self.safety(), Failure::of(&mishap));
        match mishap {
            FunctionError::Unencodable(_) | FunctionError::Undeliverable(_) => {
                return ControlFlow::Break(Ending::new(Impact::of_completed(self.tool()), None, Some(failure)));
            }
            FunctionError::Undecodable(_) if self.pipeline.run.is_none() => tally.made -= 1,
            _ => {}
        }
        let verdict = verdict(safety, &mishap);
        if verdict.impact == Impact::InDoubt {
            tally.doubt = Some(doubt);
        }
        if safety != Safety::Idempotent {
            failure = self.clear_doubt(failure, tally).await?;
        }
        let Some(wait) = self.backoff(&mishap, tally).filter(|_| verdict.may_retry) else {
            if let FunctionError::Error(error) = &mishap
                && let Some(wait) = error.wait()
            {
                failure.message += &format!(" (try again in {})", humantime::format_duration(wait));
            }
            if verdict.impact == Impact::MayStand {
                return ControlFlow::Break(Ending::new(Impact::MayStand, None, Some(failure)));
            }
            return ControlFlow::Break(self.give_up(failure, tally).await);
        };

        let (slot, attempt, in_doubt) = (self.case.slot, tally.made, tally.doubt.is_some());
        self.pipeline.note(|| Fact::Retrying { slot, phase: self.phase(), failure: failure.clone(), in_doubt });
        if safety != Safety::ReadOnly {
            // Or a crash during the wait would turn a known failure into doubt.
            self.pipeline.flush().await;
        }
        if self.undoes.is_none() {
            let error = || self.case.resolved.secrets().scrub(failure.message.clone());
            self.pipeline.announce(|| Event::Retrying { slot, attempt, error: error(), wait });
        }
        unless(self.pipeline.cancel(), tokio::time::sleep(wait)).await;
        ControlFlow::Continue(failure)
    }

    fn backoff(&self, mishap: &FunctionError, tally: &Tally) -> Option<Duration> {
        let retry = self.tool().retry();
        let asked = if let FunctionError::Error(error) = mishap { error.wait() } else { None };
        let wait = asked.unwrap_or_else(|| retry.delay_after(tally.made.saturating_sub(tally.before_reopening)));
        (tally.made < tally.last_allowed && wait <= retry.max_delay).then_some(wait)
    }

    async fn give_up(&self, failure: Box<Failure>, tally: &mut Tally) -> Ending {
        match self.clear_doubt(failure, tally).await {
            ControlFlow::Break(ending) => ending,
            ControlFlow::Continue(failure) => Ending::without_effect(failure),
        }
    }

    /// Checks an output against the schema and `verify`. Whatever they say, the effect was made.
    pub async fn confirm(&self, output: Payload, attempt: u32) -> Ending {
        let tool = self.tool();
        let failure = if self.undoes.is_some() {
            None
        } else if let Err(problems) = tool.schemas().check_output(&output) {
            Some(Failure::with_problems(Status::Failed, "the tool's output does not fit its schema", problems))
        } else if let Some(verify) = &tool.hooks().verify {
            let verified = Box::pin(self.hook(attempt, None, |context| verify(self.input(), &output, context))).await;
            let failed = |mishap| Failure::caused_by(Status::Failed, format!("verification failed: {mishap}"), &mishap);
            verified.err().map(failed)
        } else {
            None
        };
        Ending::new(Impact::of_completed(self.tool()), Some(output), failure)
    }
}
