//! A reopened run gets no more than it was given, and runs nothing with less.

use toolwright::{Call, Decision, Journal, RunBuilder, RunError, Runtime, ToolError, ToolSet};

use crate::shop::{RUN, Shop, calls, done, outcomes, payment, waiting};

/// Leaves `[pay, mail]` waiting and approved, in a run that `give` has set up.
async fn approved(runtime: &Runtime, give: impl FnOnce(RunBuilder) -> RunBuilder) {
    let run = give(runtime.run(RUN)).open().await.unwrap();
    let asked = waiting(run.dispatch([payment(5), Call::new("mail", "{}")]).await);
    run.close().await.unwrap();
    runtime.decide(&asked[0], Decision::Approve).await.unwrap();
}

async fn resume(run: RunBuilder) -> Result<Vec<&'static str>, RunError> {
    let run = run.existing().open().await?;
    let resumed = run.resume().await;
    run.close().await?;
    Ok(outcomes(&resumed?.into_records()?))
}

#[track_caller]
fn assert_lacks<T: std::fmt::Debug>(result: Result<T, RunError>, what: &str) {
    assert!(matches!(&result, Err(error @ RunError::Missing(..)) if error.to_string().contains(what)), "{result:?}");
}

#[tokio::test]
async fn a_tool_that_was_filtered_out_stays_out_until_the_tools_are_set() {
    for brings_all in [false, true] {
        let shop = Shop::default();
        let runtime = shop.runtime(Journal::memory());
        approved(&runtime, |run| run.tools(runtime.tools().filter(|tool| tool.name() != "mail"))).await;
        let reopened = if brings_all { runtime.run(RUN).tools(runtime.tools().clone()) } else { runtime.run(RUN) };
        assert_eq!(resume(reopened).await.unwrap(), ["success", "invalid"]);

        let run = runtime.run(RUN).open().await.unwrap();
        assert!(run.offered().get("mail").is_none());
        run.set_tools(runtime.tools().clone()).unwrap();
        run.close().await.unwrap();
        assert!(runtime.run(RUN).open().await.unwrap().offered().get("mail").is_some());
        assert_eq!(shop.effects(), ["pay 5"]);
    }
}

#[tokio::test]
async fn a_tool_that_has_vanished_fails_only_its_own_call() {
    let (shop, journal) = (Shop::default(), Journal::memory());
    let runtime = shop.runtime(journal.clone());
    approved(&runtime, |run| run.tools(crate::shop::tools())).await;
    let later = shop.builder_with(journal, runtime.tools().filter(|tool| tool.name() != "mail")).build().unwrap();
    assert_eq!(resume(later.run(RUN)).await.unwrap(), ["success", "invalid"]);
}

#[tokio::test]
async fn a_run_that_began_with_the_runtimes_tools_gets_no_others() {
    let shop = Shop::default();
    let but_mail = crate::shop::tools().into_iter().filter(|tool| tool.name() != "mail");
    let runtime = shop.builder_with(Journal::memory(), but_mail).build().unwrap();
    approved(&runtime, |run| run).await;
    assert_eq!(resume(runtime.run(RUN).tools(crate::shop::tools())).await.unwrap(), ["success", "invalid"]);
}

#[tokio::test]
async fn a_turn_keeps_the_limits_of_the_later_opening_that_made_it() {
    let runtime = Shop::default().runtime(Journal::memory());
    let run = runtime.run(RUN).open().await.unwrap();
    run.step("plan", async || Ok::<_, RunError>(1)).await.unwrap();
    run.close().await.unwrap();
    approved(&runtime, |run| run.tools(runtime.tools().filter(|tool| tool.name() != "mail"))).await;
    assert_eq!(resume(runtime.run(RUN)).await.unwrap(), ["success", "invalid"]);
}

#[tokio::test]
async fn a_visit_with_other_settings_takes_nothing_from_the_run() {
    let runtime = Shop::default().runtime(Journal::memory());
    approved(&runtime, |run| run.tools(runtime.tools().clone())).await;
    let visit = runtime.run(RUN).tools(runtime.tools().filter(|tool| tool.name() == "look"));
    visit.approver(async |_| Ok(Decision::Approve)).open().await.unwrap().close().await.unwrap();
    assert_eq!(resume(runtime.run(RUN)).await.unwrap(), ["success"; 2]);
}

