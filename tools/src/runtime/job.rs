//! A call that has a tool and checked arguments, from the cache to its record.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;
use tracing::{Instrument, Span};

use super::attempts::Tally;
use super::guard::{Bounds, guarded};
use super::halt::Halt;
use super::pipeline::{Case, Pipeline, Request};
use super::{Event, trace};
use crate::cache::Label;
use crate::journal::{CallLog, Contract, Fact, Phase};
use crate::json::fingerprint;
use crate::output::Payload;
use crate::record::Ending;
use crate::sync::{Signal, run_on, unless};
use crate::tool::{Attempt, FunctionError, KeySeed, Pending, Progress};
use crate::{Context, Record, Tool};

pub(super) struct Job {
    pub pipeline: Arc<Pipeline>,
    /// The tool's place in the pipeline's set.
    position: usize,
    pub case: Case,
    pub timeout: Option<Duration>,
    key: KeySeed,
    /// The output of the call that this job undoes, if it is an undo.
    pub undoes: Option<Box<Payload>>,
}

impl Job {
    pub fn new(pipeline: &Arc<Pipeline>, position: usize, case: Case, request: Request<'_>) -> Self {
        let key = match (&pipeline.run, request.stored) {
            (Some(run), Some(call)) => {
                let parts = [run.id.scope(), run.id.id(), &case.slot.to_string(), &call.fingerprint()];
                KeySeed::Known(fingerprint(&parts).into())
            }
            _ => KeySeed::unique(),
        };
        let timeout = request.timeout.or(pipeline.tools.at(position).timeout());
        Self::with_key(pipeline, position, case, timeout, key)
    }

    pub fn with_key(
        pipeline: &Arc<Pipeline>,
        position: usize,
        case: Case,
        timeout: Option<Duration>,
        key: KeySeed,
    ) -> Self {
        Self { pipeline: Arc::clone(pipeline), position, case, timeout, key, undoes: None }
    }

    pub fn into_undo(self, output: Payload) -> Self {
        let key = KeySeed::Known(fingerprint(&["undo", &self.key.to_key()]).into());
        Self { key, timeout: self.tool().timeout(), undoes: Some(Box::new(output)), ..self }
    }

    pub fn tool(&self) -> &Tool {
        self.pipeline.tools.at(self.position)
    }

    pub fn input(&self) -> &str {
        self.case.resolved.input()
    }

    pub fn phase(&self) -> Phase {
        if self.undoes.is_some() { Phase::Undo } else { Phase::Call }
    }

    pub fn note_screened(&self, past: Option<&CallLog>) {
        let Some(past) = past else { return };
        let contract = Some(Contract::of(self.tool()));
        if past.resolved.as_ref() != Some(&self.case.resolved) || past.contract != contract {
            self.pipeline.note(|| Fact::Screened {
                slot: self.case.slot,
                resolved: self.case.resolved.clone(),
                contract,
            });
        }
    }

    pub fn context(&self, attempt: u32, now: Instant) -> Context {
        Context::new(Attempt {
            environment: Arc::clone(&self.pipeline.environment),
            iteration: self.case.slot.iteration,
            number: attempt,
            deadline: self.timeout.and_then(|limit| now.checked_add(limit)),
            key: self.key.clone(),
            progress: self.progress(),
        })
    }

    fn progress(&self) -> Option<Progress> {
        // Weak, so that a context which the tool keeps does not keep the run open.
        let run = Arc::downgrade(self.pipeline.run.as_ref()?);
        let (slot, secrets) = (self.case.slot, self.case.resolved.secrets());
        Some(Arc::new(move |mut update| {
            let Some(run) = run.upgrade() else { return };
            run.events.announce(|| {
                if !secrets.is_empty() {
                    secrets.scrub_value(&mut update);
                }
                Event::Progress { slot, update }
            });
        }))
    }

    pub fn bounds<'a>(&self, cancel: Option<&'a Signal>) -> Bounds<'a> {
        Bounds { timeout: self.timeout, cancel, grace: self.pipeline.core.grace }
    }

    /// Runs a hook as an attempt is run: under the tool's timeout and a panic guard.
    pub async fn hook<T>(
        &self,
        attempt: u32,
        cancel: Option<&Signal>,
        start: impl FnOnce(Context) -> Pending<T>,
    ) -> Result<T, FunctionError> {
        let context = self.context(attempt, Instant::now());
        guarded(|| start(context.clone()), &context, self.bounds(cancel)).await
    }

    /// Waits for room under `max_concurrency`. Cancellation ends the wait with no permit.
    pub async fn permit(&self) -> Option<OwnedSemaphorePermit> {
        let permits = Arc::clone(self.tool().permits()?);
        Box::pin(unless(self.pipeline.cancel(), permits.acquire_owned())).await?.ok()
    }

    pub async fn execute(self, earlier_attempts: u32) -> Record {
        let mut tally = Tally::new(&self, earlier_attempts);
        if self.tool().is_read_only() {
            return Box::pin(self.conclude(tally)).await;
        }
        // Taken first, so that a call which is still queued when its caller leaves never starts.
        tally.permit = self.permit().await;
        run_on(self.conclude(tally)).await
    }

    pub fn span(&self) -> Span {
        trace::span(Some(self.tool()), self.case.id.as_deref(), &self.pipeline.environment)
    }

    pub async fn conclude(self, mut tally: Tally) -> Record {
        let span = self.span();
        let mut ending = match self.tool().cache_ttl() {
            Some(ttl) => Box::pin(self.through_cache(ttl, &mut tally).instrument(span.clone())).await,
            None => self.attempts(&mut tally).instrument(span.clone()).await,
        };
        // Once stored, an ending is only ever replayed, so it must reach the sinks even if the caller leaves now.
        run_on(async move {
            self.store(&mut tally, &mut ending).await;
            let phase = self.phase();
            self.pipeline.publish(self.case, phase, ending, &span)
        })
        .await
    }

    async fn through_cache(&self, ttl: Duration, tally: &mut Tally) -> Ending {
        let cache = &self.pipeline.core.cache;
        let key = cache.key(&self.pipeline.environment.scope, self.tool(), self.input());
        let ending = cache.get_or(key, ttl, self.pipeline.cancel(), self.attempts(tally)).await;
        ending.unwrap_or_else(|| Ending::without_effect(Halt::Cancelled.before_start()))
    }

    /// Completes the ending with attempts and times, and makes it durable.
    async fn store(&self, tally: &mut Tally, ending: &mut Ending) {
        tally.stamp(ending);
        if !self.tool().is_read_only() {
            for tag in self.tool().tags() {
                self.pipeline.core.cache.invalidate(Label::Tag(tag.clone()));
            }
        }
        self.pipeline.note_ending(self.case.slot, self.phase(), ending);
        self.pipeline.flush().await;
    }
}
