use std::fmt;
use std::time::Duration;

use super::Runtime;
use super::config::{Config, approver};
use crate::cache::Cache;
use crate::journal::Journal;
use crate::policy::{CheckedCall, Policy, Verdict};
use crate::search::{Query, Ranking};
use crate::sink::Sink;
use crate::{Approval, BuildError, Context, Decision, Limits, Output, Record, Retry, Tool, ToolError, ToolSet};

/// Builds a [`Runtime`].
#[must_use]
pub struct RuntimeBuilder {
    pub(crate) config: Config,
    pub(crate) tools: Vec<Tool>,
    faults: Vec<String>,
}

impl Runtime {
    /// Starts with no tools and the default settings.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder { config: Config::default(), tools: Vec::new(), faults: Vec::new() }
    }
}

impl RuntimeBuilder {
    /// Adds tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// Adds a value for `#[state]` parameters and [`Context::state`], found by its type. An `Arc<T>`
    /// is also found as `T`. A second value of one type is a fault of the build.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.config.environment.state.insert(value);
        self
    }

    /// Promises that each run brings its own `T`, such as a user's credentials. Its absence is
    /// then reported when a run is opened, not by [`build`](Self::build).
    pub fn state_per_run<T: Send + Sync + 'static>(mut self) -> Self {
        self.config.run_state.push(std::any::TypeId::of::<T>());
        self
    }

    /// Names the agent, for [`Context::agent_id`] and traces. A run may name another.
    pub fn agent_id(mut self, id: impl Into<String>) -> Self {
        self.config.environment.agent_id = Some(id.into());
        self
    }

    /// Stores runs, so that they survive a crash and can wait for approval.
    pub fn journal(mut self, journal: Journal) -> Self {
        self.config.journal = Some(journal);
        self
    }

    /// Sends each record to `sink` too.
    pub fn sink(mut self, sink: impl Sink) -> Self {
        self.config.sinks.push(Box::new(sink));
        self
    }

    /// Sets what may be called. By default everything may. A second policy joins the first: each is
    /// judged alone, and the stricter verdict wins.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.config.policy.join(policy);
        self
    }

    /// Denies all that the sandbox does not grant.
    #[cfg(feature = "sandbox")]
    pub fn sandbox(mut self, sandbox: crate::sandbox::Sandbox) -> Self {
        if self.config.environment.sandbox.replace(sandbox).is_some() {
            self.faults.push("a second sandbox would replace the first: give one".into());
        }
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
        self.config.approver = Some(approver(approve));
        self
    }

    /// Denies a call whose approval stays unanswered for this long. By default it waits for ever.
    pub fn approval_expiry(mut self, expiry: Duration) -> Self {
        self.config.approval_expiry = Some(expiry);
        self
    }

    /// Sees each call that policy, schema and `validate` have let through, and may deny it or
    /// ask for approval. A panic, or running past the tool's timeout, denies the call. With several
    /// hooks, each must let the call through.
    pub fn before_call<F>(mut self, hook: impl Fn(CheckedCall, Context) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Verdict> + Send + 'static,
    {
        self.config.before_call.push(Box::new(move |call, context| Box::pin(hook(call, context))));
        self
    }

    /// Sees each record before the model does, replayed ones too, and may replace what
    /// [`Record::text`] and [`Record::shown`] give. The recorded output stays as it was.
    /// After a panic, or past the tool's timeout, the result is withheld. A second hook sees the
    /// first one's replacement.
    pub fn after_call<F>(mut self, hook: impl Fn(Record) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Output>> + Send + 'static,
    {
        self.config.after_call.push(Box::new(move |record| Box::pin(hook(record))));
        self
    }

    /// Ranks [on-demand](crate::search) tools for a model's query, in place of the search by words. `rank` gives
    /// their names, the best first. Any that is not among the query's tools is dropped.
    pub fn ranking<F>(mut self, rank: impl Fn(Query, Context) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<String>, ToolError>> + Send + 'static,
    {
        self.config.ranking = Some(Ranking::new(rank));
        self
    }

    /// Limits each attempt of the tools that state no timeout, also those that a run brings. `None`
    /// lifts the limit. 30 seconds by default.
    pub fn default_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.config.defaults.timeout = Some(limit.into());
        self
    }

    /// Sets the retry policy of the tools that state none, also those that a run brings.
    pub fn default_retry(mut self, retry: Retry) -> Self {
        self.config.defaults.retry = Some(retry);
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
        self
    }

    /// Whether names and arguments that are nearly right are repaired. On by default.
    pub fn repair(mut self, repair: bool) -> Self {
        self.config.repair = repair;
        self
    }

    /// Whether unclassified errors of tools with undeclared effects are retried. Off by default,
    /// because such an error may come after the effect, which is then repeated.
    pub fn retry_undeclared(mut self, retry: bool) -> Self {
        self.config.retry_undeclared = retry;
        self
    }

    /// Whether a tool that declares no effects is a fault of the build. Off by default.
    pub fn require_effects(mut self, require: bool) -> Self {
        self.config.require_effects = require;
        self
    }

    /// Whether trace spans carry arguments and results, with secrets masked. Off by default.
    pub fn trace_values(mut self, include: bool) -> Self {
        self.config.trace_values = include;
        self
    }

    /// Bounds the cache of `cacheable` tools' results. 64 MiB by default.
    pub fn cache_bytes(mut self, capacity: u64) -> Self {
        self.config.cache = Cache::new(capacity);
        self
    }

    /// How long a tool that [listens for cancellation](Context::cancelled) may take to clean up.
    /// Two seconds by default.
    pub fn grace_period(mut self, grace: Duration) -> Self {
        self.config.grace = grace;
        self
    }

    /// How long after its deadline a lost request may still land. Until then, `reconcile`'s
    /// "absent" does not count. Five seconds by default.
    pub fn settling_time(mut self, time: Duration) -> Self {
        self.config.settling_time = time;
        self
    }

    /// Makes the runtime, or reports every duplicate name, bad schema, missing state and restriction
    /// that fits no tool at once.
    pub fn build(self) -> Result<Runtime, BuildError> {
        let Self { mut config, tools, mut faults } = self;
        config.tools = config.complete(ToolSet::from(tools));
        config.has_resumable = config.tools.iter().any(Tool::is_resumable);
        let reached = config.tools.with_used();
        faults.extend(config.policy.faults(&reached).into_iter().chain(config.environment.state.doubled(None)));
        config.check_with(&config.tools, &config.environment, &config.run_state, faults)?;
        for unmatched in config.policy.idle_permissions(&reached) {
            tracing::warn!(target: "toolwright", unmatched, "a part of the policy allows nothing");
        }
        Ok(Runtime::new(config))
    }
}

impl fmt::Debug for RuntimeBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuntimeBuilder").field("tools", &self.tools).finish_non_exhaustive()
    }
}
