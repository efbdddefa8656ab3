use std::sync::Arc;

use serde_json::Value;

use super::Run;
use super::pipeline::Case;
use crate::record::{Ending, Failure, Impact};
use crate::schema::{Problem, Repair};
use crate::{Call, Record, Slot};

/// What would happen to a call up to the point where its tool starts.
#[derive(Debug, Clone)]
pub struct Preview {
    record: Record,
    needs_approval: bool,
}

impl Preview {
    fn new(case: Case, failure: Option<Box<Failure>>, needs_approval: bool) -> Self {
        let record = Record::new(case.id, case.slot, case.resolved, Ending::new(Impact::None, None, failure));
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

    #[cfg(feature = "cli")]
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

impl Run {
    /// Checks a call as [`dispatch`](Self::dispatch) would: name, policy, arguments, `validate`
    /// and the host's hook. It runs no tool, asks nobody and stores nothing.
    pub async fn preview(&self, call: &Call) -> Preview {
        let slot = Slot { iteration: self.0.ledger.read(|history| history.turns.saturating_add(1)), position: 0 };
        match Arc::new(self.idle_pipeline()).screen(slot, call.into(), None) {
            Err(refused) => Preview::new(refused.case, Some(refused.failure), false),
            Ok(job) => match job.checks().await {
                Ok(ask) => Preview::new(job.case, None, ask.is_some()),
                Err(failure) => Preview::new(job.case, Some(failure), false),
            },
        }
    }
}
