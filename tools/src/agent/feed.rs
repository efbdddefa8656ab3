//! A run that an agent drives in a task of its own, and its events.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{self, Poll};

use futures_util::future::{Either, select};
use futures_util::{FutureExt, Stream};
use tokio::task::JoinHandle;

use super::looping::work_on;
use super::model::DynModel;
use super::opening::{Start, changed};
use super::outcome::Read;
use super::setup::Setup;
use super::steps::{self, Opening};
use super::{AgentError, AgentErrorKind, Outcome};
use crate::journal::JournalError;
use crate::runtime::run::events::Inlet;
use crate::sync::Signal;
use crate::wire::Usage;
use crate::{Event, Events, Finish, Run, RunBuilder};

/// The events of a run that an [`Agent`](super::Agent) drives, as a [`Stream`]. Dropping it does not stop the run.
///
/// The first is [`Event::Began`], unless the message is refused, and the last is always [`Event::Finished`].
pub struct Feed<O = String> {
    events: Events,
    cancel: Arc<Signal>,
    task: JoinHandle<Result<Outcome, AgentError>>,
    read: Read<O>,
}

impl<O> Feed<O> {
    pub(super) fn spawn(
        model: Arc<dyn DynModel>,
        setup: Setup,
        run: RunBuilder,
        start: Start<'static>,
        read: Read<O>,
    ) -> Self {
        let ((events, inlet), cancel) = (Events::with_inlet(), Arc::<Signal>::default());
        let worker = Worker { model, setup, inlet, cancel: Arc::clone(&cancel) };
        let work = tracing::Instrument::in_current_span(worker.work(run, start));
        Self { events, cancel, task: tokio::spawn(work), read }
    }

    /// The next event, or `None` after the last.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.next().await
    }

    /// [Cancels](Run::cancel) the run.
    pub fn cancel(&self) {
        self.cancel.raise();
    }

    /// A function that cancels the run, for when the feed has been handed on.
    pub fn canceller(&self) -> impl Fn() + Clone + Send + Sync + use<O> {
        let cancel = Arc::clone(&self.cancel);
        move || cancel.raise()
    }

    /// Leaves the events that are unread, and waits until the run is closed.
    ///
    /// # Errors
    ///
    /// See [`AgentErrorKind`].
    pub async fn outcome(self) -> Result<Outcome<O>, AgentError> {
        drop(self.events);
        self.task.await.map_err(|stopped| AgentError::caused_by(AgentErrorKind::Run, stopped))??.read(self.read)
    }
}

impl<O> Stream for Feed<O> {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Option<Event>> {
        Pin::new(&mut self.events).poll_next(cx)
    }
}

impl<O> fmt::Debug for Feed<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed").field("is_finished", &self.task.is_finished()).finish_non_exhaustive()
    }
}

struct Worker {
    model: Arc<dyn DynModel>,
    setup: Setup,
    inlet: Inlet,
    cancel: Arc<Signal>,
}

impl Worker {
    async fn work(self, run: RunBuilder, start: Start<'static>) -> Result<Outcome, AgentError> {
        let (ended, usage) = match open(run, &start).await {
            Ok(run) => {
                let ended = self.drive(&run, start).await;
                // The outcome is stored by now, and stands whatever becomes of the lease.
                if let (Err(error), Ok(_)) = (run.clone().close().await, &ended) {
                    tracing::warn!(target: "toolwright", %error, "a run could not be closed");
                }
                run.state().events.disconnect(&self.inlet);
                (ended, run.usage())
            }
            Err(error) => (Err(error), Usage::default()),
        };
        self.inlet.tell(Event::Finished { finish: finish(&ended), usage });
        ended
    }

    async fn drive(&self, run: &Run, start: Start<'_>) -> Result<Outcome, AgentError> {
        let began = || {
            self.inlet.tell(Event::Began { run: run.id().clone() });
            run.state().events.connect(&self.inlet);
        };
        let work = pin!(AssertUnwindSafe(work_on(&*self.model, &self.setup, run, start, &began)).catch_unwind());
        let ended = match select(work, pin!(self.cancel.raised())).await {
            Either::Left((ended, _)) => ended,
            Either::Right(((), work)) => {
                run.cancel();
                work.await
            }
        };
        let panicked = |_| AgentError::new(AgentErrorKind::Run, "the model or a `prepare` hook panicked");
        Ok(ended.map_err(panicked)??.0)
    }
}

async fn open(run: RunBuilder, start: &Start<'_>) -> Result<Run, AgentError> {
    if matches!(start, Start::Sent(input) if input.text().trim().is_empty()) {
        return Err(AgentError::new(AgentErrorKind::Input, "the message is blank"));
    }
    // Before it is opened, which would store this conversation's id among its labels.
    if let Some((journal, conversation)) = run.journal().zip(run.conversation()) {
        match journal.report(run.id()).await {
            Ok(report) => {
                let opening = steps::read::<Opening>(report.history(), steps::OPENING)?;
                let joined = report.summary().conversation().map(str::to_owned);
                let stored = opening.map(|opening| opening.conversation).or(joined.map(Some));
                if stored.is_some_and(|stored| stored.as_deref() != Some(conversation)) {
                    return Err(changed(run.id(), "conversation"));
                }
            }
            Err(JournalError::NotFound(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(if let Start::Stored = start { run.existing() } else { run }.open().await?)
}

fn finish(ended: &Result<Outcome, AgentError>) -> Finish {
    match ended {
        Ok(Outcome::Answered(text)) => Finish::Answered { text: text.clone() },
        Ok(Outcome::Ended(record)) => Finish::Ended { slot: record.slot(), text: record.text().into() },
        Ok(Outcome::Waiting(waits)) => Finish::Waiting { waits: waits.clone() },
        Err(error) if error.kind() == AgentErrorKind::Cancelled => Finish::Cancelled,
        Err(error) => Finish::Failed { kind: error.kind().as_str().into(), error: error.to_string() },
    }
}
