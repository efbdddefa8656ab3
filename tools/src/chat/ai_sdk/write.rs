//! Writes a reply as chunks.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::chat::protocol::{End, Update, Writer, id_of};
use crate::wire::Usage;
use crate::{Slot, Wait, WaitKind};

/// Each part of a call gets its result, so a request must not be able to claim any number of them.
const MOST_PARTS: usize = 32;

pub(super) fn reply_id(message: &str) -> String {
    id_of(message, "reply", 0)
}

/// Where a tool's part stands in the browser.
#[derive(PartialEq)]
pub(super) enum State {
    Streaming,
    Running,
    /// For the approval with this id, or else for a result.
    Asked(Option<String>),
    Answered {
        is_denied: bool,
    },
    Done,
}

struct ToolPart {
    id: String,
    step: usize,
    state: State,
}

pub(super) struct Chunks {
    message: String,
    pub turns: u32,
    step: usize,
    is_step_open: bool,
    /// `text` or `reasoning`, while one is being written.
    block: Option<&'static str>,
    /// A call has several parts if it was put to the browser in a later step.
    parts: BTreeMap<Slot, Vec<ToolPart>>,
}

impl Writer for Chunks {
    fn begin(&mut self, chunks: &mut Vec<Value>) {
        chunks.push(json!({"type": "start", "messageId": reply_id(&self.message)}));
    }

    fn write(&mut self, update: Update, chunks: &mut Vec<Value>) {
        match update {
            Update::Turn(turn) => {
                self.turns = turn;
                self.start_step(chunks);
            }
            Update::Text(text) => self.say("text", text, chunks),
            Update::Reasoning(text) => self.say("reasoning", text, chunks),
            Update::Arguments { slot, tool, text } => {
                self.end_block(chunks);
                let part = self.part(slot);
                if std::mem::replace(&mut part.state, State::Streaming) != State::Streaming {
                    chunks.push(json!({
                        "type": "tool-input-start", "toolCallId": part.id, "toolName": tool, "providerExecuted": true,
                    }));
                }
                chunks.push(json!({"type": "tool-input-delta", "toolCallId": part.id, "inputTextDelta": text}));
            }
            Update::Called { slot, tool, arguments } => {
                self.end_block(chunks);
                let part = self.part(slot);
                part.state = State::Running;
                chunks.push(input(&part.id, &tool, &arguments, true));
            }
            Update::Progress(slot, update) => {
                let data = json!({"toolCallId": id_of(&self.message, slot, 0), "update": update});
                chunks.push(json!({"type": "data-progress", "data": data, "transient": true}));
            }
            Update::Result(slot, result) => {
                let parts = self.parts.get_mut(&slot).into_iter().flatten();
                chunks.extend(parts.filter(|part| part.state != State::Done).map(|part| output(part, &result)));
            }
            Update::End(end, usage) => self.end(end, usage, chunks),
        }
    }
}

impl Chunks {
    pub fn new(message: &str) -> Self {
        Self {
            message: message.to_owned(),
            turns: 0,
            step: 0,
            is_step_open: false,
            block: None,
            parts: BTreeMap::new(),
        }
    }

    pub fn had_step(&mut self) {
        self.step += 1;
    }

    pub fn had_call(&mut self, slot: Slot, id: String, state: State) {
        let parts = self.parts.entry(slot).or_default();
        parts.extend((parts.len() < MOST_PARTS).then_some(ToolPart { id, step: self.step, state }));
    }

    /// The call's part in this step.
    fn part(&mut self, slot: Slot) -> &mut ToolPart {
        let parts = self.parts.entry(slot).or_default();
        if parts.last().is_none_or(|part| part.step != self.step) {
            parts.push(ToolPart {
                id: id_of(&self.message, slot, parts.len()),
                step: self.step,
                state: State::Running,
            });
        }
        let last = parts.len() - 1;
        &mut parts[last]
    }

