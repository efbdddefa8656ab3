//! All that is particular to a provider: its tool list, its responses, the replies to them, and its endpoint.
//!
//! To add one, write a module that implements [`Provider`], and give its [`Dialect`] a line below.

mod anthropic;
mod bedrock;
pub(crate) mod contract;
pub(crate) mod endpoint;
mod gemini;
pub(crate) mod mcp;
mod ollama;
mod openai;
mod openai_chat;
mod openai_responses;

use serde_json::Value;

use self::contract::Provider;
use crate::Dialect;

impl Dialect {
    pub(crate) fn provider(self) -> &'static dyn Provider {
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
        self.provider().user(text)
    }
}
