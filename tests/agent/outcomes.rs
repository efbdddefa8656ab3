//! What the journal knows of a run that an agent or an operation drives.

use toolwright::agent::{Agent, Model, ModelError, Operation, OperationOutcome, Request};
use toolwright::journal::{JournalError, RunOutcome, RunStatus};
use toolwright::testing::crash_test;
use toolwright::wire::Turn;
use toolwright::{Dialect, Run, RunError, Runtime};

use crate::support::{Script, Shop, calls, says};

async fn stored(shop: &Shop) -> (RunStatus, Option<RunOutcome>) {
    let report = shop.runtime.journal().unwrap().report("visit").await.unwrap();
    (report.status(), report.outcome().cloned())
}

#[tokio::test]
async fn a_failure_is_stored_with_its_error_until_the_run_has_an_answer() {
    let shop = Shop::new();
    let run = shop.open().await;
    Agent::new(Script::new([calls(&[("order", "tea")])])).run(&run, "Tea").await.unwrap_err();
    assert_eq!(stored(&shop).await, (RunStatus::Failed, Some(RunOutcome::Failed("the model is down".into()))));

    let _ = Agent::new(Script::new([says("Done")])).resume(&run).await.unwrap();
    Agent::new(Script::new([])).run(&run, "Another prompt").await.unwrap_err();
    assert_eq!(stored(&shop).await, (RunStatus::Settled, Some(RunOutcome::Answered)));
}

#[tokio::test]
async fn an_operation_at_its_checkpoint_is_unfinished_and_is_not_pruned() {
    let (shop, model) = (Shop::new(), Script::new([calls(&[("order", "tea")])]));
    let operate = async |stops| {
        let run = shop.open_verified().await;
        let outcome = Operation::new(&model).stop_after_plan(stops).run(&run, "Tea").await.unwrap();
        run.close().await.unwrap();
        (outcome, shop.runtime.journal().unwrap().prune("visit").await)
    };
    let (outcome, pruned) = operate(true).await;
    assert!(matches!(outcome, OperationOutcome::Checkpoint(_)));
    assert!(matches!(pruned, Err(JournalError::Unsettled(_, RunStatus::Unfinished))), "{pruned:?}");
    assert!(matches!(operate(false).await, (OperationOutcome::Published(_), Ok(()))));
}

/// Does something to the run while it writes its answer.
struct Meddler<F>(Run, F);

impl<F: Fn(Run) -> R + Send + Sync, R: Future + Send> Model for Meddler<F> {
    fn dialect(&self) -> Dialect {
        Dialect::OpenAiChat
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        if request.messages.len() == 1 {
            return Ok(calls(&[("order", "tea")]));
        }
        self.1(self.0.clone()).await;
        Ok(says("All done."))
    }
}

#[tokio::test]
async fn an_answer_about_a_run_that_was_rolled_back_meanwhile_is_an_error() {
    let shop = Shop::new();
    let run = shop.open().await;
    let model = Meddler(run.clone(), |run: Run| async move { run.rollback().await });
    let error = Agent::new(model).run(&run, "Tea").await.unwrap_err();
    assert!(matches!(error.run_error(), Some(RunError::RolledBack)), "{error}");
    assert_eq!(shop.till.log(), ["order tea", "cancel tea"]);
}

#[tokio::test]
async fn a_cancellation_is_stored() {
    let shop = Shop::new();
    let run = shop.open().await;
    let cancel = |run: Run| {
        run.cancel();
        std::future::pending::<()>()
    };
    Agent::new(Meddler(run.clone(), cancel)).run(&run, "Tea").await.unwrap_err();
    assert_eq!(stored(&shop).await, (RunStatus::Cancelled, Some(RunOutcome::Cancelled)));
}

#[tokio::test(start_paused = true)]
async fn a_rollback_on_failure_is_finished_after_a_crash_anywhere() {
    crash_test(async |trial| {
        let (shop, model) = (Shop::new(), Script::new([calls(&[("order", "tea"), ("order", "cake")])]));
        let attempt = async |journal| {
            let runtime = Runtime::builder().tools(shop.runtime.tools().clone()).state(shop.till.clone());
            let run = runtime.journal(journal).build().unwrap().run("visit").open().await.unwrap();
            Agent::new(&model).rollback_on_failure(true).run(&run, "Tea").await.unwrap_err();
        };
        trial.run(attempt).await;
        let status = trial.journal().report("visit").await.unwrap().status();
        let count = |verb| shop.till.log().iter().filter(|line| line.starts_with(verb)).count();
        let is_undone = status == RunStatus::RolledBack && count("order") == count("cancel");
        assert!(is_undone || status == RunStatus::InDoubt, "{status}: {:?}", shop.till.log());
    })
    .await;
}

#[tokio::test]
async fn arguments_past_their_limit_are_neither_stored_with_the_turn_nor_sent_back() {
    let (shop, mut limits) = (Shop::new(), toolwright::Limits::default());
    limits.argument_bytes = 1000;
    let input = serde_json::json!({ "item": "tea".repeat(10_000) }).to_string();
    let call =
        serde_json::json!({ "id": "c", "type": "function", "function": { "name": "order", "arguments": input } });
    let body =
        serde_json::json!({ "choices": [{ "message": { "tool_calls": [call] }, "finish_reason": "tool_calls" }] });
    let turn = Turn::read(Dialect::OpenAiChat, body.to_string().as_bytes(), &limits).unwrap();
    let model = Script::new([turn, says("Sorry")]);
    let _ = Agent::new(&model).run(&shop.open().await, "Tea").await.unwrap();

    assert!(model.last_told().contains("30011 bytes, and the limit `argument_bytes` is 1000"), "{}", model.last_told());
    let stored = shop.runtime.journal().unwrap().report("visit").await.unwrap().unmasked_step("agent/turn/1").unwrap();
    assert!(stored.to_string().len() < 1000 && serde_json::json!(model.asked()).to_string().len() < 1000);
    assert!(shop.till.log().is_empty());
}

#[tokio::test]
async fn the_model_is_not_asked_while_the_run_lacks_its_own_state() {
    let shop = Shop::new();
    let run = shop.runtime.run("visit").state(7u8).open().await.unwrap();
    Agent::new(Script::new([calls(&[("order", "tea")])])).run(&run, "Tea").await.unwrap_err();
    run.close().await.unwrap();

    let model = Script::new([says("Done")]);
    let error = Agent::new(&model).resume(&shop.open().await).await.unwrap_err();
    assert!(matches!(error.run_error(), Some(RunError::Missing(..))), "{error}");
    assert!(model.asked().is_empty());
}
