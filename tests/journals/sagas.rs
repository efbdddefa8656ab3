//! Sagas as their authors write and test them, and what needs tokio's paused clock.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};
use toolwright::journal::RunStatus;
use toolwright::testing::crash_test;
use toolwright::{
    Answer, Call, Context, Decision, Dispatched, Journal, RunError, Runtime, Status, ToolError, WaitKind, tool,
};

use crate::depot::*;
use crate::shop::{RUN, done, open, waiting};

/// Take an order back.
#[tool(uses(book_tool(), [refund_tool(), pick_tool()]), rollback_on_failure)]
async fn take_back(fails: bool, #[context] context: &Context) -> Result<u32, ToolError> {
    let parcel = context.wait_for::<u32>("parcel").await?;
    tokio::try_join!(context.call(item("box")), context.call(item("label")))?;
    let cents = tokio::select! {
        cents = parcel.arrival() => cents?,
        _ = context.sleep("14d") => return Err(ToolError::permanent("no parcel came")),
    };
    let refunded = context.call(RefundArgs { cents, card: None }).await?;
    if fails { Err(ToolError::permanent("the books do not balance")) } else { Ok(refunded) }
}

async fn to_the_end(journal: Journal, depot: &Depot, fails: bool) -> Result<Status, RunError> {
    let runtime = depot.runtime(journal.clone(), [take_back_tool()]).build()?;
    loop {
        let run = runtime.run(RUN).open().await?;
        let dispatched = run.dispatch([call("take_back", json!({ "fails": fails }))]).await?;
        run.close().await?;
        match dispatched {
            Dispatched::Done(records) => return Ok(records[0].status()),
            Dispatched::Waiting(waits) if waits[0].kind() == WaitKind::Value => {
                journal.answer(&waits[0], Answer::value(80)).await?
            }
            Dispatched::Waiting(waits) => journal.answer(&waits[0], Decision::Approve).await?,
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_write_of_a_saga_repeats_no_effect() {
    for fails in [false, true] {
        let mut finished = 0;
        let crashes = crash_test(async |trial| {
            let depot = Depot::default();
            let status = trial.run(async |journal| to_the_end(journal, &depot, fails).await).await.unwrap();
            let mut effects = depot.effects();
            effects.sort();
            assert!(effects.windows(2).all(|pair| pair[0] != pair[1]), "{effects:?}");
            if trial.journal().report(RUN).await.unwrap().status() != RunStatus::InDoubt {
                assert_eq!((status == Status::Success, effects.len()), if fails { (false, 6) } else { (true, 3) });
                finished += 1;
            }
        });
        let crashes = crashes.await;
        assert!(crashes.iter().any(|place| place.to_string().ends_with("(ended 1.0/5)")), "{crashes:?}");
        assert!(finished > crashes.len() / 2);
    }
}

#[tokio::test]
async fn a_unit_test_stubs_inner_calls_and_answers() {
    let stubbed = || Context::builder().stub("book", |arguments| Ok(arguments["item"].clone()));
    let parcel =
        |context: Context| async move { Ok::<u32, ToolError>(context.wait_for("parcel").await?.arrival().await?) };
    assert_eq!(parcel(stubbed().answer("parcel", 80).build()).await.unwrap(), 80);
    assert!(parcel(stubbed().build()).await.unwrap_err().message().contains("nobody answered"));

    let context = stubbed().answer("parcel", 80).stub("refund", |arguments| Ok(arguments["cents"].clone())).build();
    assert_eq!(take_back(false, &context).await.unwrap(), 80);
    let error = take_back(false, &stubbed().answer("parcel", 80).build()).await.unwrap_err();
    assert!(error.message().contains("`refund` has no stub"), "{error}");
}

struct Till;

#[tool]
impl Till {
    /// Count.
    #[tool(effects(read))]
    async fn count(&self, r#type: &str, #[arg(rename = "up-to")] limit: Option<Option<u128>>) -> String {
        format!("{type} {limit:?}")
    }

    /// Count twice.
    #[tool(uses(self.count_tool()))]
    async fn twice(&self, #[context] context: &Context) -> Result<Vec<String>, ToolError> {
        let count = |limit| context.call(CountArgs { r#type: "coins".into(), limit });
        let denied = context.call(item("a write")).await.unwrap_err().status();
        Ok(vec![count(None).await?, count(Some(Some(u128::MAX))).await?, denied.to_string()])
    }
}

#[tokio::test]
async fn a_saga_needs_no_journal_and_one_that_only_reads_reaches_no_write() {
    let depot = Depot::default();
    let runtime =
        Runtime::builder().tools([Arc::new(Till).twice_tool(), book_tool()]).state(depot.clone()).build().unwrap();
    let expected = json!(["coins None", format!("coins Some(Some({}))", u128::MAX), "invalid"]);
    assert_eq!((runtime.call("twice", "{}").await.output().unwrap(), depot.effects().len()), (expected, 0));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_and_a_permit_count_only_a_running_body() {
    let limited = saga(|context| async move {
        context.sleep("1h").await?;
        context.call(item("a")).await?;
        std::future::pending().await
    });
    let depot = Depot::default();
    let runtime = depot
        .runtime(
            Journal::memory(),
            [limited.timeout(Duration::from_secs(5)).max_concurrency(1).rollback_on_failure().build()],
        )
        .build()
        .unwrap();
    let (first, second) = (runtime.run("a").open().await.unwrap(), runtime.run("b").open().await.unwrap());
    waiting(first.dispatch(start()).await);
    waiting(second.dispatch(start()).await);
    tokio::time::sleep(Duration::from_mins(61)).await;
    assert_eq!(done(first.resume().await)[0].status(), Status::Timeout);
    assert_eq!(depot.effects(), ["book a", "cancel a"]);
}

#[tokio::test(start_paused = true)]
async fn a_timer_fires_while_another_call_runs_and_a_bodys_own_timer_replays() {
    let hurried = saga(|context| async move {
        let first = tokio::select! { _ = context.call(item("slow")) => "call", _ = context.sleep("10ms") => "sleep" };
        let own = tokio::time::timeout(Duration::from_millis(10), context.call(item("slow"))).await.is_err();
        context.sleep("1h").await?;
        Ok(json!([first, own]))
    });
    let run = open(Depot::default().runtime(Journal::memory(), [hurried.build()])).await;
    waiting(run.dispatch(start()).await);
    tokio::time::sleep(Duration::from_mins(61)).await;
    assert_eq!(done(run.resume().await)[0].output().unwrap(), json!(["sleep", true]));
}

#[tokio::test(start_paused = true)]
async fn cancelling_the_run_ends_the_saga_and_all_inside_it() {
    let run = open(Depot::default().runtime(Journal::memory(), [take_back_tool()])).await;
    waiting(run.dispatch([Call::new("take_back", r#"{"fails":false}"#)]).await);
    run.cancel();
    let record = done(run.resume().await).remove(0);
    assert!(record.status() == Status::Cancelled && record.text().contains("These effects stand"), "{record:?}");
    assert_eq!(run.status(), RunStatus::Settled);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_calls_at_once_replay_to_the_same_order() {
    let gathering = || {
        saga(|context| async move {
            let calls: FuturesUnordered<_> = (0..300).map(|number| context.call(item(&number.to_string()))).collect();
            let order: Vec<_> = calls.map(Result::unwrap).collect().await;
            context.call(PickArgs { options: order }).await?;
            Ok(Value::Null)
        })
    };
    let (depot, journal) = (Depot::default(), Journal::memory());
    let waits = waiting(visit(depot.runtime(journal.clone(), [gathering().build()]), &start()).await);
    assert_eq!(waiting(visit(depot.runtime(journal, [gathering().build()]), &[]).await), waits);
    assert_eq!(depot.effects().len(), 300);
}
