use serde_json::json;
use toolwright::journal::{JournalError, Ownership, RunQuery, RunStatus};
use toolwright::{Call, Decision, Journal, RunError};

use crate::shop::{FIRST, RUN, Shop, calls, done, payment, waiting};
use crate::site::Site;

async fn listed(journal: &Journal, query: RunQuery) -> Vec<String> {
    journal.runs(query).await.unwrap().iter().map(|run| run.id().to_string()).collect()
}

pub async fn a_pruned_run_leaves_a_tombstone_that_repeats_nothing(site: Site, shop: Shop) {
    let (run, journal) = (shop.open(site.connect().await).await, site.connect().await);
    done(run.dispatch(calls(&["mail"])).await);
    assert!(matches!(journal.prune(RUN).await, Err(JournalError::Busy(_))));
    run.close().await.unwrap();
    journal.prune(RUN).await.unwrap();

    let reopened = shop.runtime(site.connect().await).run(RUN).open().await;
    assert!(matches!(reopened, Err(RunError::Journal(JournalError::Pruned(_)))), "{reopened:?}");
    assert!(matches!(journal.report(RUN).await, Err(JournalError::Pruned(_))));
    assert!(listed(&journal, RunQuery::new()).await.is_empty());
    assert_eq!(listed(&journal, RunQuery::new().status(RunStatus::Pruned)).await, [RUN]);
}

pub async fn an_unsettled_run_is_not_pruned(site: Site, shop: Shop) {
    let journal = site.connect().await;
    let refusal = async || match journal.prune(RUN).await {
        Err(JournalError::Unsettled(_, status)) => status,
        other => panic!("{other:?}"),
    };
    shop.interrupt(site.losing("ended 1.0").await, &["mail"]).await;
    assert_eq!(refusal().await, RunStatus::Unfinished);
    let run = shop.open(site.connect().await).await;
    done(run.resume().await);
    assert_eq!(refusal().await, RunStatus::InDoubt);
    waiting(run.dispatch([payment(1)]).await);
    run.close().await.unwrap();
    assert_eq!(refusal().await, RunStatus::Waiting);
}

pub async fn runs_are_listed_newest_first_by_page_scope_and_status(site: Site, shop: Shop) {
    let journal = site.connect().await;
    let (runtime, mut held) = (shop.runtime(journal.clone()), Vec::new());
    for number in 0..7 {
        let run = runtime.run(number.to_string()).scope(["a", "b"][number % 2]).open().await.unwrap();
        let turn = if number % 3 == 0 { vec![payment(1)] } else { calls(&["look", "look"]) };
        drop(run.dispatch(turn).await.unwrap());
        if matches!(number, 3 | 4) { held.push(run) } else { run.close().await.unwrap() }
    }
    let page = journal.runs(RunQuery::new().limit(3)).await.unwrap();
    let lines: Vec<_> = page.iter().map(|run| (run.id().id(), run.status(), run.ownership(), run.calls())).collect();
    let (free, settled) = (Ownership::Free, RunStatus::Settled);
    assert_eq!(
        lines,
        [("6", RunStatus::Waiting, free, 1), ("5", settled, free, 2), ("4", settled, Ownership::Held, 2)]
    );

    assert_eq!(listed(&journal, RunQuery::new().after(&page[2]).limit(3)).await, ["b/3", "a/2", "b/1"]);
    assert_eq!(listed(&journal, RunQuery::new().scope("b")).await, ["b/5", "b/3", "b/1"]);
    assert_eq!(listed(&journal, RunQuery::new().status(RunStatus::Waiting)).await, ["a/6", "b/3", "a/0"]);
    assert_eq!(listed(&journal, RunQuery::new().scope("a").status(settled)).await, ["a/4", "a/2"]);
    assert_eq!(listed(&journal, RunQuery::new().limit(u32::MAX)).await.len(), 7);
    for nothing in [RunQuery::new().scope(""), RunQuery::new().scope("%"), RunQuery::new().limit(0)] {
        assert!(listed(&journal, nothing).await.is_empty());
    }
}

pub async fn secrets_leave_the_journal_only_on_request(site: Site, shop: Shop) {
    const SECRET: &str = "correct-horse-battery";
    let arguments = json!({ "password": SECRET }).to_string();
    let misspelt = Call::new("sign_in", json!({ "pasword": SECRET }).to_string());
    let turn = vec![Call::new("sign_in", &arguments), misspelt, Call::new("sing_out", &arguments)];
    let (run, journal) = (shop.open(site.connect().await).await, site.connect().await);
    let turn = run.step("reply", || async { anyhow::Ok(turn) }).await.unwrap();
    waiting(run.dispatch(turn).await);

    let asked = journal.report(RUN).await.unwrap().approvals();
    journal.decide(RUN, asked[0].id(), Decision::Approve).await.unwrap();
    assert!(done(run.resume().await)[0].is_success());
    run.close().await.unwrap();
    let rollback = shop.open(site.connect().await).await.rollback().await.unwrap();

    let report = journal.report(RUN).await.unwrap();
    let (records, undos) = (report.records(), report.undos());
    assert!(undos[0].error().unwrap().starts_with("no session for"));
    let left =
        format!("{} {report:?} {asked:?} {records:?} {undos:?} {rollback}", json!([asked, records, undos, rollback]));
    assert!(!left.contains(SECRET), "{left}");
    assert_eq!(report.unmasked_arguments(FIRST), Some(arguments.as_str()));
    assert!(report.unmasked_step("reply").unwrap().to_string().contains(SECRET));
}
