use std::fmt;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::dispatch::Cursor;
use super::events::Announcer;
use super::pipeline::Pipeline;
use super::{Approver, Core, Events, RunError};
use crate::journal::{Fact, History, Ledger, RunStatus};
use crate::sync::{Signal, lock};
use crate::tool::Environment;
use crate::{BuildError, Limits, Record, RunId, Tool, ToolSet};

/// One task, or one user message: turns of calls that can be resumed and rolled back together.
///
/// Clones are handles to the same run. When the last is dropped and every started write has
/// ended, the run's lease is given up.
#[derive(Clone)]
pub struct Run(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub core: Arc<Core>,
    pub id: Arc<RunId>,
    pub environment: Arc<Environment>,
    pub ledger: Arc<Ledger>,
    pub approver: Option<Approver>,
    pub can_wait: bool,
    pub cancel: Signal,
    pub events: Announcer,
    pub cursor: Mutex<Cursor>,
    tools: Mutex<Tools>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

struct Tools {
    current: ToolSet,
    /// Also those offered earlier and the runtime's, since their calls may have to be undone.
    known: ToolSet,
}

/// The tools of `newer`, and those of `older` that it does not replace.
fn union(newer: &ToolSet, older: &ToolSet) -> ToolSet {
    let missing: Vec<Tool> = older.iter().filter(|tool| newer.get(tool.name()).is_none()).cloned().collect();
    if missing.is_empty() { newer.clone() } else { newer.with(missing) }
}

impl Shared {
    pub fn new(
        core: Arc<Core>,
        id: RunId,
        environment: Environment,
        tools: ToolSet,
        ledger: Arc<Ledger>,
        approver: Option<Approver>,
        can_wait: bool,
    ) -> Self {
        let tools = Mutex::new(Tools { known: union(&tools, &core.tools), current: tools });
        let (cancel, events, cursor, turn) = Default::default();
        let (id, environment) = (Arc::new(id), Arc::new(environment));
        Self { core, id, environment, ledger, approver, can_wait, cancel, events, cursor, tools, turn }
    }

    pub fn known_tools(&self) -> ToolSet {
        lock(&self.tools).known.clone()
    }
}

impl Run {
    /// The run's scope and id.
    pub fn id(&self) -> &RunId {
        &self.0.id
    }

    /// The run's tools, also those that the policy or the sandbox disables.
    pub fn tools(&self) -> ToolSet {
        lock(&self.0.tools).current.clone()
    }

    /// The tools that the model may call.
    pub fn offered(&self) -> ToolSet {
        self.0.core.offered(&self.tools(), &self.0.environment)
    }

    /// Changes the tools for the turns to come. Calls of earlier ones can still be rolled back.
    pub fn set_tools(&self, tools: impl Into<ToolSet>) -> Result<(), BuildError> {
        let current = tools.into();
        self.0.core.check(&current, &self.0.environment, &[])?;
        let mut tools = lock(&self.0.tools);
        *tools = Tools { known: union(&current, &tools.known), current };
        Ok(())
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.0.core.limits
    }

    /// Where the run stands.
    pub fn status(&self) -> RunStatus {
        self.0.ledger.read(History::status)
    }

    /// The record of each call that has ended, in call order, from earlier owners too.
    pub fn records(&self) -> Vec<Record> {
        self.0.ledger.read(History::records)
    }

    /// Follows what happens from now on.
    pub fn events(&self) -> Events {
        self.0.events.subscribe()
    }

    /// Stops the calls that are running and starts no more, until the run is opened again. Each
    /// call still gets its record, and the run can still be rolled back.
    pub fn cancel(&self) {
        self.0.cancel.raise();
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancel.is_raised()
    }

    /// Waits until [`cancel`](Self::cancel) is called.
    pub async fn cancelled(&self) {
        self.0.cancel.raised().await;
    }

    /// Returns the result stored under `key`, or else runs `work` and stores its success.
    ///
    /// Use it for anything that should not be asked twice, such as a model's reply. A crash before
    /// the result is stored runs `work` again, so an effect belongs in a tool.
    ///
    /// `E` also carries a failure of the journal: use `anyhow::Error`, a boxed error, or an error of
    /// your own that converts from [`RunError`]. Keys under `agent/` and `operation/` are the library's.
    pub async fn step<T, E, F>(&self, key: &str, work: impl FnOnce() -> F) -> Result<T, E>
    where
        T: Serialize + DeserializeOwned,
        E: From<RunError>,
        F: Future<Output = Result<T, E>>,
    {
        if let Some(stored) = self.stored_step(key)? {
            return Ok(stored);
        }
        self.0.ledger.health().map_err(RunError::from)?;
        let json = serde_json::to_string(&work().await?).map_err(|error| unfit_step(key, &error))?;
        // A result that cannot be read back would block every later opening.
        serde_json::from_str::<T>(&json).map(drop).map_err(|error| unfit_step(key, &error))?;
        self.0.ledger.note(Fact::Step { key: key.to_owned(), json });
        self.0.ledger.flush().await.map_err(RunError::from)?;
        // Read back, so that this owner sees just what a later one will.
        Ok(self.stored_step(key)?.unwrap_or_else(|| unreachable!("the step was stored above")))
    }

    /// The result stored under `key`, if there is one.
    pub fn stored_step<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, RunError> {
        let json = self.0.ledger.read(|history| history.steps.get(key).map(|step| step.json.clone()));
        json.map(|json| serde_json::from_str(&json).map_err(|error| unfit_step(key, &error))).transpose()
    }

    /// Waits for writes that are still running, then gives up the lease. Dropping the run does the
    /// same without waiting; call this before the process exits or another one takes the run.
    pub async fn close(self) -> Result<(), RunError> {
        let _turn = self.0.turn.lock().await;
        Ok(self.0.ledger.close().await?)
    }

    /// Waits for the turn before, and for any of its writes that run on.
    pub(super) async fn pipeline(&self) -> Arc<Pipeline> {
        let turn = Arc::clone(&self.0.turn).lock_owned().await;
        Arc::new(Pipeline { _turn: Some(turn), ..self.idle_pipeline() })
    }

    pub(super) async fn pipeline_of_known_tools(&self, is_rollback: bool) -> Arc<Pipeline> {
        let turn = Arc::clone(&self.0.turn).lock_owned().await;
        Arc::new(Pipeline { tools: self.0.known_tools(), is_rollback, _turn: Some(turn), ..self.idle_pipeline() })
    }

    pub(super) fn idle_pipeline(&self) -> Pipeline {
        let (core, environment) = (Arc::clone(&self.0.core), Arc::clone(&self.0.environment));
        let run = Some(Arc::clone(&self.0));
        Pipeline { core, tools: self.tools(), environment, run, is_rollback: false, _turn: None }
    }
}

/// Serde's own message could quote the stored value, so only the place is reported.
fn unfit_step(key: &str, error: &serde_json::Error) -> RunError {
    RunError::Json(match error.column() {
        0 => format!("the result of step {key:?} cannot be written as JSON: {error}"),
        byte => format!("the result of step {key:?} does not fit the type asked for, at byte {byte}"),
    })
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("id", self.id()).field("status", &self.status()).finish_non_exhaustive()
    }
}
