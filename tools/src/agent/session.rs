//! What the loop and operations share: a run's opening, its conversation, and asking the model.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::{Either, select};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversations::Entry;
use super::{AgentError, AgentErrorKind, Conversations, Model, ModelError, Request};
use crate::journal::RunOutcome;
use crate::sync::lock;
use crate::tool::unique_token;
use crate::wire::ending::Ending;
use crate::wire::{Turn, quote};
use crate::{Dialect, Export, ExportOptions, ProviderTool, Record, Run, RunError, ToolSet, json};

const OPENING_STEP: &str = "agent/opening";

/// The model and the settings that go with it.
#[derive(Clone, Debug)]
pub(super) struct Setup<M> {
    pub model: M,
    pub system: Option<String>,
    pub strict: bool,
    pub provider_tools: Vec<ProviderTool>,
    pub conversations: Conversations,
}

/// The first step of a run that a model drives.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Opening {
    pub prompt: String,
    dialect: Dialect,
    /// The fingerprint of the messages before the prompt, which belong to other runs.
    history: String,
    /// How many turns the host had dispatched by itself.
    earlier_turns: u32,
    token: String,
}

pub(super) struct Session<'a, M> {
    setup: &'a Setup<M>,
    run: &'a Run,
    conversation: Entry,
    offer: Mutex<Option<Arc<Offer>>>,
    /// Until the server refuses them, which most that are only compatible do.
    takes_custom_tools: AtomicBool,
    pub earlier_turns: u32,
}

/// An export, and the tools that it was made of.
struct Offer {
    tools: ToolSet,
    export: Export,
    list: Value,
}

impl<M: Model> Setup<M> {
    pub fn new(model: M) -> Self {
        Self { model, system: None, strict: false, provider_tools: Vec::new(), conversations: Conversations::memory() }
    }

    /// Binds the run to its input, and goes back to its first turn so that stored ones replay.
    pub async fn open<'a>(
        &'a self,
        run: &'a Run,
        history: &[Value],
        prompt: &str,
    ) -> Result<Session<'a, M>, AgentError> {
        refuse_cancelled(run)?;
        let kept = self.conversations.entry(run).await?;
        let dialect = self.model.dialect();
        let fingerprint = json::fingerprint(&[&json::canonical(&history.into())]);
        let opening = run.step(OPENING_STEP, async || {
            run.note_driven();
            let (prompt, history) = (prompt.to_owned(), fingerprint.clone());
            let (earlier_turns, token) = (run.stored_turns(), unique_token(24));
            Ok::<_, AgentError>(Opening { prompt, dialect, history, earlier_turns, token })
        });
        let opening = opening.await?;
        let changes = [
            (opening.prompt != prompt, "input"),
            (opening.history != fingerprint, "history"),
            (opening.dialect != dialect, "dialect"),
        ];
        if let Some((_, what)) = changes.into_iter().find(|(is_changed, _)| *is_changed) {
            let message = format!("run `{}` began with a different {what}: use a new id", run.id());
            return Err(AgentError::new(AgentErrorKind::InputChanged, message));
        }
        run.note_driven();
        run.replay_after(opening.earlier_turns);
        let conversation = match kept.filter(|kept| kept.token == opening.token) {
            Some(kept) => kept,
            None => {
                let messages = history.iter().cloned().chain([dialect.user_message(prompt)]).collect();
                let mut fresh = Entry::new(opening.token);
                self.conversations.extend(run, &mut fresh, 0, messages).await?;
                fresh
            }
        };
        Ok(Session {
            setup: self,
            run,
            conversation,
            offer: Mutex::default(),
            takes_custom_tools: true.into(),
            earlier_turns: opening.earlier_turns,
        })
    }
}

impl Opening {
    pub fn of(run: &Run) -> Result<Option<Self>, AgentError> {
        Ok(run.stored_step(OPENING_STEP)?)
    }
}

