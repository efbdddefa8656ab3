//! What Temporal's service is asked for, and what it may answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use toolwright::temporal::TaskQueue;
use toolwright::{Context, Journal, Limits, Runtime, tool};

use crate::support::{Frontend, Temporal};

/// Pay, and report all along.
#[tool(effects(write), retry(base_delay = "1ms"))]
async fn pay(memo: String, #[state] payments: &Arc<AtomicUsize>, #[context] context: &Context) -> usize {
    payments.fetch_add(1, SeqCst);
    for number in 0..250 {
        context.progress(number);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    memo.len()
}

#[tokio::test]
async fn a_throttled_start_is_sent_again_under_its_id_and_heartbeats_follow_their_timeout() {
    let (temporal, payments) = (Temporal::start().await, Arc::<AtomicUsize>::default());
    let frontend = Frontend::before(&temporal).await;
    let queue = TaskQueue::builder(&frontend.url, "tests").heartbeat_timeout(Duration::from_secs(6));
    let queue = queue.connect().await.unwrap();
    tokio::spawn(queue.worker([pay_tool()]).state(Arc::clone(&payments)).serve(std::future::pending()));
    let runtime = Runtime::builder().tools(queue.remote([pay_tool()])).build().unwrap();

    let began = Instant::now();
    let record = runtime.call("pay", r#"{"memo":""}"#).await;
    assert_eq!((record.is_success(), record.attempts(), payments.load(SeqCst)), (true, 1, 1), "{record:?}");
    assert_eq!(frontend.count("/StartActivityExecution"), 2);
    let heartbeats = frontend.count("/RecordActivityTaskHeartbeat") as u64;
    assert!((1..=began.elapsed().as_secs() / 2).contains(&heartbeats), "{heartbeats}");
}

#[tokio::test]
async fn a_server_without_standalone_activities_is_refused() {
    let temporal = Temporal::with_settings(&["activity.enableStandalone=false"]).await;
    let refusal = temporal.queue().connect().await.unwrap_err().to_string();
    assert!(refusal.contains("standalone activities"), "{refusal}");
}

#[tokio::test]
async fn a_worker_has_the_limits_that_it_is_given() {
    let temporal = Temporal::start().await;
    let (queue, mut limits) = (temporal.queue().connect().await.unwrap(), Limits::default());
    limits.argument_bytes = 20;
    let worker = queue.worker([pay_tool()]).state(Arc::<AtomicUsize>::default()).limits(limits);
    tokio::spawn(worker.serve(std::future::pending()));
    let runtime = Runtime::builder().tools(queue.remote([pay_tool()])).build().unwrap();
    let record = runtime.call("pay", r#"{"memo":"more than twenty bytes"}"#).await;
    assert!(record.error().unwrap().contains("the worker refused the arguments"), "{record:?}");
}

/// Ask the customer.
#[tool(external)]
async fn ask() -> String;

/// Take several steps.
#[tool(resumable)]
async fn saga() {}

#[tokio::test]
async fn tools_that_wait_are_refused_by_callers_and_workers() {
    let temporal = Temporal::start().await;
    let queue = temporal.queue().connect().await.unwrap();
    for tool in [ask_tool(), saga_tool()] {
        let caller = Runtime::builder().tools(queue.remote([tool.clone()])).journal(Journal::memory()).build();
        let worker = queue.worker([tool]).serve(async {}).await;
        for refusal in [caller.unwrap_err().to_string(), worker.unwrap_err().to_string()] {
            assert!(refusal.contains("give it to the runtime itself"), "{refusal}");
        }
    }
}
