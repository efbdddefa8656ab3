use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::select_all;
use serde_json::{Value, json};
use toolwright::journal::{JournalError, RunStatus, Settlement};
use toolwright::policy::{Policy, Rule};
use toolwright::{
    Answer, Context, Decision, Dispatched, Effect, Limits, Retry, RunError, RuntimeBuilder, Status, Tool, ToolError,
    WaitId, WaitKind, sink,
};

use crate::depot::*;
use crate::shop::{RUN, Shop, done, open, outcomes, waiting};
use crate::site::{SOON, Site, until};

async fn with(site: &Site, depot: &Depot, saga: Saga) -> RuntimeBuilder {
    depot.runtime(site.connect().await, [saga.build()])
}

async fn returning(context: Context) -> Result<Value, ToolError> {
    let parcel = context.wait_for::<u32>("parcel").expires("14d").await?;
    let callback = Some(format!("https://shop.example/hook/{}", parcel.ticket()));
    context.call(BookArgs { callback, ..item("pickup") }).await?;
    let ticket = parcel.ticket();
    context.progress(ticket.clone());
    let cents = parcel.arrival().await?;
    Ok(json!([context.call(RefundArgs { cents, card: None }).await?, ticket]))
}

fn ticket(depot: &Depot) -> String {
    depot.callback().rsplit('/').next().unwrap().to_owned()
}

pub async fn a_saga_waits_for_a_ticket_and_an_approval_in_other_processes_and_repeats_nothing(site: Site, _: Shop) {
    let (depot, journal, heard) = (Depot::default(), site.connect().await, sink::Memory::new());
    let process = async || with(&site, &depot, saga(returning)).await.sink(heard.clone());
    let run = open(process().await).await;
    let mut events = run.events();
    let waits = waiting(run.dispatch(start()).await);
    assert_eq!(
        (waits[0].slot().to_string(), waits[0].tool(), waits[0].kind()),
        ("1.0/1".into(), "parcel", WaitKind::Value)
    );
    run.close().await.unwrap();

    let ticket = ticket(&depot);
    for guess in [&ticket[..ticket.len() - 1], "", "a.b"] {
        assert!(matches!(
            journal.answer(WaitId::ticket(guess), Answer::value(2)).await,
            Err(JournalError::NoSuchTicket)
        ));
    }
    journal.answer(WaitId::ticket(&ticket), Answer::value(80)).await.unwrap();
    let asked = waiting(visit(process().await, &[]).await).remove(0);
    assert_eq!((asked.slot().to_string(), asked.arguments()["cents"].clone()), ("1.0/3".into(), json!(80)));
    journal.answer(&asked, Decision::ApproveWith(json!({ "cents": 30 }))).await.unwrap();

    let run = open(process().await).await;
    let record = done(run.resume().await).remove(0);
    assert_eq!(
        (record.output().unwrap(), record.attempts(), record.had_no_effect()),
        (json!([30, "[secret]"]), 1, false)
    );
    assert_eq!(lines(&run), ["1.0 saga success", "1.0/2 book success", "1.0/3 refund success"]);
    assert_eq!(
        (depot.effects(), run.status(), heard.records().len()),
        (vec!["book pickup".into(), "refund 30".into()], RunStatus::Settled, 3)
    );

    let mut seen = format!("{:?} {}", heard.records(), json!(journal.report(RUN).await.unwrap().details()));
    while let Some(event) = events.next().await {
        seen += &format!("{event:?}");
    }
    assert!(seen.contains("Progress") && !seen.contains(&ticket), "{seen}");
}

pub async fn an_answer_that_comes_before_the_body_awaits_it_is_kept(site: Site, _: Shop) {
    let journal = site.connect().await;
    let eager = saga(move |context| {
        let journal = journal.clone();
        async move {
            let parcel = context.wait_for::<u32>("parcel").await?;
            let id = WaitId::ticket(parcel.ticket());
            context.step("webhook", || async { Ok(journal.answer(id, Answer::value(5)).await?) }).await?;
            Ok(parcel.arrival().await?.into())
        }
    });
    assert_eq!(done(visit(with(&site, &Depot::default(), eager).await, &start()).await)[0].text(), "5");
}

