//! The stages that run no user code: name, policy and arguments.

use std::sync::Arc;

use super::Core;
use super::job::Job;
use super::pipeline::{Case, Pipeline, Request};
use crate::journal::{CallLog, Contract};
use crate::policy::Permission;
use crate::record::{Failure, Subject};
use crate::schema::{Repair, RepairKind};
use crate::tool::Environment;
use crate::{Slot, Status, Tool, ToolSet};

/// How many real names an unknown one is answered with.
const SUGGESTIONS: usize = 20;

pub(super) struct Refused {
    pub case: Case,
    pub failure: Box<Failure>,
}

impl Core {
    /// Why the tool is disabled, if it is.
    pub(super) fn objection(&self, tool: &Tool, environment: &Environment) -> Option<String> {
        let ruling = self.policy.rule_on(tool);
        if ruling.permission == Permission::Deny {
            return Some(ruling.reason.unwrap_or("the policy disables this tool").to_owned());
        }
        environment.objection(tool)
    }

    pub(super) fn offered(&self, tools: &ToolSet, environment: &Environment) -> ToolSet {
        tools.filter(|tool| self.objection(tool, environment).is_none())
    }
}

pub(super) fn denied(reason: impl std::fmt::Display) -> Box<Failure> {
    Failure::new(Status::Denied, format!("denied: {reason}"))
}

impl Pipeline {
    pub fn screen(
        self: &Arc<Self>,
        slot: Slot,
        request: Request<'_>,
        past: Option<&CallLog>,
    ) -> Result<Job, Box<Refused>> {
        let case = |subject| Case { slot, id: request.id.map(str::to_owned), subject };
        let Some(found) = self.resolve(request.name) else {
            let subject = Subject::unresolved(request.name, self.core.limits.output_chars);
            let message = request.refusal.map_or_else(|| self.unknown_name(&subject.tool), str::to_owned);
            return Err(Box::new(Refused { case: case(subject), failure: Failure::new(Status::Invalid, message) }));
        };
        let tool = found.tool;
        let (mut subject, invalid) = self.read_arguments(tool, request);
        if found.repaired {
            subject.repairs.insert(0, Repair::new("", RepairKind::Name));
        }
        let objection = self.core.objection(tool, &self.environment);
        let failure = objection.map(denied).or(invalid).or_else(|| self.past_cap(slot, tool).map(denied));
        let failure = failure.or_else(|| changed_meanwhile(past?, tool, &subject));
        match failure {
            Some(failure) => Err(Box::new(Refused { case: case(subject), failure })),
            None => Ok(Job::new(self, found.position, case(subject), request)),
        }
    }

    fn unknown_name(&self, sent: &str) -> String {
        let offered = self.core.offered(&self.tools, &self.environment);
        let names = offered.nearest(sent, SUGGESTIONS).join(", ");
        match offered.len() {
            0 => format!("there is no tool named {sent:?}, and no tool is available"),
            1..=SUGGESTIONS => format!("there is no tool named {sent:?}. The tools, nearest first: {names}"),
            _ => format!("there is no tool named {sent:?}. The nearest names: {names}"),
        }
    }

    #[inline(always)] // In the shortcut this saves a copy of most of the record.
    pub fn subject(&self, tool: &Tool, input: Option<String>) -> Subject {
        let settings = tool.settings();
        Subject {
            tool: settings.name.clone(),
            version: settings.version.clone(),
            input,
            repairs: Vec::new(),
            secrets: Vec::new(),
            shown_chars: settings.max_output.unwrap_or(self.core.limits.output_chars),
            ends_run: settings.ends_run,
        }
    }

    fn read_arguments(&self, tool: &Tool, request: Request<'_>) -> (Subject, Option<Box<Failure>>) {
        let (mut subject, schemas) = (self.subject(tool, None), tool.schemas());
        if let Some(reason) = request.refusal {
            return (subject, Some(Failure::new(Status::Invalid, reason)));
        }
        match schemas.admit(request.arguments, &self.core.limits, self.core.repair) {
            Ok(admitted) => {
                subject.secrets = schemas.secret_pointers(&admitted.text);
                (subject.input, subject.repairs) = (Some(admitted.text.into_owned()), admitted.repairs);
                (subject, None)
            }
            Err(rejected) => {
                // In text that does not fit the schema, a secret could be anywhere.
                subject.input = rejected.parsed.filter(|_| !schemas.has_secrets());
                (subject, Some(Failure::invalid_arguments(rejected.problems)))
            }
        }
    }

    /// Counts from the history, so that the count survives a restart and follows call order.
    fn past_cap(&self, slot: Slot, tool: &Tool) -> Option<String> {
        self.core.policy.caps(tool).find_map(|(rule, cap)| {
            let made = self.run.as_ref().map_or(0, |run| {
                let known = run.known_tools();
                let counts = |log: &CallLog| {
                    let status = log.forward.ending.as_ref().map(|ending| ending.status());
                    let tool = log.subject.as_ref().and_then(|subject| known.get(&subject.tool));
                    !matches!(status, Some(Status::Invalid | Status::Denied)) && tool.is_some_and(|t| rule.covers(t))
                };
                run.ledger.read(|history| {
                    history
                        .calls
                        .iter()
                        .filter(|(at, log)| **at != slot && counts(log) && (**at < slot || log.forward.count() > 0))
                        .take(cap as usize)
                        .count()
                })
            });
            (made >= cap as usize).then(|| format!("the policy allows {cap} such calls in a run (`maxCallsPerRun`)"))
        })
    }
}

/// An approval covers the tool and the arguments that were shown, and nothing else. Nor does
/// another tool take over an interrupted read.
fn changed_meanwhile(past: &CallLog, tool: &Tool, subject: &Subject) -> Option<Box<Failure>> {
    let since = match (&past.approval, past.forward.is_under_way()) {
        (Some(_), _) => "approval was asked",
        (None, true) => "the call began",
        (None, false) => return None,
    };
    let is_same = past.subject.as_ref().is_some_and(|asked| asked.tool == subject.tool && asked.input == subject.input)
        && past.contract.as_ref() == Some(&Contract::of(tool));
    (!is_same).then(|| denied(format_args!("the tool has changed since {since}")))
}
