//! What a database must do to be a journal. It sees entries and answers only as text.

pub(crate) mod intercept;
mod memory;
mod memory_calls;
#[cfg(feature = "postgres")]
mod postgres;
mod row;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::memory::MemoryStore;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteFile;
use super::call_log::CallLog;
use super::calls::line::{Line, Place};
use super::entry::{Entry, Fact, StoredAnswer};
use super::error::JournalError;
use super::history::History;
use super::listing::{RunQuery, RunStatus, RunSummary, WaitQuery};
use crate::record::{Question, ResolvedCall, Timestamp};
use crate::sync::BoxFuture;
use crate::{RunId, Slot};

pub(crate) type Reply<T> = BoxFuture<'static, Result<T, JournalError>>;

/// All times are the database's. A write succeeds only once it is durable.
///
/// A write under a [`Claim`] checks, in the same transaction, that the epoch is current and the
/// lease has not been released; otherwise it fails with `LeaseLost`. Expiry only lets another take
/// over, which changes the epoch, so an owner that is late but not replaced carries on.
///
/// A run with a resumer has a time at which it is due. That is the end of its lease once it is taken, at
/// once when it is answered, and what its owner says on [parting](Parting). Each answer, takeover and
/// hand-over also adds a mark, and only an owner who has acted on a mark takes it away.
pub(crate) trait Store: Send + Sync + 'static {
    /// Takes the lease with a new epoch and reads the run. Fails with `Busy` while another lease
    /// is live, with `Pruned`, or with `NotFound` unless `create` is set. A new run is `Settled`.
    fn acquire(&self, run: &RunId, lease: Duration, create: bool) -> Reply<(Claim, Stored)>;

    /// Adds entries, all or none, and extends the lease.
    fn append(&self, claim: &Claim, batch: Batch) -> Reply<()>;

    /// Extends the lease.
    fn renew(&self, claim: &Claim) -> Reply<()>;

    /// Adds the last entries, if there are any, and gives the lease up unless another has taken over.
    /// It is called from `drop`: it takes effect even if the reply is never polled, and before any
    /// later `acquire` through this store.
    fn release(&self, claim: &Claim, parting: Parting) -> Reply<()>;

    /// Deletes the entries, waits, answers and listed calls, marks the run `Pruned` and releases it.
    fn prune(&self, claim: &Claim) -> Reply<()>;

    /// Gives the run this place in a conversation of its scope, unless it has one or another run has this one.
    /// Of two that try at once, the loser may also get an error. Pruning takes the place away.
    fn join(&self, claim: &Claim, conversation: &str, place: u64) -> Reply<()>;

    /// The runs of a conversation, by their place.
    fn conversation(&self, scope: &str, id: &str) -> Reply<Vec<RunSummary>>;

    /// Reads the run without a lease. Fails with `NotFound` or `Pruned`.
    fn read(&self, run: &RunId) -> Reply<Stored>;

    /// Stores the answer unless there is one, and returns the one that stands. It needs no lease.
    fn answer(&self, run: &RunId, wait: &str, answer: String, by: AnswerBy) -> Reply<Option<String>>;

    /// The marks are read no later than the answers.
    fn answers(&self, run: &RunId) -> Reply<Answers>;

    /// One wait, open or not.
    fn wait(&self, run: &RunId, id: &str) -> Reply<Option<FoundWait>>;

    /// A page of the waits that are open and have not expired, the oldest first, each as its run and its [`WaitRow`].
    fn waits(&self, query: &WaitQuery) -> Reply<Vec<(RunId, String)>>;

    /// Hands over the runs of this resumer that have been due the longest. Each gets a mark, counts one
    /// more try, and is due again after its [`backoff`]. One that is held is only due again at its lease's end.
    fn take_due(&self, resumer: &str, limit: u32) -> Reply<Vec<Due>>;

    /// Puts the run back as `take_due` left it, unless it is held, since the try has failed.
    fn postpone(&self, due: &Due) -> Reply<()>;

    /// A page of runs, the most recently created first.
    fn list(&self, query: &RunQuery) -> Reply<Vec<RunSummary>>;

    /// Each kind that a listed call has, once.
    fn call_kinds(&self) -> Reply<Vec<String>>;

    /// A page of the listed calls, the last place first.
    fn calls(&self, page: CallPage) -> Reply<Vec<FoundCall>>;
}

/// The right to write to a run.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub run: RunId,
    pub epoch: u64,
    pub lease: Duration,
}

#[derive(Clone)]
pub(crate) struct Batch {
    /// The number of entries before these.
    pub first: u64,
    pub entries: Vec<String>,
    /// The run's status and number of calls after these entries, kept for listing.
    pub status: RunStatus,
    pub calls: u64,
    pub resumer: Option<String>,
    /// The waits that these entries open, and the ids of those that they close.
    pub asked: Vec<NewWait>,
    pub closed: Vec<String>,
    /// The calls that these entries end. Each replaces an earlier line of its slot.
    pub ended: Vec<ListedCall>,
}

/// What an owner leaves when it gives the lease up.
#[derive(Clone, Default)]
pub(crate) struct Parting {
    pub last: Option<Batch>,
    pub marks_read: u64,
    /// It has nothing to do but wait. Its tries are forgotten, and it is due at once if a mark is left,
    /// or else at `timer`. Otherwise it is due after the [`backoff`] for its tries.
    pub rests: bool,
    pub timer: Option<Timestamp>,
}

