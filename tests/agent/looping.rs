//! The agent loop.

use std::time::Duration;

use toolwright::agent::{Agent, AgentErrorKind, Model, ModelError, Outcome, Request};
use toolwright::wire::Turn;
use toolwright::{Decision, Dialect, ToolError};

use crate::support::{Script, Shop, calls, cut_off, says};

pub fn answer(outcome: Outcome) -> String {
    let Outcome::Answered(text) = outcome else { panic!("no answer: {outcome:?}") };
    text
}

#[tokio::test]
async fn results_and_errors_go_back_until_the_model_answers() {
    let shop = Shop::new();
    let model = Script::new([calls(&[("price", "tea"), ("order", "gold")]), says("Tea is 2.50.")]);
    let outcome = Agent::new(&model).run(&shop.open().await, "Tea?").await.unwrap();
    assert_eq!(answer(outcome), "Tea is 2.50.");
    assert_eq!(model.asked()[1][2]["content"], "250");
    assert!(model.last_told().contains("gold is not stocked"));
}

#[tokio::test]
async fn a_loop_can_be_spawned() {
    let (run, agent) = (Shop::new().open().await, Agent::new(Script::new([says("Hello")])));
    let outcome = tokio::spawn(async move { agent.run(&run, "Hi").await }).await.unwrap();
    assert_eq!(answer(outcome.unwrap()), "Hello");
}

#[tokio::test]
async fn only_the_success_of_an_ends_run_tool_ends_the_loop() {
    let shop = Shop::new();
    shop.till.fail_once(ToolError::permanent("dropped it"));
    let model = Script::new([calls(&[("hand_over", "tea")]), calls(&[("hand_over", "tea"), ("price", "cake")])]);
    let outcome = Agent::new(&model).run(&shop.open().await, "Tea").await.unwrap();
    assert!(matches!(outcome, Outcome::Ended(record) if record.name() == "hand_over"));
    assert_eq!(shop.till.log(), ["hand over tea", "price cake"]);
}

#[tokio::test]
async fn the_iteration_limit_stops_the_loop_and_a_higher_one_goes_on() {
    let shop = Shop::new();
    let model = Script::new([calls(&[("price", "tea")]), calls(&[("price", "cake")]), says("Done")]);
    let run = shop.open().await;
    let error = Agent::new(&model).max_iterations(2).run(&run, "Prices?").await.unwrap_err();
    assert_eq!((error.kind(), model.asked().len()), (AgentErrorKind::IterationLimit, 2));
    assert!(error.to_string().contains("`max_iterations`"));
    assert_eq!(answer(Agent::new(&model).resume(&run).await.unwrap()), "Done");
    assert_eq!(shop.till.log(), ["price tea", "price cake"]);
}

#[tokio::test]
async fn a_cut_off_text_is_no_answer() {
    let model = Script::new([cut_off(), says("Tea.")]);
    assert_eq!(answer(Agent::new(&model).run(&Shop::new().open().await, "?").await.unwrap()), "Tea.");
    assert!(model.last_told().contains("cut off"));
    let error = Agent::new(Script::new(vec![cut_off(); 9])).run(&Shop::new().open().await, "?").await.unwrap_err();
    assert!(error.kind() == AgentErrorKind::Stuck && error.to_string().contains("`max_completion_tokens`"), "{error}");
}

