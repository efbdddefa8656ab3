//! AG-UI 1.0.

mod history;
mod read;
mod write;

use serde_json::Value;

use super::protocol::{Posted, Protocol, Writer};
use super::refusal::Refusal;
use crate::agent::Input;

pub(super) struct AgUi;

impl Protocol for AgUi {
    fn read(&self, body: &[u8]) -> Result<Posted, Refusal> {
        read::request(body)
    }

    fn writer(&self, chat: &str, message: &str) -> Box<dyn Writer> {
        Box::new(write::Events::new(write::Ids { thread: chat.to_owned(), run: message.to_owned() }, message))
    }

    fn messages(&self, message: &str, input: &Input, reply: Vec<Value>) -> Vec<Value> {
        [history::user(message, input)].into_iter().chain(history::reply(&reply)).collect()
    }
}
