//! What an open run's handles and calls share.

use std::sync::{Arc, Mutex, Weak};

use super::events::Announcer;
use crate::journal::{Given, Ledger};
use crate::runtime::config::{Approver, Config};
use crate::runtime::error::RunError;
use crate::sync::{BoxFuture, Signal, lock};
use crate::tool::Environment;
use crate::{RunId, Slot, Tool, ToolSet};

pub(crate) struct RunState {
    pub config: Arc<Config>,
    pub id: Arc<RunId>,
    pub environment: Arc<Environment>,
    pub ledger: Arc<Ledger>,
    pub approver: Option<Approver>,
    pub can_wait: bool,
    pub cancel: Signal,
    pub events: Announcer,
    pub cursor: Mutex<Cursor>,
    pub tools: Mutex<Tools>,
    /// What the run was first given and lacks now, but for tools.
    pub lacking: Vec<String>,
    /// What this opening has in place of what is stored, until a new turn is made under it.
    pub narrowed: Mutex<Option<Box<Given>>>,
    pub place: Option<Box<dyn InQueue>>,
    /// Held for a turn, and by each of its writes that runs on.
    pub turn: Arc<tokio::sync::Mutex<()>>,
}

/// In the state of a body's context, for a sub-agent. Weak, so that a context which is kept does not keep the run open.
pub(crate) struct BodyOf {
    pub run: Weak<RunState>,
    pub slot: Slot,
}

/// A run's place among others that take turns. It is given up while a person is asked.
pub(crate) trait InQueue: Send + Sync {
    fn leave(&self);
    fn rejoin(&self) -> BoxFuture<'_, ()>;
    /// Counts a call of the run against a rule for all in the queue, once however often it is asked, unless `cap` are counted.
    fn count(&self, rule: String, slot: Slot, cap: u32) -> bool;
}

/// How far this owner has come. A reopened run starts again at the first turn, and replays.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    /// The turns whose records the caller has received.
    pub delivered: u32,
    /// The caller dispatched the next turn and dropped the future.
    pub walked_away: bool,
}

pub(crate) struct Tools {
    pub current: ToolSet,
    /// Also those offered earlier and the runtime's, since their calls may have to be undone.
    pub known: ToolSet,
    /// Those that the run once brought itself, and for which it now has only the runtime's of that name.
    pub lacking: Vec<String>,
}

impl Tools {
    /// The tools of `earlier` stay known, unless `current` replaces them.
    pub fn new(current: ToolSet, earlier: &ToolSet) -> Self {
        let is_replaced = |tool: &&Tool| current.get(tool.name()).is_some();
        let others = earlier.iter().take_while(|_| !current.is_same(earlier)).filter(|tool| !is_replaced(tool));
        let others: Vec<Tool> = others.cloned().collect();
        let known = if others.is_empty() { current.clone() } else { current.with(others) };
        Self { current, known, lacking: Vec::new() }
    }
}

impl RunState {
    pub fn current_tools(&self) -> ToolSet {
        lock(&self.tools).current.clone()
    }

    pub fn known_tools(&self) -> ToolSet {
        lock(&self.tools).known.clone()
    }

    /// Whether tools and hooks may run: only with all that the run had of its own when it began.
    pub fn check_equipped(&self) -> Result<(), RunError> {
        let tools = &lock(&self.tools).lacking;
        if self.lacking.is_empty() && tools.is_empty() {
            return Ok(());
        }
        let tools = tools.iter().map(|name| format!("its own tool `{}`", name.escape_debug()));
        Err(RunError::Missing(RunId::clone(&self.id), self.lacking.iter().cloned().chain(tools).collect()))
    }
}
