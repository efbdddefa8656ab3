//! Reads a response or its events.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::items::{awaits_host, echoed_call, kind_of, read_call};
use crate::wire::draft::{Assemble, Draft};
use crate::wire::ending::Ending;
use crate::wire::error::ReadError;
use crate::wire::failure::refuse_error;
use crate::wire::meter::Meter;
use crate::wire::object::Object;
use crate::wire::sent_call::SentCall;
use crate::wire::sequence::refuse_if;

#[derive(Default)]
pub(super) struct Assembler {
    items: Vec<Item>,
    /// Where each `output_index` or item id stands in `items`.
    positions: HashMap<String, usize>,
    calls: usize,
    /// The final list of items has come.
    is_settled: bool,
    response_id: Option<String>,
    /// The functions that the request gave an `output_schema`.
    structured: HashSet<String>,
}

struct Item {
    members: Map<String, Value>,
    call: Option<SentCall>,
    /// How many calls come before it.
    position: usize,
    is_done: bool,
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
            "output_text.delta" | "refusal.delta" => {
                let is_commentary = self.item_of(event).is_some_and(|item| item.is_commentary());
                draft.show_reasoning(|| event.label("delta").filter(|_| is_commentary));
                let said = if is_commentary { &mut draft.commentary } else { &mut draft.text };
                said.extend(event.string("delta")?);
            }
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                if let Some(Item { call: Some(call), position, .. }) = self.item_of(event) {
                    call.arguments.extend(event.string("delta")?);
                    draft.show_arguments(*position, Some(&call.name), &call.arguments);
                }
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => draft.show_reasoning(|| event.label("delta")),
            "function_call_arguments.done" | "custom_tool_call_input.done" => {
                if let Some(call) = self.call_of(event).filter(|call| event.has(kind_of(call).member)) {
                    call.arguments = event.arguments(kind_of(call).member)?;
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
        let said = |is_commentary| -> String {
            self.items.iter().filter(|item| item.is_commentary() == is_commentary).flat_map(Item::texts).collect()
        };
        // A message may say only at its end that it was commentary.
        let commentary = said(true);
        if draft.text.is_empty() || commentary.len() > draft.commentary.len() {
            draft.text = said(false);
        }
        if !commentary.is_empty() {
            draft.commentary = commentary;
        }
        let mut echo = Vec::new();
        for item in self.items {
            match (item.kind(), item.is_done) {
                (Some("reasoning"), _) => draft.signs.has_reasoning = true,
                (Some("message"), _) | (_, false) => {}
                (kind, true) if awaits_host(&item.members) => draft.awaits = kind.map(str::to_owned),
                _ => draft.signs.has_other_content = true,
            }
            match item.call {
                Some(mut call) => {
                    call.wants_json = self.structured.contains(&call.name);
                    echo.push(echoed_call(item.members, &draft.add_paired_call(call), &mut draft.meter));
                }
                None if item.is_done => echo.push(item.members.into()),
                None => {}
            }
        }
        // Reasoning is refused without the item that it led to.
        while echo.last().is_some_and(|item| item["type"] == "reasoning") {
            echo.pop();
        }
        if !draft.commentary.is_empty() && draft.text.is_empty() && draft.calls.is_empty() {
            draft.end(Ending::Paused);
        }
        echo
    }
}

impl Assembler {
    fn response(&mut self, response: &Object<'_>, status: Option<&str>, draft: &mut Draft) -> Result<(), ReadError> {
        let id = response.label("id");
        refuse_if(self.response_id.is_some() && id.is_some() && self.response_id != id, response)?;
        self.response_id = id;
        let mut listed = Self::default();
        for item in response.objects("output")? {
            listed.add(Item::read(&item?, true, &mut draft.meter)?, draft)?;
        }
        self.settle(listed);
        let tools = response.objects("tools").into_iter().flatten().flatten();
        for name in tools.filter(|tool| tool.has("output_schema")).filter_map(|tool| tool.label("name")) {
            draft.meter.spend(1)?;
            self.structured.insert(name);
        }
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
        (self.items, self.positions, self.calls, self.is_settled) =
            (listed.items, listed.positions, listed.calls, true);
    }

    fn item(&mut self, event: &Object<'_>, is_done: bool, draft: &mut Draft) -> Result<(), ReadError> {
        draft.sequence.piece(event)?;
        refuse_if(self.is_settled, event)?;
        let item = event.object("item")?;
        let item = item.ok_or_else(|| event.fault("an item event has no `item`"))?;
        let key = event.raw("output_index").or(item.raw("id")).unwrap_or_default();
        let mut item = Item::read(&item, is_done, &mut draft.meter)?;
        let known = self.positions.get(key).and_then(|position| self.items.get_mut(*position));
        match known.filter(|known| is_done && known.is_finished_by(&item)) {
            Some(known) => {
                if let (Some(call), Some(earlier)) = (&mut item.call, known.call.take()) {
                    fill(call, earlier);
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
        let position = self.calls;
        self.calls += usize::from(item.call.is_some());
        self.items.push(Item { position, ..item });
        draft.allow_calls(self.calls)
    }

    fn item_of(&mut self, event: &Object<'_>) -> Option<&mut Item> {
        let mut keys = [event.raw("output_index"), event.raw("item_id")].into_iter().flatten();
        let position = keys.find_map(|key| self.positions.get(key))?;
        self.items.get_mut(*position)
    }

    fn call_of(&mut self, event: &Object<'_>) -> Option<&mut SentCall> {
        self.item_of(event)?.call.as_mut()
    }
}

impl Item {
    fn read(item: &Object<'_>, is_done: bool, meter: &mut Meter) -> Result<Self, ReadError> {
        let call = read_call(item, meter)?;
        let arguments = call.as_ref().map(|call| kind_of(call).member);
        Ok(Self { members: item.without(arguments.as_slice(), meter)?, call, position: 0, is_done })
    }

    fn is_commentary(&self) -> bool {
        self.members.get("phase").is_some_and(|phase| phase == "commentary")
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let parts = self.members.get("content").filter(|_| self.is_done && self.kind() == Some("message"));
        let parts = parts.and_then(Value::as_array).into_iter().flatten();
        parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()))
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

/// What an item's last event leaves out stands as it was streamed.
fn fill(call: &mut SentCall, earlier: SentCall) {
    call.id = call.id.take().or(earlier.id);
    if call.name.is_empty() {
        call.name = earlier.name;
    }
    if call.arguments.is_empty() {
        call.arguments = earlier.arguments;
    }
}
