//! A conversation is its runs in order, of which only the last can go on.

use std::fmt;
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::exchange::Exchange;
use super::{AgentError, AgentErrorKind};
use crate::journal::{JournalError, RunOutcome, RunReport, RunStatus, RunSummary};
use crate::runtime::config::Config;
use crate::wire::Usage;
use crate::{Journal, Run, RunBuilder, RunError, RunId, Runtime, Wait};

const LONGEST_ID_BYTES: usize = 512;
/// How many runs are read at a time.
const READS: usize = 8;

/// What becomes of a message that is [sent](super::Agent::send) while the conversation's last run waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WhileWaiting {
    /// It is refused as [busy](AgentErrorKind::Busy).
    #[default]
    Busy,
    /// That run's waits are cancelled, and the message goes ahead.
    Cancel,
}

/// The messages that were [sent](super::Agent::send) under one conversation id, as the journal had them at one moment.
#[derive(Clone)]
pub struct Conversation {
    config: Arc<Config>,
    scope: String,
    id: String,
    exchanges: Vec<Exchange>,
}

impl Conversation {
    /// Reads a conversation, also while one of its runs is open. One that nobody has begun is empty.
    ///
    /// # Errors
    ///
    /// The runtime has no journal, or that failed.
    pub async fn load(runtime: &Runtime, scope: impl Into<String>, id: impl Into<String>) -> Result<Self, AgentError> {
        let (config, scope, id) = (Arc::clone(&runtime.config), scope.into(), id.into());
        let journal = journal(&config)?;
        let exchanges = read(journal, &journal.conversation(&scope, &id).await?).await?;
        Ok(Self { config, scope, id, exchanges })
    }

    /// Each message with what came of it, the oldest first.
    pub fn exchanges(&self) -> &[Exchange] {
        &self.exchanges
    }

    /// The only one that can be under way or wait.
    pub fn latest(&self) -> Option<&Exchange> {
        self.exchanges.last()
    }

    /// The waits that are open.
    pub fn waits(&self) -> Vec<Wait> {
        self.latest().map(|latest| latest.report().waits()).unwrap_or_default()
    }

    /// The tokens that all its runs have used.
    pub fn usage(&self) -> Usage {
        self.exchanges.iter().map(|exchange| exchange.report().usage()).sum()
    }

    /// Cancels the waits of its last run, and ends that run.
    ///
    /// # Errors
    ///
    /// The run is [under way](AgentErrorKind::Busy), or the journal failed.
    pub async fn cancel(&self) -> Result<(), AgentError> {
        let runs = journal(&self.config)?.conversation(&self.scope, &self.id).await?;
        let Some(last) = runs.last() else { return Ok(()) };
        let last = visit(&self.config, last.id()).await?;
        last.give_up("the conversation was cancelled").await?;
        Ok(last.close().await?)
    }

    /// [Cancels](Self::cancel) it, and then prunes all its runs. Their ids stay taken, and its own is free again.
    ///
    /// # Errors
    ///
    /// As [`cancel`](Self::cancel), or a run is not settled, as when a call is in doubt. Then none is pruned.
    pub async fn delete(self) -> Result<(), AgentError> {
        self.cancel().await?;
        Ok(journal(&self.config)?.prune_conversation(&self.scope, &self.id).await?)
    }
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation").field("id", &self.id).field("exchanges", &self.exchanges).finish_non_exhaustive()
    }
}

