//! Takes a model's calls, checks them, runs them and records them.
//!
//! A call passes the stages in this order: `screen` (name, policy, arguments), `gate` (`validate`,
//! the host's hook, approval), the cache, and `attempts`, which turns to `doubt` when an outcome is lost.

mod attempts;
mod builder;
mod direct;
mod dispatch;
mod doubt;
mod error;
mod events;
mod export;
mod gate;
mod guard;
mod halt;
mod job;
mod open;
mod pipeline;
mod preview;
mod read;
mod recover;
mod rollback;
mod run;
mod screen;
mod trace;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

pub use self::builder::RuntimeBuilder;
use self::direct::Direct;
pub use self::dispatch::Dispatched;
pub use self::error::{DispatchError, RunError};
pub use self::events::{Event, Events};
#[cfg(feature = "temporal")]
pub(crate) use self::guard::{Bounds, guarded};
pub use self::open::RunBuilder;
use self::pipeline::{Pipeline, Progress, Request};
pub use self::preview::Preview;
pub use self::rollback::{Rollback, Undo};
pub use self::run::Run;
use crate::cache::{Cache, Label};
use crate::journal::Journal;
use crate::policy::{CheckedCall, Policy, Verdict};
use crate::record::{Ending, Failure, ResolvedCall};
use crate::sink::Sink;
use crate::sync::BoxFuture;
use crate::tool::{Environment, unique_token};
use crate::{Approval, Call, Context, Decision, Limits, Output, Record, RunId, Slot, Status, ToolError, ToolSet};

type Approver = Arc<dyn Fn(Approval) -> BoxFuture<'static, Result<Decision, ToolError>> + Send + Sync>;
type BeforeCall = Box<dyn Fn(CheckedCall, Context) -> BoxFuture<'static, Verdict> + Send + Sync>;
type AfterCall = Box<dyn Fn(Record) -> BoxFuture<'static, Option<Output>> + Send + Sync>;

/// Runs tools for a model. Clones are cheap and share everything.
///
/// [`call`](Self::call) makes a single call; [`run`](Self::run) starts a task of several turns.
#[derive(Clone)]
pub struct Runtime {
    core: Arc<Core>,
    /// Equal pipelines for calls outside a run. Each thread keeps to one, so that threads do not
    /// contend for a reference count.
    lanes: Arc<[Arc<Pipeline>; LANES]>,
}

const LANES: usize = 16;
const WITHHELD: &str = "Error: the result was withheld";

/// What the builder was given.
struct Core {
    tools: ToolSet,
    /// For each tool, whether a call outside a run may take the shortcut.
    plain: Vec<bool>,
    environment: Environment,
    limits: Limits,
    policy: Policy,
    journal: Option<Journal>,
    sinks: Vec<Box<dyn Sink>>,
    approver: Option<Approver>,
    approval_expiry: Option<Duration>,
    before_call: Option<BeforeCall>,
    after_call: Option<AfterCall>,
    cache: Cache,
    repair: bool,
    retry_undeclared: bool,
    require_effects: bool,
    trace_values: bool,
    grace: Duration,
    settling_time: Duration,
}

