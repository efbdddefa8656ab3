//! One planned, verified and published call.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;
use toolwright::agent::{AgentError, AgentErrorKind, Operation, OperationOutcome};
use toolwright::journal::Settlement;
use toolwright::wire::Turn;
use toolwright::{Decision, ToolError, ToolSet};

use crate::support::{Script, Shop, calls, cut_off, says};

struct Desk {
    shop: Shop,
    model: Script,
    folder: TempDir,
}

impl Desk {
    fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        Self { shop: Shop::new(), model: Script::new(turns), folder: TempDir::new().unwrap() }
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("artifacts/operation.json")
    }

    fn operation(&self) -> Operation<&Script> {
        Operation::new(&self.model).publish_to(self.path())
    }

    /// Opens the run afresh, as a new process would.
    async fn run(&self, operation: Operation<&Script>) -> Result<OperationOutcome, AgentError> {
        let run = self.shop.open_verified().await;
        let progress = operation.run(&run, "Get tea").await;
        run.close().await.unwrap();
        assert_eq!(self.path().is_file(), matches!(progress, Ok(OperationOutcome::Published(_))), "{progress:?}");
        progress
    }

    async fn publishes(&self) -> Value {
        let OperationOutcome::Published(report) = self.run(self.operation()).await.unwrap() else {
            panic!("not published")
        };
        let published: Value = fs::read_to_string(self.path()).unwrap().parse().unwrap();
        assert_eq!(published, json!(report));
        published
    }

    async fn fails(&self, kind: AgentErrorKind) -> AgentError {
        let error = self.run(self.operation()).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        error
    }
}

#[tokio::test]
async fn a_verified_call_is_published_once_however_often_it_is_run() {
    let desk = Desk::new([calls(&[("order", "tea")])]);
    let expected = json!({
        "operationId": "visit", "tool": "order", "value": {"ordered": "tea"}, "evidence": {"receipt": 7},
        "plan": {"name": "order", "arguments": {"item": "tea"}}, "verified": true,
    });
    assert_eq!([desk.publishes().await, desk.publishes().await], [expected.clone(), expected]);
    assert_eq!((desk.model.asked().len(), desk.shop.till.log().len()), (1, 1));
    assert_eq!(fs::read_dir(desk.path().parent().unwrap()).unwrap().count(), 1);
}

#[tokio::test]
async fn an_operation_can_be_spawned_and_choose_its_evidence() {
    let operation =
        Operation::new(Script::new([calls(&[("price", "tea")])])).evidence(|record| record.attempts().into());
    let run = Shop::new().open_verified().await;
    let progress = json!(tokio::spawn(async move { operation.run(&run, "Tea?").await }).await.unwrap().unwrap());
    assert_eq!([&progress["report"]["value"], &progress["report"]["evidence"]], [250, 1]);
}

#[tokio::test]
async fn a_checkpoint_stores_the_plan_and_runs_nothing() {
    let desk = Desk::new([calls(&[("order", "tea")])]);
    let progress = desk.run(desk.operation().stop_after_plan(true)).await.unwrap();
    assert_eq!(
        json!(progress),
        json!({"status": "checkpoint", "plan": {"name": "order", "arguments": {"item": "tea"}}})
    );
    assert!(desk.shop.till.log().is_empty());
    desk.publishes().await;
    assert_eq!(desk.model.asked().len(), 1);
}

