//! Calls, added up by tool.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::line::CallSummary;
use crate::Status;
use crate::journal::report::state::CallState;

/// What became of one tool's calls. It serialises as `toolwright calls --summary --json` prints it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolTotals {
    /// The tool's name.
    pub tool: String,
    /// All its calls.
    pub calls: u64,
    /// Those that failed, timed out or lost their outcome, in doubt or not.
    pub failures: u64,
    /// Those that may or may not have happened.
    pub in_doubt: u64,
    /// Those that were refused for their name or arguments.
    pub invalid: u64,
    /// Those that policy, a hook or a person refused.
    pub denied: u64,
    /// Those whose name or arguments were repaired.
    pub repaired: u64,
    /// The median time of the calls that ran, if any did.
    #[serde(rename = "medianMs", serialize_with = "millis")]
    pub median: Option<Duration>,
    /// The time within which 95 of 100 of them ended.
    #[serde(rename = "p95Ms", serialize_with = "millis")]
    pub p95: Option<Duration>,
    /// The longest of them.
    #[serde(rename = "longestMs", serialize_with = "millis")]
    pub longest: Option<Duration>,
}

fn millis<S: Serializer>(time: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| time.as_micros() as f64 / 1000.0).serialize(serializer)
}

/// Adds calls up by tool, page after page.
///
/// ```
/// use toolwright::journal::{CallQuery, CallTotals};
/// # async fn example(journal: toolwright::Journal) -> Result<(), toolwright::journal::JournalError> {
///
/// let mut totals = CallTotals::new();
/// totals.add(&journal.calls(CallQuery::new().limit(10_000)).await?);
/// for tool in totals.by_tool() {
///     println!("{}: {} of {} failed", tool.tool, tool.failures, tool.calls);
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Default)]
pub struct CallTotals(BTreeMap<String, (ToolTotals, Vec<Duration>)>);

impl CallTotals {
    /// Of no calls.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts these calls too.
    pub fn add(&mut self, calls: &[CallSummary]) {
        for call in calls {
            let (totals, times) = self.0.entry(call.tool().to_owned()).or_default();
            let (is, in_doubt) =
                (|status| call.state() == CallState::Ended(status), call.state() == CallState::InDoubt);
            totals.calls += 1;
            totals.failures += u64::from(in_doubt || is(Status::Failed) || is(Status::Timeout) || is(Status::Unknown));
            totals.in_doubt += u64::from(in_doubt);
            totals.invalid += u64::from(is(Status::Invalid));
            totals.denied += u64::from(is(Status::Denied));
            totals.repaired += u64::from(call.repairs() > 0);
            times.extend((call.attempts() > 0).then(|| call.duration()));
        }
    }

    /// The tool with the most failures comes first.
    pub fn by_tool(self) -> Vec<ToolTotals> {
        let finish = |(tool, (totals, mut times)): (String, (ToolTotals, Vec<Duration>))| {
            times.sort_unstable();
            let within = |percent: usize| times.get((times.len() * percent).div_ceil(100).checked_sub(1)?).copied();
            ToolTotals { tool, median: within(50), p95: within(95), longest: within(100), ..totals }
        };
        let mut tools: Vec<_> = self.0.into_iter().map(finish).collect();
        tools.sort_by_key(|tool| Reverse((tool.failures, tool.invalid, tool.calls)));
        tools
    }
}
