use std::sync::mpsc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::oneshot;
use toolwright::RunError;
use toolwright::journal::{JournalError, Ownership, RunQuery};

use crate::shop::{RUN, Shop, calls, done};
use crate::site::{Site, ownership, until};

const SHORT: Duration = Duration::from_millis(100);

pub async fn one_of_many_openers_gets_the_run_and_the_rest_are_told_it_is_busy(site: Site, shop: Shop) {
    let journals = join_all((0..8).map(|_| site.connect())).await;
    let opened = join_all(journals.into_iter().map(|journal| shop.runtime(journal).run(RUN).open())).await;
    assert_eq!(opened.iter().filter(|opened| matches!(opened, Err(RunError::Busy(_)))).count(), 7, "{opened:?}");
    opened.into_iter().flatten().next().unwrap().close().await.unwrap();
    shop.open(site.connect().await).await;
}

pub async fn a_dropped_run_can_be_opened_at_once(site: Site, shop: Shop) {
    let runtime = shop.runtime(site.connect().await);
    for _ in 0..5 {
        drop(runtime.run(RUN).open().await.unwrap());
    }
}

pub async fn a_live_owner_keeps_the_run_past_its_lease(site: Site, shop: Shop) {
    let lease = Duration::from_secs(6);
    let run = shop.open(site.connect().await.with_lease(lease)).await;
    tokio::time::sleep(lease + SHORT).await;
    assert_eq!(ownership(&site.connect().await, RUN).await, Ownership::Held);
    assert!(done(run.dispatch(calls(&["mail"])).await)[0].is_success());
}

pub async fn a_dead_owners_run_is_listed_as_orphaned_and_taken_over(site: Site, shop: Shop) {
    drop(shop.open(site.losing("lease given up").await.with_lease(SHORT)).await);
    let journal = site.connect().await;
    let _held = shop.runtime(journal.clone()).run("held").open().await.unwrap();
    let orphans = async || journal.runs(RunQuery::new().orphaned()).await.unwrap();
    until(async || !orphans().await.is_empty()).await;
    assert_eq!(orphans().await.iter().map(|run| run.id().id()).collect::<Vec<_>>(), [RUN]);

    // An operator's mistake must not hide the orphan from whoever recovers them.
    let settled = journal.settle(RUN, crate::shop::FIRST, toolwright::journal::Settlement::DidNotHappen).await;
    assert!(matches!(settled, Err(JournalError::NotInDoubt(..))), "{settled:?}");
    assert_eq!(orphans().await.len(), 1);

    let _run = shop.open(journal.clone()).await;
    assert_eq!(orphans().await, []);
}

/// Opens the run on a thread that then stalls until its lease is over and `meanwhile` has ended.
/// Returns what its dispatch comes to after that.
async fn stalled_owner(site: &Site, shop: &Shop, meanwhile: impl AsyncFnOnce()) -> Result<(), RunError> {
    let ((opened, has_opened), (wake, woken), (report, reported)) =
        (oneshot::channel(), mpsc::channel(), oneshot::channel());
    let (own_site, shop) = (site.clone(), shop.clone());
    std::thread::spawn(move || {
        let owner = async {
            let run = shop.open(own_site.connect().await.with_lease(SHORT)).await;
            opened.send(()).unwrap();
            woken.recv().unwrap();
            let dispatched = run.dispatch(calls(&["mail"])).await;
            assert_eq!(run.close().await.is_ok(), dispatched.is_ok());
            report.send(dispatched).unwrap();
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(owner);
    });
    has_opened.await.unwrap();
    let journal = site.connect().await;
    until(async || ownership(&journal, RUN).await == Ownership::Orphaned).await;
    meanwhile().await;
    wake.send(()).unwrap();
    Ok(reported.await.unwrap().map(drop)?)
}

pub async fn an_owner_that_is_late_and_not_replaced_carries_on(site: Site, shop: Shop) {
    stalled_owner(&site, &shop, async || {}).await.unwrap();
    assert!(site.connect().await.report(RUN).await.unwrap().records()[0].is_success());
    assert_eq!(shop.effects(), ["mail"]);
}

pub async fn a_run_whose_owner_is_gone_is_not_pruned(site: Site, shop: Shop) {
    let prune = async || {
        let refusal = site.connect().await.prune(RUN).await;
        assert!(matches!(refusal, Err(JournalError::Orphaned(_))), "{refusal:?}");
    };
    stalled_owner(&site, &shop, prune).await.unwrap();
}

pub async fn a_replaced_owner_neither_writes_nor_frees_its_successors_lease(site: Site, shop: Shop) {
    let mut successor = None;
    let error = stalled_owner(&site, &shop, async || successor = Some(shop.open(site.connect().await).await))
        .await
        .unwrap_err();
    assert!(matches!(error, RunError::Journal(JournalError::LeaseLost(_))), "{error}");
    assert_eq!(ownership(&site.connect().await, RUN).await, Ownership::Held);
    done(successor.unwrap().dispatch(calls(&["ship"])).await);
    assert_eq!(shop.effects(), ["ship"]);
}

/// `set_back` moves the stored leases so many seconds ahead, which is what setting the database's clock back comes to.
#[cfg(feature = "sqlite")]
pub async fn with_the_clock_set_back(journal: toolwright::Journal, shop: Shop, set_back: impl AsyncFn(u32)) {
    let former = shop.open(journal.clone().with_lease(Duration::from_secs(600))).await;
    let orphans = async || journal.runs(RunQuery::new().orphaned()).await.unwrap().len();
    set_back(5).await;
    assert_eq!((ownership(&journal, RUN).await, orphans().await), (Ownership::Held, 0));
    set_back(3600).await;
    assert_eq!((ownership(&journal, RUN).await, orphans().await), (Ownership::Orphaned, 1));
    done(shop.open(journal.clone()).await.dispatch(calls(&["ship"])).await);
    former.dispatch(calls(&["mail"])).await.unwrap_err();
    assert_eq!(shop.effects(), ["ship"]);
}
