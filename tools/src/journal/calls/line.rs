//! A call's line in a listing, as it is stored and as it is handed out.

use std::time::{Duration, SystemTime};

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::journal::call_log::CallLog;
use crate::journal::entry::{Phase, Role};
use crate::journal::report::state::CallState;
use crate::output::cut;
use crate::record::{Impact, Timestamp};
use crate::{Effect, RunId, Slot, Status};

fn excerpt(text: &str) -> String {
    cut(text.into(), 300).into_owned()
}

/// All that a query can ask of a call but its time. There are few of these, however many calls there are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Kind {
    pub tool: String,
    status: Status,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    in_doubt: bool,
    /// `None` if it was refused before they were known.
    pub effects: Option<Vec<Effect>>,
}

impl Kind {
    pub fn state(&self) -> CallState {
        CallState::ended(self.status, self.in_doubt)
    }
}

/// Part of the stored format. Its secrets are masked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Line {
    pub slot: Slot,
    pub kind: Kind,
    started_at: Timestamp,
    duration: Duration,
    attempts: u32,
    repairs: usize,
    arguments: Option<String>,
    error: Option<String>,
}

impl Line {
    /// `None` unless it is a call and has ended.
    pub fn of_ended(log: &CallLog) -> Option<Self> {
        let ending = log.forward.ending.as_ref().filter(|_| log.role == Role::Call)?;
        let record = ending.failure.as_ref().and_then(|_| log.record(Phase::Call, None));
        Some(Self {
            duration: ending.duration,
            attempts: ending.attempts,
            error: record.and_then(|record| Some(excerpt(record.error()?))),
            ..Self::new(log, ending.status(), ending.impact == Impact::InDoubt, ending.started_at)
        })
    }

    /// For a run whose owner has died. `None` unless the call was running then.
    pub fn of_lost(log: &CallLog) -> Option<Self> {
        let was_running = log.forward.is_under_way() && log.wait.is_none() && !log.is_resumable();
        let started_at = log.forward.attempts.first().filter(|_| was_running)?.started_at;
        let line = Self::new(log, Status::Unknown, log.is_write_under_way(), started_at);
        Some(Self { error: Some("its process died".to_owned()), ..line })
    }

    fn new(log: &CallLog, status: Status, in_doubt: bool, started_at: Timestamp) -> Self {
        let resolved = log.resolved.as_deref();
        let tool = resolved.map_or(log.call.name(), |resolved| &resolved.tool).chars().take(256).collect();
        let arguments = resolved.filter(|resolved| resolved.input.is_some()).map(|resolved| resolved.masked_text());
        Self {
            slot: log.slot,
            kind: Kind { tool, status, in_doubt, effects: log.contract.as_ref().map(|it| it.effects.clone()) },
            started_at,
            duration: Duration::ZERO,
            attempts: log.forward.count(),
            repairs: resolved.map_or(0, |resolved| resolved.repairs.len()),
            arguments: arguments.map(|text| excerpt(&text)),
            error: None,
        }
    }

    pub fn ended_at(&self) -> Timestamp {
        self.started_at.after(self.duration)
    }
}

/// Where a call stands in the listing: when it ended, and a number that tells those of one millisecond apart.
pub(crate) type Place = (Timestamp, u64);

/// One line about a call, with secrets masked. It serialises as `toolwright calls --json` prints it.
#[derive(Debug, Clone, PartialEq)]
pub struct CallSummary {
    pub(super) run: RunId,
    pub(super) serial: u64,
    pub(super) line: Line,
}

impl CallSummary {
    pub(super) fn place(&self) -> Place {
        (self.line.ended_at(), self.serial)
    }

    /// The run whose [report](crate::Journal::report) has all of the call.
    pub fn run_id(&self) -> &RunId {
        &self.run
    }

    /// Its place in that run.
    pub fn slot(&self) -> Slot {
        self.line.slot
    }

    /// The tool's name or, if there is no such tool, the name that was sent.
    pub fn tool(&self) -> &str {
        &self.line.kind.tool
    }

    /// How it ended, or that it is in doubt.
    pub fn state(&self) -> CallState {
        self.line.kind.state()
    }

    /// The call's own effects. There are none if its tool declares none, or it was refused for its name or arguments.
    pub fn effects(&self) -> &[Effect] {
        self.line.kind.effects.as_deref().unwrap_or_default()
    }

    /// When it began, after any wait for approval.
    pub fn started_at(&self) -> SystemTime {
        self.line.started_at.to_system_time()
    }

    /// When it ended. For a call whose process died, that is when it began.
    pub fn ended_at(&self) -> SystemTime {
        self.line.ended_at().to_system_time()
    }

    /// How long all attempts and the waits between them took.
    pub fn duration(&self) -> Duration {
        self.line.duration
    }

    /// How many times the tool was started.
    pub fn attempts(&self) -> u32 {
        self.line.attempts
    }

    /// How many things were changed in the name and arguments to make them fit.
    pub fn repairs(&self) -> usize {
        self.line.repairs
    }

    /// The arguments' JSON text, cut to 300 characters, if they passed a schema.
    pub fn arguments(&self) -> Option<&str> {
        self.line.arguments.as_deref()
    }

    /// Its error, cut to 300 characters.
    pub fn error(&self) -> Option<&str> {
        self.line.error.as_deref()
    }
}

impl Serialize for CallSummary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut call = serializer.serialize_struct("CallSummary", 13)?;
        call.serialize_field("run", self.run.id())?;
        call.serialize_field("scope", self.run.scope())?;
        call.serialize_field("call", &self.slot().to_string())?;
        call.serialize_field("tool", self.tool())?;
        call.serialize_field("status", &self.state())?;
        call.serialize_field("effects", self.effects())?;
        call.serialize_field("startedAt", &self.line.started_at.to_string())?;
        call.serialize_field("endedAt", &self.line.ended_at().to_string())?;
        call.serialize_field("durationMs", &self.duration().as_millis())?;
        call.serialize_field("attempts", &self.attempts())?;
        call.serialize_field("repairs", &self.repairs())?;
        call.serialize_field("arguments", &self.arguments())?;
        call.serialize_field("error", &self.error())?;
        call.end()
    }
}
