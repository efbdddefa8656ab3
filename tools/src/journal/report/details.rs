//! Everything that a journal tells of a run, as plain data.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;

use super::call::CallDetails;
use crate::Approval;
use crate::journal::history::History;
use crate::journal::listing::{RunOutcome, RunSummary};
use crate::journal::rfc3339;
use crate::record::Timestamp;

/// A whole run, from [`RunReport::details`](crate::journal::RunReport::details). It serialises as
/// `toolwright runs show --json` prints it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunDetails {
    /// The run's line in a listing.
    #[serde(flatten)]
    pub summary: RunSummary,
    /// When it was read, by the journal's clock.
    #[serde(serialize_with = "rfc3339::time")]
    pub read_at: SystemTime,
    /// `agent_id`, `conversation_id`, and the host's own.
    pub labels: BTreeMap<String, String>,
    /// How the agent or operation that drives the run has stopped.
    pub outcome: Option<RunOutcome>,
    /// Every call, ended or not, in the order of their slots.
    pub calls: Vec<CallDetails>,
    /// Every step, in the order in which they were stored.
    pub steps: Vec<StepDetails>,
    /// The approvals that can be answered.
    pub approvals: Vec<Approval>,
    /// When a rollback first began.
    #[serde(serialize_with = "rfc3339::optional")]
    pub rollback_began_at: Option<SystemTime>,
    /// When the rollback ended, unless it has more to do.
    #[serde(serialize_with = "rfc3339::optional")]
    pub rollback_ended_at: Option<SystemTime>,
}

/// A stored [step](crate::Run::step).
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StepDetails {
    /// The key that it was given.
    pub key: String,
    /// When its result was stored.
    #[serde(serialize_with = "rfc3339::time")]
    pub stored_at: SystemTime,
    /// Its result, only in [`unmasked_details`](crate::journal::RunReport::unmasked_details).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmasked_result: Option<Value>,
}

impl RunDetails {
    pub(super) fn new(summary: &RunSummary, history: &History, read_at: Timestamp, unmasked: bool) -> Self {
        let approvals = history.approvals(read_at);
        let calls = history.calls().iter().map(|log| {
            let is_waiting = approvals.binary_search_by_key(&log.slot, Approval::slot).is_ok();
            let mut call = CallDetails::new(log, is_waiting, read_at, summary.updated_at);
            call.unmasked_arguments = unmasked.then(|| log.call.arguments().to_owned());
            if history.rollback_ended_at.is_some() && call.undo.is_none() {
                call.not_undone = log.why_no_undo();
            }
            call
        });
        let steps = history.steps.iter().map(|(key, step)| StepDetails {
            key: key.clone(),
            stored_at: step.at.to_system_time(),
            unmasked_result: unmasked.then(|| serde_json::from_str(&step.json).ok()).flatten(),
        });
        let mut steps: Vec<_> = steps.collect();
        steps.sort_by_key(|step| step.stored_at);
        Self {
            summary: summary.clone(),
            read_at: read_at.to_system_time(),
            labels: history.given.as_ref().map(|given| given.labels.clone()).unwrap_or_default(),
            outcome: history.outcome.clone(),
            calls: calls.collect(),
            steps,
            approvals,
            rollback_began_at: history.rollback_began_at.map(Timestamp::to_system_time),
            rollback_ended_at: history.rollback_ended_at.map(Timestamp::to_system_time),
        }
    }
}
