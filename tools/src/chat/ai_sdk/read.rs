//! Reads the last message of a request.

use http::StatusCode;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::write::{Chunks, State, reply_id};
use crate::chat::protocol::{Given, Posted, Seen, Standing, Supplied, View};
use crate::chat::protocol::{attachment, checked_id, input_of, parse, place_in};
use crate::chat::refusal::Refusal;
use crate::{Decision, Part, Slot, ToolError};

#[derive(Deserialize)]
struct Request<'a> {
    id: String,
    #[serde(default, borrow)]
    messages: Vec<&'a RawValue>,
    /// Clients that leave the history to the server send only this.
    #[serde(borrow)]
    message: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Message {
    id: String,
    role: String,
    parts: Vec<MessagePart>,
    #[serde(default)]
    metadata: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct MessagePart {
    r#type: String,
    text: String,
    media_type: String,
    filename: Option<String>,
    url: String,
    tool_call_id: String,
    state: String,
    provider_executed: Option<bool>,
    output: Value,
    error_text: Option<String>,
    approval: Option<Approval>,
}

#[derive(Deserialize)]
struct Approval {
    id: String,
    approved: Option<bool>,
    reason: Option<String>,
}

/// The assistant's message, if it is the last.
struct Reply(Option<Message>);

pub(super) fn request(body: &[u8]) -> Result<Posted, Refusal> {
    let Request { id: chat, messages, message } = parse(body)?;
    let last = message.or(messages.last().copied()).ok_or_else(|| Refusal::malformed("`messages` is empty"))?;
    let last: Message = parse(last.get().as_bytes())
        .map_err(|it| Refusal::malformed(format_args!("the last message: {}", it.message)))?;
    match last.role.as_str() {
        "assistant" => Ok(Posted { chat, message: None, view: Box::new(Reply(Some(last))) }),
        "user" => {
            let input = input_of(last.parts.into_iter().filter_map(users_part))?;
            Ok(Posted { chat, message: Some((checked_id("message", last.id)?, input)), view: Box::new(Reply(None)) })
        }
        _ => Err(Refusal::malformed("the last message is neither the user's nor the assistant's")),
    }
}

fn users_part(part: MessagePart) -> Option<Result<Part, Refusal>> {
    let content = || Some(part.url.strip_prefix("data:")?.split_once(";base64,")?.1);
    match part.r#type.as_str() {
        "text" => Some(Ok(Part::Text(part.text))),
        "file" => Some(attachment(part.filename, part.media_type, content())),
        _ => None,
    }
}

impl View for Reply {
    fn of(self: Box<Self>, message: &str) -> Result<Standing, Refusal> {
        let (mut answers, mut seen, mut writer) = (Vec::new(), Seen::default(), Chunks::new(message));
        let Some(reply) = self.0 else { return Ok(Standing { answers, seen, writer: Box::new(writer) }) };
        if reply.id != reply_id(message) {
            return Err(Refusal::new(
                StatusCode::CONFLICT,
                "stale",
                "This is not the chat's latest reply. Please reload.",
            ));
        }
        seen.turns = reply.metadata["turns"].as_u64().and_then(|turns| turns.try_into().ok()).unwrap_or(0);
        for part in reply.parts {
            if part.r#type == "step-start" {
                writer.had_step();
            }
            let Some(slot) = place_in::<Slot>(message, &part.tool_call_id) else { continue };
            let id = part.tool_call_id.clone();
            let state = state_of(part, slot, &mut answers);
            if state != State::Streaming {
                seen.turns = seen.turns.max(slot.iteration());
                *seen.calls.entry(slot).or_insert(true) &= state == State::Done;
            }
            writer.had_call(slot, id, state);
        }
        writer.turns = seen.turns;
        Ok(Standing { answers, seen, writer: Box::new(writer) })
    }
}

/// The server marks every call as its own, but for one that it has put to the browser.
fn state_of(part: MessagePart, slot: Slot, answers: &mut Vec<Given>) -> State {
    let mut answered = |given, is_denied| {
        answers.push(given);
        State::Answered { is_denied }
    };
    match (part.state.as_str(), part.approval, part.provider_executed != Some(true)) {
        ("input-streaming", ..) => State::Streaming,
        ("input-available", _, true) => State::Asked(None),
        ("input-available", ..) => State::Running,
        ("approval-requested", Some(approval), _) => State::Asked(Some(approval.id)),
        ("approval-responded", Some(Approval { id, approved: Some(approved), reason }), _) => {
            let reason = reason.unwrap_or_else(|| "the user said no".to_owned());
            let decision = if approved { Decision::Approve } else { Decision::Deny(reason) };
            answered(Given::Decision(id, decision.into()), !approved)
        }
        ("output-available", _, true) => answered(Given::Result(slot, Supplied::Json(part.output)), false),
        ("output-error", _, true) => {
            let error = ToolError::failed(part.error_text.unwrap_or_default());
            answered(Given::Result(slot, Supplied::Error(error)), false)
        }
        ("output-available" | "output-error" | "output-denied", ..) => State::Done,
        _ => State::Running,
    }
}