pub async fn steps_and_sleeps_replay_and_fail_on_any_other_tool(site: Site, _: Shop) {
    let (depot, rolls) = (Depot::default(), Arc::new(AtomicU32::new(0)));
    let body = || {
        let rolls = Arc::clone(&rolls);
        move |context: Context| {
            let rolls = Arc::clone(&rolls);
            async move {
                let roll = context.step("roll", || async { Ok(rolls.fetch_add(1, SeqCst)) }).await?;
                let failed = context
                    .step("fail", || async { Err::<(), _>(format!("no {}", rolls.fetch_add(1, SeqCst)).into()) })
                    .await;
                let nested = context.step("nest", || async { Ok(context.call(item("a")).await?) }).await;
                context.sleep(SOON).await?;
                Ok(json!([roll, failed.unwrap_err().message(), nested.is_err()]))
            }
        }
    };
    assert_eq!(waiting(visit(with(&site, &depot, saga(body())).await, &start()).await)[0].kind(), WaitKind::Timer);
    until(async || matches!(visit(with(&site, &depot, saga(body())).await, &[]).await, Ok(Dispatched::Done(_)))).await;
    assert_eq!(
        done(visit(with(&site, &depot, saga(body())).await, &[]).await)[0].output().unwrap(),
        json!([0, "no 1", true])
    );

    let body = body();
    let plain = Tool::builder("plain", "", move |_: serde_json::Map<_, _>, context| body(context)).build();
    let record = depot.runtime(site.connect().await, [plain]).build().unwrap().call("plain", "{}").await;
    assert!(record.text().contains("`resumable`") && rolls.load(SeqCst) == 2, "{record:?}");
}

pub async fn an_inner_call_meets_policy_and_caps_and_the_outer_approval_covers_none(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let thrice = || {
        saga(|context| async move {
            let mut statuses = Vec::new();
            for name in ["a", "b", "c"] {
                statuses.push(
                    context
                        .call(item(name))
                        .await
                        .map_or_else(|error| error.record().unwrap().status(), |_| Status::Success),
                );
            }
            Ok(json!(statuses))
        })
    };
    assert_eq!((thrice().build().effects(), thrice().build().timeout()), (&[Effect::Read, Effect::Write][..], None));
    let policy =
        Policy::new().rule(Rule::allow().effect(Effect::Write).max_calls_per_run(2)).rule(Rule::ask().pattern("book"));
    let mut asked = Vec::new();
    let records = loop {
        match visit(with(&site, &depot, thrice().approval()).await.policy(policy.clone()), &start()).await.unwrap() {
            Dispatched::Done(records) => break records,
            Dispatched::Waiting(waits) => journal
                .answer(&waits[0], Decision::Approve)
                .await
                .map(|()| asked.push(waits[0].slot().to_string()))
                .unwrap(),
        }
    };
    assert_eq!(
        (asked, records[0].output().unwrap()),
        (["1.0", "1.0/1", "1.0/2"].map(String::from).to_vec(), json!(["success", "success", "denied"]))
    );
}

pub async fn a_retry_replays_and_makes_again_only_what_had_no_effect_under_the_same_key_and_ticket(
    site: Site,
    _: Shop,
) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let both = saga(|context| async move {
        let parcel = context.wait_for::<u32>("parcel").await?;
        context.call(BookArgs { callback: Some(parcel.ticket()), ..item("a") }).await?;
        context.call(item("fragile")).await?;
        Ok(parcel.arrival().await?.into())
    });
    let run = open(with(&site, &depot, both).await).await;
    depot.set_down(true);
    let record = done(run.dispatch(start()).await).remove(0);
    assert_eq!(record.text(), "Error: `book` failed: the depot is down\nThese effects stand: book (call 1.0/2)");
    assert_eq!((record.had_no_effect(), record.is_in_doubt(), run.status()), (false, false, RunStatus::Settled));
    assert!(matches!(run.retry("1.0/2".parse().unwrap()).await.unwrap_err().error(), RunError::NotRetryable(..)));
    done(run.retry("1.0/3".parse().unwrap()).await);

    depot.set_down(false);
    waiting(run.retry(record.slot()).await);
    journal.answer(WaitId::ticket(ticket(&depot)), Answer::value(5)).await.unwrap();
    assert_eq!(done(run.resume().await)[0].text(), "5");
    let keys = depot.keys();
    assert!(
        depot.effects() == ["book a", "book fragile"] && keys.len() == 4 && keys[1] == keys[3] && keys[0] != keys[1]
    );
}

pub async fn a_transient_error_of_the_body_is_retried_by_its_policy(site: Site, _: Shop) {
    let depot = Depot::default();
    let persistent = saga(|context| async move {
        context.call(item("a")).await?;
        context.state::<Depot>()?.set_down(context.attempt() < 3);
        Ok(context.call(item("fragile")).await.map_err(ToolError::transient)?.into())
    });
    let soon = Retry::default().with_base_delay(Duration::from_millis(1));
    let record = done(visit(with(&site, &depot, persistent.retry(soon)).await, &start()).await).remove(0);
    assert_eq!((record.attempts(), &*record.text()), (3, "fragile"));
    assert_eq!(depot.effects(), ["book a", "book fragile"]);
}

