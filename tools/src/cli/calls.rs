//! `calls`: what ran and when, across runs.

use std::time::{Duration, SystemTime};

use clap::Args;

use super::console::Console;
use super::journal::JournalOption;
use super::outcome::{Outcome, Verdict};
use super::text::{self, duration, one_of};
use crate::journal::{CallQuery, CallState, CallSummary, CallTotals, ToolTotals};
use crate::printable::shortened;
use crate::{Effect, Journal, RuntimeBuilder, Status};

const LISTED: u32 = 50;
/// How many calls a summary covers if no time is given, and reads at once.
const SUMMED: u32 = 10_000;

const STATES: [CallState; 8] = [
    CallState::Ended(Status::Success),
    CallState::Ended(Status::Failed),
    CallState::Ended(Status::Invalid),
    CallState::Ended(Status::Denied),
    CallState::Ended(Status::Timeout),
    CallState::Ended(Status::Cancelled),
    CallState::Ended(Status::Unknown),
    CallState::InDoubt,
];

#[derive(Args)]
#[command(after_help = "Examples:
  toolwright calls --journal runs.db --since 2h --tool 'files__*' --effect write
  toolwright calls --journal runs.db --since 2027-01-04 --summary")]
pub(super) struct Calls {
    #[command(flatten)]
    journal: JournalOption,
    /// Only calls that ended since then: an age such as 2h, or a date or time in UTC
    #[arg(long, value_name = "TIME", value_parser = since)]
    since: Option<SystemTime>,
    /// Only calls of the tools that fit this name or pattern
    #[arg(long, value_name = "PATTERN")]
    tool: Option<String>,
    /// Only calls with this status
    #[arg(long, value_parser = one_of(&STATES, |state| state.as_str()))]
    status: Option<CallState>,
    /// Only calls that have this effect, or whose tool declares none
    #[arg(long, value_parser = one_of(&Effect::ALL, |effect| effect.as_str()))]
    effect: Option<Effect>,
    /// Add the calls up by tool, the one with the most failures first
    #[arg(long)]
    summary: bool,
    /// At most this many calls [default: 50; for --summary 10000, or all with --since]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn since(text: &str) -> Result<SystemTime, &'static str> {
    // humantime reads `M` as months, which someone who means minutes would not notice.
    let ago = |age| SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH);
    let age = humantime::parse_duration(text).ok().filter(|_| !text.contains('M')).map(ago);
    let time = |rest| humantime::parse_rfc3339_weak(&format!("{text}{rest}")).ok();
    age.or_else(|| ["", ":00", " 00:00:00"].into_iter().find_map(time)).ok_or(
        "write an age such as 90min or 7d, a date such as 2027-01-04, or a time in UTC such as 2027-01-04T09:30:00Z",
    )
}

impl Calls {
    pub async fn run(self, builder: &RuntimeBuilder, console: &Console) -> Outcome {
        let journal = self.journal.inspect(builder).await?;
        let query = self.since.into_iter().fold(CallQuery::new(), CallQuery::since);
        let query = self.tool.as_deref().into_iter().fold(query, CallQuery::tool);
        let query = self.status.into_iter().fold(query, CallQuery::state);
        let query = self.effect.into_iter().fold(query, CallQuery::effect);
        if self.summary {
            return self.summarise(&journal, query, console).await;
        }
        let limit = self.limit.unwrap_or(LISTED);
        let calls = journal.calls(query.limit(limit.saturating_add(1))).await?;
        console.print_page(&calls, limit, "newest", self.json, table)?;
        Ok(Verdict::Fine)
    }

    async fn summarise(&self, journal: &Journal, mut query: CallQuery, console: &Console) -> Outcome {
        let limit = self.limit.unwrap_or(if self.since.is_some() { u32::MAX } else { SUMMED });
        let (mut totals, mut left) = (CallTotals::new(), limit);
        let has_more = loop {
            let page = journal.calls(query.clone().limit(left.clamp(1, SUMMED))).await?;
            let Some(last) = page.last().filter(|_| left > 0) else { break !page.is_empty() };
            totals.add(&page);
            (query, left) = (query.after(last), left - page.len() as u32);
        };
        let tools = totals.by_tool();
        if self.json { console.print_json(&tools) } else { console.print(summary(&tools)) }?;
        if has_more {
            console.tell(format_args!("this covers the newest {limit} calls; --since or --limit covers more"));
        }
        Ok(Verdict::Fine)
    }
}

fn table(calls: &[CallSummary]) -> String {
    let row = |call: &CallSummary| {
        [
            humantime::format_rfc3339_seconds(call.ended_at()).to_string(),
            call.run_id().id().to_owned(),
            call.run_id().scope().to_owned(),
            call.slot().to_string(),
            shortened(call.tool(), 64),
            call.state().as_str().to_owned(),
            if call.attempts() > 0 { duration(call.duration()) } else { String::new() },
            shortened(call.arguments().unwrap_or_default(), 60),
            shortened(&text::one_line(call.error().unwrap_or_default()), 60),
        ]
    };
    let headings = ["ENDED", "RUN", "SCOPE", "CALL", "TOOL", "STATUS", "TOOK", "ARGUMENTS", "ERROR"];
    text::table(headings, calls.iter().map(row))
}

fn summary(tools: &[ToolTotals]) -> String {
    let time = |time: Option<Duration>| time.map(duration).unwrap_or_default();
    let row = |it: &ToolTotals| {
        [
            shortened(&it.tool, 64),
            it.calls.to_string(),
            it.failures.to_string(),
            it.in_doubt.to_string(),
            it.invalid.to_string(),
            it.denied.to_string(),
            it.repaired.to_string(),
            time(it.median),
            time(it.p95),
            time(it.longest),
        ]
    };
    let headings = ["TOOL", "CALLS", "FAILURES", "DOUBT", "INVALID", "DENIED", "REPAIRED", "MEDIAN", "P95", "LONGEST"];
    text::table(headings, tools.iter().map(row))
}
