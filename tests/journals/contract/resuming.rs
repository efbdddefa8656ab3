use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use serde_json::json;
use toolwright::journal::{Ownership, RunStatus, Settlement};
use toolwright::{Answer, Call, Decision, Journal, Resumer, Runtime, Wait};

use crate::depot::*;
use crate::shop::{Shop, done, waiting};
use crate::site::{SOON, Site, until};

fn replica(journal: Journal, depot: &Depot) -> Runtime {
    let napping = saga(|context| async move {
        context.sleep(SOON).await?;
        Ok(context.call(item("after the nap")).await?.into())
    });
    depot.runtime(journal, [napping.build(), refund_tool(), pick_tool(), book_tool()]).build().unwrap()
}

fn resumer(runtime: &Runtime, handed: &Arc<AtomicU32>) -> Resumer {
    let handed = Arc::clone(handed);
    let resumer = runtime.resumer("depot", move |ready| {
        handed.fetch_add(1, SeqCst);
        async move {
            assert_eq!(ready.labels()["user"], "7");
            let run = ready.run().open().await?;
            let _done_or_waiting = run.resume().await?;
            Ok(run.close().await?)
        }
    });
    resumer.every(Duration::from_millis(20))
}

async fn begin(runtime: &Runtime, id: &str, calls: &[Call]) -> Vec<Wait> {
    let run = runtime.run(id).resumed_by("depot").label("user", "7").open().await.unwrap();
    let waits = waiting(run.dispatch(calls).await);
    run.close().await.unwrap();
    waits
}

fn refunding() -> [Call; 1] {
    [call("refund", json!({ "cents": 2 }))]
}

async fn status(journal: &Journal, run: &str) -> RunStatus {
    journal.report(run).await.unwrap().status()
}

pub async fn an_answer_makes_a_run_that_opted_in_go_on_once_on_one_of_the_replicas(site: Site, _: Shop) {
    let (depot, journal, handed) = (Depot::default(), site.connect().await, Arc::default());
    let (first, second) = (replica(site.connect().await, &depot), replica(site.connect().await, &depot));
    let mut waits = Vec::new();
    for number in 0..20 {
        waits.extend(begin(&first, &format!("run {number}"), &refunding()).await);
    }
    let others = first.run("another's").resumed_by("mail").open().await.unwrap();
    waits.extend(waiting(others.dispatch(refunding()).await));
    others.close().await.unwrap();
    resumer(&first, &handed).run_due().await.unwrap();
    assert_eq!(handed.load(SeqCst), 0);

    for wait in &waits {
        journal.answer(wait, Decision::Approve).await.unwrap();
    }
    for _ in 0..2 {
        tokio::try_join!(resumer(&first, &handed).at_once(3).run_due(), resumer(&second, &handed).run_due()).unwrap();
    }
    assert_eq!((handed.load(SeqCst), depot.effects().len()), (20, 20));
    assert_eq!(status(&journal, "another's").await, RunStatus::Waiting);
}

pub async fn closing_a_run_never_clears_a_mark_that_it_has_not_read(site: Site, _: Shop) {
    let (depot, journal, handed) = (Depot::default(), site.connect().await, Arc::default());
    let runtime = replica(site.connect().await, &depot);
    let pick = || call("pick", json!({ "options": [] }));
    let waits = begin(&runtime, "run", &[pick(), pick()]).await;
    let window = || Answer::value(json!({ "day": "", "from": 9 }));

    // An answer that comes after the owner has last looked.
    let run = runtime.run("run").open().await.unwrap();
    waiting(run.resume().await);
    journal.answer(&waits[0], window()).await.unwrap();
    resumer(&runtime, &handed).run_due().await.unwrap();
    run.close().await.unwrap();
    resumer(&runtime, &handed).run_due().await.unwrap();
    assert_eq!((handed.load(SeqCst), journal.report("run").await.unwrap().records().len()), (1, 1));

    // A visitor who does not resume.
    journal.answer(&waits[1], window()).await.unwrap();
    runtime.run("run").open().await.unwrap().close().await.unwrap();
    resumer(&runtime, &handed).run_due().await.unwrap();
    assert_eq!((handed.load(SeqCst), status(&journal, "run").await), (2, RunStatus::Settled));
}

