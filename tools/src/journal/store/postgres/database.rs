//! A pool of connections that sends a statement again when it got no answer.

use std::error::Error;
use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, PoolError};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{NoTls, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Address;
use crate::journal::JournalError;
use crate::tls;

/// How long a server may stay silent before its connection counts as broken.
pub(super) const SILENCE: Duration = Duration::from_secs(15);

/// Stricter settings, such as `remote_apply`, are left alone.
const WAIT_FOR_THE_DISK: &str =
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) struct Database {
    pool: Pool,
    schema: String,
}

impl Database {
    pub fn new(address: Address) -> Result<Self, JournalError> {
        let manager = match address.config.get_ssl_mode() {
            SslMode::Disable => Manager::new(address.config, NoTls),
            _ => Manager::new(address.config, MakeRustlsConnect::new(tls_config(address.authorities.as_deref())?)),
        };
        let durable = Hook::async_fn(|client, _| {
            Box::pin(async { client.batch_execute(WAIT_FOR_THE_DISK).await.map_err(HookError::Backend) })
        });
        let pool = Pool::builder(manager).max_size(address.pool_size).post_create(durable).build();
        Ok(Self { pool: pool.map_err(JournalError::storage)?, schema: address.schema })
    }

    pub fn in_schema(&self, statement: &str) -> String {
        statement.replace("{schema}", &self.schema)
    }

    pub async fn connection(&self) -> Result<Object, Fault> {
        self.pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => error.into(),
            other => Fault { message: describe(&other), may_pass: false },
        })
    }

    /// Runs one statement as its own transaction, trying for as long as `patience`. A lost answer
    /// says nothing about the commit, so the statement must recognise its own earlier work.
    pub async fn query(
        &self,
        patience: Duration,
        statement: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<Vec<Row>, JournalError> {
        let (statement, began) = (self.in_schema(statement), Instant::now());
        let mut pause = Duration::from_millis(10);
        loop {
            match self.query_once(&statement, parameters).await {
                Err(fault) if fault.may_pass && began.elapsed() < patience => {
                    tracing::debug!(cause = fault.message, "asking PostgreSQL again");
                    sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
                    pause = (pause * 2).min(Duration::from_millis(250));
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    async fn query_once(&self, statement: &str, parameters: &[Parameter<'_>]) -> Result<Vec<Row>, Fault> {
        let client = timeout(SILENCE, self.connection()).await??;
        // Unnamed statements take one round trip and pass through transaction poolers.
        let rows = async { Ok::<_, Fault>(timeout(SILENCE, client.query_typed(statement, parameters)).await??) }.await;
        if rows.as_ref().is_err_and(|fault| fault.may_pass) {
            // It may be stuck, or lead to a server that is no longer the primary.
            drop(Object::take(client));
        }
        rows
    }
}

fn tls_config(authorities: Option<&str>) -> Result<rustls::ClientConfig, JournalError> {
    let Some(file) = authorities else { return tls::client_config().map_err(JournalError::storage) };
    let unusable = |cause: &dyn Error| JournalError::storage(format!("cannot use `sslrootcert` {file:?}: {cause}"));
    let pem = std::fs::read(file).map_err(|error| unusable(&error))?;
    let mut roots = rustls::RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem)) {
        roots.add(certificate.map_err(|error| unusable(&error))?).map_err(|error| unusable(&error))?;
    }
    if roots.is_empty() {
        return Err(unusable(&rustls::pki_types::pem::Error::NoItemsFound));
    }
    Ok(tls::builder().map_err(JournalError::storage)?.with_root_certificates(roots).with_no_client_auth())
}

pub(super) struct Fault {
    message: String,
    may_pass: bool,
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.as_db_error() {
            // Its detail can quote a row, and so a secret.
            Some(refusal) => Self {
                message: format!("{} (SQLSTATE {})", refusal.message(), refusal.code().code()),
                may_pass: may_pass(refusal.code()),
            },
            None => Self { message: describe(&error), may_pass: true },
        }
    }
}

impl From<tokio::time::error::Elapsed> for Fault {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self { message: format!("no answer in {SILENCE:?}"), may_pass: true }
    }
}

impl From<Fault> for JournalError {
    fn from(fault: Fault) -> Self {
        Self::storage(format!("PostgreSQL: {}", fault.message))
    }
}

/// Connection faults, conflicts between transactions, restarts and failovers.
fn may_pass(state: &SqlState) -> bool {
    ["08", "40", "57"].iter().any(|class| state.code().starts_with(class))
        || [SqlState::TOO_MANY_CONNECTIONS, SqlState::READ_ONLY_SQL_TRANSACTION].contains(state)
}

/// The driver's own message names only the kind of fault; the reason is in its sources.
pub(super) fn describe(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