#[tokio::test]
async fn the_calls_of_own_tools_that_were_withdrawn_can_be_undone_after_reopening() {
    let shop = Shop::default();
    let runtime = shop.builder_with(Journal::memory(), []).build().unwrap();
    let open = || runtime.run(RUN).tools(crate::shop::tools()).open();
    let run = open().await.unwrap();
    done(run.dispatch(calls(&["reserve"])).await);
    run.set_tools(run.tools().filter(|tool| tool.name() == "look")).unwrap();
    run.close().await.unwrap();

    let run = open().await.unwrap();
    assert!(run.offered().get("reserve").is_none() && run.rollback().await.unwrap().is_complete());
    assert_eq!(shop.effects(), ["reserve", "release"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_was_only_opened_leaves_its_id_free_whatever_it_was_given() {
    let runtime = Shop::default().runtime(Journal::memory());
    drop(runtime.run(RUN).label("user", "u1").open().await.unwrap());
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    runtime.run(RUN).label("user", "u2").existing().open().await.unwrap().close().await.unwrap();
    runtime.run(RUN).request("tea").open().await.unwrap();
}

#[cfg(feature = "sandbox")]
#[tokio::test]
async fn a_run_that_began_in_the_runtimes_sandbox_gets_no_more_than_that() {
    let sandbox = |tools| toolwright::sandbox::Sandbox::builder().tools([tools]).effects([toolwright::Effect::Write]);
    let runtime = Shop::default().builder(Journal::memory()).sandbox(sandbox("pay").build().unwrap()).build().unwrap();
    approved(&runtime, |run| run).await;
    assert_eq!(resume(runtime.run(RUN).sandbox(sandbox("*").build().unwrap())).await.unwrap(), ["success", "denied"]);
}

#[tokio::test]
async fn the_runtimes_tool_does_not_stand_in_for_the_runs_own() {
    let shop = Shop::default();
    let runtime = shop.runtime(Journal::memory());
    let guarded = |tool: &toolwright::Tool| match tool.name() {
        "mail" => tool.to_builder().validate(|_, _| async { Err(ToolError::permanent("not this user")) }).build(),
        _ => tool.clone(),
    };
    let own = || runtime.tools().iter().map(guarded).collect::<ToolSet>();
    approved(&runtime, |run| run.tools(own())).await;
    assert_lacks(resume(runtime.run(RUN)).await, "its own tool `mail`");
    assert_eq!(resume(runtime.run(RUN).tools(own())).await.unwrap(), ["success", "invalid"]);
}

#[tokio::test]
async fn without_its_own_state_a_run_is_read_and_replayed_and_runs_nothing() {
    let (runtimes, own) = (Shop::default(), Shop::default());
    let promised = Runtime::builder().tools(crate::shop::tools()).state_per_run::<Shop>().journal(Journal::memory());
    for runtime in [runtimes.runtime(Journal::memory()), promised.build().unwrap()] {
        approved(&runtime, |run| run.state(own.clone()).state(7u8)).await;
        for reopened in [runtime.run(RUN), runtime.run(RUN).state(7u8)] {
            assert_lacks(resume(reopened).await, "Shop");
        }
        assert_eq!(resume(runtime.run(RUN).state(own.clone()).state(7u8)).await.unwrap(), ["success"; 2]);

        let run = runtime.run(RUN).open().await.unwrap();
        assert_eq!(outcomes(&done(run.resume().await)), ["success"; 2]);
        assert_lacks(run.dispatch(calls(&["mail"])).await.map_err(RunError::from), "state");
        assert_lacks(run.rollback().await, "state");
        assert!(run.preview(&payment(1)).await.refusal().is_some() && run.status().is_settled());
    }
    assert_eq!((runtimes.effects().len(), own.count("mail")), (0, 2));
}

#[tokio::test]
async fn other_state_does_not_make_up_for_the_state_that_hid_the_runtimes() {
    let runtime = Shop::default().runtime(Journal::memory());
    approved(&runtime, |run| run.state(Shop::default())).await;
    assert_lacks(resume(runtime.run(RUN).state(7u8)).await, "Shop");
}

#[tokio::test]
async fn a_new_run_without_the_state_of_its_tools_is_refused_and_not_stored() {
    let journal = Journal::memory();
    let runtime = Runtime::builder().tools(crate::shop::tools()).state_per_run::<Shop>().journal(journal.clone());
    assert!(matches!(runtime.build().unwrap().run(RUN).open().await, Err(RunError::Tools(_))));
    assert!(journal.report(RUN).await.is_err());
}

#[tokio::test]
async fn the_runtimes_approver_does_not_stand_in_for_the_runs_own() {
    let shop = Shop::default();
    let runtime = shop.builder(Journal::memory()).approver(async |_| Ok(Decision::Approve)).build().unwrap();
    let run = runtime.run(RUN).approver(async |_| Ok(Decision::deny("no"))).open().await.unwrap();
    done(run.dispatch(calls(&["look"])).await);
    run.close().await.unwrap();

    let run = runtime.run(RUN).open().await.unwrap();
    done(run.resume().await);
    assert_lacks(run.dispatch([payment(5)]).await.map_err(RunError::from), "approver");
}

#[tokio::test]
async fn labels_are_stored_and_reach_the_tools_again() {
    let journal = Journal::memory();
    let runtime = Shop::default().runtime(journal.clone());
    approved(&runtime, |run| run.agent_id("clerk").conversation_id("chat-7").label("user", "u1").metadata("ip", "::1"))
        .await;
    let labels = serde_json::json!(journal.report(RUN).await.unwrap().labels());
    assert_eq!(labels, serde_json::json!({ "agent_id": "clerk", "conversation_id": "chat-7", "user": "u1" }));

    let run = runtime.run(RUN).open().await.unwrap();
    done(run.resume().await);
    let asked = waiting(run.dispatch([payment(6)]).await);
    assert_eq!((asked[0].agent_id(), asked[0].conversation_id()), (Some("clerk"), Some("chat-7")));
}

#[cfg(feature = "sandbox")]
#[tokio::test]
async fn a_reopened_run_has_at_most_the_grants_of_its_first_sandbox() {
    use toolwright::sandbox::Sandbox;
    use toolwright::{Context, Effect, Tool};

    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::create_dir(folder.path().join("own")).unwrap();
    let sandbox = |tools: &[&str], effects: &[Effect], origin: &str, folder: &std::path::Path| {
        Sandbox::builder().tools(tools).effects(effects.to_vec()).origins([origin]).workspace(folder).build().unwrap()
    };
    let probe = |_: serde_json::Map<_, _>, context: Context| async move {
        let sandbox = context.sandbox().unwrap();
        let reaches = ["https://a.example", "https://b.example"].map(|url| sandbox.check_url(url).is_ok());
        Ok((reaches, sandbox.workspace()?.exists("own")?))
    };
    let shop = Shop::default();
    let runtime = shop
        .builder(Journal::memory())
        .tools([Tool::builder("probe", "Probe.", probe).effects([Effect::Write]).build()]);
    let runtime = runtime.build().unwrap();
    let narrow = sandbox(&["p*", "look"], &[Effect::Write], "https://a.example", &folder.path().join("own"));
    approved(&runtime, |run| run.sandbox(narrow)).await;

    let wide = |folder| sandbox(&["*"], &[Effect::Read, Effect::Write], "*", folder);
    assert_lacks(resume(runtime.run(RUN)).await, "sandbox");
    assert_lacks(resume(runtime.run(RUN).sandbox(wide(elsewhere.path()))).await, "folder");
    let run = runtime.run(RUN).sandbox(wide(folder.path())).open().await.unwrap();
    assert_eq!(outcomes(&done(run.resume().await)), ["success", "denied"]);
    let records = done(run.dispatch(calls(&["look", "probe"])).await);
    assert_eq!((outcomes(&records), &*records[1].text()), (vec!["denied", "success"], "[[true,false],false]"));
    assert_eq!(shop.effects(), ["pay 5"]);
}