pub async fn a_suspended_body_starts_nothing_from_a_destructor_or_a_task(site: Site, _: Shop) {
    struct Careless(Context);
    impl Drop for Careless {
        fn drop(&mut self) {
            tokio::spawn(self.0.call(item("from a destructor")));
        }
    }
    let depot = Depot::default();
    let careless = saga(|context| async move {
        let _guard = Careless(context.clone());
        let picked = context.call(PickArgs { options: Vec::new() }).await;
        context.state::<Depot>()?.note(format!("went on with {picked:?}"));
        Ok(Value::Null)
    });
    let run = open(with(&site, &depot, careless).await).await;
    waiting(run.dispatch(start()).await);
    tokio::time::sleep(Duration::from_millis(50)).await;
    assert_eq!((depot.effects(), run.records().len()), (Vec::new(), 0));
}

pub async fn a_failed_journal_suspends_the_body_and_ends_nothing(site: Site, _: Shop) {
    let depot = Depot::default();
    let fallback = || {
        saga(|context| async move {
            context.call(item("a")).await?;
            if context.call(item("b")).await.is_err() {
                context.state::<Depot>()?.note("saw an error");
            }
            Ok(Value::Null)
        })
    };
    let failed =
        visit(depot.runtime(site.losing("started 1.0/2").await, [fallback().build()]), &start()).await.unwrap_err();
    assert!(matches!(failed.error(), RunError::Journal(_)) && failed.records()[0].is_in_doubt());
    assert_eq!(outcomes(&done(visit(with(&site, &depot, fallback()).await, &[]).await)), ["success"]);
    assert_eq!(depot.effects(), ["book a", "book b"]);
}

pub async fn doubt_never_reaches_the_body_which_goes_on_once_it_is_settled(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let eager = || {
        saga(|context| async move {
            let parcel = context.wait_for::<u32>("parcel").await?;
            let booked = context
                .call(BookArgs { callback: Some(parcel.ticket()), ..item("lost") })
                .await
                .or(context.call_as("book", json!({})).await)?;
            Ok(json!([booked, parcel.arrival().await?]))
        })
    };
    let record = done(visit(with(&site, &depot, eager()).await, &start()).await).remove(0);
    assert!(record.is_in_doubt() && record.text().contains("in doubt: book (call 1.0/2)"), "{record:?}");
    assert_eq!(journal.report(RUN).await.unwrap().status(), RunStatus::InDoubt);
    journal.settle(RUN, record.slot(), Settlement::DidNotHappen).await.unwrap_err();

    journal.answer(WaitId::ticket(ticket(&depot)), Answer::value(5)).await.unwrap();
    journal.settle(RUN, "1.0/2".parse().unwrap(), Settlement::Happened(json!("found"))).await.unwrap();
    assert_eq!(done(visit(with(&site, &depot, eager()).await, &[]).await)[0].output().unwrap(), json!(["found", 5]));
    assert_eq!(depot.effects(), ["book lost"]);
}

pub async fn a_race_is_replayed_as_it_went_and_a_dropped_call_runs_on_or_is_cancelled(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let racing = || {
        saga(|context| async move {
            let (slow, fast, unpolled) =
                (context.call(item("slow")), context.call(item("fast")), context.call(item("never")));
            let unapproved = context.call(RefundArgs { cents: 2, card: None });
            let winner = tokio::select! { it = slow => it?, it = fast => it?, _ = unapproved => unreachable!() };
            drop(unpolled);
            context.call(PickArgs { options: vec![winner.clone()] }).await?;
            Ok(winner.into())
        })
    };
    let wait = waiting(visit(with(&site, &depot, racing()).await, &start()).await).remove(0);
    for _ in 0..8 {
        assert_eq!(waiting(visit(with(&site, &depot, racing()).await, &[]).await), std::slice::from_ref(&wait));
    }
    journal.answer(&wait, Answer::value(json!({ "day": "", "from": 9 }))).await.unwrap();
    let run = open(with(&site, &depot, racing()).await).await;
    assert_eq!(done(run.resume().await)[0].text(), "fast");
    assert_eq!(
        lines(&run)[1..5],
        ["1.0/1 book success", "1.0/2 book success", "1.0/3 book cancelled", "1.0/4 refund cancelled"]
    );
    assert!(run.rollback().await.unwrap().is_complete());
    assert_eq!(depot.effects(), ["book fast", "book slow", "cancel slow", "cancel fast"]);
}

