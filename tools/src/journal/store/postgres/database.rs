//! A pool of connections that sends a statement again when it got no answer.

use std::time::Duration;

use deadpool::managed::{Object, Pool, PoolError};
use tokio::time::{Instant, sleep};
use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use super::address::Address;
use super::connect::Connector;
use super::fault::{Fault, Outlook, within};
use crate::journal::JournalError;

/// How long a server may stay silent before its connection counts as broken.
pub(super) const SILENCE: Duration = Duration::from_secs(15);

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) struct Database {
    pool: Pool<Connector>,
    schema: String,
    /// For a free connection, and then for each host in turn.
    longest_wait: Duration,
}

impl Database {
    pub fn new(address: Address) -> Result<Self, JournalError> {
        let pool = Pool::builder(Connector::new(&address)?).max_size(address.pool_size).build();
        let each_host = address.connect_timeout.saturating_mul(u32::try_from(address.hosts()).unwrap_or(u32::MAX));
        let longest_wait = SILENCE.saturating_add(each_host);
        Ok(Self { pool: pool.map_err(JournalError::storage)?, schema: address.schema, longest_wait })
    }

    pub fn in_schema(&self, statement: &str) -> String {
        statement.replace("{schema}", &self.schema)
    }

    pub async fn connection(&self) -> Result<Object<Connector>, Fault> {
        let explain = |error| match error {
            PoolError::Backend(fault) => fault,
            _ => Fault::new("the pool of connections is closed", Outlook::Lasting),
        };
        within(self.longest_wait, async { self.pool.get().await.map_err(explain) }).await
    }

    /// Runs one statement as its own transaction, trying for as long as `patience`, and at least twice.
    /// A lost answer says nothing about the commit, so the statement must recognise its own earlier work.
    pub async fn query(
        &self,
        patience: Duration,
        statement: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<Vec<Row>, JournalError> {
        let (statement, began) = (self.in_schema(statement), Instant::now());
        let (mut pause, mut is_first) = (Duration::from_millis(10), true);
        loop {
            // A kept connection may have gone silent, and gets no longer to answer than a new one would take.
            let limit = if is_first { SILENCE.min(self.pool.manager().timeout) } else { SILENCE };
            match self.query_once(limit, &statement, parameters).await {
                Err(fault) if fault.outlook != Outlook::Lasting && (is_first || began.elapsed() < patience) => {
                    tracing::debug!(cause = fault.message, "asking PostgreSQL again");
                    sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
                    (pause, is_first) = ((pause * 2).min(Duration::from_millis(250)), false);
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    async fn query_once(
        &self,
        limit: Duration,
        statement: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<Vec<Row>, Fault> {
        let connection = self.connection().await?;
        // Unnamed statements take one round trip and pass through transaction poolers.
        let rows = within(limit, connection.client.query_typed(statement, parameters)).await;
        if rows.as_ref().is_err_and(|fault| fault.outlook == Outlook::Disconnected) {
            // What has become of this one has likely become of those that are idle.
            drop(Object::take(connection));
            self.pool.retain(|_, _| false);
        }
        rows
    }
}
