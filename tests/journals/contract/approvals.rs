use futures_util::future::join_all;
use toolwright::journal::{JournalError, RunStatus};
use toolwright::policy::{Policy, Rule};
use toolwright::{Call, Decision, RunError, RuntimeBuilder, ToolError, Wait};

use crate::shop::{FIRST, RUN, Shop, calls, done, open, outcomes, pay_tool, payment, waiting};
use crate::site::{SOON, Site, until};

async fn suspend(builder: RuntimeBuilder, turn: impl AsRef<[Call]>) -> Vec<Wait> {
    let run = open(builder).await;
    let approvals = waiting(run.dispatch(turn).await);
    run.close().await.unwrap();
    approvals
}

async fn decide(site: &Site, approval: &Wait, decision: Decision) -> Result<(), JournalError> {
    site.connect().await.decide(approval.run_id(), approval.id(), decision).await
}

async fn approved_payment(site: &Site, shop: &Shop) {
    let asked = suspend(shop.builder(site.connect().await), [payment(20)]).await;
    decide(site, &asked[0], Decision::Approve).await.unwrap();
}

pub async fn an_approval_is_listed_and_answered_elsewhere_and_runs_once(site: Site, shop: Shop) {
    let asked = suspend(shop.builder(site.connect().await), [payment(20), Call::new("mail", "{}")]).await;
    let report = site.connect().await.report(RUN).await.unwrap();
    assert_eq!((report.status(), report.waits()), (RunStatus::Waiting, asked.clone()));

    let run = shop.open(site.connect().await).await;
    assert_eq!(waiting(run.resume().await), asked);
    assert!(shop.effects().is_empty());
    decide(&site, &asked[0], Decision::Approve).await.unwrap();
    assert_eq!(outcomes(&done(run.resume().await)), ["success"; 2]);
    run.close().await.unwrap();

    done(shop.open(site.connect().await).await.resume().await);
    assert_eq!(shop.effects(), ["pay 20", "mail"]);
}

pub async fn a_stored_question_and_its_denial_outlive_the_rule_that_asked(site: Site, shop: Shop) {
    let asking = Policy::new().rule(Rule::ask().pattern("mail"));
    let asked = suspend(shop.builder(site.connect().await).policy(asking), calls(&["mail"])).await;
    assert_eq!(suspend(shop.builder(site.connect().await), calls(&["mail"])).await, asked);
    decide(&site, &asked[0], Decision::deny("not today")).await.unwrap();

    let run = shop.open(site.connect().await).await;
    let records = done(run.resume().await);
    assert_eq!((outcomes(&records), records[0].error()), (vec!["denied"], Some("denied: not today")));
    assert!(matches!(run.retry(FIRST).await.unwrap_err().error(), RunError::NotRetryable(..)));
    assert!(shop.effects().is_empty());
}

pub async fn an_approval_covers_only_the_arguments_that_were_shown(site: Site, shop: Shop) {
    let asked = suspend(shop.builder(site.connect().await), [payment(20).with_id("same")]).await;
    decide(&site, &asked[0], Decision::Approve).await.unwrap();

    let run = shop.open(site.connect().await).await;
    let swapped = run.dispatch([payment(200).with_id("same")]).await.unwrap_err();
    assert!(matches!(swapped.error(), RunError::CallChanged(FIRST)), "{swapped}");
    done(run.resume().await);
    assert_ne!(waiting(run.dispatch([payment(20).with_id("same")]).await)[0].id(), asked[0].id());
    assert_eq!(shop.effects(), ["pay 20"]);
}

pub async fn equal_calls_and_other_runs_need_their_own_approvals(site: Site, shop: Shop) {
    let asked = suspend(shop.builder(site.connect().await), [payment(20), payment(20)]).await;
    let journal = site.connect().await;
    let other = shop.runtime(journal.clone()).run("other").open().await.unwrap();
    waiting(other.dispatch([payment(20)]).await);
    let misplaced = journal.decide("other", asked[0].id(), Decision::Approve).await;
    assert!(matches!(misplaced, Err(JournalError::NoSuchApproval(..))), "{misplaced:?}");

    decide(&site, &asked[0], Decision::Approve).await.unwrap();
    assert_eq!(waiting(shop.open(journal).await.resume().await), asked[1..]);
    waiting(other.resume().await);
    assert_eq!(shop.effects(), ["pay 20"]);
}

