use std::any::type_name;
use std::fmt;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::Value;

use super::given::{Brought, CONVERSATION_ID, Granted, Stage};
use super::handle::Run;
use super::rollback::{looking_back, revisit_doubts};
use super::state::{InQueue, RunState};
use crate::journal::{Fact, JournalError, Ledger};
use crate::json::{canonical_text, fingerprint};
use crate::runtime::call::finish::deliver;
use crate::runtime::call::site::Purpose;
use crate::runtime::config::{self, Approver, Config};
use crate::runtime::error::RunError;
use crate::tool::{Environment, StateKey, unique_serial};
use crate::{Approval, BuildError, Call, Decision, Journal, RunId, ToolError, ToolSet};

const LONGEST_ID_BYTES: usize = 512;

/// Describes a [`Run`] before it is opened.
///
/// A journal stores the labels, and which tools and grants the run had, so reopening it never gives
/// it more. State, a sandbox, an approver and metadata cannot be stored: give those again.
#[must_use]
pub struct RunBuilder {
    config: Arc<Config>,
    id: RunId,
    environment: Environment,
    /// What the run has unless it brings its own.
    runtime_tools: ToolSet,
    brought: Brought,
    request: Option<Result<String, RunError>>,
    approver: Option<Approver>,
    place: Option<Box<dyn InQueue>>,
    create: bool,
    may_wait: bool,
}

impl RunBuilder {
    pub(crate) fn new(config: Arc<Config>, id: RunId) -> Self {
        let (environment, runtime_tools) = (config.environment.clone(), config.tools.clone());
        let (brought, request, approver, place) = Default::default();
        Self { config, id, environment, runtime_tools, brought, request, approver, place, create: true, may_wait: true }
    }

