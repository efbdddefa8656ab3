//! What each dialect provides.

use serde_json::{Value, json};

use super::answer::Answer;
use super::draft::{Draft, SentCall};
use super::error::ReadError;
use super::object::Object;
use super::{anthropic, bedrock, gemini, mcp, ollama, openai_chat, openai_responses};
use crate::Dialect;

pub(super) trait Format {
    /// What marks a response in this dialect, for the error that says it is missing.
    fn landmark(&self) -> &'static str;

    fn assembler(&self) -> Box<dyn Assemble>;

    /// The assistant's turn as this API would have sent it.
    fn assistant(&self, text: &str, calls: &[SentCall]) -> Vec<Value>;

    /// The messages that carry the results, of which there is at least one.
    fn results(&self, answers: &[Answer<'_>], model: Option<&str>) -> Vec<Value>;

    fn user(&self, text: &str) -> Value {
        json!({"role": "user", "content": text})
    }

    /// Whether the API takes this id in a history.
    fn accepts_id(&self, _id: &str) -> bool {
        true
    }
}

/// Builds one turn from a whole body, or from the events of a stream.
pub(super) trait Assemble: Send + Sync {
    fn push(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError>;

    /// Adds the calls to the draft, and returns the messages that echo the turn.
    fn finish(self: Box<Self>, draft: &mut Draft) -> Vec<Value>;
}

impl Dialect {
    pub(super) fn format(self) -> &'static dyn Format {
        match self {
            Self::OpenAiChat => &openai_chat::OpenAiChat,
            Self::OpenAiResponses => &openai_responses::OpenAiResponses,
            Self::Anthropic => &anthropic::Anthropic,
            Self::Gemini => &gemini::Gemini,
            Self::Bedrock => &bedrock::Bedrock,
            Self::Ollama => &ollama::Ollama,
            Self::Mcp => &mcp::Mcp,
        }
    }

    /// A message from the user, for a conversation in this dialect.
    pub fn user_message(self, text: &str) -> Value {
        self.format().user(text)
    }
}

/// The message with these blocks, or none if there are none: APIs refuse an empty one.
pub(super) fn assistant_message(blocks: Vec<Value>) -> Vec<Value> {
    if blocks.is_empty() { Vec::new() } else { vec![json!({"role": "assistant", "content": blocks})] }
}

/// Whether `id` has at most `length` characters, each a letter, a digit or one of `marks`.
pub(super) fn is_plain_id(id: &str, length: usize, marks: &str) -> bool {
    id.len() <= length && id.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}
