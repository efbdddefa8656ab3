//! One response of a model, and the reply to it.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::answer::Answer;
use super::ending::{Ending, Fault};
use super::error::{ReadError, quote};
use super::meter::Meter;
use super::reading::Reading;
use super::sent_call::{Form, SentCall};
use super::usage::{About, Usage};
use super::written;
use crate::{Call, Dialect, Limits, Record, ToolSet, json};

/// What a model said and asked for in one response.
///
/// The assistant's message is kept as it came, signatures and reasoning included, because providers
/// refuse a history in which it was rebuilt. A turn serialises, so it can be stored as a step.
///
/// ```
/// use toolwright::wire::Turn;
/// use toolwright::{Dialect, Limits};
///
/// let body = br#"{"type": "message", "stop_reason": "tool_use", "content": [
///     {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"a": 2, "b": 3}}
/// ]}"#;
/// let turn = Turn::read(Dialect::Anthropic, body, &Limits::default())?;
/// assert_eq!(turn.calls()[0].name(), "add");
/// # Ok::<(), toolwright::wire::ReadError>(())
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    dialect: Dialect,
    text: String,
    calls: Vec<SentCall>,
    ending: Ending,
    echo: Vec<Value>,
    #[serde(flatten)]
    about: About,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    commentary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stop_details: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    awaits: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_unread_calls: bool,
}

impl Turn {
    /// Reads a whole body or a saved stream. Of several choices or candidates, it takes the first.
    ///
    /// # Errors
    ///
    /// The body is a provider's error, is in another dialect, is broken, holds two responses, or passes a limit.
    /// Bad arguments are none of these: they fail their own call when it is dispatched.
    pub fn read(dialect: Dialect, body: &[u8], limits: &Limits) -> Result<Self, ReadError> {
        let mut reading = Reading::new(dialect, limits);
        reading.feed(body)?;
        Self::of(dialect, reading)
    }

    pub(super) fn of(dialect: Dialect, reading: Reading) -> Result<Self, ReadError> {
        let (draft, echo) = reading.finish()?;
        Ok(Self {
            dialect,
            ending: draft.fault().map_or_else(|| draft.ending().clone(), Ending::Faulty),
            has_unread_calls: draft.signs.has_later_calls && !draft.calls.is_empty(),
            text: draft.text,
            calls: draft.calls,
            echo,
            about: draft.about,
            commentary: draft.commentary,
            stop_details: draft.stop_details,
            awaits: draft.awaits,
        })
    }

    /// A turn that no provider sent: one from a scripted model, or another provider's, carried over.
    ///
    /// An id that `dialect` would refuse is replaced, in the echo and the result alike.
    pub fn from_calls(dialect: Dialect, text: &str, calls: impl IntoIterator<Item = Call>) -> Self {
        let provider = dialect.provider();
        let sent = calls.into_iter().enumerate().map(|(position, call)| {
            let mut sent = SentCall {
                id: call.id().filter(|id| !id.is_empty()).map(str::to_owned),
                name: call.name().to_owned(),
                arguments: call.arguments().to_owned(),
                too_long: call.why_omitted().is_some().then(|| call.clone()),
                form: if call.is_freeform() { Form::Freeform } else { Form::Function },
                ..SentCall::default()
            };
            match sent.id.clone() {
                Some(id) if provider.accepts_id(&id) => {}
                Some(id) => sent.stand_in(&id, position),
                // Nothing else tells this call from the same one in an earlier turn.
                None => sent.stand_in(&fastrand::u64(..).to_string(), position),
            }
            sent
        });
        let calls: Vec<_> = sent.collect();
        let is_empty = text.is_empty() && calls.is_empty();
        Self {
            dialect,
            text: text.to_owned(),
            echo: if is_empty {
                Vec::new()
            } else {
                provider.assistant(text, &calls, &mut Meter::new(Limits::default().response_values))
            },
            calls,
            ending: Ending::Complete,
            about: About::default(),
            commentary: String::new(),
            stop_details: None,
            awaits: None,
            has_unread_calls: false,
        }
    }