fn bad_plans() -> [(Turn, &'static str); 5] {
    [
        (says(r#"{"name": "order", "arguments": {"item": "tea"}}"#), "No tool was called"),
        (calls(&[("order", "tea"), ("order", "cake")]), "2 tools were called"),
        (calls(&[("hand_over", "tea")]), "hand_over"),
        (calls(&[("order", "gold")]), "gold is not stocked"),
        (cut_off(), "cut off"),
    ]
}

#[tokio::test]
async fn a_refused_plan_is_neither_run_nor_stored() {
    for (plan, reason) in bad_plans() {
        let desk = Desk::new([plan, calls(&[("order", "tea")])]);
        let error = desk.fails(AgentErrorKind::PlanRefused).await;
        assert!(error.to_string().contains(reason), "{error}");
        desk.publishes().await;
        assert_eq!(desk.model.asked()[0], desk.model.asked()[1]);
        assert_eq!(desk.shop.till.log(), ["order tea"]);
    }
}

#[tokio::test]
async fn a_refused_plan_can_be_sent_back_for_correction() {
    for (plan, reason) in bad_plans() {
        let desk = Desk::new([plan.clone(), calls(&[("order", "tea")])]);
        assert!(matches!(desk.run(desk.operation().corrections(1)).await, Ok(OperationOutcome::Published(_))));
        assert!(desk.model.last_told().contains(reason));

        let desk = Desk::new(vec![plan; 3]);
        desk.run(desk.operation().corrections(1)).await.unwrap_err();
        assert_eq!(desk.model.asked().len(), 2);
    }
}

#[tokio::test]
async fn an_output_that_fails_verification_is_never_published() {
    let desk = Desk::new([calls(&[("price", "air")])]);
    for _ in 0..2 {
        assert!(desk.fails(AgentErrorKind::CallFailed).await.to_string().contains("nothing is free"));
    }
}

#[tokio::test]
async fn a_call_that_had_no_effect_is_made_again_from_the_stored_plan() {
    let desk = Desk::new([calls(&[("order", "tea")])]);
    desk.shop.till.fail_once(ToolError::permanent("closed for lunch"));
    desk.fails(AgentErrorKind::CallFailed).await;
    desk.publishes().await;
    assert_eq!((desk.model.asked().len(), desk.shop.till.log().len()), (1, 1));
}

#[tokio::test]
async fn a_call_in_doubt_is_not_made_again() {
    let desk = Desk::new([calls(&[("order", "tea")])]);
    desk.shop.till.fail_once(ToolError::unknown("the line went dead"));
    for _ in 0..2 {
        assert!(desk.fails(AgentErrorKind::CallFailed).await.record().unwrap().is_in_doubt());
    }
    assert!(desk.shop.till.log().is_empty());
}

#[tokio::test]
async fn an_operators_word_is_verified_before_it_is_published() {
    for has_happened in [false, true] {
        let desk = Desk::new([calls(&[("order", "tea")])]);
        desk.shop.till.fail_once(ToolError::unknown("the line went dead"));
        let slot = desk.fails(AgentErrorKind::CallFailed).await.record().unwrap().slot();
        let settlement = Settlement::Happened(json!({ "parts": [] }));
        desk.shop.runtime.journal().unwrap().settle("visit", slot, settlement).await.unwrap();
        if has_happened {
            desk.shop.till.ring("order", "tea").unwrap();
            desk.publishes().await;
        } else {
            assert!(desk.fails(AgentErrorKind::CallFailed).await.to_string().contains("the order is missing"));
        }
    }
}

#[tokio::test]
async fn after_a_failed_publication_only_that_is_done_again() {
    let desk = Desk::new([calls(&[("order", "tea")])]);
    let folder = desk.path().parent().unwrap().to_owned();
    fs::write(&folder, "in the way").unwrap();
    desk.fails(AgentErrorKind::Publication).await;
    fs::remove_file(folder).unwrap();
    desk.publishes().await;
    assert_eq!(desk.shop.till.log(), ["order tea"]);
}

#[tokio::test]
async fn another_file_is_never_replaced() {
    let desk = Desk::new([calls(&[("order", "tea")])]);
    fs::create_dir(desk.path().parent().unwrap()).unwrap();
    fs::write(desk.path(), "{}").unwrap();
    let error = desk.operation().run(&desk.shop.open_verified().await, "Get tea").await.unwrap_err();
    assert_eq!((error.kind(), fs::read_to_string(desk.path()).unwrap()), (AgentErrorKind::Publication, "{}".into()));
}

#[tokio::test]
async fn changed_input_cannot_reuse_an_id() {
    let desk = Desk::new([calls(&[("order", "tea")])]);
    desk.publishes().await;
    let error = desk.operation().run(&desk.shop.open_verified().await, "Get cake").await.unwrap_err();
    assert_eq!(error.kind(), AgentErrorKind::InputChanged);
}

#[tokio::test]
async fn without_admitted_and_verifiable_tools_nothing_is_asked_and_the_id_stays_usable() {
    let desk = Desk::new([calls(&[("order", "tea")])]);
    for (tools, reason) in [(ToolSet::new(), "no tool is authorized"), (desk.shop.runtime.offered(), "`hand_over`")] {
        let run = desk.shop.runtime.run("visit").tools(tools).open().await.unwrap();
        let error = desk.operation().run(&run, "Another task").await.unwrap_err();
        assert!(error.kind() == AgentErrorKind::Tools && error.to_string().contains(reason), "{error}");
        run.close().await.unwrap();
    }
    desk.publishes().await;
    assert_eq!(desk.model.asked().len(), 1);
}

#[tokio::test]
async fn a_cancelled_run_asks_nothing() {
    let desk = Desk::new([]);
    let run = desk.shop.open_verified().await;
    run.cancel();
    assert_eq!(desk.operation().run(&run, "Get tea").await.unwrap_err().kind(), AgentErrorKind::Cancelled);
    assert!(desk.model.asked().is_empty());
}

#[tokio::test]
async fn a_plan_waits_for_its_approval() {
    let desk = Desk::new([calls(&[("refund", "tea")])]);
    let Ok(OperationOutcome::Waiting(approvals)) = desk.run(desk.operation()).await else { panic!("no wait") };
    desk.shop.runtime.decide(&approvals[0], Decision::Approve).await.unwrap();
    assert_eq!(desk.publishes().await["tool"], "refund");
}

#[tokio::test]
async fn a_call_that_was_rolled_back_is_not_published() {
    let desk = Desk::new([calls(&[("order", "tea")])]);
    let run = desk.shop.open_verified().await;
    assert!(matches!(Operation::new(&desk.model).run(&run, "Get tea").await, Ok(OperationOutcome::Published(_))));
    assert!(run.rollback().await.unwrap().is_complete());
    run.close().await.unwrap();
    desk.fails(AgentErrorKind::Run).await;
}
