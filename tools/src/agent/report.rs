//! What an operation gives back.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use crate::Wait;

/// How far an [`Operation`](super::Operation) has come.
///
/// It serialises as `status` (`published`, `checkpoint` or `waiting`) beside `report`, `plan` or
/// the ids of the `approvals`.
#[derive(Clone, Debug)]
#[must_use]
#[allow(clippy::large_enum_variant, reason = "there is one for a whole operation, and a box would spoil matching")]
pub enum OperationOutcome {
    /// The call succeeded and was verified.
    Published(Report),
    /// The plan is stored and has not been run.
    Checkpoint(Plan),
    /// [Decide](crate::Runtime::decide) these, then run the operation again.
    Waiting(Vec<Wait>),
}

/// The one call that the model chose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The tool's name.
    pub name: String,
    /// The arguments after repair, with secrets masked.
    pub arguments: Value,
}

/// The account of a verified operation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// The run's id.
    pub operation_id: String,
    /// The tool's name.
    pub tool: String,
    /// What the tool returned. Of an [`Output`](crate::Output), its first JSON part or else its text.
    pub value: Value,
    /// What shows that it happened. See [`Operation::evidence`](super::Operation::evidence).
    pub evidence: Value,
    /// What the model asked for.
    pub plan: Plan,
    /// Always true, as there is no report until the tool's `verify` has passed.
    pub verified: bool,
}

impl Serialize for OperationOutcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let outcome = match self {
            Self::Published(report) => json!({"status": "published", "report": report}),
            Self::Checkpoint(plan) => json!({"status": "checkpoint", "plan": plan}),
            Self::Waiting(approvals) => {
                json!({"status": "waiting", "approvals": approvals.iter().map(Wait::id).collect::<Vec<_>>()})
            }
        };
        outcome.serialize(serializer)
    }
}
