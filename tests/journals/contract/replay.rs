use serde_json::{Value, json};
use toolwright::journal::{JournalError, RunStatus};
use toolwright::{Call, RunError, RunId, Slot};

use crate::shop::{RUN, Shop, calls, done, open, outcomes};
use crate::site::Site;

pub async fn a_reopened_run_replays_its_records_without_the_tools(site: Site, shop: Shop) {
    let turns = [calls(&["look", "reserve", "nonsense"]), calls(&["charge"])];
    let run = shop.open(site.connect().await).await;
    let first = [done(run.dispatch(&turns[0]).await), done(run.dispatch(&turns[1]).await)];
    run.close().await.unwrap();

    let run = open(shop.builder_with(site.connect().await, [])).await;
    let again = [done(run.dispatch(&turns[0]).await), done(run.dispatch(&turns[1]).await)];
    assert_eq!(json!(again), json!(first));
    assert_eq!(shop.effects(), ["look", "reserve", "charge"]);
}

pub async fn resume_finishes_the_last_turn_and_the_next_dispatch_is_new(site: Site, shop: Shop) {
    shop.interrupt(site.losing("started 1.1").await, &["charge", "ship", "mail"]).await;
    assert_eq!(site.connect().await.report(RUN).await.unwrap().status(), RunStatus::Unfinished);

    let run = shop.open(site.connect().await).await;
    assert_eq!(outcomes(&done(run.resume().await)), ["success"; 3]);
    assert_eq!(done(run.dispatch(calls(&["look"])).await)[0].slot(), Slot::new(2, 0));
    assert_eq!(shop.effects(), ["charge", "ship", "mail", "look"]);
}

pub async fn a_tool_does_not_run_unless_its_start_is_stored(site: Site, shop: Shop) {
    let records = shop.interrupt(site.losing("started 1.0").await, &["mail", "ship"]).await;
    assert_eq!(outcomes(&records), ["failed"; 2]);
    assert!(records.iter().all(|record| record.had_no_effect()));
    assert!(shop.effects().is_empty());
}

pub async fn a_step_stores_its_first_success_only(site: Site, shop: Shop) {
    let reply = json!({ "text": "nul \u{0} and \u{1F600}", "count": u64::MAX, "share": 0.1 });
    let run = shop.open(site.connect().await).await;
    assert!(run.step::<Value, _, _>("reply", || async { Err(anyhow::anyhow!("overloaded")) }).await.is_err());
    assert_eq!(run.step("reply", || async { anyhow::Ok(reply.clone()) }).await.unwrap(), reply);
    run.close().await.unwrap();

    let run = shop.open(site.connect().await).await;
    assert_eq!(run.step("reply", || async { anyhow::Ok(json!("another")) }).await.unwrap(), reply);
    assert!(matches!(run.step("reply", async || Ok(0u32)).await, Err(RunError::Json(_))));
}

pub async fn a_run_id_is_bound_to_its_request(site: Site, shop: Shop) {
    let runtime = shop.runtime(site.connect().await);
    let reopen = async |request: Value| runtime.run(RUN).request(&request).open().await.map(drop);
    reopen(json!({ "a": 9_007_199_254_740_993_u64, "b": 1 })).await.unwrap();
    let changed = reopen(json!({ "a": 9_007_199_254_740_992_u64, "b": 1 })).await;
    assert!(matches!(changed, Err(RunError::RequestChanged(_))), "{changed:?}");
    reopen(json!({ "b": 1, "a": 9_007_199_254_740_993_u64 })).await.unwrap();
}

pub async fn taking_over_an_empty_run_leaves_its_id_free_for_the_request(site: Site, shop: Shop) {
    let runtime = shop.runtime(site.connect().await);
    // Dropped before its first write.
    drop(runtime.run(RUN).open().await.unwrap());
    let passer_by = runtime.run(RUN).existing().open().await.unwrap();
    assert!(done(passer_by.resume().await).is_empty());
    passer_by.close().await.unwrap();

    runtime.run(RUN).request("the first").open().await.unwrap().close().await.unwrap();
    let changed = runtime.run(RUN).request("another").open().await;
    assert!(matches!(changed, Err(RunError::RequestChanged(_))), "{changed:?}");
}

pub async fn a_position_is_bound_to_its_call_whatever_the_provider_id(site: Site, shop: Shop) {
    let run = shop.open(site.connect().await).await;
    done(run.dispatch([Call::new("mail", "{}").with_id("old")]).await);
    run.close().await.unwrap();

    let run = shop.open(site.connect().await).await;
    for other in [calls(&["ship"]), calls(&["mail", "mail"])] {
        let failed = run.dispatch(&other).await.unwrap_err();
        assert!(matches!(failed.error(), RunError::CallChanged(_)), "{failed}");
        assert_eq!(failed.records().len(), other.len());
    }
    assert_eq!(done(run.dispatch([Call::new("mail", "{ }").with_id("new")]).await)[0].id(), Some("new"));
    assert_eq!(shop.effects(), ["mail"]);
}

pub async fn ids_are_exact_and_scopes_never_meet(site: Site, shop: Shop) {
    let runtime = shop.runtime(site.connect().await);
    let ids =
        [("", "a/b"), ("a", "b"), ("A", "b"), ("a", "b "), ("%", "'; --"), ("1", "01"), ("1", "1"), ("é", "注文")];
    for (scope, id) in ids {
        let run = runtime.run(id).scope(scope).open().await.unwrap();
        done(run.dispatch(calls(&["reserve"])).await);
        run.close().await.unwrap();
        let report = runtime.journal().unwrap().report(RunId::new(id).in_scope(scope)).await.unwrap();
        assert_eq!((report.summary().id().scope(), report.summary().id().id()), (scope, id));
    }
    assert_eq!(shop.count("reserve"), ids.len());
}

pub async fn a_run_that_must_exist_is_not_created(site: Site, shop: Shop) {
    let journal = site.connect().await;
    let opened = shop.runtime(journal.clone()).run(RUN).existing().open().await;
    assert!(matches!(opened, Err(RunError::Journal(JournalError::NotFound(_)))), "{opened:?}");
    assert!(matches!(journal.report(RUN).await, Err(JournalError::NotFound(_))));
}

pub async fn concurrent_runs_each_keep_their_own_history(site: Site, shop: Shop) {
    let runtime = shop.runtime(site.connect().await);
    let order = async |number: usize| {
        let run = runtime.run(format!("order-{number}")).open().await.unwrap();
        // Refused in the midst of the others' writes, which it must not disturb.
        assert!(matches!(runtime.run(run.id()).open().await, Err(RunError::Busy(_))));
        done(run.dispatch(calls(&["mail"; 3][..=number % 3])).await);
        run.close().await.unwrap();
    };
    futures_util::future::join_all((0..24).map(order)).await;
    let journal = site.connect().await;
    for number in 0..24 {
        let records = journal.report(format!("order-{number}")).await.unwrap().records();
        assert_eq!(outcomes(&records), ["success"; 3][..=number % 3]);
    }
}
