//! The journal's operations, in terms of the statements.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use futures_util::future::{FutureExt, OptionFuture, Shared};
use tokio::runtime::Handle;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::database::{Database, Parameter};
use super::rows::{self, column, summary};
use super::statements;
use crate::RunId;
use crate::journal::store::row::present;
use crate::journal::store::{
    AnswerBy, Answers, Batch, CallPage, Claim, Due, FoundCall, FoundWait, Parting, Reply, Store, Stored,
};
use crate::journal::{JournalError, RunQuery, RunStatus, RunSummary, WaitQuery};
use crate::record::Timestamp;
use crate::sync::lock;

/// How long an operation waits for a server that is away. One under a lease waits as long as that lasts.
const PATIENCE: Duration = Duration::from_secs(10);

/// A century. Longer leases would overflow a timestamp.
const LONGEST_LEASE: Duration = Duration::from_hours(100 * 365 * 24);

#[derive(Clone)]
pub(super) struct PostgresStore {
    database: Arc<Database>,
    /// An opener in this process waits for these, so that it is not told that the run is busy.
    releasing: Arc<Mutex<HashMap<RunId, Release>>>,
    tokio: Handle,
}

/// A release that is on its way.
struct Release {
    epoch: u64,
    done: Shared<Reply<()>>,
}

impl PostgresStore {
    pub fn new(database: Database) -> Self {
        Self { database: Arc::new(database), releasing: Arc::default(), tokio: Handle::current() }
    }

    fn release_of(&self, run: &RunId) -> OptionFuture<Shared<Reply<()>>> {
        lock(&self.releasing).get(run).map(|release| release.done.clone()).into()
    }

