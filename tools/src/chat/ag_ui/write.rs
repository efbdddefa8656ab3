//! Writes a reply as events.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::chat::protocol::{End, Update, Writer, id_of};
use crate::chat::refusal::Refusal;
use crate::wire::Usage;
use crate::{Slot, Wait, WaitKind};

#[derive(Clone)]
pub(super) struct Ids {
    pub thread: String,
    pub run: String,
}

impl Ids {
    pub fn started(&self) -> Value {
        json!({"type": "RUN_STARTED", "threadId": self.thread, "runId": self.run, "protocolVersion": "1.0"})
    }
}

pub(super) fn result_id(call: &str) -> String {
    format!("{call}:result")
}

pub(super) fn error(refusal: &Refusal) -> Value {
    json!({"type": "RUN_ERROR", "message": refusal.message, "code": refusal.code})
}

pub(super) struct Events {
    ids: Ids,
    message: String,
    /// The latest turn, and how often it has failed half-way and been begun anew.
    turn: (u32, usize),
    /// The events that close the text or reasoning which is being written, with its id.
    block: Option<(String, &'static [&'static str])>,
    /// The arguments that each call was sent with, if that was in this response.
    calls: BTreeMap<Slot, Option<String>>,
    streaming: BTreeSet<Slot>,
}

impl Writer for Events {
    fn begin(&mut self, events: &mut Vec<Value>) {
        events.push(self.ids.started());
    }

    fn write(&mut self, update: Update, events: &mut Vec<Value>) {
        match update {
            Update::Turn(turn) => {
                self.end_all(events);
                self.had_turn(turn);
            }
            Update::Text(text) => {
                let id = self.turn_id();
                if self.begin_block(&id, &["TEXT_MESSAGE_END"], events) {
                    events.push(json!({"type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant"}));
                }
                events.push(json!({"type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": text}));
            }
            Update::Reasoning(text) => {
                let id = format!("{}:reasoning", self.turn_id());
                if self.begin_block(&id, &["REASONING_MESSAGE_END", "REASONING_END"], events) {
                    events.push(json!({"type": "REASONING_START", "messageId": id}));
                    events.push(json!({"type": "REASONING_MESSAGE_START", "messageId": id, "role": "reasoning"}));
                }
                events.push(json!({"type": "REASONING_MESSAGE_CONTENT", "messageId": id, "delta": text}));
            }
            Update::Arguments { slot, tool, text } => self.arguments(slot, &tool, &text, events),
            Update::Called { slot, tool, arguments } if !self.streaming.contains(&slot) => {
                self.whole_call(slot, &tool, &arguments, events);
            }
            Update::Called { slot, .. } => self.end_call(slot, events),
            Update::Progress(slot, update) => {
                let value = json!({"toolCallId": self.call_id(slot), "update": update});
                events.push(json!({"type": "CUSTOM", "name": "progress", "value": value}));
            }
            Update::Result(slot, result) => {
                let content = match result {
                    Ok(Value::String(text)) | Err(text) => text,
                    Ok(value) => value.to_string(),
                };
                let id = self.call_id(slot);
                events.push(json!({
                    "type": "TOOL_CALL_RESULT", "messageId": result_id(&id), "toolCallId": id, "content": content,
                }));
            }
            Update::End(end, usage) => self.end(end, usage, events),
        }
    }
}

impl Events {
    pub fn new(ids: Ids, message: &str) -> Self {
        let (turn, block, calls, streaming) = Default::default();
        Self { ids, message: message.to_owned(), turn, block, calls, streaming }
    }

    pub fn had_turn(&mut self, turn: u32) {
        self.turn = (turn, if self.turn.0 == turn { self.turn.1 + 1 } else { 0 });
    }

    pub fn had_call(&mut self, slot: Slot) {
        self.calls.insert(slot, None);
    }

    fn turn_id(&self) -> String {
        id_of(&self.message, self.turn.0, self.turn.1)
    }

    fn call_id(&self, slot: Slot) -> String {
        id_of(&self.message, slot, 0)
    }