impl Runtime {
    /// Starts with no tools and the default settings.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::new()
    }

    fn new(mut core: Core) -> Self {
        core.plain = core.tools.iter().map(|tool| core.is_plain(tool)).collect();
        let core = Arc::new(core);
        let lanes = Arc::new(std::array::from_fn(|_| Arc::new(Pipeline::outside_runs(&core))));
        Self { core, lanes }
    }

    #[inline]
    fn lane(&self) -> &Arc<Pipeline> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static LANE: usize = THREADS.fetch_add(1, Ordering::Relaxed) % LANES);
        &self.lanes[LANE.with(|lane| *lane)]
    }

    /// Makes one call, outside any run. Whatever goes wrong is in the record.
    ///
    /// With a journal, a tool that is not read-only gets a run of its own, named `call-…`. A call
    /// that needs approval is denied unless there is an approver, since nobody could resume it.
    pub async fn call(&self, name: &str, arguments: impl AsRef<str>) -> Record {
        let arguments = arguments.as_ref();
        let rest: BoxFuture<'_, Record> = match self.lane().directly(name, arguments) {
            Direct::Ended(record) => {
                self.core.sink(&record);
                return record;
            }
            Direct::HandedOver(rest) => rest,
            Direct::NotTaken => Box::pin(self.call_in_full(name, arguments)),
        };
        rest.await
    }

    async fn call_in_full(&self, name: &str, arguments: &str) -> Record {
        let pipeline = self.lane();
        let may_write = || pipeline.resolve(name).is_some_and(|found| !found.tool.is_read_only());
        if self.core.journal.is_some() && may_write() {
            return Box::pin(self.call_in_own_run(Call::new(name, arguments))).await;
        }
        let request = Request { id: None, name, arguments, refusal: None, timeout: None, stored: None };
        match pipeline.process(Slot::FIRST, request).await {
            Progress::Ended(mut record) => {
                self.core.review(&mut record).await;
                record
            }
            Progress::Waiting(_) => unreachable!("only a run with a journal lets a call wait"),
        }
    }

    async fn call_in_own_run(&self, call: Call) -> Record {
        let calls = [call];
        let records = match self.run(format!("call-{}", unique_token(24))).never_waiting().open_unchecked().await {
            Ok(run) => match run.dispatch(&calls).await {
                Ok(dispatched) => dispatched.into_records().unwrap_or_default(),
                Err(failed) => failed.into_records(),
            },
            Err(error) => vec![self.core.undispatched(Slot::FIRST, &calls[0], &error)],
        };
        records.into_iter().next().unwrap_or_else(|| unreachable!("a run that never waits gives a record per call"))
    }

    /// Starts describing a run: one task, or one user message. With a journal, an id that was used
    /// before reopens that run.
    pub fn run(&self, id: impl Into<RunId>) -> RunBuilder {
        RunBuilder::new(Arc::clone(&self.core), id.into())
    }

    /// Answers an approval, from any process that has the same journal. The first answer wins.
    /// The call goes on when its run is [resumed](Run::resume).
    pub async fn decide(&self, approval: &Approval, decision: Decision) -> Result<(), RunError> {
        let journal = self.journal().ok_or(RunError::NoJournal)?;
        Ok(journal.decide(approval.run_id(), approval.id(), decision).await?)
    }

    /// All tools, also those that the policy or the sandbox disables.
    pub fn tools(&self) -> &ToolSet {
        &self.core.tools
    }

    /// The tools that a model may call.
    pub fn offered(&self) -> ToolSet {
        self.core.offered(&self.core.tools, &self.core.environment)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn policy(&self) -> &Policy {
        &self.core.policy
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.core.limits
    }

    /// The journal, if there is one.
    pub fn journal(&self) -> Option<&Journal> {
        self.core.journal.as_ref()
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn requires_effects(&self) -> bool {
        self.core.require_effects
    }

    /// Forgets the cached results of a tool, in every scope.
    pub fn invalidate_tool(&self, name: &str) {
        self.core.cache.invalidate(Label::Tool(name.to_owned()));
    }

    /// Forgets the cached results of all tools with this tag, in every scope.
    pub fn invalidate_tag(&self, tag: &str) {
        self.core.cache.invalidate(Label::Tag(tag.to_owned()));
    }
}

impl Core {
    fn sink(&self, record: &Record) {
        for sink in &self.sinks {
            match guard::caught(|| sink.record(record)) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => tracing::error!(target: "toolwright", %error, "a sink failed to take a record"),
                Err(_) => tracing::error!(target: "toolwright", "a sink panicked"),
            }
        }
    }

    /// Lets the host replace what the model will see. If its hook panics, the model sees nothing.
    async fn review(&self, record: &mut Record) {
        let Some(hook) = &self.after_call else { return };
        let withheld = |_| Some(Output::new().text(WITHHELD));
        if let Some(replacement) = guard::catching(|| hook(record.clone())).await.unwrap_or_else(withheld) {
            record.show_instead(replacement);
        }
    }

    /// The record of a call that was not even looked at.
    fn undispatched(&self, slot: Slot, call: &Call, error: &RunError) -> Record {
        let mut failure = Failure::new(Status::Failed, format!("the call was not dispatched: {}", error.for_model()));
        failure.causes.push(error.to_string());
        let ending = Ending { started_at: crate::record::Timestamp::now(), ..Ending::without_effect(failure) };
        let resolved = ResolvedCall::unresolved(call.name(), self.limits.output_chars);
        Record::new(call.id().map(str::to_owned), slot, resolved, ending)
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").field("tools", self.tools()).field("journal", &self.journal()).finish_non_exhaustive()
    }
}