#[tokio::test]
async fn a_call_written_as_text_is_asked_for_again_and_then_blamed_on_the_server() {
    let (shop, written) = (Shop::new(), says(r#"{"name": "order", "arguments": {"item": "tea"}}"#));
    let (run, model) = (shop.open().await, Script::new(vec![written; 9]));
    let error = Agent::new(&model).run(&run, "Tea").await.unwrap_err();
    assert!(error.kind() == AgentErrorKind::Stuck && error.to_string().contains("tool parser"), "{error}");
    assert!(model.asked().len() == 3 && model.last_told().contains("did not parse") && shop.till.log().is_empty());

    let mended = Script::new([calls(&[("order", "tea")]), says("Done")]);
    assert_eq!(answer(Agent::new(mended).resume(&run).await.unwrap()), "Done");
}

#[tokio::test]
async fn an_ends_run_tool_beside_a_failure_does_not_end_the_loop() {
    let model = Script::new([calls(&[("hand_over", "tea"), ("order", "gold")]), says("No gold, sorry.")]);
    assert_eq!(answer(Agent::new(&model).run(&Shop::new().open().await, "Both").await.unwrap()), "No gold, sorry.");
    assert!(model.last_told().contains("gold is not stocked"));
}

#[tokio::test]
async fn a_loop_resumes_after_approval_and_asks_nothing_twice() {
    for reopens in [true, false] {
        let shop = Shop::new();
        let model = Script::new([calls(&[("order", "cake")]), calls(&[("refund", "tea")]), says("Swapped.")]);
        let mut run = shop.open().await;
        let Outcome::Waiting(approvals) = Agent::new(&model).run(&run, "Swap").await.unwrap() else {
            panic!("no wait")
        };
        assert_eq!(shop.till.log(), ["order cake"]);
        shop.runtime.decide(&approvals[0], Decision::Approve).await.unwrap();
        if reopens {
            run.close().await.unwrap();
            run = shop.open().await;
        }
        for _ in 0..2 {
            assert_eq!(answer(Agent::new(&model).resume(&run).await.unwrap()), "Swapped.");
            assert_eq!(model.asked().iter().map(Vec::len).collect::<Vec<_>>(), [1, 3, 5]);
            assert_eq!(shop.till.log(), ["order cake", "refund tea"]);
        }
    }
}

#[tokio::test]
async fn turns_that_the_host_dispatched_first_are_not_replayed_as_the_models() {
    let shop = Shop::new();
    let run = shop.open().await;
    run.dispatch(calls(&[("order", "cup")]).calls()).await.unwrap().into_records().unwrap();
    Agent::new(Script::new([calls(&[("order", "tea")])])).run(&run, "Tea").await.unwrap_err();
    run.close().await.unwrap();
    answer(Agent::new(Script::new([says("Done")])).resume(&shop.open().await).await.unwrap());
    assert_eq!(shop.till.log(), ["order cup", "order tea"]);
}

#[tokio::test]
async fn a_failed_loop_is_rolled_back_only_if_asked() {
    for rolls_back in [false, true] {
        let shop = Shop::new();
        let agent = Agent::new(Script::new([calls(&[("order", "tea")])])).rollback_on_failure(rolls_back);
        let error = agent.run(&shop.open().await, "Tea").await.unwrap_err();
        assert_eq!(error.model_error().unwrap().to_string(), "the model is down");
        assert_eq!(error.rollback().map(|rollback| rollback.compensated.len()), rolls_back.then_some(1));
        assert_eq!(shop.till.log().last().unwrap(), if rolls_back { "cancel tea" } else { "order tea" });
    }
}

#[tokio::test]
async fn another_prompt_under_the_same_id_is_refused_and_undoes_nothing() {
    let shop = Shop::new();
    let agent = Agent::new(Script::new([calls(&[("order", "tea")]), says("Done")])).rollback_on_failure(true);
    let run = shop.open().await;
    answer(agent.run(&run, "Tea").await.unwrap());
    assert_eq!(agent.run(&run, "Cake").await.unwrap_err().kind(), AgentErrorKind::InputChanged);
    assert_eq!(shop.till.log(), ["order tea"]);
}

#[tokio::test]
async fn a_chat_carries_its_history_from_run_to_run() {
    let (shop, mut history) = (Shop::new(), Vec::new());
    let model = Script::new([calls(&[("price", "tea")]), says("2.50"), says("You are welcome")]);
    let agent = Agent::new(&model);
    for (id, prompt) in [("1", "Tea?"), ("2", "Thanks")] {
        answer(agent.chat(&shop.runtime.run(id).open().await.unwrap(), &mut history, prompt).await.unwrap());
    }
    assert_eq!(model.asked()[2], history[..5]);
    agent.chat(&shop.open().await, &mut history, "Cake?").await.unwrap_err();
    assert_eq!(history.len(), 6);

    let mended = Script::new([says("No cake")]);
    answer(Agent::new(&mended).resume(&shop.open().await).await.unwrap());
    assert_eq!(mended.asked()[0][..6], history);
}

#[tokio::test(start_paused = true)]
async fn cancelling_abandons_the_request_to_the_model() {
    struct Silent;
    impl Model for Silent {
        fn dialect(&self) -> Dialect {
            Dialect::Anthropic
        }

        async fn ask(&self, _: Request<'_>) -> Result<Turn, ModelError> {
            std::future::pending().await
        }
    }
    let (run, agent) = (Shop::new().open().await, Agent::new(Silent));
    let cancel = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        run.cancel();
    };
    let (ended, ()) = tokio::join!(agent.run(&run, "Hi"), cancel);
    assert_eq!(ended.unwrap_err().kind(), AgentErrorKind::Cancelled);
}
