//! What the loop and operations share: a run's messages, and asking the model.

use std::borrow::Cow;
use std::pin::pin;

use futures_util::future::{Either, select};
use serde_json::Value;

use super::messages::{Messages, estimate, estimate_text};
use super::mirror::Mirror;
use super::model::DynModel;
use super::narrator::Narrator;
use super::offer::Offers;
use super::opening::{Opened, Start, open};
use super::place::Place;
use super::setup::Setup;
use super::{AgentError, AgentErrorKind, ModelError, NextTurn, Request, ToolChoice};
use crate::journal::Fact;
use crate::journal::spending::Spent;
use crate::search::Found;
use crate::wire::ending::Ending;
use crate::wire::{Delta, Turn, quote};
use crate::{Call, Event, Record, Run, Tool};

pub(super) struct Session<'a> {
    model: &'a dyn DynModel,
    pub setup: &'a Setup,
    pub place: Place<'a>,
    messages: Messages,
    /// The earlier messages are those of a stored conversation, which would otherwise outgrow every window for good.
    may_forget: bool,
    mirror: Option<Mirror<'a>>,
    offers: Offers<'a>,
    /// Until the server refuses that, as it does for older models.
    defers_tools: bool,
    turns: u32,
    last_records: Vec<Record>,
    /// What the instructions and the tools took in the last request.
    overhead: u64,
    /// That of a new turn, until its calls are told.
    narrator: Option<Narrator<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    AnyTurn,
    /// With messages that follow the session's own in this request.
    OneCall {
        after: &'a [Value],
    },
}

/// What one request came to.
enum Asked {
    Turn(Box<Turn>),
    TooLong(AgentError),
    WantsFunctions,
    WantsPlainList,
}

impl<'a> Session<'a> {
    pub fn new(model: &'a dyn DynModel, setup: &'a Setup, place: Place<'a>, messages: Messages) -> Self {
        let (ledger, within, budget) = (&place.run.state().ledger, place.within(), setup.budget);
        // Stored, so that it binds sub-agents however their run is resumed.
        if ledger.read(|history| history.spending.budget(within)) != budget {
            ledger.note(Fact::Budgeted { within, budget });
        }
        let offers = Offers::new(place, setup, model.its_dialect());
        let (may_forget, mirror, turns, last_records, overhead, narrator) = Default::default();
        let defers_tools = setup.defers_tools;
        Self {
            model,
            setup,
            place,
            messages,
            may_forget,
            mirror,
            offers,
            defers_tools,
            turns,
            last_records,
            overhead,
            narrator,
        }
    }

    /// Binds the run to its input, and goes back to its first turn so that stored ones replay.
    pub async fn open(
        model: &'a dyn DynModel,
        setup: &'a Setup,
        run: &'a Run,
        start: Start<'_>,
    ) -> Result<Self, AgentError> {
        refuse_cancelled(run)?;
        let mirror = match &setup.mirror {
            Some(store) => Some(store.mirror(run).await?),
            None => None,
        };
        let Opened { messages, is_in_conversation } =
            open(run, model.its_dialect(), start, setup.while_waiting).await?;
        let session = Self::new(model, setup, Place { run, body: None }, messages);
        Ok(Self { mirror, may_forget: is_in_conversation, ..session })
    }

    pub fn into_messages(self) -> Vec<Value> {
        self.messages.into_all()
    }

    pub async fn mirror(&mut self) {
        if let Some(mirror) = &mut self.mirror {
            mirror.catch_up(self.messages.all()).await;
        }
    }

    /// Adds a turn whose calls have ended, be it new or replayed.
    pub fn add(&mut self, turn: &Turn, records: &[Record]) {
        self.turns += 1;
        let seed = format!("{} {}", self.place.run.id(), self.turns);
        self.messages.add_turn(turn.carried_to(self.model.its_dialect(), &seed).reply(records));
        if !self.setup.hooks.is_empty() {
            self.last_records = records.to_vec();
        }
    }

    /// Tells the run's readers of a stored turn's calls, unless it is only replayed.
    pub fn tell_calls(&mut self, calls: &[Call]) {
        if let Some(narrator) = self.narrator.take() {
            narrator.tell_calls(calls);
        }
    }

    /// Asks with the tools that are offered now. Cancelling the run abandons the request.
    pub async fn ask(&mut self, wanted: Wanted<'_>) -> Result<Turn, AgentError> {
        self.mirror().await;
        self.check_may_ask()?;
        let narrator = Narrator::begin(self.place, self.turns + 1, self.setup.answer_type.is_some());
        loop {
            match self.ask_once(wanted, &narrator).await? {
                Asked::Turn(turn) => {
                    self.narrator = Some(narrator);
                    return Ok(*turn);
                }
                Asked::WantsFunctions => self.offers.do_without_custom_tools(),
                Asked::WantsPlainList => self.defers_tools = false,
                Asked::TooLong(error) if self.may_forget && self.messages.halve_earlier() => {
                    tracing::warn!(%error, "asking the model again, without the oldest messages of the conversation");
                }
                Asked::TooLong(error) => return Err(error),
            }
            self.check_may_ask()?;
        }
    }

