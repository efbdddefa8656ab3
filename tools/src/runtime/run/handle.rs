use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::Span;

use super::events::Events;
use super::preview::Preview;
use super::report::Rollback;
use super::state::{BodyOf, Cursor, RunState, Tools};
use super::turn::Dispatched;
use super::{given, rollback, step, turn};
use crate::journal::{Fact, History, Phase, RunOutcome, RunStatus};
use crate::runtime::call::ahead;
use crate::runtime::call::request::{Aim, Request};
use crate::runtime::call::review::review;
use crate::runtime::call::site::{Purpose, Site};
use crate::runtime::call::verify::verify;
use crate::runtime::error::{DispatchError, RunError};
use crate::search::{Found, shown};
use crate::sync::lock;
use crate::wire::Usage;
use crate::{BuildError, Call, Context, Export, ExportError, ExportOptions, Limits, Record, RunId, Slot, ToolSet};

/// One task, or one user message: turns of calls that can be resumed and rolled back together.
///
/// Clones are handles to the same run. When the last is dropped and every started write has
/// ended, the run's lease is given up.
///
/// ```
/// use toolwright::{Call, Context, Runtime, ToolError, tool};
///
/// /// Hold an article.
/// #[tool(compensate = release)]
/// async fn reserve(article: &str) {}
///
/// async fn release(_: &ReserveArgs, _: &(), _: &Context) -> Result<(), ToolError> {
///     Ok(())
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let runtime = Runtime::builder().tools([reserve_tool()]).build()?;
/// let run = runtime.run("order-1042").scope("acme").open().await?;
///
/// let records = run.dispatch([Call::new("reserve", r#"{"article": "kettle"}"#)]).await?.into_records()?;
/// assert!(records[0].is_success());
///
/// // The customer thinks again.
/// assert_eq!(run.rollback().await?.to_string(), "compensated reserve (call 1.0)");
/// run.close().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Run(pub(super) Arc<RunState>);

impl Run {
    /// Runs a turn's calls. Read-only and `concurrent` ones overlap; any other waits for those
    /// before it and holds back those after it.
    ///
    /// In a reopened run, dispatch the same turns again: calls that have ended are replayed.
    /// If this future is dropped, a write that has started runs on and is recorded; nothing else starts.
    pub async fn dispatch(&self, calls: impl AsRef<[Call]>) -> Result<Dispatched, DispatchError> {
        turn::dispatch(&self.0, calls.as_ref()).await
    }

    /// Finishes the last stored turn, and any earlier one left unfinished, without asking the model
    /// again. It gives the last turn's records; the next dispatch is a new turn.
    pub async fn resume(&self) -> Result<Dispatched, DispatchError> {
        turn::resume(&self.0).await
    }

    /// Makes an unsuccessful call again, with the same idempotency key and a fresh retry budget,
    /// and replaces its record. It must have had no effect, or its tool must be idempotent. A call
    /// that an approver refused stays refused; an approved one is asked about again.
    ///
    /// For a call with a body, or one inside it, the body is replayed, and its calls that failed without
    /// effect are made again unless it has gone on from them. The record is that of the turn's own call.
    pub async fn retry(&self, slot: Slot) -> Result<Dispatched, DispatchError> {
        turn::retry(&self.0, slot).await
    }

    /// Undoes the run's effects, newest first, and ends the run for good.
    ///
    /// It waits for a turn that is under way; [cancel](Self::cancel) the run first to cut that
    /// short. A call in doubt is reconciled first and never undone blindly. After a crash or a
    /// failed undo, call it again: what was undone is not undone twice.
    pub async fn rollback(&self) -> Result<Rollback, RunError> {
        rollback::rollback(&self.0).await
    }

