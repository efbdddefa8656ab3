//! Reads a response or its events.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use crate::wire::draft::{Assemble, Draft, Ending, SentCall};
use crate::wire::error::ReadError;
use crate::wire::failure::refuse_error;
use crate::wire::object::Object;
use crate::wire::sequence::refuse_if;

#[derive(Default)]
pub(super) struct Assembler {
    items: Vec<Item>,
    /// Where each `output_index` or item id stands in `items`.
    positions: HashMap<String, usize>,
    calls: usize,
    /// The final list of items has come.
    is_settled: bool,
}

struct Item {
    members: Map<String, Value>,
    call: Option<FunctionCall>,
    is_done: bool,
}

struct FunctionCall {
    id: Option<String>,
    name: Option<String>,
    arguments: String,
}

impl Assemble for Assembler {
    fn push(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        let kind = event.label("type").unwrap_or_default();
        let Some(kind) = kind.strip_prefix("response.") else {
            draft.sequence.summary(event)?;
            return self.response(event, None, draft);
        };
        draft.is_stream = true;
        match kind {
            "created" => draft.sequence.start(event)?,
            "output_item.added" => self.item(event, false, draft)?,
            "output_item.done" => self.item(event, true, draft)?,
            "output_text.delta" | "refusal.delta" => draft.text.extend(event.string("delta")?),
            "function_call_arguments.delta" => {
                if let Some(call) = self.call_of(event) {
                    call.arguments.extend(event.string("delta")?);
                }
            }
            "function_call_arguments.done" => {
                if let Some(call) = self.call_of(event).filter(|_| event.has("arguments")) {
                    call.arguments = event.arguments("arguments")?;
                }
            }
            "completed" | "done" | "incomplete" | "failed" | "cancelled" => {
                if let Some(response) = event.object("response")? {
                    refuse_error(&response)?;
                    draft.sequence.piece(event)?;
                    let status = if kind == "done" { "completed" } else { kind };
                    self.response(&response, Some(status), draft)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Vec<Value> {
        let is_half_made = |item: &Item| item.members.get("status").is_some_and(|status| status == "incomplete");
        if self.items.iter().any(|item| item.call.is_some() && is_half_made(item)) {
            draft.end(Ending::Stopped("incomplete".to_owned()));
        }
        let mut echo = Vec::new();
        for Item { members, call, is_done } in self.items {
            match call {
                Some(call) => {
                    let sent = draft.add_paired_call(call.id, call.name, call.arguments);
                    echo.push(echoed_call(members, &sent));
                }
                None if is_done => echo.push(members.into()),
                None => {}
            }
        }
        if draft.text.is_empty() {
            draft.text = echo.iter().flat_map(texts_of).collect();
        }
        // Reasoning is refused without the item that it led to.
        while draft.ending().is_cut_off() && echo.last().is_some_and(|item| item["type"] == "reasoning") {
            echo.pop();
        }
        echo
    }
}

impl Assembler {
    fn response(&mut self, response: &Object<'_>, status: Option<&str>, draft: &mut Draft) -> Result<(), ReadError> {
        let id = response.label("id");
        refuse_if(draft.response_id.is_some() && id.is_some() && draft.response_id != id, response)?;
        draft.response_id = id;
        let mut listed = Self::default();
        for item in response.objects("output")? {
            listed.add(Item::read(&item?, true)?, draft)?;
        }
        self.settle(listed);
        let details = response.object("incomplete_details")?;
        let reason = details.and_then(|details| details.label("reason"));
        let reasons = [reason, response.string("status")?, status.map(str::to_owned)];
        for reason in reasons.into_iter().flatten() {
            draft.end(Ending::sort(reason, &["completed"], &["max_output_tokens", "max_tokens"]));
        }
        Ok(())
    }

    /// The final list replaces the streamed items, unless it is empty, as ChatGPT's is, or lacks a
    /// finished call. Then it adds only the kinds of item that were not streamed.
    fn settle(&mut self, mut listed: Self) {
        if listed.items.is_empty() || (self.is_settled && listed.calls < self.calls) {
            return;
        }
        let done = || self.items.iter().filter(|item| item.is_done);
        if listed.calls < done().filter(|item| item.call.is_some()).count() {
            let streamed: HashSet<_> = done().map(Item::kind).collect();
            listed.items.retain(|item| !streamed.contains(&item.kind()));
            listed.items.append(&mut self.items);
            listed.calls = self.calls;
        }
        *self = Self { is_settled: true, ..listed };
    }

    fn item(&mut self, event: &Object<'_>, is_done: bool, draft: &mut Draft) -> Result<(), ReadError> {
        draft.sequence.piece(event)?;
        refuse_if(self.is_settled, event)?;
        let item = event.object("item")?;
        let item = item.ok_or_else(|| event.fault("an item event has no `item`"))?;
        let key = event.raw("output_index").or(item.raw("id")).unwrap_or_default();
        let mut item = Item::read(&item, is_done)?;
        let known = self.positions.get(key).and_then(|position| self.items.get_mut(*position));
        match known.filter(|known| is_done && known.is_finished_by(&item)) {
            Some(known) => {
                if let (Some(call), Some(earlier)) = (&mut item.call, known.call.take()) {
                    call.fill_from(earlier);
                }
                *known = item;
                Ok(())
            }
            None => {
                self.positions.insert(key.to_owned(), self.items.len());
                if let Some(id) = item.members.get("id") {
                    self.positions.insert(id.to_string(), self.items.len());
                }
                self.add(item, draft)
            }
        }
    }

    fn add(&mut self, item: Item, draft: &Draft) -> Result<(), ReadError> {
        self.calls += usize::from(item.call.is_some());
        self.items.push(item);
        draft.allow_calls(self.calls)
    }

    fn call_of(&mut self, event: &Object<'_>) -> Option<&mut FunctionCall> {
        let mut keys = [event.raw("output_index"), event.raw("item_id")].into_iter().flatten();
        let position = keys.find_map(|key| self.positions.get(key))?;
        self.items.get_mut(*position)?.call.as_mut()
    }
}

impl Item {
    fn read(item: &Object<'_>, is_done: bool) -> Result<Self, ReadError> {
        if item.label("type").as_deref() != Some("function_call") {
            let members = item.without(&[])?;
            return Ok(Self { members, call: None, is_done });
        }
        let call = FunctionCall {
            id: item.id("call_id")?,
            name: item.string("name")?,
            arguments: item.arguments("arguments")?,
        };
        let members = item.without(&["arguments"])?;
        Ok(Self { members, call: Some(call), is_done })
    }

    fn kind(&self) -> Option<&str> {
        self.members.get("type")?.as_str()
    }

    /// Whether `last` is the final form of this item, and not another one at the same index.
    fn is_finished_by(&self, last: &Self) -> bool {
        match (&self.call, &last.call) {
            (Some(call), Some(other)) => !self.is_done || call.id == other.id,
            (None, None) => true,
            _ => false,
        }
    }
}

impl FunctionCall {
    fn fill_from(&mut self, earlier: Self) {
        self.id = self.id.take().or(earlier.id);
        self.name = self.name.take().or(earlier.name);
        if self.arguments.is_empty() {
            self.arguments = earlier.arguments;
        }
    }
}

fn texts_of(item: &Value) -> impl Iterator<Item = &str> {
    let parts = item["content"].as_array().filter(|_| item["type"] == "message");
    let parts = parts.into_iter().flatten();
    parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()))
}

pub(super) fn echoed_call(mut item: Map<String, Value>, call: &SentCall) -> Value {
    item.insert("type".to_owned(), "function_call".into());
    item.insert("call_id".to_owned(), call.reply_id().into());
    item.insert("name".to_owned(), call.name.as_str().into());
    item.insert("arguments".to_owned(), call.echoed_text().into());
    item.into()
}
