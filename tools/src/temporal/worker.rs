use std::fmt;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use temporalio_sdk::WorkerOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder, WorkerTuner};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::remote::why_it_stays;
use super::service::Service;
use super::{TaskQueue, TemporalError};
use crate::tool::Environment;
use crate::{Limits, Tool, ToolSet};

/// The service paces its own heartbeats, and the SDK must not hold them back.
const HEARTBEAT_THROTTLE: Duration = Duration::from_millis(100);

/// Serves tools on a [`TaskQueue`]. It has no policy and asks for no approval: whoever can start
/// activities in its namespace can run its tools.
#[must_use]
pub struct Worker {
    queue: TaskQueue,
    service: Service,
    slots: usize,
}

impl TaskQueue {
    /// Describes a worker for these tools. Every worker of a queue should have the same ones.
    pub fn worker(&self, tools: impl IntoIterator<Item = Tool>) -> Worker {
        Worker::new(self.clone(), tools.into_iter().collect())
    }
}

impl Worker {
    fn new(queue: TaskQueue, tools: ToolSet) -> Self {
        let (environment, payload_limit) = (Environment::default(), queue.settings.payload_limit);
        Self {
            queue,
            service: Service {
                tools,
                environment,
                grace: Duration::from_secs(2),
                payload_limit,
                limits: Limits::default(),
            },
            slots: 100,
        }
    }

    /// Adds a value for `#[state]` parameters. No state crosses over from the caller.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.service.environment.state.insert(value);
        self
    }

    /// Sets what the tools may touch on this machine. The caller's sandbox does not cross over.
    #[cfg(feature = "sandbox")]
    pub fn sandbox(mut self, sandbox: crate::sandbox::Sandbox) -> Self {
        self.service.environment.sandbox = Some(sandbox);
        self
    }

    /// Sets the limits on arguments and on what a tool writes. Give the worker those of its callers.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.service.limits = limits;
        self
    }

    /// Caps the calls and hooks that this worker runs at once: 100 by default, and at least 1.
    pub fn max_concurrency(self, cap: usize) -> Self {
        Self { slots: cap.clamp(1, tokio::sync::Semaphore::MAX_PERMITS), ..self }
    }

    /// Sets how long a tool that listens for cancellation gets to clean up: 2 seconds by default.
    pub fn grace_period(mut self, grace: Duration) -> Self {
        self.service.grace = grace;
        self
    }

    /// Takes calls until `shutdown` ends, then finishes those it has. If this future is dropped,
    /// they finish in the background.
    pub async fn serve(self, shutdown: impl Future<Output = ()>) -> Result<(), TemporalError> {
        let Service { tools, environment, .. } = &self.service;
        tools.check_with(environment.state.doubled(None), |tool| {
            let missing = tool.settings().requires.iter().filter(|key| !environment.state.contains(**key));
            let missing =
                missing.map(|key| format!("it needs state of type `{}`: pass one to `.state(..)`", key.type_name));
            missing.chain(why_it_stays(tool).map(str::to_owned)).collect()
        })?;

        let ((stop, stopped), (end, ended)) = (oneshot::channel(), oneshot::channel());
        let tokio = Handle::current();
        // The SDK's loop is not `Send`. The tools themselves still run as tasks of the caller's runtime.
        let thread = std::thread::Builder::new().name("temporal-worker".into());
        thread.spawn(move || end.send(tokio.block_on(self.poll_until(stopped)))).map_err(TemporalError::service)?;
        let outcome = match select(ended, pin!(shutdown)).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(((), ended)) => {
                drop(stop);
                ended.await
            }
        };
        outcome.unwrap_or_else(|_| Err(TemporalError::Service("the worker's thread panicked".into())))
    }

    async fn poll_until(self, stopped: oneshot::Receiver<()>) -> Result<(), TemporalError> {
        let slots = || FixedSizeSlotSupplier::new(self.slots);
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots())
            .local_activity_task_slot_supplier(slots())
            .nexus_task_slot_supplier(slots())
            .workflow_task_slot_supplier(slots());
        let options = WorkerOptions::new(self.queue.settings.name.clone())
            .tuner(WorkerTuner::TunerHolder(tuner.build()))
            .max_cached_workflows(0)
            .max_heartbeat_throttle_interval(HEARTBEAT_THROTTLE)
            .register_activities(self.service);
        let runtime =
            temporalio_sdk::Runtime::from_current_tokio(Default::default()).map_err(TemporalError::service)?;
        let worker = temporalio_sdk::Worker::new(&runtime, self.queue.client, options.build());
        let mut worker = worker.map_err(TemporalError::service)?;
        let shut_down = worker.shutdown_handle();
        let outcome = match select(pin!(worker.run()), stopped).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right((_, running)) => {
                shut_down();
                running.await
            }
        };
        outcome.map_err(TemporalError::service)
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("queue", &self.queue).field("tools", &self.service.tools).finish_non_exhaustive()
    }
}
