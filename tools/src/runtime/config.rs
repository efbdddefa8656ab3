//! What a runtime's builder was given, and what follows from that alone.

use std::any::TypeId;
use std::sync::Arc;
use std::time::Duration;

use crate::cache::Cache;
use crate::policy::{CheckedCall, Permission, Policy, Verdict};
use crate::search::{Ranking, Searchable, with_search};
use crate::sink::Sink;
use crate::sync::BoxFuture;
use crate::tool::{Defaults, Environment};
use crate::{Approval, BuildError, Context, Decision, Journal, Limits, Output, Record, Tool, ToolError, ToolSet};

pub(crate) type Approver = Arc<dyn Fn(Approval) -> BoxFuture<'static, Result<Decision, ToolError>> + Send + Sync>;
type BeforeCall = Box<dyn Fn(CheckedCall, Context) -> BoxFuture<'static, Verdict> + Send + Sync>;
type AfterCall = Box<dyn Fn(Record) -> BoxFuture<'static, Option<Output>> + Send + Sync>;

pub(crate) struct Config {
    pub tools: ToolSet,
    /// One of `tools` is, and so needs a run for its inner calls.
    pub has_resumable: bool,
    pub defaults: Defaults,
    pub environment: Environment,
    /// The types of state that each run will bring.
    pub run_state: Vec<TypeId>,
    pub limits: Limits,
    pub policy: Policy,
    pub journal: Option<Journal>,
    pub sinks: Vec<Box<dyn Sink>>,
    pub approver: Option<Approver>,
    pub approval_expiry: Option<Duration>,
    pub before_call: Vec<BeforeCall>,
    pub after_call: Vec<AfterCall>,
    pub ranking: Option<Ranking>,
    pub cache: Cache,
    pub repair: bool,
    pub retry_undeclared: bool,
    pub require_effects: bool,
    pub trace_values: bool,
    pub grace: Duration,
    pub settling_time: Duration,
}

pub(super) fn approver<F>(approve: impl Fn(Approval) -> F + Send + Sync + 'static) -> Approver
where
    F: Future<Output = Result<Decision, ToolError>> + Send + 'static,
{
    Arc::new(move |approval| Box::pin(approve(approval)))
}

impl Default for Config {
    fn default() -> Self {
        Self {
            tools: ToolSet::new(),
            has_resumable: false,
            defaults: Defaults::default(),
            environment: Environment::default(),
            run_state: Vec::new(),
            limits: Limits::default(),
            policy: Policy::new(),
            journal: None,
            sinks: Vec::new(),
            approver: None,
            approval_expiry: None,
            before_call: Vec::new(),
            after_call: Vec::new(),
            ranking: Ranking::by_words(),
            cache: Cache::new(64 << 20),
            repair: true,
            retry_undeclared: false,
            require_effects: false,
            trace_values: false,
            grace: Duration::from_secs(2),
            settling_time: Duration::from_secs(5),
        }
    }
}

impl Config {
    /// Whether a call runs freely or needs a yes, or else why it is denied. Without its checked
    /// arguments, this is the most that a call can get.
    #[inline]
    pub fn permission(
        &self,
        tool: &Tool,
        arguments: Option<&str>,
        environment: &Environment,
    ) -> Result<Permission, String> {
        // A search only lists what the policy allows, as an export does.
        if tool.searches() {
            return Ok(Permission::Allow);
        }
        let ruling = self.policy.rule_on(tool, arguments);
        if ruling.permission == Permission::Deny {
            let is_disabled = self.policy.permission(tool) == Permission::Deny;
            let why =
                if is_disabled { "the policy disables this tool" } else { "the policy does not allow these arguments" };
            return Err(ruling.reason.unwrap_or(why).to_owned());
        }
        environment.objection(tool.name(), tool.effects()).map_or(Ok(ruling.permission), Err)
    }

    /// The tool as a call with these unchecked arguments would find it. One that is invalid stays as declared.
    #[inline]
    pub fn narrowed<'a>(&self, tool: &'a Tool, arguments: &str) -> &'a Tool {
        let checked = |_| tool.schemas().admit(arguments, &self.limits, self.repair).ok();
        tool.settings().effects_for.as_ref().and_then(checked).map_or(tool, |input| tool.for_arguments(&input.text))
    }

    /// Whether some call of the tool could be allowed.
    pub fn offers(&self, tool: &Tool, environment: &Environment) -> bool {
        tool.forms().any(|form| self.permission(form, None, environment).is_ok())
    }

    pub fn offered(&self, tools: &ToolSet, environment: &Environment) -> ToolSet {
        tools.filter(|tool| !tool.searches() && self.offers(tool, environment))
    }

    /// The host's tools as a run has them: with the defaults, and with the search tool if they need it.
    pub fn complete(&self, tools: ToolSet) -> ToolSet {
        with_search(tools).under(&self.defaults)
    }

    /// The environment of the search tool, which is the only one to see the others.
    #[cold]
    pub fn for_search(&self, tools: &ToolSet, environment: &Environment) -> Arc<Environment> {
        let tools = tools.filter(|tool| tool.is_on_demand() && self.offers(tool, environment));
        let mut environment = environment.clone();
        if let Some(ranking) = self.ranking.clone() {
            environment.state.insert(Searchable { tools, ranking });
        }
        Arc::new(environment)
    }

    /// Every fault of these tools. State of the `promised` types counts as present.
    pub fn check(&self, tools: &ToolSet, environment: &Environment, promised: &[TypeId]) -> Result<(), BuildError> {
        self.check_with(tools, environment, promised, [])
    }

    pub fn check_with(
        &self,
        tools: &ToolSet,
        environment: &Environment,
        promised: &[TypeId],
        other_faults: impl IntoIterator<Item = String>,
    ) -> Result<(), BuildError> {
        tools.check_with(other_faults, |tool| {
            let required = tool.settings().requires.iter();
            let missing = required.filter(|key| !environment.state.contains(**key) && !key.is_among(promised));
            let mut faults: Vec<_> = missing
                .map(|key| {
                    let name = key.type_name;
                    format!("it needs state of type `{name}`: pass one to `.state(..)`, or see `state_per_run`")
                })
                .collect();
            if tool.is_external() && self.journal.is_none() {
                faults
                    .push("it is external, and a call can wait only in a journal: `Journal::memory()` will do".into());
            }
            if tool.searches() && self.ranking.is_none() {
                let remedy = "turn on the feature `search`, or give the runtime a `ranking`";
                faults.push(format!("some tools are on demand, and nothing ranks them: {remedy}"));
            }
            if self.require_effects && tool.effects().is_empty() && !tool.is_resumable() {
                faults.push("it declares no effects, and this runtime requires them: add `effects(..)`".into());
            }
            faults
        })
    }
}
