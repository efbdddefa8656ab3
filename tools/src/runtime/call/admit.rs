//! The stage that runs no user code: the name, the policy and the arguments.

use std::sync::Arc;

use super::attempts::abandoned;
use super::job::{Job, Work, refused};
use super::request::{Aim, Request};
use super::site::Site;
use crate::effect::Effects;
use crate::journal::{CallLog, Contract, Fact, History};
use crate::policy::Permission;
use crate::record::{Failure, RecordDraft, ResolvedCall};
use crate::schema::{Problem, Repair, RepairKind};
use crate::tool::Resolved;
use crate::{Slot, Status, Tool};

/// How many real names an unknown one is answered with.
const SUGGESTIONS: usize = 20;

/// A call that is not admitted comes back with its ending.
#[inline]
pub(super) fn admit(site: &Arc<Site>, request: &Request<'_>, past: Option<&CallLog>) -> Result<Job, Box<RecordDraft>> {
    match request.aim {
        Aim::Call | Aim::AskAhead if !past.is_some_and(CallLog::must_go_on) => {
            // An edit that has been admitted is what the call is from then on.
            let edited = past.and_then(|past| past.resolved.as_deref()).filter(|resolved| resolved.asked.is_some());
            from_text(site, request, past, edited.map(|it| (it.input(), it.asked.clone().unwrap_or_default())))
        }
        _ => from_history(site, request, past),
    }
}

/// With an approver's arguments in place of those that were `asked` for.
#[cold]
pub(super) fn admit_edited(
    site: &Arc<Site>,
    request: &Request<'_>,
    arguments: &str,
    asked: Box<str>,
) -> Result<Job, Box<RecordDraft>> {
    from_text(site, request, None, Some((arguments, asked)))
}

#[inline]
fn from_text(
    site: &Arc<Site>,
    request: &Request<'_>,
    past: Option<&CallLog>,
    edit: Option<(&str, Box<str>)>,
) -> Result<Job, Box<RecordDraft>> {
    let (config, slot) = (&site.config, request.slot);
    let Some(found) = site.resolve(request.name) else {
        let resolved = ResolvedCall::unresolved(request.name, config.limits.output_chars);
        let message = refusal(request).map_or_else(|| unknown_name(site, &resolved.tool), str::to_owned);
        return Err(refuse(site, request, past, request.draft(site, resolved), Failure::new(Status::Invalid, message)));
    };
    let tool = found.tool;
    let mut draft = request.draft(site, ResolvedCall::of(tool, config.limits.output_chars));
    let resolved = &mut draft.resolved;
    let (edited, asked) = edit.unzip();
    let invalid = read_arguments(site, tool, request, edited, resolved).err();
    resolved.asked = asked;
    if let Some(learnt) = site.within.as_ref().and_then(|within| within.learnt.as_ref()) {
        learnt.mark_arguments(resolved);
    }
    if found.repaired {
        resolved.repairs.insert(0, Repair::new("", RepairKind::Name));
    }
    let tool = match request.effects {
        _ if invalid.is_some() => tool,
        Some(planned) if edited.is_none() => tool.with_only(planned),
        _ => tool.for_arguments(resolved.input()),
    };
    let permission = config.permission(tool, invalid.is_none().then(|| resolved.input()), &site.environment);
    let failure = match (&permission, invalid) {
        (_, Some(invalid)) if config.offers(tool, &site.environment) => Some(invalid),
        (Err(objection), _) => Some(Failure::denied(objection)),
        (_, Some(invalid)) => Some(invalid),
        (Ok(_), None) if tool.is_external() && !site.can_wait() => {
            Some(Failure::denied("someone else supplies this tool's result, and a call cannot wait for that here"))
        }
        (Ok(_), None) => {
            past_cap(site, slot, tool, resolved.input()).or_else(|| changed_meanwhile(past?, tool, resolved))
        }
    };
    if let Some(failure) = failure {
        return Err(refuse(site, request, past, draft, failure));
    }
    let is_noted =
        |past: &CallLog| past.resolved.as_deref() == Some(resolved) && past.contract == Some(Contract::of(tool));
    if !past.is_some_and(is_noted) {
        site.note(|| Fact::Screened { slot, resolved: Box::new(resolved.clone()), contract: Some(Contract::of(tool)) });
    }
    let work = Work::Call { policy_asks: permission == Ok(Permission::Ask) };
    Ok(Job::new(site, request, Resolved { tool, ..found }, draft, work))
}

