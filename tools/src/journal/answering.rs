//! Finding and answering waits, from any process. It takes no lease, and never reads a whole run.

use super::entry::StoredAnswer;
use super::error::JournalError;
use super::handle::Journal;
use super::listing::WaitQuery;
use super::store::{AnswerBy, FoundWait, WaitRow, encode, late_key, parse_answer};
use crate::json::fingerprint;
use crate::record::{Reply, ticket};
use crate::schema::{Problem, Schema};
use crate::{Answer, Approval, Limits, RunId, Wait, WaitKind};

/// Names a wait: by the [`Wait`] itself, by its run and id, or by its ticket.
#[derive(Clone)]
pub struct WaitId(Name);

#[derive(Clone)]
enum Name {
    Id(RunId, String),
    Ticket(String),
}

impl WaitId {
    /// The wait with this [id](Wait::id).
    pub fn new(run: impl Into<RunId>, id: impl Into<String>) -> Self {
        Self(Name::Id(run.into(), id.into()))
    }

    /// The wait that was given this [ticket](crate::Expected::ticket).
    pub fn ticket(ticket: impl Into<String>) -> Self {
        Self(Name::Ticket(ticket.into()))
    }
}

impl From<&Wait> for WaitId {
    fn from(wait: &Wait) -> Self {
        Self::new(wait.run_id(), wait.id())
    }
}

impl From<&Approval> for WaitId {
    fn from(approval: &Approval) -> Self {
        Self::from(&**approval)
    }
}

impl std::fmt::Debug for WaitId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.0 {
            Name::Id(run, id) => f.debug_tuple("WaitId").field(run).field(id).finish(),
            Name::Ticket(_) => f.write_str("WaitId([secret])"),
        }
    }
}

impl Journal {
    /// A page of the waits that are open, the oldest first.
    pub async fn waits(&self, query: WaitQuery) -> Result<Vec<Wait>, JournalError> {
        let shown = |(run, json): (RunId, String)| {
            let WaitRow { slot, call, question } = WaitRow::parse(&run, &json)?;
            Ok(Wait::new(run, slot, &call, question))
        };
        self.store.waits(&query).await?.into_iter().map(shown).collect()
    }

    /// Answers a wait. The first answer wins, and giving it again succeeds. The call goes on when its run is resumed.
    ///
    /// An answer of the wrong kind or shape is [refused](JournalError::Unfit), and the wait stays open.
    pub async fn answer(&self, wait: impl Into<WaitId>, answer: impl Into<Answer>) -> Result<(), JournalError> {
        let (run, row, found) = match wait.into().0 {
            Name::Id(run, id) => self.find_wait(&run, &id).await?.ok_or(JournalError::NoSuchApproval(run, id))?,
            Name::Ticket(ticket) => self.find_by_ticket(&ticket).await?,
        };
        let (id, ours) = (&row.question.id, StoredAnswer { answer: answer.into(), at: found.now });
        check(&row, &ours.answer.reply).map_err(JournalError::Unfit)?;
        let by = AnswerBy::Outsider { voids_the_rest: matches!(ours.answer.reply, Reply::Abort(_)) };
        let standing = match self.store.answer(&run, id, encode(&ours)?, by).await? {
            Some(standing) => parse_answer(&run, &standing)?.answer,
            None if found.is_open && row.question.expires_at.is_some() => Answer::new(Reply::Expired),
            None => Answer::new(Reply::Void(String::new())),
        };
        let said = encode(&ours.answer.reply.canonical())?;
        if said == encode(&standing.reply.canonical())? {
            return Ok(());
        }
        let key = late_key(id, &fingerprint(&[&said, ours.answer.given_by().unwrap_or_default()]));
        self.store.answer(&run, &key, encode(&ours)?, AnswerBy::Owner).await?;
        Err(JournalError::AlreadyAnswered(Box::new(standing)))
    }

    /// [Answers](Self::answer) the approval with this [id](Wait::id).
    pub async fn decide(
        &self,
        run: impl Into<RunId>,
        approval: &str,
        decision: impl Into<Answer>,
    ) -> Result<(), JournalError> {
        self.answer(WaitId::new(run, approval), decision).await
    }

    async fn find_wait(&self, run: &RunId, id: &str) -> Result<Option<(RunId, WaitRow, FoundWait)>, JournalError> {
        let found = self.store.wait(run, id).await?;
        found.map(|found| Ok((run.clone(), WaitRow::parse(run, &found.json)?, found))).transpose()
    }

    /// It tells a stranger nothing of which runs there are.
    async fn find_by_ticket(&self, given: &str) -> Result<(RunId, WaitRow, FoundWait), JournalError> {
        let (run, mut id) = ticket::place(given.trim()).ok_or(JournalError::NoSuchTicket)?;
        let mut latest = None;
        while latest.as_ref().is_none_or(|(_, _, FoundWait { is_open, .. })| !is_open) {
            match self.find_wait(&run, &id).await {
                Ok(Some(found)) => (latest, id) = (Some(found), ticket::next_id(&id)),
                Ok(None) | Err(JournalError::NotFound(_) | JournalError::Pruned(_)) => break,
                Err(error) => return Err(error),
            }
        }
        // By their hashes, so that the time taken does not tell how much of a guess was right.
        let is_given = |ticket: &String| fingerprint(&[ticket]) == fingerprint(&[given.trim()]);
        latest
            .filter(|(_, row, _)| row.question.ticket.as_ref().is_some_and(is_given))
            .ok_or(JournalError::NoSuchTicket)
    }
}

fn check(WaitRow { call, question, .. }: &WaitRow, reply: &Reply) -> Result<(), Vec<Problem>> {
    let refuse = |why: String| Err(vec![Problem::new("", why)]);
    if !reply.suits(question.kind) {
        let wanted = match question.kind {
            WaitKind::Approval => "an approval takes a decision, not a value",
            WaitKind::Value => "this wait takes a value or an error, not a decision",
            WaitKind::Timer => "a timer ends by itself, and can only be cancelled",
        };
        return refuse(wanted.to_owned());
    }
    let limits = Limits::default();
    match (reply, question.schema.clone()) {
        (Reply::Value(text) | Reply::Error { message: text, .. }, _) if text.len() > limits.argument_bytes => {
            refuse(format!("it takes {} bytes, and the limit is {}", text.len(), limits.argument_bytes))
        }
        (Reply::Value(json), Some(schema)) => Schema::compile_output(schema)?.check(json),
        (Reply::ApproveWith(json), Some(schema)) => {
            let (edited, secrets) = (call.with_edit(json), call.secrets());
            let masked = |it: Problem| Problem::new(it.pointer(), secrets.scrub_words(it.message().to_owned()));
            let admitted = Schema::compile_input(schema)?.admit(&edited, &limits, true);
            admitted.map(drop).map_err(|rejected| rejected.problems.into_iter().map(masked).collect())
        }
        _ => Ok(()),
    }
}
