//! The stages that run no user code: name, policy and arguments.

use std::sync::Arc;

use super::Core;
use super::job::Job;
use super::pipeline::{Case, Pipeline, Request};
use crate::journal::{CallLog, Contract};
use crate::policy::Permission;
use crate::record::{Failure, ResolvedCall};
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
        let case = |resolved| Case { slot, id: request.id.map(str::to_owned), resolved };
        let Some(found) = self.resolve(request.name) else {
            let resolved = ResolvedCall::unresolved(request.name, self.core.limits.output_chars);
            let message = request.refusal.map_or_else(|| self.unknown_name(&resolved.tool), str::to_owned);
            return Err(Box::new(Refused { case: case(resolved), failure: Failure::new(Status::Invalid, message) }));
        };
        let tool = found.tool;
        let (mut resolved, invalid) = self.read_arguments(tool, request);
        if found.repaired {
            resolved.repairs.insert(0, Repair::new("", RepairKind::Name));
        }
        let objection = self.core.objection(tool, &self.environment);
        let failure = objection.map(denied).or(invalid).or_else(|| self.past_cap(slot, tool).map(denied));
        let failure = failure.or_else(|| changed_meanwhile(past?, tool, &resolved));
        match failure {
            Some(failure) => Err(Box::new(Refused { case: case(resolved), failure })),
            None => Ok(Job::new(self, found.position, case(resolved), request)),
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
    pub fn resolved(&self, tool: &Tool, input: Option<String>) -> ResolvedCall {
        let settings = tool.settings();
        ResolvedCall {
            tool: settings.name.clone(),
            version: settings.version.clone(),
            input,
            repairs: Vec::new(),
            secrets: Vec::new(),
            secrets_elsewhere: Vec::new(),
            shown_chars: settings.max_output.unwrap_or(self.core.limits.output_chars),
            ends_run: settings.ends_run,
        }
    }

    fn read_arguments(&self, tool: &Tool, request: Request<'_>) -> (ResolvedCall, Option<Box<Failure>>) {
        let (mut resolved, schemas) = (self.resolved(tool, None), tool.schemas());
        if let Some(reason) = request.refusal {
            return (resolved, Some(Failure::new(Status::Invalid, reason)));
        }
        match schemas.admit(request.arguments, &self.core.limits, self.core.repair) {
            Ok(admitted) => {
                resolved.secrets = schemas.secret_pointers(&admitted.text);
                (resolved.input, resolved.repairs) = (Some(admitted.text.into_owned()), admitted.repairs);
                (resolved, None)
            }
            Err(rejected) => {
                // In text that does not fit the schema, a secret could be anywhere.
                resolved.input = rejected.parsed.filter(|_| !schemas.has_secrets());
                (resolved, Some(Failure::invalid_arguments(rejected.problems)))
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
                    let tool = log.resolved.as_ref().and_then(|resolved| known.get(&resolved.tool));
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
fn changed_meanwhile(past: &CallLog, tool: &Tool, resolved: &ResolvedCall) -> Option<Box<Failure>> {
    let since = match (&past.approval, past.forward.is_under_way()) {
        (Some(_), _) => "approval was asked",
        (None, true) => "the call began",
        (None, false) => return None,
    };
    let is_same =
        past.resolved.as_ref().is_some_and(|asked| asked.tool == resolved.tool && asked.input == resolved.input)
            && past.contract.as_ref() == Some(&Contract::of(tool));
    (!is_same).then(|| denied(format_args!("the tool has changed since {since}")))
}
