//! One planned, verified and published call.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::opening::Start;
use super::outcome::conclude;
use super::publish::publish;
use super::session::{Session, Wanted, refuse_cancelled};
use super::setup::Setup;
use super::{AgentError, AgentErrorKind, BoxedModel, Conversations, Input, Model, OperationOutcome, Plan, Report};
use crate::output::join;
use crate::wire::Turn;
use crate::{Dispatched, Output, ProviderTool, Record, Run, RunError, Slot};

const PLAN_STEP: &str = "operation/plan";
const REPORT_STEP: &str = "operation/report";

type Evidence = Arc<dyn Fn(&Record) -> Value + Send + Sync>;

/// A task that is exactly one tool call, chosen by a model and reported only once verified.
///
/// The model picks one native call among the tools that the run offers. The plan is checked (name,
/// policy, schema, `validate`), stored, and run. When the tool's `verify` has passed, the [`Report`]
/// is stored and published. Running the operation again does only what is left of this.
#[derive(Clone)]
#[must_use]
pub struct Operation<M = BoxedModel> {
    model: M,
    setup: Setup,
    corrections: u32,
    stops_after_plan: bool,
    evidence: Option<Evidence>,
    path: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct StoredPlan {
    plan: Plan,
    turn: Turn,
}

/// Why a turn is no plan, and the messages that tell the model so.
struct Objection {
    reason: String,
    record: Option<Record>,
    reply: Vec<Value>,
}

impl<M: Model> Operation<M> {
    /// An operation with no instructions, whose report is only stored and returned.
    pub fn new(model: M) -> Self {
        Self { model, setup: Setup::default(), corrections: 0, stops_after_plan: false, evidence: None, path: None }
    }

    /// Sets the model's standing instructions.
    pub fn system(mut self, instructions: impl Into<String>) -> Self {
        self.setup.system = Some(instructions.into().into());
        self
    }

    /// Whether to ask the provider to hold the model to the tools' schemas. Off by default;
    /// arguments are checked either way.
    pub fn strict(mut self, strict: bool) -> Self {
        self.setup.strict = strict;
        self
    }

    /// Offers a tool that the provider defines, beside the run's own.
    pub fn provider_tool(mut self, tool: ProviderTool) -> Self {
        self.setup.provider_tools.push(tool);
        self
    }

    /// Mirrors the run's messages in this store.
    pub fn conversations(mut self, conversations: Conversations) -> Self {
        self.setup.mirror = Some(conversations);
        self
    }

    /// Sets how many times a refused plan is sent back, with the reason, for the model to correct.
    /// By default it never is.
    pub fn corrections(self, corrections: u32) -> Self {
        Self { corrections, ..self }
    }

    /// Whether to stop at a [checkpoint](OperationOutcome::Checkpoint) once the plan is stored.
    pub fn stop_after_plan(self, stops_after_plan: bool) -> Self {
        Self { stops_after_plan, ..self }
    }

    /// Takes the report's evidence from the call's record. By default it is the
    /// [details](Output::with_details) of the tool's [`Output`], or null.
    pub fn evidence(self, evidence: impl Fn(&Record) -> Value + Send + Sync + 'static) -> Self {
        Self { evidence: Some(Arc::new(evidence)), ..self }
    }

