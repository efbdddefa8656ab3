use std::time::Duration;

use serde_json::json;
use toolwright::journal::{CallQuery, CallState, CallTotals, Settlement};
use toolwright::{Call, Effect, Journal, Status, ToolError};

use crate::shop::{FIRST, RUN, Shop, calls, done};
use crate::site::{Site, until};

async fn listed(journal: &Journal, query: CallQuery) -> Vec<String> {
    let page = journal.calls(query).await.unwrap();
    page.iter().map(|call| format!("{} {} {}", call.run_id(), call.tool(), call.state().as_str())).collect()
}

pub async fn calls_are_listed_by_page_tool_state_and_effect_until_their_run_is_pruned(site: Site, shop: Shop) {
    let journal = site.connect().await;
    let runtime = shop.runtime(site.connect().await);
    shop.fail_next("mail", ToolError::permanent("no such address"));
    for (id, tool) in [("a", "look"), ("b", "mail"), ("c", "look"), ("d", "mail"), ("e", "gu\0ess")] {
        let run = runtime.run(id).open().await.unwrap();
        done(run.dispatch([Call::new(tool, "{}")]).await);
        run.close().await.unwrap();
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    let (any, mut all) = (CallQuery::new, listed(&journal, CallQuery::new()).await);
    // A loaded machine may blur the order of times, which each run takes from the database.
    all.sort();
    assert_eq!(all, ["a look success", "b mail failed", "c look success", "d mail success", "e gu\0ess invalid"]);
    let whole = journal.calls(any()).await.unwrap();
    assert!(whole.is_sorted_by(|newer, older| newer.ended_at() >= older.ended_at()));
    for query in [any(), any().tool("*")] {
        assert_eq!(journal.calls(query.clone().limit(2)).await.unwrap(), whole[..2]);
        assert_eq!(journal.calls(query.clone().after(&whole[1]).limit(2)).await.unwrap(), whole[2..4]);
        let since = whole[2].ended_at();
        let later = whole.iter().filter(|call| call.ended_at() >= since).count();
        assert_eq!(journal.calls(query.clone().since(since)).await.unwrap(), whole[..later]);
        assert_eq!(journal.calls(query.limit(0)).await.unwrap(), []);
    }
    assert_eq!(listed(&journal, any().state(CallState::Ended(Status::Failed))).await, ["b mail failed"]);
    assert_eq!(listed(&journal, any().effect(Effect::Write)).await.len(), 2);
    assert_eq!(listed(&journal, any().tool("l*").effect(Effect::Write)).await, [""; 0]);

    let mut totals = CallTotals::new();
    totals.add(&whole);
    let worst = totals.by_tool().remove(0);
    assert_eq!((&*worst.tool, worst.calls, worst.failures), ("mail", 2, 1));

    journal.prune("b").await.unwrap();
    assert_eq!(listed(&journal, any().tool("mail")).await, ["d mail success"]);
}

pub async fn a_call_is_listed_once_from_the_death_of_its_process_to_its_settlement(site: Site, shop: Shop) {
    let (journal, dying) = (site.connect().await, site.losing("ended 1.0").await);
    let dying = Site::new(move || std::future::ready(dying.clone())).losing("lease given up").await;
    let run = shop.open(dying.with_lease(Duration::from_millis(300))).await;
    run.dispatch(calls(&["mail"])).await.unwrap_err();
    drop(run);
    let in_doubt = async || listed(&journal, CallQuery::new().state(CallState::InDoubt)).await;
    until(async || in_doubt().await == ["order-1 mail in_doubt"]).await;

    let run = shop.open(journal.clone()).await;
    done(run.resume().await);
    run.close().await.unwrap();
    assert_eq!(in_doubt().await, ["order-1 mail in_doubt"]);
    journal.settle(RUN, FIRST, Settlement::Happened(json!("sent"))).await.unwrap();
    assert_eq!(listed(&journal, CallQuery::new()).await, ["order-1 mail success"]);
}