    /// Checks a call as [`dispatch`](Self::dispatch) would: name, policy, arguments, `validate`
    /// and the host's hook. It runs no tool, asks nobody and stores nothing.
    pub async fn preview(&self, call: &Call) -> Preview {
        let slot = Slot::new(self.stored_turns().saturating_add(1), 0);
        let missing = self.0.check_equipped().err().map(|missing| missing.to_failure());
        let aim = missing.as_deref().map_or(Aim::Call, Aim::Refuse);
        let site = Site::in_run(&self.0, self.tools(), Purpose::Preview, None);
        Preview::new(ahead::preview(&site, Request::new(aim, slot, call)).await)
    }

    /// The run's scope and id.
    pub fn id(&self) -> &RunId {
        &self.0.id
    }

    /// The run's tools, also those that the policy or the sandbox disables.
    pub fn tools(&self) -> ToolSet {
        self.0.current_tools()
    }

    /// The tools that the model may call.
    pub fn offered(&self) -> ToolSet {
        self.0.config.offered(&self.tools(), &self.0.environment)
    }

    /// The tools that this run [offers](Self::offered) now, as a request's tool list. Of those that are
    /// [on demand](crate::search) it has the ones that the run's calls have found, and the search tool.
    pub fn export(&self, options: impl Into<ExportOptions>) -> Result<Export, ExportError> {
        let found = || self.records().iter().filter_map(|record| Found::read(record.output_json()?)).collect();
        Export::new(&shown(&self.tools(), self.offered(), found), options)
    }

    /// The same with the tools that were found in `messages`, for a conversation of several runs.
    pub fn export_for(&self, messages: &[Value], options: impl Into<ExportOptions>) -> Result<Export, ExportError> {
        Export::new(&shown(&self.tools(), self.offered(), || Found::in_messages(messages)), options)
    }

    /// Changes the tools for the turns to come, and is the only way to give a reopened run more than
    /// it had. Calls of earlier ones can still be rolled back.
    pub fn set_tools(&self, tools: impl Into<ToolSet>) -> Result<(), BuildError> {
        let current = self.0.config.complete(tools.into());
        let are_first = self.0.config.tools.is_empty() && self.0.known_tools().is_empty();
        let misfits = if are_first { self.0.config.policy.faults(&current.with_used()) } else { Vec::new() };
        self.0.config.check_with(&current, &self.0.environment, &[], misfits)?;
        let RunState { ledger, config, tools, narrowed, .. } = &*self.0;
        let earlier = ledger.read(|history| history.given.clone()).unwrap_or_default();
        let mut given = lock(narrowed).take().unwrap_or_else(|| earlier.clone());
        given::set_tools(&mut given, &current, &config.tools);
        // It is stored with the next turn, which is the first that it bears on.
        if given != earlier {
            ledger.note(Fact::Given(given));
        }
        let mut tools = lock(tools);
        *tools = Tools::new(current, &tools.known);
        Ok(())
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.0.config.limits
    }

    /// Where the run stands.
    pub fn status(&self) -> RunStatus {
        self.0.ledger.read(History::status)
    }

    /// The record of each call that has ended, inner ones too, in the order of their slots, from earlier owners too.
    pub fn records(&self) -> Vec<Record> {
        self.0.ledger.read(|history| history.records(Phase::Call))
    }

    /// The tokens that the run's models have used, those of sub-agents and of earlier owners included.
    pub fn usage(&self) -> Usage {
        self.0.ledger.read(|history| history.spending.total)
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
        step::step(&self.0.ledger, key, work).await
    }

    /// The result stored under `key`, if there is one.
    pub(crate) fn stored_step<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, RunError> {
        step::stored(&self.0.ledger, key)
    }

    /// Waits for writes that are still running, then gives up the lease. Dropping the run does the
    /// same without waiting; call this before the process exits or another one takes the run.
    /// From then on its clones take no more calls.
    pub async fn close(self) -> Result<(), RunError> {
        let _turn = self.0.turn.lock().await;
        Ok(self.0.ledger.close().await?)
    }

