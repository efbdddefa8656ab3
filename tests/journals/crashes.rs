//! The public crash test, and through it a crash at every write of several scenarios.

use std::time::Duration;

use toolwright::journal::{RunReport, RunStatus};
use toolwright::testing::crash_test;
use toolwright::{Call, Context, Decision, Dispatched, Journal, Record, RunError, ToolError, tool};

use crate::shop::{RUN, Shop, calls, done, open, outcomes, payment, ship, ship_tool};

const UNDOS: [(&str, &str); 3] = [("reserve", "release"), ("charge", "refund"), ("ship", "recall")];

/// Nothing happened twice, and the journal is right about whatever it does not call doubtful.
fn audit(shop: &Shop, report: &RunReport) {
    let agrees = |effect: &str, records: Vec<Record>, tool: &str| {
        let allowed = match records.iter().find(|record| record.name() == tool) {
            Some(record) if record.is_in_doubt() => 0..=1,
            Some(record) if record.is_success() => 1..=1,
            _ => 0..=0,
        };
        assert!(allowed.contains(&shop.count(effect)), "{effect} in {:?} against {records:?}", shop.effects());
    };
    for (effect, tool) in
        [("reserve", "reserve"), ("charge", "charge"), ("ship", "ship"), ("mail", "mail"), ("pay 5", "pay")]
    {
        agrees(effect, report.records(), tool);
    }
    for (tool, undo) in UNDOS {
        agrees(undo, report.undos(), tool);
        assert!(shop.count(undo) <= shop.count(tool));
    }
}

async fn checkout(shop: &Shop, journal: Journal) -> Result<Vec<Record>, RunError> {
    let run = shop.open(journal.clone()).await;
    let plan = run.step("plan", || async { Ok::<_, RunError>(calls(&["look", "reserve", "charge"])) }).await?;
    run.dispatch(plan).await?.into_records()?;
    let turn = [payment(5), Call::new("ship", "{}"), Call::new("mail", "{}")];
    if let Dispatched::Waiting(asked) = run.dispatch(&turn).await? {
        journal.decide(RUN, asked[0].id(), Decision::Approve).await?;
        done(run.resume().await);
    }
    Ok(run.records())
}

#[tokio::test(start_paused = true)]
async fn a_checkout_with_retries_and_an_approval_survives_every_crash() {
    let crashes = crash_test(async |trial| {
        let shop = Shop::default();
        shop.fail_next("reserve", ToolError::unknown("no reply"));
        shop.fail_next("ship", ToolError::transient("busy"));
        let records = trial.run(async |journal| checkout(&shop, journal).await).await.unwrap();
        audit(&shop, &trial.journal().report(RUN).await.unwrap());
        assert_eq!(outcomes(&records)[..3], ["success"; 3]);
        assert!(records[3..].iter().filter(|record| record.is_success()).count() >= 2, "{records:?}");
    })
    .await;
    let places: Vec<_> = crashes.iter().map(ToString::to_string).collect();
    assert_eq!(
        places[..3],
        ["before write 1 (lease taken)", "after write 1 (lease taken)", r#"before write 2 (step "plan")"#]
    );
    for what in ["(retrying 1.1)", "(answer)", "(started 2.2)", "(ended 2.2)"] {
        assert_eq!(places.iter().filter(|place| place.ends_with(what)).count(), 2, "{what} in {places:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_survives_every_crash() {
    crash_test(async |trial| {
        let shop = Shop::default();
        checkout(&shop, trial.journal().clone()).await.unwrap();
        shop.fail_next("refund", ToolError::transient("busy"));
        let rollback = trial.run(async |journal| shop.open(journal).await.rollback().await).await.unwrap();
        audit(&shop, &trial.journal().report(RUN).await.unwrap());
        assert_eq!((rollback.compensated.len() + rollback.in_doubt.len(), shop.count("release")), (3, 1));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_checkout_that_crashed_anywhere_can_be_rolled_back_instead() {
    crash_test(async |trial| {
        let shop = Shop::default();
        trial.run(async |journal| trial.crashed_at().is_some() || checkout(&shop, journal).await.is_ok()).await;
        let before = shop.effects();
        let rollback = shop.open(trial.journal().clone()).await.rollback().await.unwrap();
        let report = trial.journal().report(RUN).await.unwrap();
        audit(&shop, &report);
        assert!(shop.effects()[before.len()..].iter().all(|effect| UNDOS.iter().any(|(_, undo)| undo == effect)));
        assert_eq!(shop.count("refund"), shop.count("charge"));
        let expected = match (rollback.in_doubt.len(), rollback.skipped.len()) {
            (0, 0) => RunStatus::RolledBack,
            (0, _) => RunStatus::EffectsStand,
            _ => RunStatus::InDoubt,
        };
        assert_eq!(report.status(), expected);
    })
    .await;
}

/// Ship after a while.
#[tool(effects(write), concurrent)]
async fn ship_slowly(millis: u64, #[state] shop: &Shop, #[context] context: &Context) -> Result<String, ToolError> {
    tokio::time::sleep(Duration::from_millis(millis)).await;
    ship(shop, context).await
}

#[tokio::test(start_paused = true)]
async fn overlapping_writes_land_unrecorded_and_are_not_repeated() {
    let turn = [30, 10, 20].map(|millis| Call::new("ship_slowly", format!(r#"{{"millis":{millis}}}"#)));
    let mut most_in_doubt = 0;
    crash_test(async |trial| {
        let shop = Shop::default();
        let records = trial
            .run(async |journal| {
                done(open(shop.builder_with(journal, [ship_slowly_tool()])).await.dispatch(&turn).await)
            })
            .await;
        let in_doubt = records.iter().filter(|record| record.is_in_doubt()).count();
        assert!((3 - in_doubt.min(1)..=3).contains(&shop.count("ship")), "{:?} {records:?}", shop.effects());
        most_in_doubt = most_in_doubt.max(in_doubt);
    })
    .await;
    assert_eq!(most_in_doubt, 3);
}

#[tokio::test(start_paused = true)]
#[should_panic(expected = "with a crash before write 3 (ended 1.0): shipped twice")]
async fn a_tool_that_is_wrongly_called_idempotent_is_caught() {
    crash_test(async |trial| {
        let (shop, tool) = (Shop::default(), ship_tool().to_builder().idempotent().build());
        let scenario =
            async |journal| open(shop.builder_with(journal, [tool.clone()])).await.dispatch(calls(&["ship"])).await;
        done(trial.run(scenario).await);
        assert!(shop.count("ship") == 1, "shipped twice");
    })
    .await;
}

#[tokio::test]
#[should_panic(expected = "the scenario wrote nothing")]
async fn a_scenario_that_ignores_its_journal_is_no_test() {
    crash_test(async |trial| trial.run(async |_| {}).await).await;
}
