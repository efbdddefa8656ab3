//! The listing of calls.

use std::collections::BTreeSet;

use rusqlite::params;

use super::fault::Fault;
use super::queries::{Tables, checksum};
use crate::RunId;
use crate::journal::store::{CallPage, FoundCall};

impl Tables<'_> {
    /// Leaps from each kind to the next in the index.
    pub fn call_kinds(self) -> Result<Vec<String>, Fault> {
        let mut select = self.db.prepare_cached(
            "WITH RECURSIVE kinds(kind) AS (
                 SELECT min(kind) FROM calls
                 UNION ALL SELECT (SELECT min(kind) FROM calls WHERE kind > kinds.kind) FROM kinds WHERE kind IS NOT NULL
             ) SELECT kind FROM kinds WHERE kind IS NOT NULL",
        )?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Finds the page in the index alone, and reads only its rows.
    pub fn calls(self, page: &CallPage) -> Result<Vec<FoundCall>, Fault> {
        let (index, of_kind, kinds) = match &page.kinds {
            Some(kinds) => ("calls_by_kind", "kind = ?1", kinds.iter().map(Some).collect()),
            None => ("calls_by_time", "?1 IS NULL", vec![None]),
        };
        let mut select = self.db.prepare_cached(&format!(
            "SELECT ended_at, serial FROM calls INDEXED BY {index}
             WHERE {of_kind} AND ended_at BETWEEN ?2 AND ?3 AND (ended_at < ?3 OR serial < ?4)
             ORDER BY ended_at DESC, serial DESC"
        ))?;
        let [since, until, below] = [page.since.millis(), page.before.0.millis(), page.before.1].map(u64::cast_signed);
        let mut newest = BTreeSet::<(i64, i64)>::new();
        for kind in kinds {
            for place in select.query_map(params![kind, since, until, below], |row| row.try_into())? {
                let place = place?;
                newest.insert(place);
                if newest.len() > page.limit as usize && newest.pop_first() == Some(place) {
                    break;
                }
            }
        }
        newest.into_iter().rev().map(|(_, serial)| self.call(serial)).collect()
    }

    fn call(self, serial: i64) -> Result<FoundCall, Fault> {
        let mut select = self.db.prepare_cached(
            "SELECT scope, id, checksum, json FROM calls JOIN runs ON runs.serial = run WHERE calls.serial = ?1",
        )?;
        let (scope, id, sum, json): (String, String, i64, String) = select.query_row([serial], |row| row.try_into())?;
        let run = RunId::new(id).in_scope(scope);
        if sum != checksum(&json) {
            return Err(Fault::damaged(format_args!("a call of run `{run}` fails its checksum")));
        }
        Ok(FoundCall { run, serial: serial.cast_unsigned(), json })
    }
}
