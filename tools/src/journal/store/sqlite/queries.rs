//! The journal's operations in SQL. Each runs inside a transaction that the worker has begun.

use std::time::Duration;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use sha2::{Digest, Sha256};

use super::fault::Fault;
use crate::RunId;
use crate::journal::store::{Batch, Claim, Stored};
use crate::journal::{JournalError, Ownership, RunQuery, RunStatus, RunSummary};
use crate::record::Timestamp;

const RUN_COLUMNS: &str = "serial, scope, id, status, calls, entries, epoch, leased_until, created_at, updated_at";

/// Selects the entries of run `?1`. Serials fall along the chain, so a damaged one cannot loop.
const OF_RUN: &str = "run = ?1 AND serial IN (
    WITH RECURSIVE chain(serial) AS (
        SELECT newest_entry FROM runs WHERE serial = ?1
        UNION ALL SELECT previous FROM chain JOIN entries USING (serial) WHERE previous < serial
    ) SELECT serial FROM chain)";

#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    pub db: &'a Connection,
    pub now: Timestamp,
}

struct RunRow {
    serial: i64,
    entries: i64,
    epoch: i64,
    summary: RunSummary,
}

/// A run whose claim still stands.
struct Held {
    run: i64,
    newest_entry: Option<i64>,
}

