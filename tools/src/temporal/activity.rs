//! One standalone activity, from the caller's side: start it, follow it, cancel it.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::request_extensions::RetryConfigForCall;
use temporalio_client::tonic::{Code, ConnectError, Request, Status};
use temporalio_client::{NamespacedClient, RetryOptions};
use temporalio_common::protos::temporal::api::activity::v1::activity_execution_outcome::Value as Outcome;
use temporalio_common::protos::temporal::api::common::v1::{ActivityType, Payload as Blob, Payloads, RetryPolicy};
use temporalio_common::protos::temporal::api::enums::v1::{
    ActivityIdConflictPolicy, ActivityIdReusePolicy, TimeoutType,
};
use temporalio_common::protos::temporal::api::failure::v1::Failure;
use temporalio_common::protos::temporal::api::failure::v1::failure::FailureInfo;
use temporalio_common::protos::temporal::api::taskqueue::v1 as taskqueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    DescribeActivityExecutionRequest, RequestCancelActivityExecutionRequest, StartActivityExecutionRequest,
};
use tokio::time::{Instant, sleep};

use super::TaskQueue;
use super::message::{Answer, Reply, unpack};
use super::progress::{Seen, Updates};
use super::service::activity_type;
use crate::tool::{FunctionError, unique_token};
use crate::{Context, ToolError};

/// Temporal wants a limit on every activity, and takes zero for none given.
const SHORTEST: Duration = Duration::from_millis(1);
const LONGEST: Duration = Duration::from_hours(10 * 365 * 24);

const PAUSE: Duration = Duration::from_millis(250);

/// Every way in which an activity can fail to give an answer.
pub(super) enum Miss {
    NoWorker,
    WorkerLost,
    TimedOut,
    NotFound,
    Failed(FunctionError),
}

impl From<ToolError> for Miss {
    fn from(error: ToolError) -> Self {
        Self::Failed(FunctionError::Error(error))
    }
}

pub(super) struct Activity<'a> {
    queue: &'a TaskQueue,
    id: String,
    context: &'a Context,
}

impl<'a> Activity<'a> {
    pub fn new(queue: &'a TaskQueue, id: String, context: &'a Context) -> Self {
        Self { queue, id, context }
    }

    /// Starts the activity, unless one with its id is running, or has run and `may_rerun` is not set.
    pub async fn execute(&self, input: Vec<Blob>, may_rerun: bool) -> Result<Answer, Miss> {
        self.start(self.start_request(input, may_rerun)).await?;
        self.follow().await
    }

    fn start_request(&self, input: Vec<Blob>, may_rerun: bool) -> StartActivityExecutionRequest {
        let settings = &self.queue.settings;
        let left = self.context.deadline().map_or(LONGEST, |at| at.saturating_duration_since(Instant::now()));
        let limit = |span: Duration| span.clamp(SHORTEST, LONGEST).try_into().ok();
        let reuse =
            if may_rerun { ActivityIdReusePolicy::AllowDuplicate } else { ActivityIdReusePolicy::RejectDuplicate };
        StartActivityExecutionRequest {
            namespace: settings.namespace.clone(),
            identity: self.queue.client.identity(),
            request_id: unique_token(32),
            activity_id: self.id.clone(),
            activity_type: Some(ActivityType { name: activity_type() }),
            task_queue: Some(taskqueue::TaskQueue { name: settings.name.clone(), ..Default::default() }),
            schedule_to_close_timeout: limit(left),
            // Well before the deadline, or "never started" would be taken for a timeout, which is a doubt.
            schedule_to_start_timeout: limit(settings.queue_timeout.min(left / 2)),
            heartbeat_timeout: limit(settings.heartbeat_timeout),
            retry_policy: Some(RetryPolicy { maximum_attempts: 1, ..Default::default() }),
            input: Some(Payloads { payloads: input }),
            id_reuse_policy: reuse.into(),
            id_conflict_policy: ActivityIdConflictPolicy::UseExisting.into(),
            ..Default::default()
        }
    }

