//! The runs that a fixture of format 2 has beyond those of format 1.

use serde_json::{Value, json};
use toolwright::journal::{RunStatus, WaitQuery};
use toolwright::{Answer, Context, Decision, Journal, Run, RunError, RunId, Runtime, ToolError, WaitId, sink};

use crate::depot::*;
use crate::shop::{done, waiting};
use crate::site::Site;

pub const SCOPE: &str = "depot";
pub const KINDS: [&str; 6] = ["aborted", "delivered", "given", "inner", "returned", "undoing"];

async fn returning(context: Context) -> Result<Value, ToolError> {
    let parcel = context.wait_for::<u32>("parcel").expires("100y").await?;
    let pickup = context.step("plan", || async { Ok(String::from("pickup")) }).await?;
    context.call(BookArgs { callback: Some(parcel.ticket()), ..item(&pickup) }).await?;
    let refunded = context.call(RefundArgs { cents: 80, card: Some("4000123412341234".into()) }).await?;
    let is_changed = context.changed("timer");
    tokio::select! {
        weight = parcel.arrival() => Ok(json!([refunded, is_changed, weight?])),
        _ = context.sleep("100y") => Err(ToolError::permanent("nothing came")),
    }
}

async fn failing(context: Context) -> Result<Value, ToolError> {
    context.call(item("a")).await?;
    context.call(item("b")).await?;
    Err(ToolError::permanent("sold out"))
}

fn runtime(depot: &Depot, journal: Journal) -> Runtime {
    let fatal = saga(|_| async { Err(ToolError::permanent("fraud").fatal()) }).name("fatal");
    let tools = [saga(returning), saga(failing).name("failing").rollback_on_failure(), fatal].map(Saga::build);
    depot.runtime(journal, tools).tools([ship_tool()]).sink(sink::Memory::new()).build().unwrap()
}

async fn open(runtime: &Runtime, id: &str) -> Run {
    runtime.run(id).scope(SCOPE).label("user", "7").open().await.unwrap()
}

pub async fn write(journal: &Journal) {
    let depot = Depot::default();
    let whole = runtime(&depot, journal.clone());

    let run = open(&whole, "returning").await;
    let edit = Decision::ApproveWith(json!({ "cents": 30, "card": "[secret]" })).by("finance");
    journal.answer(&waiting(run.dispatch(start()).await)[1], edit).await.unwrap();
    waiting(run.resume().await);
    run.step("ticket", || async { Ok::<_, RunError>(depot.callback()) }).await.unwrap();
    run.close().await.unwrap();

    let run = whole.run("answered").scope(SCOPE).resumed_by("depot").open().await.unwrap();
    let wait = waiting(run.dispatch([call("ship", json!({}))]).await).remove(0);
    run.close().await.unwrap();
    journal.answer(&wait, Answer::value(7)).await.unwrap();
    journal.answer(&wait, Answer::value(8)).await.unwrap_err();

    let run = open(&whole, "fatal").await;
    run.dispatch([call("fatal", json!({}))]).await.unwrap_err();
    run.close().await.unwrap();

    let site = Site::new({
        let journal = journal.clone();
        move || std::future::ready(journal.clone())
    });
    let run = open(&runtime(&depot, site.losing("started the undo of 1.0/1").await), "half-undone").await;
    run.dispatch([call("failing", json!({}))]).await.unwrap_err();
    run.close().await.unwrap_err();
}

pub async fn read_and_carry_on(journal: &Journal) {
    let depot = Depot::default();
    let runtime = runtime(&depot, journal.clone());
    let waits = journal.waits(WaitQuery::new().scope(SCOPE)).await.unwrap();
    assert_eq!(Vec::from_iter(waits.iter().map(|wait| wait.tool())), ["parcel", "sleep"]);

    let run = open(&runtime, "returning").await;
    let ticket = run.step("ticket", || async { Ok::<_, RunError>(String::new()) }).await.unwrap();
    journal.answer(WaitId::ticket(ticket), Answer::value(5)).await.unwrap();
    assert_eq!(done(run.resume().await)[0].output(), Some(json!([30, true, 5])));
    assert_eq!(run.records()[2].asked_input(), Some(json!({ "cents": 80, "card": "[secret]" })));
    run.rollback().await.unwrap();
    assert_eq!(depot.effects(), ["reclaim 30", "cancel pickup"]);

    let resumer = runtime.resumer("depot", |ready| async move {
        let run = ready.run().open().await?;
        assert_eq!(done(run.resume().await)[0].text(), "7");
        Ok(run.close().await?)
    });
    resumer.run_due().await.unwrap();
    let status = async |id| journal.report(RunId::new(id).in_scope(SCOPE)).await.unwrap().status();
    assert_eq!((status("answered").await, status("fatal").await), (RunStatus::Settled, RunStatus::Aborted));

    assert!(done(open(&runtime, "half-undone").await.resume().await)[0].had_no_effect());
    assert_eq!(depot.effects()[2..], ["cancel a"]);
}