    /// The turn behind an error, where the provider checks the model's calls itself, as Groq does.
    /// Its call is invalid, for the provider's reason, so that the model can correct it.
    pub fn from_rejection(dialect: Dialect, error: &ReadError) -> Option<Self> {
        #[derive(Deserialize)]
        struct Generation<'a> {
            name: String,
            #[serde(borrow, alias = "parameters")]
            arguments: &'a RawValue,
        }
        let rejection = error.rejection()?;
        let turn = match serde_json::from_str::<Generation<'_>>(&rejection.generation) {
            Ok(call) => Self::from_calls(dialect, "", [Call::new(call.name, call.arguments.get())]),
            Err(_) => Self::from_calls(dialect, &rejection.generation, []),
        };
        Some(Self { ending: Ending::Rejected(rejection.message.clone()), ..turn })
    }

    /// Sets the usage, for a turn that was [built from calls](Self::from_calls).
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.about.usage = Some(usage);
        self
    }

    /// Sets the name of the model, for a turn that was [built from calls](Self::from_calls).
    #[must_use]
    pub fn with_model(mut self, model: impl Into<String>) -> Self {
        self.about.model = Some(model.into());
        self
    }

    /// The turn as it can stand in a conversation in this dialect. `seed` tells its calls from those of other turns.
    pub(crate) fn carried_to(&self, dialect: Dialect, seed: &str) -> Cow<'_, Self> {
        if dialect == self.dialect {
            return Cow::Borrowed(self);
        }
        let renamed = |(position, sent): (usize, &SentCall)| {
            // Every dialect takes an id of nine letters and digits.
            Call::new(&*sent.name, sent.echoed_object(&mut Meter::new(usize::MAX)).to_string())
                .with_id(&json::fingerprint(&[seed, &position.to_string()])[..9])
        };
        let carried = Self::from_calls(dialect, &self.text, self.own_calls().enumerate().map(renamed));
        Cow::Owned(Self { ending: self.ending.clone(), ..carried })
    }

    /// The same response, as one that said only this.
    pub(crate) fn saying(self, text: &str) -> Self {
        Self { about: self.about, ..Self::from_calls(self.dialect, text, []) }
    }

    /// Marks an answer that cannot be taken, with what the model is told.
    pub(crate) fn misfit(self, told: String) -> Self {
        Self { ending: Ending::Misfit(told), ..self }
    }

    /// Marks a text that is nothing but a call of one of these tools.
    pub(crate) fn among(mut self, tools: &ToolSet) -> Self {
        let is_answer = self.ending == Ending::Complete && self.calls.is_empty();
        if is_answer && written::is_bare_call(&self.text, |name| tools.resolve(name, true).is_some()) {
            self.ending = Ending::Faulty(Fault::WrittenCall);
        }
        self
    }

    pub(crate) fn sent_calls(&mut self) -> &mut [SentCall] {
        &mut self.calls
    }

    /// The dialect of the turn and of its reply.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// What the model wrote for the user, without its reasoning.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What the model said on the way, where the API marks that as no part of its answer.
    pub fn commentary(&self) -> &str {
        &self.commentary
    }

    /// The tokens that the response took, if it says.
    pub fn usage(&self) -> Option<Usage> {
        self.about.usage
    }

    /// The model that answered, if the response names it.
    pub fn model(&self) -> Option<&str> {
        self.about.model.as_deref()
    }

    /// The response's id, if it has one.
    pub fn id(&self) -> Option<&str> {
        self.about.id.as_deref()
    }

    /// The calls for the host to run, in order. Tools that the provider runs itself are not among them.
    ///
    /// If the turn was cut off, each is marked so that dispatching it runs nothing.
    pub fn calls(&self) -> Vec<Call> {
        let refusal = self.cut_off_reason();
        self.own_calls().map(|sent| refusal.iter().fold(sent.to_call(), Call::refused)).collect()
    }

    fn own_calls(&self) -> impl Iterator<Item = &SentCall> {
        self.calls.iter().filter(|call| call.unbound_item().is_none())
    }

    /// The type of an item that the provider wants answered and the [reply](Self::reply) does not answer:
    /// an `mcp_approval_request`, say, or a `shell_call` that is [bound](crate::ProviderTool::bound_to) to no tool.
    pub fn unanswered(&self) -> Option<&str> {
        self.calls.iter().find_map(SentCall::unbound_item).or(self.awaits.as_deref())
    }

    /// Whether a later choice or candidate has calls too. Only the first is read.
    pub fn has_unread_calls(&self) -> bool {
        self.has_unread_calls
    }

    /// Whether a token limit, a filter, a broken stream or a [fault](Self::fault) ended the turn before the model did.
    pub fn is_cut_off(&self) -> bool {
        self.ending.is_cut_off()
    }

    /// Why the turn was cut off, in the words the model is given.
    pub fn cut_off_reason(&self) -> Option<String> {
        self.ending.explanation()
    }

    /// Why a response that ended well has neither a call nor an answer, as when a call is written as text,
    /// and the likely cause.
    pub fn fault(&self) -> Option<String> {
        match &self.ending {
            Ending::Faulty(fault) => Some(fault.diagnosis()),
            Ending::Rejected(words) if self.calls.is_empty() => Some(quote(words)),
            _ => None,
        }
    }

    /// Whether the model or a filter declined the request, so that asking again is of no use.
    pub fn is_refused(&self) -> bool {
        matches!(self.ending, Ending::Refused(_))
    }

    /// Whether the conversation has filled the model's context window.
    pub fn is_window_full(&self) -> bool {
        matches!(self.ending, Ending::WindowFull(_))
    }

    /// What the provider adds to the reason for a cut-off, such as the category of a refusal.
    pub fn stop_details(&self) -> Option<&Value> {
        self.stop_details.as_ref()
    }

    /// Whether the model tried a call that nothing can run. A search for tools is answered with definitions.
    #[allow(dead_code, reason = "only the command line asks, and that is a feature")]
    pub(crate) fn lost_a_call(&self) -> bool {
        self.ending.blames_a_call() || self.unanswered().is_some_and(|item| !item.contains("search"))
    }

    pub(crate) fn ending(&self) -> &Ending {
        &self.ending
    }

    /// Whether the provider broke off a long turn, and goes on with it once it is sent back.
    pub fn is_paused(&self) -> bool {
        self.ending == Ending::Paused
    }

    /// The messages to append to the conversation: the assistant's turn, then the [results](Self::results).
    ///
    /// The turn differs from what was sent only where the API would refuse that: arguments that are no JSON
    /// object, or are past `argument_bytes`, become `{}`, a missing id is made up, and empty or half-made blocks are left out.
    pub fn reply(&self, records: &[Record]) -> Vec<Value> {
        let mut messages = self.echo.clone();
        messages.extend(self.results(records));
        messages
    }

    pub(crate) fn echo(&self) -> &[Value] {
        &self.echo
    }

    /// The results alone, for an API that keeps the history itself.
    ///
    /// Records are paired with calls by position, as ids go missing and repeat. Every call gets
    /// exactly one result; one without a record gets an error. A turn that was cut off before its
    /// first call is answered by a user message that says so.
    pub fn results(&self, records: &[Record]) -> Vec<Value> {
        self.answer(records, self.cut_off_reason().as_deref())
    }

    /// The reply to a turn of which nothing was run, for this reason.
    pub(crate) fn refusal(&self, reason: &str) -> Vec<Value> {
        self.echo.iter().cloned().chain(self.answer(&[], Some(reason))).collect()
    }

    fn answer(&self, records: &[Record], refusal: Option<&str>) -> Vec<Value> {
        let provider = self.dialect.provider();
        if self.own_calls().next().is_none() {
            return refusal.iter().map(|reason| provider.user(reason)).collect();
        }
        let unanswered = refusal.unwrap_or("No result was recorded for this call.");
        let mut takes = provider.takes();
        let answer = |(position, call)| match records.get(position) {
            Some(record) => Answer::of(call, record, &mut takes),
            None => Answer::error(call, unanswered),
        };
        let answers: Vec<_> = self.own_calls().enumerate().map(answer).collect();
        provider.results(&answers, self.model())
    }
}

/// Leaves out arguments and the echo, which may hold secrets that no schema has yet marked.
impl fmt::Debug for Turn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.calls.iter().map(|call| &call.name).collect();
        formatter
            .debug_struct("Turn")
            .field("dialect", &self.dialect)
            .field("text", &self.text)
            .field("calls", &names)
            .field("ending", &self.ending)
            .field("usage", &self.about.usage)
            .finish_non_exhaustive()
    }
}
