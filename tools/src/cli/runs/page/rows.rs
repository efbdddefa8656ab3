//! The timeline's rows, in the order in which things happened, and the bars on each.

use std::time::SystemTime;

use crate::cli::runs::waiting;
use crate::cli::text::{between, duration};
use crate::journal::{CallDetails, CallState, Execution, Ownership, RunDetails, StepDetails};
use crate::{Slot, Status};

pub(super) struct Group<'a> {
    pub title: String,
    pub rows: Vec<Row<'a>>,
}

pub(super) struct Row<'a> {
    pub about: About<'a>,
    pub bars: Vec<Bar>,
    /// Who answered.
    pub note: Option<String>,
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
    let (mut inner_steps, steps): (Vec<_>, Vec<_>) = run.steps.iter().partition(|step| step.slot.is_some());
    inner_steps.sort_by_key(|step| step.slot);
    let (mut inner_steps, mut steps) = (inner_steps.into_iter().peekable(), steps.into_iter().peekable());
    let mut groups = Vec::new();
    for turn in run.calls.chunk_by(|a, b| a.slot.iteration() == b.slot.iteration()) {
        let Some(first) = turn.first() else { continue };
        let leading = std::iter::from_fn(|| steps.next_if(|step| step.stored_at <= first.received_at));
        let mut rows: Vec<_> = leading.map(step_row).collect();
        for (call, next) in turn.iter().zip(1..).map(|(call, next)| (call, turn.get(next).map(|next| next.slot))) {
            let comes_first = |slot: Slot| next.map_or(slot.iteration() == call.slot.iteration(), |next| slot < next);
            let has_steps = inner_steps.peek().and_then(|step| step.slot).is_some_and(|slot| call.slot.holds(slot));
            rows.push(call_row(call, has_steps || next.is_some_and(|next| call.slot.holds(next)), run));
            rows.extend(
                std::iter::from_fn(|| inner_steps.next_if(|it| it.slot.is_some_and(comes_first))).map(step_row),
            );
        }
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

fn step_row(step: &StepDetails) -> Row<'_> {
    Row { about: About::Step(step), bars: vec![moment(step.stored_at, "step", "stored")], note: None }
}

fn call_row<'a>(call: &'a CallDetails, has_body: bool, run: &RunDetails) -> Row<'a> {
    let waits = waiting::of(call).map(|wait| {
        let until = wait.standing.closed_at.unwrap_or(run.read_at);
        Bar::new(
            wait.asked_at,
            until,
            "asked",
            &format!("{}: {}", wait.kind.as_str(), waiting::verdict(&wait.standing)),
        )
    });
    let mut bars: Vec<_> = waits.collect();
    let Execution { state, record, attempts, .. } = &call.execution;
    let ended_at = record.as_ref().map(crate::Record::ended_at);
    if let Some(first) = attempts.first().filter(|_| has_body) {
        let open_until = if *state == CallState::Waiting { run.read_at } else { run.summary.updated_at() };
        bars.push(Bar::new(first.started_at, ended_at.unwrap_or(open_until), "body", "its calls and waits"));
    }
    if !has_body && call.wait.is_none() {
        bars.extend(attempt_bars(&call.execution, false, run));
    } else if call.is_call {
        // Its time was spent on others.
        bars.extend(ended_at.map(|at| moment(at, tone(*state, false), &words(state.as_str()))));
    }
    if bars.is_empty() {
        bars.push(moment(call.received_at, "idle", "received"));
    }
    let answers = waiting::of(call).map(|wait| &wait.standing);
    let note = answers.filter(|answer| answer.by.is_some()).map(waiting::verdict).last();
    Row { about: About::Call(call), bars, note: note.or_else(|| waiting::edit(call).map(|_| "edited".to_owned())) }
}

fn undo_rows(run: &RunDetails) -> Vec<Row<'_>> {
    let rows = run.calls.iter().rev().filter_map(|call| match &call.undo {
        Some(undo) => Some(Row { about: About::Undo(call, undo), bars: attempt_bars(undo, true, run), note: None }),
        None => Some(Row { about: About::NotUndone(call, call.not_undone?), bars: Vec::new(), note: None }),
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
