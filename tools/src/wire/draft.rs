//! What every dialect learns about a turn while reading it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::error::{ReadError, quote};
use super::object::Object;
use super::sequence::Sequence;
use crate::json::Tape;
use crate::{Call, Limits, json};

/// Deeper arguments are not echoed: inside a message they would pass serde_json's own limit,
/// and the turn could not be read back once stored.
const ECHOED_NESTING: usize = 100;

/// Builds one turn from a whole body, or from the events of a stream.
pub(crate) trait Assemble: Send + Sync {
    fn push(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError>;

    /// Adds the calls to the draft, and returns the messages that echo the turn.
    fn finish(self: Box<Self>, draft: &mut Draft) -> Vec<Value>;
}

pub(crate) struct Draft {
    pub text: String,
    pub calls: Vec<SentCall>,
    pub response_id: Option<String>,
    pub model: Option<String>,
    pub is_stream: bool,
    pub sequence: Sequence,
    ending: Option<Ending>,
    calls_opened: usize,
    limits: Limits,
}

/// A call as the model sent it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SentCall {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Pairs the call with its result where the API needs an id and got none it can use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stand_in_id: Option<String>,
    pub name: String,
    pub arguments: String,
    /// Stands for arguments past their limit, which are neither kept nor echoed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub too_long: Option<Call>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Ending {
    Complete,
    /// The provider wants the turn sent back so that the model can go on.
    Paused,
    /// A token limit, with the provider's word for it.
    OutOfRoom(String),
    /// Any other reason not to trust the turn, in the provider's word.
    Stopped(String),
    /// The response ended without saying why.
    Unfinished,
}

impl Draft {
    pub fn new(limits: Limits) -> Self {
        Self {
            text: String::new(),
            calls: Vec::new(),
            response_id: None,
            model: None,
            is_stream: false,
            sequence: Sequence::default(),
            ending: None,
            calls_opened: 0,
            limits,
        }
    }

    /// Counts a call as soon as it begins.
    pub fn open_call(&mut self) -> Result<(), ReadError> {
        self.calls_opened += 1;
        self.allow_calls(self.calls_opened)
    }

    pub fn allow_calls(&self, count: usize) -> Result<(), ReadError> {
        if count > self.limits.calls_per_turn {
            return Err(ReadError::limit("calls", "calls_per_turn", self.limits.calls_per_turn));
        }
        Ok(())
    }

    fn sent_call(&self, id: Option<String>, name: Option<String>, mut arguments: String) -> SentCall {
        let name = name.unwrap_or_default();
        let is_too_long = self.limits.check_arguments(&arguments).is_err();
        let too_long = is_too_long.then(|| Call::new(&*name, std::mem::take(&mut arguments)).within(&self.limits));
        SentCall { id, stand_in_id: None, name, arguments, too_long }
    }

    pub fn add_call(&mut self, id: Option<String>, name: Option<String>, arguments: String) -> SentCall {
        let call = self.sent_call(id, name, arguments);
        self.calls.push(call.clone());
        call
    }

    /// As [`add_call`](Self::add_call), for the APIs that refuse a result without an id.
    pub fn add_paired_call(&mut self, id: Option<String>, name: Option<String>, arguments: String) -> SentCall {
        let mut call = self.sent_call(id, name, arguments);
        if call.id.is_none() {
            let response: String = self.response_id.iter().flat_map(|id| id.chars()).take(256).collect();
            call.stand_in(&response, self.calls.len());
        }
        self.calls.push(call.clone());
        call
    }

    /// Notes a finish reason. A later one cannot make a cut-off turn whole again, only say that a call was lost.
    pub fn end(&mut self, ending: Ending) {
        if !self.ending.as_ref().is_some_and(Ending::is_cut_off) || ending.blames_a_call() {
            self.ending = Some(ending);
        }
    }

    pub fn ending(&self) -> &Ending {
        match &self.ending {
            Some(ending) => ending,
            None if self.is_stream => &Ending::Unfinished,
            None => &Ending::Complete,
        }
    }
}

impl SentCall {
    /// The id that the echo and the result carry.
    pub fn reply_id(&self) -> Option<&str> {
        self.stand_in_id.as_deref().or(self.id.as_deref())
    }

    /// Makes up an id of nine letters and digits, which is what the strictest API asks for.
    /// It is derived, not random, so that reading a response twice gives the same turn.
    pub fn stand_in(&mut self, seed: &str, position: usize) {
        let digest = json::fingerprint(&[seed, &position.to_string(), &self.name]);
        self.stand_in_id = Some(digest.chars().take(9).collect());
    }

    /// The arguments for a history. Servers refuse every later request over anything but an object.
    pub fn echoed_object(&self) -> Value {
        self.parsed().unwrap_or_else(|| Map::new().into())
    }

    /// As [`echoed_object`](Self::echoed_object), in the model's own spelling.
    pub fn echoed_text(&self) -> &str {
        self.parsed().map_or("{}", |_| &self.arguments)
    }

    fn parsed(&self) -> Option<Value> {
        Tape::validate(&self.arguments).ok()?;
        let value = serde_json::from_str::<Value>(&self.arguments).ok();
        value.filter(|value| value.is_object() && nests_within(value, ECHOED_NESTING))
    }
}

fn nests_within(value: &Value, levels: usize) -> bool {
    let fits = |inner| nests_within(inner, levels - 1);
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(fits),
        Value::Object(members) => levels > 0 && members.values().all(fits),
        _ => true,
    }
}

impl Ending {
    /// Sorts a finish reason. One that is in neither list stops the calls.
    pub fn sort(reason: String, complete: &[&str], out_of_room: &[&str]) -> Self {
        if complete.contains(&reason.as_str()) {
            Self::Complete
        } else if out_of_room.contains(&reason.as_str()) {
            Self::OutOfRoom(reason)
        } else {
            Self::Stopped(reason)
        }
    }

    pub fn is_cut_off(&self) -> bool {
        !matches!(self, Self::Complete | Self::Paused)
    }

    /// Whether the provider stopped over a call, which it then often leaves out.
    pub fn blames_a_call(&self) -> bool {
        let Self::Stopped(reason) = self else { return false };
        let reason = reason.to_ascii_lowercase();
        ["call", "tool", "malformed", "schema"].iter().any(|word| reason.contains(word))
    }

    /// What the model is told about a turn that was cut off.
    pub fn explanation(&self) -> Option<String> {
        match self {
            Self::Complete | Self::Paused => None,
            Self::OutOfRoom(reason) => Some(format!(
                "The response was cut off at the token limit ({}), so no call in it was run. \
                 Try again with less: shorter text, fewer calls or smaller arguments.",
                quote(reason)
            )),
            Self::Stopped(reason) => {
                Some(format!("The response was cut off by the provider ({}), so no call in it was run.", quote(reason)))
            }
            Self::Unfinished => Some(
                "The response was cut off before its end arrived, so no call in it was run. \
                 Send it again."
                    .to_owned(),
            ),
        }
    }
}

/// The message with these blocks, or none if there are none: APIs refuse an empty one.
pub(crate) fn assistant_message(blocks: Vec<Value>) -> Vec<Value> {
    if blocks.is_empty() { Vec::new() } else { vec![json!({"role": "assistant", "content": blocks})] }
}
