//! Reads a request's last user message, what follows it, and its answers to interrupts.

use serde::Deserialize;
use serde_json::Value;

use super::write::{Events, Ids, result_id};
use crate::chat::protocol::{Given, Posted, Refuse, Seen, Standing, Supplied, View};
use crate::chat::protocol::{attachment, checked_id, input_of, parse, place_in};
use crate::chat::refusal::Refusal;
use crate::{Answer, Decision, Part, Slot, ToolError};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    thread_id: String,
    run_id: String,
    messages: Vec<Message>,
    resume: Option<Vec<Resume>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    id: String,
    role: String,
    #[serde(default)]
    content: Value,
    tool_calls: Option<Vec<ToolCall>>,
    tool_call_id: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resume {
    interrupt_id: String,
    status: Status,
    payload: Option<Payload>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Status {
    Resolved,
    Cancelled,
}

/// A key that is misspelt must not turn an edit into a plain yes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Payload {
    approved: bool,
    edited_args: Option<Value>,
    reason: Option<String>,
}

struct Thread {
    ids: Ids,
    messages: Vec<Message>,
    resume: Vec<Resume>,
}

pub(super) fn request(body: &[u8]) -> Result<Posted, Refusal> {
    let Request { thread_id, run_id, messages, resume } = parse(body)?;
    let message = match messages.last().filter(|last| last.role == "user") {
        Some(last) => Some((checked_id("message", last.id.clone())?, input_of(parts_of(&last.content))?)),
        None => None,
    };
    let thread =
        Thread { ids: Ids { thread: thread_id.clone(), run: run_id }, messages, resume: resume.unwrap_or_default() };
    Ok(Posted { chat: thread_id, message, view: Box::new(thread) })
}

fn parts_of(content: &Value) -> Vec<Result<Part, Refusal>> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let part = |part: &Value| match (part["type"].as_str(), text(&part["text"]), &part["source"]) {
        (Some("text"), Some(text), _) => Ok(Part::Text(text)),
        (Some("image" | "document"), _, source) => {
            let base64 = source["value"].as_str().filter(|_| source["type"] == "data");
            attachment(text(&part["metadata"]["filename"]), text(&source["mimeType"]).unwrap_or_default(), base64)
        }
        _ => Err(Refusal::malformed("a message's content is text, or a list of texts, images and documents")),
    };
    match content {
        Value::String(text) => vec![Ok(Part::Text(text.clone()))],
        Value::Array(parts) => parts.iter().map(part).collect(),
        _ => vec![part(&Value::Null)],
    }
}

impl Resume {
    fn into_answer(self) -> Result<Given, Refusal> {
        let answer = match (self.status, self.payload) {
            (Status::Cancelled, _) => Answer::cancel("the user gave no answer"),
            (_, Some(Payload { approved: true, edited_args, .. })) => {
                edited_args.map_or(Decision::Approve, Decision::ApproveWith).into()
            }
            (_, Some(Payload { reason, .. })) => Decision::Deny(reason.unwrap_or("the user said no".into())).into(),
            (_, None) => return Err(Refusal::malformed("a resolved interrupt needs a `payload` with `approved`")),
        };
        Ok(Given::Decision(self.interrupt_id, answer))
    }
}

impl View for Thread {
    fn of(self: Box<Self>, message: &str) -> Result<Standing, Refusal> {
        let mut answers = self.resume.into_iter().map(Resume::into_answer).collect::<Result<Vec<_>, _>>()?;
        let (mut seen, mut writer) = (Seen::default(), Events::new(self.ids, message));
        for Message { id, role, content, tool_calls, tool_call_id, error } in self.messages {
            if let Some(turn) = place_in::<u32>(message, &id).filter(|_| role == "assistant") {
                writer.had_turn(turn);
                (seen.turns, seen.last_text) = (turn, Some(content.as_str().unwrap_or_default().to_owned()));
            }
            for slot in tool_calls.iter().flatten().filter_map(|call| place_in::<Slot>(message, &call.id)) {
                seen.calls.entry(slot).or_insert(false);
                writer.had_call(slot);
            }
            let Some((call, slot)) =
                tool_call_id.and_then(|call| place_in::<Slot>(message, &call).map(|slot| (call, slot)))
            else {
                continue;
            };
            if id != result_id(&call) {
                let text =
                    || parts_of(&content).into_iter().flatten().map(|part| part.to_text().into_owned()).collect();
                let supplied =
                    error.map_or_else(|| Supplied::Text(text()), |it| Supplied::Error(ToolError::failed(it)));
                answers.push(Given::Result(slot, supplied));
            }
            seen.calls.insert(slot, true);
        }
        Ok(Standing { answers, seen, writer: Box::new(writer) })
    }

    fn refusal(&self) -> Option<Refuse> {
        let ids = self.ids.clone();
        Some(Box::new(move |refusal| vec![ids.started(), super::write::error(refusal)]))
    }

    fn cancelled(&self) -> Vec<String> {
        self.resume.iter().filter(|it| it.status == Status::Cancelled).map(|it| it.interrupt_id.clone()).collect()
    }
}
