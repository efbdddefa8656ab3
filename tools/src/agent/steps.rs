//! The steps that an agent stores. Their keys and JSON are stored format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AgentError, Input};
use crate::RunError;
use crate::journal::History;

pub(super) const OPENING: &str = "agent/opening";

/// The key of the model's turn with this number, counted from 1.
pub(super) fn turn(number: u32) -> String {
    format!("agent/turn/{number}")
}

/// The first step of a run that a model drives.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Opening {
    #[serde(rename = "prompt")]
    input: StoredInput,
    /// The fingerprint of the messages that the host put before the input.
    pub history: String,
    /// Those messages. Format 1 has only their fingerprint.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Value>,
    /// How many turns the host had dispatched by itself.
    pub earlier_turns: u32,
    /// The conversation whose earlier runs come before the input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredInput {
    /// In format 1.
    Text(String),
    Parts(Input),
}

impl Opening {
    pub fn new(input: Input, messages: &[Value], earlier_turns: u32, conversation: Option<String>) -> Self {
        let (input, history) = (StoredInput::Parts(input), fingerprint(messages));
        Self { input, history, messages: messages.to_vec(), earlier_turns, conversation }
    }

    pub fn input(&self) -> Input {
        match &self.input {
            StoredInput::Text(text) => text.into(),
            StoredInput::Parts(input) => input.clone(),
        }
    }
}

pub(super) fn fingerprint(messages: &[Value]) -> String {
    crate::json::fingerprint(&[&crate::json::canonical(&messages.into())])
}

/// A step of a run that is not open here.
pub(super) fn read<T: DeserializeOwned>(history: &History, key: &str) -> Result<Option<T>, AgentError> {
    let unreadable = |_| RunError::Json(format!("step {key:?} of run `{}` is not an agent's", history.run));
    Ok(history.steps.get(key).map(|step| serde_json::from_str(&step.json).map_err(unreadable)).transpose()?)
}
