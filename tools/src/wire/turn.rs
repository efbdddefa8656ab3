//! One response of a model, and the reply to it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::answer::Answer;
use super::draft::{Draft, Ending, SentCall};
use super::{ReadError, StreamReader};
use crate::{Call, Dialect, Limits, Record};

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
pub struct Turn {
    dialect: Dialect,
    text: String,
    calls: Vec<SentCall>,
    ending: Ending,
    echo: Vec<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    model: Option<String>,
}

impl Turn {
    /// Reads a whole body or a saved stream. Of several choices or candidates, it takes the first.
    ///
    /// # Errors
    ///
    /// The body is a provider's error, is in another dialect, is broken, holds two responses, or passes a limit.
    /// Bad arguments are none of these: they fail their own call when it is dispatched.
    pub fn read(dialect: Dialect, body: &[u8], limits: &Limits) -> Result<Self, ReadError> {
        let mut reader = StreamReader::new(dialect, limits);
        reader.feed(body)?;
        reader.finish()
    }

    /// A turn that no provider sent: one from a scripted model, or another provider's, carried over.
    ///
    /// An id that `dialect` would refuse is replaced, in the echo and the result alike.
    pub fn from_calls(dialect: Dialect, text: &str, calls: impl IntoIterator<Item = Call>) -> Self {
        let provider = dialect.provider();
        let sent = calls.into_iter().enumerate().map(|(position, call)| {
            let mut sent = SentCall {
                id: call.id().filter(|id| !id.is_empty()).map(str::to_owned),
                stand_in_id: None,
                name: call.name().to_owned(),
                arguments: call.arguments().to_owned(),
                too_long: call.why_omitted().is_some().then(|| call.clone()),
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
            echo: if is_empty { Vec::new() } else { provider.assistant(text, &calls) },
            calls,
            ending: Ending::Complete,
            model: None,
        }
    }

    pub(super) fn new(dialect: Dialect, draft: Draft, echo: Vec<Value>) -> Self {
        Self { dialect, ending: draft.ending().clone(), text: draft.text, calls: draft.calls, echo, model: draft.model }
    }

    /// The dialect of the turn and of its reply.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// What the model wrote for the user, without its reasoning.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The function calls, in order. Tools that the provider runs itself are not among them.
    ///
    /// If the turn was cut off, each is marked so that dispatching it runs nothing.
    pub fn calls(&self) -> Vec<Call> {
        let refusal = self.cut_off_reason();
        let calls = self.calls.iter().map(|sent| {
            let mut call = sent.too_long.clone().unwrap_or_else(|| Call::new(&*sent.name, &*sent.arguments));
            if let Some(id) = &sent.id {
                call = call.with_id(id.as_str());
            }
            if let Some(refusal) = &refusal {
                call = call.refused(refusal.as_str());
            }
            call
        });
        calls.collect()
    }

    /// Whether a token limit, a filter or a broken stream ended the turn before the model did.
    pub fn is_cut_off(&self) -> bool {
        self.ending.is_cut_off()
    }

    /// Why the turn was cut off, in the words the model is given.
    pub fn cut_off_reason(&self) -> Option<String> {
        self.ending.explanation()
    }

    /// Whether the provider says that the model tried a call which it could not pass on.
    #[cfg(feature = "cli")]
    pub(crate) fn lost_a_call(&self) -> bool {
        self.ending.blames_a_call()
    }

    /// Whether the provider broke off a long turn, and goes on with it once it is sent back.
    pub fn is_paused(&self) -> bool {
        self.ending == Ending::Paused
    }

    /// The messages to append to the conversation: the [echo](Self::echo), then the
    /// [results](Self::results).
    pub fn reply(&self, records: &[Record]) -> Vec<Value> {
        let mut messages = self.echo.clone();
        messages.extend(self.results(records));
        messages
    }

    /// The assistant's turn, as it must stand in the history.
    ///
    /// It differs from what was sent only where the API would refuse that: arguments that are no JSON
    /// object, or are past `argument_bytes`, become `{}`, a missing id is made up, and empty or half-made blocks are left out.
    pub fn echo(&self) -> &[Value] {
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
        if self.calls.is_empty() {
            return refusal.iter().map(|reason| provider.user(reason)).collect();
        }
        let unanswered = refusal.unwrap_or("No result was recorded for this call.");
        let answer = |(position, call)| match records.get(position) {
            Some(record) => Answer::of(call, record),
            None => Answer::error(call, unanswered),
        };
        let answers: Vec<_> = self.calls.iter().enumerate().map(answer).collect();
        provider.results(&answers, self.model.as_deref())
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
            .finish_non_exhaustive()
    }
}