    fn say(&mut self, kind: &'static str, text: String, chunks: &mut Vec<Value>) {
        if self.block != Some(kind) {
            self.end_block(chunks);
            self.block = Some(kind);
            chunks.push(json!({"type": format!("{kind}-start"), "id": kind}));
        }
        chunks.push(json!({"type": format!("{kind}-delta"), "id": kind, "delta": text}));
    }

    fn end_block(&mut self, chunks: &mut Vec<Value>) {
        chunks.extend(self.block.take().map(|kind| json!({"type": format!("{kind}-end"), "id": kind})));
    }

    fn end_step(&mut self, chunks: &mut Vec<Value>) {
        self.end_block(chunks);
        chunks.extend(std::mem::take(&mut self.is_step_open).then(|| json!({"type": "finish-step"})));
    }

    fn start_step(&mut self, chunks: &mut Vec<Value>) {
        self.end_step(chunks);
        (self.step, self.is_step_open) = (self.step + 1, true);
        chunks.push(json!({"type": "start-step"}));
    }

    fn end(&mut self, end: End, usage: Usage, chunks: &mut Vec<Value>) {
        let (asks, others) = if let End::Waiting(asks, others) = &end { (&asks[..], *others) } else { (&[][..], 0) };
        // A client posts by itself once each call of the last step has an answer or a result. So that step
        // may hold no answer that was already taken, and beside a question no call that is still to end.
        let is_in_the_way = |(slot, parts): (&Slot, &Vec<ToolPart>)| match parts.last() {
            Some(part) if part.step == self.step && !asks.iter().any(|wait| wait.slot() == *slot) => {
                matches!(part.state, State::Answered { .. }) || part.state != State::Done && !asks.is_empty()
            }
            _ => false,
        };
        if self.parts.iter().any(is_in_the_way) {
            self.start_step(chunks);
        }
        self.end_block(chunks);
        asks.iter().for_each(|wait| self.ask(wait, chunks));
        self.end_step(chunks);
        let metadata = json!({"usage": usage, "turns": self.turns, "waitsForOthers": others});
        let finish = |reason| json!({"type": "finish", "finishReason": reason, "messageMetadata": metadata});
        let spent = json!({"type": "message-metadata", "messageMetadata": {"usage": usage}});
        match end {
            End::Answered => chunks.push(finish("stop")),
            End::Waiting(..) => chunks.push(finish("tool-calls")),
            End::Cancelled => chunks.extend([spent, json!({"type": "abort"})]),
            End::Failed(refusal) => chunks.extend([spent, json!({"type": "error", "errorText": refusal.message})]),
        }
    }

    fn ask(&mut self, wait: &Wait, chunks: &mut Vec<Value>) {
        let (part, is_approval) = (self.part(wait.slot()), wait.kind() == WaitKind::Approval);
        let asked = State::Asked(is_approval.then(|| wait.id().to_owned()));
        if part.state == asked {
            return;
        }
        part.state = asked;
        // Again, since the browser must see the arguments as they were checked. Only now is a call the browser's to run.
        chunks.push(input(&part.id, wait.tool(), wait.arguments(), is_approval));
        if is_approval {
            let mut request = json!({"type": "tool-approval-request", "approvalId": wait.id(), "toolCallId": part.id});
            wait.reason().into_iter().for_each(|reason| request["reason"] = reason.into());
            chunks.push(request);
        }
    }
}

fn input(id: &str, tool: &str, arguments: &Value, is_the_servers: bool) -> Value {
    json!({
        "type": "tool-input-available", "toolCallId": id, "toolName": tool, "input": arguments,
        "providerExecuted": is_the_servers,
    })
}

fn output(part: &mut ToolPart, result: &Result<Value, String>) -> Value {
    let id = &part.id;
    match (std::mem::replace(&mut part.state, State::Done), result) {
        (_, Ok(output)) => {
            json!({"type": "tool-output-available", "toolCallId": id, "output": output, "providerExecuted": true})
        }
        (State::Answered { is_denied: true }, Err(_)) => json!({"type": "tool-output-denied", "toolCallId": id}),
        (_, Err(error)) => {
            json!({"type": "tool-output-error", "toolCallId": id, "errorText": error, "providerExecuted": true})
        }
    }
}
