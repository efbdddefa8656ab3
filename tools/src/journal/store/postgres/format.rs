//! Creates the tables, or checks that those in place are of a version this code knows.

use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{IsolationLevel, Transaction};

use super::database::{Database, Fault};
use crate::journal::JournalError;

const VERSION: i32 = 1;

/// Replicas that start together take turns. The key spells "toolwrgt".
const TAKE_TURNS: &str = "SELECT pg_advisory_xact_lock(x'746f6f6c77726774'::bigint)";

/// No row without the schema. Looking first lets a role that may create nothing use the journal.
const HAS_TABLES: &str = "
    SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'journal_format')
    FROM pg_namespace n WHERE format('\"%s\"', nspname) = $1";

pub(super) async fn prepare(database: &Database, may_create: bool) -> Result<(), JournalError> {
    let mut client = database.connection().await?;
    let versions = async {
        let client: &mut tokio_postgres::Client = &mut client;
        // At this level each statement sees what the replica before it committed.
        let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
        let versions = create_or_read(database, &transaction, may_create).await?;
        transaction.commit().await.map(|()| versions)
    };
    let unreadable = |cause: &str| JournalError::Unreadable(database.in_schema(&format!("schema {{schema}} {cause}")));
    match versions.await {
        Ok(None) => Err(unreadable("of this database holds none")),
        Ok(Some(versions)) => match versions[..] {
            [VERSION] => Ok(()),
            [other] => Err(unreadable(&format!("is in format {other}, and this program knows format {VERSION}"))),
            _ => Err(unreadable("does not say which format it is in")),
        },
        Err(error) if error.code() == Some(&SqlState::DUPLICATE_TABLE) => {
            Err(unreadable("has tables that are not a journal's: name another with the parameter `schema`"))
        }
        Err(error) => Err(Fault::from(error).into()),
    }
}

async fn create_or_read(
    database: &Database,
    transaction: &Transaction<'_>,
    may_create: bool,
) -> Result<Option<Vec<i32>>, tokio_postgres::Error> {
    let execute = async |statements: &str| transaction.batch_execute(&database.in_schema(statements)).await;
    execute(TAKE_TURNS).await?;
    let schema = transaction.query_typed(HAS_TABLES, &[(&database.in_schema("{schema}"), Type::TEXT)]).await?;
    let has_tables: Option<bool> = schema.first().map(|row| row.try_get(0)).transpose()?;
    if has_tables != Some(true) && !may_create {
        return Ok(None);
    }
    if has_tables.is_none() {
        execute("CREATE SCHEMA {schema}").await?;
    }
    if has_tables != Some(true) {
        execute(include_str!("tables.sql")).await?;
        execute(&format!("INSERT INTO {{schema}}.journal_format VALUES ({VERSION})")).await?;
    }
    let rows = transaction.query_typed(&database.in_schema("SELECT version FROM {schema}.journal_format"), &[]).await?;
    rows.iter().map(|row| row.try_get(0).map(Some)).collect()
}
