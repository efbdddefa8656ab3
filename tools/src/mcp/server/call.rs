//! A `tools/call` request, served by a run of its own.

use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ProtocolVersion};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::approval::{self, Question, Resumed};
use super::handler::{Request, internal};
use super::intake::WrittenArguments;
use super::order::{Arrival, Place};
use super::progress::Meter;
use super::{Calls, list};
use crate::json::{canonical_text, fingerprint};
use crate::mcp::{content, is_stateless};
use crate::runtime::run::state::InQueue;
use crate::sync::unless;
use crate::{Call, Event, Events, Record, Run, RunBuilder, RunError};

/// A call that a task is making. Dropping this cancels it; the task still records it.
pub(super) struct Running {
    run: Run,
    /// The scope, tool and arguments, which a request must repeat to take the call up again.
    identity: String,
    events: Events,
    questions: mpsc::UnboundedReceiver<Question>,
    task: JoinHandle<Option<Record>>,
    /// Its drop ends the wait for a place.
    _wanted: oneshot::Sender<()>,
}

pub(super) async fn answer(
    calls: &Arc<Calls>,
    run: RunBuilder,
    sent: CallToolRequestParams,
    arrival: Arrival,
    request: &Request,
) -> Result<CallToolResponse, ErrorData> {
    let parsed = || Value::Object(sent.arguments.unwrap_or_default()).to_string();
    let arguments = WrittenArguments::of(request).map_or_else(parsed, |written| written.0.to_string());
    let identity =
        fingerprint(&[run.id().scope(), &sent.name, canonical_text(&arguments).as_ref().unwrap_or(&arguments)]);
    let running = match &sent.request_state {
        None => {
            // A call of no tool runs nothing, so it need wait for no read.
            let overlaps = run.offered().resolve(&sent.name, true).is_none_or(|found| found.tool.is_concurrent());
            let call = Call::new(sent.name, arguments).with_id(request.id.to_string());
            Running::start(calls, run, call, Place::new(arrival, overlaps), identity, approval::can_ask(request))
                .await?
        }
        Some(state) => {
            // The call has a place of its own, and this ticket would hold up the stream.
            drop(arrival);
            match calls.suspended.resume(state, &identity, sent.input_responses.as_ref())? {
                Resumed::Answered(running) => running,
                Resumed::AskAgain(question) => return Ok(question.into()),
            }
        }
    };
    running.follow(calls, request).await
}

impl Running {
    async fn start(
        calls: &Arc<Calls>,
        run: RunBuilder,
        call: Call,
        place: Place,
        identity: String,
        can_ask: bool,
    ) -> Result<Self, ErrorData> {
        let running = Arc::clone(&calls.running).read_owned().await;
        if calls.stop.is_raised() {
            return Err(ErrorData::internal_error("the server is shutting down", None));
        }
        let (asker, questions) = mpsc::unbounded_channel();
        // The host's approver comes first, or a client could go around it by answering itself.
        let run = if can_ask && !run.has_approver() { approval::asking(run, asker) } else { run };
        let run = run.in_queue(place.clone()).never_waiting();
        let run = run.open().await.map_err(|error| internal("the call could not be started", error))?;
        let (events, calls, own) = (run.events(), Arc::clone(calls), run.clone());
        let (_wanted, given_up) = oneshot::channel();
        let task = tokio::spawn(async move {
            let _running = running;
            make(own, call, place, given_up, &calls).await
        });
        Ok(Self { run, identity, events, questions, task, _wanted })
    }

    pub fn identity(&self) -> &str {
        &self.identity
    }

    pub fn scope(&self) -> &str {
        self.run.id().scope()
    }

    async fn follow(mut self, calls: &Calls, request: &Request) -> Result<CallToolResponse, ErrorData> {
        let mut meter = Meter::default();
        let ended = loop {
            tokio::select! {
                biased;
                // The transport sends no answer to a cancelled request.
                () = request.ct.cancelled() => return Err(ErrorData::internal_error("the call was cancelled", None)),
                ended = &mut self.task => break ended,
                Some(question) = self.questions.recv() => {
                    if request.protocol_version().as_ref().is_some_and(is_stateless) {
                        return calls.suspended.insert(self, question).map(Into::into);
                    }
                    question.ask(request).await;
                }
                Some(event) = self.events.next() => report(event, &mut meter, request).await,
            }
        };
        while let Some(Some(event)) = tokio::task::coop::unconstrained(self.events.next()).now_or_never() {
            report(event, &mut meter, request).await;
        }
        let record = ended.ok().flatten().ok_or_else(|| internal("the call was lost", "its task gave no record"))?;
        self.respond(&record, request)
    }

    fn respond(&self, record: &Record, request: &Request) -> Result<CallToolResponse, ErrorData> {
        let tools = self.run.tools();
        let Some(found) = tools.resolve_exactly(record.name()) else {
            return Err(ErrorData::invalid_params(record.error().unwrap_or_default().to_owned(), None));
        };
        let has_links = request.protocol_version().is_some_and(|revision| revision >= ProtocolVersion::V_2025_06_18);
        Ok(content::result_of(record, has_links, || list::promises_data(found.tool)).into())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.run.cancel();
    }
}

async fn make(run: Run, call: Call, place: Place, given_up: oneshot::Receiver<()>, calls: &Calls) -> Option<Record> {
    // A call that is cancelled while it waits is still dispatched, to be recorded as such.
    tokio::select! {
        biased;
        () = calls.stop.raised() => run.cancel(),
        _ = given_up => run.cancel(),
        () = place.take() => {}
    }
    let dispatched = {
        let mut dispatching = pin!(run.dispatch([call]));
        match unless(Some(&calls.stop), &mut dispatching).await {
            Some(dispatched) => dispatched,
            None => {
                run.cancel();
                dispatching.await
            }
        }
    };
    place.leave();
    let log = |error: &RunError| tracing::error!(target: "toolwright", %error, "the run of an MCP call failed");
    let mut records = match dispatched {
        Ok(dispatched) => dispatched.into_records().unwrap_or_default(),
        Err(failed) => {
            log(failed.error());
            failed.into_records()
        }
    };
    run.close().await.unwrap_or_else(|error| log(&error));
    records.pop()
}

async fn report(event: Event, meter: &mut Meter, request: &Request) {
    if let (Event::Progress { update, .. }, Some(token)) = (event, request.meta.get_progress_token())
        && let Some(notification) = meter.read(token, &update)
    {
        drop(request.peer.notify_progress(notification).await);
    }
}
