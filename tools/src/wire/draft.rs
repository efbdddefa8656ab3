//! What every dialect learns about a turn while reading it.

use serde_json::{Value, json};

use super::ending::{Ending, Fault};
use super::error::ReadError;
use super::following::Following;
use super::meter::Meter;
use super::object::Object;
use super::sent_call::{Form, SentCall};
use super::sequence::Sequence;
use super::usage::About;
use super::written;
use crate::json::{lexemes, nests_deeper};
use crate::{Call, Limits};

/// Builds one turn from a whole body, or from the events of a stream.
pub(crate) trait Assemble: Send + Sync {
    fn push(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError>;

    /// Adds the calls to the draft, and returns the messages that echo the turn.
    fn finish(self: Box<Self>, draft: &mut Draft) -> Vec<Value>;
}

pub(crate) struct Draft {
    pub text: String,
    /// What the model says on the way, where the API keeps that apart from its answer.
    pub commentary: String,
    pub calls: Vec<SentCall>,
    pub about: About,
    pub stop_details: Option<Value>,
    /// The type of an item that is no call, and that the provider wants answered.
    pub awaits: Option<String>,
    pub signs: Signs,
    pub is_stream: bool,
    pub sequence: Sequence,
    pub meter: Meter,
    pub(super) following: Option<Following>,
    ending: Option<Ending>,
    calls_opened: usize,
    limits: Limits,
}

/// What tells, in a turn with no calls, whether one was lost.
#[derive(Default)]
pub(crate) struct Signs {
    pub announces_calls: bool,
    pub has_later_calls: bool,
    pub has_reasoning: bool,
    pub has_call_in_reasoning: bool,
    /// Anything but text and reasoning, such as a picture or a call that the provider ran.
    pub has_other_content: bool,
}

impl Draft {
    pub fn new(limits: Limits) -> Self {
        Self {
            text: String::new(),
            commentary: String::new(),
            calls: Vec::new(),
            about: About::default(),
            stop_details: None,
            awaits: None,
            signs: Signs::default(),
            is_stream: false,
            sequence: Sequence::default(),
            meter: Meter::new(limits.response_values),
            following: None,
            ending: None,
            calls_opened: 0,
            limits,
        }
    }

    /// Passes on a piece of reasoning, if anyone follows the response.
    pub fn show_reasoning(&mut self, more: impl FnOnce() -> Option<String>) {
        if let Some(following) = &mut self.following {
            following.reasoning(&self.text, &more().unwrap_or_default());
        }
    }

    /// Passes on what is new in a call's arguments, once the call has a name.
    pub fn show_arguments(&mut self, position: usize, tool: Option<&str>, so_far: &str) {
        if let (Some(following), Some(tool)) = (&mut self.following, tool) {
            following.arguments(&self.text, position, tool, so_far);
        }
    }

    /// Counts a call as soon as it begins, and gives its position.
    pub fn open_call(&mut self) -> Result<usize, ReadError> {
        self.calls_opened += 1;
        self.allow_calls(self.calls_opened).map(|()| self.calls_opened - 1)
    }

    pub fn allow_calls(&self, count: usize) -> Result<(), ReadError> {
        if count > self.limits.calls_per_turn {
            return Err(ReadError::limit("calls", "calls_per_turn", self.limits.calls_per_turn));
        }
        Ok(())
    }

    /// Gives the call back as it is kept, for its echo.
    pub fn add_call(&mut self, mut call: SentCall) -> SentCall {
        if let Some(why) = self.limits.check_arguments(&call.arguments).err().or_else(|| self.too_many_objects(&call)) {
            call.too_long = Some(Call::new(&*call.name, std::mem::take(&mut call.arguments)).omitted(why));
        }
        self.calls.push(call.clone());
        call
    }

    /// Checking a call may build all its values, and an object costs as much as several others.
    fn too_many_objects(&self, call: &SentCall) -> Option<String> {
        let most = self.limits.response_values / 2;
        let mut openings = lexemes(&call.arguments).filter(|(_, lexeme)| matches!(*lexeme, "{" | "["));
        let is_past = call.form != Form::Freeform && call.arguments.len() > most && openings.nth(most).is_some()
            // Nesting is refused by its own limit.
            && !nests_deeper(&call.arguments, self.limits.nesting);
        is_past.then(|| {
            format!("the arguments hold more than {most} objects and arrays, half the limit `response_values`")
        })
    }

    /// As [`add_call`](Self::add_call), for the APIs that refuse a result without an id.
    pub fn add_paired_call(&mut self, mut call: SentCall) -> SentCall {
        if call.id.is_none() {
            let response: String = self.about.id.iter().flat_map(|id| id.chars()).take(256).collect();
            call.stand_in(&response, self.calls.len());
        }
        self.add_call(call)
    }

    pub fn note_reasoning(&mut self, reasoning: &str) {
        self.signs.has_reasoning |= !reasoning.trim().is_empty();
        self.signs.has_call_in_reasoning |= written::ends_in_marked_call(reasoning);
    }

    /// Notes a finish reason. A later one cannot make a cut-off turn whole again, only say that a call was lost.
    pub fn end(&mut self, ending: Ending) {
        if !self.ending.as_ref().is_some_and(Ending::is_cut_off) || ending.blames_a_call() {
            self.ending = Some(ending);
        }
    }

    pub fn ending(&self) -> &Ending {
        match &self.ending {
            Some(ending) => ending,
            None if self.is_stream => &Ending::Unfinished,
            None => &Ending::Complete,
        }
    }

    /// Why a turn that ended well, with no call, is no answer either.
    pub fn fault(&self) -> Option<Fault> {
        if *self.ending() != Ending::Complete || !self.calls.is_empty() || self.awaits.is_some() {
            return None;
        }
        let (signs, (thoughts, said)) = (&self.signs, written::split_thoughts(&self.text));
        let has_reasoned = signs.has_reasoning || !thoughts.trim().is_empty();
        if signs.has_call_in_reasoning || written::ends_in_marked_call(thoughts) || written::has_marked_call(said) {
            Some(Fault::WrittenCall)
        } else if signs.has_later_calls {
            Some(Fault::LaterChoice)
        } else if signs.announces_calls {
            Some(Fault::AnnouncedCalls)
        } else {
            (has_reasoned && said.trim().is_empty() && !signs.has_other_content).then_some(Fault::OnlyReasoning)
        }
    }
}

/// The message with these blocks, or none if there are none: APIs refuse an empty one.
pub(crate) fn assistant_message(blocks: Vec<Value>) -> Vec<Value> {
    if blocks.is_empty() { Vec::new() } else { vec![json!({"role": "assistant", "content": blocks})] }
}
