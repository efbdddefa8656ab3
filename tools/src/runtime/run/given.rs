//! Holds a reopened run to what it was given before, so that a restart never widens it.

use std::collections::{BTreeMap, BTreeSet};

use super::state::Tools;
use crate::ToolSet;
use crate::journal::Given;
use crate::tool::Environment;

const AGENT_ID: &str = "agent_id";
const CONVERSATION_ID: &str = "conversation_id";

/// What the host has brought to this opening, beyond the runtime's settings.
#[derive(Default)]
pub(super) struct Brought {
    pub labels: BTreeMap<String, String>,
    pub tools: Option<ToolSet>,
    pub state: Vec<&'static str>,
    pub hiding_state: usize,
    pub sandbox: bool,
    pub approver: bool,
}

/// What the run goes on with.
pub(super) struct Granted {
    /// To be stored: the narrower of what it had and what it has now.
    pub given: Given,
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
    pub fn within(self, mut given: Given, environment: &mut Environment, runtimes: &ToolSet) -> Granted {
        given.labels.extend(self.labels);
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
        given.approver |= self.approver;
        match (&given.sandbox, self.sandbox) {
            (None, false) => {}
            (Some(_), false) => lacking.push("its own sandbox".to_owned()),
            (earlier, true) => match environment.confine(earlier.as_ref()) {
                Ok(grants) => given.sandbox = grants,
                Err(missing) => lacking.push(missing),
            },
        }

        let tools = tools_within(&mut given, self.tools, runtimes);
        Granted { given, tools, lacking }
    }
}

fn tools_within(given: &mut Given, brought: Option<ToolSet>, runtimes: &ToolSet) -> Tools {
    let offered = brought.as_ref().unwrap_or(runtimes);
    let current = match &given.tools {
        Some(names) => offered.filter(|tool| names.contains(tool.name())),
        None => offered.clone(),
    };
    // A tool that has vanished fails only its own call. Another in its place must not take that call.
    let is_stand_in = |name: &&String| runtimes.get(name).is_some();
    let lacking = given.own_tools.iter().filter(|_| brought.is_none()).filter(is_stand_in).cloned().collect();
    if brought.is_some() {
        set_tools(given, &current, runtimes);
    }
    if given.own_tools.is_empty() {
        return Tools::new(current, runtimes);
    }
    Tools { lacking, ..Tools::new(current, &runtimes.filter(|tool| !given.own_tools.contains(tool.name()))) }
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
