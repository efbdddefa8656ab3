//! A call or an undo that has been admitted: it has a tool and checked arguments.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::follower::follower;
use super::learnt;
use super::request::Request;
use super::site::{Purpose, Site};
use crate::effect::Effects;
use crate::journal::{CallLog, Fact, Phase};
use crate::json::fingerprint;
use crate::output::Payload;
use crate::record::{Ending, Failure, RecordDraft};
use crate::runtime::guard::{Bounds, after_grace, guarded};
use crate::sync::unless;
use crate::tool::{
    Attempt, DEFAULT_TIMEOUT, Environment, Follower, FunctionError, KeySeed, Pending, Resolved, Transcript,
};
use crate::{Context, Tool};

pub(crate) struct Job {
    pub site: Arc<Site>,
    pub draft: Box<RecordDraft>,
    /// The tool's place in the site's set.
    position: usize,
    /// Those of this call, which may be fewer than the tool declares.
    effects: Effects,
    /// The limit on an attempt.
    pub timeout: Option<Duration>,
    /// The limit on a hook, which arguments cannot shorten.
    hook_timeout: Option<Duration>,
    key: KeySeed,
    /// It may have an effect.
    pub writes: bool,
    pub work: Work,
}

/// What is left to do for a job.
pub(crate) enum Work {
    Call {
        policy_asks: bool,
    },
    /// Earlier attempts are taken over. It was authorized before those.
    TakeOver {
        may_repeat: bool,
    },
    Reconcile,
    /// With the output of the call that it undoes.
    Undo(Box<Payload>),
}

/// What cancelling the run does to a hook.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnCancel {
    Stop,
    /// For those that tell what became of an effect, which matters most in a cancelled run.
    AllowGrace,
}

/// The record of a call that ends here, without an attempt.
#[cold]
pub(super) fn refused(site: &Site, draft: Box<RecordDraft>, failure: Box<Failure>) -> Box<RecordDraft> {
    draft.with(Ending { started_at: site.now(), ..Ending::without_effect(failure) })
}

impl Job {
    #[inline]
    pub fn new(
        site: &Arc<Site>,
        request: &Request<'_>,
        found: Resolved<'_>,
        mut draft: Box<RecordDraft>,
        work: Work,
    ) -> Self {
        let (Resolved { tool, position, .. }, phase) = (found, request.phase());
        let key = match (&site.run, request.call) {
            (Some(run), Some(call)) => {
                let (run, call, slot) = (Arc::clone(&run.id), call.clone(), request.slot);
                // Stored format: services and `reconcile` know a lost call by this key.
                KeySeed::Derived(Arc::new(move || {
                    let key = fingerprint(&[run.scope(), run.id(), &slot.to_string(), &call.fingerprint()]);
                    if phase == Phase::Undo { fingerprint(&["undo", &key]) } else { key }
                }))
            }
            _ => KeySeed::unique(),
        };
        let hook_timeout = request.timeout().filter(|_| phase == Phase::Call).or(tool.timeout());
        let timeout = match phase {
            Phase::Call => tool.timeout_within(hook_timeout, draft.resolved.input()),
            Phase::Undo => hook_timeout,
        };
        let hook_timeout = hook_timeout.or(tool.is_resumable().then_some(DEFAULT_TIMEOUT));
        let (effects, writes) = (Effects::of(tool.effects()), !tool.is_read_only());
        draft.only_reads = !writes;
        Self { site: Arc::clone(site), draft, position, effects, timeout, hook_timeout, key, writes, work }
    }

    #[inline]
    pub fn tool(&self) -> &Tool {
        self.site.tools.at(self.position).with_only(self.effects)
    }

    /// Whether it waits for someone else to supply its result. An undo and `reconcile` are the tool's own.
    #[inline]
    pub fn is_made_elsewhere(&self) -> bool {
        self.tool().is_external() && matches!(self.work, Work::Call { .. } | Work::TakeOver { .. })
    }

