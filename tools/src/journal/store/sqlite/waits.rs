//! The operations on waits, and on runs that are due.

use rusqlite::params;

use super::fault::Fault;
use super::queries::{RUN_COLUMNS, Tables, checksum};
use crate::RunId;
use crate::journal::store::{AnswerBy, Due, FoundWait, NewWait, backoff};
use crate::journal::{Ownership, WaitQuery};

impl Tables<'_> {
    pub(super) fn list_waits(self, run: i64, asked: &[NewWait], closed: &[String]) -> Result<(), Fault> {
        for NewWait { id, expires_at, json } in asked {
            self.execute(
                "INSERT INTO waits (run, id, is_open, expires_at, checksum, json) VALUES (?1, ?2, 1, ?3, ?4, ?5)
                 ON CONFLICT DO NOTHING",
                params![run, id, expires_at.map(|at| at.millis().cast_signed()), checksum(json), json],
            )?;
        }
        closed.iter().try_for_each(|id| {
            self.execute("UPDATE waits SET is_open = 0 WHERE run = ?1 AND id = ?2", params![run, id])
        })
    }

    pub fn answer(self, run: &RunId, wait: &str, answer: String, by: AnswerBy) -> Result<Option<String>, Fault> {
        let serial = self.find(run)?.serial;
        let first = "SELECT approval, checksum, json FROM answers WHERE run = ?1 AND approval = ?2";
        if let Some((_, first)) = self.checked::<String>(first, params![serial, wait], run, "answer")?.pop() {
            return Ok(Some(first));
        }
        if let AnswerBy::Outsider { voids_the_rest } = by {
            let mut close = self.db.prepare_cached(
                "UPDATE waits SET is_open = 0 WHERE run = ?1 AND id = ?2 AND is_open AND (expires_at IS NULL OR ?3 < expires_at)",
            )?;
            if close.execute(params![serial, wait, self.millis()])? == 0 {
                return Ok(None);
            }
            if voids_the_rest {
                self.execute("UPDATE waits SET is_open = 0 WHERE run = ?1", [serial])?;
            }
            self.execute(
                "UPDATE runs SET marks = marks + 1, due_at = iif(resumer IS NULL, NULL, ?2) WHERE serial = ?1",
                [serial, self.millis()],
            )?;
        }
        self.execute(
            "INSERT INTO answers (run, approval, checksum, json) VALUES (?1, ?2, ?3, ?4)",
            params![serial, wait, checksum(&answer), answer],
        )?;
        Ok(Some(answer))
    }

    pub fn wait(self, run: &RunId, id: &str) -> Result<Option<FoundWait>, Fault> {
        let select = "SELECT iif(is_open, serial, 0), checksum, json FROM waits WHERE run = ?1 AND id = ?2";
        let found = self.checked::<i64>(select, params![self.find(run)?.serial, id], run, "wait")?.pop();
        Ok(found.map(|(open, json)| FoundWait { json, is_open: open > 0, now: self.now }))
    }

    pub fn waits(self, query: &WaitQuery) -> Result<Vec<(RunId, String)>, Fault> {
        let mut select = self.db.prepare_cached(
            "SELECT scope, runs.id, checksum, json FROM waits INDEXED BY open_waits CROSS JOIN runs ON runs.serial = run
             WHERE is_open AND (expires_at IS NULL OR ?1 < expires_at) AND (?2 IS NULL OR scope = ?2)
               AND waits.serial > coalesce((
                   SELECT last.serial FROM runs AS its JOIN waits AS last ON last.run = its.serial
                   WHERE its.scope = ?3 AND its.id = ?4 AND last.id = ?5), 0)
             ORDER BY waits.serial LIMIT ?6",
        )?;
        let (run, wait) = query.after.as_ref().map(|(run, wait)| (run, wait)).unzip();
        let values = params![self.millis(), query.scope, run.map(RunId::scope), run.map(RunId::id), wait, query.limit];
        let rows = select.query_and_then(values, |row| {
            let (scope, id, sum, json): (String, String, i64, String) = row.try_into()?;
            let run = RunId::new(id).in_scope(scope);
            if sum == checksum(&json) {
                Ok((run, json))
            } else {
                Err(Fault::damaged(format_args!("a wait of run `{run}` fails its checksum")))
            }
        })?;
        rows.collect()
    }

    pub fn has_due(self, resumer: &str) -> Result<bool, Fault> {
        let mut select =
            self.db.prepare_cached("SELECT 1 FROM runs INDEXED BY due_runs WHERE resumer = ?1 AND due_at <= ?2")?;
        Ok(select.exists(params![resumer, self.millis()])?)
    }

    pub fn take_due(self, resumer: &str, limit: u32) -> Result<Vec<Due>, Fault> {
        let mut select = self.db.prepare_cached(&format!(
            "SELECT {RUN_COLUMNS} FROM runs INDEXED BY due_runs WHERE resumer = ?1 AND due_at <= ?2 ORDER BY due_at LIMIT ?3"
        ))?;
        let rows = select.query_and_then(params![resumer, self.millis(), limit], |row| self.found(row))?;
        let mut taken = Vec::new();
        for row in rows.collect::<Result<Vec<_>, _>>()? {
            if row.summary.ownership == Ownership::Held {
                self.execute("UPDATE runs SET due_at = lease_ends_at WHERE serial = ?1", [row.serial])?;
            } else {
                let due = Due { run: row.summary.id, tries: row.tries.saturating_add(1) };
                self.hand_over(row.serial, due.tries)?;
                taken.push(due);
            }
        }
        Ok(taken)
    }

    pub fn postpone(self, due: &Due) -> Result<(), Fault> {
        let row = self.find(&due.run)?;
        if row.summary.ownership == Ownership::Held { Ok(()) } else { self.hand_over(row.serial, due.tries) }
    }

    fn hand_over(self, run: i64, tries: u32) -> Result<(), Fault> {
        self.execute(
            "UPDATE runs SET tries = ?2, marks = marks + 1, due_at = ?3 WHERE serial = ?1",
            params![run, tries, self.millis_after(backoff(tries))],
        )
    }
}
