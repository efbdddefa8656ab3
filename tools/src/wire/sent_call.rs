//! A call as the model sent it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::meter::Meter;
use crate::json::{Tape, nests_deeper};
use crate::{Call, json};

/// Deeper arguments are not echoed: inside a message they would pass serde_json's own limit,
/// and the turn could not be read back once stored.
const ECHOED_NESTING: usize = 100;

/// What the harmony format puts after a recipient, and some servers leave in the name.
const HARMONY_WORDS: [&str; 10] = [
    "<|channel|>",
    "<|constrain|>",
    "<|message|>",
    "<|call|>",
    "<|end|>",
    "commentary",
    "analysis",
    "final",
    "json",
    " ",
];

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    #[serde(default, skip_serializing_if = "Form::is_function")]
    pub form: Form,
    /// The tool of ours that the provider's own is bound to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Members that the result must repeat.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub carried: Map<String, Value>,
    /// The provider reads the result as JSON.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wants_json: bool,
    /// Why it must not run, as when its tool was not among those of the request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Form {
    #[default]
    Function,
    /// The arguments are plain text.
    Freeform,
    /// An item of this type, from a tool that the provider defines. It is ours to answer only once it is bound.
    Item(String),
}

impl Form {
    pub fn is_function(&self) -> bool {
        *self == Self::Function
    }
}

impl SentCall {
    pub fn new(id: Option<String>, name: Option<String>, arguments: String) -> Self {
        Self { id, name: name.map(without_harmony).unwrap_or_default(), arguments, ..Self::default() }
    }

    /// The type of the item, if nothing of ours answers it.
    pub fn unbound_item(&self) -> Option<&str> {
        match (&self.form, &self.tool) {
            (Form::Item(kind), None) => Some(kind),
            _ => None,
        }
    }

    pub fn to_call(&self) -> Call {
        let call = match (&self.too_long, &self.form) {
            (Some(call), _) => call.clone(),
            (None, Form::Freeform) => Call::freeform(&*self.name, &*self.arguments),
            (None, _) => Call::new(&*self.name, &*self.arguments),
        };
        let call = self.tool.iter().fold(call, |call, tool| call.with_name(tool));
        let call = self.refusal.iter().fold(call, Call::refused);
        self.id.iter().fold(call, |call, id| call.with_id(id))
    }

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
    pub fn echoed_object(&self, meter: &mut Meter) -> Value {
        match self.form {
            Form::Freeform => Value::from_iter([("input", &*self.arguments)]),
            _ => meter.value_or_empty(self.echoed_text()),
        }
    }

    /// As [`echoed_object`](Self::echoed_object), in the model's own spelling.
    pub fn echoed_text(&self) -> &str {
        let text = &self.arguments;
        let is_object = text.trim_start().starts_with('{') && Tape::validate(text).is_ok();
        if is_object && !nests_deeper(text, ECHOED_NESTING) { text } else { "{}" }
    }
}

fn without_harmony(mut name: String) -> String {
    let Some(end) = name.find("<|").filter(|end| *end > 0) else { return name };
    let mut rest = &name[end..];
    while let Some(after) = HARMONY_WORDS.iter().find_map(|word| rest.strip_prefix(word)) {
        rest = after;
    }
    if rest.is_empty() {
        name.truncate(name[..end].trim_end().len());
    }
    name
}
