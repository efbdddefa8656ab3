//! What takes long, on the paused clock.

use std::time::Duration;

use tokio::time::{Instant, advance};
use toolwright::{Decision, RunError, Runtime};

use crate::shop::{RUN, Shop, calls, charge_tool, done, open, outcomes, payment, waiting};
use crate::site::Site;

const DAY: Duration = Duration::from_secs(86_400);

#[tokio::test(start_paused = true)]
async fn an_approval_waits_for_days_and_an_answer_given_in_time_does_not_expire() {
    let (journal, shop) = (Site::memory().connect().await, Shop::default());
    let asked =
        waiting(open(shop.builder(journal.clone()).approval_expiry(7 * DAY)).await.dispatch([payment(5)]).await);
    advance(6 * DAY).await;
    journal.decide(RUN, asked[0].id(), Decision::Approve).await.unwrap();
    advance(6 * DAY).await;
    assert_eq!(outcomes(&done(shop.open(journal).await.resume().await)), ["success"]);
}

#[tokio::test(start_paused = true)]
async fn a_dead_owners_lease_lasts_thirty_seconds() {
    let (site, shop) = (Site::memory(), Shop::default());
    drop(shop.open(site.losing("lease given up").await).await);
    let runtime: Runtime = shop.runtime(site.connect().await);
    advance(Duration::from_millis(29_999)).await;
    assert!(matches!(runtime.run(RUN).open().await, Err(RunError::Busy(_))));
    advance(Duration::from_millis(1)).await;
    runtime.run(RUN).open().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn absent_counts_only_after_the_lost_attempts_deadline_and_the_settling_time() {
    let (site, shop, began) = (Site::memory(), Shop::default(), Instant::now());
    let with_timeout = |journal, seconds| {
        let tool = charge_tool().to_builder().timeout(Duration::from_secs(seconds)).build();
        shop.builder_with(journal, [tool]).settling_time(Duration::from_secs(5))
    };
    let lost = open(with_timeout(site.unanswered("started 1.0").await, 60)).await;
    lost.dispatch(calls(&["charge"])).await.unwrap_err();
    drop(lost);
    advance(Duration::from_secs(20)).await;

    let records = done(open(with_timeout(site.connect().await, 1)).await.resume().await);
    assert_eq!((outcomes(&records), began.elapsed().as_secs()), (vec!["success"], 65));
}
