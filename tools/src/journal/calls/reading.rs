//! Answers a query from the lines that are stored, and from the runs whose owners could store none.

use std::cmp::Reverse;

use super::line::{CallSummary, Kind, Line};
use super::query::CallQuery;
use crate::journal::error::JournalError;
use crate::journal::handle::Journal;
use crate::journal::listing::RunQuery;
use crate::journal::store::{CallPage, FoundCall, parse_call};

/// Above the serial of any stored line.
const LOST: u64 = 1 << 62;

impl Journal {
    /// A page of the calls that have ended, inner ones too, the newest first. A call that was running
    /// when its process died counts as ended, with its outcome lost. Those of a pruned run are gone.
    ///
    /// The time depends on the page and on the numbers of tools and of orphaned runs, and not on the journal's size.
    pub async fn calls(&self, query: CallQuery) -> Result<Vec<CallSummary>, JournalError> {
        let is_taken = |text: &String| serde_json::from_str::<Kind>(text).is_ok_and(|kind| query.takes(&kind));
        let kinds = match query.takes_any_kind() {
            true => None,
            false => Some(self.store.call_kinds().await?.into_iter().filter(is_taken).collect()),
        };
        // Before the stored lines: a run that is taken over meanwhile then has its call twice, and not never.
        let mut calls = self.lost_calls(&query).await?;
        let page = CallPage { kinds, since: query.since, before: query.before, limit: query.limit };
        let parse = |FoundCall { run, serial, json }| Ok(CallSummary { line: parse_call(&run, &json)?, run, serial });
        let stored = self.store.calls(page).await?.into_iter().map(parse).collect::<Result<Vec<_>, JournalError>>()?;
        calls.retain(|lost| !stored.iter().any(|call| call.slot() == lost.slot() && call.run == lost.run));
        calls.extend(stored);
        calls.sort_by_key(|call| Reverse(call.place()));
        calls.truncate(query.limit as usize);
        Ok(calls)
    }

    async fn lost_calls(&self, query: &CallQuery) -> Result<Vec<CallSummary>, JournalError> {
        let is_wanted = |call: &CallSummary| {
            query.takes(&call.line.kind) && query.since <= call.line.ended_at() && call.place() < query.before
        };
        let mut calls = Vec::new();
        for run in self.runs(RunQuery::new().orphaned().limit(u32::MAX)).await? {
            if run.status.is_settled() || run.updated_at < query.since {
                continue;
            }
            let history = match self.store.read(&run.id).await.and_then(|stored| stored.fold()) {
                Err(JournalError::Pruned(_) | JournalError::Unreadable(_)) => continue,
                history => history?,
            };
            let lines = history.unended().filter_map(Line::of_lost).zip(LOST | run.serial << 20..);
            calls.extend(
                lines.map(|(line, serial)| CallSummary { run: run.id.clone(), serial, line }).filter(is_wanted),
            );
        }
        Ok(calls)
    }
}
