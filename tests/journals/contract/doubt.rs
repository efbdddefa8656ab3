use serde_json::json;
use toolwright::journal::{JournalError, RunStatus, Settlement};
use toolwright::{RunError, ToolError};

use crate::shop::{FIRST, RUN, Shop, calls, done, open, outcomes, reserve_tool, ship_tool};
use crate::site::Site;

pub async fn a_write_whose_result_was_lost_is_in_doubt_and_never_repeated(site: Site, shop: Shop) {
    shop.interrupt(site.losing("ended 1.1").await, &["look", "mail"]).await;
    for _ in 0..2 {
        let run = shop.open(site.connect().await).await;
        assert_eq!(outcomes(&done(run.dispatch(calls(&["look", "mail"])).await)), ["success", "in doubt"]);
        assert_eq!(run.status(), RunStatus::InDoubt);
        run.close().await.unwrap();
    }
    assert_eq!(shop.effects(), ["look", "mail"]);
}

pub async fn an_idempotent_write_is_repeated_under_the_same_key(site: Site, shop: Shop) {
    shop.interrupt(site.losing("ended 1.0").await, &["reserve"]).await;
    let records = done(shop.open(site.connect().await).await.resume().await);
    assert_eq!((outcomes(&records), records[0].attempts()), (vec!["success"], 2));
    assert_eq!(shop.effects(), ["reserve"]);
}

pub async fn reconcile_finds_a_lost_result(site: Site, shop: Shop) {
    shop.interrupt(site.losing("ended 1.0").await, &["charge"]).await;
    let records = done(shop.open(site.connect().await).await.resume().await);
    assert_eq!((records[0].output(), records[0].attempts()), (Some(json!("charge done")), 1));
    assert_eq!(shop.effects(), ["charge"]);
}

pub async fn a_call_that_reconcile_finds_absent_is_made(site: Site, shop: Shop) {
    shop.interrupt(site.unanswered("started 1.0").await, &["charge"]).await;
    assert!(shop.effects().is_empty());
    assert_eq!(outcomes(&done(shop.open(site.connect().await).await.resume().await)), ["success"]);
    assert_eq!(shop.effects(), ["charge"]);
}

pub async fn a_known_failure_stays_known_across_a_crash(site: Site, shop: Shop) {
    shop.fail_next("ship", ToolError::transient("the carrier is busy"));
    shop.interrupt(site.unanswered("retrying 1.0").await, &["ship"]).await;
    let records = done(shop.open(site.connect().await).await.resume().await);
    assert_eq!((outcomes(&records), records[0].attempts()), (vec!["success"], 2));
}

pub async fn doubt_is_reconciled_again_on_each_opening(site: Site, shop: Shop) {
    shop.interrupt(site.losing("ended 1.0").await, &["charge"]).await;
    shop.fail_next("find_charge", ToolError::transient("the bank is down"));
    let run = shop.open(site.connect().await).await;
    assert_eq!(outcomes(&done(run.resume().await)), ["in doubt"]);
    run.close().await.unwrap();

    let _run = shop.open(site.connect().await).await;
    let report = site.connect().await.report(RUN).await.unwrap();
    assert_eq!((report.status(), outcomes(&report.records())), (RunStatus::Settled, vec!["success"]));
    assert_eq!(shop.effects(), ["charge"]);
}

pub async fn a_tool_whose_version_changed_is_not_repeated(site: Site, shop: Shop) {
    shop.interrupt(site.unanswered("started 1.0").await, &["reserve"]).await;
    let run = open(shop.builder_with(site.connect().await, [reserve_tool().to_builder().version("2").build()])).await;
    let records = done(run.resume().await);
    assert!(records[0].is_in_doubt() && records[0].error().unwrap().contains("have changed"), "{records:?}");
    assert!(shop.effects().is_empty());
}

pub async fn a_tool_that_became_idempotent_is_not_repeated(site: Site, shop: Shop) {
    shop.interrupt(site.losing("ended 1.0").await, &["ship"]).await;
    let run = open(shop.builder_with(site.connect().await, [ship_tool().to_builder().idempotent().build()])).await;
    assert_eq!(outcomes(&done(run.resume().await)), ["in doubt"]);
    assert!(matches!(run.retry(FIRST).await.unwrap_err().error(), RunError::NotRetryable(..)));
    assert_eq!(shop.effects(), ["ship"]);
}

pub async fn the_host_may_retry_only_a_call_that_had_no_effect(site: Site, shop: Shop) {
    shop.fail_next("ship", ToolError::permanent("no address"));
    let run = shop.open(site.connect().await).await;
    assert_eq!(outcomes(&done(run.dispatch(calls(&["ship"])).await)), ["failed"]);
    run.close().await.unwrap();

    let run = shop.open(site.connect().await).await;
    assert_eq!(outcomes(&done(run.retry(FIRST).await)), ["success"]);
    assert!(matches!(run.retry(FIRST).await.unwrap_err().error(), RunError::NotRetryable(..)));
    assert_eq!(outcomes(&site.connect().await.report(RUN).await.unwrap().records()), ["success"]);
    assert_eq!(shop.effects(), ["ship"]);
}

pub async fn a_call_settled_as_not_made_can_be_retried(site: Site, shop: Shop) {
    shop.interrupt(site.unanswered("started 1.0").await, &["ship"]).await;
    let (run, operator) = (shop.open(site.connect().await).await, site.connect().await);
    assert_eq!(outcomes(&done(run.resume().await)), ["in doubt"]);
    assert!(matches!(operator.settle(RUN, FIRST, Settlement::DidNotHappen).await, Err(JournalError::Busy(_))));
    run.close().await.unwrap();

    operator.settle(RUN, FIRST, Settlement::DidNotHappen).await.unwrap();
    assert_eq!(outcomes(&done(shop.open(site.connect().await).await.retry(FIRST).await)), ["success"]);
    assert_eq!(shop.effects(), ["ship"]);
}

pub async fn a_call_settled_as_made_is_undone_with_the_operators_output(site: Site, shop: Shop) {
    shop.interrupt(site.losing("ended 1.0").await, &["ship"]).await;
    let operator = site.connect().await;
    operator.settle(RUN, FIRST, Settlement::Happened(json!("ship done"))).await.unwrap();
    assert!(matches!(operator.settle(RUN, FIRST, Settlement::DidNotHappen).await, Err(JournalError::NotInDoubt(..))));
    assert!(shop.open(site.connect().await).await.rollback().await.unwrap().is_complete());
    assert_eq!(shop.effects(), ["ship", "recall"]);
}