    /// Whether it was not open yet.
    fn begin_block(&mut self, id: &str, closing: &'static [&'static str], events: &mut Vec<Value>) -> bool {
        let is_new = self.block.as_ref().is_none_or(|(open, _)| open != id);
        if is_new {
            self.end_block(events);
            self.block = Some((id.to_owned(), closing));
        }
        is_new
    }

    fn end_block(&mut self, events: &mut Vec<Value>) {
        if let Some((id, closing)) = self.block.take() {
            events.extend(closing.iter().map(|kind| json!({"type": kind, "messageId": id})));
        }
    }

    fn arguments(&mut self, slot: Slot, tool: &str, text: &str, events: &mut Vec<Value>) {
        self.end_block(events);
        let (id, parent) = (self.call_id(slot), self.turn_id());
        let sent = self.calls.entry(slot).or_default().get_or_insert_default();
        if self.streaming.insert(slot) {
            sent.clear();
            events.push(
                json!({"type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": tool, "parentMessageId": parent}),
            );
        }
        sent.push_str(text);
        events.push(json!({"type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": text}));
    }

    fn end_call(&mut self, slot: Slot, events: &mut Vec<Value>) {
        self.streaming.remove(&slot);
        events.push(json!({"type": "TOOL_CALL_END", "toolCallId": self.call_id(slot)}));
    }

    fn whole_call(&mut self, slot: Slot, tool: &str, arguments: &Value, events: &mut Vec<Value>) {
        self.arguments(slot, tool, &arguments.to_string(), events);
        self.end_call(slot, events);
    }

    fn end_all(&mut self, events: &mut Vec<Value>) {
        self.end_block(events);
        self.streaming.clone().into_iter().for_each(|slot| self.end_call(slot, events));
    }

    fn end(&mut self, end: End, usage: Usage, events: &mut Vec<Value>) {
        self.end_all(events);
        let mut last = json!({"type": "RUN_FINISHED", "threadId": self.ids.thread, "runId": self.ids.run});
        match end {
            End::Answered => last["outcome"] = json!({"type": "success", "pendingToolCallIds": []}),
            End::Waiting(asks, others) => {
                last["outcome"] = self.ask(&asks, events);
                last["result"] = json!({"waitsForOthers": others});
            }
            End::Cancelled => last["outcome"] = json!({"type": "cancelled"}),
            End::Failed(refusal) => last = error(&refusal),
        }
        last["usage"] = json!([{
            "inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens, "totalTokens": usage.total_tokens(),
            "reasoningTokens": usage.reasoning_tokens, "cachedInputTokens": usage.cache_read_tokens,
            "cacheWriteInputTokens": usage.cache_write_tokens,
        }]);
        events.push(last);
    }

    /// An outcome has interrupts or the browser's calls, so the calls come once the approvals are answered.
    fn ask(&mut self, asks: &[Wait], events: &mut Vec<Value>) -> Value {
        for wait in asks {
            // The browser must see the arguments as they were checked.
            let is_shown = |sent: &str| serde_json::from_str::<Value>(sent).is_ok_and(|sent| sent == *wait.arguments());
            if !self.calls.get(&wait.slot()).is_some_and(|sent| sent.as_deref().is_none_or(is_shown)) {
                self.whole_call(wait.slot(), wait.tool(), wait.arguments(), events);
            }
        }
        let approvals = asks.iter().filter(|wait| wait.kind() == WaitKind::Approval);
        match Vec::from_iter(approvals.map(|wait| self.interrupt(wait))) {
            interrupts if !interrupts.is_empty() => json!({"type": "interrupt", "interrupts": interrupts}),
            _ => {
                json!({"type": "success", "pendingToolCallIds": Vec::from_iter(asks.iter().map(|it| self.call_id(it.slot())))})
            }
        }
    }

    fn interrupt(&self, wait: &Wait) -> Value {
        let properties =
            json!({"approved": {"type": "boolean"}, "editedArgs": {"type": "object"}, "reason": {"type": "string"}});
        let mut interrupt = json!({
            "id": wait.id(), "reason": "tool_call", "toolCallId": self.call_id(wait.slot()),
            "responseSchema": {"type": "object", "properties": properties, "required": ["approved"]},
            "metadata": {"tool": wait.tool(), "arguments": wait.arguments()},
        });
        if let Some(reason) = wait.reason() {
            interrupt["message"] = reason.into();
        }
        if let Some(expiry) = wait.expires_at() {
            interrupt["expiresAt"] = crate::record::Timestamp::from(expiry).to_string().into();
        }
        interrupt
    }
}
