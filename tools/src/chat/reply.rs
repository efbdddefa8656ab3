//! One request's way: its answers are stored, the agent goes on, and the browser follows.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use http::StatusCode;

use super::body::Outlet;
use super::host::Room;
use super::protocol::{Given, Posted, Protocol, Seen, Supplied};
use super::refusal::Refusal;
use super::telling::Teller;
use crate::agent::{Exchange, Feed, Input};
use crate::journal::JournalError;
use crate::schema::Schema;
use crate::{Answer, Event, Finish, Wait, WaitKind};

/// How often the journal is read while another owner has the run.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

pub(super) struct Reply {
    room: Room,
    message: String,
    input: Option<Input>,
    is_new: bool,
    teller: Teller,
    /// `None` while another owner has the run.
    feed: Option<Feed>,
}

impl Reply {
    pub async fn to(room: Room, Posted { message, view, .. }: Posted) -> Result<Self, Refusal> {
        let conversation = room.load().await?;
        let (message, input) = match (message, conversation.latest()) {
            (Some((message, input)), _) => (message, Some(input)),
            (None, Some(latest)) => (room.message_of(latest).to_owned(), None),
            (None, None) => return Err(Refusal::unknown("chat")),
        };
        let (exchange, cancelled) = (room.find(&conversation, &message), view.cancelled());
        let mut standing = view.of(&message)?;
        match (exchange, conversation.waits()) {
            (Some(exchange), _) => answer(&room, exchange, std::mem::take(&mut standing.answers)).await?,
            (None, waits) if !waits.is_empty() && waits.iter().all(|it| cancelled.iter().any(|id| id == it.id())) => {
                room.stop().await?;
            }
            (None, _) => {}
        }
        let teller = Teller::of(room.visitor.clone(), standing);
        Self { room, message, input, is_new: exchange.is_none(), teller, feed: None }.started().await
    }

    /// The latest reply from its beginning, unless it has ended.
    pub async fn again(room: Room, protocol: &dyn Protocol) -> Result<Option<Self>, Refusal> {
        let conversation = room.load().await?;
        let Some(latest) = conversation.latest().filter(|it| it.report().outcome().is_none()) else { return Ok(None) };
        let message = room.message_of(latest).to_owned();
        let teller = Teller::new(room.visitor.clone(), Seen::default(), protocol.writer(&room.chat, &message));
        Self { room, message, input: None, is_new: false, teller, feed: None }.started().await.map(Some)
    }

    async fn started(mut self) -> Result<Self, Refusal> {
        self.start().await.map(|()| self)
    }

    async fn start(&mut self) -> Result<(), Refusal> {
        let (agent, run) = (&self.room.host.agent, self.room.run(&self.message));
        let mut feed = match self.input.clone() {
            Some(input) => agent.send(run, input),
            None => agent.proceed(run),
        };
        match feed.next().await {
            Some(Event::Finished { finish: Finish::Failed { kind, .. }, .. }) if kind == "busy" && !self.is_new => {}
            Some(Event::Finished { finish: Finish::Failed { kind, error, .. }, .. }) => {
                return Err(Refusal::of_agent(&kind, &error));
            }
            _ => self.feed = Some(feed),
        }
        // Read only now, so that nothing can fall between what is stored and what the feed tells.
        if !self.is_new {
            let conversation = self.room.load().await?;
            let stored = self.room.find(&conversation, &self.message).into_iter().flat_map(Exchange::events);
            stored.filter(|event| !matches!(event, Event::Finished { .. })).for_each(|event| self.teller.stored(event));
        }
        Ok(())
    }

    /// A browser that leaves does not stop the run.
    pub async fn stream(mut self, outlet: Outlet) {
        let mut feed = loop {
            if let Some(feed) = self.feed.take() {
                break feed;
            }
            outlet.send(self.teller.take()).await;
            if outlet.is_abandoned() {
                return;
            }
            tokio::time::sleep(LOOK_AGAIN).await;
            if let Err(refusal) = self.start().await {
                self.teller.fail(refusal);
                return outlet.send(self.teller.take()).await;
            }
        };
        let _stoppable = self.room.stoppable(&self.message, feed.canceller());
        outlet.send(self.teller.take()).await;
        while let Some(event) = feed.next().await {
            self.teller.live(event);
            outlet.send(self.teller.take()).await;
        }
    }
}

/// Stores none of the answers unless each is for a wait of this visitor's. A browser repeats those that it gave before.
async fn answer(room: &Room, exchange: &Exchange, answers: Vec<Given>) -> Result<(), Refusal> {
    if answers.is_empty() {
        return Ok(());
    }
    let (open, details) = (exchange.report().waits(), exchange.report().details());
    let asked: HashSet<_> = details.calls.iter().filter_map(|call| Some(call.approval.as_ref()?.id.as_str())).collect();
    let mut checked = BTreeMap::new();
    for given in answers {
        let wait = open.iter().find(|wait| match &given {
            Given::Decision(id, _) => wait.id() == id,
            Given::Result(slot, _) => wait.slot() == *slot && wait.kind() == WaitKind::Value,
        });
        match (wait, &given) {
            (Some(wait), _) if room.visitor.answers(wait) => drop(checked.insert(wait.id(), (wait, given))),
            (Some(_), _) => return Err(Refusal::not_yours()),
            (None, Given::Decision(id, _)) if !asked.contains(id.as_str()) => return Err(Refusal::unknown("approval")),
            (None, _) => {}
        }
    }
    let journal = room.host.runtime.journal().ok_or_else(|| Refusal::internal("the runtime has no journal"))?;
    for (wait, given) in checked.into_values() {
        match journal.answer(wait, to_answer(wait, given).by(&room.visitor.user)).await {
            // The reply shows what came of the answer that stands.
            Ok(()) | Err(JournalError::AlreadyAnswered(_)) => {}
            Err(unfit @ JournalError::Unfit(_)) => {
                return Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, "unfit", unfit));
            }
            Err(error) => return Err(Refusal::internal(error)),
        }
    }
    Ok(())
}

fn to_answer(wait: &Wait, given: Given) -> Answer {
    match given {
        Given::Decision(_, answer) => answer,
        Given::Result(_, Supplied::Json(value)) => Answer::value(value),
        Given::Result(_, Supplied::Error(error)) => Answer::error(error),
        Given::Result(_, Supplied::Text(text)) => {
            let schema = wait.schema().and_then(|schema| Schema::compile_output(schema.clone()).ok());
            let fits = |json: &str| schema.as_ref().is_none_or(|schema| schema.check(json).is_ok());
            let (json, plain) = (serde_json::from_str(&text).ok(), serde_json::Value::from(text.as_str()));
            Answer::value(json.filter(|_| fits(&text) || !fits(&plain.to_string())).unwrap_or(plain))
        }
    }
}
