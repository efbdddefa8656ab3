//! The one activity that a worker registers: it runs the function that a request names.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::TryFutureExt;
use futures_util::future::{Either, select};
use temporalio_common::data_converters::RawValue;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::message::{Answer, Fault, Function, Invocation, Reply, pack, unpack};
use super::progress::Updates;
use crate::record::{Secrets, StreamMask, Timestamp};
use crate::runtime::guard::{Bounds, guarded};
use crate::sync::{Signal, lock};
use crate::tool::{Attempt, Environment, Follower, FunctionError, KeySeed, Mask, Pending, Transcript, list_problems};
use crate::{Context, Limits, Tool, ToolError, ToolSet};

pub(super) struct Service {
    pub tools: ToolSet,
    pub environment: Environment,
    pub grace: Duration,
    pub payload_limit: usize,
    pub limits: Limits,
}

/// Keeps what a tool reports for the next heartbeat.
struct Reporter {
    updates: Arc<Mutex<Updates>>,
    secrets: Option<Arc<Secrets>>,
}

/// There is only one, since the SDK cannot register names that are known only at run time.
pub(super) fn activity_type() -> String {
    Service::serve.name().to_owned()
}

#[activities]
impl Service {
    #[activity(name = "toolwright.v1")]
    async fn serve(self: Arc<Self>, activity: ActivityContext, input: RawValue) -> Result<RawValue, ActivityError> {
        let updates = Arc::<Mutex<Updates>>::default();
        // A task of its own, so that a tool which hogs its thread does not pass for a lost worker.
        let mut heartbeats = JoinSet::new();
        heartbeats.spawn(beat(activity.clone(), Arc::clone(&updates)));
        tokio::task::yield_now().await;

        let cancel = Signal::default();
        let work = pin!(self.perform(&input, &updates, &cancel));
        let outcome = match select(work, pin!(activity.cancelled())).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(((), work)) => {
                cancel.raise();
                work.await
            }
        };
        if cancel.is_raised() && matches!(outcome, Err(FunctionError::Cancelled)) {
            return Err(ActivityError::cancelled());
        }
        let progress = lock(&updates).clone();
        Ok(self.pack_reply(Reply { outcome: outcome.map_err(Fault::from), progress }))
    }
}

impl Service {
    async fn perform(
        &self,
        input: &RawValue,
        updates: &Arc<Mutex<Updates>>,
        cancel: &Signal,
    ) -> Result<Answer, FunctionError> {
        let unreadable = |why| FunctionError::Error(ToolError::permanent(format!("the request {why}")));
        let request: Invocation = unpack(&input.payloads).map_err(unreadable)?;
        let tool = self.admit(&request).map_err(FunctionError::Error)?;
        let context = self
            .context(&request, Reporter { updates: Arc::clone(updates), secrets: secrets(tool, &request.arguments) });
        let bounds = Bounds { timeout: tool.timeout(), cancel: Some(cancel), grace: self.grace };
        let lacking = || -> Pending<Answer> {
            Box::pin(async { Err(FunctionError::Error(ToolError::transient("the worker's tool lacks this hook"))) })
        };
        let outcome =
            guarded(|| start(tool, &request, context.clone()).unwrap_or_else(lacking), &context, bounds).await;
        context.transcript().close(outcome.is_err());
        outcome
    }

    /// What another worker might accept, as during a deployment, is refused as transient.
    fn admit(&self, request: &Invocation) -> Result<&Tool, ToolError> {
        let tool = self.tools.get(&request.tool).filter(|tool| tool.name() == request.tool);
        let tool = tool.ok_or_else(|| ToolError::transient("the worker does not have this tool"))?;
        if tool.version() != request.version.as_deref() {
            let (ours, theirs) = (tool.version().unwrap_or("none"), request.version.as_deref().unwrap_or("none"));
            return Err(ToolError::transient(format!("the worker has version {ours} of this tool, not {theirs}")));
        }
        if let Err(rejected) = tool.schemas().admit(&request.arguments, &self.limits, false) {
            return Err(ToolError::permanent(list_problems("the worker refused the arguments", &rejected.problems)));
        }
        if let Some(objection) =
            self.environment.objection(tool.name(), tool.for_arguments(&request.arguments).effects())
        {
            return Err(ToolError::permanent(format!("denied by the worker: {objection}")));
        }
        if request.deadline.is_some_and(|deadline| deadline.since(Timestamp::now()).is_zero()) {
            let error = ToolError::transient("the call reached a worker after its deadline");
            return Err(error.with_cause("if this persists, compare the clocks of caller and worker"));
        }
        Ok(tool)
    }

