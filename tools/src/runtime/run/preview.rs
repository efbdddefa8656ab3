use serde_json::Value;

use crate::Record;
use crate::schema::{Problem, Repair};

/// What would happen to a call up to the point where its tool starts.
#[derive(Debug, Clone)]
pub struct Preview {
    record: Record,
    needs_approval: bool,
}

impl Preview {
    pub(super) fn new((record, needs_approval): (Record, bool)) -> Self {
        Self { record, needs_approval }
    }

    /// The tool's own name or, if there is no such tool, the name that was sent.
    pub fn name(&self) -> &str {
        self.record.name()
    }

    /// The arguments that the tool would get, with secrets masked. See [`Record::input`].
    pub fn arguments(&self) -> Value {
        self.record.input()
    }

    #[allow(dead_code, reason = "for those who show every digit")]
    pub(crate) fn arguments_text(&self) -> Option<&str> {
        self.record.input_text()
    }

    /// What would be changed to make the call fit.
    pub fn repairs(&self) -> &[Repair] {
        self.record.repairs()
    }

    /// Each bad place in the arguments.
    pub fn problems(&self) -> &[Problem] {
        self.record.problems()
    }

    /// The record that the call would get if it would be refused, ready to be sent to the model.
    pub fn refusal(&self) -> Option<&Record> {
        Some(&self.record).filter(|record| !record.is_success())
    }

    /// Whether the call would wait for a yes.
    pub fn needs_approval(&self) -> bool {
        self.needs_approval
    }
}
