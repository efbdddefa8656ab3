//! Makes a stored run's calls again, and compares.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Value, json};

use crate::journal::{CallLog, History, Phase, Role, RunReport};
use crate::printable::printable;
use crate::record::Reply;
use crate::{Answer, Dispatched, Run, RunError, Slot, Wait, WaitKind};

/// One way in which a call comes out otherwise today. See [`replay`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The call.
    pub slot: Slot,
    /// Its tool's name.
    pub tool: String,
    /// What differs: `tool`, `approval`, `input`, `status`, `output` or `error`. A call inside another that only one side
    /// made differs in `tool`, with null on the other.
    pub aspect: &'static str,
    /// What was stored, with secrets masked.
    pub stored: Value,
    /// What it is today.
    pub today: Value,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { slot, tool, aspect, stored, today } = self;
        f.write_str(&printable(&format!("call {slot} of `{tool}`: {aspect} was {stored}, and is {today}")))
    }
}

/// Makes the calls of a stored run's turns again in the new run `today`, and says where they come out otherwise.
///
/// The tools really run, so give `today` the state of a test. The run's model is not asked; a sub-agent's is.
/// A wait gets its stored answer, and is cancelled if it had none. Calls that had not ended are not made.
///
/// # Errors
///
/// `today` cannot go on, as when its journal fails.
///
/// # Panics
///
/// If `today` has calls already. They would only be read back, and nothing would be tested.
pub async fn replay(stored: &RunReport, today: &Run) -> Result<Vec<Difference>, RunError> {
    assert!(today.stored_turns() == 0, "run `{}` has begun: replay into a new one", today.id());
    let (then, ledger) = (stored.history(), &today.state().ledger);
    for iteration in 1..=then.turns() {
        let ended = then.turn(iteration).take_while(|log| log.forward.ending.is_some());
        let calls: Vec<_> = ended.map(|log| log.call.clone()).collect();
        if calls.is_empty() {
            break;
        }
        loop {
            let waits = match today.dispatch(&calls).await.map_err(RunError::from) {
                Ok(Dispatched::Waiting(waits)) => waits,
                Ok(Dispatched::Done(_)) | Err(RunError::Aborted(_)) => break,
                Err(error) => return Err(error),
            };
            // One at a time and in their old order, since a body may go on with whichever comes first.
            let answers = waits.iter().map(|wait| (wait.slot(), stored_answer(then, wait)));
            if let Some((slot, answer)) = answers.min_by_key(|(_, it)| (it.is_none(), it.as_ref().map(|it| it.0))) {
                let unanswered = || Answer::cancel("the stored run has no answer for this");
                ledger.answer(slot, answer.map_or_else(unanswered, |(_, answer)| answer)).await?;
            }
        }
    }
    Ok(ledger.read(|now| differences(then, now)))
}

fn stored_answer(then: &History, wait: &Wait) -> Option<(u64, Answer)> {
    let log = then.call(wait.slot()).filter(|log| log.resolved().tool == wait.tool())?;
    let asked = if wait.kind() == WaitKind::Approval { &log.approval } else { &log.wait };
    let stored = asked.as_ref()?.answer.as_ref().filter(|it| !matches!(it.answer.reply, Reply::Void(_)))?;
    Some((stored.at.millis(), stored.answer.clone()))
}

fn differences(then: &History, now: &History) -> Vec<Difference> {
    let was_made = |slot: &Slot| then.call(slot.root()).is_some_and(|log| log.forward.ending.is_some());
    let slots: BTreeSet<_> = then.calls().chain(now.calls()).map(|log| log.slot).filter(was_made).collect();
    let mut found = Vec::new();
    for slot in slots {
        let [stored, today] = [then, now].map(|history| history.call(slot).and_then(aspects).unwrap_or_default());
        let tool = stored[0].as_str().or(today[0].as_str()).unwrap_or_default().to_owned();
        let compared = if stored[0] == today[0] { ASPECTS.len() } else { 1 };
        let all = ASPECTS.into_iter().zip(stored.into_iter().zip(today)).take(compared);
        found.extend(all.filter(|(_, (stored, today))| stored != today).map(|(aspect, (stored, today))| Difference {
            slot,
            tool: tool.clone(),
            aspect,
            stored,
            today,
        }));
    }
    found
}

const ASPECTS: [&str; 6] = ["tool", "approval", "input", "status", "output", "error"];

fn aspects(log: &CallLog) -> Option<[Value; 6]> {
    let record = log.record(Phase::Call, None).filter(|_| log.role == Role::Call)?;
    let (approval, output) = (log.approval.is_some().into(), record.output().unwrap_or_default());
    Some([record.name().into(), approval, record.input(), json!(record.status()), output, record.error().into()])
}
