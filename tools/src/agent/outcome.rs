//! How the work on a run has stopped, and what is stored of that.

use super::{AgentError, AgentErrorKind};
use crate::journal::RunOutcome;
use crate::{Record, Run, RunError, Wait};

/// How a loop ended, or why it has paused.
#[derive(Clone, Debug)]
#[must_use]
#[allow(clippy::large_enum_variant, reason = "there is one for a whole loop, and a box would spoil matching")]
pub enum Outcome<O = String> {
    /// The model called nothing more, and said this. See [`Agent::output`](super::Agent::output) for other types than text.
    Answered(O),
    /// A tool marked `ends_run` succeeded, and so did the rest of its turn.
    Ended(Record),
    /// [Answer](crate::Journal::answer) these, then [resume](super::Agent::resume) the agent, in any process.
    Waiting(Vec<Wait>),
}

/// Makes an answer of its stored text.
pub(super) type Read<O> = fn(String) -> serde_json::Result<O>;

impl Outcome {
    pub(super) fn read<O>(self, read: Read<O>) -> Result<Outcome<O>, AgentError> {
        let changed = |_| {
            let message = format!("the run's stored answer is no `{}`", std::any::type_name::<O>());
            AgentError::new(AgentErrorKind::InputChanged, message)
        };
        Ok(match self {
            Self::Answered(text) => Outcome::Answered(read(text).map_err(changed)?),
            Self::Ended(record) => Outcome::Ended(record),
            Self::Waiting(waits) => Outcome::Waiting(waits),
        })
    }
}

/// Stores how the work on a run has stopped. A pause is no outcome, nor is a rate limit or a fault of the journal or the store.
pub(super) async fn conclude<T>(
    run: &Run,
    ended: Result<T, AgentError>,
    is_answer: fn(&T) -> bool,
) -> Result<T, AgentError> {
    let outcome = match &ended {
        Ok(stop) => is_answer(stop).then_some(RunOutcome::Answered),
        Err(error) => match (error.kind(), error.run_error()) {
            _ if error.is_rate_limit() => None,
            (AgentErrorKind::Cancelled, _) => Some(RunOutcome::Cancelled),
            (_, Some(RunError::Aborted(_) | RunError::RolledBack)) => Some(RunOutcome::Failed(error.to_string())),
            (AgentErrorKind::Run | AgentErrorKind::Store, _) => None,
            _ => Some(RunOutcome::Failed(error.to_string())),
        },
    };
    let Some(outcome) = outcome else { return ended };
    let stored = run.store_outcome(outcome).await;
    ended.and_then(|stop| Ok(stored.map(|()| stop)?))
}
