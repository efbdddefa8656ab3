//! The journal's operations in SQL. Each runs inside a transaction that the worker has begun.

use std::time::Duration;

use rusqlite::types::{FromSql, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use sha2::{Digest, Sha256};

use super::fault::Fault;
use crate::RunId;
use crate::journal::migrate::{Restated, TO_RESTATE, restate};
use crate::journal::store::row::{RunRow, is_listed, present};
use crate::journal::store::{Answers, Batch, Claim, ListedCall, Parting, Stored};
use crate::journal::{JournalError, Ownership, RunQuery, RunStatus, RunSummary};
use crate::record::Timestamp;

pub(super) const RUN_COLUMNS: &str = "serial, scope, id, status, calls, entries, epoch, lease_ends_at, created_at, updated_at, lease_length, marks, tries, conversation, place";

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

pub(super) struct Found {
    pub serial: i64,
    entries: i64,
    epoch: i64,
    marks: i64,
    pub tries: u32,
    pub summary: RunSummary,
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
                "INSERT INTO runs (scope, id, status, listed_as, calls, entries, epoch, created_at, updated_at)
                 VALUES (?1, ?2, 'settled', 'leased', 0, 0, 0, ?3, ?3) ON CONFLICT DO NOTHING",
                params![run.scope(), run.id(), self.millis()],
            )?;
        }
        let mut row = self.find(&run)?;
        if row.summary.ownership == Ownership::Held {
            return Err(JournalError::Busy(run).into());
        }
        let epoch = row.epoch.wrapping_add(1);
        row.marks += i64::from(row.summary.ownership == Ownership::Orphaned);
        self.execute(
            "UPDATE runs SET epoch = ?2, lease_ends_at = ?3, lease_length = ?4, listed_as = 'leased', marks = ?5,
                 due_at = iif(resumer IS NULL, NULL, ?3)
             WHERE serial = ?1",
            params![row.serial, epoch, self.millis_after(lease), self.millis_after(lease) - self.millis(), row.marks],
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
        self.list_waits(run, &batch.asked, &batch.closed)?;
        self.list_calls(run, &batch.ended)?;
        if let Some(resumer) = &batch.resumer {
            self.execute(
                "UPDATE runs SET resumer = ?2, due_at = coalesce(due_at, lease_ends_at) WHERE serial = ?1 AND resumer IS NOT ?2",
                params![run, resumer],
            )?;
        }
        let (status, calls, until) = (batch.status.as_str(), batch.calls.cast_signed(), self.millis_after(claim.lease));
        self.execute(
            "UPDATE runs SET status = ?2, calls = ?3, entries = ?4, newest_entry = ?5, updated_at = ?6, lease_ends_at = ?7
             WHERE serial = ?1",
            params![run, status, calls, count, newest_entry, self.millis(), until],
        )
    }

    fn list_calls(self, run: i64, calls: &[ListedCall]) -> Result<(), Fault> {
        calls.iter().try_for_each(|ListedCall { slot, kind, ended_at, json }| {
            self.execute(
                "INSERT OR REPLACE INTO calls (run, slot, kind, ended_at, checksum, json) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                params![run, slot, kind, ended_at.millis().cast_signed(), checksum(json), json],
            )
        })
    }

    pub fn renew(self, claim: &Claim) -> Result<(), Fault> {
        let until = self.millis_after(claim.lease);
        self.execute("UPDATE runs SET lease_ends_at = ?2 WHERE serial = ?1", params![self.held(claim)?.run, until])
    }

    pub fn release(self, claim: &Claim, parting: &Parting) -> Result<(), Fault> {
        if let Some(batch) = &parting.last {
            self.append(claim, batch)?;
        }
        let (read, timer) = (parting.marks_read.cast_signed(), parting.timer.map(|at| at.millis().cast_signed()));
        self.execute(
            "UPDATE runs SET lease_ends_at = NULL, listed_as = status, marks = max(marks - ?4, 0), tries = iif(?5, 0, tries),
                 due_at = CASE WHEN resumer IS NULL THEN NULL WHEN NOT ?5 THEN ?7 + (1 << min(tries, 13)) / 2 * 1000
                               WHEN marks > ?4 THEN ?7 ELSE ?6 END
             WHERE scope = ?1 AND id = ?2 AND epoch = ?3 AND lease_ends_at IS NOT NULL",
            params![claim.run.scope(), claim.run.id(), claim.epoch.cast_signed(), read, parting.rests, timer, self.millis()],
        )
    }

    pub fn prune(self, claim: &Claim) -> Result<(), Fault> {
        let run = self.held(claim)?.run;
        self.execute(&format!("DELETE FROM entries WHERE {OF_RUN}"), [run])?;
        self.execute("DELETE FROM waits WHERE run = ?1", [run])?;
        self.execute("DELETE FROM calls WHERE run = ?1", [run])?;
        self.execute("DELETE FROM answers WHERE run = ?1", [run])?;
        self.execute(
            "UPDATE runs SET status = 'pruned', listed_as = 'pruned', entries = 0, newest_entry = NULL, lease_ends_at = NULL,
                 due_at = NULL, conversation = NULL, place = NULL
             WHERE serial = ?1",
            [run],
        )
    }

    pub fn join(self, claim: &Claim, conversation: &str, place: u64) -> Result<(), Fault> {
        self.execute(
            "UPDATE OR IGNORE runs SET conversation = ?2, place = ?3 WHERE serial = ?1 AND conversation IS NULL",
            params![self.held(claim)?.run, conversation, place.cast_signed()],
        )
    }

    pub fn conversation(self, scope: &str, id: &str) -> Result<Vec<RunSummary>, Fault> {
        let sql = format!("SELECT {RUN_COLUMNS} FROM runs WHERE scope = ?1 AND conversation = ?2 ORDER BY place");
        self.db.prepare_cached(&sql)?.query_and_then([scope, id], |row| Ok(self.found(row)?.summary))?.collect()
    }

    pub fn read(self, run: &RunId) -> Result<Stored, Fault> {
        self.stored(self.find(run)?)
    }

    pub fn answers(self, run: &RunId) -> Result<Answers, Fault> {
        self.answers_of(&self.find(run)?)
    }

    /// Takes a page under each heading that can hold a match and merges them, so the work depends on
    /// the size of the page and the number of leased runs, never on the size of the journal.
    pub fn list(self, query: &RunQuery) -> Result<Vec<RunSummary>, Fault> {
        let (index, in_scope) = match query.scope {
            Some(_) => ("runs_by_scope", "scope = ?1"),
            None => ("runs_by_listing", "?1 IS NULL"),
        };
        let mut select = self.db.prepare_cached(&format!(
            "SELECT {RUN_COLUMNS} FROM runs INDEXED BY {index}
             WHERE {in_scope} AND listed_as = ?2 AND serial < ?3
               AND (?4 IS NULL OR status = ?4) AND (?5 IS NULL OR lease_ends_at <= ?5 OR lease_ends_at > ?5 + 2 * lease_length)
             ORDER BY serial DESC LIMIT ?6"
        ))?;
        let is_wanted = |status: &&RunStatus| !query.orphaned && is_listed(query, **status);
        let free = RunStatus::ALL.iter().filter(is_wanted).map(|status| status.as_str());
        let before = query.before_serial.map_or(i64::MAX, u64::cast_signed);
        let (status, expired_by) = (query.status.map(RunStatus::as_str), query.orphaned.then_some(self.millis()));

        let mut page = Vec::new();
        for heading in free.chain(["leased"]) {
            let values = params![query.scope, heading, before, status, expired_by, query.limit];
            for row in select.query_and_then(values, |row| self.found(row))? {
                page.push(row?.summary);
            }
        }
        page.sort_by_key(|run| std::cmp::Reverse(run.serial));
        page.truncate(query.limit as usize);
        Ok(page)
    }

    /// Lists the runs of format 1 as format 2 does.
    pub fn restate_runs(self) -> Result<(), Fault> {
        let mut select = self.db.prepare(&format!("SELECT {RUN_COLUMNS} FROM runs WHERE {TO_RESTATE}"))?;
        let runs = select.query_and_then([], |row| self.found(row))?.collect::<Result<Vec<_>, _>>()?;
        for run in runs {
            let serial = run.serial;
            let restated = match self.stored(run) {
                Err(Fault::Unreadable(_)) => None,
                stored => restate(&stored?),
            };
            let Some(Restated { status, waits, calls }) = restated else { continue };
            self.list_calls(serial, &calls)?;
            self.list_waits(serial, &waits, &[])?;
            self.execute(
                "UPDATE waits SET is_open = 0 WHERE run = ?1 AND id IN (SELECT approval FROM answers WHERE run = ?1)",
                [serial],
            )?;
            self.execute(
                "UPDATE runs SET status = ?2, listed_as = iif(lease_ends_at IS NULL, ?2, 'leased') WHERE serial = ?1",
                params![serial, status.as_str()],
            )?;
        }
        Ok(())
    }

    pub(super) fn millis(self) -> i64 {
        self.millis_after(Duration::ZERO)
    }

    pub(super) fn millis_after(self, wait: Duration) -> i64 {
        self.now.after(wait).millis().cast_signed()
    }

    pub(super) fn execute(self, sql: &str, values: impl Params) -> Result<(), Fault> {
        self.db.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    pub(super) fn find(self, run: &RunId) -> Result<Found, Fault> {
        let mut select =
            self.db.prepare_cached(&format!("SELECT {RUN_COLUMNS} FROM runs WHERE scope = ?1 AND id = ?2"))?;
        let row = select.query_and_then([run.scope(), run.id()], |row| self.found(row))?.next().transpose()?;
        Ok(present(run, row, |row| row.summary.status)?)
    }

    fn held(self, claim: &Claim) -> Result<Held, Fault> {
        let mut select = self.db.prepare_cached(
            "SELECT serial, newest_entry FROM runs WHERE scope = ?1 AND id = ?2 AND epoch = ?3 AND lease_ends_at IS NOT NULL",
        )?;
        let values = params![claim.run.scope(), claim.run.id(), claim.epoch.cast_signed()];
        let held = select.query_row(values, |row| Ok(Held { run: row.get(0)?, newest_entry: row.get(1)? }));
        held.optional()?.ok_or_else(|| JournalError::LeaseLost(claim.run.clone()).into())
    }

    pub(super) fn found(self, row: &Row<'_>) -> Result<Found, Fault> {
        let (serial, status): (i64, String) = (row.get(0)?, row.get(3)?);
        let run = RunRow {
            id: RunId::new(row.get::<_, String>(2)?).in_scope(row.get::<_, String>(1)?),
            serial: serial.cast_unsigned(),
            status: &status,
            calls: row.get::<_, i64>(4)?.cast_unsigned(),
            lease_ends_at: row.get(7)?,
            lease_length: row.get::<_, Option<i64>>(10)?.map(|millis| Duration::from_millis(millis.cast_unsigned())),
            tries: row.get(12)?,
            conversation: row.get::<_, Option<String>>(13)?.zip(row.get::<_, Option<i64>>(14)?.map(i64::cast_unsigned)),
            created_at: row.get(8)?,
            updated_at: row.get(9)?,
        };
        let summary = run.summary(self.now).map_err(Fault::damaged)?;
        Ok(Found {
            serial,
            entries: row.get(5)?,
            epoch: row.get(6)?,
            marks: row.get(11)?,
            tries: row.get(12)?,
            summary,
        })
    }

    fn stored(self, run: Found) -> Result<Stored, Fault> {
        let sql = format!("SELECT number, checksum, json FROM entries WHERE {OF_RUN} ORDER BY serial");
        let (numbers, entries): (Vec<_>, _) =
            self.checked::<i64>(&sql, [run.serial], &run.summary.id, "entry")?.into_iter().unzip();
        // A lost "started" would make a call look as if it had never run.
        if !numbers.iter().copied().eq(0..run.entries) {
            let (id, found, written) = (&run.summary.id, numbers.len(), run.entries);
            return Err(Fault::damaged(format_args!("run `{id}` lacks entries: found {found}, wrote {written}")));
        }
        Ok(Stored { answers: self.answers_of(&run)?, summary: run.summary, entries, now: self.now })
    }

    fn answers_of(self, run: &Found) -> Result<Answers, Fault> {
        let all = "SELECT approval, checksum, json FROM answers WHERE run = ?1";
        let texts = self.checked(all, [run.serial], &run.summary.id, "answer")?.into_iter().collect();
        Ok(Answers { texts, marks: run.marks.cast_unsigned() })
    }

    /// SQLite notices damage to its own structures, but not to the text inside them.
    pub(super) fn checked<K: FromSql + std::fmt::Debug>(
        self,
        sql: &str,
        values: impl Params,
        run: &RunId,
        noun: &str,
    ) -> Result<Vec<(K, String)>, Fault> {
        let mut select = self.db.prepare_cached(sql)?;
        let rows = select.query_and_then(values, |row| {
            let (key, sum, json): (K, i64, String) = row.try_into()?;
            if sum == checksum(&json) {
                return Ok((key, json));
            }
            Err(Fault::damaged(format_args!("{noun} {key:?} of run `{run}` fails its checksum")))
        })?;
        rows.collect()
    }
}

/// The first eight bytes of their SHA-256.
pub(super) fn checksum(bytes: impl AsRef<[u8]>) -> i64 {
    let [a, b, c, d, e, f, g, h, ..]: [u8; 32] = Sha256::digest(bytes).into();
    i64::from_be_bytes([a, b, c, d, e, f, g, h])
}

impl FromSql for Timestamp {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(value.as_i64()?.cast_unsigned().into())
    }
}
