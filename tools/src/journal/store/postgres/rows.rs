//! Rows into values, and values into parameters.

use std::time::{Duration, SystemTime};

use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use super::fault::describe;
use crate::RunId;
use crate::journal::store::row::RunRow;
use crate::journal::store::{Answers, FoundCall, ListedCall, NewWait, Stored};
use crate::journal::{JournalError, RunSummary};
use crate::record::Timestamp;

pub(super) fn stored(run: &Row, entries: &[Row], answers: &[Row]) -> Result<Stored, JournalError> {
    Ok(Stored {
        summary: summary(run)?,
        entries: entries.iter().map(|row| column(row, "entry")).collect::<Result<_, _>>()?,
        answers: self::answers(run, answers)?,
        now: column::<SystemTime>(run, "now")?.into(),
    })
}

pub(super) fn answers(run: &Row, rows: &[Row]) -> Result<Answers, JournalError> {
    let texts = rows.iter().map(|row| Ok((column(row, "approval")?, column(row, "answer")?)));
    Ok(Answers {
        texts: texts.collect::<Result<_, JournalError>>()?,
        marks: column::<i64>(run, "marks")?.cast_unsigned(),
    })
}

/// The ids, expiries and texts.
pub(super) fn wait_columns(waits: &[NewWait]) -> (Vec<&str>, Vec<Option<i64>>, Vec<&str>) {
    waits.iter().map(|wait| (&*wait.id, wait.expires_at.map(|at| at.millis().cast_signed()), &*wait.json)).collect()
}

/// The slots, kinds, times and texts.
pub(super) fn call_columns(calls: &[ListedCall]) -> (Vec<&str>, Vec<&str>, Vec<i64>, Vec<&str>) {
    calls.iter().map(|call| (&*call.slot, &*call.kind, call.ended_at.millis().cast_signed(), &*call.json)).collect()
}

pub(super) fn call(row: &Row) -> Result<FoundCall, JournalError> {
    Ok(FoundCall {
        run: run_id(row)?,
        serial: column::<i64>(row, "serial")?.cast_unsigned(),
        json: column(row, "line")?,
    })
}

pub(super) fn run_id(row: &Row) -> Result<RunId, JournalError> {
    Ok(RunId::new(column::<&str>(row, "id")?).in_scope(column::<&str>(row, "scope")?))
}

pub(super) fn summary(row: &Row) -> Result<RunSummary, JournalError> {
    let time = |name| column::<SystemTime>(row, name).map(Timestamp::from);
    let run = RunRow {
        id: run_id(row)?,
        serial: column::<i64>(row, "serial")?.cast_unsigned(),
        status: column(row, "status")?,
        calls: column::<i64>(row, "calls")?.cast_unsigned(),
        lease_ends_at: column::<Option<SystemTime>>(row, "lease_ends_at")?.map(Timestamp::from),
        lease_length: column::<Option<f64>>(row, "lease_length")?.and_then(|it| Duration::try_from_secs_f64(it).ok()),
        tries: column::<i32>(row, "tries")?.cast_unsigned(),
        conversation: column::<Option<String>>(row, "conversation")?
            .zip(column::<Option<i64>>(row, "place")?.map(i64::cast_unsigned)),
        created_at: time("created_at")?,
        updated_at: time("updated_at")?,
    };
    run.summary(time("now")?).map_err(JournalError::Unreadable)
}

pub(super) fn column<'a, T: FromSql<'a>>(row: &'a Row, name: &str) -> Result<T, JournalError> {
    row.try_get(name).map_err(|error| JournalError::Unreadable(describe(&error)))
}
