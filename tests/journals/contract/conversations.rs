//! A conversation is its runs in order.

use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::Semaphore;
use toolwright::agent::{Agent, AgentErrorKind, Conversation, Model, ModelError, Outcome, Request};
use toolwright::journal::JournalError;
use toolwright::testing::{Reply, ScriptedModel};
use toolwright::wire::Turn;
use toolwright::{Dialect, RunId, Runtime};

use crate::shop::Shop;
use crate::site::Site;

/// Answers with the number of messages that the model was given.
async fn send(runtime: &Runtime, scope: &str, id: &str) -> String {
    let agent = Agent::new(ScriptedModel::from_fn(|asked| Reply::text(asked.messages().len().to_string())));
    let outcome = agent.send(runtime.run(id).scope(scope).conversation_id("chat"), id).outcome().await;
    let Ok(Outcome::Answered(text)) = outcome else { panic!("{outcome:?}") };
    text
}

pub async fn a_conversation_goes_on_in_another_process_and_no_other_scope_sees_it(site: Site, shop: Shop) {
    // The order is that of the messages, and not that in which their runs were made.
    shop.runtime(site.connect().await).run("a").scope("acme").open().await.unwrap().close().await.unwrap();
    for (scope, id, seen) in [("acme", "b", "1"), ("acme", "a", "3"), ("other", "c", "1"), ("acme", "c", "5")] {
        assert_eq!(send(&shop.runtime(site.connect().await), scope, id).await, seen);
    }
    let chat = Conversation::load(&shop.runtime(site.connect().await), "acme", "chat").await.unwrap();
    assert_eq!(chat.exchanges().iter().map(|it| it.run_id().id()).collect::<Vec<_>>(), ["b", "a", "c"]);
    assert_eq!(chat.usage().output_tokens, 3);
}

/// Answers once it is let.
struct Held(Arc<Semaphore>);

impl Model for Held {
    fn dialect(&self) -> Dialect {
        Dialect::OpenAiChat
    }

    async fn ask(&self, _: Request<'_>) -> Result<Turn, ModelError> {
        self.0.acquire().await.unwrap().forget();
        Ok(Turn::from_calls(Dialect::OpenAiChat, "Done", []))
    }
}

pub async fn of_messages_sent_at_once_one_goes_ahead_and_the_rest_are_busy(site: Site, shop: Shop) {
    let runtimes = join_all((0..6).map(async |_| shop.runtime(site.connect().await))).await;
    let gate = Arc::new(Semaphore::new(0));
    let agent = Agent::new(Held(Arc::clone(&gate)));
    for round in 1..=3 {
        let send =
            |(runtime, n): (&Runtime, _)| agent.send(runtime.run(format!("{round}.{n}")).conversation_id("c"), "Hi");
        let mut feeds: Vec<_> = runtimes.iter().zip(0..).map(send).collect();
        join_all(feeds.iter_mut().map(|feed| feed.next())).await;
        gate.add_permits(1);
        let ended = join_all(feeds.into_iter().map(|feed| feed.outcome())).await;
        let refusals: Vec<_> = ended.iter().filter_map(|it| Some(it.as_ref().err()?.kind())).collect();
        assert_eq!(refusals, [AgentErrorKind::Busy; 5], "{ended:?}");
        assert_eq!(Conversation::load(&runtimes[0], "", "c").await.unwrap().exchanges().len(), round);
    }
}

pub async fn a_conversation_is_pruned_only_whole(site: Site, shop: Shop) {
    let (runtime, journal) = (shop.runtime(site.connect().await), site.connect().await);
    for id in ["1", "2"] {
        send(&runtime, "", id).await;
    }
    let refused = journal.prune("1").await;
    assert!(matches!(&refused, Err(JournalError::InConversation(_, id)) if id == "chat"), "{refused:?}");

    Conversation::load(&runtime, "", "chat").await.unwrap().delete().await.unwrap();
    for id in ["1", "2"] {
        assert!(matches!(journal.report(RunId::new(id)).await, Err(JournalError::Pruned(_))));
    }
    assert_eq!(send(&runtime, "", "3").await, "1");
}
