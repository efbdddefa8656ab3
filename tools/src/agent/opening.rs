//! Binds a run to its input, and gathers the messages that come before its first turn.

use serde_json::Value;

use super::conversation::{WhileWaiting, join};
use super::messages::Messages;
use super::steps::{self, Opening, fingerprint};
use super::{AgentError, AgentErrorKind, Input, earlier};
use crate::{Dialect, Run, RunId};

/// What the host has brought.
pub(super) enum Start<'a> {
    /// A prompt, after messages that the host keeps.
    Given { input: Input, history: &'a [Value] },
    /// A message of the run's conversation, if it has one.
    Sent(Input),
    /// Nothing: the run has begun.
    Stored,
}

pub(super) struct Opened {
    pub messages: Messages,
    pub is_in_conversation: bool,
}

pub(super) async fn open(
    run: &Run,
    dialect: Dialect,
    start: Start<'_>,
    while_waiting: WhileWaiting,
) -> Result<Opened, AgentError> {
    let stored = run.stored_step::<Opening>(steps::OPENING)?;
    let is_new = stored.is_none();
    let opening = match stored {
        Some(stored) => agreeing(run.id(), stored, start)?,
        None => fresh(run, start)?,
    };
    let mut takes = dialect.provider().takes();
    let (input, fault) = opening.input().to_message(dialect, &run.id().to_string(), &mut takes);
    if let Some(fault) = fault.filter(|_| is_new) {
        return Err(AgentError::new(AgentErrorKind::Input, format!("{dialect} would refuse the message: {fault}")));
    }
    let exchanges = match &opening.conversation {
        Some(conversation) => join(run, conversation, while_waiting).await?,
        None => Vec::new(),
    };
    run.note_driven();
    let (earlier_turns, is_in_conversation) = (opening.earlier_turns, opening.conversation.is_some());
    let mut before = opening.messages.clone();
    if is_new {
        run.step(steps::OPENING, async || Ok::<_, AgentError>(opening)).await?;
    }
    run.replay_after(earlier_turns);
    before.extend(earlier::messages(run, &exchanges, dialect, takes).await);
    Ok(Opened { messages: Messages::new(dialect, before, input), is_in_conversation })
}

fn fresh(run: &Run, start: Start<'_>) -> Result<Opening, AgentError> {
    match start {
        Start::Given { input, history } => Ok(Opening::new(input, history, run.stored_turns(), None)),
        Start::Sent(input) => {
            let conversation = run.state().environment.conversation_id.clone();
            Ok(Opening::new(input, &[], run.stored_turns(), conversation))
        }
        Start::Stored => {
            Err(AgentError::new(AgentErrorKind::InputChanged, format!("run `{}` has no prompt to resume", run.id())))
        }
    }
}

fn agreeing(run: &RunId, mut stored: Opening, start: Start<'_>) -> Result<Opening, AgentError> {
    match start {
        Start::Given { input, .. } | Start::Sent(input) if input != stored.input() => Err(changed(run, "input")),
        Start::Given { history, .. } if fingerprint(history) != stored.history => Err(changed(run, "history")),
        Start::Given { history, .. } => {
            stored.messages = history.to_vec();
            Ok(stored)
        }
        _ if stored.messages.is_empty() && stored.history != fingerprint(&[]) => {
            let message = format!("run `{run}` is older than stored histories: give it its own with `chat`");
            Err(AgentError::new(AgentErrorKind::InputChanged, message))
        }
        _ => Ok(stored),
    }
}

pub(super) fn changed(run: &RunId, what: &str) -> AgentError {
    let message = format!("run `{run}` began with a different {what}, and can only be resumed with that");
    AgentError::new(AgentErrorKind::InputChanged, message)
}
