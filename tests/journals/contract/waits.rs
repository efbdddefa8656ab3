use std::time::Duration;

use serde_json::{Value, json};
use toolwright::journal::{JournalError, RunStatus, WaitQuery, WaitState};
use toolwright::policy::{Policy, Rule};
use toolwright::{Answer, Call, Decision, Dispatched, Runtime, RuntimeBuilder, Status, Tool, ToolError, WaitKind};

use crate::depot::*;
use crate::shop::{RUN, Shop, done, open, outcomes, waiting};
use crate::site::{SOON, Site, until};

async fn desk(site: &Site, depot: &Depot) -> RuntimeBuilder {
    depot.runtime(site.connect().await, [pick_tool(), ship_tool(), refund_tool()])
}

fn picking() -> Call {
    call("pick", json!({ "options": ["Monday"] }))
}

fn window(from: u8) -> Answer {
    Answer::value(json!({ "day": "Monday", "from": from }))
}

pub async fn an_unfit_answer_is_refused_with_every_place_and_the_wait_stays_open(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let waits = waiting(visit(desk(&site, &depot).await, &[picking()]).await);
    assert_eq!(
        (waits[0].kind(), waits[0].tool(), waits[0].schema()),
        (WaitKind::Value, "pick", pick_tool().output_schema())
    );

    let Err(JournalError::Unfit(problems)) = journal.answer(&waits[0], Answer::value(json!({ "from": "nine" }))).await
    else {
        panic!()
    };
    let mut places: Vec<_> = problems.iter().map(|problem| problem.pointer()).collect();
    places.sort();
    assert_eq!(places, ["/day", "/from"]);
    assert!(matches!(journal.answer(&waits[0], Decision::Approve).await, Err(JournalError::Unfit(_))));
    assert_eq!(journal.waits(WaitQuery::new()).await.unwrap(), waits);

    journal.answer(&waits[0], window(9)).await.unwrap();
    assert_eq!(journal.waits(WaitQuery::new()).await.unwrap(), []);
    assert_eq!(done(visit(desk(&site, &depot).await, &[]).await)[0].output_as::<Window>().unwrap().from, 9);
}

pub async fn one_wait_is_cancelled_alone_and_a_result_passes_verify(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let waits = waiting(visit(desk(&site, &depot).await, &[picking(), picking()]).await);
    journal.answer(&waits[0], Answer::cancel("asked twice")).await.unwrap();
    assert_eq!(waiting(visit(desk(&site, &depot).await, &[]).await), waits[1..]);
    journal.answer(&waits[1], window(3)).await.unwrap();
    let records = done(visit(desk(&site, &depot).await, &[]).await);
    assert_eq!(outcomes(&records), ["cancelled", "failed"]);
    assert!(records[0].text().contains("asked twice") && records[1].text().contains("too early"));
}

pub async fn the_same_answer_succeeds_again_and_another_is_told_what_stands_and_kept(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let wait = waiting(visit(desk(&site, &depot).await, &[picking()]).await).remove(0);
    journal.answer(&wait, window(9).by("customer")).await.unwrap();
    for _ in 0..2 {
        journal.answer(&wait, Answer::value(json!({ "from": 9, "day": "Monday" }))).await.unwrap();
        let late = journal.answer(&wait, window(10).by("clerk")).await.unwrap_err();
        assert!(late.to_string().ends_with("already answered by customer"), "{late}");
        done(visit(desk(&site, &depot).await, &[]).await);
    }
    let shown = journal.report(RUN).await.unwrap().details().calls.remove(0).wait.unwrap();
    assert_eq!((shown.standing.state, shown.standing.by.as_deref()), (WaitState::Answered, Some("customer")));
    assert!(shown.standing.closed_at.unwrap() + Duration::from_secs(1) > shown.asked_at);
    let late: Vec<_> =
        shown.late.iter().map(|late| (late.by.as_deref(), &late.value.as_ref().unwrap()["from"])).collect();
    assert_eq!(late, [(Some("clerk"), &json!(10))]);
}

