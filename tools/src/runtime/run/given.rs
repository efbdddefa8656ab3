//! Holds a reopened run to what it was given before, so that a restart never widens it.

use std::collections::{BTreeMap, BTreeSet};

use super::state::Tools;
use crate::journal::Given;
use crate::tool::Environment;
use crate::{Tool, ToolSet};

const AGENT_ID: &str = "agent_id";
pub(super) const CONVERSATION_ID: &str = "conversation_id";

/// What the host has brought to this opening, beyond the runtime's settings.
#[derive(Default)]
pub(super) struct Brought {
    pub labels: BTreeMap<String, String>,
    pub tools: Option<ToolSet>,
    pub state: Vec<&'static str>,
    pub hiding_state: usize,
    pub sandbox: bool,
    pub approver: bool,
    pub resumer: Option<String>,
}

/// How far a stored run binds whoever opens it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// It has no turn and no step, so this opening decides what it is given.
    New,
    /// What it was not given of its own, it had from the runtime.
    Begun,
    /// Nobody can tell what it was given.
    BegunInFormat1,
}

/// What the run goes on with.
pub(super) struct Granted {
    /// To be stored now.
    pub given: Given,
    /// To be stored with this opening's first new turn, so that a mere visit takes nothing from the run.
    pub narrowed: Option<Box<Given>>,
    pub tools: Tools,
    pub lacking: Vec<String>,
}

impl Brought {
    pub fn agent_id(&mut self, id: String) {
        self.labels.insert(AGENT_ID.to_owned(), id);
    }

    pub fn conversation_id(&mut self, id: String) {
        self.labels.insert(CONVERSATION_ID.to_owned(), id);
    }

    /// Narrows `environment` too, and completes it from the labels.
    pub fn within(
        self,
        mut given: Given,
        stage: Stage,
        environment: &mut Environment,
        runtimes: &ToolSet,
        runtime_environment: &Environment,
    ) -> Granted {
        given.labels.extend(self.labels);
        given.resumer = self.resumer.or(given.resumer);
        for (label, field) in
            [(AGENT_ID, &mut environment.agent_id), (CONVERSATION_ID, &mut environment.conversation_id)]
        {
            if let Some(id) = given.labels.get(label) {
                *field = Some(id.clone());
            }
        }

        let mut lacking = Vec::new();
        if self.state.len() < given.state.len() || self.hiding_state < given.hiding_state {
            lacking.push(format!("its own state (`{}`)", given.state.join("`, `")));
        } else {
            given.state = self.state.into_iter().map(str::to_owned).collect();
            given.hiding_state = self.hiding_state;
        }
        if given.approver && !self.approver {
            lacking.push("its own approver".to_owned());
        }
        let mut narrowed = Given { approver: given.approver || self.approver, ..given.clone() };
        if self.sandbox {
            let first =
                given.sandbox.clone().or_else(|| runtime_environment.grants().filter(|_| stage == Stage::Begun));
            match first.map_or(Ok(()), |first| environment.confine(&first)) {
                Ok(()) => narrowed.sandbox = environment.grants(),
                Err(missing) => lacking.push(missing),
            }
        } else if given.sandbox.is_some() {
            lacking.push("its own sandbox".to_owned());
        }

        given.tools.take_if(|_| stage == Stage::New && self.tools.is_some());
        let tools = tools_within(&given, stage, self.tools.as_ref(), runtimes);
        if self.tools.is_some() {
            set_tools(&mut narrowed, &tools.current, runtimes);
        }
        if stage == Stage::New {
            return Granted { given: narrowed, narrowed: None, tools, lacking };
        }
        let narrowed = (narrowed != given).then(|| Box::new(narrowed));
        Granted { given, narrowed, tools, lacking }
    }
}

fn tools_within(given: &Given, stage: Stage, brought: Option<&ToolSet>, runtimes: &ToolSet) -> Tools {
    let current = match (&given.tools, brought) {
        (Some(names), _) => brought.unwrap_or(runtimes).filter(|tool| names.contains(tool.name())),
        (None, Some(brought)) if stage == Stage::Begun => brought.filter(|tool| runtimes.get(tool.name()).is_some()),
        (None, _) => brought.unwrap_or(runtimes).clone(),
    };
    if given.own_tools.is_empty() {
        return Tools::new(current, runtimes);
    }
    let is_own = |tool: &Tool| given.own_tools.contains(tool.name());
    let earlier = runtimes.filter(|tool| !is_own(tool));
    match brought {
        // Those that `set_tools` has since withdrawn may still have calls to undo.
        Some(brought) => Tools::new(current, &earlier.with(brought.filter(is_own))),
        // A tool that has vanished fails only its own call. Another in its place must not take that call.
        None => {
            let lacking = runtimes.iter().filter(|tool| is_own(tool)).map(|tool| tool.name().to_owned()).collect();
            Tools { lacking, ..Tools::new(current, &earlier) }
        }
    }
}

pub(super) fn set_tools(given: &mut Given, tools: &ToolSet, runtimes: &ToolSet) {
    given.tools = Some(tools.iter().map(|tool| tool.name().to_owned()).collect::<BTreeSet<_>>());
    for tool in tools {
        if runtimes.get(tool.name()).is_some_and(|theirs| theirs.identity() == tool.identity()) {
            given.own_tools.remove(tool.name());
        } else {
            given.own_tools.insert(tool.name().to_owned());
        }
    }
}
