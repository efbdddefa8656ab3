//! The agent loop: ask, dispatch, reply.

use serde_json::Value;

use super::model::DynModel;
use super::opening::Start;
use super::outcome::conclude;
use super::repeats::Repeats;
use super::session::{Session, Wanted};
use super::setup::Setup;
use super::{AgentError, AgentErrorKind, Outcome};
use crate::journal::RunStatus;
use crate::{Dispatched, Record, Run, RunError};

/// The one loop, of a run's agent and of a sub-agent, new or replayed.
pub(super) async fn drive(session: &mut Session<'_>) -> Result<Outcome, AgentError> {
    let (place, limit) = (session.place, session.setup.max_iterations);
    let mut repeats = Repeats::new(session.setup.max_repeats);
    for number in 1..=limit {
        // A turn that fails the loop is not stored, so that the run can go on once the cause is mended.
        let ask = async {
            let turn = session.ask(Wanted::AnyTurn).await?;
            repeats.judge(&turn, &place.tools()).map(|()| turn)
        };
        let (turn, tools) = (place.turn(number, ask).await?, place.tools());
        let calls = repeats.screen(&turn, &tools);
        session.tell_calls(&calls);
        let records = match place.dispatch(calls).await? {
            Dispatched::Done(records) => records,
            Dispatched::Waiting(waits) => return Ok(Outcome::Waiting(waits)),
        };
        repeats.note(&turn, &records, &tools);
        session.add(&turn, &records);
        let is_answer = records.is_empty() && !turn.is_cut_off() && !turn.is_paused();
        // The model must hear of a failure, even if it meant to stop.
        let all_succeeded = records.iter().all(Record::is_success);
        match records.into_iter().find(|record| record.ends_run() && all_succeeded) {
            Some(record) => return Ok(Outcome::Ended(record)),
            None if is_answer => return Ok(Outcome::Answered(turn.text().to_owned())),
            None => {}
        }
    }
    let message = format!("the model had no answer after {limit} turns (the limit `max_iterations`)");
    Err(AgentError::new(AgentErrorKind::IterationLimit, message))
}

/// Drives a run and stores how that ended. With the outcome come all its messages. `began` is called once the input is stored.
pub(super) async fn work_on(
    model: &dyn DynModel,
    setup: &Setup,
    run: &Run,
    start: Start<'_>,
    began: &(dyn Fn() + Sync),
) -> Result<(Outcome, Vec<Value>), AgentError> {
    let mut session = match Session::open(model, setup, run, start).await {
        Ok(session) => session,
        Err(error) => return Err(roll_back_after(setup, run, error).await),
    };
    began();
    let ended = match drive(&mut session).await {
        Ok(outcome) => Ok(outcome),
        // Before the outcome is stored, so that a crash in between leaves the run unfinished.
        Err(error) => Err(roll_back_after(setup, run, error).await),
    };
    session.mirror().await;
    let outcome = conclude(run, ended, |outcome| !matches!(outcome, Outcome::Waiting(_))).await?;
    Ok((outcome, session.into_messages()))
}

async fn roll_back_after(setup: &Setup, run: &Run, error: AgentError) -> AgentError {
    let was_interrupted =
        matches!(error.run_error(), Some(RunError::RolledBack)) && run.status() == RunStatus::RollingBack;
    if setup.rolls_back && (gives_up(&error) || was_interrupted) {
        error.with_rollback(run.rollback().await)
    } else {
        error
    }
}

/// Whether the task itself has failed, rather than the means of keeping track of it.
fn gives_up(error: &AgentError) -> bool {
    use AgentErrorKind::{Budget, Cancelled, IterationLimit, Model, Refused, Stuck, WindowFull};
    (matches!(error.kind(), Model | Cancelled | Budget | IterationLimit | Stuck | Refused | WindowFull)
        && !error.is_rate_limit())
        || matches!(error.run_error(), Some(RunError::Aborted(_)))
}