pub async fn the_first_of_racing_answers_wins(site: Site, shop: Shop) {
    let asked = suspend(shop.builder(site.connect().await), [payment(20)]).await;
    let journals = join_all((0..6).map(|_| site.connect())).await;
    let denial = |number: usize| Decision::deny(format!("reason {number}"));
    let answers =
        journals.iter().enumerate().map(|(number, journal)| journal.decide(RUN, asked[0].id(), denial(number)));
    let answers = join_all(answers).await;

    let winner = answers.iter().position(Result::is_ok).unwrap();
    let lost = |answer: &&Result<(), _>| matches!(answer, Err(JournalError::AlreadyAnswered(first)) if first.decision() == Some(denial(winner)));
    assert_eq!(answers.iter().filter(lost).count(), 5, "{answers:?}");
    assert!(decide(&site, &asked[0], Decision::Approve).await.is_err());
    let records = done(shop.open(site.connect().await).await.resume().await);
    assert_eq!(records[0].error().unwrap(), format!("denied: reason {winner}"));
}

pub async fn an_expired_approval_cannot_be_answered_and_counts_as_a_no(site: Site, shop: Shop) {
    let journal = site.connect().await;
    let asked = suspend(shop.builder(journal.clone()).approval_expiry(SOON), [payment(20)]).await;
    until(async || journal.report(RUN).await.unwrap().approvals().is_empty()).await;
    assert!(matches!(decide(&site, &asked[0], Decision::Approve).await, Err(JournalError::AlreadyAnswered(_))));
    assert_eq!(outcomes(&done(shop.open(journal).await.resume().await)), ["denied"]);
}

pub async fn an_approved_call_is_validated_again(site: Site, shop: Shop) {
    approved_payment(&site, &shop).await;
    shop.fail_next("has_funds", ToolError::permanent("the account is empty"));
    assert_eq!(outcomes(&done(shop.open(site.connect().await).await.resume().await)), ["invalid"]);
    assert!(shop.effects().is_empty());
}

pub async fn an_approved_call_meets_todays_policy(site: Site, shop: Shop) {
    approved_payment(&site, &shop).await;
    let run = open(shop.builder(site.connect().await).policy(Policy::new().rule(Rule::deny().pattern("pay")))).await;
    assert_eq!(outcomes(&done(run.resume().await)), ["denied"]);
}

pub async fn an_approval_does_not_carry_over_to_a_new_version_of_the_tool(site: Site, shop: Shop) {
    approved_payment(&site, &shop).await;
    let run = open(shop.builder_with(site.connect().await, [pay_tool().to_builder().version("2").build()])).await;
    assert_eq!(outcomes(&done(run.resume().await)), ["denied"]);
}

pub async fn an_approval_is_spent_by_the_start_of_its_call(site: Site, shop: Shop) {
    approved_payment(&site, &shop).await;
    let run = shop.open(site.losing("ended 1.0").await).await;
    run.resume().await.unwrap_err();
    run.close().await.unwrap_err();
    assert_eq!(outcomes(&done(shop.open(site.connect().await).await.resume().await)), ["in doubt"]);
    assert_eq!(shop.effects(), ["pay 20"]);
}

pub async fn an_abort_voids_the_other_approvals_and_ends_the_run(site: Site, shop: Shop) {
    let asked = suspend(shop.builder(site.connect().await), [payment(1), payment(2)]).await;
    decide(&site, &asked[1], Decision::abort("fraud")).await.unwrap();
    assert!(matches!(decide(&site, &asked[0], Decision::Approve).await, Err(JournalError::AlreadyAnswered(_))));

    let run = shop.open(site.connect().await).await;
    assert_eq!(outcomes(run.resume().await.unwrap_err().records()), ["cancelled", "denied"]);
    assert_eq!(site.connect().await.report(RUN).await.unwrap().status(), RunStatus::Aborted);
}
