//! What the host may change in a request, before each turn.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::ToolChoice;
use crate::{Dialect, Record, Run, Tool};

pub(super) type Hook = Arc<dyn Fn(&mut NextTurn<'_>) + Send + Sync>;

type Filter = Box<dyn Fn(&Tool) -> bool + Send + Sync>;

/// The request that is about to be made. See [`Agent::prepare`](super::Agent::prepare). Changes hold for this turn alone.
pub struct NextTurn<'a> {
    pub(super) run: &'a Run,
    pub(super) number: u32,
    pub(super) dialect: Dialect,
    pub(super) records: &'a [Record],
    pub(super) system: Option<Cow<'a, str>>,
    pub(super) messages: Cow<'a, [Value]>,
    pub(super) choice: ToolChoice,
    pub(super) filters: Vec<Filter>,
}

impl NextTurn<'_> {
    /// The turn, counted from 1 in each run.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The run, with its [usage](Run::usage) so far. [`set_tools`](Run::set_tools) bears on this turn already.
    pub fn run(&self) -> &Run {
        self.run
    }

    /// The value of type `T`, or `Arc<T>`, that was given to the run or the runtime.
    pub fn state<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.run.state().environment.state.get()
    }

    /// The records of the turn before.
    pub fn records(&self) -> &[Record] {
        self.records
    }

    /// The dialect of the messages.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The messages, after any trimming.
    pub fn messages(&self) -> &[Value] {
        &self.messages
    }

    /// A copy of the messages, which is sent in their place. Keep each call with its result.
    pub fn messages_mut(&mut self) -> &mut Vec<Value> {
        self.messages.to_mut()
    }

    /// The standing instructions.
    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }

    /// Replaces the standing instructions.
    pub fn set_system(&mut self, instructions: impl Into<String>) {
        self.system = Some(instructions.into().into());
    }

    /// Offers only the tools for which `keep` says `true`. A call of another is refused.
    pub fn keep_tools(&mut self, keep: impl Fn(&Tool) -> bool + Send + Sync + 'static) {
        self.filters.push(Box::new(keep));
    }

    /// Says whether to call a tool, or which. A call that goes against this is refused.
    pub fn choose(&mut self, choice: ToolChoice) {
        self.choice = choice;
    }
}

/// Leaves out the conversation, which holds arguments unmasked.
impl fmt::Debug for NextTurn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextTurn").field("number", &self.number).field("choice", &self.choice).finish_non_exhaustive()
    }
}