impl<M: Model> Session<'_, M> {
    pub fn messages(&self) -> &[Value] {
        &self.conversation.messages
    }

    pub fn into_messages(self) -> Vec<Value> {
        self.conversation.messages
    }

    /// Asks with the tools that the run offers now. Cancelling the run abandons the request.
    pub async fn ask(&self, messages: &[Value], wants_one_call: bool) -> Result<Turn, AgentError> {
        loop {
            refuse_cancelled(self.run)?;
            self.run.check_open()?;
            let offer = self.offer()?;
            let request = Request {
                system: self.setup.system.as_deref(),
                messages,
                tools: offer.list.as_array().map_or(&[], Vec::as_slice),
                wants_one_call,
                limits: *self.run.limits(),
            };
            match select(pin!(self.setup.model.ask(request)), pin!(self.run.cancelled())).await {
                Either::Left((Err(error), _)) if offer.export.has_custom_tools() && wants_functions(&error) => {
                    tracing::warn!(%error, "asking the model again, with freeform tools as functions");
                    self.takes_custom_tools.store(false, Ordering::Relaxed);
                    *lock(&self.offer) = None;
                }
                Either::Left((turn, _)) => return usable(offer.export.resolve(turn?)),
                Either::Right(_) => return Err(cancelled()),
            }
        }
    }

    fn offer(&self) -> Result<Arc<Offer>, AgentError> {
        let (tools, mut last) = (self.run.tools(), lock(&self.offer));
        if let Some(offer) = last.as_ref().filter(|offer| offer.tools.is_same(&tools)) {
            return Ok(Arc::clone(offer));
        }
        let bound = self.setup.provider_tools.iter().filter_map(|own| own.tool.as_deref());
        for tool in bound.filter(|tool| tools.get(tool).is_none()) {
            tracing::warn!(tool, "a provider's tool is left out, as it is bound to a tool that the run does not have");
        }
        let options = ExportOptions::new(self.setup.model.dialect()).strict(self.setup.strict);
        let export = self.run.export(options.custom_tools(self.takes_custom_tools.load(Ordering::Relaxed)));
        let export = export.and_then(|export| export.with(self.setup.provider_tools.iter().cloned()));
        let export = export.map_err(|error| AgentError::caused_by(AgentErrorKind::Tools, error))?;
        Ok(Arc::clone(last.insert(Arc::new(Offer { tools, list: export.tools(), export }))))
    }

    /// Adds the model's turn with this number, counted from 1, unless the conversation has it already.
    pub async fn add(&mut self, number: u32, turn: &Turn, records: &[Record]) -> Result<(), AgentError> {
        if number <= self.conversation.turns {
            return Ok(());
        }
        self.setup.conversations.extend(self.run, &mut self.conversation, number, turn.reply(records)).await
    }
}

/// Whether a request may have been refused for a tool that is no function. llama.cpp says so with status 500.
fn wants_functions(error: &ModelError) -> bool {
    let words = error.to_string().to_ascii_lowercase();
    matches!(error.status(), Some(400 | 422 | 500)) && (words.contains("custom") || words.contains("function"))
}

/// Refuses a turn after which asking again, with whatever reply, is of no use.
fn usable(turn: Turn) -> Result<Turn, AgentError> {
    let details = ["category", "explanation"].map(|key| turn.stop_details()?.get(key)?.as_str().map(quote));
    let details: String = details.iter().flatten().map(|detail| format!(": {detail}")).collect();
    let (kind, message) = match (turn.ending(), turn.unanswered()) {
        (Ending::Refused(reason), _) => {
            (AgentErrorKind::Refused, format!("the model declined ({}){details}", quote(reason)))
        }
        (Ending::WindowFull(reason), _) => (
            AgentErrorKind::WindowFull,
            format!("the conversation has filled the model's context window ({})", quote(reason)),
        ),
        (_, Some(item)) => {
            let message = format!("the provider waits for an answer to its `{item}`, and no tool is bound to give one");
            (AgentErrorKind::Tools, message)
        }
        _ => {
            if turn.has_unread_calls() {
                tracing::warn!("a later choice has calls that were not read");
            }
            return Ok(turn);
        }
    };
    Err(AgentError::new(kind, message).with_turn(&turn))
}

/// Stores how the work on a run has stopped. A pause is no outcome, nor is a rate limit or a fault of the journal or the store.
pub(super) async fn conclude<T>(
    run: &Run,
    ended: Result<T, AgentError>,
    is_answer: fn(&T) -> bool,
) -> Result<T, AgentError> {
    let outcome = match &ended {
        Ok(stop) => is_answer(stop).then_some(RunOutcome::Answered),
        Err(error) => match (error.kind(), error.run_error()) {
            _ if error.is_rate_limit() => None,
            (AgentErrorKind::Cancelled, _) => Some(RunOutcome::Cancelled),
            (_, Some(RunError::Aborted(_) | RunError::RolledBack)) => Some(RunOutcome::Failed(error.to_string())),
            (AgentErrorKind::Run | AgentErrorKind::Store, _) => None,
            _ => Some(RunOutcome::Failed(error.to_string())),
        },
    };
    let Some(outcome) = outcome else { return ended };
    let stored = run.store_outcome(outcome).await;
    ended.and_then(|stop| Ok(stored.map(|()| stop)?))
}

pub(super) fn refuse_cancelled(run: &Run) -> Result<(), AgentError> {
    if run.is_cancelled() { Err(cancelled()) } else { Ok(()) }
}

fn cancelled() -> AgentError {
    AgentError::new(AgentErrorKind::Cancelled, "the run was cancelled")
}