    pub fn idempotency_key(&self) -> String {
        self.key.to_key()
    }

    pub fn input(&self) -> &str {
        self.draft.resolved.input()
    }

    pub fn phase(&self) -> Phase {
        Phase::of(self.draft.is_undo)
    }

    /// A text of the call as it may be shown outside its record.
    pub fn masked(&self, text: String) -> String {
        let learnt = self.tool().is_resumable().then(|| learnt::so_far(&self.site, self.draft.slot)).flatten();
        learnt.unwrap_or_else(|| self.draft.resolved.secrets().into()).scrub(text)
    }

    #[inline]
    pub fn context(&self, attempt: u32, now: Instant) -> Context {
        self.context_until(attempt, self.timeout.and_then(|limit| now.checked_add(limit)))
    }

    #[inline]
    fn context_until(&self, attempt: u32, deadline: Option<Instant>) -> Context {
        let follower = follower(&self.site, self.draft.slot, &self.draft.resolved);
        let Site { config, tools, environment, .. } = &*self.site;
        let environment =
            if self.tool().searches() { config.for_search(tools, environment) } else { Arc::clone(environment) };
        self.context_in(environment, follower, attempt, deadline)
    }

    #[inline]
    pub fn context_in(
        &self,
        environment: Arc<Environment>,
        follower: Option<Arc<dyn Follower>>,
        attempt: u32,
        deadline: Option<Instant>,
    ) -> Context {
        let RecordDraft { id, slot, resolved, .. } = &*self.draft;
        Context::new(Attempt {
            environment,
            tool: resolved.tool.clone(),
            call_id: id.clone(),
            iteration: slot.iteration(),
            number: attempt,
            deadline,
            key: self.key.clone(),
            transcript: Transcript::new(follower, resolved.shown_chars),
        })
    }

    pub fn bounds(&self) -> Bounds<'_> {
        Bounds { timeout: self.timeout, cancel: self.site.cancel(), grace: self.site.config.grace }
    }

    /// Runs a hook as an attempt is run: under the tool's timeout and a panic guard.
    pub async fn hook<T>(
        &self,
        attempt: u32,
        on_cancel: OnCancel,
        start: impl FnOnce(Context) -> Pending<T>,
    ) -> Result<T, FunctionError> {
        let context =
            self.context_until(attempt, self.hook_timeout.and_then(|limit| Instant::now().checked_add(limit)));
        let bounds = Bounds { timeout: self.hook_timeout, ..self.bounds() };
        let start = || start(context.clone());
        let result = match on_cancel {
            OnCancel::Stop => guarded(start, &context, bounds).await,
            OnCancel::AllowGrace => {
                let work = guarded(start, &context, Bounds { cancel: None, ..bounds });
                after_grace(bounds.cancel, bounds.grace, work).await.unwrap_or(Err(FunctionError::Cancelled))
            }
        };
        context.transcript().close(result.is_err());
        result.inspect_err(|error| self.abort_if_fatal(error))
    }

    /// Noted before the call's ending, so that no journal has the one without the other.
    pub fn abort_if_fatal(&self, error: &FunctionError) {
        if error.is_fatal() && self.site.purpose != Purpose::Rollback {
            let reason = || self.masked(format!("`{}` failed: {error}", self.tool().name()));
            self.site.note(|| Fact::Aborted { slot: self.draft.slot, reason: reason() });
        }
    }

    /// Waits for room under `max_concurrency`. Cancellation ends the wait with no permit.
    pub async fn permit(&self) -> Option<OwnedSemaphorePermit> {
        let permits = Arc::clone(self.tool().permits()?);
        // A tool that calls itself would wait for its own permit.
        let is_same = |log: &CallLog| log.resolved.as_ref().is_some_and(|outer| outer.tool == self.tool().name());
        if self.draft.slot.ancestors().any(|outer| self.site.read(outer, is_same) == Some(true)) {
            return None;
        }
        Box::pin(unless(self.site.cancel(), permits.acquire_owned())).await?.ok()
    }
}