    async fn query_claimed(&self, claim: &Claim, sql: &str, more: &[Parameter<'_>]) -> Result<Vec<Row>, JournalError> {
        let (scope, id, epoch) = (searchable(claim.run.scope()), searchable(claim.run.id()), claim.epoch.cast_signed());
        let seconds = claim.lease.min(LONGEST_LEASE).as_secs_f64();
        let leading: [Parameter; _] =
            [(&scope, Type::TEXT), (&id, Type::TEXT), (&epoch, Type::INT8), (&seconds, Type::FLOAT8)];
        let patience = claim.lease.clamp(PATIENCE / 10, PATIENCE * 6);
        self.database.query(patience, sql, &[&leading, more].concat()).await
    }

    async fn write(&self, claim: &Claim, sql: &str, more: &[Parameter<'_>]) -> Result<(), JournalError> {
        let written = self.query_claimed(claim, sql, more).await?;
        if written.is_empty() { Err(JournalError::LeaseLost(claim.run.clone())) } else { Ok(()) }
    }

    async fn find(&self, run: &RunId) -> Result<Row, JournalError> {
        let (scope, id) = (searchable(run.scope()), searchable(run.id()));
        let found = self.database.query(PATIENCE, statements::FIND, &[(&scope, Type::TEXT), (&id, Type::TEXT)]).await;
        let found = found?.pop().map(|row| summary(&row).map(|summary| (row, summary.status))).transpose()?;
        Ok(present(run, found, |(_, status)| *status)?.0)
    }

    /// Entries never change, so those that `run` counts can be read after it.
    async fn contents(&self, run: &Row) -> Result<Stored, JournalError> {
        let (serial, length): (i64, i64) = (column(run, "serial")?, column(run, "length")?);
        if length == 0 {
            return rows::stored(run, &[], &[]);
        }
        let answers = self.answers_of(run).await?;
        let parameters: [Parameter; _] = [(&serial, Type::INT8), (&length, Type::INT8)];
        let entries = self.database.query(PATIENCE, statements::ENTRIES, &parameters).await?;
        if i64::try_from(entries.len()) != Ok(length) {
            // Not damage, if the run has just been pruned.
            let id = summary(run)?.id;
            self.find(&id).await?;
            return Err(JournalError::Unreadable(format!("run `{id}` is damaged: entries are missing")));
        }
        rows::stored(run, &entries, &answers)
    }

    async fn answers_of(&self, run: &Row) -> Result<Vec<Row>, JournalError> {
        let serial: i64 = column(run, "serial")?;
        self.database.query(PATIENCE, statements::ANSWERS, &[(&serial, Type::INT8)]).await
    }
}

impl Store for PostgresStore {
    fn acquire(&self, run: &RunId, lease: Duration, create: bool) -> Reply<(Claim, Stored)> {
        let release = self.release_of(run);
        let (store, former) = (self.clone(), Claim { run: run.clone(), epoch: 0, lease });
        Box::pin(async move {
            release.await;
            let ticket = getrandom::u64().map_err(|error| JournalError::storage(error.to_string()))?.cast_signed();
            let more: [Parameter; _] = [(&ticket, Type::INT8), (&create, Type::BOOL)];
            let Some(row) = store.query_claimed(&former, statements::ACQUIRE, &more).await?.pop() else {
                return store.find(&former.run).await.and(Err(JournalError::Busy(former.run)));
            };
            let claim = Claim { epoch: column::<i64>(&row, "epoch")?.cast_unsigned(), ..former };
            Ok((claim, store.contents(&row).await?))
        })
    }

    fn append(&self, claim: &Claim, batch: Batch) -> Reply<()> {
        let (store, claim) = (self.clone(), claim.clone());
        Box::pin(async move {
            let (ids, expiries, texts) = rows::wait_columns(&batch.asked);
            let (slots, kinds, ends, lines) = rows::call_columns(&batch.ended);
            let more: [Parameter; _] = [
                (&batch.first.cast_signed(), Type::INT8),
                (&batch.entries, Type::TEXT_ARRAY),
                (&batch.status.as_str(), Type::TEXT),
                (&batch.calls.cast_signed(), Type::INT8),
                (&ids, Type::TEXT_ARRAY),
                (&expiries, Type::INT8_ARRAY),
                (&texts, Type::TEXT_ARRAY),
                (&batch.closed, Type::TEXT_ARRAY),
                (&batch.resumer.as_deref().map(searchable), Type::TEXT),
                (&slots, Type::TEXT_ARRAY),
                (&kinds, Type::TEXT_ARRAY),
                (&ends, Type::INT8_ARRAY),
                (&lines, Type::TEXT_ARRAY),
            ];
            store.write(&claim, statements::APPEND, &more).await
        })
    }

    fn renew(&self, claim: &Claim) -> Reply<()> {
        let (store, claim) = (self.clone(), claim.clone());
        Box::pin(async move { store.write(&claim, statements::RENEW, &[]).await })
    }

    fn release(&self, claim: &Claim, Parting { last, marks_read, rests, timer }: Parting) -> Reply<()> {
        let (store, own, appended) = (self.clone(), claim.clone(), last.map(|batch| self.append(claim, batch)));
        let (report, reported) = tokio::sync::oneshot::channel();
        let done = async { reported.await.map_err(JournalError::storage)? }.boxed().shared();
        lock(&self.releasing).insert(claim.run.clone(), Release { epoch: claim.epoch, done: done.clone() });
        Handle::try_current().as_ref().unwrap_or(&self.tokio).spawn(async move {
            let appended = OptionFuture::from(appended).await.transpose();
            // What the owner says of the run rests on its last entries.
            let rests = rests && appended.is_ok();
            let (marks_read, timer) =
                (if rests { marks_read.cast_signed() } else { 0 }, timer.map(Timestamp::to_system_time));
            let parting: [Parameter; _] =
                [(&marks_read, Type::INT8), (&rests, Type::BOOL), (&timer, Type::TIMESTAMPTZ)];
            let released = store.query_claimed(&own, statements::RELEASE, &parting).await;
            let mut releasing = lock(&store.releasing);
            if releasing.get(&own.run).is_some_and(|release| release.epoch == own.epoch) {
                releasing.remove(&own.run);
            }
            report.send(appended.and(released).map(drop)).ok();
        });
        Box::pin(done)
    }

    fn prune(&self, claim: &Claim) -> Reply<()> {
        let (store, claim) = (self.clone(), claim.clone());
        Box::pin(async move { store.write(&claim, statements::PRUNE, &[]).await })
    }

    fn join(&self, claim: &Claim, conversation: &str, place: u64) -> Reply<()> {
        let (store, claim, conversation) = (self.clone(), claim.clone(), searchable(conversation));
        Box::pin(async move {
            let more: [Parameter; _] = [(&conversation, Type::TEXT), (&place.cast_signed(), Type::INT8)];
            store.query_claimed(&claim, statements::JOIN, &more).await.map(drop)
        })
    }

    fn conversation(&self, scope: &str, id: &str) -> Reply<Vec<RunSummary>> {
        let (store, scope, id) = (self.clone(), searchable(scope), searchable(id));
        Box::pin(async move {
            let parameters: [Parameter; _] = [(&scope, Type::TEXT), (&id, Type::TEXT)];
            store.database.query(PATIENCE, statements::CONVERSATION, &parameters).await?.iter().map(summary).collect()
        })
    }

    fn read(&self, run: &RunId) -> Reply<Stored> {
        let (store, run) = (self.clone(), run.clone());
        Box::pin(async move { store.contents(&store.find(&run).await?).await })
    }

    fn answer(&self, run: &RunId, wait: &str, answer: String, by: AnswerBy) -> Reply<Option<String>> {
        let (store, run, wait) = (self.clone(), run.clone(), searchable(wait));
        Box::pin(async move {
            let serial: i64 = column(&store.find(&run).await?, "serial")?;
            let parameters: [Parameter; _] = [
                (&serial, Type::INT8),
                (&wait, Type::TEXT),
                (&answer, Type::TEXT),
                (&(by == AnswerBy::Owner), Type::BOOL),
                (&(by == AnswerBy::Outsider { voids_the_rest: true }), Type::BOOL),
            ];
            let mut standing = store.database.query(PATIENCE, statements::ANSWER, &parameters).await?;
            if standing.is_empty() {
                standing = store.database.query(PATIENCE, statements::STANDING, &parameters[..2]).await?;
            }
            standing.first().map(|row| column(row, "answer")).transpose()
        })
    }

    fn answers(&self, run: &RunId) -> Reply<Answers> {
        let (store, run) = (self.clone(), run.clone());
        Box::pin(async move {
            let run = store.find(&run).await?;
            rows::answers(&run, &store.answers_of(&run).await?)
        })
    }

    fn wait(&self, run: &RunId, id: &str) -> Reply<Option<FoundWait>> {
        let (store, run, id) = (self.clone(), run.clone(), searchable(id));
        Box::pin(async move {
            let serial: i64 = column(&store.find(&run).await?, "serial")?;
            let found =
                store.database.query(PATIENCE, statements::WAIT, &[(&serial, Type::INT8), (&id, Type::TEXT)]).await?;
            let Some(row) = found.first() else { return Ok(None) };
            let now = column::<SystemTime>(row, "now")?.into();
            Ok(Some(FoundWait { json: column(row, "wait")?, is_open: column(row, "is_open")?, now }))
        })
    }

    fn waits(&self, query: &WaitQuery) -> Reply<Vec<(RunId, String)>> {
        let (store, query) = (self.clone(), query.clone());
        Box::pin(async move {
            let (run, wait) = query.after.unzip();
            let parameters: [Parameter; _] = [
                (&query.scope.as_deref().map(searchable), Type::TEXT),
                (&run.as_ref().map(|run| searchable(run.scope())), Type::TEXT),
                (&run.as_ref().map(|run| searchable(run.id())), Type::TEXT),
                (&wait.as_deref().map(searchable), Type::TEXT),
                (&i64::from(query.limit), Type::INT8),
            ];
            let page = store.database.query(PATIENCE, statements::WAITS, &parameters).await?;
            page.iter().map(|row| Ok((rows::run_id(row)?, column(row, "wait")?))).collect()
        })
    }

    fn take_due(&self, resumer: &str, limit: u32) -> Reply<Vec<Due>> {
        let (store, resumer) = (self.clone(), searchable(resumer));
        Box::pin(async move {
            let parameters: [Parameter; _] = [(&resumer, Type::TEXT), (&i64::from(limit), Type::INT8)];
            let taken = store.database.query(PATIENCE, statements::TAKE_DUE, &parameters).await?;
            taken
                .iter()
                .map(|row| Ok(Due { run: rows::run_id(row)?, tries: column::<i32>(row, "tries")?.cast_unsigned() }))
                .collect()
        })
    }

    fn postpone(&self, due: &Due) -> Reply<()> {
        let (store, release, Due { run, tries }) = (self.clone(), self.release_of(&due.run), due.clone());
        Box::pin(async move {
            release.await;
            let parameters: [Parameter; _] =
                [(&run.scope(), Type::TEXT), (&run.id(), Type::TEXT), (&tries.cast_signed(), Type::INT4)];
            store.database.query(PATIENCE, statements::POSTPONE, &parameters).await.map(drop)
        })
    }

    fn call_kinds(&self) -> Reply<Vec<String>> {
        let store = self.clone();
        Box::pin(async move {
            let kinds = store.database.query(PATIENCE, statements::CALL_KINDS, &[]).await?;
            kinds.iter().map(|row| column(row, "kind")).collect()
        })
    }

    fn calls(&self, page: CallPage) -> Reply<Vec<FoundCall>> {
        let store = self.clone();
        Box::pin(async move {
            let [since, until, below] =
                [page.since.millis(), page.before.0.millis(), page.before.1].map(u64::cast_signed);
            let parameters: [Parameter; _] = [
                (&since, Type::INT8),
                (&until, Type::INT8),
                (&below, Type::INT8),
                (&i64::from(page.limit), Type::INT8),
                (&page.kinds, Type::TEXT_ARRAY),
            ];
            let statement = if page.kinds.is_some() { statements::CALLS_OF_KINDS } else { statements::CALLS };
            store.database.query(PATIENCE, statement, &parameters).await?.iter().map(rows::call).collect()
        })
    }

    fn list(&self, query: &RunQuery) -> Reply<Vec<RunSummary>> {
        let (store, query) = (self.clone(), query.clone());
        Box::pin(async move {
            let parameters: [Parameter; _] = [
                (&query.scope.as_deref().map(searchable), Type::TEXT),
                (&query.status.map(RunStatus::as_str), Type::TEXT),
                (&query.before_serial.map(u64::cast_signed), Type::INT8),
                (&query.orphaned, Type::BOOL),
                (&i64::from(query.limit), Type::INT8),
            ];
            store.database.query(PATIENCE, statements::LIST, &parameters).await?.iter().map(summary).collect()
        })
    }
}

/// PostgreSQL refuses NUL in text. No run has any control character in its name, so another finds as little.
fn searchable(name: &str) -> String {
    name.replace('\0', "\u{1}")
}
