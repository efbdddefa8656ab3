//! Many runs over three replicas, while replicas are killed and PostgreSQL crashes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use toolwright::journal::{JournalError, Ownership, RunQuery, RunReport, RunStatus, Settlement};
use toolwright::{Journal, Status};

use crate::support::{Fleet, Gate, Postgres, eventually, soak_runs};

const CLIENTS: usize = 12;
const RUNS_BETWEEN_FAULTS: usize = 10;

struct Load {
    runs: usize,
    taken: AtomicUsize,
    fleet: Arc<Fleet>,
}

impl Load {
    /// Every tenth refund needs approval. A request that fails is made again, on any replica.
    async fn serve_customers(self: Arc<Self>) {
        loop {
            let number = self.taken.fetch_add(1, Ordering::Relaxed);
            if number >= self.runs {
                return;
            }
            let (order, cents) = (format!("order-{number}"), if number.is_multiple_of(10) { 25_000 } else { 500 });
            let limit = Instant::now() + Duration::from_secs(120);
            loop {
                let api = self.fleet.any();
                // Once the run is stored, finishing it is left to the resumers.
                if api.request(&order, cents).await.is_some() || api.has_stored(&order).await {
                    break;
                }
                assert!(Instant::now() < limit, "no replica takes {order}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_run_settles_with_no_effect_repeated_or_unreported() {
    let (runs, postgres) = (soak_runs(), Postgres::start().await);
    let fleet = Fleet::start(&postgres, &[]).await;
    postgres.slow_down_the_shop().await;
    let gate = postgres.gate("acknowledge").await;

    let began = Instant::now();
    let load = Arc::new(Load { runs, taken: AtomicUsize::new(0), fleet });
    let clients: JoinSet<()> = (0..CLIENTS).map(|_| Arc::clone(&load).serve_customers()).collect();
    let (kills, restarts) = break_things(&load, &postgres, gate).await;
    clients.join_all().await;
    let journal = postgres.journal().await;
    let reports = come_to_rest(&journal).await;
    assert_eq!(reports.len(), runs);

    let effects = postgres.count_effects().await;
    let mut doubts = 0;
    for report in &reports {
        let order = report.summary().id();
        assert_eq!(report.records().len(), 3, "{order}");
        for record in report.records() {
            let made = effects.get(&(order.id().to_owned(), record.name().to_owned())).copied().unwrap_or(0);
            if record.is_in_doubt() {
                assert!(made <= 1, "{order}: repeated {record:?}");
                // As an operator would, after looking it up.
                let found = if made == 1 { Settlement::Happened(Value::Null) } else { Settlement::DidNotHappen };
                eventually("a free run", async || match journal.settle(order, record.slot(), found.clone()).await {
                    Err(JournalError::Busy(_)) => None,
                    outcome => Some(outcome),
                })
                .await
                .unwrap();
                doubts += 1;
            } else {
                assert_eq!(made, i64::from(record.status() == Status::Success), "{order}: {record:?}");
            }
        }
        assert_eq!(journal.report(order).await.unwrap().status(), RunStatus::Settled, "{order}");
    }

    let records: Vec<_> = reports.iter().flat_map(RunReport::records).collect();
    let repeated = records.iter().filter(|record| record.attempts() > 1).count();
    let successes = records.iter().filter(|record| record.is_success()).count();
    println!(
        "{runs} runs in {:.0?}, {kills} replicas killed, {restarts} crashes of PostgreSQL; of {} calls \
         {successes} succeeded, {repeated} took more than one attempt and {doubts} were left to an operator",
        began.elapsed(),
        records.len(),
    );
    assert!(repeated + doubts > 0, "no fault struck a call");
    assert!(successes > records.len() / 2, "too little got through to prove anything");
}

/// The first fault is sure to strike a call, which the gate holds. Every fourth is a crash of PostgreSQL.
async fn break_things(load: &Load, postgres: &Postgres, gate: Gate) -> (usize, usize) {
    load.fleet.replace(load.fleet.position(&gate.visitor().await).unwrap(), postgres).await;
    gate.open().await;

    let (mut random, mut kills, mut restarts) = (fastrand::Rng::with_seed(8), 1, 0);
    for fault in 2..load.runs / RUNS_BETWEEN_FAULTS {
        let is_due = || load.taken.load(Ordering::Relaxed) >= CLIENTS + fault * RUNS_BETWEEN_FAULTS;
        eventually("more runs", async || is_due().then_some(())).await;
        sleep(Duration::from_millis(random.u64(..150))).await;
        if fault.is_multiple_of(4) {
            postgres.crash_and_restart().await;
            restarts += 1;
        } else {
            load.fleet.replace(random.usize(..3), postgres).await;
            kills += 1;
        }
    }
    (kills, restarts)
}

/// Approves what waits, until only an operator can do more.
async fn come_to_rest(journal: &Journal) -> Vec<RunReport> {
    eventually("every run to come to rest", async || {
        let (mut reports, mut is_at_rest) = (Vec::new(), true);
        for run in journal.runs(RunQuery::new().limit(u32::MAX)).await.unwrap() {
            let report = journal.report(run.id()).await.unwrap();
            for approval in report.approvals() {
                journal.decide(run.id(), approval.id(), toolwright::Decision::Approve).await.unwrap();
            }
            is_at_rest &= report.summary().ownership() == Ownership::Free
                && matches!(report.status(), RunStatus::Settled | RunStatus::InDoubt)
                && !report.records().iter().any(|record| record.is_in_doubt() && record.name() == "refund");
            reports.push(report);
        }
        is_at_rest.then_some(reports)
    })
    .await
}
