//! The refund service with its tools on two Temporal workers.

use serde_json::Value;

use crate::support::{Gate, Postgres, Process, Replica, Temporal};

struct Cluster {
    caller: Replica,
    workers: Vec<Process>,
    postgres: Postgres,
    temporal: Temporal,
}

impl Cluster {
    /// Asks for a refund, and returns while a worker is in the middle of this tool.
    async fn held_in(tool: &str) -> (Self, Gate) {
        let (postgres, temporal) = tokio::join!(Postgres::start(), Temporal::start());
        let url = temporal.url();
        let settings = [("TEMPORAL_URL", url.as_str())];
        let (caller, left, right) = tokio::join!(
            Replica::start("caller", &postgres, &settings),
            Process::worker("left", &postgres, &url),
            Process::worker("right", &postgres, &url),
        );
        let gate = postgres.gate(tool).await;
        caller.api.request_in_background("order", 500);
        gate.visitor().await;
        (Self { caller, workers: vec![left, right], postgres, temporal }, gate)
    }

    /// Gives the survivor's name.
    async fn kill_worker_at(&mut self, gate: &Gate) -> String {
        let busy = gate.visitor().await;
        let position = self.workers.iter().position(|worker| worker.name == busy).unwrap();
        self.workers.remove(position).kill().await;
        self.workers[0].name.clone()
    }
}

fn status_and_attempts(call: &Value) -> (&str, u64) {
    (call["status"].as_str().unwrap(), call["attempts"].as_u64().unwrap())
}

#[tokio::test]
async fn an_idempotent_tool_finishes_on_the_other_worker() {
    let (mut cluster, gate) = Cluster::held_in("restock").await;
    let survivor = cluster.kill_worker_at(&gate).await;
    gate.turn_away().await;
    gate.open().await;

    let run = cluster.caller.api.run_when("order", "settled").await;
    assert_eq!(status_and_attempts(&run["calls"][0]), ("success", 2));
    let expected = ["restock", "acknowledge", "refund"].map(|kind| format!("{kind} by {survivor}"));
    assert_eq!(cluster.postgres.effects().await, expected);
}

#[tokio::test]
async fn a_payment_whose_worker_died_is_started_once_and_reconciled() {
    let (mut cluster, gate) = Cluster::held_in("refund").await;
    cluster.kill_worker_at(&gate).await;
    gate.open().await;

    let run = cluster.caller.api.run_when("order", "settled").await;
    assert_eq!(status_and_attempts(&run["calls"][2]), ("success", 1));
    assert_eq!(run["calls"][2]["output"], 3);
    assert_eq!(gate.arrivals().await, 1);
}

#[tokio::test]
async fn a_write_with_no_way_to_reconcile_is_started_once_and_left_in_doubt() {
    let (mut cluster, gate) = Cluster::held_in("acknowledge").await;
    cluster.kill_worker_at(&gate).await;
    gate.open().await;

    let run = cluster.caller.api.run_when("order", "in_doubt").await;
    assert_eq!(status_and_attempts(&run["calls"][1]), ("unknown", 1));
    assert!(run["calls"][1]["error"].as_str().unwrap().contains("the worker was lost"), "{run}");
    assert_eq!(gate.arrivals().await, 1);
}

/// `acknowledge` cannot be reconciled, so only the original attempt can make it a success.
#[tokio::test]
async fn a_caller_killed_in_mid_call_is_resumed_with_the_original_result() {
    let (cluster, gate) = Cluster::held_in("acknowledge").await;
    cluster.caller.process.kill().await;
    gate.open().await;
    let heir = Replica::start("heir", &cluster.postgres, &[("TEMPORAL_URL", &cluster.temporal.url())]).await;

    let run = heir.api.run_when("order", "settled").await;
    assert_eq!(status_and_attempts(&run["calls"][1]), ("success", 1));
    assert_eq!(gate.arrivals().await, 1);
}
