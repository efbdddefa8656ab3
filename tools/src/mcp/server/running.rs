//! Work that a task does for a client, and the client's request that follows it.

use std::sync::Arc;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use rmcp::ErrorData;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::progress::Meter;
use super::request::{Request, has_handshake, internal};
use crate::mcp::protocol::Reply;
use crate::mcp::relay::{Caller, Question, withdraw};
use crate::{Event, Events};

/// Resolves when nobody wants the answer any more.
pub(super) type GivenUp = oneshot::Receiver<()>;

/// Dropping this tells the task to wind up.
pub(super) struct Running {
    caller: Arc<Caller>,
    questions: mpsc::UnboundedReceiver<Question>,
    events: Option<Events>,
    meter: Meter,
    task: JoinHandle<Reply>,
    _wanted: oneshot::Sender<()>,
}

pub(super) enum Followed {
    Ended(Reply),
    /// The client has no handshake, so it must be answered with the question, and ask again.
    Asks(Box<Running>, Question),
}

impl Running {
    pub fn spawn<F: Future<Output = Reply> + Send + 'static>(
        caller: Arc<Caller>,
        questions: mpsc::UnboundedReceiver<Question>,
        events: Option<Events>,
        work: impl FnOnce(GivenUp) -> F,
    ) -> Box<Self> {
        let (_wanted, given_up) = oneshot::channel();
        Box::new(Self {
            caller,
            questions,
            events,
            meter: Meter::default(),
            task: tokio::spawn(work(given_up)),
            _wanted,
        })
    }

    pub async fn follow(mut self: Box<Self>, request: &Request) -> Followed {
        self.caller.speak_through(Some(request));
        let mut asked = FuturesUnordered::new();
        let ended = loop {
            let event = async { self.events.as_mut()?.next().await };
            tokio::select! {
                biased;
                // The transport sends no answer to a cancelled request.
                () = request.ct.cancelled() => break None,
                Some(unwanted) = asked.next() => withdraw(unwanted).await,
                ended = &mut self.task => break Some(ended),
                Some(question) = self.questions.recv() => {
                    if !has_handshake(request) {
                        self.report_what_is_left().await;
                        self.caller.speak_through(None);
                        return Followed::Asks(self, question);
                    }
                    asked.push(question.send(&request.peer).await);
                }
                Some(event) = event => self.report(event).await,
            }
        };
        if ended.is_some() {
            self.report_what_is_left().await;
        }
        // A server's question may have come during this request without being part of it.
        self.questions.close();
        while let Some(question) = self.questions.try_recv().ok().filter(|_| has_handshake(request)) {
            asked.push(question.send(&request.peer).await);
        }
        if !asked.is_empty() {
            tokio::spawn(asked.for_each(withdraw));
        }
        Followed::Ended(match ended {
            Some(ended) => ended.unwrap_or_else(|error| Err(internal("the request was lost", error))),
            None => Err(ErrorData::internal_error("the request was cancelled", None)),
        })
    }

    async fn report(&mut self, event: Event) {
        if let Some(update) = self.meter.read(event) {
            self.caller.progress(update).await;
        }
    }

    async fn report_what_is_left(&mut self) {
        let next = |events: &mut Events| tokio::task::coop::unconstrained(events.next()).now_or_never()?;
        while let Some(event) = self.events.as_mut().and_then(next) {
            self.report(event).await;
        }
    }
}
