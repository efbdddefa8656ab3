//! What each protocol supplies, and what they share.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::refusal::Refusal;
use crate::agent::Input;
use crate::wire::Usage;
use crate::{Answer, Document, Media, Part, Slot, ToolError, Wait};

const LONGEST_ID: usize = 128;

pub(super) trait Protocol: Send + Sync {
    fn read(&self, body: &[u8]) -> Result<Posted, Refusal>;

    /// A writer for a browser that has nothing of the reply to this message.
    fn writer(&self, chat: &str, message: &str) -> Box<dyn Writer>;

    /// A user's message and the reply that a writer's events make, as the browser would hold them.
    fn messages(&self, message: &str, input: &Input, reply: Vec<Value>) -> Vec<Value>;

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// What follows the last event of a stream.
    fn trailer(&self) -> &'static str {
        ""
    }
}

/// All that is taken from a request.
pub(super) struct Posted {
    pub chat: String,
    /// The last message, with its id, if it is the user's.
    pub message: Option<(String, Input)>,
    pub view: Box<dyn View>,
}

/// The browser's copy of the chat. It decides what the browser is sent, and nothing else.
pub(super) trait View: Send {
    /// Reads what it has of the reply to this message.
    fn of(self: Box<Self>, message: &str) -> Result<Standing, Refusal>;

    /// The events that tell of a refusal, where the protocol does not leave that to HTTP.
    fn refusal(&self) -> Option<Refuse> {
        None
    }

    /// The waits that it gives up, so as to send a new message.
    fn cancelled(&self) -> Vec<String> {
        Vec::new()
    }
}

pub(super) type Refuse = Box<dyn Fn(&Refusal) -> Vec<Value> + Send>;

pub(super) struct Standing {
    pub answers: Vec<Given>,
    pub seen: Seen,
    pub writer: Box<dyn Writer>,
}

pub(super) enum Given {
    /// For the approval with this id.
    Decision(String, Answer),
    /// For the call at this slot, whose wait is the one that is open there.
    Result(Slot, Supplied),
}

pub(super) enum Supplied {
    Json(Value),
    /// JSON or plain text, as the wait's schema has it.
    Text(String),
    Error(ToolError),
}

/// What a browser has of one reply.
#[derive(Default)]
pub(super) struct Seen {
    pub turns: u32,
    /// What it has of the last of those turns, where it may have left in the middle.
    pub last_text: Option<String>,
    /// Each call, and whether it has its result.
    pub calls: BTreeMap<Slot, bool>,
}

/// What a browser is told, each thing once.
pub(super) enum Update {
    Turn(u32),
    Text(String),
    Reasoning(String),
    Arguments { slot: Slot, tool: String, text: String },
    Called { slot: Slot, tool: String, arguments: Value },
    Progress(Slot, Value),
    Result(Slot, Result<Value, String>),
    End(End, Usage),
}

pub(super) enum End {
    Answered,
    /// For the browser to answer these, and for so many others.
    Waiting(Vec<Wait>, usize),
    Cancelled,
    Failed(Refusal),
}

pub(super) trait Writer: Send {
    fn begin(&mut self, events: &mut Vec<Value>);
    fn write(&mut self, update: Update, events: &mut Vec<Value>);
}

pub(super) fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Refusal> {
    let mut json = serde_json::Deserializer::from_slice(body);
    let parsed = serde_path_to_error::deserialize(&mut json).map_err(Refusal::malformed)?;
    json.end().map(|()| parsed).map_err(Refusal::malformed)
}

/// Without a slash, so that no two lists of ids join to one run's id.
pub(super) fn checked_id(what: &str, id: String) -> Result<String, Refusal> {
    match (1..=LONGEST_ID).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'/') {
        true => Ok(id),
        false => {
            Err(Refusal::malformed(format!("a {what}'s id has 1 to {LONGEST_ID} visible ASCII characters, and no `/`")))
        }
    }
}

/// The id of a call or a turn in the reply to `message`. A copy, counted from 0, is for a browser that has the id in use.
pub(super) fn id_of(message: &str, place: impl std::fmt::Display, copy: usize) -> String {
    if copy == 0 { format!("{message}:{place}") } else { format!("{message}:{place}#{copy}") }
}

pub(super) fn place_in<T: std::str::FromStr>(message: &str, id: &str) -> Option<T> {
    id.strip_prefix(message)?.strip_prefix(':')?.split('#').next()?.parse().ok()
}

/// A file of the user's. Only its bytes are taken: a URL would have the server or the provider fetch it.
pub(super) fn attachment(name: Option<String>, media_type: String, base64: Option<&str>) -> Result<Part, Refusal> {
    let base64 = base64.ok_or_else(|| Refusal::malformed("send a file's content in base64, and not a link to it"))?;
    let (is_image, media) = (media_type.starts_with("image/"), Media::from_base64(media_type, base64));
    Ok(if is_image { Part::Image(media) } else { Part::Document(Document::new(name.unwrap_or("file".into()), media)) })
}

pub(super) fn input_of(parts: impl IntoIterator<Item = Result<Part, Refusal>>) -> Result<Input, Refusal> {
    parts.into_iter().try_fold(Input::default(), |input, part| Ok(input.part(part?)))
}