    /// Repeats a request that got no answer, which the id makes safe. The SDK would repeat it too,
    /// but would not say whether an earlier try may have arrived.
    async fn start(&self, request: StartActivityExecutionRequest) -> Result<(), Miss> {
        let (mut may_have_arrived, mut pause) = (false, PAUSE);
        loop {
            let mut once = Request::new(request.clone());
            once.extensions_mut().insert(RetryConfigForCall(RetryOptions::no_retries()));
            let status = match self.queue.client.clone().start_activity_execution(once).await {
                Err(status) if status.code() != Code::AlreadyExists => status,
                _ => return Ok(()),
            };
            let error = match (is_refusal(&status), may_have_arrived) {
                (true, true) => ToolError::unknown("Temporal may have taken the call"),
                (true, false) => ToolError::permanent(format!("Temporal refused the call: {}", status.message())),
                (false, false) if was_never_sent(&status) => ToolError::transient("Temporal cannot take the call now"),
                (false, _) if self.context.is_cancelled() => return Err(self.cancel().await),
                (false, _) => {
                    sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
                    (may_have_arrived, pause) = (true, (pause * 2).min(PAUSE * 8));
                    continue;
                }
            };
            return Err(error.with_cause(status).into());
        }
    }

    /// Waits for the end, passing progress one way and cancellation the other.
    pub async fn follow(&self) -> Result<Answer, Miss> {
        match select(pin!(self.watch()), pin!(self.context.cancelled())).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => Err(self.cancel().await),
        }
    }

    async fn watch(&self) -> Result<Answer, Miss> {
        let mut seen = Seen::default();
        let mut request = DescribeActivityExecutionRequest {
            namespace: self.queue.settings.namespace.clone(),
            activity_id: self.id.clone(),
            include_outcome: true,
            include_heartbeat_details: true,
            ..Default::default()
        };
        loop {
            let state = match self.queue.client.clone().describe_activity_execution(Request::new(request.clone())).await
            {
                Ok(response) => response.into_inner(),
                Err(status) if status.code() == Code::NotFound => return Err(Miss::NotFound),
                Err(status) if is_refusal(&status) => {
                    return Err(ToolError::unknown("Temporal will not say how the call ended")
                        .with_cause(status)
                        .into());
                }
                Err(_) => {
                    request.long_poll_token.clear();
                    sleep(PAUSE).await;
                    continue;
                }
            };
            let heartbeat = state.info.and_then(|info| info.heartbeat_details).unwrap_or_default();
            unpack::<Updates>(&heartbeat.payloads).unwrap_or_default().deliver(&mut seen, self.context).await;
            match state.outcome.and_then(|outcome| outcome.value) {
                Some(Outcome::Failure(failure)) => return Err(explain(failure)),
                Some(Outcome::Result(result)) => {
                    let unreadable = |why| ToolError::unknown(format!("the worker's reply {why}"));
                    let Reply { outcome, progress } = unpack(&result.payloads).map_err(unreadable)?;
                    progress.deliver(&mut seen, self.context).await;
                    return outcome.map_err(|fault| Miss::Failed(fault.into()));
                }
                // A long poll that saw no change comes back empty.
                None if state.long_poll_token.is_empty() => {}
                None => (request.run_id, request.long_poll_token) = (state.run_id, state.long_poll_token),
            }
        }
    }

    async fn cancel(&self) -> Miss {
        let request = RequestCancelActivityExecutionRequest {
            namespace: self.queue.settings.namespace.clone(),
            activity_id: self.id.clone(),
            identity: self.queue.client.identity(),
            request_id: unique_token(32),
            ..Default::default()
        };
        if let Err(status) = self.queue.client.clone().request_cancel_activity_execution(Request::new(request)).await {
            // It has ended already, or will at its deadline.
            tracing::debug!(target: "toolwright", %status, "an activity was not cancelled");
        }
        Miss::Failed(FunctionError::Cancelled)
    }
}

fn explain(failure: Failure) -> Miss {
    match failure.failure_info {
        Some(FailureInfo::TimeoutFailureInfo(timeout)) => match timeout.timeout_type() {
            TimeoutType::ScheduleToStart => Miss::NoWorker,
            TimeoutType::Heartbeat => Miss::WorkerLost,
            _ => Miss::TimedOut,
        },
        Some(FailureInfo::CanceledFailureInfo(_) | FailureInfo::TerminatedFailureInfo(_)) => {
            Miss::Failed(FunctionError::Cancelled)
        }
        _ => ToolError::unknown(format!("the activity failed: {}", failure.message)).into(),
    }
}

/// The service has answered, and would answer the same again.
fn is_refusal(status: &Status) -> bool {
    use Code::*;
    matches!(
        status.code(),
        InvalidArgument | NotFound | PermissionDenied | Unauthenticated | FailedPrecondition | Unimplemented
    )
}

/// No connection could be made for the request. `ResourceExhausted` proves nothing: the service retries
/// inside itself, and may be throttled on a start that it has already committed.
fn was_never_sent(status: &Status) -> bool {
    let mut causes = std::iter::successors(status.source(), |&cause| cause.source());
    causes.any(<dyn Error>::is::<ConnectError>)
}
