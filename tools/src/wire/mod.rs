//! Reading a model's response and writing the reply, in each provider's format.
//!
//! [`Turn::read`] takes a whole body or a saved stream, and [`StreamReader`] takes one in pieces.
//! Both give a [`Turn`]: the calls to dispatch and, once they have records, the messages to append
//! to the conversation.

mod answer;
mod anthropic;
mod bedrock;
mod draft;
mod error;
mod format;
mod frames;
mod gemini;
mod json_path;
mod mcp;
mod object;
mod ollama;
mod openai_chat;
mod openai_deltas;
mod openai_responses;
mod reader;
mod recognise;
mod sequence;
mod strays;
mod turn;

pub(crate) use error::quote;
pub use error::{ReadError, ReadErrorKind};
pub use reader::StreamReader;
pub use turn::Turn;
