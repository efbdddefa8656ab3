//! Conversations that are derived from the journal.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright::agent::{
    Agent, AgentError, AgentErrorKind, Conversation, Model, ModelError, Outcome, Request, WhileWaiting,
};
use toolwright::journal::{JournalError, RunStatus};
use toolwright::testing::{Reply, ScriptedModel, crash_test, intercept};
use toolwright::wire::Turn;
use toolwright::{Decision, Dialect, Journal, Output, Runtime};

use crate::looping::answer;
use crate::support::{Shop, call, heard, of_type};

fn kind(ended: Result<Outcome, AgentError>) -> AgentErrorKind {
    ended.unwrap_err().kind()
}

/// The role and the text of each message of the last request.
fn last_asked(model: &ScriptedModel) -> Vec<String> {
    let line = |it: &Value| format!("{}: {}", it["role"].as_str().unwrap(), it["content"].as_str().unwrap());
    model.requests().last().unwrap().messages().iter().map(line).collect()
}

#[tokio::test]
async fn calls_that_ended_stay_after_an_error_and_the_failed_run_cannot_go_on() {
    let (shop, model) =
        (Shop::new(), ScriptedModel::new([call("price", "tea"), Reply::error("down"), Reply::text("Yes")]));
    let agent = Agent::new(model.clone());
    assert_eq!(kind(agent.send(shop.message("1"), "Tea?").outcome().await), AgentErrorKind::Model);
    answer(agent.send(shop.message("2"), "Hello?").outcome().await.unwrap());
    let stopped = "assistant: [An error stopped me before I could answer.]";
    assert_eq!(last_asked(&model), ["user: Tea?", "assistant: ", "tool: 250", stopped, "user: Hello?"]);

    assert_eq!(kind(agent.proceed(shop.runtime.run("1")).outcome().await), AgentErrorKind::Superseded);
    assert_eq!(shop.runtime.journal().unwrap().report("1").await.unwrap().status(), RunStatus::Failed);
}

#[tokio::test]
async fn a_message_during_a_wait_is_busy_or_cancels_the_wait() {
    let (shop, model) = (Shop::new(), ScriptedModel::new([call("refund", "tea"), Reply::text("Very well")]));
    let agent = Agent::new(model.clone());
    let Ok(Outcome::Waiting(waits)) = agent.send(shop.message("1"), "Refund").outcome().await else { panic!() };
    let refused = heard(agent.send(shop.message("2"), "No, keep it")).await;
    assert!(refused.len() == 1 && refused[0]["kind"] == "busy", "{refused:?}");
    assert_eq!(Conversation::load(&shop.runtime, "", "chat").await.unwrap().waits(), waits);

    answer(agent.while_waiting(WhileWaiting::Cancel).send(shop.message("2"), "No, keep it").outcome().await.unwrap());
    assert!(last_asked(&model)[2].contains("never started: the user sent another message"));
    let late = shop.runtime.journal().unwrap().answer(&waits[0], Decision::Approve).await;
    assert!(matches!(late, Err(JournalError::AlreadyAnswered(_))) && shop.till.log().is_empty());
}

#[tokio::test]
async fn a_run_that_nobody_can_answer_blocks_its_conversation_only_if_a_resumer_will_come() {
    for has_resumer in [false, true] {
        let (shop, agent) = (Shop::new(), Agent::new(ScriptedModel::new([call("refund", "tea"), Reply::text("Yes")])));
        let first = if has_resumer { shop.message("1").resumed_by("desk") } else { shop.message("1") };
        let Ok(Outcome::Waiting(waits)) = agent.send(first, "Refund").outcome().await else { panic!("no wait") };
        shop.runtime.decide(&waits[0], Decision::Approve).await.unwrap();
        let second = agent.send(shop.message("2"), "Hello?").outcome().await;
        assert_eq!(second.err().map(|error| error.kind()), has_resumer.then_some(AgentErrorKind::Busy));
        assert!(shop.till.log().is_empty());
    }
}

