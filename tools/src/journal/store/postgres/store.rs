//! The journal's operations, in terms of the statements.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{FutureExt, OptionFuture, Shared};
use tokio::runtime::Handle;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::database::{Database, Parameter};
use super::rows::{self, column, summary};
use super::statements;
use crate::RunId;
use crate::journal::store::row::present;
use crate::journal::store::{AnswerBy, Answers, Batch, Claim, Reply, Store, Stored};
use crate::journal::{JournalError, RunQuery, RunStatus, RunSummary};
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
        let release = lock(&self.releasing).get(run).map(|release| release.done.clone());
        let (store, former) = (self.clone(), Claim { run: run.clone(), epoch: 0, lease });
        Box::pin(async move {
            if let Some(release) = release {
                release.await.ok();
            }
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
            let (ids, expiries) = batch.questions.as_deref().map(rows::ids_and_expiries).unzip();
            let more: [Parameter; _] = [
                (&batch.first.cast_signed(), Type::INT8),
                (&batch.entries, Type::TEXT_ARRAY),
                (&batch.status.as_str(), Type::TEXT),
                (&batch.calls.cast_signed(), Type::INT8),
                (&ids, Type::TEXT_ARRAY),
                (&expiries, Type::INT8_ARRAY),
            ];
            store.write(&claim, statements::APPEND, &more).await
        })
    }

    fn renew(&self, claim: &Claim) -> Reply<()> {
        let (store, claim) = (self.clone(), claim.clone());
        Box::pin(async move { store.write(&claim, statements::RENEW, &[]).await })
    }

    fn release(&self, claim: &Claim, last: Option<Batch>) -> Reply<()> {
        let (store, own, appended) = (self.clone(), claim.clone(), last.map(|batch| self.append(claim, batch)));
        let (report, reported) = tokio::sync::oneshot::channel();
        let done = async { reported.await.map_err(JournalError::storage)? }.boxed().shared();
        lock(&self.releasing).insert(claim.run.clone(), Release { epoch: claim.epoch, done: done.clone() });
        Handle::try_current().as_ref().unwrap_or(&self.tokio).spawn(async move {
            let appended = OptionFuture::from(appended).await.transpose();
            let released = store.query_claimed(&own, statements::RELEASE, &[]).await;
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

    fn read(&self, run: &RunId) -> Reply<Stored> {
        let (store, run) = (self.clone(), run.clone());
        Box::pin(async move { store.contents(&store.find(&run).await?).await })
    }

    fn answer(&self, run: &RunId, approval: &str, answer: String, by: AnswerBy) -> Reply<String> {
        let (store, run, approval) = (self.clone(), run.clone(), approval.to_owned());
        Box::pin(async move {
            let serial: i64 = column(&store.find(&run).await?, "serial")?;
            let parameters: [Parameter; _] = [
                (&serial, Type::INT8),
                (&searchable(&approval), Type::TEXT),
                (&answer, Type::TEXT),
                (&(by == AnswerBy::Owner), Type::BOOL),
                (&(by == AnswerBy::Outsider { voids_the_rest: true }), Type::BOOL),
            ];
            let standing = store.database.query(PATIENCE, statements::ANSWER, &parameters).await?.pop();
            column(&standing.ok_or(JournalError::NoSuchApproval(run, approval))?, "answer")
        })
    }

    fn answers(&self, run: &RunId) -> Reply<Answers> {
        let (store, run) = (self.clone(), run.clone());
        Box::pin(async move { rows::answers(&store.answers_of(&store.find(&run).await?).await?) })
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
