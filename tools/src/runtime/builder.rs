use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Approver, Core, Runtime};
use crate::cache::Cache;
use crate::journal::Journal;
use crate::policy::{CheckedCall, Policy, Verdict};
use crate::sink::Sink;
use crate::tool::Environment;
use crate::{Approval, BuildError, Context, Decision, Limits, Output, Record, Tool, ToolError, ToolSet};

/// Builds a [`Runtime`].
#[must_use]
pub struct RuntimeBuilder {
    core: Core,
    tools: Vec<Tool>,
    /// The types that each run will bring.
    run_state: Vec<std::any::TypeId>,
}

pub(super) fn approver<F>(approve: impl Fn(Approval) -> F + Send + Sync + 'static) -> Approver
where
    F: Future<Output = Result<Decision, ToolError>> + Send + 'static,
{
    Arc::new(move |approval| Box::pin(approve(approval)))
}

impl RuntimeBuilder {
    pub(super) fn new() -> Self {
        let core = Core {
            tools: ToolSet::new(),
            plain: Vec::new(),
            environment: Environment::default(),
            limits: Limits::default(),
            policy: Policy::new(),
            journal: None,
            sinks: Vec::new(),
            approver: None,
            approval_expiry: None,
            before_call: None,
            after_call: None,
            cache: Cache::new(64 << 20),
            repair: true,
            retry_undeclared: false,
            require_effects: false,
            trace_values: false,
            grace: Duration::from_secs(2),
            settling_time: Duration::from_secs(5),
        };
        Self { core, tools: Vec::new(), run_state: Vec::new() }
    }

    /// Adds tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// Adds a value for `#[state]` parameters and [`Context::state`], found by its type. An `Arc<T>`
    /// is also found as `T`.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.core.environment.state.insert(value);
        self
    }

    /// Promises that each run brings its own `T`, such as a user's credentials. Its absence is
    /// then reported when a run is opened, not by [`build`](Self::build).
    pub fn state_per_run<T: Send + Sync + 'static>(mut self) -> Self {
        self.run_state.push(std::any::TypeId::of::<T>());
        self
    }

    /// Names the agent, for [`Context::agent_id`] and traces. A run may name another.
    pub fn agent_id(mut self, id: impl Into<String>) -> Self {
        self.core.environment.agent_id = Some(id.into());
        self
    }

    /// Stores runs, so that they survive a crash and can wait for approval.
    pub fn journal(mut self, journal: Journal) -> Self {
        self.core.journal = Some(journal);
        self
    }

    /// Sends each record to `sink` too.
    pub fn sink(mut self, sink: impl Sink) -> Self {
        self.core.sinks.push(Box::new(sink));
        self
    }

    /// Sets what may be called. By default everything may.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.core.policy = policy;
        self
    }

    /// Denies all that the sandbox does not grant.
    #[cfg(feature = "sandbox")]
    pub fn sandbox(mut self, sandbox: crate::sandbox::Sandbox) -> Self {
        self.core.environment.sandbox = Some(sandbox);
        self
    }

    /// Answers approvals while the call waits. An error or a panic denies the call.
    ///
    /// Without an approver, a run with a journal is suspended until someone
    /// [decides](Runtime::decide), and any other call that needs approval is denied.
    pub fn approver<F>(mut self, approve: impl Fn(Approval) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Decision, ToolError>> + Send + 'static,
    {
        self.core.approver = Some(approver(approve));
        self
    }

    /// Denies a call whose approval stays unanswered for this long. By default it waits for ever.
    pub fn approval_expiry(mut self, expiry: Duration) -> Self {
        self.core.approval_expiry = Some(expiry);
        self
    }

    /// Sees each call that policy, schema and `validate` have let through, and may deny it or
    /// ask for approval. A panic, or running past the tool's timeout, denies the call.
    pub fn before_call<F>(mut self, hook: impl Fn(CheckedCall, Context) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Verdict> + Send + 'static,
    {
        self.core.before_call = Some(Box::new(move |call, context| Box::pin(hook(call, context))));
        self
    }

    /// Sees each record before the model does, replayed ones too, and may replace what
    /// [`Record::text`] and [`Record::shown`] give. The recorded output stays as it was.
    pub fn after_call<F>(mut self, hook: impl Fn(Record) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Output>> + Send + 'static,
    {
        self.core.after_call = Some(Box::new(move |record| Box::pin(hook(record))));
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.core.limits = limits;
        self
    }

    /// Whether names and arguments that are nearly right are repaired. On by default.
    pub fn repair(mut self, repair: bool) -> Self {
        self.core.repair = repair;
        self
    }

    /// Whether unclassified errors of tools with undeclared effects are retried. Off by default,
    /// because such an error may come after the effect.
    pub fn retry_undeclared(mut self, retry: bool) -> Self {
        self.core.retry_undeclared = retry;
        self
    }

    /// Whether a tool that declares no effects is a fault of the build. Off by default.
    pub fn require_effects(mut self, require: bool) -> Self {
        self.core.require_effects = require;
        self
    }

    /// Whether trace spans carry arguments and results, with secrets masked. Off by default.
    pub fn trace_values(mut self, include: bool) -> Self {
        self.core.trace_values = include;
        self
    }

    /// Bounds the cache of `cacheable` tools' results. 64 MiB by default.
    pub fn cache_bytes(mut self, capacity: u64) -> Self {
        self.core.cache = Cache::new(capacity);
        self
    }

    /// How long a tool that [listens for cancellation](Context::cancelled) may take to clean up.
    /// Two seconds by default.
    pub fn grace_period(mut self, grace: Duration) -> Self {
        self.core.grace = grace;
        self
    }

    /// How long after its deadline a lost request may still land. Until then, `reconcile`'s
    /// "absent" does not count. Five seconds by default.
    pub fn settling_time(mut self, time: Duration) -> Self {
        self.core.settling_time = time;
        self
    }

    /// Makes the runtime, or reports every duplicate name, bad schema and missing state at once.
    pub fn build(mut self) -> Result<Runtime, BuildError> {
        self.core.tools = self.tools.into();
        self.core.check(&self.core.tools, &self.core.environment, &self.run_state)?;
        for unmatched in self.core.policy.unmatched(&self.core.tools) {
            tracing::warn!(target: "toolwright", unmatched, "a part of the policy applies to nothing");
        }
        Ok(Runtime::new(self.core))
    }
}

/// The command line's options add to a builder, or replace parts of it.
#[cfg(feature = "cli")]
impl RuntimeBuilder {
    pub(crate) fn given_tools(&self) -> &[Tool] {
        &self.tools
    }

    pub(crate) fn given_limits(&self) -> &Limits {
        &self.core.limits
    }

    pub(crate) fn given_policy(&self) -> &Policy {
        &self.core.policy
    }

    pub(crate) fn given_journal(&self) -> Option<&Journal> {
        self.core.journal.as_ref()
    }

    pub(crate) fn without_tools(self) -> Self {
        Self { tools: Vec::new(), ..self }
    }

    pub(crate) fn without_journal(mut self) -> Self {
        self.core.journal = None;
        self
    }
}

impl Core {
    pub(super) fn check(
        &self,
        tools: &ToolSet,
        environment: &Environment,
        promised: &[std::any::TypeId],
    ) -> Result<(), BuildError> {
        tools.check_with(|tool| {
            let required = tool.settings().requires.iter();
            let missing = required.filter(|key| !environment.state.contains(**key) && !key.is_among(promised));
            let mut faults: Vec<_> = missing
                .map(|key| {
                    let name = key.type_name;
                    format!("it needs state of type `{name}`: pass one to `.state(..)`, or see `state_per_run`")
                })
                .collect();
            if self.require_effects && tool.effects().is_empty() {
                faults.push("it declares no effects, and this runtime requires them: add `effects(..)`".into());
            }
            faults
        })
    }
}

impl fmt::Debug for RuntimeBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuntimeBuilder").field("tools", &self.tools).finish_non_exhaustive()
    }
}
