//! Tells a run's readers what its model is saying.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use super::place::{Place, Slots};
use crate::record::ResolvedCall;
use crate::wire::{Delta, Turn};
use crate::{Call, Event, Limits, Tool, ToolSet};

/// For one turn.
pub(super) struct Narrator<'a> {
    place: Place<'a>,
    slots: Slots,
    tools: ToolSet,
    text_told: AtomicUsize,
    /// The text is no answer until it has been checked.
    holds_text_back: bool,
}

impl<'a> Narrator<'a> {
    pub fn begin(place: Place<'a>, turn: u32, holds_text_back: bool) -> Self {
        let (slots, tools, text_told) = (place.next_slots(), place.tools(), 0.into());
        let narrator = Self { place, slots, tools, text_told, holds_text_back };
        narrator.tell(|| Event::Asking { within: place.within(), turn });
        narrator
    }

    pub fn is_heard(&self) -> bool {
        self.place.run.state().events.has_readers()
    }

    pub fn tell(&self, event: impl FnOnce() -> Event) {
        self.place.run.state().events.announce(event);
    }

    pub fn pass_on(&self, delta: Delta<'_>) {
        match delta {
            Delta::Text(_) if self.holds_text_back => {}
            Delta::Text(text) => self.say(text),
            Delta::Reasoning(text) => self.tell(|| Event::Reasoning { within: self.place.within(), text: text.into() }),
            Delta::Arguments { position, tool, text } => {
                // Only a schema can say that no secret is among them.
                let tool = self.tools.resolve_exactly(tool).filter(|found| !found.tool.schemas().has_secrets());
                if let Some((found, slot)) = tool.zip(self.slots.at(position)) {
                    self.tell(|| Event::Arguments { slot, tool: found.tool.name().into(), text: text.into() });
                }
            }
        }
    }

    fn say(&self, text: &str) {
        self.text_told.fetch_add(text.len(), Ordering::Relaxed);
        self.tell(|| Event::Text { within: self.place.within(), text: text.into() });
    }

    /// Tells the text that the model did not stream.
    pub fn finish_text(&self, turn: &Turn) {
        let rest = turn.text().get(self.text_told.load(Ordering::Relaxed)..).unwrap_or_default();
        if !(rest.is_empty() || self.holds_text_back && turn.is_cut_off()) {
            self.say(rest);
        }
    }

    pub fn tell_calls(self, calls: &[Call]) {
        let config = &self.place.run.state().config;
        for (call, slot) in calls.iter().zip((0..).map_while(|position| self.slots.at(position))) {
            self.tell(|| match self.tools.resolve(call.name(), config.repair) {
                Some(found) => {
                    let arguments = masked(call, found.tool, &config.limits, config.repair);
                    Event::Called { slot, tool: found.tool.name().into(), arguments }
                }
                None => {
                    let tool = ResolvedCall::unresolved(call.name(), 0).tool.into_owned();
                    Event::Called { slot, tool, arguments: Value::Null }
                }
            });
        }
    }
}

fn masked(call: &Call, tool: &Tool, limits: &Limits, repair: bool) -> Value {
    let (schemas, mut resolved) = (tool.schemas(), ResolvedCall::of(tool, 0));
    match schemas.admit(&call.arguments_for(tool), limits, repair) {
        Ok(admitted) => {
            resolved.secrets = schemas.secret_pointers(&admitted.text);
            resolved.input = Some(admitted.text.into_owned());
        }
        Err(rejected) => resolved.input = rejected.parsed.filter(|_| !schemas.has_secrets()),
    }
    resolved.masked_input()
}