impl Tables<'_> {
    pub fn acquire(self, run: RunId, lease: Duration, create: bool) -> Result<(Claim, Stored), Fault> {
        if create {
            self.execute(
                "INSERT INTO runs (scope, id, status, shelf, calls, entries, epoch, created_at, updated_at)
                 VALUES (?1, ?2, 'settled', 'leased', 0, 0, 0, ?3, ?3) ON CONFLICT DO NOTHING",
                params![run.scope(), run.id(), self.millis()],
            )?;
        }
        let mut row = self.find(&run)?;
        if row.summary.ownership == Ownership::Held {
            return Err(JournalError::Busy(run).into());
        }
        let epoch = row.epoch.wrapping_add(1);
        self.execute(
            "UPDATE runs SET epoch = ?2, leased_until = ?3, shelf = 'leased' WHERE serial = ?1",
            params![row.serial, epoch, self.millis_after(lease)],
        )?;
        row.summary.ownership = Ownership::Held;
        Ok((Claim { run, epoch: epoch.cast_unsigned(), lease }, self.stored(row)?))
    }

    pub fn append(self, claim: &Claim, batch: &Batch) -> Result<(), Fault> {
        let Held { run, mut newest_entry } = self.held(claim)?;
        let mut insert = self.db.prepare_cached(
            "INSERT INTO entries (previous, run, number, checksum, json) VALUES (?1, ?2, ?3, ?4, ?5)",
        )?;
        let mut count = batch.first.cast_signed();
        for json in &batch.entries {
            newest_entry = Some(insert.insert(params![newest_entry, run, count, checksum(json), json])?);
            count += 1;
        }
        let (status, calls, until) = (batch.status.as_str(), batch.calls.cast_signed(), self.millis_after(claim.lease));
        self.execute(
            "UPDATE runs SET status = ?2, calls = ?3, entries = ?4, newest_entry = ?5, updated_at = ?6, leased_until = ?7
             WHERE serial = ?1",
            params![run, status, calls, count, newest_entry, self.millis(), until],
        )
    }

    pub fn renew(self, claim: &Claim) -> Result<(), Fault> {
        let until = self.millis_after(claim.lease);
        self.execute("UPDATE runs SET leased_until = ?2 WHERE serial = ?1", params![self.held(claim)?.run, until])
    }

    pub fn release(self, claim: &Claim) -> Result<(), Fault> {
        self.execute(
            "UPDATE runs SET leased_until = NULL, shelf = status
             WHERE scope = ?1 AND id = ?2 AND epoch = ?3 AND leased_until IS NOT NULL",
            params![claim.run.scope(), claim.run.id(), claim.epoch.cast_signed()],
        )
    }

    pub fn prune(self, claim: &Claim) -> Result<(), Fault> {
        let run = self.held(claim)?.run;
        self.execute(&format!("DELETE FROM entries WHERE {OF_RUN}"), [run])?;
        self.execute("DELETE FROM answers WHERE run = ?1", [run])?;
        self.execute(
            "UPDATE runs SET status = 'pruned', shelf = 'pruned', entries = 0, newest_entry = NULL, leased_until = NULL
             WHERE serial = ?1",
            [run],
        )
    }

    pub fn read(self, run: &RunId) -> Result<Stored, Fault> {
        self.stored(self.find(run)?)
    }

    pub fn answer(self, run: &RunId, approval: &str, answer: String) -> Result<String, Fault> {
        let row = self.find(run)?;
        if let Some((_, first)) = self.answers_of(&row)?.into_iter().find(|(id, _)| id == approval) {
            return Ok(first);
        }
        self.execute(
            "INSERT INTO answers (run, approval, checksum, json) VALUES (?1, ?2, ?3, ?4)",
            params![row.serial, approval, checksum(&answer), answer],
        )?;
        Ok(answer)
    }

    pub fn answers(self, run: &RunId) -> Result<Vec<(String, String)>, Fault> {
        self.answers_of(&self.find(run)?)
    }

    /// Takes a page from each shelf that can hold a match and merges them, so the work depends on
    /// the size of the page and the number of leased runs, never on the size of the journal.
    pub fn list(self, query: &RunQuery) -> Result<Vec<RunSummary>, Fault> {
        let (index, in_scope) = match query.scope {
            Some(_) => ("runs_by_scope", "scope = ?1"),
            None => ("runs_by_shelf", "?1 IS NULL"),
        };
        let mut select = self.db.prepare_cached(&format!(
            "SELECT {RUN_COLUMNS} FROM runs INDEXED BY {index}
             WHERE {in_scope} AND shelf = ?2 AND serial < ?3
               AND (?4 IS NULL OR status = ?4) AND (?5 IS NULL OR leased_until <= ?5)
             ORDER BY serial DESC LIMIT ?6"
        ))?;
        let is_wanted =
            |status: &&RunStatus| query.status.map_or(**status != RunStatus::Pruned, |only| only == **status);
        let free = RunStatus::ALL.iter().filter(|_| !query.orphaned).filter(is_wanted).map(|status| status.as_str());
        let before = query.before_serial.map_or(i64::MAX, u64::cast_signed);
        let (status, expired_by) = (query.status.map(RunStatus::as_str), query.orphaned.then_some(self.millis()));

        let mut page = Vec::new();
        for shelf in free.chain(["leased"]) {
            let values = params![query.scope, shelf, before, status, expired_by, query.limit];
            for row in select.query_map(values, |row| self.run_row(row))? {
                page.push(row?.summary);
            }
        }
        page.sort_by_key(|run| std::cmp::Reverse(run.serial));
        page.truncate(query.limit as usize);
        Ok(page)
    }

    fn millis(self) -> i64 {
        self.millis_after(Duration::ZERO)
    }

    fn millis_after(self, wait: Duration) -> i64 {
        self.now.after(wait).millis().cast_signed()
    }

    fn execute(self, sql: &str, values: impl Params) -> Result<(), Fault> {
        self.db.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    fn find(self, run: &RunId) -> Result<RunRow, Fault> {
        let mut select =
            self.db.prepare_cached(&format!("SELECT {RUN_COLUMNS} FROM runs WHERE scope = ?1 AND id = ?2"))?;
        match select.query_row([run.scope(), run.id()], |row| self.run_row(row)).optional()? {
            None => Err(JournalError::NotFound(run.clone()).into()),
            Some(row) if row.summary.status == RunStatus::Pruned => Err(JournalError::Pruned(run.clone()).into()),
            Some(row) => Ok(row),
        }
    }

    fn held(self, claim: &Claim) -> Result<Held, Fault> {
        let mut select = self.db.prepare_cached(
            "SELECT serial, newest_entry FROM runs WHERE scope = ?1 AND id = ?2 AND epoch = ?3 AND leased_until > ?4",
        )?;
        let values = params![claim.run.scope(), claim.run.id(), claim.epoch.cast_signed(), self.millis()];
        let held = select.query_row(values, |row| Ok(Held { run: row.get(0)?, newest_entry: row.get(1)? }));
        held.optional()?.ok_or_else(|| JournalError::LeaseLost(claim.run.clone()).into())
    }

    fn run_row(self, row: &Row<'_>) -> rusqlite::Result<RunRow> {
        let serial: i64 = row.get(0)?;
        let summary = RunSummary {
            id: RunId::new(row.get::<_, String>(2)?).in_scope(row.get::<_, String>(1)?),
            serial: serial.cast_unsigned(),
            status: row.get::<_, StoredStatus>(3)?.0,
            ownership: match row.get::<_, Option<Timestamp>>(7)? {
                None => Ownership::Free,
                Some(until) if self.now < until => Ownership::Held,
                Some(_) => Ownership::Orphaned,
            },
            calls: row.get::<_, i64>(4)?.cast_unsigned(),
            created_at: row.get(8)?,
            updated_at: row.get(9)?,
        };
        Ok(RunRow { serial, entries: row.get(5)?, epoch: row.get(6)?, summary })
    }

    fn stored(self, run: RunRow) -> Result<Stored, Fault> {
        let sql = format!("SELECT number, checksum, json FROM entries WHERE {OF_RUN} ORDER BY serial");
        let (numbers, entries): (Vec<_>, _) = self.checked::<i64>(&sql, &run, "entry")?.into_iter().unzip();
        // A lost "started" would make a call look as if it had never run.
        if !numbers.iter().copied().eq(0..run.entries) {
            let (id, found, written) = (&run.summary.id, numbers.len(), run.entries);
            return Err(Fault::damaged(format_args!("run `{id}` lacks entries: found {found}, wrote {written}")));
        }
        Ok(Stored { answers: self.answers_of(&run)?, summary: run.summary, entries, now: self.now })
    }

    fn answers_of(self, run: &RunRow) -> Result<Vec<(String, String)>, Fault> {
        self.checked("SELECT approval, checksum, json FROM answers WHERE run = ?1", run, "answer")
    }

    /// SQLite notices damage to its own structures, but not to the text inside them.
    fn checked<K: FromSql + std::fmt::Debug>(
        self,
        sql: &str,
        run: &RunRow,
        noun: &str,
    ) -> Result<Vec<(K, String)>, Fault> {
        let mut select = self.db.prepare_cached(sql)?;
        let rows = select.query_and_then([run.serial], |row| {
            let (key, sum, json): (K, i64, String) = row.try_into()?;
            if sum == checksum(&json) {
                return Ok((key, json));
            }
            Err(Fault::damaged(format_args!("{noun} {key:?} of run `{}` fails its checksum", run.summary.id)))
        })?;
        rows.collect()
    }
}

/// The first eight bytes of the text's SHA-256.
fn checksum(json: &str) -> i64 {
    let [a, b, c, d, e, f, g, h, ..]: [u8; 32] = Sha256::digest(json).into();
    i64::from_be_bytes([a, b, c, d, e, f, g, h])
}

/// A wrapper, since an implementation on the public type would put rusqlite in the API.
struct StoredStatus(RunStatus);

impl FromSql for StoredStatus {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let name = value.as_str()?;
        RunStatus::ALL.iter().copied().find(|status| status.as_str() == name).map(Self).ok_or(FromSqlError::InvalidType)
    }
}

impl FromSql for Timestamp {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(value.as_i64()?.cast_unsigned().into())
    }
}