    /// Sets the tenant. Runs, cached results and idempotency keys of different scopes never meet.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.id = self.id.in_scope(scope);
        self
    }

    /// Binds the id to what was asked for. Reopening it with another request is an error.
    pub fn request(mut self, request: impl Serialize) -> Self {
        let canonical = serde_json::to_string(&request).and_then(|text| canonical_text(&text));
        let unusable = |error| RunError::Json(format!("the request cannot be written as JSON: {error}"));
        self.request = Some(canonical.map(|text| fingerprint(&[&text])).map_err(unusable));
        self
    }

    /// Adds state for this run alone, such as a user's credentials. It hides the runtime's value
    /// of the same type. A second value of one type is an error when the run is opened.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.brought.state.push(type_name::<T>());
        self.brought.hiding_state += usize::from(self.config.environment.state.contains(StateKey::of::<T>()));
        self.environment.state.insert(value);
        self
    }

    /// Offers these tools in place of the runtime's. Derive them from [`Runtime::tools`](crate::Runtime::tools)
    /// to add, filter or prefix.
    pub fn tools(mut self, tools: impl Into<ToolSet>) -> Self {
        self.brought.tools = Some(self.config.complete(tools.into()));
        self
    }

    /// Sets [`Context::agent_id`](crate::Context::agent_id).
    pub fn agent_id(mut self, id: impl Into<String>) -> Self {
        self.brought.agent_id(id.into());
        self
    }

    /// Sets [`Context::conversation_id`](crate::Context::conversation_id).
    pub fn conversation_id(mut self, id: impl Into<String>) -> Self {
        self.brought.conversation_id(id.into());
        self
    }

    /// Stores a label with the run, such as its user's id, from which a process that resumes it can
    /// tell what state to give it. See [`RunReport::labels`](crate::journal::RunReport::labels).
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.brought.labels.insert(key.into(), value.into());
        self
    }

    /// Has the [resumer](crate::Runtime::resumer) of this name make the run go on whenever it can. That is stored.
    pub fn resumed_by(mut self, resumer: impl Into<String>) -> Self {
        self.brought.resumer = Some(resumer.into());
        self
    }

    /// Adds an entry to [`Context::metadata`](crate::Context::metadata).
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.environment.metadata.insert(key.into(), value.into());
        self
    }

    /// Uses this sandbox in place of the runtime's.
    #[cfg(feature = "sandbox")]
    pub fn sandbox(mut self, sandbox: crate::sandbox::Sandbox) -> Self {
        (self.environment.sandbox, self.brought.sandbox) = (Some(sandbox), true);
        self
    }

    /// Uses this approver in place of the runtime's.
    pub fn approver<F>(mut self, approve: impl Fn(Approval) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Decision, ToolError>> + Send + 'static,
    {
        (self.approver, self.brought.approver) = (Some(config::approver(approve)), true);
        self
    }

    /// Makes [`open`](Self::open) fail unless the journal has the run already.
    pub fn existing(self) -> Self {
        Self { create: false, ..self }
    }

    /// Opens the run. With a journal this takes its lease, reads what is stored, and asks
    /// `reconcile` again about each call in doubt. A new run must have the state of all its tools.
    pub async fn open(mut self) -> Result<Run, RunError> {
        // A runtime without tools has had nothing to hold its policy against.
        let first_tools = self.brought.tools.as_ref().filter(|_| self.runtime_tools.is_empty());
        let misfits = first_tools.into_iter().flat_map(|tools| self.config.policy.faults(&tools.with_used()));
        BuildError::unless_none(misfits.chain(self.environment.state.doubled(Some(&self.config.environment.state))))?;
        // The runtime's own tools were checked when it was built, but for the state that runs bring.
        let is_checked = self.tools_given().is_same(&self.config.tools) && self.config.run_state.is_empty();
        let checked = if is_checked { Ok(()) } else { self.config.check(self.tools_given(), &self.environment, &[]) };
        let Err(unfit) = checked else { return self.open_unchecked().await };
        // A stored run may be content with fewer tools, or be opened without its state only to be read.
        self.create = false;
        match self.load().await {
            Ok(run) if run.check_equipped().is_err() => catch_up(run).await,
            Ok(run) if run.config.check(&run.current_tools(), &run.environment, &[]).is_ok() => catch_up(run).await,
            Ok(_) | Err(RunError::NoJournal | RunError::Journal(JournalError::NotFound(_))) => Err(unfit.into()),
            Err(error) => Err(error),
        }
    }

    /// For a single call, which does not need the state of other tools.
    pub(crate) async fn open_unchecked(self) -> Result<Run, RunError> {
        catch_up(self.load().await?).await
    }

    async fn load(self) -> Result<Arc<RunState>, RunError> {
        let Self {
            config,
            id,
            mut environment,
            runtime_tools,
            mut brought,
            request,
            approver,
            place,
            create,
            may_wait,
        } = self;
        let mut name = id.scope().chars().chain(id.id().chars());
        if id.id().is_empty() || id.scope().len() + id.id().len() > LONGEST_ID_BYTES || name.any(char::is_control) {
            return Err(RunError::InvalidId);
        }
        let request = request.transpose()?;
        environment.scope = id.scope().to_owned();
        environment.private_to = (brought.sandbox || !brought.state.is_empty()).then(unique_serial);
        // No later opening will have a question to put to it.
        brought.approver &= may_wait;

        let ledger = match &config.journal {
            Some(journal) => Box::pin(journal.open_run(&id, create)).await?,
            None if create => Ledger::in_memory(id),
            None => return Err(RunError::NoJournal),
        };
        let (id, bound_to, earlier, stage) = ledger.read(|history| {
            let bound_to = (history.is_opened || history.has_begun()).then(|| history.request.clone());
            let stage = match (history.has_begun(), history.stores_given) {
                (false, _) => Stage::New,
                (true, true) => Stage::Begun,
                (true, false) => Stage::BegunInFormat1,
            };
            (Arc::clone(&history.run), bound_to, history.given.clone(), stage)
        });
        if request.is_some() && bound_to.as_ref().is_some_and(|stored| *stored != request) {
            ledger.close().await?;
            return Err(RunError::RequestChanged(RunId::clone(&id)));
        }
        let binds = bound_to.is_none() && request.is_some();
        // If its creator died before the first write, a passer-by must not bind the id to no request.
        if bound_to.is_none() && (create || binds) {
            ledger.note(Fact::Opened { request, stores_given: true });
        }
        let earlier = earlier.map(|given| *given).unwrap_or_default();
        let Granted { given, narrowed, tools, lacking } =
            brought.within(earlier.clone(), stage, &mut environment, &runtime_tools, &config.environment);
        // Noted before any turn, so no call is ever stored without the limits that it was made under.
        if given != earlier && ledger.is_durable() {
            ledger.note(Fact::Given(Box::new(given)));
        }
        if binds {
            // Stored at once: the id is bound to this request even if no call follows.
            ledger.flush().await?;
        }
        let (can_wait, environment, tools) =
            (may_wait && ledger.is_durable(), Arc::new(environment), Mutex::new(tools));
        let (cancel, events, cursor, turn) = Default::default();
        Ok(Arc::new(RunState {
            config,
            id,
            environment,
            ledger,
            approver,
            can_wait,
            cancel,
            events,
            cursor,
            tools,
            lacking,
            narrowed: Mutex::new(narrowed),
            place,
            turn,
        }))
    }

    fn tools_given(&self) -> &ToolSet {
        self.brought.tools.as_ref().unwrap_or(&self.runtime_tools)
    }

    pub(crate) fn journal(&self) -> Option<&Journal> {
        self.config.journal.as_ref()
    }

    pub(crate) fn conversation(&self) -> Option<&str> {
        self.brought.labels.get(CONVERSATION_ID).map(String::as_str)
    }

    /// For a run that nobody will resume: a call that needs approval and has no approver is denied.
    pub(crate) fn never_waiting(self) -> Self {
        Self { may_wait: false, ..self }
    }
}