/// Makes the run the conversation's next, unless it has its place already, and gives the exchanges before it.
pub(super) async fn join(run: &Run, id: &str, while_waiting: WhileWaiting) -> Result<Vec<Exchange>, AgentError> {
    let (config, scope) = (&run.state().config, run.id().scope());
    if id.is_empty() || id.len() > LONGEST_ID_BYTES || id.contains(char::is_control) {
        let message = "a conversation id has 1 to 512 bytes and no control character";
        return Err(AgentError::new(AgentErrorKind::Input, message));
    }
    let journal = journal(config)?;
    let mut runs = journal.conversation(scope, id).await?;
    let position = |runs: &[RunSummary]| runs.iter().position(|other| other.id() == run.id());
    if position(&runs).is_none() {
        // Held until the place is taken, so that it cannot be resumed in between.
        let last = match runs.last() {
            Some(last) => make_way(config, last, while_waiting).await?,
            None => None,
        };
        let place = runs.last().and_then(|last| last.conversation.as_ref()).map_or(1, |(_, place)| place + 1);
        let joined = run.state().ledger.join(id, place).await;
        if let Some(last) = last {
            last.close().await?;
        }
        runs = journal.conversation(scope, id).await?;
        let is_taken = runs.iter().any(|other| other.conversation.as_ref().is_some_and(|(_, its)| *its == place));
        joined.or_else(|error| if is_taken { Ok(()) } else { Err(error) })?;
    }
    let position = position(&runs).ok_or_else(|| busy("another message came first"))?;
    if position + 1 < runs.len() && !has_answer(run) {
        let message = format!("run `{}` cannot go on, since its conversation has a later message", run.id());
        return Err(AgentError::new(AgentErrorKind::Superseded, message));
    }
    read(journal, &runs[..position]).await
}

/// Ends what is left of the conversation's last run, and gives that run unless it can never go on.
async fn make_way(
    config: &Arc<Config>,
    last: &RunSummary,
    while_waiting: WhileWaiting,
) -> Result<Option<Run>, AgentError> {
    let journal = journal(config)?;
    let report = journal.report(last.id()).await?;
    if report.outcome() == Some(&RunOutcome::Answered) {
        return Ok(None);
    }
    // Looked at before taking the lease too, which would keep out whoever is about to resume the run.
    refuse_if_pending(&report, while_waiting)?;
    let last = visit(config, last.id()).await?;
    refuse_if_pending(&journal.report(last.id()).await?, while_waiting)?;
    last.give_up("the user sent another message").await?;
    Ok(Some(last))
}

/// A run that nobody can answer and nothing will resume must not block its conversation for good.
fn refuse_if_pending(last: &RunReport, while_waiting: WhileWaiting) -> Result<(), AgentError> {
    let has_resumer = last.history().given.as_ref().is_some_and(|given| given.resumer.is_some());
    match (while_waiting, last.status()) {
        (WhileWaiting::Cancel, _) => Ok(()),
        _ if !last.waits().is_empty() => Err(busy("its last run waits for an answer")),
        (_, RunStatus::Waiting | RunStatus::Unfinished) if has_resumer => Err(busy("its last run is going on")),
        _ => Ok(()),
    }
}

/// Opens a run without its state.
async fn visit(config: &Arc<Config>, run: &RunId) -> Result<Run, AgentError> {
    match RunBuilder::new(Arc::clone(config), run.clone()).existing().open_unchecked().await {
        Err(RunError::Busy(_)) => Err(busy("its last run is under way")),
        opened => Ok(opened?),
    }
}

async fn read(journal: &Journal, runs: &[RunSummary]) -> Result<Vec<Exchange>, AgentError> {
    let reads: Vec<_> = runs.iter().map(|run| journal.report(run.id().clone())).collect();
    let (mut reports, mut exchanges) = (stream::iter(reads).buffered(READS), Vec::new());
    while let Some(report) = reports.next().await {
        match report {
            // The conversation is being deleted.
            Err(JournalError::Pruned(_)) => {}
            report => exchanges.extend(Exchange::read(report?)?),
        }
    }
    Ok(exchanges)
}

fn has_answer(run: &Run) -> bool {
    run.state().ledger.read(|history| history.outcome == Some(RunOutcome::Answered))
}

fn journal(config: &Config) -> Result<&Journal, AgentError> {
    let message = "a conversation is kept in a journal, and the runtime has none: `Journal::memory()` will do";
    config.journal.as_ref().ok_or_else(|| AgentError::new(AgentErrorKind::Run, message))
}

fn busy(why: &str) -> AgentError {
    AgentError::new(AgentErrorKind::Busy, format!("the conversation is busy: {why}"))
}