    fn check_may_ask(&self) -> Result<(), AgentError> {
        let run = self.place.run;
        refuse_cancelled(run)?;
        run.check_open()?;
        let exhausted = run.state().ledger.read(|history| history.spending.exhausted(self.place.within()));
        exhausted.map_or(Ok(()), |why| Err(AgentError::new(AgentErrorKind::Budget, why)))
    }

    async fn ask_once(&mut self, wanted: Wanted<'_>, narrator: &Narrator<'_>) -> Result<Asked, AgentError> {
        let (run, setup) = (self.place.run, self.setup);
        if let Some(window) = setup.window {
            if self.overhead == 0 {
                self.overhead = self.offers.current(None, Some(&Vec::new))?.tokens
                    + setup.system.as_deref().map_or(0, estimate_text);
            }
            self.messages.trim_to(window.saturating_sub(self.overhead));
        }
        let mut next = NextTurn {
            run,
            number: self.turns + 1,
            dialect: self.model.its_dialect(),
            records: &self.last_records,
            system: setup.system.as_deref().map(Cow::Borrowed),
            messages: self.messages.to_send(),
            choice: ToolChoice::Auto,
            filters: Vec::new(),
        };
        if let Wanted::OneCall { after: after @ [_, ..] } = wanted {
            next.messages_mut().extend_from_slice(after);
        }
        setup.hooks.iter().for_each(|hook| hook(&mut next));
        let keep = |tool: &Tool| next.filters.iter().all(|keep| keep(tool));
        let chosen = if let ToolChoice::Tool(name) = &next.choice { Some(name) } else { None };
        let found = || Vec::from_iter(Found::in_messages(next.messages()).into_iter().chain([Found::new(chosen)]));
        // The one call of an operation cannot be a search.
        let may_search = matches!(wanted, Wanted::AnyTurn);
        let offer = self.offers.current((!next.filters.is_empty()).then_some(&keep), may_search.then_some(&found))?;
        let deferred = self.defers_tools.then(|| offer.export.defer(next.messages())).flatten();
        self.overhead = offer.tokens + next.system().map_or(0, estimate_text);

        let (choice, follower) = (offer.on_the_wire(&next.choice, setup)?, |delta: Delta<'_>| narrator.pass_on(delta));
        let request = Request {
            system: next.system(),
            messages: deferred.as_ref().map_or(next.messages(), |it| &it.messages),
            tools: deferred.as_ref().map_or(&offer.list, |it| &it.tools),
            wants_one_call: matches!(wanted, Wanted::OneCall { .. }),
            limits: *run.limits(),
            choice: &choice,
            follower: narrator.is_heard().then_some(&follower),
        };
        let mut turn = match select(self.model.ask_boxed(request), pin!(run.cancelled())).await {
            Either::Left((Ok(turn), _)) => offer.export.resolve(turn),
            Either::Left((Err(error), _)) if offer.export.has_custom_tools() && wants_functions(&error) => {
                tracing::warn!(%error, "asking the model again, with freeform tools as functions");
                return Ok(Asked::WantsFunctions);
            }
            Either::Left((Err(error), _)) if error.is_too_long() => return Ok(Asked::TooLong(error.into())),
            Either::Left((Err(error), _)) if deferred.is_some() && matches!(error.status(), Some(400 | 422 | 500)) => {
                tracing::warn!(%error, "asking the model again, with the tools that were found in a plain list");
                return Ok(Asked::WantsPlainList);
            }
            Either::Left((Err(error), _)) => return Err(error.into()),
            Either::Right(_) => return Err(cancelled()),
        };
        let spent = spent(self.place, &turn, self.overhead + self.messages.tokens());
        if !setup.hooks.is_empty() {
            offer.enforce(&next.choice, &mut turn);
        }
        if let Some(answer_type) = &setup.answer_type {
            turn = answer_type.settle(turn, run.limits());
        }
        narrator.finish_text(&turn);
        let Spent { within, model, usage, .. } = spent.clone();
        run.state().ledger.note(Fact::Spent(Box::new(spent)));
        narrator.tell(|| Event::Usage { within, model, usage, total: run.usage() });
        match usable(turn) {
            Err(error) if error.kind() == AgentErrorKind::WindowFull => Ok(Asked::TooLong(error)),
            turn => Ok(Asked::Turn(Box::new(turn?))),
        }
    }
}

fn spent(place: Place<'_>, turn: &Turn, estimated_input: u64) -> Spent {
    let usage = turn.usage().unwrap_or_default();
    let tokens = match usage.total_tokens() {
        0 => estimated_input + turn.echo().iter().map(estimate).sum::<u64>(),
        reported => reported,
    };
    Spent { within: place.within(), model: turn.model().map(str::to_owned), usage, tokens }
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

pub(super) fn refuse_cancelled(run: &Run) -> Result<(), AgentError> {
    if run.is_cancelled() { Err(cancelled()) } else { Ok(()) }
}

fn cancelled() -> AgentError {
    AgentError::new(AgentErrorKind::Cancelled, "the run was cancelled")
}