    /// The run and the call whose body has this context.
    pub(crate) fn around(context: &Context) -> Option<(Self, Slot)> {
        let BodyOf { run, slot } = context.environment().state.get()?;
        Some((Self(run.upgrade()?), *slot))
    }

    pub(crate) fn state(&self) -> &RunState {
        &self.0
    }

    /// The number under which the next turn of calls is stored or replayed.
    pub(crate) fn next_iteration(&self) -> u32 {
        lock(&self.0.cursor).delivered.saturating_add(1)
    }

    /// A stored record, also of another run, as the host's `after_call` lets a model see it.
    pub(crate) async fn reviewed(&self, mut record: Record) -> Record {
        if !self.0.config.after_call.is_empty() {
            review(&Site::in_run(&self.0, self.tools(), Purpose::Preview, None), &mut record, None).await;
        }
        record
    }

    /// Ends all calls and waits that are open, and runs no tool or hook for it. A write that had started is left in doubt.
    pub(crate) async fn give_up(&self, why: &'static str) -> Result<(), RunError> {
        let turn = Arc::clone(&self.0.turn).lock_owned().await;
        rollback::wind_up_all(&self.0, &Site::in_run(&self.0, ToolSet::new(), Purpose::Calls, Some(turn)), why).await;
        self.store_outcome(RunOutcome::Cancelled).await
    }

    pub(crate) fn stored_turns(&self) -> u32 {
        self.0.ledger.read(History::turns)
    }

    /// Makes the next dispatch replay the turn after the first `turns`, as if the run were reopened there.
    pub(crate) fn replay_after(&self, turns: u32) {
        *lock(&self.0.cursor) = Cursor { delivered: turns, walked_away: false };
    }

    /// For a run that nobody will resume: of a long result that no undo needs, only an excerpt is stored.
    #[allow(dead_code, reason = "for servers")]
    pub(crate) fn store_excerpts(&self) {
        self.0.ledger.store_excerpts();
    }

    /// Why the run can make no more calls, if it cannot.
    pub(crate) fn check_open(&self) -> Result<(), RunError> {
        if self.0.ledger.read_sound(|history| history.rollback_began_at.is_some())? {
            return Err(RunError::RolledBack);
        }
        self.0.check_equipped()
    }

    /// Notes that an agent or an operation is at work on the run, unless it has its answer already.
    pub(crate) fn note_driven(&self) {
        let is_noted =
            |history: &History| history.is_driven && matches!(history.outcome, None | Some(RunOutcome::Answered));
        if !self.0.ledger.read(is_noted) {
            self.0.ledger.note(Fact::Driven { outcome: None });
        }
    }

    /// Stores how the run's driver has stopped. An answer is final.
    pub(crate) async fn store_outcome(&self, outcome: RunOutcome) -> Result<(), RunError> {
        if self.0.ledger.read(|history| history.is_driven && history.outcome.is_none()) {
            self.0.ledger.note(Fact::Driven { outcome: Some(outcome) });
        }
        Ok(self.0.ledger.flush().await?)
    }

    /// Why an output that an operator gave for this call fails its schema or `verify`, if it does.
    pub(crate) async fn fault_in_settlement(&self, slot: Slot) -> Option<String> {
        let site = rollback::looking_back(&self.0, Purpose::Preview).await.of_call(slot);
        let log = site.past(slot)?;
        let ending = log.forward.ending.as_ref().filter(|ending| ending.settled)?;
        let fault = match (self.0.check_equipped(), ahead::revived(&site, &log)) {
            (Ok(()), Ok(job)) => {
                verify(&job, ending.output.as_ref()?, ending.attempts, &Span::current()).await.err()?.message
            }
            (Ok(()), Err(why)) => why.to_owned(),
            (Err(missing), _) => missing.to_string(),
        };
        Some(log.resolved().secrets().scrub(fault))
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("id", self.id()).field("status", &self.status()).finish_non_exhaustive()
    }
}
