//! The Vercel AI SDK's UI message stream, as versions 6 and 7 of `ai` read it.

mod history;
mod read;
mod write;

use serde_json::Value;

use super::protocol::{Posted, Protocol, Writer};
use super::refusal::Refusal;
use crate::agent::Input;

pub(super) struct AiSdk;

impl Protocol for AiSdk {
    fn read(&self, body: &[u8]) -> Result<Posted, Refusal> {
        read::request(body)
    }

    fn writer(&self, _chat: &str, message: &str) -> Box<dyn Writer> {
        Box::new(write::Chunks::new(message))
    }

    fn messages(&self, message: &str, input: &Input, reply: Vec<Value>) -> Vec<Value> {
        vec![history::user(message, input), history::assistant(reply)]
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("x-vercel-ai-ui-message-stream", "v1")]
    }

    fn trailer(&self) -> &'static str {
        "data: [DONE]\n\n"
    }
}
