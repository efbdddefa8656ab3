//! The one activity that a worker registers: it runs the function that a request names.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::TryFutureExt;
use futures_util::future::{Either, select};
use temporalio_common::data_converters::RawValue;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use super::message::{Answer, Fault, Function, Invocation, Reply, pack, unpack};
use super::progress::Updates;
use crate::record::Timestamp;
use crate::runtime::guard::{Bounds, guarded};
use crate::sync::{Signal, lock};
use crate::tool::{Attempt, Environment, Follower, FunctionError, KeySeed, Pending, Transcript, list_problems};
use crate::{Context, Limits, Tool, ToolError, ToolSet};

/// Cancellation arrives in a heartbeat's answer, so this is also how late it can be.
const LONGEST_SILENCE: Duration = Duration::from_secs(1);

/// The least time between two heartbeats, however often a tool reports progress.
pub(super) const HEARTBEAT_THROTTLE: Duration = Duration::from_millis(100);

pub(super) struct Service {
    pub tools: ToolSet,
    pub environment: Environment,
    pub grace: Duration,
    pub payload_limit: usize,
}

#[derive(Default)]
struct Reporter {
    updates: Mutex<Updates>,
    changed: Notify,
}

/// There is only one, since the SDK cannot register names that are known only at run time.
pub(super) fn activity_type() -> String {
    Service::serve.name().to_owned()
}

#[activities]
impl Service {
    #[activity(name = "toolwright.v1")]
    async fn serve(self: Arc<Self>, activity: ActivityContext, input: RawValue) -> Result<RawValue, ActivityError> {
        let reporter = Arc::<Reporter>::default();
        // A task of its own, so that a tool which hogs its thread does not pass for a lost worker.
        let mut heartbeats = JoinSet::new();
        heartbeats.spawn(beat(activity.clone(), Arc::clone(&reporter)));
        tokio::task::yield_now().await;

        let cancel = Signal::default();
        let work = pin!(self.perform(&input, &reporter, &cancel));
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
        let progress = lock(&reporter.updates).clone();
        Ok(self.pack_reply(Reply { outcome: outcome.map_err(Fault::from), progress }))
    }
}

impl Service {
    async fn perform(
        &self,
        input: &RawValue,
        reporter: &Arc<Reporter>,
        cancel: &Signal,
    ) -> Result<Answer, FunctionError> {
        let unreadable = |why| FunctionError::Error(ToolError::permanent(format!("the request {why}")));
        let request: Invocation = unpack(&input.payloads).map_err(unreadable)?;
        let tool = self.admit(&request).map_err(FunctionError::Error)?;
        let context = self.context(&request, Arc::clone(reporter));
        let bounds = Bounds { timeout: tool.timeout(), cancel: Some(cancel), grace: self.grace };
        let lacking = || -> Pending<Answer> {
            Box::pin(async { Err(FunctionError::Error(ToolError::transient("the worker's tool lacks this hook"))) })
        };
        guarded(|| start(tool, &request, context.clone()).unwrap_or_else(lacking), &context, bounds).await
    }

    /// What another worker might accept, as during a deployment, is refused as transient.
    fn admit(&self, request: &Invocation) -> Result<&Tool, ToolError> {
        let tool = self.tools.get(&request.tool).filter(|tool| tool.name() == request.tool);
        let tool = tool.ok_or_else(|| ToolError::transient("the worker does not have this tool"))?;
        if tool.version() != request.version.as_deref() {
            let (ours, theirs) = (tool.version().unwrap_or("none"), request.version.as_deref().unwrap_or("none"));
            return Err(ToolError::transient(format!("the worker has version {ours} of this tool, not {theirs}")));
        }
        if let Some(objection) = self.environment.objection(tool) {
            return Err(ToolError::permanent(format!("denied by the worker: {objection}")));
        }
        if let Err(rejected) = tool.schemas().admit(&request.arguments, &Limits::default(), false) {
            return Err(ToolError::permanent(list_problems("the worker refused the arguments", &rejected.problems)));
        }
        if request.deadline.is_some_and(|deadline| deadline.since(Timestamp::now()).is_zero()) {
            let error = ToolError::transient("the call reached a worker after its deadline");
            return Err(error.with_cause("if this persists, compare the clocks of caller and worker"));
        }
        Ok(tool)
    }

    fn context(&self, request: &Invocation, reporter: Arc<Reporter>) -> Context {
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
            call_id: None,
            iteration: request.iteration,
            number: request.attempt,
            deadline: request.deadline.and_then(|at| Instant::now().checked_add(at.since(Timestamp::now()))),
            key: KeySeed::Known(request.idempotency_key.as_str().into()),
            transcript: Transcript::new(Some(reporter), Limits::default().output_chars),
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

async fn beat(activity: ActivityContext, reporter: Arc<Reporter>) {
    let interval = activity.info().heartbeat_timeout.map_or(LONGEST_SILENCE, |limit| LONGEST_SILENCE.min(limit / 4));
    loop {
        drop(timeout(interval, reporter.changed.notified()).await);
        let updates = pack(&*lock(&reporter.updates), usize::MAX).unwrap_or_default();
        // Only a payload converter can fail here, and raw values pass it by.
        drop(activity.record_heartbeat(RawValue::new(updates)).await);
        tokio::time::sleep(HEARTBEAT_THROTTLE).await;
    }
}

impl Follower for Reporter {
    fn progress(&self, update: serde_json::Value) {
        lock(&self.updates).push(&update);
        self.changed.notify_one();
    }

    fn output(&self, text: &str) {
        self.progress(text.into());
    }
}
