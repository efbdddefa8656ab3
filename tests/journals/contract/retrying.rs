//! Another try of a call that has a body.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::journal::RunStatus;
use toolwright::{Decision, Retry, ToolError};

use crate::depot::*;
use crate::shop::{RUN, Shop, done, open, outcomes, waiting};
use crate::site::Site;

pub async fn results_that_the_body_got_after_the_failure_are_given_anew(site: Site, _: Shop) {
    let depot = Depot::default();
    let pair = saga(|context| async move {
        let (first, second) = (context.call(item("fragile")), context.call(item("b")));
        let (first, second) = (first.await, second.await);
        Ok(json!([first?, second?]))
    });
    let run = open(depot.runtime(site.connect().await, [pair.build()])).await;
    depot.set_down(true);
    let failed = done(run.dispatch(start()).await).remove(0);
    depot.set_down(false);
    assert_eq!(done(run.retry(failed.slot()).await)[0].output().unwrap(), json!(["fragile", "b"]));
    assert_eq!(depot.effects(), ["book b", "book fragile"]);
}

pub async fn a_retry_that_is_refused_leaves_nothing_unfinished(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let fragile = saga(|context| async move { Ok(context.call(item("fragile")).await?.into()) });
    let run = open(depot.runtime(site.connect().await, [fragile.approval().build()])).await;
    depot.set_down(true);
    journal.answer(&waiting(run.dispatch(start()).await)[0], Decision::Approve).await.unwrap();
    let failed = done(run.resume().await).remove(0);
    journal.answer(&waiting(run.retry(failed.slot()).await)[0], Decision::deny("no")).await.unwrap();
    assert_eq!(outcomes(&done(run.resume().await)), ["denied"]);
    assert_eq!((run.status(), depot.keys().len()), (RunStatus::Settled, 1));
}

pub async fn a_ticket_in_the_error_of_an_attempt_or_an_abort_is_masked(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let talkative = saga(|context| async move {
        let parcel = context.wait_for::<u32>("parcel").await?;
        context.call(BookArgs { callback: Some(parcel.ticket()), ..item("a") }).await?;
        let complaint = format!("nothing came for {}", parcel.ticket());
        if context.attempt() == 1 {
            return Err(ToolError::transient(complaint));
        }
        context.call(RefundArgs { cents: 2, card: None }).await?;
        Err::<Value, _>(ToolError::permanent(complaint).fatal())
    });
    let soon = Retry::default().with_base_delay(Duration::from_millis(1));
    let run = open(depot.runtime(site.connect().await, [talkative.retry(soon).build()])).await;
    let waits = waiting(run.dispatch(start()).await);
    let while_waiting = json!(journal.report(RUN).await.unwrap().details()).to_string();
    journal.answer(&waits[1], Decision::Approve).await.unwrap();
    let aborted = run.resume().await.unwrap_err().to_string();
    for shown in [while_waiting, aborted] {
        assert!(shown.contains("nothing came for") && !shown.contains(&depot.callback()), "{shown}");
    }
}