    /// Publishes the report as this JSON file, atomically. A file with other content is never replaced.
    pub fn publish_to(self, path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Carries out `task`, or what is left of it if the run has begun.
    ///
    /// A stored plan is never asked for again. If its call failed, it is made again where that is
    /// safe: it had no effect, or the tool is idempotent.
    ///
    /// # Errors
    ///
    /// See [`AgentErrorKind`]. Whatever the error, nothing has been published.
    pub async fn run(&self, run: &Run, task: impl Into<Input>) -> Result<OperationOutcome, AgentError> {
        check_admitted(run)?;
        let start = Start::Given { input: task.into(), history: &[] };
        let mut session = Session::open(&self.model, &self.setup, run, start).await?;
        let ended = self.drive(run, &mut session).await;
        session.mirror().await;
        conclude(run, ended, |outcome| matches!(outcome, OperationOutcome::Published(_))).await
    }

    async fn drive(&self, run: &Run, session: &mut Session<'_>) -> Result<OperationOutcome, AgentError> {
        let StoredPlan { plan, turn } = run.step(PLAN_STEP, || self.plan(run, session)).await?;
        let slot = Slot::new(run.next_iteration(), 0);
        if self.stops_after_plan && run.stored_turns() < slot.iteration() {
            return Ok(OperationOutcome::Checkpoint(plan));
        }
        refuse_cancelled(run)?;
        let records = match carry_out(run, &turn, slot).await? {
            Dispatched::Done(records) => records,
            Dispatched::Waiting(approvals) => return Ok(OperationOutcome::Waiting(approvals)),
        };
        let Some(record) = records.first().filter(|record| record.is_success()) else {
            let reason = records.first().and_then(Record::error).unwrap_or("it has no record");
            let error =
                AgentError::new(AgentErrorKind::CallFailed, format!("`{}` did not succeed: {reason}", plan.name));
            return Err(error.with_record(records.into_iter().next()));
        };
        session.add(&turn, &records);
        let report = run.step(REPORT_STEP, || self.report(run, plan, record)).await?;
        if let Some(path) = &self.path {
            publish(&report, path).await?;
        }
        Ok(OperationOutcome::Published(report))
    }

    async fn plan(&self, run: &Run, session: &mut Session<'_>) -> Result<StoredPlan, AgentError> {
        let mut messages = Vec::new();
        let mut corrections = 0;
        loop {
            let turn = session.ask(Wanted::OneCall { after: &messages }).await?;
            match judge(run, &turn).await {
                Ok(plan) => return Ok(StoredPlan { plan, turn }),
                Err(objection) if corrections < self.corrections => messages.extend(objection.reply),
                Err(objection) => {
                    let message = format!("the model's plan was refused: {}", objection.reason);
                    return Err(AgentError::new(AgentErrorKind::PlanRefused, message).with_record(objection.record));
                }
            }
            corrections += 1;
        }
    }

    async fn report(&self, run: &Run, plan: Plan, record: &Record) -> Result<Report, AgentError> {
        if let Some(fault) = run.fault_in_settlement(record.slot()).await {
            let message = format!("`{}` was settled by an operator, and cannot be verified: {fault}", plan.name);
            return Err(AgentError::new(AgentErrorKind::CallFailed, message).with_record(Some(record.clone())));
        }
        let (value, details) = match record.parts_output() {
            Some(output) => (value_of(&output), output.details().cloned()),
            None => (record.output().unwrap_or_default(), None),
        };
        Ok(Report {
            operation_id: run.id().id().to_owned(),
            tool: record.name().to_owned(),
            value,
            evidence: self.evidence.as_ref().map_or(details.unwrap_or_default(), |evidence| evidence(record)),
            plan,
            verified: true,
        })
    }
}

fn check_admitted(run: &Run) -> Result<(), AgentError> {
    let admitted = run.offered();
    let unverified = admitted.iter().filter(|tool| tool.hooks().verify.is_none());
    let unverified: Vec<_> = unverified.map(|tool| format!("`{}`", tool.name())).collect();
    let message = if admitted.is_empty() {
        "no tool is authorized for this operation: the run offers none".to_owned()
    } else if !unverified.is_empty() {
        format!("an operation reports only what is verified: add `verify` to {}", unverified.join(", "))
    } else {
        return Ok(());
    };
    Err(AgentError::new(AgentErrorKind::Tools, message))
}

/// Only the turn's native calls count. JSON in its text is prose, however much it looks like a call.
async fn judge(run: &Run, turn: &Turn) -> Result<Plan, Box<Objection>> {
    let calls = turn.calls();
    if let [call] = calls.as_slice() {
        let preview = run.preview(call).await;
        let Some(record) = preview.refusal() else {
            return Ok(Plan { name: preview.name().to_owned(), arguments: preview.arguments() });
        };
        let (reason, reply) = (record.error().unwrap_or_default().to_owned(), turn.reply(std::slice::from_ref(record)));
        return Err(Box::new(Objection { reason, record: Some(record.clone()), reply }));
    }
    let miscounted = || match calls.len() {
        0 => "No tool was called, and a call written as text does not count. Make exactly one tool call.".to_owned(),
        count => format!("{count} tools were called, so none was run. Make exactly one tool call."),
    };
    let told = turn.cut_off_reason().unwrap_or_else(miscounted);
    let reason = turn.fault().map_or_else(|| told.clone(), |fault| format!("No tool was called: {fault}"));
    Err(Box::new(Objection { reply: turn.refusal(&told), reason, record: None }))
}

async fn carry_out(run: &Run, turn: &Turn, slot: Slot) -> Result<Dispatched, AgentError> {
    let has_failed = run.records().iter().any(|record| record.slot() == slot && !record.is_success());
    if has_failed {
        match run.retry(slot).await {
            Err(refused) if matches!(refused.error(), RunError::NotRetryable(..)) => {}
            retried => return Ok(retried?),
        }
    }
    Ok(run.dispatch(turn.calls()).await?)
}

fn value_of(output: &Output) -> Value {
    output.first_json().cloned().unwrap_or_else(|| join(output.parts()).into())
}

impl<M: fmt::Debug> fmt::Debug for Operation<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Operation")
            .field("model", &self.model)
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}