#[cold]
fn refuse(
    site: &Site,
    request: &Request<'_>,
    past: Option<&CallLog>,
    draft: Box<RecordDraft>,
    failure: Box<Failure>,
) -> Box<RecordDraft> {
    // A refused retry leaves the earlier try's arguments and contract in place, for its undo.
    if matches!(request.aim, Aim::Call)
        && past.is_none_or(|past| past.forward.reopened_from.is_none() && past.body.is_none())
    {
        site.note(|| Fact::Screened { slot: request.slot, resolved: Box::new(draft.resolved.clone()), contract: None });
    }
    refused(site, draft, failure)
}

fn refusal<'a>(request: &Request<'a>) -> Option<&'a str> {
    request.call?.refusal()
}

fn unknown_name(site: &Site, sent: &str) -> String {
    let offered = site.config.offered(&site.tools, &site.environment);
    let names = offered.nearest(sent, SUGGESTIONS).join(", ");
    match offered.len() {
        0 => format!("there is no tool named {sent:?}, and no tool is available"),
        1..=SUGGESTIONS => format!("there is no tool named {sent:?}. The tools, nearest first: {names}"),
        _ => format!("there is no tool named {sent:?}. The nearest names: {names}"),
    }
}

#[inline]
fn read_arguments(
    site: &Site,
    tool: &Tool,
    request: &Request<'_>,
    edited: Option<&str>,
    into: &mut ResolvedCall,
) -> Result<(), Box<Failure>> {
    if let Some(reason) = refusal(request) {
        return Err(Failure::new(Status::Invalid, reason));
    }
    if let Some(why) = request.call.and_then(|call| call.why_omitted()) {
        return Err(Failure::invalid_arguments(vec![Problem::new("", why)]));
    }
    let (schemas, arguments) = (tool.schemas(), edited.map_or_else(|| request.arguments_for(tool), Into::into));
    match schemas.admit(&arguments, &site.config.limits, site.config.repair) {
        Ok(admitted) => {
            into.secrets = schemas.secret_pointers(&admitted.text);
            for default in schemas.secret_defaults() {
                into.secrets_elsewhere.push((default.to_string(), vec![String::new()]));
            }
            (into.input, into.repairs) = (Some(admitted.text.into_owned()), admitted.repairs);
            Ok(())
        }
        Err(rejected) => {
            // In text that does not fit the schema, a secret could be anywhere.
            into.input = rejected.parsed.filter(|_| !schemas.has_secrets());
            Err(Failure::invalid_arguments(rejected.problems))
        }
    }
}

/// Counts from the history, so that the count survives a restart and follows call order.
#[inline]
fn past_cap(site: &Site, slot: Slot, tool: &Tool, arguments: &str) -> Option<Box<Failure>> {
    site.config.policy.caps(tool, arguments).filter(|(rule, _)| rule.caps_calls_of(tool)).find_map(|(rule, cap)| {
        let reached =
            |whose| Failure::denied(format_args!("the policy allows {cap} such calls {whose} (`maxCallsPerRun`)"));
        let Some(run) = &site.run else { return (cap == 0).then(|| reached("in a run")) };
        if let Some(place) = &run.place {
            return (!place.count(format!("{rule:?}"), slot, cap)).then(|| reached("for a client"));
        }
        let known = run.known_tools();
        let as_called = |name: &str, effects| {
            known.find(name).filter(|tool| rule.caps_calls_of(tool)).map(|tool| tool.with_only(effects))
        };
        let is_reached = run.ledger.read(|history| {
            if !rule.reads_arguments() {
                return has_made(history, slot, cap as usize, |name, effects| {
                    as_called(name, effects).is_some_and(|it| rule.covers(it))
                });
            }
            let came_first =
                |log: &&CallLog| log.is_counted() && log.slot != slot && (log.slot < slot || log.forward.count() > 0);
            let counts = |log: &CallLog| {
                let (name, effects) = log.kind()?;
                rule.counts(as_called(&name, effects)?, log.resolved.as_ref()?.input()).then_some(())
            };
            history.calls().filter(came_first).filter_map(counts).take(cap as usize).count() == cap as usize
        });
        is_reached.then(|| reached("in a run"))
    })
}

