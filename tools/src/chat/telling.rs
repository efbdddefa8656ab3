//! A run's events, stored and live, as what one browser has yet to hear.

use serde_json::{Value, json};

use super::protocol::{End, Seen, Standing, Update, Writer};
use super::refusal::Refusal;
use super::visitor::Visitor;
use crate::{Audience, Event, Finish, Part, Record, Slot};

pub(super) struct Teller {
    visitor: Visitor,
    seen: Seen,
    writer: Box<dyn Writer>,
    /// The turn that events now belong to, and whether the browser has it already.
    turn: (u32, bool),
    /// The last turn that was told from the journal. The live feed may tell it too.
    stored: u32,
    /// That of the latest call. It falls behind the turn, of which some have no calls.
    iteration: u32,
    events: Vec<Value>,
}

impl Teller {
    pub fn new(visitor: Visitor, seen: Seen, mut writer: Box<dyn Writer>) -> Self {
        let mut events = Vec::new();
        writer.begin(&mut events);
        Self { visitor, seen, writer, turn: (0, false), stored: 0, iteration: 0, events }
    }

    pub fn of(visitor: Visitor, Standing { seen, writer, .. }: Standing) -> Self {
        Self::new(visitor, seen, writer)
    }

    /// The protocol's events since the last call.
    pub fn take(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.events)
    }

    pub fn stored(&mut self, event: Event) {
        match event {
            Event::Asking { within: None, turn, .. } => {
                self.stored = turn;
                self.begin_turn(turn, turn <= self.seen.turns);
            }
            Event::Text { within: None, text, .. } if self.turn == (self.seen.turns, true) => {
                let rest = self.seen.last_text.take().and_then(|had| Some(text.strip_prefix(&had)?.to_owned()));
                rest.into_iter().filter(|it| !it.is_empty()).for_each(|rest| self.write(Update::Text(rest)));
            }
            event => self.live(event),
        }
    }

    pub fn live(&mut self, event: Event) {
        let (_, is_known) = self.turn;
        match event {
            Event::Asking { within: None, turn, .. } => self.begin_turn(turn, turn <= self.stored),
            Event::Text { within: None, text, .. } if !is_known && !text.is_empty() => self.write(Update::Text(text)),
            Event::Reasoning { within: None, text, .. } if !is_known && !text.is_empty() => {
                self.write(Update::Reasoning(text));
            }
            Event::Arguments { slot, tool, text, .. } if !is_known && !slot.is_inner() => {
                self.write(Update::Arguments { slot, tool, text });
            }
            Event::Called { slot, tool, arguments, .. } => self.announce(slot, tool, arguments),
            Event::Progress { slot, update, .. } if !slot.is_inner() => self.write(Update::Progress(slot, update)),
            Event::Output { slot, text, .. } if !slot.is_inner() => {
                self.write(Update::Progress(slot, json!({"output": text})))
            }
            Event::Ended(record) if !record.is_undo() => self.result(&record),
            Event::Finished { finish, usage, .. } => {
                let end = self.end(finish);
                self.write(Update::End(end, usage));
            }
            _ => {}
        }
    }

    pub fn fail(&mut self, refusal: Refusal) {
        self.write(Update::End(End::Failed(refusal), Default::default()));
    }

    fn write(&mut self, update: Update) {
        self.writer.write(update, &mut self.events);
    }

    fn begin_turn(&mut self, turn: u32, is_known: bool) {
        self.turn = (turn, is_known);
        if !is_known {
            // What the browser has of this turn is from a request to the model that failed.
            self.seen.calls.retain(|slot, _| slot.iteration() <= self.iteration);
            (self.seen.turns, self.seen.last_text) = (turn, None);
            self.write(Update::Turn(turn));
        }
    }

    fn announce(&mut self, slot: Slot, tool: String, arguments: Value) {
        self.iteration = self.iteration.max(slot.iteration());
        if !slot.is_inner() && !self.seen.calls.contains_key(&slot) {
            self.seen.calls.insert(slot, false);
            self.write(Update::Called { slot, tool, arguments });
        }
    }

    fn result(&mut self, record: &Record) {
        let slot = record.slot();
        self.announce(slot, record.name().to_owned(), record.input());
        if self.seen.calls.get_mut(&slot).is_none_or(|has_ended| std::mem::replace(has_ended, true)) {
            return;
        }
        // A browser has an inner call only to answer it, and says itself which it has.
        let result = match (slot.is_inner(), record.is_success()) {
            (true, true) => Ok(Value::Null),
            (true, false) => Err(record.status().to_string()),
            (false, true) => Ok(for_user(record)),
            (false, false) => Err(record.text().into_owned()),
        };
        self.write(Update::Result(slot, result));
    }

    fn end(&self, finish: Finish) -> End {
        match finish {
            Finish::Waiting { waits, .. } => {
                let (own, others): (Vec<_>, Vec<_>) = waits.into_iter().partition(|wait| self.visitor.answers(wait));
                End::Waiting(own, others.len())
            }
            Finish::Cancelled => End::Cancelled,
            Finish::Failed { kind, error, .. } => End::Failed(Refusal::of_agent(&kind, &error)),
            _ => End::Answered,
        }
    }
}

/// The output as `after_call` has left it, without the parts that are only for the model.
fn for_user(record: &Record) -> Value {
    let Some(output) = record.rendered() else { return record.text().into() };
    let parts = output.addressed().filter(|(_, audience)| *audience != Some(Audience::Model));
    match Vec::from_iter(parts.map(|(part, _)| part))[..] {
        [] => Value::Null,
        [Part::Json(value)] => value.clone(),
        [Part::Text(text)] => text.as_str().into(),
        ref several => json!(several),
    }
}
