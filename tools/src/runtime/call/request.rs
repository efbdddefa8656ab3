//! What the call path is asked to do.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use super::site::Site;
use crate::effect::Effects;
use crate::journal::{CallLog, Phase};
use crate::record::{Failure, RecordDraft, Reply, ResolvedCall};
use crate::{Call, Record, Slot, Tool};

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub slot: Slot,
    pub aim: Aim<'a>,
    pub name: &'a str,
    pub arguments: &'a str,
    /// The call as its run stores it. One outside a run has only the name and the arguments.
    pub call: Option<&'a Call>,
    /// The call's own effects, once it has been [planned](Self::planned) with them.
    pub effects: Option<Effects>,
}

#[derive(Clone, Copy)]
pub(crate) enum Aim<'a> {
    /// Make the call, go on with it, or replay it.
    Call,
    /// Only find out whether the call, which an earlier one holds back, needs a yes.
    AskAhead,
    /// Ask `reconcile` again about a call that ended in doubt.
    Reconcile,
    /// End a call that has not ended, for this reason, and start nothing.
    WindUp(&'static str),
    /// Make the call's undo, or go on with it.
    Undo,
    /// Give a record to a call whose run could not be opened.
    Refuse(&'a Failure),
}

impl<'a> Request<'a> {
    pub fn outside_runs(name: &'a str, arguments: &'a str) -> Self {
        Self { slot: Slot::FIRST, aim: Aim::Call, name, arguments, call: None, effects: None }
    }

    pub fn new(aim: Aim<'a>, slot: Slot, call: &'a Call) -> Self {
        Self { slot, aim, name: call.name(), arguments: call.arguments(), call: Some(call), effects: None }
    }

    /// The tool as this call finds it, for deciding where and beside what it runs. The call is then
    /// held to those effects, so that it never writes where it was taken for a read.
    #[inline]
    pub fn planned<'s>(&mut self, site: &'s Site) -> Option<&'s Tool> {
        let tool = site.resolve(self.name)?.tool;
        if tool.settings().effects_for.is_none() {
            return Some(tool);
        }
        let has_begun = |past: &CallLog| past.forward.ending.is_some() || past.forward.is_under_way();
        let tool = match site.past(self.slot).filter(|past| has_begun(past)) {
            Some(past) => past.contract.map_or(tool, |contract| tool.with_only(Effects::of(&contract.effects))),
            // What an approver has written in its place is not known here.
            None if site.read(self.slot, |log| matches!(log.decision(), Some(Reply::ApproveWith(_)))) == Some(true) => {
                tool
            }
            None => site.config.narrowed(tool, &self.arguments_for(tool)),
        };
        self.effects = Some(Effects::of(tool.effects()));
        Some(tool)
    }

    #[inline]
    pub fn arguments_for(&self, tool: &Tool) -> Cow<'a, str> {
        self.call.map_or(self.arguments.into(), |call| call.arguments_for(tool))
    }

    pub fn id(&self) -> Option<&'a str> {
        self.call?.id()
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.call?.timeout()
    }

    pub fn phase(&self) -> Phase {
        Phase::of(matches!(self.aim, Aim::Undo))
    }

    #[inline(always)] // Lets the record be built in its box.
    pub fn draft(&self, site: &Site, resolved: ResolvedCall) -> Box<RecordDraft> {
        let mut draft = RecordDraft::new(self.id(), self.slot, resolved);
        (draft.run, draft.is_undo) = (site.run.as_ref().map(|run| Arc::clone(&run.id)), self.phase() == Phase::Undo);
        draft
    }

    /// The stored record, if that is the answer to this request.
    pub fn replayed_from(&self, past: &CallLog) -> Option<Record> {
        if matches!(self.aim, Aim::Reconcile) { None } else { past.record(self.phase(), self.id()) }
    }
}
