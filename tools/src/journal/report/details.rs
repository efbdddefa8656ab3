//! Everything that a journal tells of a run, as plain data.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;

use super::call::CallDetails;
use super::state::CallState;
use super::wait::Reading;
use crate::journal::entry::Role;
use crate::journal::history::History;
use crate::journal::listing::{RunOutcome, RunSummary};
use crate::journal::rfc3339;
use crate::record::Timestamp;
use crate::{Approval, Slot, Wait};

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
    /// Every call, ended or not, each followed by its inner calls, waits and sleeps.
    pub calls: Vec<CallDetails>,
    /// Every step, in the order in which they were stored.
    pub steps: Vec<StepDetails>,
    /// The approvals that can be answered.
    pub approvals: Vec<Approval>,
    /// All waits that are open, those approvals among them.
    pub waits: Vec<Wait>,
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
    /// The key that it was given or, for a body's step, its slot and name.
    pub key: String,
    /// The slot of a body's step.
    #[serde(skip)]
    pub slot: Option<Slot>,
    /// When its result was stored.
    #[serde(serialize_with = "rfc3339::time")]
    pub stored_at: SystemTime,
    /// Its result, only in [`unmasked_details`](crate::journal::RunReport::unmasked_details).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmasked_result: Option<Value>,
}

impl RunDetails {
    pub(super) fn new(summary: &RunSummary, history: &History, run: &Reading<'_>, unmasked: bool) -> Self {
        let (read_at, waits) = (run.read_at, Vec::from_iter(history.waits(run.read_at)));
        let calls = history.slots().filter(|log| !matches!(log.role, Role::Step | Role::Change)).map(|log| {
            let next = waits.get(waits.partition_point(|wait| wait.slot() < log.slot)).map(Wait::slot);
            let mut call = CallDetails::new(log, next == Some(log.slot), run);
            if log.forward.ending.is_none() && next.is_some_and(|inner| log.slot.holds(inner)) {
                call.execution.state = CallState::Waiting;
            }
            call.unmasked_arguments = unmasked.then(|| log.call.arguments().to_owned());
            if history.rollback_ended_at.is_some() && call.undo.is_none() {
                call.not_undone = log.why_no_undo();
            }
            call
        });
        let step = |key, slot, at: Timestamp, json: &str| StepDetails {
            key,
            slot,
            stored_at: at.to_system_time(),
            unmasked_result: unmasked.then(|| serde_json::from_str(json).ok()).flatten(),
        };
        let of_bodies = history.slots().filter(|log| log.role == Role::Step).filter_map(|log| {
            let ending = log.forward.ending.as_ref()?;
            Some(step(
                format!("{} {}", log.slot, log.call.name()),
                Some(log.slot),
                ending.started_at,
                &ending.output.as_ref()?.json,
            ))
        });
        let of_the_run = history.steps.iter().map(|(key, stored)| step(key.clone(), None, stored.at, &stored.json));
        let mut steps: Vec<_> = of_the_run.chain(of_bodies).collect();
        steps.sort_by_key(|step| step.stored_at);
        Self {
            summary: summary.clone(),
            read_at: read_at.to_system_time(),
            labels: history.given.as_ref().map(|given| given.labels.clone()).unwrap_or_default(),
            outcome: history.outcome.clone(),
            calls: calls.collect(),
            steps,
            approvals: waits.iter().filter_map(Wait::to_approval).collect(),
            waits,
            rollback_began_at: history.rollback_began_at.map(Timestamp::to_system_time),
            rollback_ended_at: history.rollback_ended_at.map(Timestamp::to_system_time),
        }
    }
}
