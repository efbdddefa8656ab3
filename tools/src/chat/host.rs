//! What all requests share, and one user's chat within it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::protocol::{Protocol, Seen, checked_id};
use super::refusal::Refusal;
use super::telling::Teller;
use super::visitor::Visitor;
use crate::agent::{Agent, Conversation, Exchange};
use crate::journal::Ownership;
use crate::sync::lock;
use crate::{RunBuilder, RunId, Runtime};

type Cancel = Arc<dyn Fn() + Send + Sync>;

pub(super) struct Host {
    pub runtime: Runtime,
    pub agent: Agent,
    /// The replies that this process is making.
    pub under_way: Mutex<HashMap<RunId, Cancel>>,
}

pub(super) struct Room {
    pub host: Arc<Host>,
    pub visitor: Visitor,
    /// The browser's id for it.
    pub chat: String,
    conversation: String,
}

/// While it lives, a request to stop reaches the reply.
pub(super) struct Stoppable(Arc<Host>, RunId, Cancel);

impl Drop for Stoppable {
    fn drop(&mut self) {
        let mut under_way = lock(&self.0.under_way);
        if under_way.get(&self.1).is_some_and(|cancel| Arc::ptr_eq(cancel, &self.2)) {
            under_way.remove(&self.1);
        }
    }
}

impl Room {
    pub fn new(host: Arc<Host>, visitor: Visitor, chat: String) -> Result<Self, Refusal> {
        if visitor.user.is_empty() {
            return Err(Refusal::internal("a visitor's id is empty, so all such visitors would share their chats"));
        }
        let chat = checked_id("chat", chat)?;
        Ok(Self { conversation: format!("{}/{chat}", visitor.user), host, visitor, chat })
    }

    pub async fn load(&self) -> Result<Conversation, Refusal> {
        Conversation::load(&self.host.runtime, &self.visitor.scope, &self.conversation).await.map_err(Refusal::internal)
    }

    pub fn run(&self, message: &str) -> RunBuilder {
        self.visitor.prepared(self.host.runtime.run(self.run_id(message))).conversation_id(&self.conversation)
    }

    /// The browser's id for the message that began an exchange.
    pub fn message_of<'a>(&self, exchange: &'a Exchange) -> &'a str {
        exchange.run_id().id().rsplit('/').next().unwrap_or_default()
    }

    pub fn find<'a>(&self, conversation: &'a Conversation, message: &str) -> Option<&'a Exchange> {
        conversation.exchanges().iter().rfind(|exchange| self.message_of(exchange) == message)
    }

    pub async fn history(&self, protocol: &dyn Protocol) -> Result<Value, Refusal> {
        let (conversation, mut messages) = (self.load().await?, Vec::new());
        for exchange in conversation.exchanges() {
            let message = self.message_of(exchange);
            let mut teller = Teller::new(self.visitor.clone(), Seen::default(), protocol.writer(&self.chat, message));
            exchange.events().into_iter().for_each(|event| teller.stored(event));
            messages.extend(protocol.messages(message, exchange.input(), teller.take()));
        }
        Ok(json!({"messages": messages, "usage": conversation.usage()}))
    }

    pub fn stoppable(&self, message: &str, cancel: impl Fn() + Send + Sync + 'static) -> Stoppable {
        let cancel: Cancel = Arc::new(cancel);
        lock(&self.host.under_way).insert(self.run_id(message), Arc::clone(&cancel));
        Stoppable(Arc::clone(&self.host), self.run_id(message), cancel)
    }

    /// Stops the reply that is being made here, or else ends its waits.
    pub async fn stop(&self) -> Result<(), Refusal> {
        let conversation = self.load().await?;
        let under_way = conversation.latest().filter(|it| it.report().summary().ownership() == Ownership::Held);
        let cancel = under_way.and_then(|latest| lock(&self.host.under_way).get(latest.run_id()).cloned());
        if let Some(cancel) = cancel {
            cancel();
            return Ok(());
        }
        if !conversation.waits().iter().all(|wait| self.visitor.answers(wait)) {
            return Err(Refusal::not_yours());
        }
        conversation.cancel().await.map_err(|error| Refusal::of_agent(error.kind().as_str(), &error.to_string()))
    }

    fn run_id(&self, message: &str) -> RunId {
        RunId::from(format!("{}/{message}", self.conversation)).in_scope(&self.visitor.scope)
    }
}
