//! The messages of a run, and the part of them that fits a request.
//!
//! Adding a turn costs only its own size, and a request that leaves nothing out borrows them all.

use std::borrow::Cow;

use serde_json::Value;

use crate::Dialect;
use crate::wire::Turn;

/// On the safe side for English and JSON.
const BYTES_IN_A_TOKEN: u64 = 3;
/// About what providers count for a picture or a page.
const ATTACHMENT_BYTES: u64 = 1600 * BYTES_IN_A_TOKEN;

pub(super) struct Messages {
    dialect: Dialect,
    all: Vec<Value>,
    /// The estimated tokens of all messages before each one, and then of all.
    tokens_before: Vec<u64>,
    /// Where a request may begin: at each user's message, of which the last is the run's input.
    starts: Vec<usize>,
    /// Where each of the run's turns begins.
    turns: Vec<usize>,
    /// How many of each are left out. These only grow, so that a provider's cache keeps serving.
    starts_left_out: usize,
    turns_left_out: usize,
}

impl Messages {
    pub fn new(dialect: Dialect, earlier: Vec<Value>, input: Value) -> Self {
        let later_starts = (1..earlier.len()).filter(|at| is_from_the_user(&earlier[*at]));
        let mut starts: Vec<_> = [0].into_iter().chain(later_starts).chain([earlier.len()]).collect();
        starts.dedup();
        let (all, turns, starts_left_out, turns_left_out) = Default::default();
        let mut messages =
            Self { dialect, all, tokens_before: vec![0], starts, turns, starts_left_out, turns_left_out };
        messages.extend(earlier.into_iter().chain([input]));
        messages
    }

    /// Adds a turn of the model with its results.
    pub fn add_turn(&mut self, reply: Vec<Value>) {
        self.turns.push(self.all.len());
        self.extend(reply);
    }

    fn extend(&mut self, messages: impl IntoIterator<Item = Value>) {
        for message in messages {
            self.tokens_before.push(self.tokens_before[self.all.len()] + estimate(&message));
            self.all.push(message);
        }
    }

    pub fn all(&self) -> &[Value] {
        &self.all
    }

    pub fn into_all(self) -> Vec<Value> {
        self.all
    }

    /// The places of the messages that are kept: up to the input, and then the turns.
    fn kept(&self) -> [std::ops::Range<usize>; 2] {
        let turn = |number: usize| self.turns.get(number).copied().unwrap_or(self.all.len());
        [self.starts[self.starts_left_out]..turn(0), turn(self.turns_left_out)..self.all.len()]
    }

    /// An estimate for those that are kept.
    pub fn tokens(&self) -> u64 {
        self.kept().iter().map(|kept| self.tokens_before[kept.end] - self.tokens_before[kept.start]).sum()
    }

    /// Leaves out the oldest exchanges and then the oldest turns, but never the input or the last turn.
    /// It makes more room than is needed, so that the next requests begin alike.
    pub fn trim_to(&mut self, room: u64) {
        if self.tokens() <= room {
            return;
        }
        while self.tokens() > room / 4 * 3 && self.starts_left_out + 1 < self.starts.len() {
            self.starts_left_out += 1;
        }
        if self.tokens() <= room {
            return;
        }
        while self.tokens() > room / 4 * 3 && self.turns_left_out + 1 < self.turns.len() {
            self.turns_left_out += 1;
        }
    }

    /// Leaves out the older half of the earlier exchanges. Says whether there were any.
    pub fn halve_earlier(&mut self) -> bool {
        let earlier = self.starts.len() - 1 - self.starts_left_out;
        self.starts_left_out += earlier.div_ceil(2);
        earlier > 0
    }

    pub fn to_send(&self) -> Cow<'_, [Value]> {
        let [head, turns] = self.kept();
        if self.turns_left_out == 0 {
            return self.all[head.start..].into();
        }
        let note = format!("[My first {} turns and their results are left out here, for room.]", self.turns_left_out);
        let gap = aside(self.dialect, &note).into_iter().chain([self.dialect.user_message("Go on.")]);
        self.all[head].iter().cloned().chain(gap).chain(self.all[turns].iter().cloned()).collect()
    }
}

/// A remark in the assistant's name. Several APIs insist that the two sides take turns.
pub(super) fn aside(dialect: Dialect, text: &str) -> Vec<Value> {
    Turn::from_calls(dialect, text, []).reply(&[])
}

/// Several dialects send results in the user's name.
fn is_from_the_user(message: &Value) -> bool {
    let mut blocks = ["content", "parts"].into_iter().filter_map(|key| message[key].as_array()).flatten();
    let is_result = |block: &Value| {
        block["type"] == "tool_result"
            || ["toolResult", "functionResponse", "function_response"].iter().any(|key| block.get(key).is_some())
    };
    message["role"] == "user" && !blocks.any(is_result)
}

/// The tokens that a message or a definition is likely to take at most.
pub(super) fn estimate(value: &Value) -> u64 {
    bytes(value, false).div_ceil(BYTES_IN_A_TOKEN)
}

pub(super) fn estimate_text(text: &str) -> u64 {
    (text.len() as u64).div_ceil(BYTES_IN_A_TOKEN)
}

fn bytes(value: &Value, may_be_encoded: bool) -> u64 {
    let holds_media = |key: &str| matches!(key, "data" | "bytes" | "url" | "image_url" | "file_data" | "images");
    match value {
        Value::String(text) if may_be_encoded && !text.bytes().take(256).any(|byte| byte == b' ') => {
            ATTACHMENT_BYTES.min(text.len() as u64)
        }
        Value::String(text) => text.len() as u64,
        Value::Array(items) => items.iter().map(|item| bytes(item, may_be_encoded) + 1).sum(),
        Value::Object(members) => members.iter().map(|(key, it)| key.len() as u64 + bytes(it, holds_media(key))).sum(),
        _ => BYTES_IN_A_TOKEN,
    }
}
