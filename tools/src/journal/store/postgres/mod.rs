//! A journal in PostgreSQL, shared by any number of processes and machines.

mod address;
mod connect;
mod database;
mod fault;
mod format;
mod rows;
mod statements;
mod store;
mod trust;

use self::address::Address;
use self::database::Database;
use self::store::PostgresStore;
use crate::journal::migrate::Opening;
use crate::journal::{Journal, JournalError};

impl Journal {
    /// Connects to the journal at a URL such as `postgres://app@db.example/shop`, and creates its
    /// tables if they are missing, or migrates older ones. Any number of replicas may do so at once.
    ///
    /// | Parameter | Default | Meaning |
    /// |---|---|---|
    /// | `schema` | `toolwright` | where the tables are |
    /// | `pool_size` | 10 | the most connections this journal and its clones open |
    /// | `sslmode` | `disable` on loopback, else `require` | TLS always checks the certificate and the host name |
    /// | `sslrootcert` | `system` | a PEM file of authorities to trust, or the server's own certificate |
    ///
    /// Others, such as `connect_timeout` and `target_session_attrs`, are as in libpq. Without a
    /// password in the URL, `PGPASSWORD` is used. No error or `Debug` output holds the password.
    ///
    /// The database's encoding must be UTF8. A server that is away now is an error. Later, writes wait for it while their lease lasts.
    pub async fn postgres(url: &str) -> Result<Self, JournalError> {
        Self::open_postgres(url, Opening::CreateOrMigrate).await
    }

    /// As [`postgres`](Self::postgres), but a mistyped database or schema is an error and not a new journal.
    pub async fn postgres_existing(url: &str) -> Result<Self, JournalError> {
        Self::open_postgres(url, Opening::Migrate).await
    }

    pub(crate) async fn open_postgres(url: &str, opening: Opening) -> Result<Self, JournalError> {
        let invalid = |cause| JournalError::storage(format!("the PostgreSQL URL is not valid: {cause}"));
        let database = Database::new(Address::parse(url).map_err(invalid)?)?;
        format::prepare(&database, opening).await?;
        Ok(Self::new(PostgresStore::new(database)))
    }
}
