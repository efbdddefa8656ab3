//! One run of a conversation, as the journal has it.

use std::fmt;

use super::steps::{self, Opening};
use super::{AgentError, Input};
use crate::journal::{CallLog, Phase, Role, RunOutcome, RunReport};
use crate::wire::Turn;
use crate::{Event, Finish, Record, RunId};

/// A user's message, and all that came of it.
#[derive(Clone)]
pub struct Exchange {
    report: RunReport,
    input: Input,
    /// Each with the number under which its calls are stored, if it has any.
    turns: Vec<(Turn, Option<u32>)>,
}

impl Exchange {
    /// `None` for a run whose owner stopped before the message was stored.
    pub(super) fn read(report: RunReport) -> Result<Option<Self>, AgentError> {
        let Some(opening) = steps::read::<Opening>(report.history(), steps::OPENING)? else { return Ok(None) };
        let (mut turns, mut iterations) = (Vec::new(), opening.earlier_turns + 1..);
        for number in 1..u32::MAX {
            let Some(turn) = steps::read::<Turn>(report.history(), &steps::turn(number))? else { break };
            let iteration = (!turn.calls().is_empty()).then(|| iterations.next()).flatten();
            turns.push((turn, iteration));
        }
        Ok(Some(Self { input: opening.input(), turns, report }))
    }

    /// The run's scope and id.
    pub fn run_id(&self) -> &RunId {
        self.report.summary().id()
    }

    /// The user's message.
    pub fn input(&self) -> &Input {
        &self.input
    }

    /// The run, with its status, waits and usage.
    pub fn report(&self) -> &RunReport {
        &self.report
    }

    /// The model's turns, each with its calls.
    pub(super) fn turns(&self) -> impl Iterator<Item = (&Turn, Vec<&CallLog>)> {
        let calls = |iteration: Option<u32>| iteration.into_iter().flat_map(|it| self.report.history().turn(it));
        self.turns.iter().map(move |(turn, iteration)| (turn, calls(*iteration).collect()))
    }

    /// What a [`Feed`](super::Feed) told, as far as it is stored: for a page that is loaded again. It has each turn's
    /// text whole, the calls of any depth with their records or open waits, and the end unless the run is under way.
    /// Only the words of an error are stored, so its kind is `unknown`.
    pub fn events(&self) -> Vec<Event> {
        let (history, waits) = (self.report.history(), self.report.waits());
        let mut events = vec![Event::Began { run: self.run_id().clone() }];
        for ((turn, calls), number) in self.turns().zip(1..) {
            events.push(Event::Asking { within: None, turn: number });
            events.extend((!turn.text().is_empty()).then(|| Event::Text { within: None, text: turn.text().into() }));
            for call in calls {
                let all: Vec<_> = [call].into_iter().chain(history.inside(call.slot)).collect();
                events.extend(all.iter().filter(|log| log.role == Role::Call).map(|log| {
                    let resolved = log.resolved();
                    Event::Called { slot: log.slot, arguments: resolved.masked_input(), tool: resolved.tool.into() }
                }));
                let records = all[1..].iter().chain([&call]).filter_map(|log| record(log));
                events.extend(records.map(|record| Event::Ended(Box::new(record))));
            }
        }
        events.extend(waits.iter().map(|wait| match wait.to_approval() {
            Some(approval) => Event::AwaitingApproval(Box::new(approval)),
            None => Event::Waiting(Box::new(wait.clone())),
        }));
        let finish = match self.report.outcome() {
            Some(RunOutcome::Answered) => Some(self.answer()),
            Some(RunOutcome::Cancelled) => Some(Finish::Cancelled),
            Some(RunOutcome::Failed(error)) => Some(Finish::Failed { kind: "unknown".into(), error: error.clone() }),
            None => (!waits.is_empty()).then_some(Finish::Waiting { waits }),
        };
        events.extend(finish.map(|finish| Event::Finished { finish, usage: self.report.usage() }));
        events
    }

    fn answer(&self) -> Finish {
        let (text, calls) = self.turns().last().map(|(turn, calls)| (turn.text(), calls)).unwrap_or_default();
        match calls.into_iter().filter_map(record).find(Record::ends_run) {
            Some(record) => Finish::Ended { slot: record.slot(), text: record.text().into() },
            None => Finish::Answered { text: text.into() },
        }
    }
}

/// That of a call which has ended.
pub(super) fn record(log: &CallLog) -> Option<Record> {
    log.record(Phase::Call, log.call.id()).filter(|_| log.role == Role::Call)
}

/// Leaves out the turns, which hold arguments unmasked.
impl fmt::Debug for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").field("report", &self.report).finish_non_exhaustive()
    }
}
