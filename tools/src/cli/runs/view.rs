//! A run as it may leave the journal. The table, the JSON and the page are all made from this, so
//! secrets are masked here and nowhere else.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::journal::{CallLog, Phase, RunOutcome, RunReport, RunStatus, RunSummary};
use crate::record::{Secrets, Timestamp};
use crate::{Approval, Decision, Record, Slot, Status};

/// Serialises in RFC 3339.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Time(pub Timestamp);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Summary {
    pub id: String,
    pub scope: String,
    pub status: RunStatus,
    pub ownership: crate::journal::Ownership,
    pub call_count: u64,
    pub created_at: Time,
    pub updated_at: Time,
}

impl From<&RunSummary> for Summary {
    fn from(run: &RunSummary) -> Self {
        Self {
            id: run.id().id().to_owned(),
            scope: run.id().scope().to_owned(),
            status: run.status(),
            ownership: run.ownership(),
            call_count: run.calls(),
            created_at: Time(run.created_at),
            updated_at: Time(run.updated_at),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunView {
    #[serde(flatten)]
    pub summary: Summary,
    pub read_at: Time,
    pub labels: BTreeMap<String, String>,
    pub outcome: Option<RunOutcome>,
    pub calls: Vec<CallView>,
    pub steps: Vec<StepView>,
    /// Those that can be answered.
    pub approvals: Vec<Approval>,
    pub rollback_began_at: Option<Time>,
    pub rollback_ended_at: Option<Time>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StepView {
    pub key: String,
    pub stored_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmasked_result: Option<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CallView {
    #[serde(rename = "call", serialize_with = "as_text")]
    pub slot: Slot,
    pub name: String,
    pub received_at: Time,
    pub input: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmasked_arguments: Option<String>,
    pub approval: Option<ApprovalView>,
    #[serde(flatten)]
    pub tries: PhaseView,
    pub undo: Option<PhaseView>,
    /// Why a finished rollback left the call's effect in place without trying.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_undone: Option<&'static str>,
}

fn as_text<S: Serializer>(slot: &Slot, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(slot)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ApprovalView {
    pub id: String,
    pub asked_at: Time,
    pub reason: Option<String>,
    /// `open`, `approved`, `denied`, `aborted`, `expired` or `void`.
    pub state: &'static str,
    /// When it stopped being open.
    pub closed_at: Option<Time>,
    pub answer: Option<String>,
}

/// The attempts at a call or at its undo, and what they came to.
#[derive(Serialize)]
pub(super) struct PhaseView {
    pub state: State,
    pub attempts: Vec<AttemptView>,
    pub record: Option<Record>,
    pub causes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AttemptView {
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub deadline: Option<Time>,
    pub state: State,
    pub error: Option<String>,
    pub causes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    NotStarted,
    Waiting,
    /// It is running, or its owner died.
    Started,
    InDoubt,
    Ended(Status),
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotStarted => "not_started",
            Self::Waiting => "waiting",
            Self::Started => "started",
            Self::InDoubt => "in_doubt",
            Self::Ended(status) => status.as_str(),
        }
    }

    fn of(status: Status, is_in_doubt: bool) -> Self {
        if is_in_doubt { Self::InDoubt } else { Self::Ended(status) }
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

pub(super) fn verb(decision: &Decision) -> &'static str {
    match decision {
        Decision::Approve => "approved",
        Decision::Deny(_) => "denied",
        Decision::Abort(_) => "aborted",
    }
}

impl RunView {
    /// `unmasked` adds step results and each call's argument text as the model sent it.
    pub fn new(report: &RunReport, unmasked: bool) -> Self {
        let history = &report.history;
        let approvals = report.approvals();
        let call = |log: &CallLog| {
            let resolved = log.resolved();
            let secrets = resolved.secrets();
            let is_open = approvals.binary_search_by_key(&log.slot, Approval::slot).is_ok();
            let mut tries = PhaseView::new(log, Phase::Call, &secrets);
            if is_open {
                tries.state = State::Waiting;
            }
            let undo = Some(PhaseView::new(log, Phase::Undo, &secrets));
            let undo = undo.filter(|undo| undo.state != State::NotStarted);
            CallView {
                slot: log.slot,
                input: resolved.masked_input(),
                name: resolved.tool.into_owned(),
                received_at: Time(log.received_at),
                unmasked_arguments: unmasked.then(|| log.call.arguments().to_owned()),
                approval: ApprovalView::new(log, is_open, report, &secrets),
                not_undone: history.rollback_ended_at.filter(|_| undo.is_none()).and_then(|_| log.why_no_undo()),
                tries,
                undo,
            }
        };
        let steps = history.steps.iter().map(|(key, step)| StepView {
            key: key.clone(),
            stored_at: Time(step.at),
            unmasked_result: unmasked.then(|| report.unmasked_step(key)).flatten(),
        });
        let mut steps: Vec<_> = steps.collect();
        steps.sort_by_key(|step| step.stored_at);
        Self {
            summary: report.summary().into(),
            read_at: Time(report.read_at),
            labels: report.labels().clone(),
            outcome: report.outcome().cloned(),
            calls: history.calls().iter().map(call).collect(),
            steps,
            approvals,
            rollback_began_at: history.rollback_began_at.map(Time),
            rollback_ended_at: history.rollback_ended_at.map(Time),
        }
    }
}

impl ApprovalView {
    fn new(log: &CallLog, is_open: bool, report: &RunReport, secrets: &Secrets) -> Option<Self> {
        let asked = log.approval.as_ref()?;
        let question = &asked.question;
        let (state, closed_at) = match &asked.answer {
            Some(answer) => (verb(&answer.decision), Some(answer.at)),
            None if is_open => ("open", None),
            None if log.forward.ending.is_none() && question.has_expired(report.read_at) => {
                ("expired", question.expires_at)
            }
            None => {
                let ended_at = log.forward.ending.as_ref().map(|ending| ending.started_at);
                ("void", Some(ended_at.unwrap_or(report.summary().updated_at)))
            }
        };
        let answer = match log.decision() {
            Some(Decision::Deny(reason) | Decision::Abort(reason)) => Some(secrets.scrub(reason.clone())),
            _ => None,
        };
        Some(Self {
            id: question.id.clone(),
            asked_at: Time(asked.asked_at),
            reason: question.reason.clone().map(|reason| secrets.scrub(reason)),
            state,
            closed_at: closed_at.map(Time),
            answer,
        })
    }
}

impl PhaseView {
    fn new(log: &CallLog, phase: Phase, secrets: &Secrets) -> Self {
        let tries = log.of(phase);
        let record = log.record(phase, log.call.id());
        let state = match &record {
            Some(record) => State::of(record.status(), record.is_in_doubt()),
            None if tries.is_under_way() => State::Started,
            None => State::NotStarted,
        };
        let attempts = tries.attempts.iter().zip(1..).map(|(attempt, number)| {
            let failed = attempt.failed.as_ref().or(attempt.gave_up.as_ref());
            let (ended_at, state) = match failed {
                Some(failed) => (Some(failed.at), State::of(failed.failure.status, failed.in_doubt)),
                None if number == tries.count() => (record.as_ref().map(|record| record.ended_at().into()), state),
                // A read whose process died is simply made again.
                None => (Some(attempt.started_at), State::Ended(Status::Unknown)),
            };
            let mut failure = failed.map(|failed| failed.failure.clone());
            failure.iter_mut().for_each(|failure| secrets.scrub_failure(failure));
            let (error, causes) = failure.map(|failure| (Some(failure.message), failure.causes)).unwrap_or_default();
            AttemptView {
                started_at: Time(attempt.started_at),
                ended_at: ended_at.map(|at| Time(at.max(attempt.started_at))),
                deadline: attempt.deadline.map(Time),
                state,
                error,
                causes,
            }
        });
        let causes = record.as_ref().map(|record| record.causes().to_vec()).unwrap_or_default();
        Self { state, attempts: attempts.collect(), record, causes }
    }
}
