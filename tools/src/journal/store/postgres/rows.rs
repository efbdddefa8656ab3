//! Rows into values, and values into parameters.

use std::time::SystemTime;

use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use super::database::describe;
use crate::RunId;
use crate::journal::store::{Answers, OpenQuestion, Stored};
use crate::journal::{JournalError, Ownership, RunStatus, RunSummary};

pub(super) fn stored(run: &Row, entries: &[Row], answers: &[Row]) -> Result<Stored, JournalError> {
    Ok(Stored {
        summary: summary(run)?,
        entries: entries.iter().map(|row| column(row, "entry")).collect::<Result<_, _>>()?,
        answers: self::answers(answers)?,
        now: column::<SystemTime>(run, "now")?.into(),
    })
}

pub(super) fn answers(rows: &[Row]) -> Result<Answers, JournalError> {
    rows.iter().map(|row| Ok((column(row, "approval")?, column(row, "answer")?))).collect()
}

pub(super) fn ids_and_expiries(questions: &[OpenQuestion]) -> (Vec<&str>, Vec<Option<i64>>) {
    questions.iter().map(|open| (open.id.as_str(), open.expires_at.map(|at| at.millis().cast_signed()))).unzip()
}

pub(super) fn summary(row: &Row) -> Result<RunSummary, JournalError> {
    let id = RunId::new(column::<&str>(row, "id")?).in_scope(column::<&str>(row, "scope")?);
    let status: &str = column(row, "status")?;
    let Some(&status) = RunStatus::ALL.iter().find(|known| known.as_str() == status) else {
        return Err(JournalError::Unreadable(format!("run `{id}` has the unknown status {status:?}")));
    };
    let ownership = match column(row, "held")? {
        None => Ownership::Free,
        Some(true) => Ownership::Held,
        Some(false) => Ownership::Orphaned,
    };
    Ok(RunSummary {
        id,
        serial: column::<i64>(row, "serial")?.cast_unsigned(),
        status,
        ownership,
        calls: column::<i64>(row, "calls")?.cast_unsigned(),
        created_at: column::<SystemTime>(row, "created_at")?.into(),
        updated_at: column::<SystemTime>(row, "updated_at")?.into(),
    })
}

pub(super) fn column<'a, T: FromSql<'a>>(row: &'a Row, name: &str) -> Result<T, JournalError> {
    row.try_get(name).map_err(|error| JournalError::Unreadable(describe(&error)))
}
