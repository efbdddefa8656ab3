//! The agent loop: ask, dispatch, reply.

use serde_json::Value;

use super::repeats::Repeats;
use super::session::{Opening, Session, Setup, conclude};
use super::{AgentError, AgentErrorKind, Conversations, Model};
use crate::journal::RunStatus;
use crate::{Dispatched, ProviderTool, Record, Run, RunError, Wait};

/// Lets a model call a run's tools until it has an answer.
///
/// Each of the model's turns is stored as a step. So after a crash, an error or a wait for
/// approval, running the agent on the same run replays what is stored and asks nothing twice.
#[derive(Clone, Debug)]
#[must_use]
pub struct Agent<M> {
    setup: Setup<M>,
    max_iterations: u32,
    max_repeats: u32,
    rolls_back: bool,
}

/// How a loop ended, or why it has paused.
#[derive(Clone, Debug)]
#[must_use]
#[allow(clippy::large_enum_variant, reason = "there is one for a whole loop, and a box would spoil matching")]
pub enum Outcome {
    /// The model called nothing more, and said this.
    Answered(String),
    /// A tool marked `ends_run` succeeded, and so did the rest of its turn.
    Ended(Record),
    /// [Decide](crate::Runtime::decide) these, then [resume](Agent::resume) the agent, in any process.
    Waiting(Vec<Wait>),
}

impl<M: Model> Agent<M> {
    /// An agent with no instructions, 25 iterations and 3 repeats.
    pub fn new(model: M) -> Self {
        Self { setup: Setup::new(model), max_iterations: 25, max_repeats: 3, rolls_back: false }
    }

    /// Sets the model's standing instructions.
    pub fn system(mut self, instructions: impl Into<String>) -> Self {
        self.setup.system = Some(instructions.into());
        self
    }

    /// Whether to ask the provider to hold the model to the tools' schemas. Off by default;
    /// arguments are checked either way.
    pub fn strict(mut self, strict: bool) -> Self {
        self.setup.strict = strict;
        self
    }

    /// Offers a tool that the provider defines, beside the run's own.
    pub fn provider_tool(mut self, tool: ProviderTool) -> Self {
        self.setup.provider_tools.push(tool);
        self
    }

    /// Sets where the working conversation is kept.
    pub fn conversations(mut self, conversations: Conversations) -> Self {
        self.setup.conversations = conversations;
        self
    }

    /// Sets how many turns the model gets in one run, those already stored included.
    pub fn max_iterations(self, max_iterations: u32) -> Self {
        Self { max_iterations, ..self }
    }

    /// Sets how often the model may make a call with the same arguments, in turns in a row or in a circle of up to
    /// four turns. The next one is refused with an explanation, and the one after that fails the loop. A read whose
    /// result changes starts the count anew, and a `repeatable` tool is not counted.
    pub fn max_repeats(self, max_repeats: u32) -> Self {
        Self { max_repeats, ..self }
    }

    /// Whether to roll the run back when the model fails, is stuck or reaches the iteration limit,
    /// or the run is cancelled or aborted. A rate limit or a fault of the journal or the store leaves the run to be
    /// resumed, and a tool's failure only goes to the model.
    pub fn rollback_on_failure(self, rolls_back: bool) -> Self {
        Self { rolls_back, ..self }
    }

    /// Works on `prompt`, or goes on with it if the run has begun.
    ///
    /// # Errors
    ///
    /// See [`AgentErrorKind`]. A run serves one prompt: another under the same id is an error.
    pub async fn run(&self, run: &Run, prompt: impl AsRef<str>) -> Result<Outcome, AgentError> {
        self.chat(run, &mut Vec::new(), prompt).await
    }

    /// Goes on with the prompt that [`run`](Self::run) was given.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run), or no agent has worked on this run.
    pub async fn resume(&self, run: &Run) -> Result<Outcome, AgentError> {
        let unknown =
            || AgentError::new(AgentErrorKind::InputChanged, format!("run `{}` has no prompt to resume", run.id()));
        self.run(run, Opening::of(run)?.ok_or_else(unknown)?.prompt).await
    }

    /// Works on the next message of a conversation, which has a run of its own.
    ///
    /// `history` grows by the prompt and all that followed once the loop has ended. After an error
    /// or a wait it is unchanged, so the same call goes on with the run.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub async fn chat(
        &self,
        run: &Run,
        history: &mut Vec<Value>,
        prompt: impl AsRef<str>,
    ) -> Result<Outcome, AgentError> {
        let mut session = match self.setup.open(run, history, prompt.as_ref()).await {
            Ok(session) => session,
            Err(error) => return Err(self.roll_back_after(run, error).await),
        };
        let ended = match self.drive(run, &mut session).await {
            Ok(outcome) => Ok(outcome),
            // Before the outcome is stored, so that a crash in between leaves the run unfinished.
            Err(error) => Err(self.roll_back_after(run, error).await),
        };
        let has_ended = |outcome: &Outcome| !matches!(outcome, Outcome::Waiting(_));
        let outcome = conclude(run, ended, has_ended).await?;
        if has_ended(&outcome) {
            *history = session.into_messages();
        }
        Ok(outcome)
    }

    async fn roll_back_after(&self, run: &Run, error: AgentError) -> AgentError {
        let was_interrupted =
            matches!(error.run_error(), Some(RunError::RolledBack)) && run.status() == RunStatus::RollingBack;
        if self.rolls_back && (gives_up(&error) || was_interrupted) {
            error.with_rollback(run.rollback().await)
        } else {
            error
        }
    }

    async fn drive(&self, run: &Run, session: &mut Session<'_, M>) -> Result<Outcome, AgentError> {
        let mut repeats = Repeats::new(self.max_repeats);
        for iteration in 1..=self.max_iterations {
            let step = format!("agent/turn/{iteration}");
            // A turn that fails the loop is not stored, so that the run can go on once the cause is mended.
            let turn = run.step(&step, async || {
                let turn = session.ask(session.messages(), false).await?;
                repeats.judge(&turn, &run.tools()).map(|()| turn)
            });
            let (turn, tools) = (turn.await?, run.tools());
            let records = match run.dispatch(repeats.screen(&turn, &tools)).await? {
                Dispatched::Done(records) => records,
                Dispatched::Waiting(approvals) => return Ok(Outcome::Waiting(approvals)),
            };
            repeats.note(&turn, &records, &tools);
            session.add(iteration, &turn, &records).await?;
            let is_answer = records.is_empty() && !turn.is_cut_off() && !turn.is_paused();
            // The model must hear of a failure, even if it meant to stop.
            let all_succeeded = records.iter().all(Record::is_success);
            match records.into_iter().find(|record| record.ends_run() && all_succeeded) {
                Some(record) => return Ok(Outcome::Ended(record)),
                None if is_answer => return Ok(Outcome::Answered(turn.text().to_owned())),
                None => {}
            }
        }
        let message =
            format!("the model had no answer after {} turns (the limit `max_iterations`)", self.max_iterations);
        Err(AgentError::new(AgentErrorKind::IterationLimit, message))
    }
}

/// Whether the task itself has failed, rather than the means of keeping track of it.
fn gives_up(error: &AgentError) -> bool {
    use AgentErrorKind::{Cancelled, IterationLimit, Model, Refused, Stuck, WindowFull};
    (matches!(error.kind(), Model | Cancelled | IterationLimit | Stuck | Refused | WindowFull)
        && !error.is_rate_limit())
        || matches!(error.run_error(), Some(RunError::Aborted(_)))
}
