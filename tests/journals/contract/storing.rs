//! What happens around a write to the journal, and what is written.

use std::sync::{Arc, Mutex};

use toolwright::journal::RunStatus;
use toolwright::testing::intercept;
use toolwright::{Call, Limits, Run, RunError, Status, ToolError, sink};

use crate::shop::{FIRST, RUN, Shop, calls, done, open, outcomes, payment};
use crate::site::Site;

pub async fn a_write_does_not_start_if_the_run_is_cancelled_while_its_start_is_stored(site: Site, shop: Shop) {
    let handle = Arc::new(Mutex::new(None::<Run>));
    let to_cancel = Arc::clone(&handle);
    let journal = intercept(&site.connect().await, move |boundary| {
        let is_hit = boundary.is_committed() && boundary.to_string().contains("started");
        to_cancel.lock().unwrap().take_if(|_| is_hit).inspect(Run::cancel);
        Ok(())
    });
    let run = shop.open(journal).await;
    *handle.lock().unwrap() = Some(run.clone());
    let record = done(run.dispatch(calls(&["mail"])).await).remove(0);
    assert_eq!((record.status(), record.had_no_effect(), shop.effects().len()), (Status::Cancelled, true, 0));
    assert_eq!(site.connect().await.report(RUN).await.unwrap().status(), RunStatus::Settled);
}

pub async fn a_step_whose_write_failed_keeps_failing(site: Site, shop: Shop) {
    let run = shop.open(site.losing("step \"plan\"").await).await;
    for _ in 0..2 {
        let step = run.step("plan", async || Ok(1)).await;
        assert!(matches!(step, Err(RunError::Journal(_))), "{step:?}");
    }
}

pub async fn a_single_call_reaches_the_sinks_and_says_so_when_the_journal_fails(site: Site, shop: Shop) {
    for (lost, has_run) in [("lease taken", false), ("started 1.0", false), ("ended 1.0", true)] {
        let sunk = sink::Memory::new();
        let runtime = shop.builder(site.losing(lost).await).sink(sunk.clone()).build().unwrap();
        let record = runtime.call("mail", "{}").await;
        assert_eq!((record.is_success(), shop.count("mail")), (has_run, usize::from(has_run)), "{lost}");
        assert_eq!(outcomes(&sunk.records()), outcomes(std::slice::from_ref(&record)), "{lost}");
        if has_run {
            assert!(record.is_unstored() && sunk.records()[0].is_unstored());
            assert_eq!(serde_json::json!(record)["unstored"], true);
        }
    }
    assert!(!shop.runtime(site.connect().await).call("mail", "{}").await.is_unstored());
}

pub async fn a_record_that_a_crash_kept_from_the_sinks_is_sent_on_opening_and_only_then(site: Site, shop: Shop) {
    // Nothing is written after the ending's commit, as when the process dies there.
    let run = open(shop.builder(site.unanswered("ended 1.0").await).sink(sink::Memory::new())).await;
    run.dispatch(calls(&["mail"])).await.unwrap_err();
    run.close().await.unwrap_err();

    let sunk = sink::Memory::new();
    let runtime = shop.builder(site.connect().await).sink(sunk.clone()).build().unwrap();
    for _ in 0..2 {
        done(runtime.run(RUN).open().await.unwrap().dispatch(calls(&["mail"])).await);
        assert_eq!(outcomes(&sunk.records()), ["success"]);
    }
    assert_eq!(shop.effects(), ["mail"]);
}

pub async fn text_past_a_limit_is_stored_as_a_fingerprint(site: Site, shop: Shop) {
    let mut limits = Limits::default();
    limits.argument_bytes = 1000;
    let long = |letter: &str| {
        [Call::new("mail", format!(r#"{{"to":"{}"}}"#, letter.repeat(100_000))), Call::new("m".repeat(100_000), "{}")]
    };
    let dispatch = async |calls| {
        let run = open(shop.builder(site.connect().await).limits(limits)).await;
        let dispatched = run.dispatch(calls).await;
        run.close().await.unwrap();
        dispatched
    };
    for _ in 0..2 {
        let records = done(dispatch(long("a")).await);
        assert_eq!(outcomes(&records), ["invalid"; 2]);
        assert!(records[0].problems()[0].message().contains("100009 bytes, and the limit `argument_bytes` is 1000"));
    }
    assert!(matches!(dispatch(long("b")).await.unwrap_err().error(), RunError::CallChanged(FIRST)));
    assert_eq!(site.connect().await.report(RUN).await.unwrap().unmasked_arguments(FIRST), Some(""));
}

pub async fn a_fatal_error_aborts_the_run_for_good(site: Site, shop: Shop) {
    shop.fail_next("look", ToolError::permanent("the key was revoked").fatal());
    let turn = [Call::new("look", "{}"), payment(5), Call::new("mail", "{}")];
    for _ in 0..2 {
        let run = shop.open(site.connect().await).await;
        let failed = run.dispatch(&turn).await.unwrap_err();
        assert!(matches!(failed.error(), RunError::Aborted(why) if why.contains("revoked")), "{failed}");
        assert_eq!(outcomes(failed.records()), ["failed", "cancelled", "cancelled"]);
        run.close().await.unwrap();
    }
    assert_eq!(
        (site.connect().await.report(RUN).await.unwrap().status(), shop.effects().len()),
        (RunStatus::Aborted, 0)
    );
}
