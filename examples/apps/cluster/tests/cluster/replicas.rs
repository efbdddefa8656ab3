//! The refund service on three replicas.

use reqwest::StatusCode;

use crate::support::{Postgres, Replica};

/// Only the third looks for runs to finish.
async fn three_replicas(postgres: &Postgres) -> (Replica, Replica, Replica) {
    tokio::join!(
        Replica::start("first", postgres, &[Replica::NEVER_LOOKS]),
        Replica::start("second", postgres, &[Replica::NEVER_LOOKS]),
        Replica::start("third", postgres, &[]),
    )
}

#[tokio::test]
async fn a_refund_is_asked_on_one_replica_approved_on_another_and_finished_on_a_third() {
    let postgres = Postgres::start().await;
    let (first, second, third) = three_replicas(&postgres).await;

    let waiting = first.api.request("order", 25_000).await.unwrap();
    assert_eq!(waiting["status"], "waiting");
    first.process.kill().await;
    let approval = &waiting["approvals"][0];
    assert_eq!(second.api.decide("order", approval, true).await, Some(StatusCode::ACCEPTED));
    assert_eq!(third.api.decide("order", approval, false).await, Some(StatusCode::CONFLICT));

    let run = second.api.run_when("order", "settled").await;
    assert_eq!(run["calls"][2]["status"], "success");
    assert_eq!(postgres.effects().await, ["restock by first", "acknowledge by first", "refund by third"]);
}

#[tokio::test]
async fn a_declined_refund_is_rolled_back_by_another_replica() {
    let postgres = Postgres::start().await;
    let (first, second, _third) = three_replicas(&postgres).await;

    let waiting = first.api.request("order", 25_000).await.unwrap();
    second.api.decide("order", &waiting["approvals"][0], false).await;

    // The acknowledgement was sent, and has no undo.
    second.api.run_when("order", "effects_stand").await;
    assert_eq!(postgres.effects().await, ["restock by first", "acknowledge by first", "unstock by third"]);
}

#[tokio::test]
async fn a_run_whose_owner_died_in_mid_payment_is_taken_over_and_not_paid_twice() {
    let postgres = Postgres::start().await;
    let (first, second, _third) = three_replicas(&postgres).await;
    let bank = postgres.gate("refund").await;

    first.api.request_in_background("order", 500);
    assert_eq!(bank.visitor().await, "first");
    first.process.kill().await;
    bank.open().await;

    let run = second.api.run_when("order", "settled").await;
    assert_eq!(run["calls"][2]["status"], "success");
    assert_eq!(bank.arrivals().await, 1);
}
