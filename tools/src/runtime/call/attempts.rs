//! Where the attempts at a job stand, those of earlier owners included.

use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::job::{Job, Work};
use super::reconcile::Doubt;
use super::site::Site;
use crate::journal::{CallLog, PhaseLog};
use crate::output::Payload;
use crate::record::{Ending, Failure, Impact, Timestamp};
use crate::tool::FunctionError;

pub(super) struct Attempts {
    pub made: u32,
    /// The number of the last attempt that the retry policy allows.
    pub last_allowed: u32,
    /// Attempts that the policy does not count, since the host started the call afresh.
    pub before_reopening: u32,
    /// An earlier attempt may have had its effect.
    pub doubt: Option<Box<Doubt>>,
    /// Where an earlier owner left off. It is dealt with before any new attempt.
    pub inherited: Option<Box<Inherited>>,
    pub permit: Option<OwnedSemaphorePermit>,
    /// When the time of the next attempt began to count, if it has.
    pub counts_from: Option<Instant>,
    /// Part of that time has gone on waiting for an equal call.
    pub has_waited: bool,
    /// The thread of an attempt has outlived it, and took its permit along.
    pub left_thread: bool,
    started_at: Timestamp,
    /// The time spent before `resumed_at`, by earlier owners.
    spent: Duration,
    resumed_at: Instant,
}

pub(super) enum Inherited {
    /// The attempt's process died.
    Lost(Doubt),
    /// The attempt failed, and another was to follow.
    Failed(Box<Failure>),
    /// The call ended in doubt.
    InDoubt(Box<Ending>, Doubt),
}

impl Attempts {
    #[inline]
    pub fn new(job: &Job, past: Option<&CallLog>, permit: Option<OwnedSemaphorePermit>) -> Self {
        let now = Instant::now();
        let mut attempts = Self {
            made: 0,
            last_allowed: job.tool().retry().max_attempts,
            before_reopening: 0,
            doubt: None,
            inherited: None,
            permit,
            counts_from: Some(now),
            has_waited: false,
            left_thread: false,
            started_at: job.site.time_at(now),
            spent: Duration::ZERO,
            resumed_at: now,
        };
        if let Some(past) = past {
            attempts.go_on_from(job, past.of(job.phase()));
        }
        attempts
    }

    #[cold]
    fn go_on_from(&mut self, job: &Job, tries: &PhaseLog) {
        self.made = tries.count();
        // An interrupted read is simply made again, and uses up nothing.
        let is_afresh = matches!(job.work, Work::Call { .. });
        self.before_reopening = if is_afresh { self.made } else { tries.before_reopening };
        self.last_allowed = match job.work {
            Work::TakeOver { may_repeat: false } | Work::Reconcile => 0,
            _ => self.last_allowed.saturating_add(self.before_reopening),
        };
        let deadline = tries.attempts.last().and_then(|last| last.deadline);
        let allowed =
            tries.attempts.last().zip(deadline).map_or(Duration::ZERO, |(last, end)| end.since(last.started_at));
        if let Some(ended) = &tries.ending {
            let deadline = deadline.unwrap_or(ended.started_at.after(ended.duration));
            let doubt = Doubt::stored(&job.site, deadline, allowed, ended.thread);
            (self.made, self.started_at, self.spent) = (ended.attempts, ended.started_at, ended.duration);
            self.inherited = Some(Box::new(Inherited::InDoubt(Box::new(ended.clone()), doubt)));
        } else if let Some(last) = tries.attempts.last().filter(|_| !is_afresh && tries.is_under_way()) {
            let now = job.site.now();
            let doubt = Doubt::stored(&job.site, deadline.unwrap_or(now), allowed, None);
            (self.started_at, self.counts_from) = (began(&job.site, tries), None);
            self.spent = now.since(self.started_at);
            // Whatever is learnt about a lost attempt, it does not clear the one before it.
            let before = tries.attempts.iter().skip(tries.before_reopening as usize).nth_back(1);
            let (inherited, is_in_doubt) = match &last.failed {
                None => {
                    (Inherited::Lost(doubt), before.is_some_and(|it| it.failed.as_ref().is_none_or(|it| it.in_doubt)))
                }
                Some(failed) => (Inherited::Failed(failed.failure.clone()), failed.in_doubt),
            };
            (self.inherited, self.doubt) = (Some(Box::new(inherited)), is_in_doubt.then(|| Box::new(doubt)));
        }
    }

    /// Fills in the job's ending: from an output and the fault that was found in it, or as given.
    #[inline]
    pub fn conclude(&self, job: &mut Job, outcome: Result<(Payload, Option<Box<Failure>>), Box<Ending>>) {
        // A second look at a call adds nothing to the time that it took.
        let here = if matches!(job.work, Work::Reconcile) { Duration::ZERO } else { self.resumed_at.elapsed() };
        match outcome {
            Ok((output, failure)) => {
                let ending = &mut job.draft.ending;
                ending.impact = if job.writes { Impact::Made } else { Impact::None };
                (ending.output, ending.failure) = (Some(output), failure);
            }
            Err(ending) => {
                let undeclared =
                    ending.impact == Impact::InDoubt && job.tool().effects().is_empty() && !job.tool().is_resumable();
                job.draft.ending = Ending { undeclared, ..*ending };
            }
        }
        let ending = &mut job.draft.ending;
        (ending.attempts, ending.started_at, ending.duration) =
            (self.made, self.started_at, self.spent.saturating_add(here));
    }
}

fn began(site: &Site, tries: &PhaseLog) -> Timestamp {
    tries.attempts.get(tries.before_reopening as usize).map_or_else(|| site.now(), |first| first.started_at)
}

/// The ending of attempts that are under way and cannot be taken over.
pub(crate) fn abandoned(site: &Site, tries: &PhaseLog, why: &str) -> Ending {
    let (mut failure, in_doubt) = match tries.attempts.last().and_then(|last| last.failed.as_ref()) {
        Some(failed) => (failed.failure.clone(), failed.in_doubt),
        None => (Failure::of(&FunctionError::ProcessDied), true),
    };
    failure.message += &format!("\nIt was not tried again: {why}");
    let started_at = began(site, tries);
    let impact = if in_doubt { Impact::InDoubt } else { Impact::None };
    let (attempts, duration) = (tries.count(), site.now().since(started_at));
    Ending { attempts, started_at, duration, ..Ending::new(impact, None, Some(failure)) }
}
