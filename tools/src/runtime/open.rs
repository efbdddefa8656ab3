use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::run::Shared;
use super::{Approver, Core, Run, RunError, builder};
use crate::journal::{Fact, Ledger};
use crate::json::{canonical_text, fingerprint};
use crate::tool::Environment;
use crate::{Approval, Decision, RunId, ToolError, ToolSet};

const LONGEST_ID_BYTES: usize = 512;

/// Describes a [`Run`] before it is opened. Of all this, only the id, the scope and the request's
/// fingerprint are stored: give the rest again when you reopen the run.
#[must_use]
pub struct RunBuilder {
    core: Arc<Core>,
    id: RunId,
    environment: Environment,
    tools: ToolSet,
    request: Option<Result<String, RunError>>,
    approver: Option<Approver>,
    create: bool,
    may_wait: bool,
}

impl RunBuilder {
    pub(super) fn new(core: Arc<Core>, id: RunId) -> Self {
        let (environment, tools) = (core.environment.clone(), core.tools.clone());
        Self { core, id, environment, tools, request: None, approver: None, create: true, may_wait: true }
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
    /// of the same type.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.environment.state.insert(value);
        self
    }

    /// Offers these tools in place of the runtime's. Derive them from [`Runtime::tools`](crate::Runtime::tools)
    /// to add, filter or prefix.
    pub fn tools(mut self, tools: impl Into<ToolSet>) -> Self {
        self.tools = tools.into();
        self
    }

    /// Sets [`Context::agent_id`](crate::Context::agent_id).
    pub fn agent_id(mut self, id: impl Into<String>) -> Self {
        self.environment.agent_id = Some(id.into());
        self
    }

    /// Sets [`Context::conversation_id`](crate::Context::conversation_id).
    pub fn conversation_id(mut self, id: impl Into<String>) -> Self {
        self.environment.conversation_id = Some(id.into());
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
        self.environment.sandbox = Some(sandbox);
        self
    }

    /// Uses this approver in place of the runtime's.
    pub fn approver<F>(mut self, approve: impl Fn(Approval) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Decision, ToolError>> + Send + 'static,
    {
        self.approver = Some(builder::approver(approve));
        self
    }

    /// Makes [`open`](Self::open) fail unless the journal has the run already.
    pub fn existing(self) -> Self {
        Self { create: false, ..self }
    }

    /// For a run that nobody will resume: a call that needs approval and has no approver is denied.
    pub(crate) fn never_waiting(self) -> Self {
        Self { may_wait: false, ..self }
    }

    /// Opens the run. With a journal this takes its lease, reads what is stored, and asks
    /// `reconcile` again about each call in doubt. It fails unless every tool has the state that it needs.
    pub async fn open(self) -> Result<Run, RunError> {
        self.core.check(&self.tools, &self.environment, &[])?;
        self.open_unchecked().await
    }

    /// For a single call, which does not need the state of other tools.
    pub(super) async fn open_unchecked(self) -> Result<Run, RunError> {
        let Self { core, id, mut environment, tools, request, approver, create, may_wait } = self;
        let name = [id.scope(), id.id()].concat();
        if id.id().is_empty() || name.len() > LONGEST_ID_BYTES || name.contains(char::is_control) {
            return Err(RunError::InvalidId);
        }
        let request = request.transpose()?;
        environment.scope = id.scope().to_owned();

        let ledger = match &core.journal {
            Some(journal) => Ledger::open(journal, &id, create).await?,
            None if create => Ledger::in_memory(&id),
            None => return Err(RunError::NoJournal),
        };
        match ledger.read(|history| (history.length > 0).then(|| history.request.clone())) {
            // Its creator died before the first write. A passer-by must not bind the id to no request.
            None if request.is_none() && !create => {}
            None if request.is_none() => ledger.note(Fact::Opened { request }),
            None => {
                // Stored at once: the id is bound to this request even if no call follows.
                ledger.note(Fact::Opened { request });
                ledger.flush().await?;
            }
            Some(stored) if request.is_some() && stored != request => {
                ledger.close().await?;
                return Err(RunError::RequestChanged(id));
            }
            Some(_) => {}
        }
        let can_wait = may_wait && ledger.is_durable();
        let run = Run(Arc::new(Shared::new(core, id, environment, tools, ledger, approver, can_wait)));
        if run.0.ledger.read(|history| history.unsettled().next().is_some()) {
            run.pipeline_of_known_tools(false).await.revisit_doubts().await;
            run.0.ledger.health()?;
        }
        Ok(run)
    }
}

/// What a server asks without opening the run.
#[cfg(feature = "mcp")]
impl RunBuilder {
    pub(crate) fn offered(&self) -> ToolSet {
        self.core.offered(&self.tools, &self.environment)
    }

    pub(crate) fn id(&self) -> &RunId {
        &self.id
    }

    pub(crate) fn has_approver(&self) -> bool {
        self.approver.is_some() || self.core.approver.is_some()
    }

    pub(crate) fn may_replace_results(&self) -> bool {
        self.core.after_call.is_some()
    }
}

impl fmt::Debug for RunBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunBuilder").field("id", &self.id).finish_non_exhaustive()
    }
}