pub async fn the_branches_of_a_race_may_be_polled_in_any_order(site: Site, _: Shop) {
    async fn branch(context: &Context, name: &str, patience: &str) -> Result<Value, ToolError> {
        assert!(context.changed(name));
        let (timer, _) = (context.sleep(patience), context.call(item(name)).await?);
        Ok(json!([name, timer.await.is_ok()]))
    }
    let (depot, journal) = (Depot::default(), site.connect().await);
    let racing = |first: usize| {
        saga(move |context| async move {
            let mut branches = [("a", "1d"), ("b", "2d"), ("c", "3d")];
            branches.rotate_left(first);
            select_all(branches.map(|(name, patience)| Box::pin(branch(&context, name, patience)))).await.0
        })
    };
    let waits = waiting(visit(with(&site, &depot, racing(0)).await, &start()).await);
    for first in [1, 2, 0] {
        assert_eq!(waiting(visit(with(&site, &depot, racing(first)).await, &[]).await), waits);
    }
    journal.answer(&waits[1], Answer::cancel("no more")).await.unwrap();
    let run = open(with(&site, &depot, racing(2)).await).await;
    assert_eq!(done(run.resume().await)[0].output().unwrap(), json!(["b", false]));
    let mut effects = depot.effects();
    effects.sort();
    assert_eq!(effects, ["book a", "book b", "book c"]);
}

pub async fn an_answer_in_time_beats_a_timer_however_late_the_run_is_resumed(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let impatient = || {
        saga(|context| async move {
            let (timer, pick) = (context.sleep(SOON), context.call(PickArgs { options: Vec::new() }));
            Ok(tokio::select! { _ = timer => "too late".into(), window = pick => window?.day.into() })
        })
    };
    let waits = waiting(visit(with(&site, &depot, impatient()).await, &start()).await);
    journal.answer(&waits[1], Answer::value(json!({ "day": "Monday", "from": 9 }))).await.unwrap();
    until(async || journal.report(RUN).await.unwrap().waits().is_empty()).await;
    assert_eq!(done(visit(with(&site, &depot, impatient()).await, &[]).await)[0].text(), "Monday");
}

pub async fn other_code_parks_the_run_before_any_effect_and_code_that_fits_resumes_it(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    waiting(visit(with(&site, &depot, saga(returning)).await, &start()).await);
    journal.answer(WaitId::ticket(ticket(&depot)), Answer::value(80)).await.unwrap();

    let booking_first = saga(|context| async move { Ok(context.call(item("new")).await?.into()) });
    let booking_another = saga(|context| async move {
        let _parcel = context.wait_for::<u32>("parcel").await?;
        Ok(tokio::try_join!(context.call(item("other")), context.call(item("new")))?.0.into())
    });
    let misfits = [
        (booking_first, "at 1.0/1 its body asks for a call of `book`, where it asked for a wait for `parcel`"),
        (booking_another, "at 1.0/2 its body makes a call of `book` with other arguments"),
        (saga(|_| async { Ok(Value::Null) }), "ends before it has come to 1.0/1"),
        (saga(returning).version("2"), "another version"),
    ];
    for (code, expected) in misfits {
        let error = visit(with(&site, &depot, code).await, &[]).await.unwrap_err();
        assert!(matches!(error.error(), RunError::Parked(..)) && error.to_string().contains(expected), "{error}");
    }

    let migrated = || {
        saga(|context| async move {
            if context.changed("insurance") {
                context.call(item("insurance")).await?;
            }
            returning(context).await
        })
    };
    assert_eq!(waiting(visit(with(&site, &depot, migrated()).await, &[]).await)[0].arguments()["cents"], 80);
    assert_eq!(depot.effects(), ["book pickup"]);
    let run = with(&site, &depot, migrated()).await.build().unwrap().run("new").open().await.unwrap();
    assert_eq!(waiting(run.dispatch(start()).await), waiting(run.resume().await));
    assert_eq!(depot.effects(), ["book pickup", "book insurance", "book pickup"]);
}

fn nested(fails: bool) -> Saga {
    let pair =
        saga(|context| async move { Ok(json!([context.call(item("b")).await?, context.call(item("c")).await?])) });
    let outer = saga(move |context| async move {
        context.state::<Depot>()?.note("body");
        context.call(item("a")).await?;
        context.call_as::<Value>("pair", json!({})).await?;
        if fails { Err(ToolError::permanent("no refund")) } else { Ok(context.call(ShipArgs {}).await?.into()) }
    });
    outer.uses(pair.name("pair").build())
}

