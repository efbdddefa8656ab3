//! Many runs wait for approval. Each answer comes just as its wait expires, while replicas are killed.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use toolwright::journal::{Ownership, RunQuery, RunStatus, WaitQuery, WaitState};
use toolwright::{Status, Wait};

use crate::support::{Fleet, Postgres, eventually, soak_runs};

const CLIENTS: usize = 8;
/// An answer is sent up to this long before or after its wait expires. Half come within an eighth of it, and the
/// rest see to it that both sides win on a slow machine too.
const SPREAD: Duration = Duration::from_secs(4);

/// Sends it again until a replica replies, and says whether it was taken.
async fn approve(fleet: Arc<Fleet>, wait: Wait, at: SystemTime) -> (String, bool) {
    sleep(at.duration_since(SystemTime::now()).unwrap_or_default()).await;
    let (order, approval) = (wait.run_id().id(), json!(wait));
    let limit = Instant::now() + Duration::from_secs(120);
    loop {
        match fleet.any().decide(order, &approval, true).await {
            Some(StatusCode::ACCEPTED) => return (order.into(), true),
            Some(StatusCode::CONFLICT) => return (order.into(), false),
            other => assert!(Instant::now() < limit, "no replica takes the answer for {order}: {other:?}"),
        }
        sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_or_the_expiry_wins_and_every_run_goes_on_by_itself() {
    let (runs, postgres) = (soak_runs(), Postgres::start().await);
    let lasts = (Duration::from_secs(15) + Duration::from_millis(150) * runs as u32).as_millis().to_string();
    let fleet = Fleet::start(&postgres, &[("APPROVAL_MS", &lasts), ("SILENCE_MS", "5000")]).await;
    let journal = postgres.journal().await;

    let clients = (0..CLIENTS).map(|client| (client, Arc::clone(&fleet))).map(|(client, fleet)| async move {
        for number in (client..runs).step_by(CLIENTS) {
            assert_eq!(fleet.any().request(&format!("order-{number}"), 25_000).await.unwrap()["status"], "waiting");
        }
    });
    clients.collect::<JoinSet<_>>().join_all().await;
    let waits = journal.waits(WaitQuery::new().limit(u32::MAX)).await.unwrap();
    let waiting_at_once = waits.len();
    postgres.slow_down_the_shop().await;

    // Every tenth gets no answer, so only its timer can make it go on.
    let (mut random, mut answering) = (fastrand::Rng::with_seed(8), JoinSet::new());
    for (_, wait) in waits.iter().enumerate().filter(|(number, _)| number % 10 != 0) {
        let offset = (2.0 * random.f64() - 1.0).powi(3);
        let at = wait.expires_at().unwrap() - SPREAD + SPREAD.mul_f64(1.0 + offset);
        answering.spawn(approve(Arc::clone(&fleet), wait.clone(), at));
    }
    let (first, last) = (waits[0].expires_at().unwrap(), waits[waiting_at_once - 1].expires_at().unwrap());
    sleep(first.duration_since(SystemTime::now()).unwrap_or_default()).await;
    let (mut kills, mut in_mid_payment) = (0, 0);
    while kills < 3 || SystemTime::now() < last + SPREAD {
        // One that is paying, unless none does for a while.
        let (limit, mut paying) = (Instant::now() + Duration::from_millis(random.u64(..2000)), None);
        while paying.is_none() && Instant::now() < limit {
            sleep(Duration::from_millis(100)).await;
            paying = postgres.customers().await.iter().find_map(|name| fleet.position(name));
        }
        fleet.replace(paying.unwrap_or(random.usize(..3)), &postgres).await;
        in_mid_payment += usize::from(paying.is_some());
        kills += 1;
    }
    let replies = answering.join_all().await;

    eventually("every run to settle", async || {
        let settled = journal.runs(RunQuery::new().status(RunStatus::Settled).limit(u32::MAX)).await.unwrap();
        (settled.iter().filter(|run| run.ownership() == Ownership::Free).count() == runs).then_some(())
    })
    .await;
    let effects = postgres.count_effects().await;
    for order in (0..runs).map(|number| format!("order-{number}")) {
        let reply = replies.iter().find(|(answered, _)| *answered == order).map(|(_, is_taken)| *is_taken);
        let refund = journal.report(&order).await.unwrap().details().calls.pop().unwrap();
        let (approval, record) = (refund.approval.unwrap(), refund.execution.record.unwrap());
        let made = |kind: &str| effects.get(&(order.clone(), kind.into())).copied().unwrap_or(0);
        let expected = match reply {
            Some(true) => (WaitState::Approved, 0, Status::Success, 1),
            Some(false) => (WaitState::Expired, 1, Status::Denied, 0),
            None => (WaitState::Expired, 0, Status::Denied, 0),
        };
        assert_eq!(
            (approval.standing.state, approval.late.len(), record.status(), made("refund")),
            expected,
            "{order}"
        );
        assert_eq!((made("restock"), made("acknowledge")), (1, 1), "{order}");
    }

    let in_time = replies.iter().filter(|(_, is_taken)| *is_taken).count();
    println!(
        "{runs} runs, {waiting_at_once} waiting at once, {kills} replicas killed, {in_mid_payment} of them while paying; \
         {in_time} answers came in time, {} too late and {} never",
        replies.len() - in_time,
        runs - replies.len(),
    );
    assert!(0 < in_time && in_time < replies.len(), "the answers did not race with the expiry");
}