#[allow(dead_code, reason = "for servers, which make a run for each request")]
impl RunBuilder {
    /// Has these count as the runtime's tools, and not as the run's own.
    pub(crate) fn runtime_tools(self, runtime_tools: ToolSet) -> Self {
        Self { runtime_tools: runtime_tools.under(&self.config.defaults), ..self }
    }

    /// State that belongs to the way by which the call came, and not to the run.
    pub(crate) fn route_state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.environment.state.insert(value);
        self
    }

    pub(crate) fn in_queue(self, place: impl InQueue + 'static) -> Self {
        Self { place: Some(Box::new(place)), ..self }
    }

    pub(crate) fn offered(&self) -> ToolSet {
        self.config.offered(self.tools_given(), &self.environment)
    }

    /// Whether the call may overlap with others. A call of no tool runs nothing, so it may.
    pub(crate) fn overlaps(&self, call: &Call) -> bool {
        let found = self.tools_given().resolve(call.name(), self.config.repair);
        let tool = found.map(|found| found.tool).filter(|tool| self.config.offers(tool, &self.environment));
        tool.is_none_or(|tool| self.config.narrowed(tool, &call.arguments_for(tool)).is_concurrent())
    }

    pub(crate) fn id(&self) -> &RunId {
        &self.id
    }

    pub(crate) fn has_approver(&self) -> bool {
        self.approver.is_some() || self.config.approver.is_some()
    }

    pub(crate) fn may_replace_results(&self) -> bool {
        !self.config.after_call.is_empty()
    }
}

/// Does what an earlier owner left undone and needs no turn: telling the sinks, and looking at doubt again.
async fn catch_up(run: Arc<RunState>) -> Result<Run, RunError> {
    let (undelivered, has_doubt) = run.ledger.read(|history| {
        let awaited = history.undelivered.iter().take_while(|_| !run.config.sinks.is_empty());
        let logs = awaited.filter_map(|(slot, phase)| Some((history.call(*slot)?, *phase)));
        let records: Vec<_> = logs.filter_map(|(log, phase)| log.record(phase, log.call.id())).collect();
        (records, history.in_doubt().next().is_some())
    });
    if has_doubt || !undelivered.is_empty() {
        Box::pin(async {
            let site = looking_back(&run, Purpose::Calls).await;
            for record in &undelivered {
                deliver(&site, record).await;
            }
            if run.check_equipped().is_ok() {
                revisit_doubts(&run, &site).await;
            }
            run.ledger.health()
        })
        .await?;
    }
    Ok(Run(run))
}

impl fmt::Debug for RunBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunBuilder").field("id", &self.id).finish_non_exhaustive()
    }
}