/// Whether `cap` covered calls come before this one or have started.
fn has_made(history: &History, slot: Slot, cap: usize, is_covered: impl Fn(&str, Effects) -> bool) -> bool {
    let all: usize =
        history.counted().filter(|((tool, effects), _)| is_covered(tool, *effects)).map(|(_, count)| count).sum();
    let is_yet_to_come = |log: &&CallLog| {
        log.is_counted()
            && (log.slot == slot || log.forward.count() == 0)
            && log.kind().is_some_and(|(tool, effects)| is_covered(&tool, effects))
    };
    let own = history.call(slot).filter(|_| slot.is_inner());
    all >= cap
        && all.saturating_sub(history.calls_from(slot.root()).iter().chain(own).filter(is_yet_to_come).count()) >= cap
}

/// An approval covers the tool and the arguments that were shown, and nothing else. Nor does
/// another tool take over an interrupted read.
fn changed_meanwhile(past: &CallLog, tool: &Tool, resolved: &ResolvedCall) -> Option<Box<Failure>> {
    let since = match (&past.approval, past.forward.is_under_way()) {
        (Some(_), _) => "approval was asked",
        (None, true) => "the call began",
        (None, false) => return None,
    };
    let is_same = past.resolved.as_ref().is_some_and(|was| was.tool == resolved.tool && was.input == resolved.input)
        && past.contract.as_ref().is_some_and(|contract| contract.admits(tool));
    (!is_same).then(|| Failure::denied(format_args!("the tool has changed since {since}")))
}

/// Takes up a call as it was admitted before, since its effect was made with those arguments.
#[cold]
fn from_history(site: &Arc<Site>, request: &Request<'_>, past: Option<&CallLog>) -> Result<Job, Box<RecordDraft>> {
    let unresolved = || ResolvedCall::unresolved(request.name, site.config.limits.output_chars);
    let draft = || request.draft(site, past.map_or_else(unresolved, CallLog::resolved));
    let refuse = |failure| Err(refused(site, draft(), failure));
    let (past, work) = match (request.aim, past) {
        (Aim::Refuse(failure), _) => return refuse(Box::new(failure.clone())),
        (Aim::Reconcile, Some(past)) => (past, Ok(Work::Reconcile)),
        (Aim::Undo, Some(past)) => (past, undo_of(past)),
        (Aim::Call | Aim::AskAhead, Some(past)) => (past, Ok(Work::TakeOver { may_repeat: true })),
        (_, Some(past)) if past.is_write_under_way() => (past, Ok(Work::TakeOver { may_repeat: false })),
        (Aim::WindUp(why), Some(past)) if past.forward.is_under_way() => {
            return refuse(Failure::new(Status::Cancelled, format!("cancelled while running: {why}")));
        }
        (Aim::WindUp(why), _) => return refuse(Failure::never_started(Status::Cancelled, why)),
        (_, None) => return refuse(Failure::never_started(Status::Failed, "the run does not know it")),
    };
    work.and_then(|work| revive(site, request, past, work)).or_else(|why| match past.of(request.phase()) {
        tries if tries.is_under_way() => Err(draft().with(abandoned(site, tries, why))),
        _ => refuse(Failure::new(Status::Failed, why)),
    })
}

fn undo_of(past: &CallLog) -> Result<Work, &'static str> {
    match past.forward.ending.as_ref().and_then(|ending| ending.output.clone()) {
        _ if past.forward.has_running_thread() => Err("the call's thread is still running"),
        None => Err("the call's output could not be recorded, and the undo needs it"),
        Some(output) if output.is_lossy => {
            Err("the undo would not get the output that the call returned, since part of it is not serialised")
        }
        Some(output) => Ok(Work::Undo(Box::new(output))),
    }
}

/// The stored call as a job, unless its tool is no longer the one that it was made with.
pub(super) fn revive(
    site: &Arc<Site>,
    request: &Request<'_>,
    past: &CallLog,
    mut work: Work,
) -> Result<Job, &'static str> {
    let resolved = past.resolved();
    let found = site.tools.resolve_exactly(&resolved.tool).filter(|found| found.tool.name() == resolved.tool);
    let found = found.ok_or("the run no longer has this tool")?;
    let tool = past.contract.as_ref().map_or(found.tool, |it| found.tool.with_only(Effects::of(&it.effects)));
    if !past.contract.as_ref().is_some_and(|contract| contract.admits(tool)) {
        return Err("the tool's version or safety settings have changed since the call was made");
    }
    if let Work::TakeOver { may_repeat } = &mut work {
        *may_repeat &=
            tool.is_resumable() || site.config.permission(tool, Some(resolved.input()), &site.environment).is_ok();
    }
    Ok(Job::new(site, request, Resolved { tool, ..found }, request.draft(site, resolved), work))
}
