//! Many runs over three replicas, while replicas are killed and PostgreSQL crashes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use toolwright::journal::{JournalError, Ownership, RunQuery, RunReport, RunStatus, Settlement};
use toolwright::{Journal, Status};

use crate::support::{Gate, Postgres, Replica, eventually};

const CLIENTS: usize = 12;
const RUNS_BETWEEN_FAULTS: usize = 10;

/// A shop that takes its time, so that most faults strike in mid-call.
const SLOW_SHOP: &str = "
    CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(random() / 5); RETURN NEW; END';
    CREATE TRIGGER slow BEFORE INSERT ON effects FOR EACH ROW EXECUTE FUNCTION dawdle()";

struct Load {
    runs: usize,
    taken: AtomicUsize,
    replicas: Mutex<Vec<Replica>>,
}

impl Load {
    /// Every tenth refund needs approval. A request that fails is made again, on any replica.
    async fn serve_customers(self: Arc<Self>) {
        let mut turn = 0;
        loop {
            let number = self.taken.fetch_add(1, Ordering::Relaxed);
            if number >= self.runs {
                return;
            }
            let (order, cents) = (format!("order-{number}"), if number.is_multiple_of(10) { 25_000 } else { 500 });
            let limit = Instant::now() + Duration::from_secs(120);
            loop {
                turn += 1;
                let api = self.replicas.lock().map(|all| all[turn % all.len()].api.clone()).unwrap();
                // Once the run is stored, finishing it is left to the replicas that sweep.
                if api.request(&order, cents).await.is_some() || api.has_stored(&order).await {
                    break;
                }
                assert!(Instant::now() < limit, "no replica takes {order}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }

    async fn replace_replica(&self, position: usize, postgres: &Postgres) {
        let victim = self.replicas.lock().unwrap().remove(position);
        victim.process.kill().await;
        let fresh = Replica::start("heir", postgres, &[]).await;
        self.replicas.lock().unwrap().push(fresh);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_run_settles_with_no_effect_repeated_or_unreported() {
    let runs = std::env::var("SOAK_RUNS").map_or(100, |text| text.parse().unwrap());
    let postgres = Postgres::start().await;
    let mut replicas = Vec::new();
    for name in ["first", "second", "third"] {
        replicas.push(Replica::start(name, &postgres, &[]).await);
    }
    postgres.execute(SLOW_SHOP).await;
    let gate = postgres.gate("acknowledge").await;

    let began = Instant::now();
    let load = Arc::new(Load { runs, taken: AtomicUsize::new(0), replicas: Mutex::new(replicas) });
    let clients: JoinSet<()> = (0..CLIENTS).map(|_| Arc::clone(&load).serve_customers()).collect();
    let (kills, restarts) = break_things(&load, &postgres, gate).await;
    clients.join_all().await;
    let journal = postgres.journal().await;
    let reports = come_to_rest(&journal).await;
    assert_eq!(reports.len(), runs);

    let effects = count_effects(&postgres).await;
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
    let busy = gate.visitor().await;
    let position = load.replicas.lock().unwrap().iter().position(|replica| replica.process.name == busy);
    load.replace_replica(position.unwrap(), postgres).await;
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
            load.replace_replica(random.usize(..3), postgres).await;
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

async fn count_effects(postgres: &Postgres) -> HashMap<(String, String), i64> {
    let rows = postgres.query("SELECT order_id, kind, count(*) FROM effects GROUP BY 1, 2").await;
    rows.iter().map(|row| ((row.get(0), row.get(1)), row.get(2))).collect()
}