    fn context(&self, request: &Invocation, reporter: Reporter) -> Context {
        let environment = Environment {
            scope: request.scope.clone(),
            agent_id: request.agent_id.clone(),
            conversation_id: request.conversation_id.clone(),
            metadata: request.metadata.clone(),
            ..self.environment.clone()
        };
        Context::new(Attempt {
            environment: Arc::new(environment),
            tool: request.tool.clone().into(),
            call_id: request.call_id.as_deref().map(Into::into),
            iteration: request.iteration,
            number: request.attempt,
            deadline: request.deadline.and_then(|at| Instant::now().checked_add(at.since(Timestamp::now()))),
            key: KeySeed::Known(request.idempotency_key.as_str().into()),
            transcript: Transcript::new(Some(Arc::new(reporter)), self.limits.output_chars),
        })
    }

    /// What does not fit goes: first the progress, then the result.
    fn pack_reply(&self, reply: Reply) -> RawValue {
        let bare = |outcome| Reply { outcome, progress: Updates::default() };
        let packed = pack(&reply, self.payload_limit)
            .or_else(|_| pack(&bare(reply.outcome), self.payload_limit))
            .or_else(|why| pack(&bare(Err(Fault::Undeliverable(why))), usize::MAX));
        RawValue::new(packed.unwrap_or_default())
    }
}

fn start(tool: &Tool, request: &Invocation, context: Context) -> Option<Pending<Answer>> {
    let (hooks, input) = (tool.hooks(), request.arguments.as_str());
    Some(match &request.function {
        Function::Run => Box::pin((hooks.run)(input, context).map_ok(Answer::Done)),
        Function::Validate => Box::pin(hooks.validate.as_ref()?(input, context).map_ok(Answer::nothing)),
        Function::Reconcile => Box::pin(hooks.reconcile.as_ref()?(input, context).map_ok(Answer::from)),
        Function::Verify(output) => Box::pin(hooks.verify.as_ref()?(input, output, context).map_ok(Answer::nothing)),
        Function::Compensate(output) => {
            Box::pin(hooks.compensate.as_ref()?(input, output, context).map_ok(Answer::nothing))
        }
    })
}

/// Temporal Cloud bills each heartbeat, so there are only as many as the timeout needs, and none for a short call.
async fn beat(activity: ActivityContext, updates: Arc<Mutex<Updates>>) {
    let interval = activity.info().heartbeat_timeout.unwrap_or(Duration::from_secs(10)) / 3;
    loop {
        tokio::time::sleep(interval).await;
        let updates = pack(&*lock(&updates), usize::MAX).unwrap_or_default();
        // Only a payload converter can fail here, and raw values pass it by.
        drop(activity.record_heartbeat(RawValue::new(updates)).await);
    }
}

impl Follower for Reporter {
    fn progress(&self, update: serde_json::Value) {
        lock(&self.updates).push(&update);
    }

    fn output(&self, text: &str) {
        lock(&self.updates).write(text);
    }

    /// The caller masks too, but could not know a secret that a gap has cut in two.
    fn mask(&self) -> Option<Box<dyn Mask>> {
        let secrets = self.secrets.clone()?;
        Some(Box::new(StreamMask::new(Arc::new(move || Arc::clone(&secrets)))))
    }
}

fn secrets(tool: &Tool, arguments: &str) -> Option<Arc<Secrets>> {
    let (schemas, whole) = (tool.schemas(), [String::new()]);
    let defaults: Vec<_> = schemas.secret_defaults().iter().map(ToString::to_string).collect();
    let defaults = defaults.iter().map(|default| (default.as_str(), &whole[..]));
    let secrets = Secrets::find((arguments, &schemas.secret_pointers(arguments)), defaults);
    (!secrets.is_empty()).then(|| Arc::new(secrets))
}
