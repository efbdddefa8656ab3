use serde_json::Value;
use toolwright::journal::{JournalError, RunStatus, Settlement};
use toolwright::{Decision, Journal, Rollback, RunError, ToolError, Undo};

use crate::shop::{FIRST, RUN, Shop, calls, done, open, payment, ship_tool, waiting};
use crate::site::Site;

async fn order(site: &Site, shop: &Shop, names: &[&str]) {
    let run = shop.open(site.connect().await).await;
    done(run.dispatch(calls(names)).await);
    run.close().await.unwrap();
}

async fn roll_back(shop: &Shop, journal: Journal) -> Result<Rollback, RunError> {
    let run = shop.open(journal).await;
    let rollback = run.rollback().await;
    run.close().await.and(rollback)
}

async fn status(site: &Site) -> RunStatus {
    site.connect().await.report(RUN).await.unwrap().status()
}

fn names(undos: &[Undo]) -> Vec<&str> {
    undos.iter().map(|undo| undo.tool.as_str()).collect()
}

pub async fn another_process_undoes_newest_first_and_only_once(site: Site, shop: Shop) {
    order(&site, &shop, &["reserve", "look", "charge", "mail", "ship"]).await;
    let rollback = roll_back(&shop, site.connect().await).await.unwrap();
    assert_eq!(names(&rollback.compensated), ["ship", "charge", "reserve"]);
    assert_eq!(names(&rollback.skipped), ["mail"]);
    assert_eq!(roll_back(&shop, site.connect().await).await.unwrap(), rollback);
    assert_eq!(shop.effects()[5..], ["recall", "refund", "release"]);
    assert_eq!((rollback.is_complete(), status(&site).await), (false, RunStatus::EffectsStand));
}

pub async fn the_mark_alone_stops_dispatch_and_voids_approvals(site: Site, shop: Shop) {
    let run = shop.open(site.unanswered("rollback begun").await).await;
    let asked = waiting(run.dispatch([payment(20)]).await);
    run.rollback().await.unwrap_err();
    run.close().await.unwrap_err();

    assert_eq!(status(&site).await, RunStatus::RollingBack);
    let late = site.connect().await.decide(RUN, asked[0].id(), Decision::Approve).await;
    assert!(matches!(late, Err(JournalError::AlreadyAnswered(_))), "{late:?}");
    let run = shop.open(site.connect().await).await;
    for refused in [run.resume().await, run.dispatch([payment(20)]).await, run.retry(FIRST).await] {
        assert!(matches!(refused.unwrap_err().error(), RunError::RolledBack));
    }
}

pub async fn an_undo_whose_result_was_lost_is_in_doubt_until_settled(site: Site, shop: Shop) {
    order(&site, &shop, &["reserve", "ship"]).await;
    roll_back(&shop, site.losing("ended the undo of 1.1").await).await.unwrap_err();
    for _ in 0..2 {
        let rollback = roll_back(&shop, site.connect().await).await.unwrap();
        assert_eq!((names(&rollback.in_doubt), names(&rollback.compensated)), (vec!["ship"], vec!["reserve"]));
    }
    assert_eq!(shop.effects()[2..], ["recall", "release"]);
    assert_eq!(status(&site).await, RunStatus::InDoubt);

    let (journal, ship) = (site.connect().await, "1.1".parse().unwrap());
    let of_the_call = journal.settle(RUN, ship, Settlement::Happened(Value::Null)).await;
    assert!(matches!(of_the_call, Err(JournalError::UndoInQuestion(..))), "{of_the_call:?}");
    journal.settle_undo(RUN, ship, Settlement::Happened(Value::Null)).await.unwrap();
    assert_eq!(status(&site).await, RunStatus::RolledBack);
}

pub async fn an_idempotent_undo_is_repeated_under_its_own_key(site: Site, shop: Shop) {
    order(&site, &shop, &["reserve"]).await;
    roll_back(&shop, site.losing("ended the undo of 1.0").await).await.unwrap_err();
    assert!(roll_back(&shop, site.connect().await).await.unwrap().is_complete());
    assert_eq!(site.connect().await.report(RUN).await.unwrap().undos()[0].attempts(), 2);
    assert_eq!(shop.effects(), ["reserve", "release"]);
}

pub async fn a_failed_undo_is_passed_over_and_tried_again_later(site: Site, shop: Shop) {
    order(&site, &shop, &["reserve", "charge"]).await;
    shop.fail_next("refund", ToolError::permanent("the bank is closed"));
    let rollback = roll_back(&shop, site.connect().await).await.unwrap();
    assert_eq!(rollback.failed[0].reason.as_deref(), Some("the bank is closed"));
    assert_eq!(status(&site).await, RunStatus::UndoFailed);

    assert!(roll_back(&shop, site.connect().await).await.unwrap().is_complete());
    assert_eq!(shop.effects()[2..], ["release", "refund"]);
}

pub async fn a_lost_call_is_reconciled_before_it_is_undone(site: Site, shop: Shop) {
    shop.interrupt(site.losing("ended 1.0").await, &["charge", "mail"]).await;
    assert!(roll_back(&shop, site.connect().await).await.unwrap().is_complete());
    assert_eq!(shop.effects(), ["charge", "refund"]);
}

pub async fn a_lost_call_that_is_absent_is_neither_made_nor_undone(site: Site, shop: Shop) {
    shop.interrupt(site.unanswered("started 1.0").await, &["charge"]).await;
    assert_eq!(roll_back(&shop, site.connect().await).await.unwrap(), Rollback::default());
    assert!(shop.effects().is_empty());
}

pub async fn a_call_in_doubt_is_undone_only_once_it_is_known_to_be_made(site: Site, shop: Shop) {
    shop.interrupt(site.losing("ended 1.0").await, &["charge"]).await;
    shop.fail_next("find_charge", ToolError::transient("the bank is down"));
    assert_eq!(names(&roll_back(&shop, site.connect().await).await.unwrap().in_doubt), ["charge"]);
    assert_eq!(shop.effects(), ["charge"]);

    shop.open(site.connect().await).await.close().await.unwrap();
    assert_eq!(status(&site).await, RunStatus::RollingBack);
    assert!(roll_back(&shop, site.connect().await).await.unwrap().is_complete());
    assert_eq!(shop.effects(), ["charge", "refund"]);
}

pub async fn a_changed_tool_does_not_undo_the_old_ones_call(site: Site, shop: Shop) {
    order(&site, &shop, &["ship"]).await;
    let run = open(shop.builder_with(site.connect().await, [ship_tool().to_builder().version("2").build()])).await;
    assert!(run.rollback().await.unwrap().failed[0].reason.as_ref().unwrap().contains("have changed"));
    assert_eq!(shop.effects(), ["ship"]);
}
