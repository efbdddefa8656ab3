//! Creates the tables, migrates older ones, or says why those in place cannot be used.

use futures_util::FutureExt;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, IsolationLevel, Transaction};

use super::database::{Database, Parameter, SILENCE};
use super::fault::{Fault, within};
use super::{rows, statements};
use crate::journal::JournalError;
use crate::journal::migrate::{FORMAT, ONLY_INSPECTING, Opening, Restated, TO_RESTATE, outdated, restate};

/// Replicas that start together take turns. The key spells "toolwrgt".
const TAKE_TURNS: &str = "
    SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(x'746f6f6c77726774'::bigint);
    SET LOCAL lock_timeout TO DEFAULT";

/// No row without the schema. Looking first lets a role that may create nothing use the journal.
const HAS_TABLES: &str = "
    SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'journal_format')
    FROM pg_namespace n WHERE format('\"%s\"', nspname) = $1";

pub(super) async fn prepare(database: &Database, opening: Opening) -> Result<(), JournalError> {
    let schema = database.in_schema("schema {schema}");
    let unreadable = |cause: &str| JournalError::Unreadable(format!("{schema} {cause}"));
    let explain = |error: tokio_postgres::Error| match error.code() {
        Some(&SqlState::DUPLICATE_TABLE) => {
            unreadable("has tables that are not a journal's: name another with the parameter `schema`")
        }
        _ => Fault::from(error).into(),
    };
    let mut connection = database.connection().await?;
    if opening != Opening::Inspect {
        check_encoding(&connection.client).await?;
    }
    let look = async {
        let transaction = begin(&mut connection.client).await?;
        let formats = create_or_read(database, &transaction, opening == Opening::CreateOrMigrate).await?;
        Ok((transaction, formats))
    };
    let (transaction, formats) = within(SILENCE, look.map(Ok::<_, Fault>)).await?.map_err(explain)?;
    match formats.ok_or_else(|| unreadable("of this database holds none"))?[..] {
        [FORMAT] => {}
        [1] if opening == Opening::Inspect => return Err(outdated(&schema, 1, ONLY_INSPECTING)),
        // In the same transaction, so a kill leaves the old format or the new. It takes as long as it takes.
        [1] => migrate(database, &transaction).await.map_err(|error| match error.code() {
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => outdated(&schema, 1, "only a role that owns it can migrate it"),
            _ => explain(error),
        })?,
        [other] => return Err(unreadable(&format!("is in format {other}, and this program knows format {FORMAT}"))),
        _ => return Err(unreadable("does not say which format it is in")),
    }
    Ok(within(SILENCE, transaction.commit()).await?)
}

/// In any other, a tool could make its effect and return a character that cannot be stored.
async fn check_encoding(client: &Client) -> Result<(), JournalError> {
    let row = within(SILENCE, client.query_typed("SELECT current_setting('server_encoding')", &[])).await?.pop();
    match row.as_ref().and_then(|row| row.try_get(0).ok()).unwrap_or("unknown") {
        // The second converts nothing.
        "UTF8" | "SQL_ASCII" => Ok(()),
        other => Err(JournalError::storage(format!(
            "the PostgreSQL database has the encoding {other}, which cannot hold every character: \
             create one with ENCODING UTF8, and move any journal there with pg_dump"
        ))),
    }
}

/// At this level each statement sees what the replica before it committed.
async fn begin(client: &mut Client) -> Result<Transaction<'_>, tokio_postgres::Error> {
    client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await
}

async fn migrate(database: &Database, transaction: &Transaction<'_>) -> Result<(), tokio_postgres::Error> {
    transaction
        .batch_execute(&database.in_schema(concat!(
            include_str!("calls.sql"),
            include_str!("from-format-1.sql"),
            include_str!("durable.sql")
        )))
        .await?;
    let to_restate = database.in_schema(&format!("{} WHERE {TO_RESTATE}", statements::ALL_RUNS));
    let [entries, answers, update] =
        [statements::ENTRIES, statements::ANSWERS, statements::RESTATE].map(|sql| database.in_schema(sql));
    for run in transaction.query_typed(&to_restate, &[]).await? {
        let (serial, length): (i64, i64) = (run.try_get("serial")?, run.try_get("length")?);
        let entries = transaction.query_typed(&entries, &[(&serial, Type::INT8), (&length, Type::INT8)]).await?;
        let answers = transaction.query_typed(&answers, &[(&serial, Type::INT8)]).await?;
        let stored = rows::stored(&run, &entries, &answers).ok().filter(|_| i64::try_from(entries.len()) == Ok(length));
        let Some(Restated { status, waits, calls }) = stored.as_ref().and_then(restate) else { continue };
        let (ids, expiries, texts) = rows::wait_columns(&waits);
        let (slots, kinds, ends, lines) = rows::call_columns(&calls);
        let parameters: [Parameter; _] = [
            (&serial, Type::INT8),
            (&status.as_str(), Type::TEXT),
            (&ids, Type::TEXT_ARRAY),
            (&expiries, Type::INT8_ARRAY),
            (&texts, Type::TEXT_ARRAY),
            (&slots, Type::TEXT_ARRAY),
            (&kinds, Type::TEXT_ARRAY),
            (&ends, Type::INT8_ARRAY),
            (&lines, Type::TEXT_ARRAY),
        ];
        transaction.query_typed(&update, &parameters).await?;
    }
    transaction
        .batch_execute(&database.in_schema(&format!("UPDATE {{schema}}.journal_format SET version = {FORMAT}")))
        .await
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
        execute(concat!(include_str!("tables.sql"), include_str!("calls.sql"), include_str!("durable.sql"))).await?;
        execute(&format!("INSERT INTO {{schema}}.journal_format VALUES ({FORMAT})")).await?;
    }
    let rows = transaction.query_typed(&database.in_schema("SELECT version FROM {schema}.journal_format"), &[]).await?;
    rows.iter().map(|row| row.try_get(0).map(Some)).collect()
}