pub async fn an_expired_write_is_in_doubt_and_an_expired_read_times_out(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let hasty = |tool: Tool| tool.to_builder().external(SOON).concurrent().build();
    let desk = || depot.runtime(journal.clone(), [hasty(pick_tool()), hasty(ship_tool())]);
    let waits = waiting(visit(desk(), &[picking(), call("ship", json!({}))]).await);
    until(async || journal.waits(WaitQuery::new()).await.unwrap().is_empty()).await;
    for _ in 0..2 {
        let late = journal.answer(&waits[1], Answer::value(7)).await.unwrap_err();
        assert!(late.to_string().ends_with("already expired"), "{late}");
        until(async || matches!(visit(desk(), &[]).await, Ok(Dispatched::Done(_)))).await;
    }
    assert_eq!(outcomes(&done(visit(desk(), &[]).await)), ["timeout", "in doubt"]);
}

pub async fn an_external_write_keeps_its_key_and_an_answer_races_with_the_rollback(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    for (id, is_answered) in [("answered", true), ("voided", false)] {
        let run = desk(&site, &depot).await.build().unwrap().run(id).open().await.unwrap();
        let wait = waiting(run.dispatch([call("ship", json!({}))]).await).remove(0);
        assert_eq!(waiting(run.resume().await)[0].idempotency_key().unwrap(), wait.idempotency_key().unwrap());
        if is_answered {
            journal.answer(&wait, Answer::value(7)).await.unwrap();
        }
        let rollback = run.rollback().await.unwrap();
        assert_eq!((rollback.compensated.len(), rollback.in_doubt.len()), if is_answered { (1, 0) } else { (0, 1) });
        assert_eq!(journal.answer(&wait, Answer::value(7)).await.is_ok(), is_answered);
    }
    assert_eq!(depot.effects(), ["recall 7"]);
}

pub async fn an_error_for_an_answer_says_what_became_of_the_write(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let run = open(desk(&site, &depot).await).await;
    for (error, expected) in [
        (ToolError::permanent("no"), (true, false)),
        (ToolError::failed("half"), (false, false)),
        ("?".into(), (false, true)),
    ] {
        journal.answer(&waiting(run.dispatch([call("ship", json!({}))]).await)[0], Answer::error(error)).await.unwrap();
        let record = done(run.resume().await).remove(0);
        assert_eq!((record.had_no_effect(), record.is_in_doubt()), expected);
    }
}

pub async fn an_edit_is_what_runs_and_is_undone_and_a_masked_secret_keeps_its_value(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let asked = call("refund", json!({ "cents": 8000, "card": "4000123412341234" }));
    let wait = waiting(visit(desk(&site, &depot).await, &[asked]).await).remove(0);
    let edit = |cents: u32| Decision::ApproveWith(json!({ "cents": cents, "card": wait.arguments()["card"] }));
    assert!(matches!(journal.answer(&wait, edit(99_999)).await, Err(JournalError::Unfit(_))));
    journal.answer(&wait, edit(3000).by("finance")).await.unwrap();

    // The first process to take the edit up dies before the call starts.
    visit(depot.runtime(site.losing("started 1.0").await, [refund_tool()]), &[]).await.unwrap_err();
    let run = open(desk(&site, &depot).await).await;
    let record = done(run.resume().await).remove(0);
    assert_eq!(record.input(), json!({ "cents": 3000, "card": "[secret]" }));
    assert_eq!(record.asked_input().unwrap(), json!({ "cents": 8000, "card": "[secret]" }));
    assert_eq!(record.text(), "The approver changed the arguments to {\"cents\":3000,\"card\":\"[secret]\"}\n3000");
    run.rollback().await.unwrap();
    assert_eq!(depot.effects(), ["refund 3000 to 4000123412341234", "reclaim 3000"]);
    assert!(!json!(journal.report(RUN).await.unwrap().details()).to_string().contains("40001234"));
}

