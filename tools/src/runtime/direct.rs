//! The shortcut for the commonest call: outside a run, valid, with no stage but the tool itself.
//!
//! It starts the first attempt and polls it once. A good output becomes the record at once; anything
//! else is handed, as it stands, to the ordinary stages.

use std::sync::Arc;
use std::task::{self, Poll, Waker};

use tokio::time::Instant;
use tracing::level_filters::LevelFilter;

use super::Core;
use super::attempts::Tally;
use super::guard::{Work, caught};
use super::job::Job;
use super::pipeline::{Case, Pipeline};
use crate::output::Payload;
use crate::policy::Permission;
use crate::record::{Ending, Impact, Timestamp};
use crate::sync::{BoxFuture, run_on};
use crate::tool::{Attempt, FunctionError, Hooks, KeySeed, Pending};
use crate::{Context, Record, Slot, Tool};

#[expect(clippy::large_enum_variant, reason = "the record is what the shortcut is for")]
pub(super) enum Direct {
    /// The sinks have yet to get it.
    Ended(Record),
    HandedOver(BoxFuture<'static, Record>),
    /// Nothing has run.
    NotTaken,
}

/// A first attempt that is under way or has failed.
pub(super) struct Begun {
    pub context: Context,
    pub work: Pending<Payload>,
}

impl Core {
    /// Whether every stage but the attempt and the two schemas does nothing for this tool.
    pub(super) fn is_plain(&self, tool: &Tool) -> bool {
        // No `..` here: a new hook or setting does not compile until it is decided whether the shortcut may skip it.
        let Hooks { validate, verify, approval_if: _, run: _, decodes: _, compensate: _, reconcile: _, attach: _ } =
            tool.hooks();
        let Self {
            before_call,
            after_call,
            journal,
            policy,
            environment,
            // Applied on the shortcut too.
            tools: _,
            plain: _,
            limits: _,
            sinks: _,
            // Of use only to a stage that is ruled out below, or after a failure, which is handed over.
            approver: _,
            approval_expiry: _,
            cache: _,
            repair: _,
            retry_undeclared: _,
            require_effects: _,
            trace_values: _,
            grace: _,
            settling_time: _,
        } = self;
        let has_stage = validate.is_some()
            || verify.is_some()
            || tool.asks_approval()
            || tool.cache_ttl().is_some()
            || tool.permits().is_some()
            || tool.schemas().has_secrets()
            || before_call.is_some()
            || after_call.is_some()
            || (!tool.is_read_only() && (journal.is_some() || !tool.tags().is_empty()));
        let is_free = policy.permission(tool) == Permission::Allow
            && policy.caps(tool).next().is_none()
            && environment.objection(tool).is_none();
        is_free && !has_stage
    }
}

impl Pipeline {
    pub fn directly(self: &Arc<Self>, name: &str, arguments: &str) -> Direct {
        let may_be_traced = LevelFilter::current() >= LevelFilter::INFO;
        let found = self.tools.resolve_exactly(name).filter(|found| self.core.plain[found.position] && !may_be_traced);
        let Some((tool, position)) = found.map(|found| (found.tool, found.position)) else { return Direct::NotTaken };
        if !tool.schemas().surely_admits(arguments, &self.core.limits) {
            return Direct::NotTaken;
        }

        let (began, key) = (Instant::now(), KeySeed::unique());
        let started_at = Timestamp::at(began);
        let context = Context::new(Attempt {
            environment: Arc::clone(&self.environment),
            iteration: Slot::FIRST.iteration,
            number: 1,
            deadline: tool.timeout().and_then(|limit| began.checked_add(limit)),
            key: key.clone(),
            progress: None,
        });
        let work = match poll_once(|| (tool.hooks().run)(arguments, context.clone()), &context) {
            Ok(Ok(output)) if tool.schemas().check_output(&output).is_ok() => {
                let ending = Ending::new(Impact::of_completed(tool), Some(output), None);
                let ending = Ending { attempts: 1, started_at, duration: began.elapsed(), ..ending };
                return Direct::Ended(Record::new(
                    None,
                    Slot::FIRST,
                    self.resolved(tool, Some(arguments.to_owned())),
                    ending,
                ));
            }
            Ok(result) => Box::pin(std::future::ready(result)),
            Err(pending) => pending,
        };

        let case = Case { slot: Slot::FIRST, id: None, resolved: self.resolved(tool, Some(arguments.to_owned())) };
        let job = Job::with_key(self, position, case, tool.timeout(), key);
        let tally = Tally::begun(&job, Begun { context, work }, started_at, began);
        let rest = job.conclude(tally);
        Direct::HandedOver(if tool.is_read_only() { Box::pin(rest) } else { Box::pin(run_on(rest)) })
    }
}

/// Gives the future back if it is pending. Whoever polls it next registers a real waker.
#[inline]
fn poll_once(
    start: impl FnOnce() -> Pending<Payload>,
    context: &Context,
) -> Result<Result<Payload, FunctionError>, Pending<Payload>> {
    let mut work = match caught(start) {
        Ok(future) => Work::new(future, context),
        Err(panic) => return Ok(Err(panic)),
    };
    match work.poll(&mut task::Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => Ok(result),
        Poll::Pending => Err(work.into_future()),
    }
}
