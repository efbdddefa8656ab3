//! A call's arguments as the client wrote them.
//!
//! The protocol layer parses a whole message at once. That rounds long integers, hides repeated keys,
//! and loses a message with deep nesting or half a surrogate pair. So the runtime gets the text.

use std::borrow::Cow;
use std::sync::Arc;

use http::request::Parts;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::request::Request;

#[derive(Clone)]
pub(super) struct WrittenArguments(pub Arc<str>);

impl WrittenArguments {
    pub fn of(request: &Request) -> Option<&Self> {
        request.extensions.get().or_else(|| request.extensions.get::<Parts>()?.extensions.get())
    }
}

#[derive(Deserialize)]
struct Message<'a> {
    method: String,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow, deserialize_with = "present")]
    arguments: &'a str,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'de str, D::Error> {
    <&RawValue>::deserialize(deserializer).map(RawValue::get)
}

/// The message as the protocol layer should see it and, if it is a call, its arguments.
pub(super) fn split(message: &[u8], argument_bytes: usize) -> (Cow<'_, [u8]>, Option<WrittenArguments>) {
    let call = serde_json::from_slice::<Message<'_>>(message).ok().filter(|message| message.method == "tools/call");
    let Some(text) = call.map(|call| call.params.arguments) else { return (message.into(), None) };
    let with_stand_in = |stand_in: &[u8]| {
        let (before, rest) = message.split_at(text.as_ptr().addr() - message.as_ptr().addr());
        Cow::from([before, stand_in, &rest[text.len()..]].concat())
    };
    if !text.starts_with('{') && text != "null" {
        // The protocol layer refuses what is no object, and would quote it, secrets and all.
        return (with_stand_in(b"[]"), None);
    }
    let arguments = Some(WrittenArguments(if text == "null" { "{}" } else { text }.into()));

    // The brackets stand for the two levels that the message adds.
    let is_harmless = text.len() <= argument_bytes
        && serde_json::from_str::<Value>(&format!("[[{text}]]")).is_ok_and(|nested| nested[0][0].is_object());
    (if is_harmless { message.into() } else { with_stand_in(b"{}") }, arguments)
}

pub(super) fn is_initialize(message: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Named {
        method: String,
    }
    serde_json::from_slice(message).is_ok_and(|Named { method }| method == "initialize")
}