#[tokio::test]
async fn a_message_is_harmless_twice_and_its_id_serves_no_other() {
    let (shop, model) = (Shop::new(), ScriptedModel::new([call("order", "tea"), Reply::text("A"), Reply::text("B")]));
    let agent = Agent::new(model);
    for (id, text, expected) in [("1", "Tea", "A"), ("2", "Thanks", "B"), ("1", "Tea", "A")] {
        assert_eq!(answer(agent.send(shop.message(id), text).outcome().await.unwrap()), expected);
    }
    let elsewhere = shop.runtime.run("1").conversation_id("other");
    assert_eq!(kind(agent.send(elsewhere, "Tea").outcome().await), AgentErrorKind::InputChanged);
    assert_eq!(kind(agent.send(shop.message("1"), "Cake").outcome().await), AgentErrorKind::InputChanged);
    assert_eq!(kind(agent.send(shop.message("3"), " ").outcome().await), AgentErrorKind::Input);
    let chat = Conversation::load(&shop.runtime, "", "chat").await.unwrap();
    assert_eq!(chat.exchanges().iter().map(|it| it.input().text()).collect::<Vec<_>>(), ["Tea", "Thanks"]);
    assert_eq!(chat.exchanges()[0].report().labels()["conversation_id"], "chat");
    assert_eq!(shop.till.log(), ["order tea"]);
}

#[tokio::test]
async fn a_stored_exchange_tells_what_its_feed_told() {
    let shop = Shop::new();
    let replies = [Reply::text("Looking.").and_call("price", json!({"item": "tea"})), call("refund", "tea")];
    let live = heard(Agent::new(ScriptedModel::new(replies)).send(shop.message("1"), "Refund")).await;
    let chat = Conversation::load(&shop.runtime, "", "chat").await.unwrap();
    let stored: Vec<_> = chat.latest().unwrap().events().iter().map(|event| json!(event)).collect();
    let is_stored = |event: &&Value| !["arguments", "usage", "started"].contains(&event["type"].as_str().unwrap());
    assert_eq!(stored, live.iter().filter(is_stored).cloned().collect::<Vec<_>>());
    assert_eq!([json!(chat.usage())], *of_type(&live, "finished", "usage"));
}

#[tokio::test]
async fn what_after_call_hides_stays_hidden_and_a_rollback_is_told() {
    let shop = Shop::new();
    let runtime = Runtime::builder().tools(shop.runtime.tools().clone()).state(shop.till.clone());
    let runtime = runtime.after_call(async |_| Some(Output::new().text("hidden"))).journal(Journal::memory());
    let runtime = runtime.build().unwrap();
    let model = ScriptedModel::new([call("order", "tea"), Reply::error("down"), Reply::text("Sorry")]);
    let agent = Agent::new(model.clone()).rollback_on_failure(true);
    agent.send(runtime.run("1").conversation_id("chat"), "Tea").outcome().await.unwrap_err();
    answer(agent.send(runtime.run("2").conversation_id("chat"), "Well?").outcome().await.unwrap());
    let asked = last_asked(&model);
    assert!(asked[2] == "tool: hidden" && asked[3].contains("undone afterwards: order"), "{asked:?}");
}

/// Answers in this dialect, unless it gets more messages than this.
#[derive(Clone)]
pub struct Listener(pub Dialect, pub usize, pub Arc<Mutex<Vec<Value>>>);

impl Model for Listener {
    fn dialect(&self) -> Dialect {
        self.0
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        if request.messages.len() > self.1 {
            return Err(ModelError::new("prompt is too long: 210000 tokens > 200000 maximum").with_status(400));
        }
        *self.2.lock().unwrap() = request.messages.to_vec();
        Ok(Turn::from_calls(self.0, "Heard", []))
    }
}

