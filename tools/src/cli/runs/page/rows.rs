//! The timeline's rows, in the order in which things happened, and the bars on each.

use std::time::SystemTime;

use super::scale::between;
use crate::Status;
use crate::cli::text::duration;
use crate::journal::{CallDetails, CallState, Execution, Ownership, RunDetails, StepDetails};

pub(super) struct Group<'a> {
    pub title: String,
    pub rows: Vec<Row<'a>>,
}

pub(super) struct Row<'a> {
    pub about: About<'a>,
    pub bars: Vec<Bar>,
}

#[derive(Clone, Copy)]
pub(super) enum About<'a> {
    Step(&'a StepDetails),
    Call(&'a CallDetails),
    Undo(&'a CallDetails, &'a Execution),
    NotUndone(&'a CallDetails, &'static str),
}

pub(super) struct Bar {
    pub from: SystemTime,
    pub to: SystemTime,
    /// A class of the style sheet.
    pub tone: &'static str,
    pub label: String,
}

impl Bar {
    fn new(from: SystemTime, to: SystemTime, tone: &'static str, what: &str) -> Self {
        let label = if to > from { format!("{what}, {}", duration(between(from, to))) } else { what.to_owned() };
        Self { from, to: to.max(from), tone, label }
    }
}

pub(super) fn tone(state: CallState, is_undo: bool) -> &'static str {
    match state {
        CallState::Ended(Status::Success) if is_undo => "undone",
        CallState::Ended(Status::Success) => "good",
        CallState::Ended(Status::Failed | Status::Timeout | Status::Invalid) => "bad",
        CallState::Ended(Status::Denied | Status::Cancelled) | CallState::NotStarted => "idle",
        CallState::Ended(Status::Unknown) | CallState::InDoubt => "doubt",
        CallState::Waiting => "asked",
        CallState::Started => "open",
    }
}

pub(super) fn words(name: &str) -> String {
    name.replace('_', " ")
}

pub(super) fn groups(run: &RunDetails) -> Vec<Group<'_>> {
    let mut steps = run.steps.iter().peekable();
    let step_row = |step| Row { about: About::Step(step), bars: vec![moment(step.stored_at, "step", "stored")] };
    let mut groups = Vec::new();
    for turn in run.calls.chunk_by(|a, b| a.slot.iteration() == b.slot.iteration()) {
        let Some(first) = turn.first() else { continue };
        let leading = std::iter::from_fn(|| steps.next_if(|step| step.stored_at <= first.received_at));
        let rows = leading.map(step_row).chain(turn.iter().map(|call| call_row(call, run))).collect();
        groups.push(Group { title: format!("Turn {}", first.slot.iteration()), rows });
    }
    groups.push(Group { title: "Steps".into(), rows: steps.map(step_row).collect() });
    groups.push(Group { title: "Rollback".into(), rows: undo_rows(run) });
    groups.retain(|group| !group.rows.is_empty());
    groups
}

fn moment(at: SystemTime, tone: &'static str, what: &str) -> Bar {
    Bar::new(at, at, tone, what)
}

fn call_row<'a>(call: &'a CallDetails, run: &RunDetails) -> Row<'a> {
    let asked = call.approval.iter().map(|approval| {
        let until = approval.standing.closed_at.unwrap_or(run.read_at);
        Bar::new(approval.asked_at, until, "asked", &format!("approval: {}", approval.standing.state.as_str()))
    });
    let mut bars: Vec<_> = asked.chain(attempt_bars(&call.execution, false, run)).collect();
    if bars.is_empty() {
        bars.push(moment(call.received_at, "idle", "received"));
    }
    Row { about: About::Call(call), bars }
}

fn undo_rows(run: &RunDetails) -> Vec<Row<'_>> {
    let rows = run.calls.iter().rev().filter_map(|call| match &call.undo {
        Some(undo) => Some(Row { about: About::Undo(call, undo), bars: attempt_bars(undo, true, run) }),
        None => Some(Row { about: About::NotUndone(call, call.not_undone?), bars: Vec::new() }),
    });
    rows.collect()
}

fn attempt_bars(execution: &Execution, is_undo: bool, run: &RunDetails) -> Vec<Bar> {
    let mut bars = Vec::<Bar>::new();
    for (attempt, number) in execution.attempts.iter().zip(1..) {
        if let Some(before) = bars.last() {
            bars.push(Bar::new(before.to, attempt.started_at, "wait", "wait before the next attempt"));
        }
        // With no live owner it is not running, and nobody knows when it stopped.
        let last_seen = if run.summary.ownership() == Ownership::Held { run.read_at } else { run.summary.updated_at() };
        let what = format!("attempt {number}: {}", words(attempt.state.as_str()));
        let until = attempt.ended_at.unwrap_or(last_seen);
        // A lost attempt is recorded when its run is reopened, which may be days later.
        let until = attempt.deadline.map_or(until, |deadline| until.min(deadline));
        bars.push(Bar::new(attempt.started_at, until, tone(attempt.state, is_undo), &what));
    }
    if let Some(record) = &execution.record {
        // No attempt tells of a refusal, a cache hit, or what a later lookup found.
        if execution.attempts.last().is_none_or(|last| last.state != execution.state) {
            let at = record.ended_at();
            bars.push(moment(at, tone(execution.state, is_undo), &words(execution.state.as_str())));
        }
    }
    bars
}
