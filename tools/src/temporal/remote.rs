//! The calling side: a tool whose functions are activities.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::TaskQueue;
use super::activity::{Activity, Miss};
use super::message::{Answer, Function, Invocation, pack};
use crate::json::fingerprint;
use crate::output::Payload;
use crate::record::Timestamp;
use crate::sync::run_on;
use crate::tool::hooks::{InputHook, OutputHook};
use crate::tool::{FunctionError, Hooks, Origin, Pending, unique_token};
use crate::{Context, Tool, ToolError, ToolSet};

/// The hooks that only look are asked again when their worker is lost, since the runtime asks them once.
const TRIES_TO_LOOK: u32 = 3;

struct Remote {
    queue: TaskQueue,
    /// As the workers know it, whatever it is renamed to here.
    tool: Tool,
}

impl TaskQueue {
    /// The same tools, run by this queue's workers. They need no state on this side, except what
    /// an `approval` function reads: that is the one function which stays here.
    ///
    /// A runtime refuses one that has secret arguments or output, unless the queue [allows](super::TaskQueueBuilder::allow_secrets) that.
    pub fn remote(&self, tools: impl IntoIterator<Item = Tool>) -> ToolSet {
        tools.into_iter().map(|tool| stand_in(self, &tool)).collect()
    }
}

fn stand_in(queue: &TaskQueue, tool: &Tool) -> Tool {
    let remote = Arc::new(Remote { queue: queue.clone(), tool: tool.clone() });
    let local = tool.hooks();
    let discard = |answer: Answer| answer.into_output().map(drop);
    let origin = Arc::clone(&remote);
    tool.running_elsewhere(
        origin,
        Hooks {
            run: remote.on_input(Function::Run, Answer::into_output),
            validate: local.validate.as_ref().map(|_| remote.on_input(Function::Validate, discard)),
            reconcile: local
                .reconcile
                .as_ref()
                .map(|_| remote.on_input(Function::Reconcile, |answer| Ok(answer.into()))),
            verify: local.verify.as_ref().map(|_| remote.on_output(Function::Verify)),
            compensate: local.compensate.as_ref().map(|_| remote.on_output(Function::Compensate)),
            attach: Some(Arc::new(move |context| Arc::clone(&remote).attach(context))),
            ..local.clone()
        },
    )
}

impl Origin for Remote {
    fn faults(&self) -> Vec<String> {
        let has_secrets = self.tool.schemas().has_secrets() || self.tool.schemas().output_has_secrets();
        let fault = || {
            let remedy = "keep them in the worker's state, or call `allow_secrets()` on the queue's builder";
            format!("tool `{}`: Temporal's history would hold its secrets in clear: {remedy}", self.tool.name())
        };
        let stays = why_it_stays(&self.tool).map(|why| format!("tool `{}`: {why}", self.tool.name()));
        (has_secrets && !self.queue.settings.allows_secrets).then(fault).into_iter().chain(stays).collect()
    }
}

/// A worker has no journal, so it can neither wait nor make inner calls.
pub(super) fn why_it_stays(tool: &Tool) -> Option<&'static str> {
    if tool.is_external() {
        Some("it is external, and has no body for a worker to run: give it to the runtime itself")
    } else if tool.is_resumable() {
        Some(
            "it is resumable, which a worker cannot replay: give it to the runtime itself, and let it use remote tools",
        )
    } else {
        None
    }
}

impl Remote {
    fn on_input<T: Send + 'static>(
        self: &Arc<Self>,
        function: Function,
        finish: fn(Answer) -> Result<T, FunctionError>,
    ) -> InputHook<T> {
        let remote = Arc::clone(self);
        Arc::new(move |arguments, context| {
            let answer = Arc::clone(&remote).send(function.clone(), arguments, context);
            Box::pin(async move { finish(answer.await?) })
        })
    }

    fn on_output(self: &Arc<Self>, function: fn(Payload) -> Function) -> OutputHook {
        let remote = Arc::clone(self);
        Arc::new(move |arguments, output, context| {
            let answer = Arc::clone(&remote).send(function(output.clone()), arguments, context);
            Box::pin(async move { answer.await?.into_output().map(drop) })
        })
    }

    fn send(self: Arc<Self>, function: Function, arguments: &str, context: Context) -> Pending<Answer> {
        let is_attempt = matches!(function, Function::Run | Function::Compensate(_));
        let input = pack(&self.request(function, arguments, &context), self.queue.settings.payload_limit);
        // Runs on when it is dropped, to tell the worker of the cancellation.
        Box::pin(run_on(async move {
            let input = input.map_err(|why| FunctionError::Error(ToolError::permanent(format!("the call {why}"))))?;
            let mut tries_left = if is_attempt { 1 } else { TRIES_TO_LOOK };
            loop {
                let id = if is_attempt { self.attempt_id(&context) } else { self.id(&unique_token(32), "hook") };
                let activity = Activity::new(&self.queue, id, &context);
                tries_left -= 1;
                // A read's start is not stored, so its id comes again after a restart, and should read afresh.
                match activity.execute(input.clone(), self.tool.is_read_only()).await {
                    Err(Miss::WorkerLost) if tries_left > 0 => {}
                    outcome => return outcome.map_err(|miss| self.explain(miss)),
                }
            }
        }))
    }

    fn attach(self: Arc<Self>, context: Context) -> Pending<Payload> {
        Box::pin(run_on(async move {
            match Activity::new(&self.queue, self.attempt_id(&context), &context).follow().await {
                // Never sent, or no longer kept: there is no telling which.
                Err(Miss::NotFound) => Err(FunctionError::ProcessDied),
                outcome => outcome.map_err(|miss| self.explain(miss))?.into_output(),
            }
        }))
    }

    /// The idempotency key stands for the call, or for its undo.
    fn attempt_id(&self, context: &Context) -> String {
        self.id(&fingerprint(&[&self.queue.settings.name, context.idempotency_key()]), context.attempt())
    }

    fn id(&self, middle: &str, end: impl std::fmt::Display) -> String {
        format!("{:.32}-{middle}-{end}", self.tool.name())
    }

    fn request(&self, function: Function, arguments: &str, context: &Context) -> Invocation {
        Invocation {
            tool: self.tool.name().to_owned(),
            version: self.tool.version().map(str::to_owned),
            function,
            arguments: arguments.to_owned(),
            call_id: context.call_id().map(str::to_owned),
            scope: context.scope().to_owned(),
            agent_id: context.agent_id().map(str::to_owned),
            conversation_id: context.conversation_id().map(str::to_owned),
            metadata: context.metadata().clone(),
            iteration: context.iteration(),
            attempt: context.attempt(),
            idempotency_key: context.idempotency_key().to_owned(),
            deadline: context.deadline().map(|at| Timestamp::now().after(at.saturating_duration_since(Instant::now()))),
        }
    }

    fn explain(&self, miss: Miss) -> FunctionError {
        let queue = &self.queue.settings.name;
        FunctionError::Error(match miss {
            Miss::Failed(error) => return error,
            Miss::TimedOut => return FunctionError::Timeout(self.tool.timeout().unwrap_or(Duration::ZERO)),
            Miss::NoWorker => ToolError::transient("no worker took the call in time")
                .with_cause(format!("the workers of task queue `{queue}` are busy or not running")),
            Miss::WorkerLost => ToolError::unknown("the worker was lost while the tool was running"),
            Miss::NotFound => ToolError::unknown("Temporal no longer knows the call"),
        })
    }
}