pub async fn a_timer_and_a_dead_owner_make_a_run_go_on(site: Site, _: Shop) {
    let (depot, journal, handed) = (Depot::default(), site.connect().await, Arc::default());
    let runtime = replica(site.connect().await, &depot);
    begin(&runtime, "napping", &start()).await;

    let dying = replica(site.losing("lease given up").await.with_lease(Duration::from_millis(300)), &depot);
    let run = dying.run("orphan").resumed_by("depot").label("user", "7").open().await.unwrap();
    let wait = waiting(run.dispatch(refunding()).await).remove(0);
    run.close().await.unwrap_err();
    journal.answer(&wait, Decision::Approve).await.unwrap();

    let is_over = async |run| {
        let report = journal.report(run).await.unwrap();
        (report.status(), report.summary().ownership()) == (RunStatus::Settled, Ownership::Free)
    };
    resumer(&runtime, &handed)
        .run_until(until(async || is_over("napping").await && is_over("orphan").await))
        .await
        .unwrap();
    let mut effects = depot.effects();
    effects.sort();
    assert_eq!(effects, ["book after the nap", "refund 2"]);
}

pub async fn a_run_that_keeps_failing_is_tried_less_often_and_shown_as_such(site: Site, _: Shop) {
    let (depot, journal, handed) = (Depot::default(), site.connect().await, Arc::default());
    let runtime = replica(site.connect().await, &depot);
    journal.answer(&begin(&runtime, "run", &refunding()).await[0], Decision::Approve).await.unwrap();
    let failing = || runtime.resumer("depot", |_| async { Err("no such user".into()) });
    let failures = async || journal.report("run").await.unwrap().summary().failed_tries();
    let began = Instant::now();
    failing().run_due().await.unwrap();
    assert_eq!(failures().await, 1);
    failing().run_due().await.unwrap();
    // The first pause is a second, which a stalled disk can use up.
    let (tries, pause_is_over) = (failures().await, began.elapsed() >= Duration::from_secs(1));
    assert!(tries == 1 || tries == 2 && pause_is_over, "{tries} tries");
    resumer(&runtime, &handed).run_until(until(async || !depot.effects().is_empty())).await.unwrap();
    assert_eq!((failures().await, status(&journal, "run").await), (0, RunStatus::Settled));
}

pub async fn a_settlement_makes_a_run_go_on(site: Site, _: Shop) {
    let (depot, journal, handed) = (Depot::default(), site.connect().await, Arc::default());
    let unlucky = saga(|context| async move {
        let parcel = context.wait_for::<u32>("parcel").await?;
        context.call(item("lost")).await?;
        context.call(item("next")).await?;
        Ok(parcel.arrival().await?.into())
    });
    let runtime = depot.runtime(site.connect().await, [unlucky.build()]).build().unwrap();
    let run = runtime.run("run").resumed_by("depot").label("user", "7").open().await.unwrap();
    assert!(done(run.dispatch(start()).await)[0].is_in_doubt());
    run.close().await.unwrap();
    journal.settle("run", "1.0/2".parse().unwrap(), Settlement::Happened(json!("found"))).await.unwrap();
    resumer(&runtime, &handed).run_due().await.unwrap();
    assert_eq!(depot.effects(), ["book lost", "book next"]);
}

pub async fn replaying_an_earlier_turn_does_not_use_up_the_answer_for_a_later_one(site: Site, _: Shop) {
    let (depot, journal, handed) = (Depot::default(), site.connect().await, Arc::default());
    let runtime = replica(site.connect().await, &depot);
    let (booking, pick) = ([call("book", json!({ "item": "a" }))], || call("pick", json!({ "options": [] })));
    let run = runtime.run("run").resumed_by("depot").label("user", "7").open().await.unwrap();
    done(run.dispatch(&booking).await);
    let waits = waiting(run.dispatch([pick(), pick()]).await);
    run.close().await.unwrap();
    journal.answer(&waits[0], Answer::value(json!({ "day": "", "from": 9 }))).await.unwrap();

    done(runtime.run("run").open().await.unwrap().dispatch(&booking).await);
    resumer(&runtime, &handed)
        .run_until(until(async || journal.report("run").await.unwrap().records().len() == 2))
        .await
        .unwrap();
}

pub async fn a_run_that_ends_with_an_error_is_not_handed_over_again(site: Site, _: Shop) {
    let (depot, journal, handed) = (Depot::default(), site.connect().await, Arc::default());
    let runtime = replica(site.connect().await, &depot);
    journal.answer(&begin(&runtime, "run", &refunding()).await[0], Decision::abort("fraud")).await.unwrap();
    resumer(&runtime, &handed).run_due().await.unwrap();
    let report = journal.report("run").await.unwrap();
    assert_eq!((handed.load(SeqCst), report.status(), report.summary().failed_tries()), (1, RunStatus::Aborted, 0));
}