/// A run that can go on.
#[derive(Clone)]
pub(crate) struct Due {
    pub run: RunId,
    /// How often it has been handed over since it last came to rest, this time included.
    pub tries: u32,
}

/// Nothing at first, then a second, doubling up to about an hour.
pub(super) fn backoff(tries: u32) -> Duration {
    Duration::from_secs((1 << tries.min(13)) / 2)
}

/// Listed beside the entries, so that finding and answering it does not take reading the run.
#[derive(Clone)]
pub(crate) struct NewWait {
    pub id: String,
    pub expires_at: Option<Timestamp>,
    /// Its [`WaitRow`].
    pub json: String,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct WaitRow {
    pub slot: Slot,
    pub call: ResolvedCall,
    pub question: Question,
}

pub(crate) struct FoundWait {
    /// Its [`WaitRow`].
    pub json: String,
    pub is_open: bool,
    pub now: Timestamp,
}

impl NewWait {
    pub fn of(log: &CallLog, question: &Question) -> Result<Self, JournalError> {
        let json = encode(&WaitRow { slot: log.slot, call: log.resolved(), question: question.clone() })?;
        Ok(Self { id: question.id.clone(), expires_at: question.expires_at, json })
    }
}

impl WaitRow {
    pub fn parse(run: &RunId, json: &str) -> Result<Self, JournalError> {
        parse(json).map_err(|cause| damaged(run, "a wait", &cause))
    }
}

/// A call's [`Line`], with what it is found by.
#[derive(Clone)]
pub(crate) struct ListedCall {
    pub slot: String,
    pub kind: String,
    pub ended_at: Timestamp,
    pub json: String,
}

impl ListedCall {
    /// Those of the logs that are of calls and have ended.
    pub fn all<'a>(logs: impl Iterator<Item = &'a CallLog>) -> Result<Vec<Self>, JournalError> {
        let listed = |line: Line| {
            let (slot, ended_at) = (line.slot.to_string(), line.ended_at());
            Ok(Self { slot, kind: encode(&line.kind)?, ended_at, json: encode(&line)? })
        };
        logs.filter_map(Line::of_ended).map(listed).collect()
    }
}

pub(crate) struct CallPage {
    /// `None` for any.
    pub kinds: Option<Vec<String>>,
    pub since: Timestamp,
    pub before: Place,
    pub limit: u32,
}

#[derive(Clone)]
pub(crate) struct FoundCall {
    pub run: RunId,
    pub serial: u64,
    pub json: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AnswerBy {
    /// It needs no open wait, and leaves no mark.
    Owner,
    /// Its answer is stored only if the wait is open and has not expired. That closes the wait and marks the run.
    Outsider { voids_the_rest: bool },
}

#[derive(Clone, Default)]
pub(crate) struct Answers {
    /// The text of each, by its wait's id or its [`late_key`].
    pub texts: BTreeMap<String, String>,
    pub marks: u64,
}

/// Where an answer is kept that came too late.
pub(super) fn late_key(wait: &str, fingerprint: &str) -> String {
    format!("{wait} {fingerprint}")
}

pub(crate) struct Stored {
    pub summary: RunSummary,
    pub entries: Vec<String>,
    pub answers: Answers,
    pub now: Timestamp,
}

impl Stored {
    pub fn fold(&self) -> Result<History, JournalError> {
        let mut history = History::of(Arc::new(self.summary.id.clone()));
        for (index, text) in self.entries.iter().enumerate() {
            let applied = parse::<Entry>(text).and_then(|entry| history.apply(entry));
            applied.map_err(|cause| damaged(&self.summary.id, &format!("entry {index}"), &cause))?;
        }
        Ok(history)
    }

    /// The answers that came too late, by their wait's id.
    pub fn late_answers(&self) -> Result<BTreeMap<String, Vec<StoredAnswer>>, JournalError> {
        let mut late = BTreeMap::<_, Vec<_>>::new();
        for (key, text) in &self.answers.texts {
            if let Some((wait, _)) = key.split_once(' ') {
                late.entry(wait.to_owned()).or_default().push(parse_answer(&self.summary.id, text)?);
            }
        }
        Ok(late)
    }

    /// Includes the answers that the run's owner has not taken in yet.
    pub fn fold_with_answers(&self) -> Result<History, JournalError> {
        let mut history = self.fold()?;
        let open = history.open_questions();
        let given: Vec<_> =
            open.filter_map(|(log, question)| Some((log.slot, self.answers.texts.get(&question.id)?))).collect();
        for (slot, text) in given {
            let answer = parse_answer(&self.summary.id, text)?;
            let entry = Entry { at: answer.at, fact: Fact::Answered { slot, answer } };
            history.apply(entry).map_err(JournalError::Unreadable)?;
        }
        Ok(history)
    }
}

pub(super) fn parse_answer(run: &RunId, text: &str) -> Result<StoredAnswer, JournalError> {
    parse(text).map_err(|cause| damaged(run, "an answer", &cause))
}

pub(super) fn parse_call(run: &RunId, text: &str) -> Result<Line, JournalError> {
    parse(text).map_err(|cause| damaged(run, "a listed call", &cause))
}

/// Serde's own message could quote a secret, so only the place is reported.
fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| format!("unreadable at byte {}", error.column()))
}

pub(super) fn encode(value: &impl serde::Serialize) -> Result<String, JournalError> {
    serde_json::to_string(value).map_err(JournalError::storage)
}

fn damaged(run: &RunId, place: &str, cause: &str) -> JournalError {
    JournalError::Unreadable(format!("{place} of run `{run}` is damaged: {cause}"))
}