pub async fn an_edit_passes_every_check_again(site: Site, _: Shop) {
    let depot = Depot::default();
    let no_large: Policy =
        serde_json::from_value(json!({ "rules": [{ "when": { "/cents": { "above": 9000 } }, "permission": "deny" }] }))
            .unwrap();
    for (cents, status) in [
        (json!(3), Status::Invalid),
        (json!(9998), Status::Denied),
        (json!("many"), Status::Invalid),
        (json!("4"), Status::Success),
    ] {
        let edit = Decision::ApproveWith(json!({ "cents": cents }));
        let runtime =
            desk(&site, &depot).await.policy(no_large.clone()).approver(move |_| std::future::ready(Ok(edit.clone())));
        assert_eq!(runtime.build().unwrap().call("refund", r#"{"cents":2}"#).await.status(), status, "{cents}");
    }
    assert_eq!(depot.effects(), ["refund 4"]);
}

pub async fn a_yes_is_asked_again_only_if_the_call_would_now_mean_something_else(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let with = |field: Value| {
        let schema = json!({ "type": "object", "properties": { "id": { "type": "integer" }, "new": field } });
        let tool = Tool::builder("close", "", |_: Value, _| async { Ok(()) }).input_schema(schema).approval();
        depot.runtime(journal.clone(), [tool.build()])
    };
    let first = waiting(visit(with(json!({ "type": ["string", "null"] })), &[call("close", json!({ "id": 1 }))]).await)
        .remove(0);
    journal.answer(&first, Decision::Approve).await.unwrap();
    let second = waiting(visit(with(json!({ "type": "boolean", "default": true })), &[]).await).remove(0);
    assert_ne!(first.id(), second.id());
    journal.answer(&second, Decision::Approve).await.unwrap();
    let reworded = with(json!({ "type": "boolean", "default": true, "description": "Tell the customer." }));
    assert_eq!(outcomes(&done(visit(reworded, &[]).await)), ["success"]);
}

pub async fn an_answer_from_elsewhere_releases_a_call_whose_approver_is_still_thinking(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let run = open(desk(&site, &depot).await.approver(|_| std::future::pending())).await;
    let elsewhere = async {
        until(async || !journal.waits(WaitQuery::new()).await.unwrap().is_empty()).await;
        journal.answer(&journal.waits(WaitQuery::new()).await.unwrap()[0], Decision::Approve).await.unwrap();
    };
    let (dispatched, ()) = tokio::join!(run.dispatch([call("refund", json!({ "cents": 2 }))]), elsewhere);
    assert_eq!(outcomes(&done(dispatched)), ["success"]);
}

pub async fn waits_are_listed_oldest_first_by_page_and_scope(site: Site, _: Shop) {
    let (runtime, journal) = (desk(&site, &Depot::default()).await.build().unwrap(), site.connect().await);
    let mut all = Vec::new();
    for scope in ["a", "b", "a"] {
        let run = runtime.run(format!("run {}", all.len())).scope(scope).open().await.unwrap();
        all.extend(waiting(run.dispatch([picking()]).await));
        assert_eq!(run.status(), RunStatus::Waiting);
    }
    assert_eq!(journal.waits(WaitQuery::new().limit(2)).await.unwrap(), all[..2]);
    assert_eq!(journal.waits(WaitQuery::new().after(&all[1])).await.unwrap(), all[2..]);
    assert_eq!(journal.waits(WaitQuery::new().scope("b")).await.unwrap(), all[1..2]);
}

pub async fn a_route_that_cannot_wait_refuses_external_tools_and_waits(site: Site, _: Shop) {
    let depot = Depot::default();
    let error = Runtime::builder()
        .tools([saga(|_| async { Ok(Value::Null) }).build()])
        .state(depot.clone())
        .build()
        .unwrap_err();
    assert!(
        error.to_string().contains("`pick`: it is external") && error.to_string().contains("Journal::memory()"),
        "{error}"
    );

    let tries = saga(|context| async move {
        let refund = context.call(RefundArgs { cents: 2, card: None }).await.unwrap_err().status();
        let pick = context.call(PickArgs { options: Vec::new() }).await.unwrap_err().status();
        context.sleep("1ms").await?;
        Ok(json!([refund, pick, context.wait_for::<u32>("parcel").await.unwrap_err().status()]))
    });
    let runtime = desk(&site, &depot).await.tools([tries.build()]).build().unwrap();
    assert_eq!(runtime.call("ship", "{}").await.status(), Status::Denied);
    assert_eq!(runtime.call("saga", "{}").await.output().unwrap(), json!(["denied", "denied", "failed"]));
}

pub async fn the_edit_of_a_retry_replaces_the_first(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let run = open(
        depot.runtime(site.connect().await, [book_tool()]).policy(Policy::new().rule(Rule::ask().pattern("book"))),
    )
    .await;
    depot.set_down(true);
    let mut dispatched = run.dispatch([call("book", json!({ "item": "a" }))]).await;
    let mut records = Vec::new();
    for item in ["fragile", "b"] {
        journal.answer(&waiting(dispatched)[0], Decision::ApproveWith(json!({ "item": item }))).await.unwrap();
        records.extend(done(run.resume().await));
        dispatched = run.retry(records[0].slot()).await;
    }
    assert_eq!((depot.effects(), records[1].asked_input().unwrap()), (vec!["book b".into()], json!({ "item": "a" })));
}