pub async fn a_failed_body_undoes_its_calls_also_across_a_crash_and_the_run_goes_on(site: Site, _: Shop) {
    let depot = Depot::default();
    let tool = || nested(true).rollback_on_failure();
    visit(depot.runtime(site.losing("started the undo of 1.0/2/1").await, [tool().build()]), &start())
        .await
        .unwrap_err();
    let run = open(with(&site, &depot, tool()).await.tools([book_tool()])).await;
    let record = done(run.resume().await).remove(0);
    assert!(
        record.had_no_effect() && record.text().contains("no refund\nThese were undone: book (call 1.0/1), "),
        "{record:?}"
    );
    assert_eq!(depot.effects(), ["body", "book a", "book b", "book c", "cancel c", "cancel b", "cancel a"]);
    assert!(matches!(run.retry(record.slot()).await.unwrap_err().error(), RunError::NotRetryable(..)));
    assert_eq!(outcomes(&done(run.dispatch([call("book", json!({ "item": "d" }))]).await)), ["success"]);
    assert!(run.rollback().await.unwrap().is_complete());
    assert_eq!(depot.effects()[7..], ["book d", "cancel d"]);
}

pub async fn a_runs_rollback_reaches_every_depth_and_runs_no_body(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    journal
        .answer(&waiting(visit(with(&site, &depot, nested(false)).await, &start()).await)[0], Answer::value(7))
        .await
        .unwrap();
    let run = open(with(&site, &depot, nested(false)).await).await;
    let rollback = run.rollback().await.unwrap();
    assert_eq!(
        Vec::from_iter(rollback.compensated.iter().map(|undo| undo.slot.to_string())),
        ["1.0/3", "1.0/2/2", "1.0/2/1", "1.0/1"]
    );
    assert_eq!((rollback.is_complete(), run.status()), (true, RunStatus::RolledBack));
    assert_eq!(depot.effects(), ["body", "book a", "book b", "book c", "recall 7", "cancel c", "cancel b", "cancel a"]);
}

pub async fn depth_and_the_number_of_inner_calls_have_limits(site: Site, _: Shop) {
    let (depot, mut limits) = (Depot::default(), Limits::default());
    (limits.inner_calls, limits.call_depth) = (3, 2);
    let endless = saga(|context| async move {
        loop {
            context.call(item("again")).await.ok();
        }
    });
    let deep = saga(|context| async move { Ok(context.call_as("deep", json!({})).await?) }).name("deep");
    let runtime = with(&site, &depot, endless).await.tools([deep.build()]).limits(limits).build().unwrap();
    assert!(runtime.call("saga", "{}").await.text().contains("`inner_calls`") && depot.effects().len() == 3);
    assert!(runtime.call("deep", "{}").await.text().contains("more than 2 deep, which is the limit `call_depth`"));
}

pub async fn a_tool_that_calls_itself_needs_one_permit(site: Site, _: Shop) {
    let countdown =
        Tool::builder("down", "", |arguments: serde_json::Map<String, Value>, context: Context| async move {
            match arguments["from"].as_u64().filter(|from| *from > 0) {
                Some(from) => Ok(context.call_as("down", json!({ "from": from - 1 })).await?),
                None => Ok::<Value, ToolError>("done".into()),
            }
        });
    let runtime =
        Depot::default().runtime(site.connect().await, [countdown.uses(book_tool()).max_concurrency(1).build()]);
    assert_eq!(done(visit(runtime, &[call("down", json!({ "from": 2 }))]).await)[0].text(), "done");
}

pub async fn a_change_is_not_taken_where_the_old_path_has_results_left(site: Site, _: Shop) {
    let (depot, journal) = (Depot::default(), site.connect().await);
    let body = |is_new: bool| {
        saga(move |context| async move {
            let (first, second) = (context.call(item("a")), context.call(ShipArgs {}));
            if is_new && context.changed("skip") {
                return Ok("skipped".into());
            }
            Ok(json!([first.await?, second.await?]))
        })
    };
    let wait = waiting(visit(with(&site, &depot, body(false)).await, &start()).await).remove(0);
    journal.answer(&wait, Answer::value(7)).await.unwrap();
    assert_eq!(done(visit(with(&site, &depot, body(true)).await, &[]).await)[0].output().unwrap(), json!(["a", 7]));
}