#[tokio::test]
async fn another_providers_model_goes_on_with_the_conversation() {
    let (shop, claude) = (Shop::new(), Listener(Dialect::Anthropic, 99, Arc::default()));
    let models = [ScriptedModel::new([call("price", "tea"), Reply::text("2.50")]).boxed(), claude.clone().boxed()];
    for (model, id) in models.into_iter().zip(["1", "2"]) {
        answer(Agent::new(model).send(shop.message(id), "Tea?").outcome().await.unwrap());
    }
    let asked = claude.2.lock().unwrap().clone();
    let (used, result) = (&asked[1]["content"][0], &asked[2]["content"][0]);
    assert_eq!((&used["input"], &used["id"]), (&json!({"item": "tea"}), &result["tool_use_id"]));
    assert_eq!((&result["content"], asked.len()), (&json!("250"), 5));
}

#[tokio::test]
async fn a_conversation_that_outgrows_the_window_loses_its_oldest_messages_and_goes_on() {
    let (shop, model) = (Shop::new(), Listener(Dialect::Anthropic, 5, Arc::default()));
    for number in 1..=6 {
        let id = number.to_string();
        answer(Agent::new(model.clone()).send(shop.message(&id), &id).outcome().await.unwrap());
    }
    assert_eq!(model.2.lock().unwrap().iter().step_by(2).map(|it| &it["content"]).collect::<Vec<_>>(), ["4", "5", "6"]);
}

#[tokio::test(start_paused = true)]
async fn a_conversation_is_deleted_with_its_open_wait_and_a_run_that_was_never_closed() {
    let shop = Shop::new();
    let journal = intercept(shop.runtime.journal().unwrap(), |boundary| {
        if boundary.to_string().contains("lease given up") { Err("the connection was cut".into()) } else { Ok(()) }
    });
    let agent = Agent::new(ScriptedModel::new([Reply::text("Hello"), call("refund", "tea")]));
    let unclosed = Runtime::builder().journal(journal).build().unwrap().run("1").conversation_id("chat");
    assert_eq!(answer(agent.send(unclosed, "Hi").outcome().await.unwrap()), "Hello");
    assert!(matches!(agent.send(shop.message("2"), "Refund").outcome().await, Ok(Outcome::Waiting(_))));

    tokio::time::sleep(std::time::Duration::from_secs(60)).await;
    Conversation::load(&shop.runtime, "", "chat").await.unwrap().delete().await.unwrap();
    assert!(shop.runtime.journal().unwrap().runs(Default::default()).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_conversation_needs_a_journal() {
    let (runtime, agent) = (Runtime::builder().build().unwrap(), Agent::new(ScriptedModel::new([])));
    let error = agent.send(runtime.run("1").conversation_id("chat"), "Hi").outcome().await.unwrap_err();
    assert!(error.to_string().contains("`Journal::memory()`"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_conversation_survives_a_crash_anywhere() {
    crash_test(async |trial| {
        let shop = Shop::new();
        let model = ScriptedModel::from_fn(|asked| match (asked.prompt(), asked.results()) {
            ("Refund", _) => call("refund", "tea"),
            (_, []) => call("order", "tea"),
            _ => Reply::text(format!("{} messages", asked.messages().len())),
        });
        let agent = Agent::new(model).while_waiting(WhileWaiting::Cancel);
        let talk = async |journal| {
            let runtime = Runtime::builder().tools(shop.runtime.tools().clone()).state(shop.till.clone());
            let runtime = runtime.journal(journal).build().unwrap();
            let send = |id, text| agent.send(runtime.run(id).conversation_id("chat"), text).outcome();
            if Conversation::load(&runtime, "", "chat").await.unwrap().exchanges().is_empty() {
                let _waiting = send("1", "Refund").await.unwrap();
            }
            answer(send("2", "Order").await.unwrap());
            Conversation::load(&runtime, "", "chat").await.unwrap().exchanges().len()
        };
        assert_eq!(trial.run(talk).await, 2);
        assert!(shop.till.log().len() <= 1 && !shop.till.log().contains(&"refund tea".to_owned()));
    })
    .await;
}
